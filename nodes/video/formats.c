#include "nodes/video/formats.h"

#define PAIR(theirs, ours) { GST_VIDEO_FORMAT_##theirs, SG_FORMAT_##ours },

static const struct {
    GstVideoFormat theirs;
    SgFormat ours;
} formats[] = { SG_GST_EACH_FORMAT(PAIR, PAIR) };

GstVideoFormat sg_gst_format_at(int index)
{
    return index < SG_COUNT(formats) ? formats[index].theirs : GST_VIDEO_FORMAT_UNKNOWN;
}

SgFormat sg_format_from_gst(GstVideoFormat format)
{
    for (int i = 0; i < SG_COUNT(formats); i++)
        if (formats[i].theirs == format)
            return formats[i].ours;
    return SG_FORMAT_NONE;
}

GstVideoFormat sg_format_to_gst(SgFormat format, GstVideoFormat like)
{
    if (sg_format_from_gst(like) == format)
        return like;
    for (int i = 0; i < SG_COUNT(formats); i++)
        if (formats[i].ours == format)
            return formats[i].theirs;
    const SgFormatInfo *info = sg_format_info(format);
    return info && info->model == SG_COLOR_GRAY ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB;
}

/* SMPTE 240M's matrix is close to BT.709's, and the FCC's to BT.601's. */
static uint32_t matrix_flag(GstVideoColorMatrix matrix)
{
    switch (matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M:
        return SG_SHAPE_BT709;
    case GST_VIDEO_COLOR_MATRIX_BT2020:
        return SG_SHAPE_BT2020;
    default:
        return 0;
    }
}

SgShape sg_shape_from_gst(const GstVideoInfo *info)
{
    SgShape shape = { .format = sg_format_from_gst(GST_VIDEO_INFO_FORMAT(info)),
                      .width = info->width,
                      .height = info->height };
    if (GST_VIDEO_INFO_IS_YUV(info)) {
        shape.flags = matrix_flag(info->colorimetry.matrix);
        if (info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255)
            shape.flags |= SG_SHAPE_FULL_RANGE;
    } else if (GST_VIDEO_INFO_COMP_PSTRIDE(info, 0) == 4 && !GST_VIDEO_INFO_HAS_ALPHA(info)) {
        shape.flags = SG_SHAPE_OPAQUE;
    }
    if (info->par_n > 0 && info->par_d > 0 && info->par_n != info->par_d) {
        shape.x_density = (float)info->par_d;
        shape.y_density = (float)info->par_n;
    }
    return shape;
}

SgView sg_view_from_gst(const GstVideoFrame *frame, SgDevice device)
{
    SgView view = { .shape = sg_shape_from_gst(&frame->info), .device = device };
    /* Looking planes up by component swaps YV12's U and V into I420's order. */
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(frame); i++) {
        const guint plane = GST_VIDEO_FRAME_COMP_PLANE(frame, i);
        view.data[i] = frame->data[plane];
        view.stride[i] = frame->info.stride[plane];
    }
    return view;
}

/* GStreamer's own default would depend on the picture's height. */
static GstVideoColorimetry yuv_colorimetry(uint32_t flags, const GstVideoInfo *like)
{
    const uint32_t matrix = flags & (SG_SHAPE_BT709 | SG_SHAPE_BT2020);
    GstVideoColorimetry colorimetry;
    if (like && GST_VIDEO_INFO_IS_YUV(like) && matrix_flag(like->colorimetry.matrix) == matrix)
        colorimetry = like->colorimetry;
    else
        gst_video_colorimetry_from_string(&colorimetry, matrix == SG_SHAPE_BT709
                                                            ? GST_VIDEO_COLORIMETRY_BT709
                                                        : matrix ? GST_VIDEO_COLORIMETRY_BT2020_10
                                                                 : GST_VIDEO_COLORIMETRY_BT601);
    if (flags & SG_SHAPE_FULL_RANGE)
        colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    else if (colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255)
        colorimetry.range = GST_VIDEO_COLOR_RANGE_16_235;
    return colorimetry;
}

void sg_shape_to_gst(GstVideoInfo *info, const SgShape *shape, const GstVideoInfo *like)
{
    const GstVideoFormat format = sg_format_to_gst(shape->format, like ? GST_VIDEO_INFO_FORMAT(like)
                                                                       : GST_VIDEO_FORMAT_UNKNOWN);
    gst_video_info_set_format(info, format, (guint)shape->width, (guint)shape->height);
    if (like) {
        info->fps_n = like->fps_n;
        info->fps_d = like->fps_d;
        info->par_n = like->par_n;
        info->par_d = like->par_d;
        info->interlace_mode = like->interlace_mode;
        GST_VIDEO_INFO_FIELD_ORDER(info) = GST_VIDEO_INFO_FIELD_ORDER(like);
        if (format == GST_VIDEO_INFO_FORMAT(like)) {
            info->colorimetry = like->colorimetry;
            info->chroma_site = like->chroma_site;
        }
    }
    if (GST_VIDEO_INFO_IS_YUV(info))
        info->colorimetry = yuv_colorimetry(shape->flags, like);
    /* Dpi measures the paper. As an aspect, it would have players undo a resize's stretch. */
    if (shape->x_density > 0 && shape->y_density > 0 && !(shape->flags & SG_SHAPE_DPI))
        gst_util_double_to_fraction((double)shape->y_density / (double)shape->x_density,
                                    &info->par_n, &info->par_d);
}
