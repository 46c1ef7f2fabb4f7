#include "nodes/support/pixels.h"

static SgPixelKind kind_of(const SgFormatInfo *info)
{
    switch (info->model) {
    case SG_COLOR_GRAY:
        return SG_PIXELS_GRAY;
    case SG_COLOR_LAB:
        return SG_PIXELS_LAB;
    case SG_COLOR_HSV:
        return SG_PIXELS_HSV;
    case SG_COLOR_YUV:
        return info->n_planes == 1   ? SG_PIXELS_YUY2
               : info->n_planes == 2 ? SG_PIXELS_NV12
                                     : SG_PIXELS_I420;
    default:
        return SG_PIXELS_RGB;
    }
}

SgSample sg_sample_of(const SgShape *shape)
{
    const SgSampleType type = sg_format_info(shape->format)->sample_type;
    return type == SG_SAMPLE_TYPE_F32   ? SG_SAMPLE_F32
           : type == SG_SAMPLE_TYPE_U16 ? SG_SAMPLE_U16
                                        : SG_SAMPLE_U8;
}

SgPixels sg_layout_of(const SgShape *shape)
{
    const SgFormatInfo *info = sg_format_info(shape->format);
    const SgYuvMatrix matrix = shape->flags & SG_SHAPE_BT709    ? SG_MATRIX_BT709
                               : shape->flags & SG_SHAPE_BT2020 ? SG_MATRIX_BT2020
                                                                : SG_MATRIX_BT601;
    SgPixels pixels = { .kind = kind_of(info),
                        .sample = sg_sample_of(shape),
                        .channels = sg_channels_at(shape, 0),
                        .yuv = sg_yuv_spaces[matrix][!!(shape->flags & SG_SHAPE_FULL_RANGE)] };
    for (int i = 0; i < info->n_channels && info->model != SG_COLOR_YUV; i++)
        pixels.holds[info->channels[i].offset] = (uint8_t)i;
    if (info->n_channels == 4 && shape->flags & SG_SHAPE_OPAQUE)
        pixels.holds[info->channels[3].offset] = 4;
    return pixels;
}

SgGrayLayout sg_gray_layout_of(const SgShape *shape)
{
    const SgFormatInfo *info = sg_format_info(shape->format);
    const int first = info->channels[0].offset, third = info->channels[2].offset;
    const bool bgr = info->model == SG_COLOR_RGB && third < first;
    return (SgGrayLayout){
        .pixel_bytes = sg_pixel_bytes(shape),
        .first_byte = bgr ? third : first,
        .limited = info->model == SG_COLOR_YUV && !(shape->flags & SG_SHAPE_FULL_RANGE),
        .bgr = bgr,
    };
}

SgPixels sg_pixels_of(const SgView *view)
{
    SgPixels pixels = sg_layout_of(&view->shape);
    for (int i = 0; i < SG_COUNT(pixels.planes); i++)
        pixels.planes[i] = sg_plane_at(view, i);
    return pixels;
}

SgConvert sg_conversion_of(const SgView *image, SgFormat format, SgPlane result)
{
    SgConvert args = { .from = sg_pixels_of(image),
                       .to = sg_layout_of(&(SgShape){ .format = format }),
                       .scale = 1 };
    args.to.planes[0] = result;
    return args;
}

SgPlane sg_bytes_at(const SgView *view, int index)
{
    size_t row_bytes;
    int rows;
    if (!sg_shape_plane(&view->shape, index, &row_bytes, &rows))
        return (SgPlane){ 0 };
    return (SgPlane){ view->data[index], view->stride[index], (int)row_bytes, rows };
}

SgPlane sg_plane_at(const SgView *view, int index)
{
    SgPlane plane = sg_bytes_at(view, index);
    plane.width = sg_width_at(&view->shape, index);
    return plane;
}

int sg_planes_of(const SgShape *shape)
{
    return sg_format_info(shape->format)->n_planes;
}

int sg_width_at(const SgShape *shape, int index)
{
    return sg_div_up(shape->width, index ? 1 << sg_format_info(shape->format)->chroma_shift_x : 1);
}

int sg_channels_at(const SgShape *shape, int index)
{
    const SgFormatInfo *info = sg_format_info(shape->format);
    for (int i = 0; i < info->n_channels; i++)
        if (info->channels[i].plane == index)
            return info->channels[i].step;
    return 0;
}

int sg_pixel_bytes(const SgShape *shape)
{
    return sg_channels_at(shape, 0) * sg_format_info(shape->format)->sample_bytes;
}
