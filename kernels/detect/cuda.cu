/* The whole GPU scores the candidates. One block then sorts the few that count, and gives one to
 * each thread. In each round the best 32 that are left settle among themselves, and all others are
 * compared with the winners. Its lists are in shared memory while they fit. */
#include "kernels/cuda.cuh"
#include "kernels/detect/detect.h"

constexpr int LANES = 32, SLICES = 8, THREADS = LANES * LANES;
constexpr int SHARED_KEYS = 2048, SHARED_KEPT = 1100;

/* A block takes 32 candidates, and a thread every eighth class of one. Lanes go along whichever of
 * the two lies side by side in memory. */
static __global__ void __launch_bounds__(LANES *SLICES)
    score(const __grid_constant__ SgDetect args, SgDetectScratch scratch)
{
    __shared__ SgBestClass bests[SLICES][LANES];
    const int thread = threadIdx.x, first = blockIdx.x * LANES;
    const bool lanes_take_candidates = args.scores.next_candidate == 1;
    const int candidate = lanes_take_candidates ? thread % LANES : thread / SLICES,
              slice = lanes_take_candidates ? thread / LANES : thread % SLICES;
    if (first + candidate < args.candidates)
        bests[slice][candidate] =
            sg_best_class(&args, first + candidate, args.first_class + slice, SLICES);
    __syncthreads();
    const int index = first + thread;
    if (thread >= LANES || index >= args.candidates)
        return;
    SgBestClass best = bests[0][thread];
#pragma unroll
    for (int i = 1; i < SLICES; i++) {
        const SgBestClass other = bests[i][thread];
        if (other.value > best.value || (other.value == best.value && other.number < best.number))
            best = other;
    }
    scratch.keys[index] = sg_candidate_decode(&scratch.decoded[index], &args, index, best);
}

/* Leaves the keys that are not 0 in `near` if they all fit, and in the scratch in any case. */
static __device__ int gather_keys(uint64_t *near, int candidates, SgDetectScratch scratch)
{
    constexpr int AT_ONCE = 9;
    __shared__ int count;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();
    for (int first = threadIdx.x; first < candidates; first += AT_ONCE * THREADS) {
        uint64_t keys[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            keys[i] = first + i * THREADS < candidates ? scratch.keys[first + i * THREADS] : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (!keys[i])
                continue;
            const int at = atomicAdd(&count, 1);
            scratch.sorting[at] = keys[i];
            if (at < SHARED_KEYS)
                near[at] = keys[i];
        }
    }
    __syncthreads();
    return count;
}

/* A bitonic sort, largest first, which fills up to a power of two with zeros. */
static __device__ __forceinline__ void sort_keys(uint64_t *keys, int count)
{
    int padded = 1;
    while (padded < count)
        padded *= 2;
    for (int i = count + threadIdx.x; i < padded; i += THREADS)
        keys[i] = 0;
    __syncthreads();
    for (int run = 2; run <= padded; run *= 2) {
        for (int gap = run / 2; gap; gap /= 2) {
            for (int pair = threadIdx.x; pair < padded / 2; pair += THREADS) {
                const int low = 2 * pair - (pair & (gap - 1));
                const uint64_t a = keys[low], b = keys[low + gap];
                if ((a < b) == !(low & run))
                    keys[low] = b, keys[low + gap] = a;
            }
            /* While this gap and the next are short, each warp keeps to its own 64 keys. */
            if ((gap > 1 ? gap : run) > LANES)
                __syncthreads();
            else
                __syncwarp();
        }
    }
    __syncthreads();
}

/* Moves the first 32 candidates that are still waiting into `next`. Returns how many were waiting.
 */
static __device__ __forceinline__ int line_up(SgCandidate *next, const SgCandidate &own,
                                              bool &waiting)
{
    __shared__ int counts[LANES];
    const int lane = threadIdx.x % LANES, warp = threadIdx.x / LANES;
    const unsigned others = __ballot_sync(ALL_LANES, waiting);
    if (lane == 0)
        counts[warp] = __popc(others);
    __syncthreads();
    int total = counts[lane], rank = lane < warp ? total : 0;
#pragma unroll
    for (int gap = 1; gap < LANES; gap *= 2) {
        total += __shfl_xor_sync(ALL_LANES, total, gap);
        rank += __shfl_xor_sync(ALL_LANES, rank, gap);
    }
    rank += __popc(others & ((1u << lane) - 1));
    if (waiting && rank < LANES) {
        next[rank] = own;
        waiting = false;
    }
    __syncthreads();
    return total;
}

/* Adds to `kept` those of up to 32 candidates that no winner among them hides, and returns its new
 * length. Each warp compares one with those before it, and then the first warp decides in order. */
static __device__ __forceinline__ int keep_unhidden(const SgDetect &args, SgCandidate *kept,
                                                    int found, const SgCandidate *next, int count)
{
    /* For each candidate, a bit for each earlier one that would hide it. Its own bit means that
     * there is no such candidate. */
    __shared__ unsigned rivals[LANES];
    __shared__ unsigned winners;
    const int lane = threadIdx.x % LANES, warp = threadIdx.x / LANES;
    const unsigned earlier =
        __ballot_sync(ALL_LANES, warp < count && lane < warp &&
                                     sg_candidate_hides(&args, &next[lane], &next[warp]));
    if (lane == 0)
        rivals[warp] = earlier | unsigned(warp >= count) << warp;
    __syncthreads();
    if (warp == 0) {
        unsigned won = 0;
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if (!(rivals[i] & (won | 1u << i)))
                won |= 1u << i;
        if (won >> lane & 1)
            kept[found + __popc(won & ((1u << lane) - 1))] = next[lane];
        if (lane == 0)
            winners = won;
    }
    __syncthreads();
    return found + __popc(winners);
}

/* It is inlined for each place that its lists can be in, since shared memory is faster if known. */
static __device__ __forceinline__ void choose_among(const SgDetect &args, uint64_t *keys, int count,
                                                    SgCandidate *kept, const SgCandidate *decoded)
{
    __shared__ SgCandidate next[LANES];
    const int thread = threadIdx.x;
    sort_keys(keys, count);
    if (count && sg_key_is_flawed(keys[0])) {
        if (thread == 0)
            sg_detections_refuse(&args, decoded[sg_key_candidate(keys[0])]);
        return;
    }
    int found = 0;
    for (int first = 0; first < count; first += THREADS) {
        bool waiting = first + thread < count;
        const SgCandidate own =
            waiting ? decoded[sg_key_candidate(keys[first + thread])] : SgCandidate{};
        for (int compared = 0, left = 1; left > 0; left -= LANES) {
            for (; waiting && compared < found; compared++)
                waiting = !sg_candidate_hides(&args, &kept[compared], &own);
            left = line_up(next, own, waiting);
            found = keep_unhidden(args, kept, found, next, left);
        }
    }
    for (int row = thread; row < sg_min(found, args.most_rows); row += THREADS)
        sg_detection_store(&args, row, kept[row]);
    if (thread == 0)
        sg_detections_finish(&args, found);
}

static __global__ void __launch_bounds__(THREADS)
    choose(const __grid_constant__ SgDetect args, SgDetectScratch scratch)
{
    __shared__ uint64_t near_keys[SHARED_KEYS];
    __shared__ SgCandidate near_kept[SHARED_KEPT];
    const int count = gather_keys(near_keys, args.candidates, scratch);
    if (count <= SHARED_KEPT)
        choose_among(args, near_keys, count, near_kept, scratch.decoded);
    else
        choose_among(args, count <= SHARED_KEYS ? near_keys : scratch.sorting, count, scratch.kept,
                     scratch.decoded);
}

int sg_find_boxes_cuda(const SgDetect *args, void *memory, void *stream)
{
    const SgDetectScratch scratch = sg_detect_scratch(memory, args->candidates);
    const int result = launch(score, sg_div_up(args->candidates, LANES), LANES * SLICES, 0, stream,
                              *args, scratch);
    return result ? result : launch(choose, 1, THREADS, 0, stream, *args, scratch);
}
