/* The work on a single cell of the grid, which the CPU takes in turn and CUDA all at once. */
#ifndef SG_KERNELS_CELLS_H
#define SG_KERNELS_CELLS_H

#include "kernels/foreground/scale.h"

enum {
    RAYS = 16
};

/* The layers have one stride, so one offset serves all. Being a copy, this cannot be changed by a
 * store to them, which lets the compiler vectorise. */
typedef struct Grid {
    uint8_t *layers[SG_LAYERS];
    ptrdiff_t stride;
    int cell, across, down, noise, least, usual, sure;
    float radius;
} Grid;

SG_INLINE Grid grid_in(const SgForeground *args)
{
    const SgFindings *found = args->found;
    Grid grid = {
        { NULL },     args->layers[0].stride, found->cell,  found->across, found->down,
        found->noise, found->least,           found->usual, found->sure,   found->radius
    };
    for (int i = 0; i < SG_LAYERS; i++)
        grid.layers[i] = args->layers[i].data;
    return grid;
}

#define AT(layer) (grid->layers[SG_LAYER_##layer][y * grid->stride + x])

/* The cells of a row whose first pixels are in the field. */
SG_INLINE SgStretch field_of_cells(const SgForeground *args, int cell, int y)
{
    const SgStretch pixels = args->field[y * cell],
                    cells = { sg_div_up(pixels.first, cell), sg_div_up(pixels.end, cell) };
    return cells;
}

SG_INLINE uint8_t mean_of(int sum, int count)
{
    return (uint8_t)(int)((float)sum / (float)count + 0.5F);
}

/* Of a binomial filter of radius 1 or 2, in sixteenths. */
SG_INLINE int blur_weight(int radius, int offset)
{
    return radius == 1 ? (offset ? 4 : 8) : !offset ? 6 : offset % 2 ? 4 : 1;
}

/* What the outline of PARTS looks like from a cell within it. */
typedef struct Outlook {
    /* The most rays in a row that show the side of a single part: they end soon, and at no dent. A
     * dent is where the outline bends inwards, as it does where two parts meet. */
    int side;
    bool is_pinched; /* the shortest way across, through the cell, runs from a dent to a dent */
} Outlook;

SG_INLINE float ray_length(const Grid *grid, int x, int y, int ray, int longest)
{
    /* Each is in a byte of its own: the sines of a quarter turn, in 128ths. */
    const uint64_t sines = 0x80765b3100;
    const int out = (int)(sines >> 8 * (4 - ray % 4) & 255),
              up = (int)(sines >> 8 * (ray % 4) & 255), sign = ray < RAYS / 2 ? 1 : -1;
    const int dx = sign * (ray & 4 ? -up : out), dy = sign * (ray & 4 ? out : up);
    const uint8_t *parts = grid->layers[SG_LAYER_PARTS];
    int length = 1;
    for (int u = 128 * x + 64 + dx, v = 128 * y + 64 + dy;
         length < longest && (unsigned)u < 128U * (unsigned)grid->across &&
         (unsigned)v < 128U * (unsigned)grid->down && parts[(v >> 7) * grid->stride + (u >> 7)];
         u += dx, v += dy)
        length++;
    return (float)length;
}

/* How far a ray would get, if the outline ran straight between the ends of two rays beside it. */
SG_INLINE float to_chord(const float *lengths, int ray, int apart, float twice_cosine)
{
    const float before = lengths[(ray + RAYS - apart) % RAYS],
                after = lengths[(ray + apart) % RAYS];
    return twice_cosine * before * after / (before + after);
}

SG_ROUTINE Outlook look_around(const Grid *grid, int x, int y)
{
    float lengths[RAYS];
    Outlook outlook = { 0, false };
    ROLLED
    for (int ray = 0; ray < RAYS; ray++)
        lengths[ray] = ray_length(grid, x, y, ray, (int)(3 * grid->radius) + 3);
    bool dented[RAYS];
    ROLLED
    for (int ray = 0; ray < RAYS; ray++) {
        const float beyond = 1.05F * lengths[ray] + 1;
        dented[ray] = to_chord(lengths, ray, 1, 1.848F) > beyond ||
                      to_chord(lengths, ray, 2, 1.414F) > beyond;
    }
    float narrowest = INFINITY, narrowest_pinch = INFINITY;
    ROLLED
    for (int ray = 0; ray < RAYS; ray++) {
        const int opposite = ray ^ RAYS / 2;
        const float across = lengths[ray] + lengths[opposite];
        narrowest = across < narrowest ? across : narrowest;
        if (dented[ray] && dented[opposite] && across < narrowest_pinch)
            narrowest_pinch = across;
    }
    ROLLED
    for (int ray = 0, run = 0; ray < 2 * RAYS; ray++) {
        run = dented[ray % RAYS] || lengths[ray % RAYS] > 2.5F * grid->radius ? 0 : run + 1;
        outlook.side = sg_max(outlook.side, run);
    }
    outlook.is_pinched = narrowest_pinch <= 1.1F * narrowest;
    return outlook;
}

SG_INLINE bool is_on_edge(const Grid *grid, int x, int y)
{
    return !x | !y | (x == grid->across - 1) | (y == grid->down - 1);
}

/* A part's outline is where it has half of its own contrast, which leaves out most shadows and
 * glows. LEVEL comes as that contrast. The blobs to choose are the ground around the parts. */
SG_INLINE void cut_cell(const Grid *grid, int x, int y)
{
    const int level = sg_max(halfway(grid->noise, AT(LEVEL)), grid->least);
    AT(LEVEL) = (uint8_t)level;
    AT(WEAK) = AT(SOFT) <= level;
    AT(STRONG) = is_on_edge(grid, x, y);
}

/* A gap between three parts is so small that blurring may close it. */
SG_INLINE void find_hole(const Grid *grid, int x, int y)
{
    AT(PARTS) = !AT(CHOSEN);
    AT(WEAK) = !is_on_edge(grid, x, y) & !AT(CHOSEN) &
               ((AT(FINE) - grid->noise) * 16 < (AT(LEVEL) - grid->noise) * 15);
}

/* A glint or a print may have the ground's very colour, so only the outline around a hole can tell
 * it from a gap. It is enough to look from the hole's top left corners, and from none that is on
 * that outline. */
SG_INLINE void find_gap(const Grid *grid, int x, int y)
{
    const uint8_t *hole = &AT(WEAK), *part = &AT(PARTS);
    const ptrdiff_t down = grid->stride;
    AT(STRONG) = 0;
    if (!*hole || hole[-1] || hole[-down] || !(part[-1] & part[1] & part[-down] & part[down]))
        return;
    AT(STRONG) = look_around(grid, x, y).side <= RAYS * 3 / 8;
}

SG_INLINE void open_gap(const Grid *grid, int x, int y)
{
    AT(PARTS) &= !AT(CHOSEN);
}

/* A crease is a line of less contrast between two dents. STRONG has the contrast beside it. */
SG_INLINE void open_crease(const Grid *grid, int x, int y)
{
    AT(WEAK) =
        AT(PARTS) && (AT(SOFT) * 11 >= AT(STRONG) * 10 || !look_around(grid, x, y).is_pinched);
}

/* STRONG comes as what is thick enough for a core, and WEAK as the greatest contrast nearby. What
 * is far fainter than that is a piece of a shadow, and a speck in a corner is a lens's or a
 * frame's. */
SG_INLINE void find_core(const Grid *grid, int x, int y)
{
    const int from_corner = sg_min(x, grid->across - 1 - x) + sg_min(y, grid->down - 1 - y);
    AT(STRONG) &= (AT(SOFT) > grid->sure) & (AT(SOFT) > halfway(grid->noise, AT(WEAK))) &
                  ((float)from_corner > grid->radius);
    AT(WEAK) = AT(PARTS);
}

/* Above 127 within a part. Near the outline it follows the distance, so that interpolating it puts
 * the outline between the cells. */
SG_INLINE void find_margin(const Grid *grid, int x, int y)
{
    const int over = AT(SOFT) - AT(LEVEL), steepness = 256 / sg_max(grid->least, 8) + 1;
    const int margin = sg_clamp(128 + (2 * over - 1) * steepness / 4, 0, 255);
    AT(PARTS) = (uint8_t)(AT(CHOSEN) ? (over > 0 ? margin : 255)
                          : over > 0 ? 0
                                     : sg_min(margin, 127));
}

/* Where a pixel lies among the centres of the cells: past which, and by how many half pixels. */
typedef struct Between {
    int before, after, way;
} Between;

SG_INLINE Between between_cells(int pixel, int cell, int cells)
{
    const int halves = 2 * pixel + 1 + cell, after = halves / (2 * cell);
    const Between at = { sg_max(after - 1, 0), sg_min(after, cells - 1), halves % (2 * cell) };
    return at;
}

SG_INLINE int mix_cells(int before, int after, int way, int cell)
{
    return before * (2 * cell - way) + after * way;
}

SG_INLINE int margin_in_column(const Grid *grid, int column, Between down)
{
    const uint8_t *margins = grid->layers[SG_LAYER_PARTS] + column;
    return mix_cells(margins[down.before * grid->stride], margins[down.after * grid->stride],
                     down.way, grid->cell);
}

SG_INLINE uint8_t paint_of(int left, int right, int way, int cell)
{
    return mix_cells(left, right, way, cell) > 510 * cell * cell ? 255 : 0;
}

#endif
