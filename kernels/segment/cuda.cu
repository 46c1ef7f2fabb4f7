/* A thread makes one pixel. Neighbours read the same few scores, which the cache serves. */
#include "kernels/cuda.cuh"
#include "kernels/segment/segment.h"

constexpr int LANES = 32, WARPS = 8;

static __device__ __forceinline__ bool is_marked(const SgSegment &args, SgMapTaps column,
                                                 SgMapTaps row)
{
    if (args.class_bytes)
        return sg_class_is_wanted(args.wanted, sg_class_at(&args, column, row));
    const auto score_of = [&](int number) {
        return sg_mix(sg_score_across(&args, number, row.first, column),
                      sg_score_across(&args, number, row.last, column), row.part);
    };
    float best = -__builtin_inff();
    int best_number = 0;
    for (int number = 0; number < args.classes; number++) {
        const float score = score_of(number);
        if (score > best)
            best = score, best_number = number;
    }
    if (!sg_class_is_wanted(args.wanted, best_number))
        return false;
    if (!args.softmax)
        return best >= args.min_score;
    float sum = 0;
    for (int number = 0; number < args.classes; number++)
        sum += sg_exp(score_of(number) - best);
    return 1 / sum >= args.min_score;
}

static __global__ void __launch_bounds__(LANES *WARPS)
    segment(const __grid_constant__ SgSegment args)
{
    const int x = blockIdx.x * LANES + threadIdx.x, y = block_row() * WARPS + threadIdx.y;
    if (x >= args.mask.width || y >= args.mask.height)
        return;
    const SgMapTaps column = sg_map_taps(args.x, x), row = sg_map_taps(args.y, y);
    sg_plane_row(args.mask, y)[x] =
        column.inside && row.inside && is_marked(args, column, row) ? 255 : 0;
}

int sg_segment_cuda(const SgSegment *args, void *stream)
{
    return launch(segment, grid_of(args->mask.width, LANES, args->mask.height, WARPS),
                  dim3(LANES, WARPS), 0, stream, *args);
}

/* A block takes one class. */
static __global__ void __launch_bounds__(LANES *LANES)
    find_ranges(const __grid_constant__ SgSegment args, SgTableCounts *table)
{
    __shared__ int32_t block_low, block_high;
    const int classes = sg_scored_classes(&args), number = blockIdx.x;
    if (threadIdx.x == 0) {
        block_low = INT32_MAX, block_high = INT32_MIN;
        if (number == 0)
            table->count = table->found = classes;
    }
    if (number >= classes)
        return;
    __syncthreads();
    const ptrdiff_t first = ptrdiff_t(number) * args.next_class, step = args.next_pixel;
    int32_t low = INT32_MAX, high = INT32_MIN;
    sg_widen_range(&low, &high, args.map, first + threadIdx.x * step,
                   first + step * args.x.length * args.y.length, step * LANES * LANES);
    atomicMin(&block_low, low);
    atomicMax(&block_high, high);
    __syncthreads();
    if (threadIdx.x == 0)
        sg_range_store(table, number, block_low, block_high);
}

int sg_find_ranges_cuda(const SgSegment *args, SgTableCounts *table, void *stream)
{
    return launch(find_ranges, args->classes, LANES * LANES, 0, stream, *args, table);
}
