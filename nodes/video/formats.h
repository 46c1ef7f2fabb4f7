/* GStreamer's video formats as ours, and back. */
#ifndef SG_VIDEO_FORMATS_H
#define SG_VIDEO_FORMATS_H

#include <gst/video/video.h>

#include <streamgraph/streamgraph.h>

/* Each of GStreamer's formats that we take, best first, and ours for it. The first has a macro of
 * its own, so that a list can put commas between them. */
/* clang-format off */
#define SG_GST_EACH_FORMAT(FIRST, NEXT) \
    FIRST(RGB, RGB) NEXT(BGR, BGR) \
    NEXT(RGBA, RGBA) NEXT(BGRA, BGRA) NEXT(RGBx, RGBA) NEXT(BGRx, BGRA) \
    NEXT(ARGB, ARGB) NEXT(ABGR, ABGR) NEXT(xRGB, ARGB) NEXT(xBGR, ABGR) \
    NEXT(NV12, NV12) NEXT(I420, I420) NEXT(YV12, I420) NEXT(YUY2, YUY2) \
    NEXT(GRAY8, GRAY8) NEXT(GRAY16_LE, GRAY16)
/* clang-format on */

/* The same as a list for caps: "{ RGB, BGR, ... }". */
#define SG_GST_FIRST_NAME(theirs, ours) #theirs
#define SG_GST_NEXT_NAME(theirs, ours) ", " #theirs
#define SG_GST_FORMATS "{ " SG_GST_EACH_FORMAT(SG_GST_FIRST_NAME, SG_GST_NEXT_NAME) " }"

/* The formats of that list in turn, and GST_VIDEO_FORMAT_UNKNOWN past its end. */
GstVideoFormat sg_gst_format_at(int index);

SgFormat sg_format_from_gst(GstVideoFormat format);

/* A format that GStreamer lacks becomes GRAY8 or RGB, which sg_view_render() can draw it in. Where
 * several of GStreamer's fit, as RGBA and RGBx do, `like` is preferred. */
GstVideoFormat sg_format_to_gst(SgFormat format, GstVideoFormat like);

SgShape sg_shape_from_gst(const GstVideoInfo *info);
SgView sg_view_from_gst(const GstVideoFrame *frame, SgDevice device);

/* Describes a value of this shape, with its YUV matrix, range and pixel aspect. What a shape does
 * not say, such as the rate and the primaries, comes from `like`, which may be NULL. */
void sg_shape_to_gst(GstVideoInfo *info, const SgShape *shape, const GstVideoInfo *like);

#endif
