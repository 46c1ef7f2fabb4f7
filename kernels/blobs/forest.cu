#include <initializer_list>

#include "kernels/blobs/forest.cuh"

/* The earlier words that touch a given word, and the word two rows above it. */
struct Neighbours {
    uint32_t left, upper[3], higher;
};

/* Calls `visit` with the number of each earlier run that touches `run`. Where the row above already
 * joins several of those, it visits only one. On a fine mesh that saves nearly all the unions. */
template <typename Visit>
static __device__ __forceinline__ void each_touching(const Forest &forest, const Word &word,
                                                     const Neighbours &near, uint32_t run,
                                                     Visit visit)
{
    const int up = word.index - forest.across;
    for (uint32_t touching = near.upper[1] & (run | run << 1 | run >> 1); touching;
         touching &= ~lowest_run((near.upper[1] | near.higher) & -(touching & -touching)))
        visit(run_at(up, near.upper[1], __ffs(touching) - 1));
    /* A diagonal neighbour in another word is joined already, if the row above leads to it. */
    const uint32_t joined =
        near.upper[1] | (near.higher & (near.upper[1] >> 1 | near.upper[1] << 1));
    if (run & 1 && near.left >> 31)
        visit(run_at(word.index - 1, near.left, 31));
    else if (run & 1 && near.upper[0] >> 31 && !(joined & 1))
        visit(run_at(up - 1, near.upper[0], 31));
    if (run >> 31 && near.upper[2] & 1 && !(joined >> 31))
        visit(run_at(up + 1, near.upper[2], 0));
}

static __device__ __forceinline__ Neighbours neighbours_of(const Forest &forest, const Word &word)
{
    const uint32_t *at = forest.bits + word.index, *up = at - forest.across;
    const bool left = word.column > 0, right = word.column + 1 < forest.across, upper = word.y > 0;
    return { left ? at[-1] : 0,
             { upper && left ? up[-1] : 0, upper ? up[0] : 0, upper && right ? up[1] : 0 },
             word.y > 1 ? up[-forest.across] : 0 };
}

static __global__ void __launch_bounds__(THREADS) pack(SgPlane mask, Forest forest)
{
    const int index = blockIdx.x * THREADS + threadIdx.x, x = index % forest.across * 32;
    if (index >= forest.words)
        return;
    uint32_t bits = 0;
#pragma unroll
    for (int half = 0; half < 32; half += 16) {
        uint32_t pixels[4] = {};
        if (x + half < mask.width)
            load_group(pixels, mask, x + half, index / forest.across);
#pragma unroll
        for (int i = 0; i < 4; i++)
            bits |= __dp4a(__vsetne4(pixels[i], 0), 0x08040201u, 0u) << (half + 4 * i);
    }
    forest.bits[index] = bits;
}

/* A run's parent starts as the first earlier run that it touches, which needs no atomics. Only a
 * run that touches none can end up as a root. */
static __global__ void __launch_bounds__(THREADS) plant(Forest forest)
{
    const Quarter quarter(forest);
    if (!quarter.bits)
        return;
    const Neighbours near = neighbours_of(forest, quarter);
    for (int i = 0; i < QUARTER_RUNS; i++) {
        if (!quarter.run(i))
            continue;
        uint32_t parent = quarter.number(i);
        each_touching(forest, quarter, near, quarter.run(i),
                      [&](uint32_t other) { parent = min(parent, other); });
        forest.parents[quarter.number(i)] = parent;
        if (parent == quarter.number(i))
            forest.extent_of(parent) = { 0, 0, 0, INT32_MAX, 0, 0 };
    }
}

static __global__ void __launch_bounds__(THREADS) shorten(Forest forest)
{
    uint32_t roots[QUARTER_RUNS];
    flatten(forest, Quarter(forest), roots);
}

static __global__ void __launch_bounds__(THREADS) join(Forest forest)
{
    const Quarter quarter(forest);
    if (!quarter.bits)
        return;
    const Neighbours near = neighbours_of(forest, quarter);
    for (int i = 0; i < QUARTER_RUNS; i++) {
        uint32_t first = NO_RUN;
        each_touching(forest, quarter, near, quarter.run(i), [&](uint32_t other) {
            if (first != NO_RUN)
                forest.unite(first, other);
            else
                first = other;
        });
    }
}

Forest sg_forest_in(void *memory, SgPlane mask)
{
    const int across = sg_div_up(mask.width, 32), words = across * mask.height;
    SgExtent *extents = static_cast<SgExtent *>(memory);
    uint32_t *parents = reinterpret_cast<uint32_t *>(extents + size_t(16) * across *
                                                                   sg_div_up(mask.height, 2)),
             *bits = parents + size_t(16) * words;
    return { extents, parents, bits, bits + words, bits + size_t(2) * words, across, words };
}

int sg_forest_pack(const Forest &forest, SgPlane mask, void *stream)
{
    return launch(pack, forest.blocks(), THREADS, 0, stream, mask, forest);
}

int sg_forest_grow(const Forest &forest, SgPlane mask, void *stream)
{
    int failure = sg_forest_pack(forest, mask, stream);
    for (const auto kernel : { plant, shorten, join })
        failure = failure ? failure : launch(kernel, forest.blocks(4), THREADS, 0, stream, forest);
    return failure;
}
