/* Finds the light on each patch of the picture, as under a cloud's shadow or in headlights.
 *
 * A patch shows its background in another light if it is that times one gain. A plain object on
 * plain ground is that too, so it takes more: the ground's texture still shows, or the gain is
 * close to one that the patch, a neighbour or much of the picture had in the last frame. */
#ifndef SG_KERNELS_PATCHES_H
#define SG_KERNELS_PATCHES_H

#include "kernels/background/background.h"

enum {
    PATCH_PIXELS = SG_PATCH * SG_PATCH, /* beyond the picture, its border repeats */
    TEXTURE_STEP = 2,                   /* texture is the differences of pixels so far apart */
    SAMPLED_PATCHES = 32,
    PATCH_REACH = 2, /* a pixel may have the gain of any patch that is this near */
};

typedef struct Products {
    int pixel_squared, lit_squared, pixel_by_lit;
} Products;

/* In gray levels. `lit` is the background in the whole picture's light. */
typedef struct PatchSums {
    int16_t pixel, lit, value, spread; /* never negative */
    Products levels, texture;
} PatchSums;

SG_INLINE int16_t lit_of(int16_t value, int16_t gain, int16_t offset)
{
    const int16_t lit = (int16_t)((value >> 4) + sg_high_half(value, gain) + offset + 2);
    return sg_clamp_short((int16_t)(lit >> 2), 0, 255);
}

SG_INLINE void add_products(Products *sums, int16_t pixel, int16_t lit)
{
    sums->pixel_squared += pixel * pixel;
    sums->lit_squared += lit * lit;
    sums->pixel_by_lit += pixel * lit;
}

SG_INLINE void add_levels(PatchSums *sums, int16_t pixel, int16_t lit, int16_t value,
                          int16_t spread)
{
    sums->pixel = (int16_t)(sums->pixel + pixel);
    sums->lit = (int16_t)(sums->lit + lit);
    sums->value = (int16_t)(sums->value + (int16_t)((value > 0 ? value : 0) >> 6));
    sums->spread = (int16_t)(sums->spread + (int16_t)(spread >> 6));
    add_products(&sums->levels, pixel, lit);
}

/* The squares that are left once the background, times `gain`, is taken from the pixels. */
SG_INLINE float left_of(Products sums, float gain)
{
    return (float)sums.pixel_squared +
           gain * (gain * (float)sums.lit_squared - 2 * (float)sums.pixel_by_lit);
}

/* From a neighbour it allows less, or the gain could creep into a smooth object. */
SG_INLINE bool was_seen_nearby(const SgBackground *args, int x, int y, int whole_gain)
{
    const int across = sg_patches_along(args->image.width),
              down = sg_patches_along(args->image.height);
    bool seen = false;
    for (int dy = -1; dy <= 1; dy++) {
        const int16_t *row = args->last_gains + sg_clamp(y + dy, 0, down - 1) * across;
        for (int dx = -1; dx <= 1; dx++)
            seen |= abs(row[sg_clamp(x + dx, 0, across - 1)] - whole_gain) * (dx || dy ? 32 : 10) <
                    whole_gain;
    }
    return seen;
}

/* The index of one of some patches from all over the picture. */
SG_INLINE int sampled_patch(const SgBackground *args, int nth)
{
    const int across = sg_patches_along(args->image.width),
              down = sg_patches_along(args->image.height);
    return nth * down / SAMPLED_PATCHES * across +
           nth * 13 % SAMPLED_PATCHES * across / SAMPLED_PATCHES;
}

/* Whether a good part of the picture had this gain, as under the shadows of one sky. */
SG_INLINE bool was_common(const SgBackground *args, int whole_gain)
{
    int count = 0;
    for (int i = 0; i < SAMPLED_PATCHES; i++)
        count += abs(args->last_gains[sampled_patch(args, i)] - whole_gain) * 12 < whole_gain;
    return count >= 2;
}

SG_INLINE SgPatch patch_of(const SgBackground *args, int x, int y, PatchSums sums)
{
    /* One gray level more on both sides gives black a gain of 1. */
    const int pixel = (sums.pixel + PATCH_PIXELS) * SG_GAIN_UNIT;
    const int gain = pixel / (sums.lit + PATCH_PIXELS),
              whole_gain = sg_min(pixel / (sums.value + PATCH_PIXELS), INT16_MAX);
    const float count = (float)PATCH_PIXELS, ratio = (float)gain / (float)SG_GAIN_UNIT;
    /* Beyond these, it is likelier a dark coat or a lamp than a shadow or the sun. */
    const bool is_plausible = ratio > 0.35F && ratio < 3.3F;

    /* The gain may slope a little, and the pixels may stray as they usually do. */
    const float variance =
        (float)sums.levels.lit_squared - (float)sums.lit * (float)sums.lit / count;
    const float slack =
        (float)sums.pixel / 20 + (float)sums.spread * (ratio < 1 ? ratio : 1) + 2 * count;
    const bool is_even =
        (left_of(sums.levels, ratio) - ratio * ratio * variance / 4) * count < slack * slack;

    /* Taking the background away leaves less texture if it is there, and more if it is covered. */
    const float with = (float)sums.texture.pixel_squared + count,
                without = left_of(sums.texture, ratio) + count;
    const bool is_there = without < 0.6F * with, is_covered = with < 0.7F * without;

    const int change = abs(gain - SG_GAIN_UNIT);
    const SgPatch hidden = { 0, (int16_t)(change > SG_GAIN_UNIT / 6 ? SG_UNLIKE : 0) },
                  shown = { (int16_t)gain, (int16_t)whole_gain };
    if (!is_plausible || !is_even || is_covered)
        return hidden;
    if (is_there)
        return shown;
    /* The edge of a faint object must not lead the gain into it. */
    const float stray = (float)sums.spread / count;
    if (without > count * (32 + 8 * stray * stray))
        return hidden;
    return change < SG_GAIN_UNIT / 32 || was_seen_nearby(args, x, y, whole_gain) ||
                   (change > SG_GAIN_UNIT / 5 && was_common(args, whole_gain))
               ? shown
               : hidden;
}

/* Of some patches, the two least gains and the two greatest. */
typedef struct Extremes {
    int16_t least, low, high, most;
} Extremes;

/* A gain of 0 changes nothing. */
SG_INLINE void add_gain(Extremes *extremes, int16_t gain)
{
    const int16_t shown = gain ? gain : INT16_MAX;
    extremes->low = sg_clamp_short(shown, extremes->least, extremes->low);
    extremes->least = shown < extremes->least ? shown : extremes->least;
    extremes->high = sg_clamp_short(gain, extremes->high, extremes->most);
    extremes->most = gain > extremes->most ? gain : extremes->most;
}

/* One patch may fit by chance, so it takes two for a gain to count. What is common in the picture
 * stands in for one of them. */
SG_INLINE Extremes first_extremes(const SgBackground *args)
{
    Extremes common = { INT16_MAX, INT16_MAX, 0, 0 };
    for (int i = 0; i < SAMPLED_PATCHES; i++)
        add_gain(&common, args->patches[sampled_patch(args, i)].gain);
    const Extremes first = { common.low, INT16_MAX, 0, common.high };
    return first;
}

SG_INLINE SgGains gains_of(Extremes extremes)
{
    const int16_t low = extremes.low, high = extremes.high;
    const SgGains gains = { (int16_t)(high ? (low < high ? low : high) - SG_GAIN_UNIT : 0),
                            (int16_t)(high ? (low < high ? high : low) - SG_GAIN_UNIT : 0) };
    return gains;
}

/* Outside the picture it is 0. */
SG_INLINE int16_t gain_of_patch(const SgBackground *args, int x, int y)
{
    const int across = sg_patches_along(args->image.width);
    const bool inside = x >= 0 && x < across && y >= 0 && y < sg_patches_along(args->image.height);
    return inside ? args->patches[y * across + x].gain : 0;
}

#endif
