#include "kernels/level/cuda.cuh"
#include "kernels/level/level16.h"

static __global__ void __launch_bounds__(SG_BINS)
    find_level(int32_t *level, const uint32_t *bins, SgLevelRule rule)
{
    __shared__ uint32_t shared_bins[SG_BINS];
    block_write_level(level, bins[threadIdx.x], shared_bins, rule);
}

int sg_level_cuda(int32_t *level, const uint32_t *bins, SgLevelRule rule, void *stream)
{
    return launch(find_level, 1, SG_BINS, 0, stream, level, bins, rule);
}

static __global__ void __launch_bounds__(LEVEL_GROUPS)
    find_level16(int32_t *level, const uint32_t *bins, SgLevelRule rule)
{
    __shared__ Groups groups;
    const int32_t found = level16(&groups, bins, rule);
    if (threadIdx.x == 0)
        *level = found;
}

int sg_level16_cuda(int32_t *level, const uint32_t *bins, SgLevelRule rule, void *stream)
{
    return launch(find_level16, 1, LEVEL_GROUPS, 0, stream, level, bins, rule);
}
