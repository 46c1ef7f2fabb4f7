#include "kernels/cuda.cuh"
#include "kernels/redact/redact.h"

constexpr int THREADS = 128, MOST_BLOCKS = 256;

static __global__ void __launch_bounds__(THREADS) mark(const __grid_constant__ SgRedact args)
{
    for (uint32_t row = blockIdx.x; row < sg_figures_count(&args.boxes); row += gridDim.x)
        sg_redact_mark(&args, row, threadIdx.x, THREADS);
}

static __global__ void __launch_bounds__(THREADS)
    paint(const __grid_constant__ SgRedact args, int across, int count)
{
    const int tile = blockIdx.x * THREADS + threadIdx.x;
    if (tile < count)
        sg_redact_tile(&args, tile % across, tile / across);
}

int sg_redact_cuda(const SgRedact *args, void *stream)
{
    const int across = sg_tiles_along(args->canvas.width),
              count = across * sg_tiles_along(args->canvas.height);
    if (const int error =
            launch(mark, sg_clamp(args->boxes.capacity, 1, MOST_BLOCKS), THREADS, 0, stream, *args))
        return error;
    return launch(paint, sg_div_up(count, THREADS), THREADS, 0, stream, *args, across, count);
}
