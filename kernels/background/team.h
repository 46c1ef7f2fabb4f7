/* Lets one source serve a team of TEAM threads: a single one on the CPU, and a block on CUDA. */
#ifndef SG_KERNELS_BACKGROUND_TEAM_H
#define SG_KERNELS_BACKGROUND_TEAM_H

#ifdef __CUDACC__
#include "kernels/cuda.cuh"

#define TEAM 256
#define TEAM_FUNCTION static __device__ __forceinline__
#define TEAM_SHARED __shared__
#define UNROLLED _Pragma("unroll")
#define team_meet __syncthreads

/* Replaces each thread's sums by those of the team. At each step a lane hands half of its sums to
 * another, until lane i has the warp's total of sum i. */
template <int COUNT> TEAM_FUNCTION void team_sum(int (&sums)[COUNT])
{
    static_assert(COUNT <= 32, "a lane for each sum");
    __shared__ int totals[32];
    int held[32] = {};
    UNROLLED
    for (int i = 0; i < COUNT; i++)
        held[i] = sums[i];
    UNROLLED
    for (int step = 0; step < 5; step++) {
        const int half = 16 >> step;
        const bool upper = threadIdx.x & half;
        UNROLLED
        for (int i = 0; i < 16; i++)
            if (i < half)
                held[i] = (upper ? held[i + half] : held[i]) +
                          __shfl_xor_sync(ALL_LANES, upper ? held[i] : held[i + half], half);
    }
    __syncthreads();
    if (threadIdx.x < 32)
        totals[threadIdx.x] = held[0];
    __syncthreads();
    if (threadIdx.x >= 32)
        atomicAdd(&totals[threadIdx.x % 32], held[0]);
    __syncthreads();
    UNROLLED
    for (int i = 0; i < COUNT; i++)
        sums[i] = totals[i];
}
#else
#define TEAM 1
#define TEAM_FUNCTION static inline
#define TEAM_SHARED
#define UNROLLED
#define team_meet() (void)0
#define team_sum(sums) (void)0
#endif

#endif
