/* Turning a decoded frame into one that the run takes. */
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/pixdesc.h>

#include "nodes/video/libav/recording.h"

bool sg_is_hdr(enum AVColorTransferCharacteristic transfer)
{
    return transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67;
}

GstVideoFormat sg_video_format_of(enum AVPixelFormat format)
{
    static const GstVideoFormat formats[] = {
        [AV_PIX_FMT_YUV420P] = GST_VIDEO_FORMAT_I420,
        [AV_PIX_FMT_YUVJ420P] = GST_VIDEO_FORMAT_I420,
        [AV_PIX_FMT_NV12] = GST_VIDEO_FORMAT_NV12,
        [AV_PIX_FMT_YUYV422] = GST_VIDEO_FORMAT_YUY2,
        [AV_PIX_FMT_RGB24] = GST_VIDEO_FORMAT_RGB,
        [AV_PIX_FMT_BGR24] = GST_VIDEO_FORMAT_BGR,
        [AV_PIX_FMT_RGBA] = GST_VIDEO_FORMAT_RGBA,
        [AV_PIX_FMT_BGRA] = GST_VIDEO_FORMAT_BGRA,
        [AV_PIX_FMT_GRAY8] = GST_VIDEO_FORMAT_GRAY8,
        [AV_PIX_FMT_GRAY16LE] = GST_VIDEO_FORMAT_GRAY16_LE,
    };
    return format >= 0 && format < SG_COUNT(formats) ? formats[format] : GST_VIDEO_FORMAT_UNKNOWN;
}

/* Of the formats above, the one that loses least. */
static const char *nearest_format(const AVPixFmtDescriptor *from)
{
    if (from->flags & AV_PIX_FMT_FLAG_PAL)
        return "rgb24";
    if (from->flags & AV_PIX_FMT_FLAG_ALPHA)
        return "rgba";
    if (from->nb_components == 1)
        return from->comp[0].depth > 8 ? "gray16le" : "gray";
    return from->log2_chroma_h ? "yuv420p" : from->log2_chroma_w ? "yuyv422" : "rgb24";
}

/* HDR's white, at 203 nits, is 1 in linear light. The tone map leaves darker colours as they are,
 * and squeezes brighter ones in below the new white. */
static char *describe_tone_map(const AVFrame *frame)
{
    const bool has_matrix = frame->colorspace != AVCOL_SPC_UNSPECIFIED,
               has_primaries = frame->color_primaries != AVCOL_PRI_UNSPECIFIED;
    return g_strdup_printf("zscale=min=%d:pin=%d:tin=%d:rin=%s:t=linear:npl=203,format=gbrpf32le,"
                           "zscale=p=bt709,tonemap=mobius:desat=0,"
                           "zscale=t=bt709:m=bt709:r=limited,format=yuv420p",
                           has_matrix ? frame->colorspace : AVCOL_SPC_BT2020_NCL,
                           has_primaries ? frame->color_primaries : AVCOL_PRI_BT2020,
                           frame->color_trc,
                           frame->color_range == AVCOL_RANGE_JPEG ? "full" : "limited");
}

/* YUV keeps its matrix and range. */
static char *describe_repacking(const AVFrame *frame)
{
    const char *range = frame->color_range == AVCOL_RANGE_JPEG ? "full" : "auto";
    return g_strdup_printf("scale=flags=bilinear+accurate_rnd+full_chroma_int+bitexact"
                           ":in_range=%s:out_range=%s,format=%s",
                           range, range, nearest_format(av_pix_fmt_desc_get(frame->format)));
}

static int make_filters(SgConversion *conversion)
{
    AVFilterGraph *filters = conversion->filters = avfilter_graph_alloc();
    AVFilterInOut *open_inputs = NULL, *open_outputs = NULL;
    if (!filters)
        return AVERROR(ENOMEM);
    AV_TRY(avfilter_graph_parse2(filters, conversion->description, &open_inputs, &open_outputs));
    conversion->in = filters->filters[0];
    conversion->out = filters->filters[filters->nb_filters - 1];
    return avfilter_graph_config(filters, NULL);
}

int sg_conversion_apply(SgConversion *conversion, AVFrame *frame)
{
    const bool is_hdr = sg_is_hdr(frame->color_trc), is_bottom_up = frame->linesize[0] < 0;
    if (sg_video_format_of(frame->format) && !is_hdr && !is_bottom_up)
        return 0;
    g_autofree char *steps = is_hdr ? describe_tone_map(frame) : describe_repacking(frame);
    g_autofree char *description = g_strdup_printf(
        "buffer=video_size=%dx%d:pix_fmt=%d:time_base=1/1,%s,%sbuffersink", frame->width,
        frame->height, frame->format, steps, is_bottom_up ? "copy," : "");
    if (g_strcmp0(description, conversion->description)) {
        sg_conversion_clear(conversion);
        conversion->description = g_steal_pointer(&description);
        AV_TRY(make_filters(conversion));
    }
    AV_TRY(av_buffersrc_add_frame(conversion->in, frame));
    return av_buffersink_get_frame(conversion->out, frame);
}

void sg_conversion_clear(SgConversion *conversion)
{
    avfilter_graph_free(&conversion->filters);
    g_clear_pointer(&conversion->description, g_free);
}

static void free_frame(gpointer data)
{
    AVFrame *frame = data;
    av_frame_free(&frame);
}

GstBuffer *sg_buffer_of_frame(const AVFrame *frame)
{
    const GstVideoFormatInfo *format = gst_video_format_get_info(sg_video_format_of(frame->format));
    g_autoptr(GstBuffer) buffer = gst_buffer_new();
    gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
    gint strides[GST_VIDEO_MAX_PLANES] = { 0 };
    for (guint plane = 0; plane < format->n_planes; plane++) {
        AVFrame *owner = av_frame_clone(frame);
        if (!owner)
            return NULL;
        offsets[plane] = gst_buffer_get_size(buffer);
        strides[plane] = owner->linesize[plane];
        const gsize bytes = (gsize)strides[plane] *
                            (gsize)GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, plane, frame->height);
        gst_buffer_append_memory(buffer, gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY,
                                                                owner->data[plane], bytes, 0, bytes,
                                                                owner, free_frame));
    }
    gst_buffer_add_video_meta_full(buffer, 0, format->format, (guint)frame->width,
                                   (guint)frame->height, format->n_planes, offsets, strides);
    return g_steal_pointer(&buffer);
}
