/* Finds which pixels are connected, by union-find on the runs within words of 32 pixels. A run is
 * numbered by where it lies, and the lower of two roots always wins. So a blob's root is its first
 * run, whatever the threads' order. */
#ifndef SG_KERNELS_FOREST_CUH
#define SG_KERNELS_FOREST_CUH

#include "kernels/blobs/blobs.h"
#include "kernels/cuda.cuh"

constexpr int THREADS = 512, WARPS = THREADS / 32, QUARTER_RUNS = 4;
constexpr uint32_t NO_RUN = ~0u;

struct Forest {
    SgExtent *extents;
    uint32_t *parents, *bits, *block_counts, *block_ties;
    int across, words;

    int blocks(int threads_a_word = 1) const
    {
        return sg_div_up(words, THREADS / threads_a_word);
    }

    __device__ SgExtent &extent_of(uint32_t root) const
    {
        const uint32_t row_runs = 16 * across;
        return extents[root / row_runs / 2 * row_runs + root % row_runs];
    }

    /* Halves the path as it goes. Racing stores are harmless: each names an ancestor. */
    __device__ uint32_t root_of(uint32_t run) const
    {
        for (uint32_t parent = __ldcg(&parents[run]); parent != run;) {
            const uint32_t above = __ldcg(&parents[parent]);
            if (above != parent)
                __stcg(&parents[run], above);
            run = parent, parent = above;
        }
        return run;
    }

    __device__ void unite(uint32_t a, uint32_t b) const
    {
        while ((a = root_of(a)) != (b = root_of(b)))
            if (atomicCAS(&parents[max(a, b)], max(a, b), min(a, b)) == max(a, b))
                return;
    }
};

/* The word of 32 pixels that a thread works on. Threads past the last word get an empty one. */
struct Word {
    int index, column, y;
    uint32_t bits;

    __device__ explicit Word(const Forest &forest, int threads_a_word = 1)
        : index((blockIdx.x * THREADS + threadIdx.x) / threads_a_word),
          column(index % forest.across), y(index / forest.across),
          bits(index < forest.words ? forest.bits[index] : 0)
    {
    }
};

static __device__ __forceinline__ uint32_t starts_of(uint32_t bits)
{
    return bits & ~(bits << 1);
}

/* The number of the run that has this bit of a word. */
static __device__ __forceinline__ uint32_t run_at(int word, uint32_t bits, int bit)
{
    return uint32_t(word) * 16 + (31 - __clz(starts_of(bits) & (~0u >> (31 - bit)))) / 2;
}

static __device__ __forceinline__ uint32_t lowest_run(uint32_t bits)
{
    return bits & ~(bits + (bits & -bits));
}

/* A thread's share of a word: the runs that start in eight of its pixels. */
struct Quarter : Word {
    __device__ explicit Quarter(const Forest &forest) : Word(forest, 4)
    {
    }
    /* The pixels of the run that starts at the nth pair of pixels, or 0 if none starts there. */
    __device__ uint32_t run(int nth) const
    {
        const uint32_t start = starts_of(bits) & 3u << (threadIdx.x % 4 * 8 + 2 * nth);
        return lowest_run(bits & -start);
    }
    __device__ uint32_t number(int nth) const
    {
        return (blockIdx.x * THREADS + threadIdx.x) * QUARTER_RUNS + nth;
    }
};

/* Points the runs at their roots. As all threads jump at once, each step halves every chain. */
static __device__ __forceinline__ void flatten(const Forest &forest, const Quarter &quarter,
                                               uint32_t (&roots)[QUARTER_RUNS])
{
#pragma unroll
    for (int i = 0; i < QUARTER_RUNS; i++)
        roots[i] = quarter.run(i) ? __ldcg(&forest.parents[quarter.number(i)]) : NO_RUN;
    for (bool moved = true; moved;) {
        uint32_t above[QUARTER_RUNS];
#pragma unroll
        for (int i = 0; i < QUARTER_RUNS; i++)
            above[i] = roots[i] == NO_RUN ? NO_RUN : __ldcg(&forest.parents[roots[i]]);
        moved = false;
#pragma unroll
        for (int i = 0; i < QUARTER_RUNS; i++) {
            if (above[i] != roots[i]) {
                __stcg(&forest.parents[quarter.number(i)], roots[i] = above[i]);
                moved = true;
            }
        }
    }
}

/* Lays a forest out in sg_forest_bytes() of memory. */
Forest sg_forest_in(void *memory, SgPlane mask);

/* Sets the bits from the mask. */
int sg_forest_pack(const Forest &forest, SgPlane mask, void *stream);

/* Does that, and then leads each run to its blob's root, whose extent is left empty. */
int sg_forest_grow(const Forest &forest, SgPlane mask, void *stream);

#endif
