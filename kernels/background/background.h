/* How far each pixel is from a background that is learnt from frame to frame.
 *
 * light.h finds how the light on the whole picture has changed since the background was learnt, and
 * patches.h what more has changed from place to place. Then each pixel is compared with its
 * background in that light, and learns. */
#ifndef SG_KERNELS_BACKGROUND_H
#define SG_KERNELS_BACKGROUND_H

#include "kernels/kernel.h"

/* All arithmetic on pixels fits 16 bits, which doubles the work that a vector does. These are its
 * units, and the limits that keep it from overflowing. */
enum {
    SG_LEARNT_UNIT = 64,  /* parts of a gray level in a learnt value or spread */
    SG_LIGHT_UNIT = 4,    /* parts of a gray level in all else */
    SG_GAIN_UNIT = 4096,  /* a gain of 1 */
    SG_RATE_UNIT = 32768, /* a rate of 1 */
    SG_LEAST_LEARNT = -128,
    SG_MOST_LEARNT = 383, /* a background may lie beyond what the camera can show */
    SG_MOST_STEP = 127,
    SG_MOST_VOTES = 32500,

    SG_BACKGROUND_SAME = 16,   /* a pixel that is nearer than this shows its background */
    SG_BACKGROUND_CLIPPED = 5, /* one that is within this of 0 or 255 may lie beyond */
    SG_SPREADS = 3,            /* this many of its spreads are no distance */
    SG_TRUSTED_VOTES = 24,     /* from here on, they fill up within about 128 frames at any rate */
    SG_UNLIKE = -1,
    SG_PATCH = 8, /* the side of a square that has a light of its own */
};

/* The light has added `offset` to a background, and its value times an extra gain. That is `gain`
 * at the top left corner, and it and its slopes have 16 more bits of fraction. */
typedef struct SgLight {
    int32_t gain, gain_per_x, gain_per_y;
    int16_t offset;
    int16_t per_gain; /* the inverse of the whole gain at the image's centre */
    int32_t unlike;   /* patches; see SgPatch */
} SgLight;

/* The gain is 0 if the patch does not show its background. The whole gain is then 0 too, or
 * SG_UNLIKE if not even its brightness fits. */
typedef struct SgPatch {
    int16_t gain;       /* on top of the whole picture's light */
    int16_t whole_gain; /* since the background was learnt */
} SgPatch;

/* The gains that are found in and around a patch, less 1. */
typedef struct SgGains {
    int16_t least, most;
} SgGains;

/* What is learnt of one pixel. */
typedef struct SgLearnt {
    int16_t value;
    /* How far it strays from that on average. The lowest bit says that it differed in the last
     * frame. */
    int16_t spread;
    /* Each frame that shows the background adds some, each other frame takes one, and with none
     * left the value is replaced. */
    int16_t votes;
} SgLearnt;

/* How fast a pixel learns. */
typedef struct SgPace {
    int16_t value_rate, spread_rate;
    int16_t most_votes;
    int16_t lost_votes; /* in a frame that differs; see sg_pace_in() */
} SgPace;

typedef struct SgBackground {
    SgPlane image, distance;
    SgPlane values, spreads, votes; /* of int16_t; see SgLearnt */
    int16_t *last_gains;            /* each patch's whole gain in the last frame */
    /* These go from one step to the next. */
    SgLight *light;
    SgPatch *patches;

    SgPace pace;
    bool learns;
    bool empty; /* nothing is learnt yet, so this frame is the background */
} SgBackground;

SG_INLINE int sg_patches_along(int length)
{
    return sg_div_up(length, SG_PATCH);
}

SG_INLINE int16_t *sg_shorts_at(SgPlane plane, int y)
{
    return (int16_t *)sg_plane_row(plane, y);
}

SG_INLINE int16_t sg_clamp_short(int16_t value, int16_t low, int16_t high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

SG_INLINE int16_t sg_short_size(int16_t value)
{
    return (int16_t)abs(value);
}

SG_INLINE int16_t sg_high_half(int16_t a, int16_t b)
{
    return (int16_t)(a * b >> 16);
}

SG_INLINE int16_t sg_gain_at(SgLight light, int x, int y)
{
    return (int16_t)((light.gain + y * light.gain_per_y + x * light.gain_per_x) >> 16);
}

/* `rate` of a step in SG_LIGHT_UNIT, in SG_LEARNT_UNIT. */
SG_INLINE int16_t sg_share_of(int16_t step, int16_t rate)
{
    step = sg_clamp_short(step, -SG_MOST_STEP * SG_LIGHT_UNIT, SG_MOST_STEP * SG_LIGHT_UNIT);
    return (int16_t)((int16_t)(sg_high_half((int16_t)(64 * step), rate) + 1) >> 1);
}

SG_INLINE SgLearnt sg_first_learnt(uint8_t pixel)
{
    const SgLearnt learnt = { (int16_t)(pixel * SG_LEARNT_UNIT), 0, 1 };
    return learnt;
}

/* When most of the picture is unlike its background, the camera has turned or changed its mode. The
 * new view is then learnt within 16 frames. */
SG_INLINE SgPace sg_pace_in(const SgBackground *args, SgLight light)
{
    const int patches = sg_patches_along(args->image.width) * sg_patches_along(args->image.height);
    SgPace pace = args->pace;
    pace.lost_votes = (int16_t)(2 * light.unlike > patches ? pace.most_votes / 16 + 1 : 1);
    return pace;
}

/* `gain` is the whole picture's at this pixel. Returns the pixel's distance, and moves on what is
 * learnt. The truths in here are masks, which leave the compiler nothing to branch on. */
SG_INLINE uint8_t sg_background_learn(SgLearnt *learnt, uint8_t pixel, int16_t gain, SgGains around,
                                      SgLight light, SgPace pace)
{
    const int16_t white = 255 * SG_LIGHT_UNIT, clipped = SG_BACKGROUND_CLIPPED * SG_LIGHT_UNIT;
    const int16_t finer = SG_LEARNT_UNIT / SG_LIGHT_UNIT;
    const int16_t value = (int16_t)((int16_t)(learnt->value + finer / 2) >> 4);
    const int16_t change = (int16_t)(sg_high_half(learnt->value, gain) + light.offset);
    const int16_t expected = sg_clamp_short((int16_t)(value + change), 0, white);
    const int16_t miss = (int16_t)(pixel * SG_LIGHT_UNIT - expected);

    /* A pixel may take only part of a change of light, as one in a shadow or beside a clipped
     * highlight does. So anything from half of the change to all of it is as expected. */
    const int16_t half = (int16_t)((int16_t)(sg_clamp_short(value, 0, white) - expected) >> 1);
    const int16_t low = (int16_t)(sg_high_half((int16_t)(expected * finer), around.least) +
                                  sg_clamp_short(half, -white, 0));
    const int16_t high = (int16_t)(sg_high_half((int16_t)(expected * finer), around.most) +
                                   sg_clamp_short(half, 0, white));
    const int16_t most_miss = (int16_t)(white - expected);
    const int16_t beyond = sg_short_size(
        (int16_t)(miss - sg_clamp_short(miss, low < most_miss ? low : most_miss, high)));

    /* Of a background that was learnt while it was clipped, only a bound is known. */
    const int16_t revealed = (int16_t) - ((miss > 0 ? (int16_t)(white - value) : value) <= clipped);
    const int16_t spread = (int16_t)(learnt->spread >> 4);
    const int16_t distance =
        (int16_t)(sg_clamp_short((int16_t)(beyond - SG_SPREADS * spread), 0, white) & ~revealed);
    const int16_t same = (int16_t) - (distance < SG_BACKGROUND_SAME * SG_LIGHT_UNIT);
    const int16_t won =
        (int16_t)(1 + (pace.most_votes >> 7 & -(learnt->votes >= SG_TRUSTED_VOTES)));
    const int16_t voted = (int16_t)(learnt->votes + ((won & same) | (-pace.lost_votes & ~same)));
    const int16_t replaced = (int16_t)((revealed & -(beyond > 0)) | voted >> 15);

    /* A hidden background follows the light too, so that one change of light fits all pixels. */
    const int16_t moved =
        (int16_t)(learnt->value + sg_share_of((int16_t)(change + (miss & same)), pace.value_rate));
    const int16_t unlit = (int16_t)(value + sg_high_half((int16_t)(miss * finer), light.per_gain));
    const int16_t fresh = (int16_t)(sg_clamp_short(unlit, SG_LEAST_LEARNT * SG_LIGHT_UNIT,
                                                   SG_MOST_LEARNT * SG_LIGHT_UNIT) *
                                    finer);
    /* Only the first frame of a change counts for the spread, and only so far. So leaves widen it,
     * and traffic or something that stays hardly does. */
    const int16_t counts = (int16_t)((same | ((learnt->spread & 1) - 1)) & ~revealed);
    const int16_t stray = sg_clamp_short(
        beyond, 0, (int16_t)(SG_SPREADS * spread + 2 * SG_BACKGROUND_SAME * SG_LIGHT_UNIT));
    const int16_t widened =
        (int16_t)((learnt->spread & ~1) + 2 * sg_share_of((int16_t)((stray - spread) & counts),
                                                          (int16_t)(pace.spread_rate >> 1)));

    learnt->value =
        sg_clamp_short((int16_t)((fresh & replaced) | (moved & ~replaced)),
                       SG_LEAST_LEARNT * SG_LEARNT_UNIT, SG_MOST_LEARNT * SG_LEARNT_UNIT);
    learnt->spread = (int16_t)(sg_clamp_short(widened, 0, 128 * SG_LEARNT_UNIT) + 1 + same);
    learnt->votes = sg_clamp_short((int16_t)(voted < 0 ? 1 : voted), 0, pace.most_votes);
    return (uint8_t)((int16_t)(distance + SG_LIGHT_UNIT / 2) >> 2);
}

/* For the CPU, between its last two steps. */
static inline void sg_count_unlike(const SgBackground *args)
{
    for (int i = sg_patches_along(args->image.width) * sg_patches_along(args->image.height); i--;)
        args->light->unlike += args->patches[i].whole_gain == SG_UNLIKE;
}

/* The CPU's steps, in order. The last two take rows of patches. */
typedef void SgFindLight(const SgBackground *args);
SG_VERSIONS(SgFindLight, sg_find_light);
SG_VERSIONS(SgRowKernel, sg_find_patches);
SG_VERSIONS(SgRowKernel, sg_background_rows);

/* All steps. The rows of what is learnt are aligned to 8 bytes, and padded to as many. */
SG_KERNEL int sg_background_cuda(const SgBackground *args, void *stream);

#endif
