/* A table whose rows are places in an image, such as boxes. */
#ifndef SG_KERNELS_FIGURES_H
#define SG_KERNELS_FIGURES_H

#include <streamgraph/data.h>

#include "kernels/canvas.h"

typedef enum SgFigure {
    SG_FIGURE_BOX,  /* x, y, width and height */
    SG_FIGURE_PAIR, /* two points, as a dot and a thin line */
    SG_FIGURE_EDGE, /* two points, as a thick line */
} SgFigure;

/* A table with a figure in each row. */
typedef struct SgFigures {
    SgFigure figure;
    const SgTableCounts *table; /* in the device's memory, or NULL */
    uint32_t capacity, row_bytes;
    SgColumn columns[4];
    double scales[4], shifts[4]; /* from each column to the image's pixels */
    uint32_t colour;
    int thickness;
} SgFigures;

SG_INLINE uint32_t sg_figures_count(const SgFigures *figures)
{
    const uint32_t count = figures->table ? figures->table->count : 0;
    return count < figures->capacity ? count : figures->capacity;
}

SG_INLINE const uint8_t *sg_figures_row(const SgFigures *figures, uint32_t row)
{
    return (const uint8_t *)(figures->table + 1) + (size_t)row * figures->row_bytes;
}

/* In the image's pixels. The two pairs are in the order that the row has them. */
typedef struct SgEdges {
    double left, top, right, bottom;
} SgEdges;

SG_INLINE double sg_figures_value(const SgFigures *figures, uint32_t row, int column)
{
    return sg_cell_read(&figures->columns[column], sg_figures_row(figures, row)).number *
               figures->scales[column] +
           figures->shifts[column];
}

SG_INLINE SgEdges sg_figures_edges(const SgFigures *figures, uint32_t row)
{
    const double x = sg_figures_value(figures, row, 0), y = sg_figures_value(figures, row, 1);
    const SgEdges edges = { x, y, x + sg_figures_value(figures, row, 2),
                            y + sg_figures_value(figures, row, 3) };
    return edges;
}

SG_INLINE int sg_edge_within(double edge, int length)
{
    return edge > length ? length : edge > 0 ? (int)edge : 0;
}

/* The pixels of an image that a box touches by more than the rounding of its floats. It is all
 * zeros if there are none. */
SG_INLINE SgRectangle sg_pixels_under(SgEdges box, int width, int height)
{
    const double rounding = 1.0 / 256;
    const SgRectangle area = { sg_edge_within(box.left + rounding, width),
                               sg_edge_within(box.top + rounding, height),
                               sg_edge_within(__builtin_ceil(box.right - rounding), width),
                               sg_edge_within(__builtin_ceil(box.bottom - rounding), height) },
                      none = { 0, 0, 0, 0 };
    const bool has_size = box.left < box.right && box.top < box.bottom;
    return has_size && area.left < area.right && area.top < area.bottom ? area : none;
}

#endif
