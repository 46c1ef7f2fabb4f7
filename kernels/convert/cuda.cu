/* A thread reads a few pixels into words, and writes them from there. Every thread takes the same
 * branches, so one kernel serves all pairs of layouts. */
#include "kernels/bayer/bayer.cuh"
#include "kernels/convert/convert.h"
#include "kernels/cuda.cuh"

constexpr int PIXELS = 8, BLOCK_THREADS = 32, BLOCK_ROWS = 8;

/* Scattered look-ups are faster in shared memory than in the cache. */
extern __shared__ uint4 curves[];

using Words = uint32_t[PIXELS];

struct Place {
    int x, y, count;

    __device__ uint8_t *in(SgPlane plane, int pixel_bytes) const
    {
        return sg_plane_row(plane, y) + x * pixel_bytes;
    }
    /* `pair_bytes` are the chroma of two pixels. */
    __device__ uint8_t *in_chroma(SgPlane plane, int pair_bytes) const
    {
        return sg_plane_row(plane, y / 2) + x / 2 * pair_bytes;
    }
    __device__ int pairs() const
    {
        return (count + 1) / 2;
    }
};

/* Selectors for __byte_perm(): from a pixel's bytes to a word, and back. */
struct Orders {
    uint32_t reading, writing;
};

template <int BYTES>
static __device__ __forceinline__ void read_packed(Words &pixels, SgPlane plane, Place at,
                                                   uint32_t order)
{
    uint32_t raw[PIXELS * BYTES / 4];
    load_few(raw, at.in(plane, BYTES), at.count * BYTES);
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = __byte_perm(
            __funnelshift_r(raw[i * BYTES / 4], raw[(i * BYTES + BYTES - 1) / 4], i * BYTES * 8),
            ~0u, order);
}

template <int BYTES>
static __device__ __forceinline__ void write_packed(SgPlane plane, Place at, const Words &pixels,
                                                    uint32_t order)
{
    uint32_t raw[PIXELS * BYTES / 4];
    /* A word of three-byte pixels is the end of one and the start of the next. */
    const uint32_t two_pixels = (order & 0xfff) * 0x1001 + 0x444000;
#pragma unroll
    for (int i = 0; i < PIXELS * BYTES / 4; i++) {
        const uint32_t *from = pixels + 4 * i / BYTES;
        raw[i] = BYTES == 4   ? __byte_perm(from[0], 0, order)
                 : BYTES == 3 ? __byte_perm(from[0], from[1], two_pixels >> i % 3 * 4)
                              : __byte_perm(__byte_perm(from[0], from[1], 0x40),
                                            __byte_perm(from[2], from[3], 0x40), 0x5410);
    }
    if constexpr (BYTES == 1)
        return store_words(at.in(plane, 1), raw, at.count);
    constexpr int BLOCKS = BLOCK_THREADS * PIXELS * BYTES / 16;
    __shared__ uint4 staged[BLOCK_ROWS][BLOCKS];
#pragma unroll
    for (int i = 0; i < BYTES; i++)
        reinterpret_cast<uint2 *>(staged[threadIdx.y])[threadIdx.x * BYTES + i] =
            make_uint2(raw[2 * i], raw[2 * i + 1]);
    __syncwarp();
#pragma unroll
    for (int first = 0; first < BLOCKS; first += BLOCK_THREADS) {
        const int block = first + threadIdx.x, byte = (blockIdx.x * BLOCKS + block) * 16;
        if (block < BLOCKS)
            store_staged(sg_plane_row(plane, at.y) + byte, staged[threadIdx.y][block],
                         plane.width * BYTES - byte);
    }
}

static __device__ __forceinline__ void read_yuv(Words &pixels, const SgPixels &from, Place at)
{
    if (from.kind == SG_PIXELS_YUY2) {
        uint32_t pairs[PIXELS / 2];
        load_few(pairs, at.in(from.planes[0], 2), at.pairs() * 4);
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
            pixels[i] = __byte_perm(pairs[i / 2], 0, i % 2 ? 0x4312 : 0x4310);
        return;
    }
    uint32_t luma[PIXELS / 4], chroma[PIXELS / 4];
    load_few(luma, at.in(from.planes[0], 1), at.count);
    if (from.kind == SG_PIXELS_NV12) {
        load_few(chroma, at.in_chroma(from.planes[1], 2), at.pairs() * 2);
    } else {
        uint32_t u[1], v[1];
        load_few(u, at.in_chroma(from.planes[1], 1), at.pairs());
        load_few(v, at.in_chroma(from.planes[2], 1), at.pairs());
        chroma[0] = __byte_perm(u[0], v[0], 0x5140), chroma[1] = __byte_perm(u[0], v[0], 0x7362);
    }
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = __byte_perm(luma[i / 4], chroma[i / 4], (i & 2 ? 0x760 : 0x540) + i % 4);
}

static __device__ __forceinline__ void write_yuv(const SgPixels &to, Place at, Words &pixels,
                                                 bool from_rgb)
{
    if (to.kind == SG_PIXELS_YUY2) {
        uint32_t pairs[PIXELS / 2];
#pragma unroll
        for (int i = 0; i < PIXELS; i += 2) {
            const uint32_t right = i + 1 < at.count ? pixels[i + 1] : pixels[i];
            pairs[i / 2] = from_rgb ? sg_yuy2_of_rgb(pixels[i], right, &to.yuv.to_yuy2)
                                    : sg_yuy2_of_yuv(pixels[i], right);
        }
        return store_words(at.in(to.planes[0], 2), pairs, at.pairs() * 4);
    }
#pragma unroll
    for (uint32_t &pixel : pixels)
        pixel = from_rgb ? sg_yuv_of_rgb(pixel, &to.yuv.to_420) : pixel;
    write_packed<1>(to.planes[0], at, pixels, 0x4440);
    if (at.y % 2)
        return;
    const uint32_t chroma[] = { __byte_perm(pixels[0], pixels[2], 0x6521),
                                __byte_perm(pixels[4], pixels[6], 0x6521) };
    if (to.kind == SG_PIXELS_NV12)
        return store_words(at.in_chroma(to.planes[1], 2), chroma, at.pairs() * 2);
    store_word(at.in_chroma(to.planes[1], 1), __byte_perm(chroma[0], chroma[1], 0x6420),
               at.pairs());
    store_word(at.in_chroma(to.planes[2], 1), __byte_perm(chroma[0], chroma[1], 0x7531),
               at.pairs());
}

/* Reads pixels as RGB and returns true. For YUV whose values are kept, it returns false. */
static __device__ __forceinline__ bool read_bytes(Words &pixels, const SgConvert &args, Place at,
                                                  uint32_t order)
{
    const SgPixels &from = args.from;
    if (sg_pixels_are_yuv(&from)) {
        read_yuv(pixels, from, at);
        if (sg_convert_keeps_yuv(&args))
            return false;
#pragma unroll
        for (int i = PIXELS - 1; i >= 0; i--)
            pixels[i] = sg_rgb_of_yuv(sg_channel(pixels[i], 0), sg_channel(pixels[i & ~1], 1),
                                      sg_channel(pixels[i & ~1], 2), from.yuv.to_rgb);
    } else if (from.channels == 1) {
        read_packed<1>(pixels, from.planes[0], at, order);
    } else if (from.channels == 3) {
        read_packed<3>(pixels, from.planes[0], at, order);
    } else {
        read_packed<4>(pixels, from.planes[0], at, order);
    }
    if (from.kind == SG_PIXELS_LAB) {
#pragma unroll
        for (uint32_t &pixel : pixels)
            pixel = sg_rgb_of_lab(pixel, args.lab);
    } else if (from.kind == SG_PIXELS_HSV) {
#pragma unroll
        for (uint32_t &pixel : pixels)
            pixel = sg_rgb_of_hsv(pixel);
    }
    return true;
}

static __device__ __forceinline__ void to_target_space(Words &pixels, const SgConvert &args)
{
    if (args.to.kind == SG_PIXELS_LAB) {
#pragma unroll
        for (uint32_t &pixel : pixels)
            pixel = sg_lab_of_rgb(pixel, reinterpret_cast<const SgLabCurves *>(curves));
    } else if (args.to.kind == SG_PIXELS_HSV) {
#pragma unroll
        for (uint32_t &pixel : pixels)
            pixel = sg_hsv_of_rgb(pixel);
    } else if (args.to.kind == SG_PIXELS_GRAY) {
#pragma unroll
        for (uint32_t &pixel : pixels)
            pixel =
                __dp2a_hi(uint32_t(SG_GRAY_BLUE), pixel,
                          __dp2a_lo(SG_GRAY_GREEN << 16 | uint32_t(SG_GRAY_RED), pixel, 16384u)) >>
                15;
    }
}

static __device__ __forceinline__ void write_bytes(const SgPixels &to, Place at, Words &pixels,
                                                   bool from_rgb, uint32_t order)
{
    if (sg_pixels_are_yuv(&to))
        write_yuv(to, at, pixels, from_rgb);
    else if (to.channels == 1)
        write_packed<1>(to.planes[0], at, pixels, order);
    else if (to.channels == 3)
        write_packed<3>(to.planes[0], at, pixels, order);
    else
        write_packed<4>(to.planes[0], at, pixels, order);
}

static __device__ __forceinline__ void read_wide(Words &pixels, const SgConvert &args, Place at)
{
    const uint8_t *row = sg_plane_row(args.from.planes[0], at.y);
    const int channels = args.from.channels;
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        const auto byte = [&](int channel) {
            return sg_saturate(sg_sample_at(row, (at.x + min(i, at.count - 1)) * channels + channel,
                                            args.from.sample) *
                                       args.scale +
                                   args.offset,
                               255);
        };
        pixels[i] =
            channels == 1 ? byte(0) * 0x010101 | 0xff000000 : sg_pixel(byte(0), byte(1), byte(2));
    }
}

static __device__ __forceinline__ void read_mosaic(Words &pixels, const SgConvert &args, Place at)
{
    const SgBayerRow row = sg_bayer_row(args.from.planes[0], args.bayer, at.y);
    if (args.from.sample == SG_SAMPLE_U8)
        return demosaic(pixels, row, at.x);
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        const SgBayerColour colour = sg_bayer_at(row, SG_SAMPLE_U16, at.x + i);
        const auto byte = [&](int channel) {
            return sg_saturate(float(colour.of[channel]) * args.scale + args.offset, 255);
        };
        pixels[i] = sg_pixel(byte(0), byte(1), byte(2));
    }
}

static __device__ __forceinline__ void write_wide(const SgConvert &args, Place at,
                                                  const Words &pixels)
{
    uint8_t *row = sg_plane_row(args.to.planes[0], at.y);
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
#pragma unroll 1
        for (int channel = 0; channel < args.to.channels && i < at.count; channel++)
            sg_sample_set(row, (at.x + i) * args.to.channels + channel, args.to.sample,
                          float(sg_channel(pixels[i], channel)) * args.scale + args.offset);
    }
}

/* Mosaics have a kernel of their own, so that the other layouts do not pay for their registers. */
template <bool MOSAIC>
static __global__ void __launch_bounds__(BLOCK_THREADS *BLOCK_ROWS)
    convert(const __grid_constant__ SgConvert args, Orders orders)
{
    const int x = (blockIdx.x * BLOCK_THREADS + threadIdx.x) * PIXELS;
    const Place at = { x, int(block_row() * BLOCK_ROWS + threadIdx.y),
                       min(PIXELS, args.from.planes[0].width - x) };
    if (args.to.kind == SG_PIXELS_LAB) {
        for (int i = threadIdx.y * BLOCK_THREADS + threadIdx.x; i < sizeof(SgLabCurves) / 16;
             i += BLOCK_THREADS * BLOCK_ROWS)
            curves[i] = __ldg(reinterpret_cast<const uint4 *>(&args.lab->curves) + i);
        __syncthreads();
    }
    /* Lanes past the row's end stay, to help with the stores. */
    if (at.y >= args.from.planes[0].height)
        return;
    Words pixels;
    bool rgb = true;
    if (MOSAIC)
        read_mosaic(pixels, args, at);
    else if (args.from.sample == SG_SAMPLE_U8)
        rgb = read_bytes(pixels, args, at, orders.reading);
    else
        read_wide(pixels, args, at);
    if (rgb)
        to_target_space(pixels, args);
    if (args.to.sample == SG_SAMPLE_U8)
        write_bytes(args.to, at, pixels, rgb, orders.writing);
    else
        write_wide(args, at, pixels);
}

/* A sample of row y of the result, before it is scaled. `at` counts the result's samples. */
template <bool MOSAIC>
static __device__ __forceinline__ float unscaled_sample(const SgConvert &args, int at, int y)
{
    if constexpr (MOSAIC) {
        const bool gray = args.to.channels == 1;
        const SgBayerColour colour = sg_bayer_at(sg_bayer_row(args.from.planes[0], args.bayer, y),
                                                 SG_SAMPLE_U16, gray ? at : at / 3);
        const float red = float(colour.of[0]), green = float(colour.of[1]),
                    blue = float(colour.of[2]);
        return gray          ? sg_float_gray(red, green, blue)
               : at % 3 == 0 ? red
               : at % 3 == 1 ? green
                             : blue;
    } else {
        const uint8_t *row = sg_plane_row(args.from.planes[0], y);
        const float *colour = reinterpret_cast<const float *>(row) + 3 * at;
        return args.from.channels > args.to.channels
                   ? sg_float_gray(colour[0], colour[1], colour[2])
                   : sg_sample_at(row, args.from.channels < args.to.channels ? at / 3 : at,
                                  args.from.sample);
    }
}

/* The kernel for conversions that keep the channels as they are, or have 8-bit samples on neither
 * side. A thread makes four samples. */
template <bool MOSAIC>
static __global__ void __launch_bounds__(BLOCK_THREADS *BLOCK_ROWS)
    scale(const __grid_constant__ SgConvert args)
{
    const int first = (blockIdx.x * BLOCK_THREADS + threadIdx.x) * 4,
              y = block_row() * BLOCK_ROWS + threadIdx.y;
    const int count = args.to.planes[0].width * args.to.channels - first;
    if (count <= 0 || y >= args.to.planes[0].height)
        return;
    uint32_t bits[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float value =
            unscaled_sample<MOSAIC>(args, first + min(i, count - 1), y) * args.scale + args.offset;
        bits[i] = args.to.sample == SG_SAMPLE_F32  ? __float_as_uint(sg_plain_nan(value))
                  : args.to.sample == SG_SAMPLE_U8 ? sg_saturate(value, 255)
                                                   : sg_saturate_16(value);
    }
    uint8_t *to = sg_plane_row(args.to.planes[0], y) + (first << args.to.sample);
    if (args.to.sample == SG_SAMPLE_U8)
        store_word(to, bits[0] | bits[1] << 8 | bits[2] << 16 | bits[3] << 24, count);
    else if (args.to.sample == SG_SAMPLE_U16)
        store_words<2>(to, { bits[0] | bits[1] << 16, bits[2] | bits[3] << 16 }, 2 * count);
    else
        store_words(to, bits, 4 * count);
}

int sg_convert_cuda(const SgConvert *args, void *stream)
{
    const SgPixels &from = args->from, &to = args->to;
    const SgPlane size = to.planes[0];
    const dim3 block(BLOCK_THREADS, BLOCK_ROWS);
    const int wide_sides = (from.sample != SG_SAMPLE_U8) + (to.sample != SG_SAMPLE_U8);
    if (wide_sides == 2 || (wide_sides && !args->bayer && sg_pixels_alike(&from, &to)))
        return launch(args->bayer ? scale<true> : scale<false>,
                      grid_of(size.width * to.channels, 4 * BLOCK_THREADS, size.height, BLOCK_ROWS),
                      block, 0, stream, *args);
    /* A word's last byte carries alpha, or padding if the target has that. */
    const int last = sg_pixels_place(&to, 4) < 4 ? 4 : 3;
    Orders orders = {};
    for (int i = 0; i < 4; i++) {
        orders.reading |= sg_pixels_place(&from, i < 3 ? i : last) << 4 * i;
        orders.writing |= (i < to.channels ? sg_min(to.holds[i], 3) : 4) << 4 * i;
    }
    return launch(args->bayer ? convert<true> : convert<false>,
                  grid_of(size.width, PIXELS * BLOCK_THREADS, size.height, BLOCK_ROWS), block,
                  to.kind == SG_PIXELS_LAB ? sizeof(SgLabCurves) : 0, stream, *args, orders);
}
