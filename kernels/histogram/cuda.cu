#include "kernels/histogram/cuda.cuh"

constexpr int TILE_WIDTH = 256, PASS_ROWS = SG_BINS * 16 / TILE_WIDTH, TILE_ROWS = 4 * PASS_ROWS;

static __global__ void __launch_bounds__(SG_BINS) histogram(SgPlane image, SgCounting counting)
{
    __shared__ uint32_t bins[SG_BINS];
    bins[threadIdx.x] = 0;
    __syncthreads();

    const int x = blockIdx.x * TILE_WIDTH + threadIdx.x * 16 % TILE_WIDTH;
    const int top = blockIdx.y * TILE_ROWS,
              end = x < image.width ? min(top + TILE_ROWS, image.height) : 0;
    for (int y = top + threadIdx.x * 16 / TILE_WIDTH; y < end; y += PASS_ROWS) {
        uint32_t words[4];
        load_group(words, image, x, y);
#pragma unroll
        for (int i = 0; i < 4; i++)
            count_word(bins, words[i], image.width - x - i * 4);
    }
    finish_counting(bins, counting);
}

int sg_histogram_cuda(SgPlane image, SgCounting counting, void *stream)
{
    const dim3 grid(sg_div_up(image.width, TILE_WIDTH), sg_div_up(image.height, TILE_ROWS));
    return launch(histogram, grid, SG_BINS, 0, stream, image, counting);
}

constexpr int THREADS16 = 128, COLUMN_ROWS = 32;

/* The bins do not fit in shared memory. A thread goes down a piece of a column, and adds each run
 * of equal pixels at once, so that fewer threads queue for the bin of a flat area. */
static __global__ void __launch_bounds__(THREADS16) count16(SgTally16 *tally, SgPlane image)
{
    const int x = blockIdx.x * THREADS16 + threadIdx.x, top = block_row() * COLUMN_ROWS;
    if (x >= image.width || top >= image.height)
        return;
    uint32_t level = 0, run = 0;
    for (int y = top; y < min(top + COLUMN_ROWS, image.height); y++) {
        const uint32_t pixel =
            __ldg(reinterpret_cast<const uint16_t *>(sg_plane_row(image, y)) + x);
        if (run && pixel != level) {
            atomicAdd(&tally->bins[level], run);
            run = 0;
        }
        level = pixel;
        run++;
    }
    atomicAdd(&tally->bins[level], run);
}

static __global__ void __launch_bounds__(THREADS16) move_tally16(uint32_t *bins, SgTally16 *tally)
{
    const int bin = blockIdx.x * THREADS16 + threadIdx.x;
    bins[bin] = tally->bins[bin];
    tally->bins[bin] = 0;
}

int sg_histogram16_cuda(uint32_t *bins, SgPlane image, SgTally16 *tally, void *stream)
{
    const dim3 grid = grid_of(image.width, THREADS16, image.height, COLUMN_ROWS);
    if (const int error = launch(count16, grid, THREADS16, 0, stream, tally, image))
        return error;
    return launch(move_tally16, SG_BINS16 / THREADS16, THREADS16, 0, stream, bins, tally);
}
