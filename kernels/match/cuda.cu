/* A warp works on one cell, corner or vote, and a block on one candidate. blockIdx.y picks the
 * image, A or B. */
#include "kernels/cuda.cuh"
#include "kernels/match/tiles.h"

constexpr int WARPS = 8, VERIFY_THREADS = 384, DECIDE_THREADS = 1024;

template <typename Value, typename Combine>
static __device__ __forceinline__ Value across_warp(Value value, Combine combine)
{
    for (int distance = 16; distance; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

template <typename Value> static __device__ __forceinline__ Value warp_sum(Value value)
{
    return across_warp(value, [](Value a, Value b) { return a + b; });
}

static __device__ __forceinline__ int warp_slot()
{
    return blockIdx.x * WARPS + threadIdx.y;
}

/* Indexing a kernel's parameter by a variable would copy it to local memory. */
static __device__ __forceinline__ SgMatchSide side_of(const SgMatch &match, bool b)
{
    return b ? match.sides[1] : match.sides[0];
}

/* A FACTOR of 0 stands for any. */
template <int FACTOR> static __global__ void shrink(const SgMatch match)
{
    const SgMatchSide side = side_of(match, blockIdx.y);
    const int index = blockIdx.x * blockDim.x + threadIdx.x, x = index % side.shrunk.width,
              y = index / side.shrunk.width;
    if (y < side.shrunk.height)
        sg_plane_row(side.shrunk, y)[x] =
            shrunk_pixel(side.image, x, y, FACTOR ? FACTOR : match.factor);
}

static __device__ bool is_peak(const uint8_t *at, ptrdiff_t stride, int strength)
{
    bool peak = true;
    for (int i = 0; i < 9; i++)
        peak &= corner_strength(at + (i / 3 - 1) * stride + i % 3 - 1, stride) <= strength;
    return peak;
}

static __global__ void detect(const SgMatch match)
{
    const SgMatchSide side = side_of(match, blockIdx.y);
    const SgPlane smooth = side.smooth;
    const int slot = warp_slot();
    if (slot >= side.slots)
        return;
    const int left = slot % side.columns * side.cell, top = slot / side.columns * side.cell;
    const int width = min(side.cell, smooth.width - left),
              height = min(side.cell, smooth.height - top);
    /* The key's high half is the strength. Its low half is the inverted position, counted down the
     * columns, so that the leftmost and then the highest wins a tie. */
    unsigned long long best = 0;
    for (int i = threadIdx.x; i < width * height; i += 32) {
        const int x = left + i % width, y = top + i / width;
        if (min(x, y) < CORNER_MARGIN || x >= smooth.width - CORNER_MARGIN ||
            y >= smooth.height - CORNER_MARGIN)
            continue;
        const uint8_t *at = sg_plane_row(smooth, y) + x;
        const int strength = corner_strength(at, smooth.stride);
        const auto key = static_cast<unsigned long long>(strength) << 32 |
                         ~uint32_t(i % width * height + i / width);
        if (strength >= WEAKEST_CORNER && key > best && is_peak(at, smooth.stride, strength))
            best = key;
    }
    best = across_warp(best, [](unsigned long long a, unsigned long long b) { return max(a, b); });
    if (threadIdx.x == 0) {
        const int position = int(~uint32_t(best));
        side.x[slot] = best ? left + position / height : SG_NO_CORNER;
        side.y[slot] = best ? top + position % height : 0;
    }
}

static __global__ void describe(const SgMatch match)
{
    const SgMatchSide side = side_of(match, blockIdx.y);
    const int slot = blockIdx.x * blockDim.x + threadIdx.x;
    if (slot < side.slots && side.x[slot] != SG_NO_CORNER)
        describe_corner(&side, slot);
}

static __global__ void find_nearest(const SgMatch match)
{
    const SgMatchSide from = side_of(match, blockIdx.y), to = side_of(match, !blockIdx.y);
    const int corner = warp_slot();
    if (corner >= from.slots)
        return;
    const int x = from.x[corner], y = from.y[corner];
    uint64_t patch[SG_PATCH_WORDS];
#pragma unroll
    for (int word = 0; word < SG_PATCH_WORDS; word++)
        patch[word] = from.patches[word * from.slots + corner];
    int best = INT32_MAX;
    for (int slot = threadIdx.x; slot < to.slots && x != SG_NO_CORNER; slot += 32) {
        unsigned distance = 0;
#pragma unroll
        for (int word = 0; word < SG_PATCH_WORDS; word++) {
            const uint64_t theirs = to.patches[word * to.slots + slot];
            distance += __vsadu4(uint32_t(patch[word]), uint32_t(theirs)) +
                        __vsadu4(patch[word] >> 32, theirs >> 32);
        }
        if (is_within(to.x[slot] - x, to.y[slot] - y, match.reach))
            best = min(best, nearness_key(distance, slot));
    }
    best = across_warp(best, [](int a, int b) { return min(a, b); });
    if (threadIdx.x == 0)
        from.nearest[corner] = slot_of_key(best);
}

static __global__ void cast_votes(const SgMatch match)
{
    const int slot = blockIdx.x * blockDim.x + threadIdx.x;
    if (slot < match.sides[0].slots)
        cast_vote(&match, slot);
    if (slot < SG_MATCH_CANDIDATES)
        match.candidates[slot] = SgCandidate();
}

/* This kernel and the next two give each slot a warp. None needs a bounds check, as the number of
 * slots is a multiple of WARPS. */
static __global__ void find_support(const SgMatch match)
{
    const int slot = warp_slot();
    const int support = match.vote_x[slot] == SG_NO_CORNER
                            ? 0
                            : warp_sum(count_support(&match, slot, threadIdx.x, 32));
    if (threadIdx.x == 0)
        match.support[slot] = support;
}

static __global__ void find_leaders(const SgMatch match)
{
    const int slot = warp_slot();
    const bool leads = may_lead(&match, slot) &&
                       !warp_sum(count_stronger_neighbours(&match, slot, threadIdx.x, 32));
    if (threadIdx.x == 0)
        match.lead[slot] = leads ? rank_key(match.support[slot], slot) : 0;
}

static __device__ __forceinline__ Ballot warp_ballot(const SgMatch &match, int dx, int dy)
{
    const Ballot part = gather_ballot(&match, dx, dy, threadIdx.x, 32);
    return { warp_sum(part.count), warp_sum(part.dx), warp_sum(part.dy) };
}

static __global__ void nominate(const SgMatch match)
{
    const int slot = warp_slot(), dx = match.vote_x[slot], dy = match.vote_y[slot];
    const int rank = match.lead[slot]
                         ? warp_sum(count_stronger_leaders(&match, slot, threadIdx.x, 32))
                         : SG_MATCH_CANDIDATES;
    if (rank >= SG_MATCH_CANDIDATES)
        return;
    const Ballot ballot = warp_ballot(match, dx, dy);
    if (threadIdx.x == 0)
        match.candidates[rank] = candidate_of(dx, dy, ballot);
}

static __global__ void __launch_bounds__(VERIFY_THREADS) verify(const SgMatch match)
{
    __shared__ uint16_t sites[2 * SG_MATCH_MAX_CORNERS];
    __shared__ int sampled;
    __shared__ Evidence totals[TILE_PASSES];
    SgCandidate candidate = match.candidates[blockIdx.x];
    if (!candidate.votes)
        return;
    if (threadIdx.x < TILE_PASSES)
        totals[threadIdx.x] = Evidence();
    if (threadIdx.x == 0)
        sampled = 0;
    int overlapping = 0;
    for (int first = 0; first < count_sites(&match); first += VERIFY_THREADS) {
        const int site = first + threadIdx.x;
        overlapping += __syncthreads_count(site < count_sites(&match) &&
                                           site_overlaps(&match, candidate, site));
    }
    for (int site = threadIdx.x; site < count_sites(&match); site += VERIFY_THREADS)
        if (site_overlaps(&match, candidate, site) && site_is_sampled(site, overlapping))
            sites[atomicAdd(&sampled, 1)] = uint16_t(site);
    __syncthreads();

    for (Evidence &total : totals) {
        Evidence own = {};
        for (int i = threadIdx.x; i < sampled; i += VERIFY_THREADS)
            add_tile(&own, &match, candidate, sites[i]);
#pragma unroll
        for (int term = 0; term < EVIDENCE_TERMS; term++) {
            const int64_t sum = warp_sum(own.terms[term]);
            if (threadIdx.x % 32 == 0)
                atomicAdd(reinterpret_cast<unsigned long long *>(&total.terms[term]), sum);
        }
        __syncthreads();
        if (!weigh_evidence(&candidate, &total))
            break;
    }
    if (threadIdx.x >= 32)
        return;
    candidate.votes =
        warp_ballot(match, whole_pixels(candidate.dx), whole_pixels(candidate.dy)).count;
    if (threadIdx.x == 0)
        match.candidates[blockIdx.x] = candidate;
}

static __global__ void __launch_bounds__(DECIDE_THREADS) decide(const SgMatch match)
{
    __shared__ unsigned agreeing[SG_MATCH_MAX_CORNERS / 32];
    const SgCandidate *winner = choose_candidate(&match);
    if (threadIdx.x == 0)
        *match.result = result_of(&match, winner);
    if (!match.pairs)
        return;
    const int slots = match.sides[0].slots;
    for (int slot = threadIdx.x; slot < SG_MATCH_MAX_CORNERS; slot += DECIDE_THREADS) {
        const unsigned lanes =
            __ballot_sync(ALL_LANES, slot < slots && agrees_with(&match, slot, winner));
        if (slot % 32 == 0)
            agreeing[slot / 32] = lanes;
    }
    __syncthreads();
    for (int slot = threadIdx.x; slot < slots; slot += DECIDE_THREADS) {
        const bool agrees = agreeing[slot / 32] >> slot % 32 & 1;
        uint32_t before = __popc(agreeing[slot / 32] & ((1u << slot % 32) - 1));
        for (int word = 0; word < slot / 32; word++)
            before += __popc(agreeing[word]);
        if (agrees)
            reinterpret_cast<SgCornerPair *>(match.pairs + 1)[before] = pair_at(&match, slot);
        if (slot == slots - 1)
            *match.pairs = { before + agrees, before + agrees };
    }
}

static int most_slots(const SgMatch *match)
{
    return sg_max(match->sides[0].slots, match->sides[1].slots);
}

int sg_match_corners_cuda(const SgMatch *match, int sides, void *stream)
{
    const SgPlane a = match->sides[0].shrunk, b = match->sides[1].shrunk;
    const dim3 grid(sg_div_up(sg_max(a.width * a.height, b.width * b.height), 256), sides);
    const auto kernel = match->factor == 2 ? shrink<2> : match->factor == 3 ? shrink<3> : shrink<0>;
    int error = match->factor > 1 ? launch(kernel, grid, 256, 0, stream, *match) : 0;
    for (int side = 0; side < sides && !error; side++) {
        const SgBlurGray blur = sg_match_blur(&match->sides[side]);
        error = sg_blur_gray_cuda(&blur, nullptr, stream);
    }
    const int slots = most_slots(match);
    if (!error)
        error = launch(detect, dim3(slots / WARPS, sides), dim3(32, WARPS), 0, stream, *match);
    return error ? error
                 : launch(describe, dim3(sg_div_up(slots, 32), sides), 32, 0, stream, *match);
}

int sg_match_nearest_cuda(const SgMatch *match, void *stream)
{
    return launch(find_nearest, dim3(most_slots(match) / WARPS, 2), dim3(32, WARPS), 0, stream,
                  *match);
}

int sg_match_cuda(const SgMatch *match, void *stream)
{
    const int votes = match->sides[0].slots;
    const dim3 warps(32, WARPS);
    const struct {
        void (*kernel)(SgMatch);
        dim3 grid, block;
    } launches[] = {
        { cast_votes, dim3(sg_div_up(votes, 256)), dim3(256) },
        { find_support, dim3(votes / WARPS), warps },
        { find_leaders, dim3(votes / WARPS), warps },
        { nominate, dim3(votes / WARPS), warps },
        { verify, dim3(SG_MATCH_CANDIDATES), dim3(VERIFY_THREADS) },
        { decide, dim3(1), dim3(DECIDE_THREADS) },
    };
    int error = sg_match_corners_cuda(match, 2, stream);
    error = error ? error : sg_match_nearest_cuda(match, stream);
    for (const auto &next : launches)
        error = error ? error : launch(next.kernel, next.grid, next.block, 0, stream, *match);
    return error;
}
