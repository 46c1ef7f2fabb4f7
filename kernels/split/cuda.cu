/* A kernel for each step. The number of rounds depends on the mask, but each has far less work than
 * the last. So the first few get the whole GPU, and then one block does all that are left. */
#include <initializer_list>

#include "kernels/cuda.cuh"
#include "kernels/split/basins.h"

constexpr int LANES = 32, BLOCK_ROWS = 8, THREADS = LANES * BLOCK_ROWS, LIST_BLOCKS = 512,
              LAST_THREADS = 1024, WIDE_ROUNDS = 4;
/* The counters before this one count the peaks that were offered a pass in each wide round. */
constexpr int N_BORDERS = WIDE_ROUNDS;
static_assert(N_BORDERS < SG_SPLIT_COUNTERS, "a counter for each");

struct Work {
    SgSplit args;
    SgBasins basins;
};

/* The grid also covers the frame around the image. */
struct Pixel {
    int x, y;
    bool inside;
    uint32_t cell;

    __device__ explicit Pixel(const Work &work)
        : x(int(blockIdx.x * LANES + threadIdx.x) - 1),
          y(block_row() * BLOCK_ROWS + int(threadIdx.y) - 1),
          inside(x >= 0 && y >= 0 && x < work.args.mask.width && y < work.args.mask.height),
          cell(cell_at(&work.basins, x, y))
    {
    }
};

/* It also copies the mask. Rows outside repeat the edge, which brings no 0 nearer. */
static __global__ void __launch_bounds__(THREADS) find_gaps(Work work)
{
    const Pixel at(work);
    if (at.y < 0 && at.x + 1 < SG_SPLIT_COUNTERS)
        work.basins.counters[at.x + 1] = 0;
    if (!at.inside)
        return;
    const SgPlane mask = work.args.mask;
    const uint8_t pixel = sg_plane_row(mask, at.y)[at.x];
    sg_plane_row(work.args.result, at.y)[at.x] = pixel;
    int gap = pixel ? SG_SPLIT_REACH : 0;
    for (int first = 1; first < gap; first += 4) {
#pragma unroll
        for (int dy = first + 3; dy >= first; dy--) {
            const uint8_t above = sg_plane_row(mask, max(at.y - dy, 0))[at.x],
                          below = sg_plane_row(mask, min(at.y + dy, mask.height - 1))[at.x];
            gap = above && below ? gap : dy;
        }
    }
    work.basins.gaps[at.cell] = uint8_t(gap);
}

static __global__ void __launch_bounds__(THREADS) find_heights(Work work)
{
    const Pixel at(work);
    const int width = work.args.mask.width;
    if (at.x > width || at.y > work.args.mask.height)
        return;
    const uint8_t *gaps = work.basins.gaps + cell_at(&work.basins, 0, at.y);
    int height = at.inside ? gaps[at.x] * gaps[at.x] : 0;
    for (int first = 1; first * first < height; first += 4) {
#pragma unroll
        for (int dx = first; dx < first + 4; dx++) {
            const int gap = min(int(gaps[max(at.x - dx, 0)]), int(gaps[min(at.x + dx, width - 1)]));
            height = min(height, gap * gap + dx * dx);
        }
    }
    work.basins.heights[at.cell] = uint16_t(height);
}

static __global__ void __launch_bounds__(THREADS) climb(Work work)
{
    const Pixel at(work);
    if (!at.inside || !work.basins.heights[at.cell])
        return;
    const int step = steepest_step(work.basins.heights + at.cell, work.basins.pitch);
    work.basins.parents[at.cell] = at.cell + step;
    if (!step)
        work.basins.passes[at.cell / 2] = 0;
}

static __global__ void __launch_bounds__(THREADS) shorten(Work work)
{
    const Pixel at(work);
    if (at.inside && work.basins.heights[at.cell])
        STORE(&work.basins.parents[at.cell], peak_of(&work.basins, at.cell));
}

static __global__ void __launch_bounds__(THREADS) list_borders(Work work)
{
    const Pixel at(work);
    if (at.inside && work.basins.heights[at.cell] && is_border(&work.basins, at.cell))
        work.basins.borders[count_up(&work.basins.counters[N_BORDERS])] = at.cell;
}

#define EACH_ITEM(i, count)                                                          \
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, end = (count); i < end; \
         i += gridDim.x * blockDim.x)

static __global__ void __launch_bounds__(THREADS) offer_all(Work work, int round)
{
    const SgBasins &basins = work.basins;
    EACH_ITEM(i, basins.counters[N_BORDERS])
    offer_passes(&basins, &basins.borders[i], &work.args, &basins.counters[round]);
}

static __global__ void __launch_bounds__(THREADS) take_all(SgBasins basins, int round)
{
    EACH_ITEM(i, basins.counters[round])
    take_pass(&basins, basins.offered[i]);
}

static __global__ void __launch_bounds__(LAST_THREADS) last_rounds(Work work)
{
    __shared__ uint32_t n_offered;
    const SgBasins &basins = work.basins;
    for (uint32_t offers = basins.counters[WIDE_ROUNDS - 1]; offers;) {
        if (!threadIdx.x)
            n_offered = 0;
        __syncthreads();
        EACH_ITEM(i, basins.counters[N_BORDERS])
        offer_passes(&basins, &basins.borders[i], &work.args, &n_offered);
        __syncthreads();
        offers = n_offered;
        EACH_ITEM(i, offers)
        take_pass(&basins, LOAD(&basins.offered[i]));
        __syncthreads();
    }
}

static __global__ void __launch_bounds__(THREADS) cut_all(Work work)
{
    EACH_ITEM(i, work.basins.counters[N_BORDERS])
    cut(&work.basins, work.basins.borders[i], work.args.result);
}

int sg_split_cuda(const SgSplit *args, void *scratch, void *stream)
{
    const Work work = { *args, sg_basins_in(scratch, args->mask.width, args->mask.height) };
    const dim3 grid = grid_of(args->mask.width + 2, LANES, args->mask.height + 2, BLOCK_ROWS);
    int failure = 0;
    for (const auto kernel : { find_gaps, find_heights, climb, shorten, list_borders })
        failure =
            failure ? failure : launch(kernel, grid, dim3(LANES, BLOCK_ROWS), 0, stream, work);
    for (int round = 0; round < WIDE_ROUNDS && !failure; round++) {
        failure = launch(offer_all, LIST_BLOCKS, THREADS, 0, stream, work, round);
        failure = failure ? failure
                          : launch(take_all, LIST_BLOCKS, THREADS, 0, stream, work.basins, round);
    }
    failure = failure ? failure : launch(last_rounds, 1, LAST_THREADS, 0, stream, work);
    return failure ? failure : launch(cut_all, LIST_BLOCKS, THREADS, 0, stream, work);
}
