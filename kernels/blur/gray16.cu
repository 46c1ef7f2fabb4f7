/* A block has a piece of one row. Each thread sums one column of that or of its halo, into shared
 * memory, and then along the row. */
#include "kernels/blur/blur.h"
#include "kernels/cuda.cuh"

constexpr int THREADS = 256, PIECE = THREADS - 32;
static_assert(PIECE + 2 * SG_BLUR_MAX_RADIUS <= THREADS, "the halo has threads too");

static __global__ void __launch_bounds__(THREADS) blur16(const __grid_constant__ SgBlur16 args)
{
    __shared__ uint32_t sums[THREADS];
    const int radius = args.taps.radius, nth = threadIdx.x;
    const int left = blockIdx.x * PIECE, y = block_row();
    const int count = min(PIECE, args.image.width - left);
    if (y >= args.image.height)
        return;
    if (nth < count + 2 * radius) {
        const int x = sg_border_index(left + nth - radius, args.image.width, SG_BORDER_REFLECT);
        uint32_t sum = 0;
#pragma unroll 1
        for (int i = -radius; i <= radius; i++) {
            const uint8_t *row = sg_border_row(args.image, y + i, SG_BORDER_REFLECT);
            sum += args.taps.weight[abs(i)] * reinterpret_cast<const uint16_t *>(row)[x];
        }
        sums[nth] = sum;
    }
    __syncthreads();
    if (nth >= count)
        return;
    uint64_t total = 0;
#pragma unroll 1
    for (int i = -radius; i <= radius; i++)
        total += uint64_t(args.taps.weight[abs(i)]) * sums[nth + radius + i];
    reinterpret_cast<uint16_t *>(sg_plane_row(args.blurred, y))[left + nth] =
        sg_blur16_round(total);
}

int sg_blur16_cuda(const SgBlur16 *args, void *stream)
{
    return launch(blur16, grid_of(args->image.width, PIECE, args->image.height, 1), THREADS, 0,
                  stream, *args);
}
