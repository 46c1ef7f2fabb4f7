#include "nodes/codecs/picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/support/pixels.h"

SgStatus sg_picture_begin(SgPicture *picture, const SgView *view, uint64_t formats, SgError *error)
{
    const SgFormatInfo *given = sg_format_info(view->shape.format);
    const bool gray = given->model == SG_COLOR_GRAY;
    SgShape shape = view->shape;
    if (shape.flags & SG_SHAPE_OPAQUE)
        formats &= ~FORMAT(RGBA);
    if (given->n_channels == 4 && formats & FORMAT(RGBA))
        shape.format = SG_FORMAT_RGBA;
    else if (!(SG_FORMAT_BIT(shape.format) & formats))
        shape.format = (gray && formats & FORMAT(GRAY8)) || !(formats & FORMAT(RGB))
                           ? SG_FORMAT_GRAY8
                           : SG_FORMAT_RGB;

    const SgFormatInfo *chosen = sg_format_info(shape.format);
    *picture = (SgPicture){ .view = view,
                            .format = shape.format,
                            .channels = chosen->n_channels,
                            .sample_bytes = chosen->sample_bytes };
    int rows;
    sg_shape_plane(&shape, 0, &picture->row_bytes, &rows);
    picture->spare = malloc(picture->row_bytes);
    return picture->spare ? SG_OK : sg_no_memory(error);
}

/* A float shows as its magnitude, so that a difference shows whichever way it goes. */
static int from_float(float value)
{
    return fabsf(value) < 255 ? (int)(fabsf(value) + 0.5F) : 255;
}

/* The usual normal map, with black where there is no normal. */
static uint32_t from_unit_vector(const float *vector)
{
    int rgb[3] = { 0 };
    for (int i = 0; i < 3 && (vector[0] != 0 || vector[1] != 0 || vector[2] != 0); i++)
        rgb[i] = (int)(fminf(fmaxf(vector[i], -1), 1) * 127.5F + 128);
    return sg_clamped_pixel(rgb[0], rgb[1], rgb[2]);
}

static void show_floats(uint8_t *to, int channels, const SgShape *shape, const float *values)
{
    const int step = sg_format_info(shape->format)->n_channels == 3 ? 1 : 0;
    for (int x = 0; x < shape->width; x++, to += channels, values += 1 + 2 * step) {
        const uint32_t rgba = step && shape->flags & SG_SHAPE_UNIT_VECTORS
                                  ? from_unit_vector(values)
                                  : sg_pixel(from_float(values[0]), from_float(values[step]),
                                             from_float(values[2 * step]));
        if (channels == 1)
            *to = sg_gray_pixel((const uint8_t *)&rgba, (SgGrayLayout){ .pixel_bytes = 4 });
        else
            memcpy(to, &rgba, (size_t)channels);
    }
}

/* Such rows cannot be given as they are, since the padding would pass for alpha. */
static bool is_padded_rgba(const SgShape *shape)
{
    return shape->format == SG_FORMAT_RGBA && shape->flags & SG_SHAPE_OPAQUE;
}

const uint8_t *sg_picture_row(const SgPicture *picture, int y)
{
    const SgView *view = picture->view;
    const uint8_t *row = sg_plane_row(sg_plane_of(view), y);
    if (picture->format == view->shape.format && !is_padded_rgba(&view->shape))
        return row;
    SgConvert args = { .from = sg_pixels_of(view),
                       .to = sg_layout_of(&(SgShape){ .format = picture->format }),
                       .scale = SG_HIGH_BYTE_SCALE,
                       .offset = SG_HIGH_BYTE_OFFSET };
    args.to.planes[0] = (SgPlane){ picture->spare, 0, view->shape.width, view->shape.height };
    /* No kind of file here has Lab or HSV, so their bytes are stored as they are. */
    if (args.from.kind == SG_PIXELS_LAB || args.from.kind == SG_PIXELS_HSV)
        args.from.kind = SG_PIXELS_RGB;
    if (args.from.sample == SG_SAMPLE_F32)
        show_floats(picture->spare, picture->channels, &view->shape, (const float *)row);
    else if (picture->channels == 1 && sg_pixels_are_yuv(&args.from))
        sg_gray_row_scalar(picture->spare, row, view->shape.width, sg_gray_layout_of(&view->shape));
    else
        SG_PICK(sg_isa_best(), sg_convert_rows)(&args, (SgRange){ .first = y, .end = y + 1 });
    return picture->spare;
}

static bool needs_recoding(const SgShape *to, const SgShape *from)
{
    return sg_format_info(to->format)->model == SG_COLOR_YUV &&
           (to->flags ^ from->flags) & (SG_SHAPE_BT709 | SG_SHAPE_BT2020 | SG_SHAPE_FULL_RANGE);
}

SgStatus sg_view_render(const SgView *to, const SgView *from, SgError *error)
{
    const SgFormat format = to->shape.format;
    const bool drawable =
        format == SG_FORMAT_GRAY8 || format == SG_FORMAT_RGB || format == SG_FORMAT_RGBA;
    SG_TRY(sg_shape_check(&from->shape, error));
    if (to->device.kind != SG_DEVICE_CPU || from->device.kind != SG_DEVICE_CPU ||
        !(SG_FORMAT_BIT(from->shape.format) & SG_ANY_IMAGE) ||
        to->shape.width != from->shape.width || to->shape.height != from->shape.height ||
        (!drawable && format != from->shape.format))
        return sg_error_set(error, SG_ERROR_USAGE,
                            "rendering takes host images of one size, and gives gray8, rgb, rgba "
                            "or the same format");
    if (needs_recoding(&to->shape, &from->shape)) {
        const SgConvert args = { sg_pixels_of(from), sg_pixels_of(to), .scale = 1, .recode = true };
        SG_PICK(sg_isa_best(), sg_convert_rows)(&args, (SgRange){ .end = to->shape.height });
        return SG_OK;
    }
    const int channels = sg_format_info(format)->n_channels;
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&to->shape, plane, &row_bytes, &rows); plane++) {
        for (int y = 0; y < rows; y++) {
            uint8_t *row = to->data[plane] + y * to->stride[plane];
            if (format == from->shape.format && !is_padded_rgba(&from->shape))
                memcpy(row, from->data[plane] + y * from->stride[plane], row_bytes);
            else
                sg_picture_row(&(SgPicture){ from, format, channels, 1, row_bytes, row }, y);
        }
    }
    return SG_OK;
}

uint8_t *sg_picture_copy_row(const SgPicture *picture, int y)
{
    return memmove(picture->spare, sg_picture_row(picture, y), picture->row_bytes);
}
