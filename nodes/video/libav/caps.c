/* What libav knows of a track or a frame, in GStreamer's words. */
#include <libavutil/pixdesc.h>

#include "nodes/video/libav/recording.h"
#include "nodes/video/picture_start.h"

/* Those that NVDEC has. */
static const struct {
    enum AVCodecID id;
    const char *caps;
    const char *with_lengths; /* the stream-format of units that have no start codes */
} codecs[] = {
    { AV_CODEC_ID_H264, "video/x-h264, stream-format=byte-stream, alignment=au", "avc" },
    { AV_CODEC_ID_HEVC, "video/x-h265, stream-format=byte-stream, alignment=au", "hvc1" },
    { AV_CODEC_ID_MJPEG, "image/jpeg", NULL },
    { AV_CODEC_ID_VP8, "video/x-vp8", NULL },
    { AV_CODEC_ID_VP9, "video/x-vp9", NULL },
    { AV_CODEC_ID_AV1, "video/x-av1, stream-format=obu-stream, alignment=tu", NULL },
    { AV_CODEC_ID_MPEG1VIDEO, "video/mpeg, mpegversion=1, systemstream=false", NULL },
    { AV_CODEC_ID_MPEG2VIDEO, "video/mpeg, mpegversion=2, systemstream=false", NULL },
    { AV_CODEC_ID_MPEG4, "video/mpeg, mpegversion=4, systemstream=false", NULL },
};

/* libav guesses too low where only some frames have a stamp, as in a program stream. */
static AVRational rate_of(const SgTrack *track, AVFrame *frame)
{
    const AVRational guess = av_guess_frame_rate(track->format, track->stream, frame),
                     mean = track->stream->avg_frame_rate;
    const bool is_bare = track->format->iformat->flags & AVFMT_NOTIMESTAMPS;
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 11, 100)
    if (is_bare && track->stream->codecpar->framerate.num > 0)
        return track->stream->codecpar->framerate;
#endif
    return mean.den && !is_bare && av_q2d(mean) > 1.5 * av_q2d(guess) ? mean : guess;
}

static void add_size_and_rate(GstCaps *caps, const SgTrack *track, AVFrame *frame)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    const AVRational rate = rate_of(track, frame),
                     aspect = av_guess_sample_aspect_ratio(track->format, track->stream, frame);
    gst_caps_set_simple(caps, "width", G_TYPE_INT, frame ? frame->width : codec->width, "height",
                        G_TYPE_INT, frame ? frame->height : codec->height, NULL);
    if (rate.num > 0 && rate.den > 0)
        gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, rate.num, rate.den, NULL);
    if (aspect.num > 0 && aspect.den > 0)
        gst_caps_set_simple(caps, "pixel-aspect-ratio", GST_TYPE_FRACTION, aspect.num, aspect.den,
                            NULL);
}

static void add_colours(GstCaps *caps, enum AVColorSpace matrix, enum AVColorRange range)
{
    const GstVideoColorMatrix known = gst_video_color_matrix_from_iso(matrix);
    const GstVideoColorimetry colours = {
        .matrix = known > GST_VIDEO_COLOR_MATRIX_RGB ? known : GST_VIDEO_COLOR_MATRIX_BT601,
        .range =
            range == AVCOL_RANGE_JPEG ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235,
    };
    g_autofree char *text = gst_video_colorimetry_to_string(&colours);
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, text, NULL);
}

/* Only it leaves out the frames that an edit list hides, or that need ones before the start. And
 * only decoded frames can be mapped from HDR, or turned. */
bool sg_needs_libavcodec(const SgTrack *track, const GstCaps *caps)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    const SgUnitFormat format = sg_unit_format_of(caps);
    g_autoptr(GstBuffer) first =
        gst_buffer_new_memdup(track->ahead[0]->data, (gsize)track->ahead[0]->size);
    return track->ahead[0]->flags & AV_PKT_FLAG_DISCARD ||
           ((format.is_h264 || format.is_h265) && !sg_picture_start_of(first, format).is_closed) ||
           sg_is_hdr(codec->color_trc) ||
           (codec->codec_id == AV_CODEC_ID_MJPEG &&
            !g_str_equal(sg_orientation_of(track), "rotate-0"));
}

GstCaps *sg_caps_of_packets(const SgTrack *track)
{
    const AVCodecParameters *codec = track->stream->codecpar;
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(codec->format);
    int i = 0;
    while (i < SG_COUNT(codecs) && codecs[i].id != codec->codec_id)
        i++;
    if (i == SG_COUNT(codecs) || !pixels)
        return NULL;
    GstCaps *caps = gst_caps_from_string(codecs[i].caps);
    add_size_and_rate(caps, track, NULL);
    add_colours(caps, codec->color_space, codec->color_range);
    gst_caps_set_simple(caps, "bit-depth-luma", G_TYPE_UINT, (guint)pixels->comp[0].depth,
                        "chroma-format", G_TYPE_STRING,
                        pixels->log2_chroma_h   ? "4:2:0"
                        : pixels->log2_chroma_w ? "4:2:2"
                                                : "4:4:4",
                        NULL);
    if (codecs[i].with_lengths && codec->extradata_size && codec->extradata[0]) {
        g_autoptr(GstBuffer) sets =
            gst_buffer_new_memdup(codec->extradata, (gsize)codec->extradata_size);
        gst_caps_set_simple(caps, "stream-format", G_TYPE_STRING, codecs[i].with_lengths,
                            "codec_data", GST_TYPE_BUFFER, sets, NULL);
    }
    return caps;
}

GstCaps *sg_caps_of_frame(const SgTrack *track, AVFrame *frame)
{
    const GstVideoFormatInfo *format = gst_video_format_get_info(sg_video_format_of(frame->format));
    GstCaps *caps = gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, format->name, NULL);
    add_size_and_rate(caps, track, frame);
    if (GST_VIDEO_FORMAT_INFO_IS_YUV(format))
        add_colours(caps, frame->colorspace, frame->color_range);
    return caps;
}

static const int32_t *display_matrix(const AVStream *stream)
{
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
    const AVPacketSideData *found =
        av_packet_side_data_get(stream->codecpar->coded_side_data,
                                stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return found ? (const void *)found->data : NULL;
#else
    return (const void *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

/* The matrix takes a stored pixel (p, q) to (a p + c q, b p + d q). */
const char *sg_orientation_of(const SgTrack *track)
{
    static const char *const names[2][2][2] = {
        { { "rotate-0", "flip-rotate-180" }, { "flip-rotate-0", "rotate-180" } },
        { { "flip-rotate-270", "rotate-270" }, { "rotate-90", "flip-rotate-90" } },
    };
    const int32_t *matrix = display_matrix(track->stream);
    if (!matrix)
        return names[0][0][0];
    const int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    const bool transposes = ABS(b) > ABS(a);
    return names[transposes][(transposes ? c : a) < 0][(transposes ? b : d) < 0];
}
