/* Only the GPU knows the size of the grid, so each kernel has as many threads for any, and they
 * stride over it. */
#include "kernels/foreground/cells.h"
#include "kernels/foreground/field.h"

constexpr int TEAM = 32 * MOST_TEAM_WARPS, THREADS = 256, BLOCKS = 1024;

#define EACH_OF(x, y, across, down)                        \
    for (int i = blockIdx.x * THREADS + threadIdx.x, x, y; \
         y = i / (across), x = i - y * (across), y < (down); i += gridDim.x * THREADS)

static __global__ void __launch_bounds__(TEAM) survey(const __grid_constant__ SgForeground args)
{
    __shared__ Survey memory;
    survey_picture(&memory, &args);
    if (!threadIdx.x)
        start_grid(&args);
}

static __global__ void decide(const __grid_constant__ SgForeground args, SgTask task)
{
    if (task == SG_TASK_LEVELS)
        choose_levels(&args);
    else
        rescale_grid(&args);
}

static __global__ void __launch_bounds__(THREADS)
    distance(const __grid_constant__ SgForeground args)
{
    const int width = args.rgb.width;
    EACH_OF (x, y, width, args.rgb.height) {
        const int column = knot_before(x, width);
        const Ramp ramp = ramp_at(args.found->ground, column, y, args.rgb.height);
        const bool in_field = x >= args.field[y].first && x < args.field[y].end;
        sg_plane_row(args.layers[SG_LAYER_DISTANCE], y)[x] =
            in_field ? distance_from(&ramp, sg_plane_row(args.rgb, y) + 3 * x,
                                     way_from(column, x, width), 1)
                     : 0;
    }
}

static __global__ void __launch_bounds__(THREADS) shrink(const __grid_constant__ SgForeground args)
{
    const SgPlane from = args.layers[SG_LAYER_DISTANCE];
    const int cell = args.found->cell;
    EACH_OF (x, y, args.found->across, args.found->down) {
        const int rows = min(cell, from.height - y * cell),
                  count = min(cell, from.width - x * cell);
        int sum = 0;
        ROLLED
        for (int v = 0; v < rows; v++)
            for (int u = 0; u < count; u++)
                sum += sg_plane_row(from, y * cell + v)[x * cell + u];
        sg_plane_row(args.layers[SG_LAYER_FINE], y)[x] = mean_of(sum, count * rows);
    }
}

static __global__ void __launch_bounds__(THREADS)
    filter(const SgFindings *found, SgPlane from, SgPlane to, SgChore chore)
{
    const int radius = found->reaches[chore.reach], across = found->across, down = found->down;
    EACH_OF (x, y, across, down) {
        int sum = 8, most = 0, least = 255;
        ROLLED
        for (int tap = -radius; tap <= radius; tap++) {
            const int value = chore.downward
                                  ? sg_plane_row(from, sg_clamp(y + tap, 0, down - 1))[x]
                                  : sg_plane_row(from, y)[sg_clamp(x + tap, 0, across - 1)];
            sum += blur_weight(radius, tap) * value;
            most = max(most, value), least = min(least, value);
        }
        sg_plane_row(to, y)[x] = uint8_t(chore.task == SG_TASK_BLUR   ? sum / 16
                                         : chore.task == SG_TASK_GROW ? most
                                                                      : least);
    }
}

static __global__ void __launch_bounds__(THREADS) count(const __grid_constant__ SgForeground args)
{
    __shared__ int counts[THREADS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    EACH_OF (x, y, args.found->across, args.found->down) {
        const SgStretch field = field_of_cells(&args, args.found->cell, y);
        if (x >= field.first && x < field.end)
            atomicAdd(&counts[sg_plane_row(args.layers[SG_LAYER_SOFT], y)[x]], 1);
    }
    __syncthreads();
    if (counts[threadIdx.x])
        atomicAdd(&args.found->histogram[threadIdx.x], counts[threadIdx.x]);
}

static __global__ void __launch_bounds__(THREADS) measure(SgFindings *found, SgPlane soft)
{
    const int usual = found->usual;
    int sums[2] = { 0, 0 };
    EACH_OF (x, y, found->across, found->down) {
        const uint8_t *at = sg_plane_row(soft, y) + x;
        const bool is_in = *at > usual;
        sums[0] += is_in;
        sums[1] += (x && is_in != (at[-1] > usual)) + (y && is_in != (at[-soft.stride] > usual));
    }
    TEAM_COMBINE(sums, TEAM_SUM);
    if (!threadIdx.x && sums[0] | sums[1])
        atomicAdd(&found->area, sums[0]), atomicAdd(&found->outline, sums[1]);
}

/* Blobs are chosen in the whole of a layer, so the first such task clears WEAK around the grid. */
static __global__ void __launch_bounds__(THREADS)
    each_cell(const __grid_constant__ SgForeground args, SgTask task)
{
    const Grid grid = grid_in(&args);
    const bool clears = task == SG_TASK_CUT;
    EACH_OF (x, y, clears ? args.mask.width : grid.across, clears ? args.mask.height : grid.down) {
        if (x >= grid.across || y >= grid.down)
            sg_plane_row(args.layers[SG_LAYER_WEAK], y)[x] = 0;
        else if (task == SG_TASK_CUT)
            cut_cell(&grid, x, y);
        else if (task == SG_TASK_HOLES)
            find_hole(&grid, x, y);
        else if (task == SG_TASK_GAPS)
            find_gap(&grid, x, y);
        else if (task == SG_TASK_OPEN)
            open_gap(&grid, x, y);
        else if (task == SG_TASK_CREASES)
            open_crease(&grid, x, y);
        else if (task == SG_TASK_CORES)
            find_core(&grid, x, y);
        else
            find_margin(&grid, x, y);
    }
}

static __global__ void __launch_bounds__(THREADS) paint(const __grid_constant__ SgForeground args)
{
    const Grid grid = grid_in(&args);
    EACH_OF (x, y, args.mask.width, args.mask.height) {
        const Between across = between_cells(x, grid.cell, grid.across),
                      down = between_cells(y, grid.cell, grid.down);
        sg_plane_row(args.mask, y)[x] =
            paint_of(margin_in_column(&grid, across.before, down),
                     margin_in_column(&grid, across.after, down), across.way, grid.cell);
    }
}

static int launch_chore(const SgForeground &args, SgChore chore, void *stream)
{
    const SgPlane *layers = args.layers;
    const SgHysteresis blobs = { layers[SG_LAYER_WEAK], layers[SG_LAYER_STRONG],
                                 layers[SG_LAYER_CHOSEN] };
    const int blocks = sg_min(sg_div_up(args.mask.width * args.mask.height, THREADS), BLOCKS);
    switch (chore.task) {
    case SG_TASK_SURVEY:
        return launch(survey, 1, TEAM, 0, stream, args);
    case SG_TASK_DISTANCE:
        return launch(distance, blocks, THREADS, 0, stream, args);
    case SG_TASK_SHRINK:
        return launch(shrink, blocks, THREADS, 0, stream, args);
    case SG_TASK_COUNT:
        return launch(count, blocks, THREADS, 0, stream, args);
    case SG_TASK_MEASURE:
        return launch(measure, blocks, THREADS, 0, stream, args.found, layers[SG_LAYER_SOFT]);
    case SG_TASK_LEVELS:
    case SG_TASK_RESCALE:
        return launch(decide, 1, 1, 0, stream, args, chore.task);
    case SG_TASK_CHOOSE:
        return sg_hysteresis_cuda(&blobs, args.work, stream);
    case SG_TASK_PAINT:
        return launch(paint, blocks, THREADS, 0, stream, args);
    case SG_TASK_BLUR:
    case SG_TASK_GROW:
    case SG_TASK_WEAR:
        return launch(filter, blocks, THREADS, 0, stream, args.found, layers[chore.from],
                      layers[chore.to], chore);
    default:
        return launch(each_cell, blocks, THREADS, 0, stream, args, chore.task);
    }
}

int sg_foreground_cuda(const SgForeground *args, void *stream)
{
    const SgChore *chores;
    for (int i = 0, count = sg_foreground_chores(&chores); i < count; i++)
        if (const int failure = launch_chore(*args, chores[i], stream))
            return failure;
    return 0;
}
