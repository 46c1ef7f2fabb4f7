/* Draws a table's rows on an image. All have one colour, so their order does not matter. */
#ifndef SG_KERNELS_OVERLAY_H
#define SG_KERNELS_OVERLAY_H

#include "kernels/figures.h"

typedef struct SgOverlay {
    SgCanvas canvas;
    SgFigures figures;
} SgOverlay;

/* One of a figure's four numbers, in the image's pixels. */
SG_INLINE int sg_figures_number(const SgFigures *figures, uint32_t row, int column)
{
    const int far = 1 << 22; /* past any image, and safe to add up */
    const double value =
        sg_cell_read(&figures->columns[column], sg_figures_row(figures, row)).number;
    const double mapped = value * figures->scales[column] + figures->shifts[column];
    /* A box stays visible on a smaller image. */
    if (figures->figure == SG_FIGURE_BOX && column >= 2 && value >= 1 && mapped < 1)
        return 1;
    return mapped > far ? far : mapped > -far ? (int)__builtin_rint(mapped) : -far;
}

SG_INLINE void sg_overlay_fill(const SgOverlay *args, int left, int top, int right, int bottom,
                               SgPainter painter)
{
    const SgRectangle area = { left, top, right, bottom };
    sg_canvas_fill(&args->canvas, area, args->figures.colour, painter);
}

/* The frame covers the box's outermost pixels, and grows outwards from there. */
SG_INLINE void sg_overlay_box(const SgOverlay *args, int x, int y, int width, int height,
                              SgPainter painter)
{
    const int more = args->figures.thickness - 1, right = x + width + more,
              bottom = y + height + more;
    sg_overlay_fill(args, x - more, y - more, right, y + 1, painter);
    sg_overlay_fill(args, x - more, y + height - 1, right, bottom, painter);
    sg_overlay_fill(args, x - more, y, x + 1, y + height, painter);
    sg_overlay_fill(args, x + width - 1, y, right, y + height, painter);
}

SG_INLINE void sg_overlay_line(const SgOverlay *args, int ax, int ay, int bx, int by, int thickness,
                               SgPainter painter)
{
    const int steps = sg_max(sg_max(abs(bx - ax), abs(by - ay)), 1);
    for (int i = painter.lane; i <= steps; i += painter.lanes) {
        const int x = ax + (int)__builtin_rint((double)(bx - ax) * i / steps) - thickness / 2,
                  y = ay + (int)__builtin_rint((double)(by - ay) * i / steps) - thickness / 2;
        sg_overlay_fill(args, x, y, x + thickness, y + thickness, sg_painter_alone(painter));
    }
}

SG_INLINE void sg_overlay_row(const SgOverlay *args, uint32_t row, SgPainter painter)
{
    const SgFigures *figures = &args->figures;
    const int x = sg_figures_number(figures, row, 0), y = sg_figures_number(figures, row, 1),
              third = sg_figures_number(figures, row, 2),
              fourth = sg_figures_number(figures, row, 3), reach = figures->thickness;
    if (figures->figure == SG_FIGURE_PAIR)
        sg_overlay_fill(args, x - reach, y - reach, x + reach + 1, y + reach + 1, painter);
    if (figures->figure != SG_FIGURE_BOX)
        sg_overlay_line(args, x, y, third, fourth,
                        figures->figure == SG_FIGURE_EDGE ? figures->thickness : 1, painter);
    else if (third > 0 && fourth > 0)
        sg_overlay_box(args, x, y, third, fourth, painter);
}

SG_KERNEL void sg_overlay_host(const SgOverlay *args);
SG_KERNEL int sg_overlay_cuda(const SgOverlay *args, void *stream);

#endif
