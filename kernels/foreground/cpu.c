#include "kernels/blobs/runs.h"
#include "kernels/foreground/cells.h"
#include "kernels/foreground/surface.h"

void SG_THIS_VERSION(sg_foreground_distance_rows)(const void *opaque, SgRange range)
{
    const SgForeground *args = opaque;
    const SgFindings *found = args->found;
    const int width = args->rgb.width;
    for (int y = range.first; y < range.end; y++) {
        const uint8_t *restrict rgb = sg_plane_row(args->rgb, y);
        uint8_t *restrict distances = sg_plane_row(args->layers[SG_LAYER_DISTANCE], y);
        const SgStretch field = args->field[y];
        memset(distances, 0, (size_t)width);
        for (int first = field.first, end; first < field.end; first = end) {
            const int column = knot_before(first, width);
            const Ramp ramp = ramp_at(found->ground, column, y, args->rgb.height);
            end = column == KNOTS - 2
                      ? field.end
                      : sg_min(sg_div_up(width * (2 * column + 3) - KNOTS, 2 * KNOTS), field.end);
            for (int x = first; x < end; x++)
                distances[x] = distance_from(&ramp, rgb + 3 * x, way_from(column, x, width), 1);
        }
    }
}

SG_SPECIALISED void shrink_row(uint8_t *restrict means, const uint16_t *restrict columns, int count,
                               int cell, int rows)
{
    for (int x = 0; x < count; x++) {
        int sum = 0;
        for (int i = 0; i < cell; i++)
            sum += columns[x * cell + i];
        means[x] = mean_of(sum, cell * rows);
    }
}

static void shrink(const SgForeground *args, Grid grid)
{
    const SgPlane from = args->layers[SG_LAYER_DISTANCE];
    if (grid.cell == 1) {
        sg_copy_rows(args->layers[SG_LAYER_FINE], from, 0, from.height);
        return;
    }
    uint16_t *restrict columns = args->work;
    const int whole = from.width / grid.cell;
    for (int y = 0; y < grid.down; y++) {
        const int rows = sg_min(grid.cell, from.height - y * grid.cell);
        memset(columns, 0, sizeof(*columns) * (size_t)from.width);
        for (int i = 0; i < rows; i++) {
            const uint8_t *restrict distances = sg_plane_row(from, y * grid.cell + i);
            for (int x = 0; x < from.width; x++)
                columns[x] = (uint16_t)(columns[x] + distances[x]);
        }
        uint8_t *means = grid.layers[SG_LAYER_FINE] + y * grid.stride;
        /* Small cells are many, and a constant size lets the compiler vectorise. */
        if (grid.cell == 2)
            shrink_row(means, columns, whole, 2, rows);
        else if (grid.cell == 3)
            shrink_row(means, columns, whole, 3, rows);
        else
            shrink_row(means, columns, whole, grid.cell, rows);
        shrink_row(means + whole, columns + whole * grid.cell, grid.across - whole,
                   from.width % grid.cell, rows);
    }
}

/* What a filter reads for one row: a padded copy of it, or else the rows around it. */
typedef struct Taps {
    const uint8_t *line;
    SgPlane rows;
    int y;
} Taps;

static const uint8_t *tap_at(Taps taps, int offset)
{
    return taps.line ? taps.line + offset
                     : sg_plane_row(taps.rows, sg_clamp(taps.y + offset, 0, taps.rows.height - 1));
}

/* It has five taps whatever the radius, and so takes one pass. */
static void blur_row(uint8_t *restrict to, Taps taps, int radius)
{
    const uint8_t *first = tap_at(taps, -radius), *before = tap_at(taps, -1),
                  *centre = tap_at(taps, 0), *after = tap_at(taps, 1), *last = tap_at(taps, radius);
    const uint16_t far = radius == 2, own = (uint16_t)blur_weight(radius, 0);
    for (int x = 0; x < taps.rows.width; x++)
        to[x] = (uint8_t)((uint16_t)(far * (first[x] + last[x]) + 4 * (before[x] + after[x]) +
                                     own * centre[x] + 8) /
                          16);
}

/* Inlined, gcc would merge the passes of its caller's loop, and then fail to vectorise them. */
static __attribute__((noinline)) void add_extremes(uint8_t *restrict to, const uint8_t *a,
                                                   const uint8_t *b, int count, SgTask task)
{
    if (task == SG_TASK_GROW)
        for (int x = 0; x < count; x++)
            to[x] = (uint8_t)sg_max(to[x], sg_max(a[x], b[x]));
    else
        for (int x = 0; x < count; x++)
            to[x] = (uint8_t)sg_min(to[x], sg_min(a[x], b[x]));
}

/* Past the grid, its edge repeats. */
static void filter(const SgForeground *args, Grid grid, SgChore chore)
{
    const int radius = args->found->reaches[chore.reach];
    uint8_t *line = (uint8_t *)args->work + radius;
    Taps taps = { chore.downward ? NULL : line,
                  { grid.layers[chore.from], grid.stride, grid.across, grid.down },
                  0 };
    for (; taps.y < grid.down; taps.y++) {
        const uint8_t *row = sg_plane_row(taps.rows, taps.y);
        uint8_t *to = grid.layers[chore.to] + taps.y * grid.stride;
        if (!chore.downward) {
            memset(line - radius, row[0], (size_t)radius);
            memcpy(line, row, (size_t)grid.across);
            memset(line + grid.across, row[grid.across - 1], (size_t)radius);
        }
        if (chore.task == SG_TASK_BLUR) {
            blur_row(to, taps, radius);
            continue;
        }
        memcpy(to, row, (size_t)grid.across);
        for (int i = 1; i <= radius; i++)
            add_extremes(to, tap_at(taps, -i), tap_at(taps, i), grid.across, chore.task);
    }
}

static void count(const SgForeground *args, Grid grid)
{
    /* Neighbours are mostly equal, and would wait for each other at one counter. */
    int counts[4][256] = { { 0 } };
    for (int y = 0; y < grid.down; y++) {
        const uint8_t *soft = grid.layers[SG_LAYER_SOFT] + y * grid.stride;
        const SgStretch field = field_of_cells(args, grid.cell, y);
        for (int x = field.first; x < field.end; x++)
            counts[x & 3][soft[x]]++;
    }
    for (int i = 0; i < 256; i++)
        args->found->histogram[i] = counts[0][i] + counts[1][i] + counts[2][i] + counts[3][i];
}

static void measure(const SgForeground *args, Grid grid)
{
    int area = 0, outline = 0;
    const uint8_t usual = (uint8_t)grid.usual;
    for (int y = 0; y < grid.down; y++) {
        const uint8_t *soft = grid.layers[SG_LAYER_SOFT] + y * grid.stride,
                      *above = y ? soft - grid.stride : soft;
        for (int x = 0; x < grid.across; x++) {
            area += soft[x] > usual;
            outline += (soft[x] > usual) != (above[x] > usual);
        }
        for (int x = 1; x < grid.across; x++)
            outline += (soft[x] > usual) != (soft[x - 1] > usual);
    }
    args->found->area = area, args->found->outline = outline;
}

static void choose(const SgForeground *args, Grid grid)
{
    const SgHysteresis blobs = {
        { grid.layers[SG_LAYER_WEAK], grid.stride, grid.across, grid.down },
        { grid.layers[SG_LAYER_STRONG], grid.stride, grid.across, grid.down },
        { grid.layers[SG_LAYER_CHOSEN], grid.stride, grid.across, grid.down },
    };
    SG_THIS_VERSION(sg_hysteresis)(&blobs, args->work);
}

/* A cell's work writes nothing that another's reads. */
#define EACH_CELL(work)                 \
    for (int y = 0; y < grid.down; y++) \
    INDEPENDENT for (int x = 0; x < grid.across; x++) work(&grid, x, y)
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* For work that gives 0 in the layer `to` wherever `from` has 0, as most cells do. */
SG_SPECIALISED void each_marked_cell(const Grid *grid, SgLayer from, SgLayer to,
                                     void work(const Grid *, int, int))
{
    for (int y = 0; y < grid->down; y++) {
        const uint8_t *marks = grid->layers[from] + y * grid->stride;
        memset(grid->layers[to] + y * grid->stride, 0, (size_t)grid->across);
        for (int x = 0; x < grid->across; x += 64)
            for (uint64_t left = bits_at(marks + x, grid->across - x); left; left &= left - 1)
                work(grid, x + __builtin_ctzll(left), y);
    }
}

static bool would_repeat(const SgFindings *found, SgTask task)
{
    return found->is_settled && (task == SG_TASK_SHRINK || task == SG_TASK_BLUR ||
                                 task == SG_TASK_COUNT || task == SG_TASK_LEVELS);
}

void SG_THIS_VERSION(sg_foreground_chore)(const SgForeground *args, SgChore chore)
{
    if (would_repeat(args->found, chore.task))
        return;
    const Grid grid = grid_in(args);
    switch (chore.task) {
    case SG_TASK_SURVEY:
        sg_foreground_survey(args);
        start_grid(args);
        break;
    case SG_TASK_SHRINK:
        shrink(args, grid);
        break;
    case SG_TASK_COUNT:
        count(args, grid);
        break;
    case SG_TASK_LEVELS:
        choose_levels(args);
        break;
    case SG_TASK_MEASURE:
        measure(args, grid);
        break;
    case SG_TASK_RESCALE:
        rescale_grid(args);
        break;
    case SG_TASK_CHOOSE:
        choose(args, grid);
        break;
    case SG_TASK_BLUR:
    case SG_TASK_GROW:
    case SG_TASK_WEAR:
        filter(args, grid, chore);
        break;
    case SG_TASK_CUT:
        EACH_CELL(cut_cell);
        break;
    case SG_TASK_HOLES:
        EACH_CELL(find_hole);
        break;
    case SG_TASK_GAPS:
        each_marked_cell(&grid, SG_LAYER_WEAK, SG_LAYER_STRONG, find_gap);
        break;
    case SG_TASK_OPEN:
        EACH_CELL(open_gap);
        break;
    case SG_TASK_CREASES:
        each_marked_cell(&grid, SG_LAYER_PARTS, SG_LAYER_WEAK, open_crease);
        break;
    case SG_TASK_CORES:
        EACH_CELL(find_core);
        break;
    case SG_TASK_MARGIN:
        EACH_CELL(find_margin);
        break;
    case SG_TASK_DISTANCE:
    case SG_TASK_PAINT:
        break;
    }
}

void SG_THIS_VERSION(sg_foreground_paint_rows)(const void *opaque, SgRange range)
{
    const SgForeground *args = opaque;
    const Grid grid = grid_in(args);
    const int width = args->mask.width, cell = grid.cell;
    for (int y = range.first; y < range.end; y++) {
        uint8_t *restrict mask = sg_plane_row(args->mask, y);
        if (cell == 1) {
            const uint8_t *restrict margins = grid.layers[SG_LAYER_PARTS] + y * grid.stride;
            for (int x = 0; x < width; x++)
                mask[x] = margins[x] > 127 ? 255 : 0;
            continue;
        }
        /* Between two columns of cells that agree, all pixels do. So it paints in runs. */
        const Between down = between_cells(y, cell, grid.down);
        int left = margin_in_column(&grid, 0, down), painted = 0;
        for (int column = 1; column < grid.across; column++) {
            const int right = margin_in_column(&grid, column, down);
            if ((left > 255 * cell) != (right > 255 * cell)) {
                const int first = column * cell - (cell + 1) / 2;
                memset(mask + painted, paint_of(left, left, 0, cell), (size_t)(first - painted));
                for (painted = first; painted < sg_min(first + cell, width); painted++)
                    mask[painted] =
                        paint_of(left, right, between_cells(painted, cell, grid.across).way, cell);
            }
            left = right;
        }
        memset(mask + painted, paint_of(left, left, 0, cell), (size_t)(width - painted));
    }
}
