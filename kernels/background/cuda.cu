#include "kernels/background/light.h"
#include "kernels/background/patches.h"

constexpr int LANES = 32, THREAD_PIXELS = 4, PATCH_THREADS = LANES * THREAD_PIXELS;

struct alignas(8) Four {
    int16_t at[THREAD_PIXELS];
};

static __device__ __forceinline__ Four &four_at(SgPlane plane, int x, int y)
{
    return reinterpret_cast<Four *>(sg_plane_row(plane, y))[x / THREAD_PIXELS];
}

static __global__ void __launch_bounds__(TEAM) measure_light(SgBackground args)
{
    const SgLight light = find_light(&args, threadIdx.x);
    if (!threadIdx.x)
        *args.light = light;
}

/* Here a thread takes a column of a patch, and the lanes of one patch lie side by side. */
static __global__ void __launch_bounds__(PATCH_THREADS) measure_patches(SgBackground args)
{
    const int x = blockIdx.x * PATCH_THREADS + threadIdx.x, left = x - x % SG_PATCH,
              top = block_row() * SG_PATCH;
    const int column = min(x, args.image.width - 1);
    const SgLight light = *args.light;
    const int16_t gain =
        sg_gain_at(light, min(left, args.image.width), min(top, args.image.height));
    PatchSums sums = {};
    int16_t pixels[SG_PATCH], lit[SG_PATCH];
#pragma unroll
    for (int i = 0; i < SG_PATCH; i++) {
        const int y = min(top + i, args.image.height - 1);
        const int16_t value = sg_shorts_at(args.values, y)[column];
        pixels[i] = sg_plane_row(args.image, y)[column];
        lit[i] = lit_of(value, gain, light.offset);
        add_levels(&sums, pixels[i], lit[i], value, sg_shorts_at(args.spreads, y)[column]);
    }
#pragma unroll
    for (int i = 0; i < SG_PATCH; i++) {
        /* A lane with none so far to its right gets its own, which adds nothing. */
        const int beside =
            __shfl_down_sync(ALL_LANES, pixels[i] | lit[i] << 8, TEXTURE_STEP, SG_PATCH);
        add_products(&sums.texture, int16_t((beside & 255) - pixels[i]),
                     int16_t((beside >> 8) - lit[i]));
        if (i >= TEXTURE_STEP)
            add_products(&sums.texture, int16_t(pixels[i] - pixels[i - TEXTURE_STEP]),
                         int16_t(lit[i] - lit[i - TEXTURE_STEP]));
    }
    int terms[sizeof(sums) / sizeof(int)];
    memcpy(terms, &sums, sizeof(sums));
#pragma unroll
    for (int &term : terms)
        for (int distance = 1; distance < SG_PATCH; distance *= 2)
            term += __shfl_xor_sync(ALL_LANES, term, distance);
    memcpy(&sums, terms, sizeof(sums));

    bool is_unlike = false;
    if (x == left && x < args.image.width && top < args.image.height) {
        const SgPatch patch = patch_of(&args, x / SG_PATCH, block_row(), sums);
        args.patches[block_row() * sg_patches_along(args.image.width) + x / SG_PATCH] = patch;
        is_unlike = patch.whole_gain == SG_UNLIKE;
    }
    const int unlike = __syncthreads_count(is_unlike);
    if (unlike && !threadIdx.x)
        atomicAdd(&args.light->unlike, unlike);
}

static __device__ __forceinline__ SgGains finish_patch(const SgBackground &args, int x, int y)
{
    Extremes extremes = first_extremes(&args);
    for (int dy = -PATCH_REACH; dy <= PATCH_REACH; dy++)
        for (int dx = -PATCH_REACH; dx <= PATCH_REACH; dx++)
            add_gain(&extremes, gain_of_patch(&args, x + dx, y + dy));
    const int index = y * sg_patches_along(args.image.width) + x;
    args.last_gains[index] = args.patches[index].whole_gain;
    return gains_of(extremes);
}

/* A thread takes four pixels of a row, and a block takes part of a row of patches. */
static __global__ void __launch_bounds__(LANES *SG_PATCH) learn(SgBackground args)
{
    const int x = (blockIdx.x * LANES + threadIdx.x) * THREAD_PIXELS,
              y = block_row() * SG_PATCH + threadIdx.y;
    const bool inside = x < args.image.width && y < args.image.height;
    __shared__ SgGains gains[PATCH_THREADS / SG_PATCH];
    SgGains &around = gains[threadIdx.x * THREAD_PIXELS / SG_PATCH];
    if (inside && !args.empty && !threadIdx.y && x % SG_PATCH == 0)
        around = finish_patch(args, x / SG_PATCH, block_row());
    __syncthreads();
    if (!inside)
        return;
    uint32_t pixels[1], distances = 0;
    load_few(pixels, sg_plane_row(args.image, y) + x, args.image.width - x);
    Four values = four_at(args.values, x, y), spreads = four_at(args.spreads, x, y),
         votes = four_at(args.votes, x, y);
    const SgLight light = *args.light;
#pragma unroll
    for (int i = 0; i < THREAD_PIXELS; i++) {
        const uint8_t pixel = uint8_t(byte_of(pixels, i));
        const int16_t gain = sg_gain_at(light, min(x + i, args.image.width), y);
        SgLearnt learnt = { values.at[i], spreads.at[i], votes.at[i] };
        if (args.empty)
            learnt = sg_first_learnt(pixel);
        else
            distances |= uint32_t(sg_background_learn(&learnt, pixel, gain, around, light,
                                                      sg_pace_in(&args, light)))
                         << 8 * i;
        values.at[i] = learnt.value, spreads.at[i] = learnt.spread, votes.at[i] = learnt.votes;
    }
    if (args.empty || args.learns) {
        four_at(args.values, x, y) = values;
        four_at(args.spreads, x, y) = spreads;
        four_at(args.votes, x, y) = votes;
    }
    store_word(sg_plane_row(args.distance, y) + x, distances, args.image.width - x);
}

int sg_background_cuda(const SgBackground *args, void *stream)
{
    const dim3 grid =
                   grid_of(args->image.width, LANES * THREAD_PIXELS, args->image.height, SG_PATCH),
               block(LANES, SG_PATCH);
    if (!args->empty) {
        if (const int failure = launch(measure_light, 1, TEAM, 0, stream, *args))
            return failure;
        if (const int failure = launch(measure_patches, grid, PATCH_THREADS, 0, stream, *args))
            return failure;
    }
    return launch(learn, grid, block, 0, stream, *args);
}
