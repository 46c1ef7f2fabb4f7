#include "kernels/binarize/binarize.h"
#include "kernels/cuda.cuh"

/* Two rows to a thread keep twice the loads in flight. */
constexpr int BLOCK_GROUPS = 16, BLOCK_ROWS = 16, THREAD_ROWS = 2;

static __global__ void __launch_bounds__(BLOCK_GROUPS *BLOCK_ROWS)
    binarize(SgBinarize args, const int32_t *device_level)
{
    const int x = (blockIdx.x * BLOCK_GROUPS + threadIdx.x) * 16;
    const int top = (blockIdx.y * BLOCK_ROWS + threadIdx.y) * THREAD_ROWS;
    if (x >= args.image.width)
        return;
    if (device_level)
        args = sg_binarize_at(args, __ldg(device_level));
    const int level = args.level;
    uint32_t words[THREAD_ROWS][4];
#pragma unroll
    for (int row = 0; row < THREAD_ROWS; row++)
        load_group(words[row], args.image, x, min(top + row, args.image.height - 1));

    const uint32_t levels = sg_clamp(level, 0, 255) * 0x01010101u;
    const uint32_t all_above = level < 0 ? ~0u : 0, flip = args.invert ? ~0u : 0;
#pragma unroll
    for (int row = 0; row < THREAD_ROWS; row++) {
#pragma unroll
        for (uint32_t &word : words[row])
            word = (__vcmpgtu4(word, levels) | all_above) ^ flip;
        if (top + row < args.image.height)
            store_group(args.mask, x, top + row, words[row]);
    }
}

/* A thread has four pixels. */
constexpr int THREADS16 = 128;

static __global__ void __launch_bounds__(THREADS16)
    binarize16(SgBinarize args, const int32_t *device_level)
{
    const int x = (blockIdx.x * THREADS16 + threadIdx.x) * 4, y = block_row();
    if (x >= args.image.width || y >= args.image.height)
        return;
    if (device_level)
        args = sg_binarize_at(args, __ldg(device_level));
    const uint16_t *pixels = reinterpret_cast<const uint16_t *>(sg_plane_row(args.image, y));
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        if ((pixels[min(x + i, args.image.width - 1)] > args.level) != args.invert)
            word |= 255u << i * 8;
    store_word(sg_plane_row(args.mask, y) + x, word, args.image.width - x);
}

int sg_binarize_cuda(const SgBinarize *args, const int32_t *device_level, void *stream)
{
    if (args->sample == SG_SAMPLE_U16)
        return launch(binarize16, grid_of(args->image.width, THREADS16 * 4, args->image.height, 1),
                      THREADS16, 0, stream, *args, device_level);
    const dim3 grid(sg_div_up(args->image.width, BLOCK_GROUPS * 16),
                    sg_div_up(args->image.height, BLOCK_ROWS * THREAD_ROWS));
    return launch(binarize, grid, dim3(BLOCK_GROUPS, BLOCK_ROWS), 0, stream, *args, device_level);
}
