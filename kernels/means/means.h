/* The mean colour of each of a table's boxes, from exact sums. */
#ifndef SG_KERNELS_MEANS_H
#define SG_KERNELS_MEANS_H

#include "kernels/convert/convert.h"
#include "kernels/figures.h"

typedef struct SgMeans {
    SgCanvas image; /* its alpha is not read */
    bool is_16bit, is_yuv;
    SgYuvFactors to_rgb;
    SgPlane mask; /* it may have no data */
    SgFigures boxes;
    SgTableCounts *made; /* the same rows, made longer */
    uint32_t row_bytes, offsets[3];
} SgMeans;

typedef struct SgBoxSums {
    unsigned long long pixels, channels[3];
} SgBoxSums;

SG_INLINE void sg_means_add(SgBoxSums *sums, const SgMeans *args, int x, int y)
{
    const SgCanvasChannel *channels = args->image.channels;
    if (args->mask.data && !sg_plane_row(args->mask, y)[x])
        return;
    sums->pixels++;
    const uint8_t *first = sg_canvas_at(&channels[0], x, y);
    if (args->image.n_channels == 1) {
        sums->channels[0] += args->is_16bit ? *(const uint16_t *)first : *first;
        return;
    }
    const int second = *sg_canvas_at(&channels[1], x, y), third = *sg_canvas_at(&channels[2], x, y);
    const uint32_t pixel = args->is_yuv ? sg_rgb_of_yuv(*first, second, third, args->to_rgb)
                                        : sg_pixel(*first, second, third);
    for (int i = 0; i < 3; i++)
        sums->channels[i] += pixel >> 8 * i & 255;
}

/* The share of one of `across` by `down` threads, which is at (lane % across, lane / across). */
SG_INLINE SgBoxSums sg_means_sum(const SgMeans *args, uint32_t row, int lane, int across, int down)
{
    const SgRectangle area =
        sg_pixels_under(sg_figures_edges(&args->boxes, row), args->image.width, args->image.height);
    SgBoxSums sums = { 0, { 0, 0, 0 } };
    for (int y = area.top + lane / across; y < area.bottom; y += down)
        for (int x = area.left + lane % across; x < area.right; x += across)
            sg_means_add(&sums, args, x, y);
    return sums;
}

SG_INLINE void sg_means_write(const SgMeans *args, uint32_t row, SgBoxSums sums)
{
    const uint8_t *from = sg_figures_row(&args->boxes, row);
    uint8_t *to = (uint8_t *)(args->made + 1) + (size_t)row * args->row_bytes;
    for (uint32_t i = 0; i < args->row_bytes; i++)
        to[i] = i < args->boxes.row_bytes ? from[i] : 0;
    for (int i = 0; i < 3; i++)
        if (i < args->image.n_channels)
            *(double *)(to + args->offsets[i]) =
                sums.pixels ? (double)sums.channels[i] / (double)sums.pixels : __builtin_nan("");
}

SG_INLINE void sg_means_write_counts(const SgMeans *args)
{
    args->made->count = sg_figures_count(&args->boxes);
    args->made->found = args->boxes.table->found;
}

/* Its rows are the table's, and it leaves the counts to the caller. */
SG_KERNEL void sg_means_host(const void *args, SgRange range);
SG_KERNEL int sg_means_cuda(const SgMeans *args, void *stream);

#endif
