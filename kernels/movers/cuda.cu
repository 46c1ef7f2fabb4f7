#include "kernels/movers/frame.h"
#include "kernels/movers/pixels.h"
#include "kernels/movers/tiles.h"

constexpr int LANES = 32, WARPS = 8, TEAM = LANES * MOST_TEAM_WARPS, SHARED_TILES = 10400;

static __global__ void __launch_bounds__(LANES *WARPS) watch(const __grid_constant__ SgMovers args)
{
    const int x = blockIdx.x * LANES + threadIdx.x, y = block_row() * WARPS + threadIdx.y;
    bool stirs = false;
    if (x < args.mask.width && y < args.mask.height) {
        uint8_t &last = sg_plane_row(args.last, y)[x], &still = sg_plane_row(args.still, y)[x],
                &ground = sg_plane_row(args.ground, y)[x],
                &settled = sg_plane_row(args.settled, y)[x];
        const uint8_t value = sg_plane_row(args.image, y)[x];
        const bool held =
            args.tiles[y / SG_TILE * sg_tiles_along(args.mask.width) + x / SG_TILE].held;
        Pixel pixel = args.empty ? first_pixel(value) : Pixel{ last, still, ground, settled };
        sg_plane_row(args.changes, y)[x] =
            watch_pixel(&pixel, value, sg_plane_row(args.mask, y)[x], held, uint8_t(args.ticks));
        last = pixel.last, still = pixel.still, ground = pixel.ground, settled = pixel.settled;
        stirs = !pixel.still;
    }
    const int stirring = __syncthreads_count(stirs);
    if (stirring && !threadIdx.x && !threadIdx.y)
        atomicAdd(&args.memory->stirring, stirring);
}

/* A warp takes a tile, and half of its lanes then take a pixel each. */
static __global__ void __launch_bounds__(LANES *WARPS)
    sum_tiles(const __grid_constant__ SgMovers args)
{
    const int index = blockIdx.x * WARPS + threadIdx.y, across = sg_tiles_along(args.mask.width),
              lane = threadIdx.x;
    const int left = index % across * SG_TILE, top = index / across * SG_TILE;
    if (top >= args.mask.height)
        return;
    uint64_t window = 0;
    int stirring = 0;
    for (int bit = 0; bit < 64; bit += LANES) {
        const int x = left - MARGIN + lane % 8, y = top - MARGIN + (bit + lane) / 8;
        window |= uint64_t(__ballot_sync(ALL_LANES, pixel_near(args.changes, x, y))) << bit;
        stirring += __popc(__ballot_sync(ALL_LANES, !pixel_near(args.still, x, y)));
    }
    SgGroup group = empty_group();
    if (window) {
        const int x = left + lane % SG_TILE, y = top + lane / SG_TILE;
        if (x < args.mask.width && y < min(top + SG_TILE, args.mask.height))
            add_pixel(&group, &args, x, y, window);
        group = warp_sum(group);
        group.stirring = stirring;
    }
    if (!lane)
        finish_tile(&args, left, top, window, group);
}

static __global__ void __launch_bounds__(TEAM) follow(const __grid_constant__ SgMovers args)
{
    /* Joining follows chains of parents, which takes twenty times as long in global memory. */
    __shared__ int parents[SHARED_TILES];
    __shared__ Forest forest;
    if (!threadIdx.x)
        forest.parents = sg_tiles_of(args.mask) <= SHARED_TILES ? parents : args.parents;
    __syncthreads();
    finish_frame(&args, &forest);
}

int sg_movers_cuda(const SgMovers *args, void *stream)
{
    const int width = args->mask.width, height = args->mask.height;
    const dim3 block(LANES, WARPS);
    if (const int failure =
            launch(watch, grid_of(width, LANES, height, WARPS), block, 0, stream, *args))
        return failure;
    if (const int failure =
            launch(sum_tiles, sg_div_up(sg_tiles_of(args->mask), WARPS), block, 0, stream, *args))
        return failure;
    return launch(follow, 1, TEAM, 0, stream, *args);
}
