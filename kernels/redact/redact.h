/* Makes parts of an image unreadable. First each box marks its pixels in the tiles that it touches,
 * and then each tile is painted in one colour, so the boxes' order does not matter. */
#ifndef SG_KERNELS_REDACT_H
#define SG_KERNELS_REDACT_H

#include "kernels/figures.h"

enum {
    SG_TILE_SIDE = 8,
    SG_MOST_CELLS = 6, /* along the longer side of what is pixelated */
    SG_MOST_REDACTED_POINTS = 64,
};

/* It is zeros before and after. */
typedef struct SgRedactTile {
    unsigned long long covered; /* a bit for each pixel, row after row */
    int cell;                   /* the side of the square whose colour they get */
} SgRedactTile;

typedef struct SgRedact {
    SgCanvas original, canvas;
    SgRedactTile *tiles;
    bool has_boxes; /* their table is then NULL only where it is held back */
    SgFigures boxes;
    SgColumn seen, unseen_seconds; /* with no name unless the table has both */
    double margin;
    int n_points, polygon_cell;
    float points[SG_MOST_REDACTED_POINTS][2];
    SgRectangle around_polygon;
    bool fills;
    uint32_t colour;
} SgRedact;

SG_INLINE int sg_tiles_along(int length)
{
    return sg_div_up(length, SG_TILE_SIDE);
}

/* A power of two, so that the squares of all sizes lie on one grid. */
SG_INLINE int sg_cell_for(double length)
{
    int cell = SG_TILE_SIDE;
    while (cell < SG_MAX_IMAGE_SIDE && !(cell * SG_MOST_CELLS >= length))
        cell *= 2;
    return cell;
}

SG_INLINE bool sg_redacts_everything(const SgRedact *args)
{
    const SgTableCounts *table = args->boxes.table;
    return args->has_boxes && (!table || table->found > table->count);
}

/* The bits [first, end) of a byte. */
SG_INLINE unsigned long long sg_tile_bits(int first, int end)
{
    return (1ULL << sg_clamp(end, 0, SG_TILE_SIDE)) - (1ULL << sg_clamp(first, 0, SG_TILE_SIDE));
}

SG_INLINE void sg_tile_mark(SgRedactTile *tile, unsigned long long covered, int cell)
{
#ifdef __CUDA_ARCH__
    atomicOr(&tile->covered, covered);
    atomicMax(&tile->cell, cell);
#else
    tile->covered |= covered;
    tile->cell = sg_max(tile->cell, cell);
#endif
}

/* Something that is not seen may have turned, so its box grows by half its length each second. A
 * box that is no number may be anywhere. */
SG_INLINE SgRectangle sg_redact_area(const SgRedact *args, uint32_t index, int *cell)
{
    const uint8_t *row = sg_figures_row(&args->boxes, index);
    const SgEdges box = sg_figures_edges(&args->boxes, index);
    const double width = __builtin_fabs(box.right - box.left),
                 height = __builtin_fabs(box.bottom - box.top),
                 longer = width > height ? width : height;
    const bool is_unseen = args->seen.name && sg_cell_read(&args->seen, row).number == 0;
    const double seconds = is_unseen ? sg_cell_read(&args->unseen_seconds, row).number : 0,
                 doubt = (seconds > 1   ? 1
                          : seconds > 0 ? seconds
                                        : 0) *
                         longer / 2,
                 across = width * (0.5 + args->margin) + doubt,
                 down = height * (0.5 + args->margin) + doubt, x = (box.left + box.right) / 2,
                 y = (box.top + box.bottom) / 2;
    const SgEdges grown = { x - across, y - down, x + across, y + down };
    const SgRectangle whole = { 0, 0, args->canvas.width, args->canvas.height };
    const bool is_known = __builtin_fabs(x) + __builtin_fabs(y) + width + height < 1e15;
    *cell = sg_cell_for(is_known ? longer : sg_max(whole.right, whole.bottom));
    return is_known ? sg_pixels_under(grown, whole.right, whole.bottom) : whole;
}

/* One of `lanes` threads marks its share of a row's box. */
SG_INLINE void sg_redact_mark(const SgRedact *args, uint32_t row, int lane, int lanes)
{
    int cell;
    const SgRectangle area = sg_redact_area(args, row, &cell);
    const int left = area.left / SG_TILE_SIDE, top = area.top / SG_TILE_SIDE,
              across = sg_tiles_along(area.right) - left, down = sg_tiles_along(area.bottom) - top;
    for (int i = lane; i < across * down; i += lanes) {
        const int column = left + i % across, line = top + i / across, x = column * SG_TILE_SIDE,
                  y = line * SG_TILE_SIDE;
        const unsigned long long bits = sg_tile_bits(area.left - x, area.right - x);
        unsigned long long covered = 0;
        for (int dy = sg_max(area.top - y, 0); dy < sg_min(area.bottom - y, SG_TILE_SIDE); dy++)
            covered |= bits << dy * SG_TILE_SIDE;
        sg_tile_mark(&args->tiles[line * sg_tiles_along(args->canvas.width) + column], covered,
                     cell);
    }
}

/* Of the points (x + n, y), those from which a ray to the left meets an odd number of edges. */
SG_INLINE unsigned long long sg_polygon_bits(const SgRedact *args, float x, float y)
{
    unsigned long long bits = 0;
    for (int i = 0, before = args->n_points - 1; i < args->n_points; before = i++) {
        const float *a = args->points[before], *b = args->points[i];
        if ((a[1] > y) == (b[1] > y))
            continue;
        const float met = a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
        bits ^= sg_tile_bits(sg_edge_within(__builtin_ceil((double)(met - x)), SG_TILE_SIDE),
                             SG_TILE_SIDE);
    }
    return bits;
}

/* A pixel is covered if a point just beyond any of its corners is inside. */
SG_INLINE unsigned long long sg_polygon_covers(const SgRedact *args, int x, int y)
{
    const SgRectangle around = args->around_polygon;
    unsigned long long covered = 0;
    if (x >= around.right || y >= around.bottom || x + SG_TILE_SIDE <= around.left ||
        y + SG_TILE_SIDE <= around.top)
        return 0;
    for (int dy = 0; dy < SG_TILE_SIDE; dy++)
        for (int corner = 0; corner < 4; corner++)
            covered |= sg_polygon_bits(args, (float)x + (corner % 2 ? 1.0625F : -0.0625F),
                                       (float)(y + dy) + (corner / 2 ? 1.0625F : -0.0625F))
                       << dy * SG_TILE_SIDE;
    return covered;
}

/* The mean of evenly spread pixels of the square that holds (x, y). */
SG_INLINE uint8_t sg_cell_value(const SgCanvas *from, int channel, int x, int y, int cell)
{
    const int left = x / cell * cell, top = y / cell * cell,
              width = sg_min(cell, from->width - left), height = sg_min(cell, from->height - top);
    int sum = SG_TILE_SIDE * SG_TILE_SIDE / 2;
    for (int row = 0; row < SG_TILE_SIDE; row++)
        for (int column = 0; column < SG_TILE_SIDE; column++)
            sum += *sg_canvas_at(&from->channels[channel],
                                 left + (2 * column + 1) * width / (2 * SG_TILE_SIDE),
                                 top + (2 * row + 1) * height / (2 * SG_TILE_SIDE));
    return (uint8_t)(sum / (SG_TILE_SIDE * SG_TILE_SIDE));
}

SG_INLINE void sg_redact_tile(const SgRedact *args, int column, int line)
{
    const SgCanvas *canvas = &args->canvas;
    const int x = column * SG_TILE_SIDE, y = line * SG_TILE_SIDE;
    SgRedactTile *marks = &args->tiles[line * sg_tiles_along(canvas->width) + column];
    unsigned long long covered = sg_polygon_covers(args, x, y);
    int cell = sg_max(sg_max(covered ? args->polygon_cell : 0, marks->cell), SG_TILE_SIDE);
    covered |= marks->covered;
    marks->covered = 0, marks->cell = 0;
    if (sg_redacts_everything(args))
        covered = ~0ULL, cell = sg_cell_for(sg_max(canvas->width, canvas->height));
    for (int i = 0; covered && i < canvas->n_channels; i++) {
        const uint8_t value = args->fills ? (uint8_t)(args->colour >> 8 * i)
                                          : sg_cell_value(&args->original, i, x, y, cell);
        for (int dy = 0; dy < sg_min(SG_TILE_SIDE, canvas->height - y); dy++)
            for (int dx = 0; dx < sg_min(SG_TILE_SIDE, canvas->width - x); dx++)
                if (covered >> (dy * SG_TILE_SIDE + dx) & 1)
                    *sg_canvas_at(&canvas->channels[i], x + dx, y + dy) = value;
    }
}

/* The canvas starts as a copy of the original. On the host, the rows of the second are those of
 * tiles. */
SG_KERNEL void sg_redact_mark_host(const SgRedact *args);
SG_KERNEL void sg_redact_paint_host(const void *args, SgRange range);
SG_KERNEL int sg_redact_cuda(const SgRedact *args, void *stream);

#endif
