/* A lane makes one pixel in each of a few rows, so that all their loads are under way at once. A
 * warp's stores to a plane of the tensor then lie side by side. */
#include "kernels/cuda.cuh"
#include "kernels/tensor/tensor.h"

constexpr int LANES = 32, WARPS = 4, ROWS = 2;

/* The usual images get kernels of their own. */
enum class Source {
    RGB_BYTES,
    YUV,
    ANY,
};

template <Source SOURCE>
static __device__ __forceinline__ uint32_t pixel_at(const SgTensor &args, int x, int y)
{
    int bytes[3];
#pragma unroll
    for (int i = 0; i < 3; i++) {
        const uint8_t *sample = sg_tensor_row(&args.from[i], args.from_y + y) +
                                sg_tensor_column(&args.from[i], args.from_x + x);
        bytes[i] = SOURCE != Source::ANY || args.sample == SG_SAMPLE_U8
                       ? __ldg(sample)
                       : sg_tensor_narrow(&args, sample);
    }
    const SgPixelKind kind = SOURCE == Source::RGB_BYTES ? SG_PIXELS_RGB
                             : SOURCE == Source::YUV     ? SG_PIXELS_NV12
                                                         : args.kind;
    const uint32_t rgb = sg_tensor_rgb(bytes[0], bytes[1], bytes[2], kind, args.yuv, args.lab);
    return SOURCE == Source::ANY && args.order == SG_TENSOR_GRAY ? sg_tensor_gray(rgb) : rgb;
}

template <Source SOURCE>
static __device__ __forceinline__ void blend(uint32_t (&out)[3], const SgTensor &args,
                                             SgSpan column, SgSpan row)
{
    /* A row that has no weight is not fetched from memory. */
    const int lower = row.part ? row.last : row.first;
    const uint32_t a = pixel_at<SOURCE>(args, column.first, row.first),
                   b = pixel_at<SOURCE>(args, column.last, row.first),
                   c = pixel_at<SOURCE>(args, column.first, lower),
                   d = pixel_at<SOURCE>(args, column.last, lower);
#pragma unroll
    for (int i = 0; i < 3; i++) {
        const int channel = args.order == SG_TENSOR_BGR ? 2 - i : i;
        out[i] = sg_blend_again(
            sg_blend(sg_channel(a, channel), sg_channel(b, channel), column.part),
            sg_blend(sg_channel(c, channel), sg_channel(d, channel), column.part), row.part);
    }
}

static __device__ __forceinline__ void store(const SgTensor &args, int x, int y,
                                             const uint32_t (&bytes)[3])
{
    const int channels = sg_tensor_channels(&args), pixel = y * args.width + x;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        if (i == channels)
            break;
        const float centred = float(bytes[i]) * args.scale - args.mean[i];
        sg_tensor_store(args.items,
                        args.interleaved ? pixel * channels + i
                                         : i * args.width * args.height + pixel,
                        args.item, args.std[i] == 1 ? centred : centred / args.std[i]);
    }
}

template <Source SOURCE>
static __device__ __forceinline__ void make_block(const SgTensor &args, int block_top)
{
    __shared__ SgSpan spans[LANES + WARPS * ROWS];
    const int lane = threadIdx.x, warp = threadIdx.y, x = blockIdx.x * LANES + lane,
              top = block_top + warp * ROWS;
    if (warp == 0)
        spans[lane] = sg_span_at(&args.x, sg_clamp(x - args.left, 0, args.x.to - 1));
    else if (warp == 1 && lane < WARPS * ROWS)
        spans[LANES + lane] =
            sg_span_at(&args.y, sg_clamp(block_top + lane - args.top, 0, args.y.to - 1));
    __syncthreads();
    if (x >= args.width)
        return;

    const bool in_column = x >= args.left && x < args.left + args.x.to;
    uint32_t bytes[ROWS][3] = {};
    if (in_column && top + ROWS > args.top && top < args.top + args.y.to) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            blend<SOURCE>(bytes[row], args, spans[lane], spans[LANES + warp * ROWS + row]);
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const int y = top + row;
        if (!in_column || y < args.top || y >= args.top + args.y.to)
            bytes[row][0] = bytes[row][1] = bytes[row][2] = args.pad;
        if (y < args.height)
            store(args, x, y, bytes[row]);
    }
}

template <Source SOURCE>
static __global__ void __launch_bounds__(LANES *WARPS)
    make_tensor(const __grid_constant__ SgTensor args)
{
    make_block<SOURCE>(args, block_row() * WARPS * ROWS);
}

/* The grid's z counts the crops. */
template <Source SOURCE>
static __global__ void __launch_bounds__(LANES *WARPS)
    make_crops(const __grid_constant__ SgCrops args)
{
    if (args.crops[blockIdx.z].width) {
        make_block<SOURCE>(sg_tensor_of_crop(&args, blockIdx.z), blockIdx.y * WARPS * ROWS);
        return;
    }
    const SgTensor &first = args.first;
    const int count = first.width * first.height * sg_tensor_channels(&first),
              block = blockIdx.y * gridDim.x + blockIdx.x;
    for (ptrdiff_t i = (block * WARPS + threadIdx.y) * LANES + threadIdx.x; i < count;
         i += gridDim.x * gridDim.y * WARPS * LANES)
        sg_tensor_store(sg_crop_items(&args, blockIdx.z), i, first.item, 0);
}

static int source_of(const SgTensor &args)
{
    const bool usual = args.sample == SG_SAMPLE_U8 && args.order != SG_TENSOR_GRAY;
    return int(usual && args.kind >= SG_PIXELS_NV12  ? Source::YUV
               : usual && args.kind <= SG_PIXELS_RGB ? Source::RGB_BYTES
                                                     : Source::ANY);
}

int sg_tensor_cuda(const SgTensor *args, void *stream)
{
    const decltype(&make_tensor<Source::ANY>) kernels[] = { make_tensor<Source::RGB_BYTES>,
                                                            make_tensor<Source::YUV>,
                                                            make_tensor<Source::ANY> };
    return launch(kernels[source_of(*args)],
                  grid_of(args->width, LANES, args->height, WARPS * ROWS), dim3(LANES, WARPS), 0,
                  stream, *args);
}

int sg_crops_cuda(const SgCrops *args, void *stream)
{
    const decltype(&make_crops<Source::ANY>) kernels[] = { make_crops<Source::RGB_BYTES>,
                                                           make_crops<Source::YUV>,
                                                           make_crops<Source::ANY> };
    const dim3 grid(sg_div_up(args->first.width, LANES),
                    sg_div_up(args->first.height, WARPS * ROWS), args->count);
    return launch(kernels[source_of(args->first)], grid, dim3(LANES, WARPS), 0, stream, *args);
}
