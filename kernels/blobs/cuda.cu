/* Measures the blobs of a forest. Counting the roots before a blob's gives its row of the table. */
#include "kernels/blobs/forest.cuh"
#include "kernels/blobs/shape.h"

/* For a row of a table with shapes. */
struct Listed {
    SgExtent extent;
    SgShapeSums sums;
};

template <typename Extent>
static __device__ __forceinline__ void add_atomically(Extent &extent, const SgExtent &more)
{
    atomicAdd(&extent.sum_x, decltype(extent.sum_x)(more.sum_x));
    atomicAdd(&extent.sum_y, decltype(extent.sum_y)(more.sum_y));
    atomicAdd(&extent.area, more.area);
    atomicMin(&extent.left, more.left);
    atomicMax(&extent.right, more.right);
    atomicMax(&extent.bottom, more.bottom);
}

/* The part of a blob that lies in one block. That is at most 4096 pixels, with coordinates below
 * 2^20, so the sums fit 32 bits. */
struct Share {
    uint32_t root, sum_x, sum_y, area;
    int32_t left, right, bottom;
};

/* A block adds up in shared memory first, or a large blob would queue all threads at its extent. */
static __global__ void __launch_bounds__(THREADS) measure(Forest forest, SgBlobCensus *census)
{
    if (!blockIdx.x && threadIdx.x < SG_SMALL_AREAS)
        census->counts[threadIdx.x] = 0;
    __shared__ Share shares[THREADS];
    Share &mine = shares[threadIdx.x];
    mine = { NO_RUN, 0, 0, 0, INT32_MAX, 0, 0 };
    __syncthreads();
    const Quarter quarter(forest);
    uint32_t roots[QUARTER_RUNS], held_root = NO_RUN;
    flatten(forest, quarter, roots);
    SgExtent held = {};
    const auto hand_in = [&] {
        Share &share = shares[held_root * 2654435761u / (0x100000000 / THREADS)];
        const uint32_t owner = atomicCAS(&share.root, NO_RUN, held_root);
        if (owner == NO_RUN || owner == held_root)
            add_atomically(share, held);
        else
            add_atomically(forest.extent_of(held_root), held);
    };
#pragma unroll
    for (int i = 0; i < QUARTER_RUNS; i++) {
        if (roots[i] == NO_RUN)
            continue;
        const int start = quarter.column * 32 + __ffs(quarter.run(i)) - 1;
        const SgExtent extent = sg_extent_of_run(start, start + __popc(quarter.run(i)), quarter.y);
        if (roots[i] == held_root) {
            sg_extent_add(&held, extent);
            continue;
        }
        if (held_root != NO_RUN)
            hand_in();
        held_root = roots[i], held = extent;
    }
    if (held_root != NO_RUN)
        hand_in();
    __syncthreads();
    if (mine.root != NO_RUN)
        add_atomically(forest.extent_of(mine.root),
                       { mine.sum_x, mine.sum_y, mine.area, mine.left, mine.right, mine.bottom });
}

/* Gives the block's total, and in `before` that of the threads before this one. */
static __device__ __forceinline__ uint32_t block_sum(uint32_t value, uint32_t &before)
{
    __shared__ uint32_t of_warps[WARPS];
    uint32_t through = value, total = 0;
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, through, step);
        through += threadIdx.x % 32 >= step ? earlier : 0;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31)
        of_warps[threadIdx.x / 32] = through;
    __syncthreads();
    before = through - value;
    for (int warp = 0; warp < WARPS; warp++)
        total += of_warps[warp], before += warp < threadIdx.x / 32 ? of_warps[warp] : 0;
    return total;
}

/* The total of these counts, for the blocks before this one. */
static __device__ __forceinline__ uint32_t sum_earlier_blocks(const uint32_t *counts)
{
    uint32_t sum = 0, unused;
    for (int block = threadIdx.x; block < blockIdx.x; block += THREADS)
        sum += counts[block];
    return block_sum(sum, unused);
}

/* The extent of the blob whose root starts at the lowest of these bits. */
static __device__ __forceinline__ SgExtent &extent_at(const Forest &forest, const Word &word,
                                                      uint32_t bits)
{
    return forest.extent_of(uint32_t(word.index) * 16 + (__ffs(bits) - 1) / 2);
}

static __device__ __forceinline__ uint32_t *large_areas(SgBlobCensus *census)
{
    return reinterpret_cast<uint32_t *>(census + 1);
}

/* Clears each word's bits, except where the root of a wanted blob starts, and takes the census. */
static __global__ void __launch_bounds__(THREADS)
    choose(Forest forest, SgBlobs args, SgBlobCensus *census)
{
    __shared__ uint32_t counts[SG_SMALL_AREAS];
    if (threadIdx.x < SG_SMALL_AREAS)
        counts[threadIdx.x] = 0;
    __syncthreads();
    const Word word(forest);
    uint32_t chosen = 0, before;
    for (uint32_t rest = starts_of(word.bits); rest; rest &= rest - 1) {
        const uint32_t run = uint32_t(word.index) * 16 + (__ffs(rest) - 1) / 2;
        const uint32_t area = forest.parents[run] == run ? forest.extent_of(run).area : 0;
        if (!area || !sg_blob_is_wanted(&args, area))
            continue;
        chosen |= rest & -rest;
        if (area < SG_SMALL_AREAS)
            atomicAdd(&counts[area], 1);
        else
            large_areas(census)[atomicAdd(&census->counts[0], 1)] = area;
    }
    if (word.bits)
        forest.bits[word.index] = chosen;
    const uint32_t count = block_sum(__popc(chosen), before);
    if (!threadIdx.x)
        forest.block_counts[blockIdx.x] = count;
    if (threadIdx.x < SG_SMALL_AREAS && counts[threadIdx.x])
        atomicAdd(&census->counts[threadIdx.x], counts[threadIdx.x]);
}

static __device__ uint32_t count_blobs_from(SgBlobCensus *census, uint32_t area)
{
    const uint32_t own = threadIdx.x;
    uint32_t count = own >= area && own < SG_SMALL_AREAS ? census->counts[own] : 0, unused;
    for (uint32_t i = own; i < census->counts[0]; i += THREADS)
        count += large_areas(census)[i] >= area;
    return block_sum(count, unused);
}

/* One block finds, a bit at a time, the greatest area from which there are enough blobs to fill the
 * table. It cannot be above `most`. */
static __global__ void __launch_bounds__(THREADS)
    find_least_area(SgBlobCensus *census, uint32_t capacity, uint32_t most)
{
    const uint32_t found = count_blobs_from(census, 1);
    uint32_t area = 0;
    for (int bit = found > capacity ? 31 - __clz(most) : -1; bit >= 0; bit--)
        if (count_blobs_from(census, area | 1u << bit) >= capacity)
            area |= 1u << bit;
    const uint32_t larger = area ? count_blobs_from(census, area + 1) : 0;
    if (!threadIdx.x)
        census->found = found, census->least_area = area, census->ties_kept = capacity - larger;
}

/* For a full table: clears the bits of the smaller blobs, and counts the ties apart. */
static __global__ void __launch_bounds__(THREADS) cull(Forest forest, const SgBlobCensus *census)
{
    const uint32_t least = census->least_area;
    if (!least)
        return;
    const Word word(forest);
    uint32_t kept = 0, ties = 0, unused;
    for (uint32_t rest = word.bits; rest; rest &= rest - 1) {
        const uint32_t area = extent_at(forest, word, rest).area;
        kept |= area >= least ? rest & -rest : 0;
        ties += area == least;
    }
    if (word.bits)
        forest.bits[word.index] = kept;
    const uint32_t larger = block_sum(__popc(kept) - ties, unused);
    ties = block_sum(ties, unused);
    if (!threadIdx.x)
        forest.block_counts[blockIdx.x] = larger, forest.block_ties[blockIdx.x] = ties;
}

/* A word's bits without the ties that come too late. Adds those of earlier blocks to `earlier`. */
static __device__ uint32_t drop_late_ties(const Forest &forest, const Word &word,
                                          const SgBlobCensus &census, uint32_t &earlier)
{
    const uint32_t earlier_ties = sum_earlier_blocks(forest.block_ties);
    earlier += min(earlier_ties, census.ties_kept);
    uint32_t ties = 0, rank;
    for (uint32_t rest = word.bits; rest; rest &= rest - 1)
        ties |= extent_at(forest, word, rest).area == census.least_area ? rest & -rest : 0;
    block_sum(__popc(ties), rank);
    for (rank += earlier_ties; ties && rank < census.ties_kept; rank++)
        ties &= ties - 1;
    return word.bits & ~ties;
}

static __global__ void __launch_bounds__(THREADS)
    list(Forest forest, SgBlobs args, const SgBlobCensus *census, Listed *listed)
{
    const Word word(forest);
    if (!blockIdx.x && !threadIdx.x)
        *args.table = { min(census->found, args.capacity), census->found };
    if (!forest.block_counts[blockIdx.x] && !(census->least_area && forest.block_ties[blockIdx.x]))
        return;
    uint32_t earlier = sum_earlier_blocks(forest.block_counts), row;
    const uint32_t bits =
        census->least_area ? drop_late_ties(forest, word, *census, earlier) : word.bits;
    block_sum(__popc(bits), row);
    row += earlier;
    for (uint32_t rest = bits; rest; rest &= rest - 1, row++) {
        SgExtent &extent = extent_at(forest, word, rest);
        const SgBlob blob = sg_blob_of(extent, word.y);
        if (!args.shapes) {
            reinterpret_cast<SgBlob *>(args.table + 1)[row] = blob;
            continue;
        }
        reinterpret_cast<SgShapedBlob *>(args.table + 1)[row].blob = blob;
        listed[row] = { extent, {} };
        extent.left = ~int(row); /* Only a listed blob's is negative. */
    }
}

static __device__ __forceinline__ void add_atomically(SgShapeSums &sums, const SgShapeSums &more)
{
    atomicAdd(&sums.xx, more.xx);
    atomicAdd(&sums.xy, more.xy);
    atomicAdd(&sums.yy, more.yy);
    atomicAdd(&sums.straight, more.straight);
    atomicAdd(&sums.diagonal, more.diagonal);
    atomicAdd(&sums.turning, more.turning);
}

/* The lanes whose last run is of one blob add up first, or a large blob would queue them all. */
static __global__ void __launch_bounds__(THREADS)
    sum_shapes(Forest forest, int height, Listed *listed)
{
    const Word word(forest);
    SgOutline outline = {};
    if (word.bits)
        outline = sg_outline_at({ forest.bits, forest.across, height }, word.column, word.y);
    SgShapeSums held = {};
    int held_row = -1;
    for (uint32_t rest = word.bits; rest; rest &= ~lowest_run(rest)) {
        const uint32_t run = lowest_run(rest), bit = __ffs(run) - 1;
        const int row = ~forest.extent_of(forest.root_of(uint32_t(word.index) * 16 + bit / 2)).left;
        if (row < 0)
            continue;
        if (row != held_row && held_row >= 0) {
            add_atomically(listed[held_row].sums, held);
            held = {};
        }
        held_row = row;
        const int start = word.column * 32 + bit;
        sg_shape_add_run(&held, start, start + __popc(run), word.y);
        sg_shape_add_outline(&held, outline, run);
    }
    const uint32_t holding = __ballot_sync(ALL_LANES, held_row >= 0);
    if (!holding)
        return;
    const int common_row = __shfl_sync(ALL_LANES, held_row, __ffs(holding) - 1);
    if (held_row >= 0 && held_row != common_row) {
        add_atomically(listed[held_row].sums, held);
        held = {};
    }
#pragma unroll 1
    for (int distance = 16; distance; distance /= 2) {
        const auto other = [&](unsigned long long sum) {
            return __shfl_xor_sync(ALL_LANES, sum, distance);
        };
        sg_shape_add(&held, { other(held.xx), other(held.xy), other(held.yy), other(held.straight),
                              other(held.diagonal), other(held.turning) });
    }
    if (threadIdx.x % 32 == 0)
        add_atomically(listed[common_row].sums, held);
}

static __global__ void __launch_bounds__(THREADS)
    write_shapes(const Listed *listed, SgTableCounts *table)
{
    const uint32_t row = blockIdx.x * THREADS + threadIdx.x;
    if (row < table->count)
        reinterpret_cast<SgShapedBlob *>(table + 1)[row].shape =
            sg_shape_of(listed[row].extent, listed[row].sums);
}

int sg_blobs_cuda(const SgBlobs *args, void *scratch, void *stream)
{
    const SgPlane mask = args->mask;
    SgBlobCensus *census = static_cast<SgBlobCensus *>(scratch);
    Listed *listed = reinterpret_cast<Listed *>(static_cast<uint8_t *>(scratch) +
                                                sg_blob_census_bytes(mask.width, mask.height));
    const Forest forest = sg_forest_in(listed + (args->shapes ? args->capacity : 0), args->mask);
    int failure = sg_forest_grow(forest, args->mask, stream);
    const auto then = [&](auto kernel, int blocks, auto... kernel_args) {
        failure = failure ? failure : launch(kernel, blocks, THREADS, 0, stream, kernel_args...);
    };
    then(measure, forest.blocks(4), forest, census);
    then(choose, forest.blocks(), forest, *args, census);
    then(find_least_area, 1, census, args->capacity,
         uint32_t(mask.width) * mask.height / args->capacity);
    then(cull, forest.blocks(), forest, census);
    then(list, forest.blocks(), forest, *args, census, listed);
    if (failure || !args->shapes)
        return failure;
    failure = sg_forest_pack(forest, args->mask, stream); /* choose() has cleared most bits. */
    then(sum_shapes, forest.blocks(), forest, args->mask.height, listed);
    then(write_shapes, sg_div_up(args->capacity, THREADS), listed, args->table);
    return failure;
}
