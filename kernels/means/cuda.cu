#include "kernels/cuda.cuh"
#include "kernels/means/means.h"

constexpr int LANES = 32, WARPS = 16, MOST_BLOCKS = 512;

static __device__ __forceinline__ void add_warp(unsigned long long *total, unsigned long long own)
{
#pragma unroll
    for (int step = LANES / 2; step; step /= 2)
        own += __shfl_xor_sync(ALL_LANES, own, step);
    if (threadIdx.x % LANES == 0)
        atomicAdd(total, own);
}

/* A block takes a box at a time. */
static __global__ void __launch_bounds__(LANES *WARPS) means(const __grid_constant__ SgMeans args)
{
    __shared__ SgBoxSums total;
    if (!blockIdx.x && !threadIdx.x)
        sg_means_write_counts(&args);
    for (uint32_t row = blockIdx.x; row < sg_figures_count(&args.boxes); row += gridDim.x) {
        if (!threadIdx.x)
            total = {};
        __syncthreads();
        const SgBoxSums own = sg_means_sum(&args, row, threadIdx.x, LANES, WARPS);
        add_warp(&total.pixels, own.pixels);
#pragma unroll
        for (int i = 0; i < 3; i++)
            add_warp(&total.channels[i], own.channels[i]);
        __syncthreads();
        if (!threadIdx.x)
            sg_means_write(&args, row, total);
    }
}

int sg_means_cuda(const SgMeans *args, void *stream)
{
    return launch(means, sg_clamp(args->boxes.capacity, 1, MOST_BLOCKS), LANES * WARPS, 0, stream,
                  *args);
}
