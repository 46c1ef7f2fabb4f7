#include "nodes/video/file_sink.h"

#include <fcntl.h>

/* Waiting for an SD card after every frame would hold up the video. */
static const GstClockTime SYNC_PERIOD = 250 * GST_MSECOND;

static guint64 periods_missed(SgFileSink *file, const GstBuffer *frame)
{
    const GstVideoInfo *info = &file->params.encoding->stored;
    const GstClockTime time = GST_BUFFER_PTS(frame), expected = file->next_frame;
    file->next_frame = time + GST_BUFFER_DURATION(frame);
    if (!file->params.fill_gaps || time <= expected)
        return 0;
    return gst_util_uint64_scale_round(time - expected, (guint64)info->fps_n,
                                       GST_SECOND * (guint64)info->fps_d);
}

/* In AVI, an empty frame means that the last picture stays. */
static GstPadProbeReturn fill_avi_gap(GstPad *pad, GstPadProbeInfo *info, gpointer file)
{
    g_autoptr(GstPad) muxer = gst_pad_get_peer(pad);
    for (guint64 left = periods_missed(file, GST_PAD_PROBE_INFO_BUFFER(info)); left; left--) {
        GstBuffer *empty = gst_buffer_new();
        GST_BUFFER_FLAG_SET(empty, GST_BUFFER_FLAG_DELTA_UNIT);
        if (gst_pad_chain(muxer, empty) != GST_FLOW_OK)
            break;
    }
    return GST_PAD_PROBE_OK;
}

static bool write_y4m_frame(FILE *stream, GstVideoInfo info, GstBuffer *buffer)
{
    GstVideoFrame frame;
    if (!gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ))
        return false;
    fputs("FRAME\n", stream);
    for (int plane = 0; plane < 3; plane++)
        for (ptrdiff_t y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&frame, plane); y++)
            fwrite((const uint8_t *)frame.data[plane] + y * frame.info.stride[plane], 1,
                   (size_t)GST_VIDEO_FRAME_COMP_WIDTH(&frame, plane), stream);
    gst_video_frame_unmap(&frame);
    return true;
}

/* GStreamer's y4menc puts the padding of its rows into the file. */
static bool write_y4m(SgFileSink *file, FILE *stream, GstBuffer *frame)
{
    const GstVideoInfo *info = &file->params.encoding->stored;
    if (!file->previous)
        fprintf(stream, "YUV4MPEG2 C420 W%d H%d Ip F%d:%d A%d:%d XCOLORRANGE=LIMITED\n",
                info->width, info->height, info->fps_n, info->fps_d, info->par_n, info->par_d);
    for (guint64 left = periods_missed(file, frame); left && !ferror(stream); left--)
        if (!write_y4m_frame(stream, *info, file->previous))
            return false;
    gst_buffer_replace(&file->previous, frame);
    return write_y4m_frame(stream, *info, frame);
}

static bool write_muxed(SgFileSink *file, FILE *stream, GstBuffer *buffer)
{
    GstMapInfo bytes;
    if (!gst_buffer_map(buffer, &bytes, GST_MAP_READ))
        return false;
    /* In a pipe, a header stays as it was first written. */
    if (bytes.size && (file->seekable || file->position >= file->length))
        fwrite(bytes.data, 1, bytes.size, stream);
    file->position += bytes.size;
    file->length = MAX(file->length, file->position);
    gst_buffer_unmap(buffer, &bytes);
    return true;
}

static SgStatus write_buffer(SgFileSink *file, GstBuffer *buffer, SgError *error)
{
    FILE *stream = sg_output_stream(file->output);
    const bool y4m = file->params.encoding->container->kind == SG_CONTAINER_Y4M;
    if (!(y4m ? write_y4m : write_muxed)(file, stream, buffer))
        return sg_error_set(error, SG_ERROR_MEMORY, "cannot map a video frame");
    if (ferror(stream))
        return sg_output_flush(file->output, error);
    /* A muxer's own bytes have no duration. So the file first appears with a frame in it. */
    if (!GST_BUFFER_DURATION_IS_VALID(buffer))
        return SG_OK;
    if (file->params.output.flags & SG_OUTPUT_SYNC && GST_BUFFER_PTS(buffer) < file->next_flush &&
        !fflush(stream))
        return SG_OK;
    file->next_flush = GST_BUFFER_PTS(buffer) + SYNC_PERIOD;
    return sg_output_flush(file->output, error);
}

static void on_buffer(GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data)
{
    (void)pad;
    SgFileSink *file = data;
    if (!file->error.status && write_buffer(file, buffer, &file->error))
        GST_ELEMENT_ERROR(sink, RESOURCE, WRITE, (NULL), (NULL));
}

/* A muxer asks whether it can seek, and then goes back to fill in sizes by sending a segment. */
static GstPadProbeReturn on_seeking(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    SgFileSink *file = data;
    if (GST_IS_QUERY(info->data) && GST_QUERY_TYPE(info->data) == GST_QUERY_SEEKING) {
        gst_query_set_seeking(info->data, GST_FORMAT_BYTES, file->seekable, 0, -1);
        return GST_PAD_PROBE_HANDLED;
    }
    if (!GST_IS_EVENT(info->data) || GST_EVENT_TYPE(info->data) != GST_EVENT_SEGMENT)
        return GST_PAD_PROBE_OK;
    const GstSegment *segment;
    gst_event_parse_segment(info->data, &segment);
    if (segment->format != GST_FORMAT_BYTES)
        return GST_PAD_PROBE_OK;
    file->position = segment->start;
    /* If this cannot flush, the stream keeps the error for the next buffer. */
    if (file->seekable)
        fseeko(sg_output_stream(file->output), (off_t)segment->start, SEEK_SET);
    return GST_PAD_PROBE_OK;
}

SgStatus sg_file_sink_open(SgFileSink *file, SgFileSinkParams params, GstElement *bin,
                           SgError *error)
{
    file->params = params;
    SG_TRY(sg_node_open_output(params.node, params.path, params.output, &file->output, error));
    FILE *stream = sg_output_stream(file->output);
    file->seekable = !ftello(stream) && !(fcntl(fileno(stream), F_GETFL) & O_APPEND);

    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(bin), "file-sink");
    g_autoptr(GstPad) input = gst_element_get_static_pad(sink, "sink");
    g_signal_connect(sink, "handoff", G_CALLBACK(on_buffer), file);
    gst_pad_add_probe(input,
                      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
                      on_seeking, file, NULL);
    if (params.encoding->container->kind == SG_CONTAINER_AVI) {
        g_autoptr(GstElement) encoder = gst_bin_get_by_name(GST_BIN(bin), "encoder");
        g_autoptr(GstPad) encoded = gst_element_get_static_pad(encoder, "src");
        gst_pad_add_probe(encoded, GST_PAD_PROBE_TYPE_BUFFER, fill_avi_gap, file, NULL);
    }
    return SG_OK;
}

SgStatus sg_file_sink_close(SgFileSink *file, bool keep, SgError *error)
{
    gst_clear_buffer(&file->previous);
    return sg_output_close(&file->output, keep, error);
}
