/* An image to a neural network's input. The result is that of converting to rgb, resizing with the
 * linear filter, padding or cropping, and normalising, but only the pixels that count are read. */
#ifndef SG_KERNELS_TENSOR_H
#define SG_KERNELS_TENSOR_H

#include "kernels/convert/convert.h"
#include "kernels/floats.h"
#include "kernels/resize/resize.h"

/* Where one channel of the image lies. Sample (x, y) is in row y >> shift_y of the plane, at byte
 * (x >> shift_x) * step + offset. */
typedef struct SgTensorChannel {
    SgPlane plane; /* its width counts bytes */
    int offset, step, shift_x, shift_y;
} SgTensorChannel;

typedef enum SgTensorItem {
    SG_TENSOR_F32,
    SG_TENSOR_F16,
    SG_TENSOR_U8,
} SgTensorItem;

typedef enum SgTensorOrder {
    SG_TENSOR_RGB,
    SG_TENSOR_BGR,
    SG_TENSOR_GRAY,
} SgTensorOrder;

typedef struct SgTensor {
    SgTensorChannel from[3]; /* a gray image has the same one three times */
    SgPixelKind kind;
    SgSample sample;
    float byte_scale, byte_offset; /* from a wider sample to a byte */
    SgYuvFactors yuv;
    const SgLabTables *lab;

    int from_x, from_y; /* where the part of the image that is read starts */
    SgAxis x, y;        /* from that part to the resized one */
    int left, top;      /* where that lies in the tensor; below 0 if it is cropped */

    void *items;
    int width, height;
    SgTensorItem item;
    SgTensorOrder order;
    bool interleaved;
    int pad;
    float scale, mean[3], std[3]; /* in the tensor's order */
} SgTensor;

enum {
    SG_MOST_CROPS = 128 /* which fit among a kernel's arguments */
};

/* A part of the image, and the size that it gets. All zeros gives a tensor of zeros. */
typedef struct SgCrop {
    int x, y, width, height;
    int resized_width, resized_height;
} SgCrop;

/* A tensor for each crop, one after the other. */
typedef struct SgCrops {
    SgTensor first; /* but for what a crop settles */
    size_t bytes_each;
    bool centred;
    int count;
    SgCrop crops[SG_MOST_CROPS];
} SgCrops;

SG_INLINE void sg_tensor_aim(SgTensor *args, SgCrop crop, bool centred)
{
    args->from_x = crop.x, args->from_y = crop.y;
    args->x = sg_axis_of(crop.width, crop.resized_width, SG_FILTER_LINEAR, false);
    args->y = sg_axis_of(crop.height, crop.resized_height, SG_FILTER_LINEAR, false);
    args->left = centred ? (args->width - crop.resized_width) / 2 : 0;
    args->top = centred ? (args->height - crop.resized_height) / 2 : 0;
}

SG_INLINE uint8_t *sg_crop_items(const SgCrops *args, int index)
{
    return (uint8_t *)args->first.items + (size_t)index * args->bytes_each;
}

SG_INLINE SgTensor sg_tensor_of_crop(const SgCrops *args, int index)
{
    SgTensor one = args->first;
    one.items = sg_crop_items(args, index);
    sg_tensor_aim(&one, args->crops[index], args->centred);
    return one;
}

SG_INLINE int sg_tensor_channels(const SgTensor *args)
{
    return args->order == SG_TENSOR_GRAY ? 1 : 3;
}

SG_INLINE int sg_tensor_column(const SgTensorChannel *channel, int x)
{
    return (x >> channel->shift_x) * channel->step + channel->offset;
}

SG_INLINE const uint8_t *sg_tensor_row(const SgTensorChannel *channel, int y)
{
    return sg_plane_row(channel->plane, y >> channel->shift_y);
}

SG_INLINE int sg_tensor_narrow(const SgTensor *args, const uint8_t *sample)
{
    return (int)sg_saturate(
        sg_sample_at(sample, 0, args->sample) * args->byte_scale + args->byte_offset, 255);
}

/* From the three bytes of a pixel of that kind. */
SG_INLINE uint32_t sg_tensor_rgb(int a, int b, int c, SgPixelKind kind, SgYuvFactors yuv,
                                 const SgLabTables *lab)
{
    return kind >= SG_PIXELS_NV12  ? sg_rgb_of_yuv(a, b, c, yuv)
           : kind == SG_PIXELS_HSV ? sg_rgb_of_hsv(sg_pixel(a, b, c))
           : kind == SG_PIXELS_LAB ? sg_rgb_of_lab(sg_pixel(a, b, c), lab)
                                   : sg_pixel(a, b, c);
}

SG_INLINE uint32_t sg_tensor_gray(uint32_t rgb)
{
    return (uint32_t)(sg_weigh(rgb, SG_GRAY_RED, SG_GRAY_GREEN, SG_GRAY_BLUE) + 16384) >> 15;
}

SG_INLINE void sg_tensor_store(void *items, ptrdiff_t index, SgTensorItem item, float value)
{
    if (item == SG_TENSOR_F32)
        ((float *)items)[index] = value;
    else if (item == SG_TENSOR_F16)
        ((uint16_t *)items)[index] = sg_half_of(value);
    else
        ((uint8_t *)items)[index] = (uint8_t)sg_saturate(value, 255);
}

/* For each column of the tensor: two look-ups in each channel, and a few working rows. */
static inline size_t sg_tensor_scratch_bytes(int width)
{
    return sg_whole_lines((size_t)(width + 64) * 256);
}

SG_VERSIONS(SgRowKernel, sg_tensor_rows);
SG_KERNEL int sg_tensor_cuda(const SgTensor *args, void *stream);

/* Its rows are the crops. */
SG_VERSIONS(SgRowKernel, sg_crops_rows);
SG_KERNEL int sg_crops_cuda(const SgCrops *args, void *stream);

#endif
