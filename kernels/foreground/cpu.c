#include "kernels/foreground/cells.h"
#include "kernels/foreground/ground.h"

void SG_THIS_VERSION(sg_foreground_distance_rows)(const void *opaque, SgRange range)
{
    const SgForeground *args = opaque;
    const SgFindings *found = args->found;
    const int width = args->lab.width;
    for (int y = range.first; y < range.end; y++) {
        const uint8_t *restrict lab = sg_plane_row(args->lab, y);
        uint8_t *restrict distances = sg_plane_row(args->layers[SG_LAYER_DISTANCE], y);
        const SgStretch field = args->field[y];
        memset(distances, 0, (size_t)width);
        for (int first = field.first, end; first < field.end; first = end) {
            const int column = knot_before(first, width);
            const Ramp ramp = ramp_at(found->ground, column, y, args->lab.height);
            end = column == KNOTS - 2
                      ? field.end
                      : sg_min(sg_div_up(width * (2 * column + 3) - KNOTS, 2 * KNOTS), field.end);
            for (int x = first; x < end; x++)
                distances[x] = distance_from(&ramp, lab + 3 * x, way_from(column, x, width), 1);
        }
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
    for (int y = 0; y < grid.down; y++) {
        const int rows = sg_min(grid.cell, from.height - y * grid.cell);
        memset(columns, 0, sizeof(*columns) * (size_t)from.width);
        for (int i = 0; i < rows; i++) {
            const uint8_t *restrict distances = sg_plane_row(from, y * grid.cell + i);
            for (int x = 0; x < from.width; x++)
                columns[x] = (uint16_t)(columns[x] + distances[x]);
        }
        uint8_t *restrict means = grid.layers[SG_LAYER_FINE] + y * grid.stride;
        for (int x = 0; x < grid.across; x++) {
            const int count = sg_min(grid.cell, from.width - x * grid.cell);
            int sum = 0;
            for (int i = 0; i < count; i++)
                sum += columns[x * grid.cell + i];
            means[x] = mean_of(sum, count * rows);
        }
    }
}

SG_SPECIALISED void filter_row(uint8_t *restrict to, const uint8_t *const *taps, int radius,
                               int count, SgTask task, uint16_t *restrict sums)
{
    if (task == SG_TASK_BLUR) {
        for (int x = 0; x < count; x++)
            sums[x] = 8;
    } else {
        memcpy(to, taps[radius], (size_t)count);
    }
    for (int i = 0; i <= 2 * radius; i++) {
        const uint8_t *restrict tap = taps[i];
        const uint16_t weight = (uint16_t)blur_weight(radius, i - radius);
        for (int x = 0; x < count; x++)
            if (task == SG_TASK_BLUR)
                sums[x] = (uint16_t)(sums[x] + weight * tap[x]);
            else
                to[x] = (tap[x] > to[x]) == (task == SG_TASK_GROW) ? tap[x] : to[x];
    }
    for (int x = 0; task == SG_TASK_BLUR && x < count; x++)
        to[x] = (uint8_t)(sums[x] / 16);
}

/* Past the grid, its edge repeats. */
SG_SPECIALISED void filter(const SgForeground *args, Grid grid, SgChore chore, SgTask task)
{
    const int radius = args->found->reaches[chore.reach];
    uint16_t *sums = args->work;
    uint8_t *line = (uint8_t *)(sums + grid.across);
    const uint8_t *from = grid.layers[chore.from], *taps[2 * LARGEST_RADIUS + 1] = { NULL };
    for (int y = 0; y < grid.down; y++) {
        const uint8_t *row = from + y * grid.stride;
        if (!chore.downward) {
            memset(line, row[0], (size_t)radius);
            memcpy(line + radius, row, (size_t)grid.across);
            memset(line + radius + grid.across, row[grid.across - 1], (size_t)radius);
        }
        for (int i = 0; i <= 2 * radius; i++)
            taps[i] = chore.downward
                          ? from + sg_clamp(y + i - radius, 0, grid.down - 1) * grid.stride
                          : line + i;
        filter_row(grid.layers[chore.to] + y * grid.stride, taps, radius, grid.across, task, sums);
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

void SG_THIS_VERSION(sg_foreground_chore)(const SgForeground *args, SgChore chore)
{
    const Grid grid = grid_in(args);
    switch (chore.task) {
    case SG_TASK_SURVEY:
        find_ground(args->work, args);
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
        filter(args, grid, chore, SG_TASK_BLUR);
        break;
    case SG_TASK_GROW:
        filter(args, grid, chore, SG_TASK_GROW);
        break;
    case SG_TASK_WEAR:
        filter(args, grid, chore, SG_TASK_WEAR);
        break;
    case SG_TASK_CUT:
        EACH_CELL(cut_cell);
        break;
    case SG_TASK_HOLES:
        EACH_CELL(find_hole);
        break;
    case SG_TASK_GAPS:
        EACH_CELL(find_gap);
        break;
    case SG_TASK_OPEN:
        EACH_CELL(open_gap);
        break;
    case SG_TASK_CREASES:
        EACH_CELL(open_crease);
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
