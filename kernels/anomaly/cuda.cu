#include "kernels/anomaly/patches.h"

constexpr int TEAM = 32 * MOST_TEAM_WARPS, TILE_WIDTH = 32, TILE_HEIGHT = 12;

/* A block is a team. It takes an angle, in the phases that have one. */
static __global__ void __launch_bounds__(TEAM)
    teamwork(const __grid_constant__ SgAnomaly args, SgAnomalyPhase phase)
{
    __shared__ uint32_t canvas[CANVAS_SIDE * CANVAS_SIDE];
    if (phase == SG_ANOMALY_PREPARE)
        prepare_picture(&args);
    else if (phase == SG_ANOMALY_SEARCH)
        slide_at_angle(&args, blockIdx.x, canvas);
    else if (phase == SG_ANOMALY_REFINE)
        refine_at_angle(&args, blockIdx.x);
    else if (phase == SG_ANOMALY_SETTLE)
        settle(&args);
    else
        judge(&args);
}

static __global__ void __launch_bounds__(TEAM)
    each_pixel(const __grid_constant__ SgAnomaly args, SgAnomalyPhase phase)
{
    const int x = blockIdx.x * TILE_WIDTH + threadIdx.x, y = blockIdx.y * TILE_HEIGHT + threadIdx.y;
    if (phase == SG_ANOMALY_MARK) {
        if (x < args.size.width && y < args.size.height)
            mark_pixel(&args, args.alignment->best, x, y);
    } else if (x < 2 * args.size.pitch && y < 2 * args.size.rows) {
        align_pixel(&args, undoing(args.alignment->best), args.alignment->gain, x, y);
        args.distances[y / 2 * args.size.pitch + x / 2] = UINT32_MAX;
    }
}

/* A block compares a tile with one good part, and a thread takes a cell. Those at the tile's edge
 * only add to the patches of the others. */
static __global__ void __launch_bounds__(TEAM) compare(const __grid_constant__ SgAnomaly args)
{
    __shared__ uint16_t cells[SHIFTS][TILE_HEIGHT][TILE_WIDTH];
    const SgSheetSize &size = args.size;
    const int u = threadIdx.x, v = threadIdx.y, x = blockIdx.x * (TILE_WIDTH - 2) + u + 1,
              y = blockIdx.y * (TILE_HEIGHT - 2) + v + 1, cell = y * size.pitch + x;
    if (x < size.pitch - 1 && y < size.rows - 1) {
        const uint8_t *good = args.good + size_t(blockIdx.z) * SG_SHEET_PLANES * size.plane_bytes;
        int own[SG_SHEET_PLANES];
#pragma unroll
        for (int plane = 0; plane < SG_SHEET_PLANES; plane++)
            own[plane] = args.sheet[plane * size.plane_bytes + cell];
        ROLLED
        for (int shift = 0; shift < SHIFTS; shift++) {
            unsigned sum = 0;
#pragma unroll
            for (int plane = 0; plane < SG_SHEET_PLANES; plane++)
                sum = __sad(own[plane], good[cell + shifted_plane(&size, plane, shift)], sum);
            cells[shift][v][u] = uint16_t(sum);
        }
    }
    __syncthreads();
    if (!u || !v || u == TILE_WIDTH - 1 || v == TILE_HEIGHT - 1 || x >= size.pitch - EDGE ||
        y >= size.rows - EDGE)
        return;
    uint32_t least = UINT32_MAX;
    ROLLED
    for (int shift = 0; shift < SHIFTS; shift++) {
        uint32_t distance = 0;
#pragma unroll
        for (int i = 0; i < 9; i++)
            distance += cells[shift][v + i / 3 - 1][u + i % 3 - 1];
        least = min(least, distance);
    }
    atomicMin(&args.distances[cell], least);
}

static int launch_phase(const SgAnomaly &args, SgAnomalyPhase phase, void *stream)
{
    const SgSheetSize &size = args.size;
    const dim3 tile(TILE_WIDTH, TILE_HEIGHT);
    if (phase == SG_ANOMALY_COMPARE)
        return launch(compare,
                      dim3(sg_div_up(size.pitch - 2 * EDGE, TILE_WIDTH - 2),
                           sg_div_up(size.rows - 2 * EDGE, TILE_HEIGHT - 2), args.n_good),
                      tile, 0, stream, args);
    if (phase == SG_ANOMALY_ALIGN || phase == SG_ANOMALY_MARK)
        return launch(each_pixel, grid_of(2 * size.pitch, TILE_WIDTH, 2 * size.rows, TILE_HEIGHT),
                      tile, 0, stream, args, phase);
    return launch(teamwork, sg_anomaly_items(&args, phase), TEAM, 0, stream, args, phase);
}

int sg_anomaly_cuda(const SgAnomaly *args, void *stream)
{
    for (int phase = 0; phase < (args->map.data ? SG_ANOMALY_PHASES : SG_ANOMALY_MARK); phase++)
        if (const int failure = launch_phase(*args, SgAnomalyPhase(phase), stream))
            return failure;
    return 0;
}
