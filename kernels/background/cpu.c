#include "kernels/background/light.h"
#include "kernels/background/patches.h"

enum {
    SPAN = 1024,
    SPAN_PATCHES = SPAN / SG_PATCH,
    BATCH = 16,
};

void SG_THIS_VERSION(sg_find_light)(const SgBackground *args)
{
    *args->light = find_light(args, 0);
}

/* Row after row, with room to take a difference from the last pixel. */
typedef struct Gathered {
    int16_t pixels[PATCH_PIXELS + TEXTURE_STEP], lit[PATCH_PIXELS + TEXTURE_STEP];
    int16_t values[PATCH_PIXELS], spreads[PATCH_PIXELS];
} Gathered;

SG_SPECIALISED void gather(Gathered *restrict patch, const SgBackground *args, int left, int top,
                           int width)
{
    const int16_t gain = sg_gain_at(*args->light, left, top), offset = args->light->offset;
    for (int row = 0; row < SG_PATCH; row++) {
        const int y = sg_min(top + row, args->image.height - 1);
        const uint8_t *pixels = sg_plane_row(args->image, y) + left;
        const int16_t *values = sg_shorts_at(args->values, y) + left,
                      *spreads = sg_shorts_at(args->spreads, y) + left;
#pragma GCC unroll 1
        for (int column = 0; column < SG_PATCH; column++) {
            const int x = width < SG_PATCH ? sg_min(column, width - 1) : column,
                      i = row * SG_PATCH + column;
            patch->pixels[i] = pixels[x], patch->lit[i] = lit_of(values[x], gain, offset);
            patch->values[i] = values[x], patch->spreads[i] = spreads[x];
        }
    }
}

static PatchSums sums_of(const Gathered *patch)
{
    const int16_t *pixels = patch->pixels, *lit = patch->lit;
    PatchSums sums = { 0 };
    for (int i = 0; i < PATCH_PIXELS; i++)
        add_levels(&sums, pixels[i], lit[i], patch->values[i], patch->spreads[i]);
    for (int16_t i = 0; i < (int16_t)PATCH_PIXELS; i++) {
        const int16_t in_row = (int16_t) - ((i & (SG_PATCH - 1)) < SG_PATCH - TEXTURE_STEP);
        add_products(&sums.texture, (int16_t)((pixels[i + TEXTURE_STEP] - pixels[i]) & in_row),
                     (int16_t)((lit[i + TEXTURE_STEP] - lit[i]) & in_row));
    }
    for (int i = 0, below = TEXTURE_STEP * SG_PATCH; below < PATCH_PIXELS; i++, below++)
        add_products(&sums.texture, (int16_t)(pixels[below] - pixels[i]),
                     (int16_t)(lit[below] - lit[i]));
    return sums;
}

/* A wide load waits for the narrow stores before it, so several patches are gathered first. */
void SG_THIS_VERSION(sg_find_patches)(const void *opaque, SgRange range)
{
    const SgBackground *args = opaque;
    const int across = sg_patches_along(args->image.width);
    Gathered batch[BATCH] = { 0 };
    for (int row = range.first; row < range.end; row++) {
        for (int first = 0; first < across; first += BATCH) {
            const int count = sg_min(BATCH, across - first);
            for (int i = 0, left = first * SG_PATCH; i < count; i++, left += SG_PATCH) {
                if (left + SG_PATCH <= args->image.width)
                    gather(&batch[i], args, left, row * SG_PATCH, SG_PATCH);
                else
                    gather(&batch[i], args, left, row * SG_PATCH, args->image.width - left);
            }
            for (int i = 0; i < count; i++)
                args->patches[row * across + first + i] =
                    patch_of(args, first + i, row, sums_of(&batch[i]));
        }
    }
}

/* For each pixel of a span, in a row of patches. */
typedef struct SpanGains {
    int16_t least[SPAN], most[SPAN];
} SpanGains;

static void find_gains(SpanGains *restrict span, const SgBackground *args, int first, int row)
{
    const int across = sg_patches_along(args->image.width),
              count = sg_min(SPAN_PATCHES, across - first);
    int16_t least[SPAN_PATCHES], low[SPAN_PATCHES], high[SPAN_PATCHES], most[SPAN_PATCHES];
    const Extremes start = first_extremes(args);
    for (int x = 0; x < count; x++)
        least[x] = start.least, low[x] = start.low, high[x] = start.high, most[x] = start.most;
    for (int y = row - PATCH_REACH; y <= row + PATCH_REACH; y++) {
        int16_t gains[SPAN_PATCHES + 2 * PATCH_REACH];
        for (int x = 0; x < count + 2 * PATCH_REACH; x++)
            gains[x] = gain_of_patch(args, first + x - PATCH_REACH, y);
        for (int dx = 0; dx <= 2 * PATCH_REACH; dx++) {
            for (int x = 0; x < count; x++) {
                Extremes each = { least[x], low[x], high[x], most[x] };
                add_gain(&each, gains[x + dx]);
                least[x] = each.least, low[x] = each.low, high[x] = each.high, most[x] = each.most;
            }
        }
    }
    for (int x = 0, index = row * across + first; x < count; x++, index++) {
        const SgGains gains = gains_of((Extremes){ least[x], low[x], high[x], most[x] });
        args->last_gains[index] = args->patches[index].whole_gain;
        for (int i = x * SG_PATCH; i < (x + 1) * SG_PATCH; i++)
            span->least[i] = gains.least, span->most[i] = gains.most;
    }
}

SG_SPECIALISED void compare_span(uint8_t *restrict distances, int16_t *restrict values,
                                 int16_t *restrict spreads, int16_t *restrict votes,
                                 const SpanGains *around, const SgBackground *args, int left, int y,
                                 bool learns)
{
    const uint8_t *pixels = sg_plane_row(args->image, y);
    const SgLight light = *args->light;
    const SgPace pace = sg_pace_in(args, light);
    const int count = sg_min(SPAN, args->image.width - left);
    /* With the gains in a loop of their own, the other keeps to 16 bits. */
    int16_t gains[SPAN];
    for (int i = 0; i < count; i++)
        gains[i] = sg_gain_at(light, left + i, y);
    for (int i = 0, x = left; i < count; i++, x++) {
        SgLearnt learnt = { values[x], spreads[x], votes[x] };
        distances[x] =
            sg_background_learn(&learnt, pixels[x], gains[i],
                                (SgGains){ around->least[i], around->most[i] }, light, pace);
        if (learns)
            values[x] = learnt.value, spreads[x] = learnt.spread, votes[x] = learnt.votes;
    }
}

static void do_span(const SgBackground *args, const SpanGains *around, int left, int y)
{
    uint8_t *distances = sg_plane_row(args->distance, y);
    int16_t *values = sg_shorts_at(args->values, y), *spreads = sg_shorts_at(args->spreads, y),
            *votes = sg_shorts_at(args->votes, y);
    if (args->empty) {
        for (int x = left; x < sg_min(left + SPAN, args->image.width); x++) {
            const SgLearnt first = sg_first_learnt(sg_plane_row(args->image, y)[x]);
            values[x] = first.value, spreads[x] = first.spread, votes[x] = first.votes;
            distances[x] = 0;
        }
    } else if (args->learns) {
        compare_span(distances, values, spreads, votes, around, args, left, y, true);
    } else {
        compare_span(distances, values, spreads, votes, around, args, left, y, false);
    }
}

void SG_THIS_VERSION(sg_background_rows)(const void *opaque, SgRange range)
{
    const SgBackground *args = opaque;
    SpanGains around;
    for (int row = range.first; row < range.end; row++) {
        for (int left = 0; left < args->image.width; left += SPAN) {
            if (!args->empty)
                find_gains(&around, args, left / SG_PATCH, row);
            for (int y = row * SG_PATCH; y < sg_min((row + 1) * SG_PATCH, args->image.height); y++)
                do_span(args, &around, left, y);
        }
    }
}
