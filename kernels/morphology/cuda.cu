/* A block takes the greatest down the columns of a tile and its halo, into shared memory, and
 * then along the rows. Eroding is dilating the inverse. Bytes are kept apart, two to a word, since
 * the GPU compares halves of words and not quarters. */
#include "kernels/morphology/morphology.h"
#include "kernels/tile.cuh"

constexpr int LANES = 32, TILE_ROWS = 8, TILE_BYTES = 30 * 16;

/* Holds the greatest of bytes 0 and 2, and of bytes 1 and 3, in the high bytes of its halves.
 * `odd` is also the greatest of whole halves, which is all that 16 bits need. */
struct Greatest {
    uint32_t even = 0, odd = 0;

    __device__ void add(uint32_t word)
    {
        even = __vmaxu2(even, word << 8);
        odd = __vmaxu2(odd, word);
    }
    __device__ uint32_t word(SgSample sample) const
    {
        return __byte_perm(even, odd, sample == SG_SAMPLE_U16 ? 0x7654 : 0x7351);
    }
};

static __device__ __forceinline__ uint4 column_group(SgPlane bytes, int x, int y, int size,
                                                     uint32_t flip, SgSample sample)
{
    if (x < 0 || x >= bytes.width)
        return make_uint4(0, 0, 0, 0);
    Greatest columns[4];
    uint32_t words[4];
#pragma unroll 3
    for (int i = 0; i < size; i++) {
        load_halo_group(words, bytes, x, y - size / 2 + i, SG_BORDER_REPEAT);
#pragma unroll
        for (int w = 0; w < 4; w++)
            columns[w].add(words[w] ^ flip);
    }
#pragma unroll
    for (int w = 0; w < 4; w++)
        words[w] = columns[w].word(sample) &
                   __funnelshift_lc(~0u, 0, 8 * sg_clamp(bytes.width - x - 4 * w, 0, 4));
    return make_uint4(words[0], words[1], words[2], words[3]);
}

/* A warp has a row. `halo` is in groups of 16 bytes. */
static __global__ void __launch_bounds__(LANES *TILE_ROWS) morphology(SgMorphology args, int halo)
{
    extern __shared__ uint4 lines[];
    const SgPlane bytes = sg_plane_bytes(args.image, args.pixel_bytes);
    const int left = blockIdx.x * TILE_BYTES, y = block_row() * TILE_ROWS + threadIdx.y;
    const int groups = TILE_BYTES / 16 + 2 * halo;
    const uint32_t flip = args.dilate ? 0 : ~0u;
    if (y >= bytes.height)
        return;
    uint4 *line = lines + threadIdx.y * (groups + 1);
    for (int group = threadIdx.x; group < groups; group += LANES)
        line[group] =
            column_group(bytes, left + (group - halo) * 16, y, args.size, flip, args.sample);
    __syncwarp();

    /* A lane's four words lie a warp's width apart, which keeps the banks from clashing. */
    constexpr int LAST_WORD = TILE_BYTES / 4 - 1;
    Greatest rows[4];
    for (int i = 0, at = halo * 16 - args.size / 2 * args.pixel_bytes; i < args.size;
         i++, at += args.pixel_bytes) {
#pragma unroll
        for (int w = 0; w < 4; w++) {
            const uint32_t *from = reinterpret_cast<const uint32_t *>(line) + at / 4 +
                                   min(threadIdx.x + w * LANES, LAST_WORD);
            rows[w].add(__funnelshift_r(from[0], from[1], at * 8));
        }
    }
#pragma unroll
    for (int w = 0; w < 4; w++) {
        const int x = (threadIdx.x + w * LANES) * 4;
        if (x < TILE_BYTES)
            store_word(sg_plane_row(args.result, y) + left + x, rows[w].word(args.sample) ^ flip,
                       bytes.width - left - x);
    }
}

int sg_morphology_cuda(const SgMorphology *args, void *stream)
{
    const int halo = halo_groups(args->size / 2, args->pixel_bytes);
    return launch(
        morphology,
        grid_of(args->image.width * args->pixel_bytes, TILE_BYTES, args->image.height, TILE_ROWS),
        dim3(LANES, TILE_ROWS), TILE_ROWS * (TILE_BYTES + (2 * halo + 1) * 16), stream, *args,
        halo);
}
