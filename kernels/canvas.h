/* An image to paint on or to read, in any format whose channels are bytes. */
#ifndef SG_KERNELS_CANVAS_H
#define SG_KERNELS_CANVAS_H

#include "kernels/kernel.h"

typedef struct SgCanvasChannel {
    uint8_t *data; /* its first value */
    ptrdiff_t stride;
    int step;             /* bytes from one value to the next */
    int shift_x, shift_y; /* 2^shift pixels share a value */
} SgCanvasChannel;

/* The right and the bottom are not included. */
typedef struct SgRectangle {
    int left, top, right, bottom;
} SgRectangle;

typedef struct SgCanvas {
    SgCanvasChannel channels[4];
    int n_channels, width, height;
} SgCanvas;

SG_INLINE uint8_t *sg_canvas_at(const SgCanvasChannel *channel, int x, int y)
{
    return channel->data + (y >> channel->shift_y) * channel->stride +
           (x >> channel->shift_x) * channel->step;
}

/* One of `lanes` threads that paint the rows [top, bottom) together. */
typedef struct SgPainter {
    int lane, lanes, top, bottom;
} SgPainter;

SG_INLINE SgPainter sg_painter_alone(SgPainter painter)
{
    painter.lane = 0, painter.lanes = 1;
    return painter;
}

SG_INLINE void sg_canvas_fill_channel(SgCanvasChannel channel, SgRectangle area, uint8_t value,
                                      SgPainter painter)
{
    const int left = area.left >> channel.shift_x, top = area.top >> channel.shift_y;
    const int width = ((area.right - 1) >> channel.shift_x) + 1 - left,
              height = ((area.bottom - 1) >> channel.shift_y) + 1 - top;
    const bool by_rows = height > width;
    for (int y = by_rows ? painter.lane : 0; y < height; y += by_rows ? painter.lanes : 1) {
        uint8_t *row = channel.data + (top + y) * channel.stride;
        for (int x = by_rows ? 0 : painter.lane; x < width; x += by_rows ? 1 : painter.lanes)
            row[(left + x) * channel.step] = value;
    }
}

/* Paints this painter's share. `colour` has the first channel in its low byte. A value that several
 * pixels share is painted if any of them is. */
SG_INLINE void sg_canvas_fill(const SgCanvas *canvas, SgRectangle area, uint32_t colour,
                              SgPainter painter)
{
    area.left = sg_max(area.left, 0), area.right = sg_min(area.right, canvas->width);
    area.top = sg_max(area.top, painter.top), area.bottom = sg_min(area.bottom, painter.bottom);
    if (area.left >= area.right || area.top >= area.bottom)
        return;
    for (int i = 0; i < 4; i++)
        if (i < canvas->n_channels)
            sg_canvas_fill_channel(canvas->channels[i], area, (uint8_t)(colour >> 8 * i), painter);
}

#endif
