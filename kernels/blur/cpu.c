/* The blur of gray16. Each tap takes a pass along the row, which the compiler can vectorise. */
#include "kernels/blur/blur.h"

static const uint16_t *row_at(SgPlane image, int y)
{
    return (const uint16_t *)sg_border_row(image, y, SG_BORDER_REFLECT);
}

static void sum_columns(uint32_t *restrict sums, SgPlane image, int y, const SgTaps16 *taps)
{
    const uint16_t *centre = row_at(image, y);
    for (int x = 0; x < image.width; x++)
        sums[x] = taps->weight[0] * centre[x];
    for (int i = 1; i <= taps->radius; i++) {
        const uint16_t *above = row_at(image, y - i), *below = row_at(image, y + i);
        for (int x = 0; x < image.width; x++)
            sums[x] += taps->weight[i] * ((uint32_t)above[x] + below[x]);
    }
    for (int i = 1, last = image.width - 1; i <= taps->radius; i++) {
        sums[-i] = sums[sg_border_index(-i, image.width, SG_BORDER_REFLECT)];
        sums[last + i] = sums[sg_border_index(last + i, image.width, SG_BORDER_REFLECT)];
    }
}

static void sum_row(uint16_t *restrict out, uint64_t *restrict totals, const uint32_t *sums,
                    int width, const SgTaps16 *taps)
{
    for (int x = 0; x < width; x++)
        totals[x] = (uint64_t)taps->weight[0] * sums[x];
    for (int i = 1; i <= taps->radius; i++)
        for (int x = 0; x < width; x++)
            totals[x] +=
                (uint64_t)taps->weight[i] * sums[x - i] + (uint64_t)taps->weight[i] * sums[x + i];
    for (int x = 0; x < width; x++)
        out[x] = sg_blur16_round(totals[x]);
}

void SG_THIS_VERSION(sg_blur16_rows)(const void *opaque, SgRange range)
{
    const SgBlur16 *args = opaque;
    const int width = args->image.width;
    uint64_t *totals = sg_range_scratch(range, sg_blur16_scratch_bytes(width));
    uint32_t *sums = (uint32_t *)(totals + width) + SG_BLUR_MAX_RADIUS;
    for (int y = range.first; y < range.end; y++) {
        sum_columns(sums, args->image, y, &args->taps);
        sum_row((uint16_t *)sg_plane_row(args->blurred, y), totals, sums, width, &args->taps);
    }
}
