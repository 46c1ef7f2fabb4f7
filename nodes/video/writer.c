/* Frames to a video file or a GStreamer description. */
#include "nodes/video/file_sink.h"
#include "nodes/video/pace.h"

enum {
    QUEUED_FRAMES = 3,
    QUEUED_PACKETS = 64,
    /* How long a pipeline may take nothing before it has started, with and without a loose pad. */
    LOOSE_PAD_SECONDS = 2,
    START_SECONDS = 20,
};

typedef SgVideoWriterParams Params;

typedef struct SgVideoWriter {
    SgNode *node;
    Params params;
    SgPipeline pipeline;
    GstElement *source;
    bool to_file, started, has_pushed;
    GstVideoInfo info; /* of the latest frame that was pushed */
    SgPace pace;
    SgEncoding encoding;
    SgFileSink file;
    gint64 left_out; /* frames that a file's one rate had no room for */
} Writer;

static SgStatus make_pipeline(Writer *writer, const char *rest, SgError *error)
{
    g_autofree char *text = g_strconcat("appsrc name=sg-source format=time max-bytes=0 ! ",
                                        writer->params.copies ? "" : "videoconvert ! ", rest, NULL);
    SG_TRY(sg_pipeline_parse(&writer->pipeline, text, "",
                             writer->to_file ? writer->params.path : rest, error));
    writer->source = gst_bin_get_by_name(GST_BIN(writer->pipeline.bin), "sg-source");
    return SG_OK;
}

static GstVideoInfo info_of(const Writer *writer, const SgShape *shape, const SgSinkFrame *frame)
{
    const double rate = sg_sink_frame_rate(frame, writer->params.fps);
    GstVideoInfo info;
    sg_shape_to_gst(&info, shape, NULL);
    gst_util_double_to_fraction(rate, &info.fps_n, &info.fps_d);
    info.fps_n = MAX(info.fps_n, 1);
    return info;
}

static SgStatus make_file(Writer *writer, const char *up_to_muxer, SgError *error)
{
    g_autofree char *rest = g_strconcat(up_to_muxer, " ! " SG_FILE_SINK, NULL);
    if (make_pipeline(writer, rest, error))
        return error->status = SG_ERROR_FILE;
    const SgFileSinkParams file = { writer->node, writer->params.path, &writer->encoding,
                                    writer->params.output, writer->pace.by_time };
    return sg_file_sink_open(&writer->file, file, writer->pipeline.bin, error);
}

static SgStatus start(Writer *writer, const SgSinkFrame *frame, SgError *error)
{
    const Params *params = &writer->params;
    const GstVideoInfo first = info_of(writer, &frame->value->shape, frame);
    writer->pace = (SgPace){
        .period_n = GST_SECOND * (guint64)first.fps_d,
        .period_d = (guint64)first.fps_n,
        .by_time = frame->has_time && !(params->fps > 0),
        .one_rate = writer->to_file && writer->encoding.container->kind != SG_CONTAINER_TIMED,
    };
    if (writer->to_file) {
        SG_TRY(sg_encoding_choose(&writer->encoding, &first, params->path, error));
        const GstVideoInfo *stored = &writer->encoding.stored;
        if (stored->width != first.width || stored->height != first.height)
            sg_node_report(writer->node, SG_NOTICE_WARNING, 1,
                           "%s is %dx%d, as its encoder takes only even sizes; the last column or "
                           "row of each %dx%d frame is repeated",
                           params->path, stored->width, stored->height, first.width, first.height);
        g_autofree char *encoder = sg_encoding_describe(&writer->encoding);
        SG_TRY(make_file(writer, encoder, error));
        sg_encoding_prepare(&writer->encoding, writer->pipeline.bin);
    }
    SG_TRY(sg_pipeline_play(&writer->pipeline, error));
    writer->started = true;
    return SG_OK;
}

/* Pads `shape` to the file's size, and describes the frame that videoconvert is to get. */
static SgStatus fit_to_file(const Writer *writer, SgShape shape, GstVideoInfo *info,
                            const SgSinkFrame *frame, SgError *error)
{
    const GstVideoInfo *stored = &writer->encoding.stored;
    if (!sg_encoding_holds_size(&writer->encoding, shape.width, shape.height))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s: a video has one size, %dx%d, and this frame is %dx%d; resize it, "
                            "or set segment to start a new file",
                            writer->pipeline.label, stored->width, stored->height, shape.width,
                            shape.height);
    shape.width = stored->width;
    shape.height = stored->height;
    *info = info_of(writer, &shape, frame);
    /* videoconvert does not always convert the range of gray or YUV, so draw() does that. */
    if (GST_VIDEO_INFO_IS_YUV(info))
        info->colorimetry = stored->colorimetry;
    else if (GST_VIDEO_INFO_IS_GRAY(info))
        gst_video_info_set_format(info, GST_VIDEO_FORMAT_RGB, (guint)stored->width,
                                  (guint)stored->height);
    info->fps_n = stored->fps_n;
    info->fps_d = stored->fps_d;
    info->par_n = stored->par_n;
    info->par_d = stored->par_d;
    return SG_OK;
}

static SgStatus check_pipeline(Writer *writer, GstClockTime timeout, SgError *error)
{
    const SgStatus status = sg_pipeline_check(&writer->pipeline, timeout, error);
    if (!status)
        return SG_OK;
    gst_element_set_state(writer->pipeline.bin, GST_STATE_NULL);
    const SgError *cause = &writer->file.error;
    if (cause->status && error)
        *error = *cause;
    return cause->status ? cause->status : status;
}

/* A pipeline plays only when each of its sinks has had a frame, and says nothing if one never does.
 * Once it plays, a sink may wait as long as it likes, as for a client. */
static SgStatus check_start(Writer *writer, gint64 waiting_since, SgError *error)
{
    GstElement *bin = writer->pipeline.bin;
    const gint64 seconds = (g_get_monotonic_time() - waiting_since) / G_TIME_SPAN_SECOND;
    if (seconds < LOOSE_PAD_SECONDS ||
        gst_element_get_state(bin, NULL, NULL, 0) != GST_STATE_CHANGE_ASYNC)
        return SG_OK;
    g_autoptr(GstPad) loose = gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SINK);
    if (!loose && seconds < START_SECONDS)
        return SG_OK;
    writer->pipeline.failed = true;
    if (loose)
        return sg_error_set(error, SG_ERROR_FILE, "%s: nothing is linked to the input of %s",
                            writer->pipeline.label, GST_OBJECT_NAME(GST_OBJECT_PARENT(loose)));
    return sg_error_set(error, SG_ERROR_FILE, "%s: no frame has reached its end in %d s",
                        writer->pipeline.label, START_SECONDS);
}

static bool has_ended(const Writer *writer)
{
    return writer->pipeline.ended;
}

static bool has_room(const Writer *writer)
{
    return has_ended(writer) || gst_app_src_get_current_level_buffers(GST_APP_SRC(writer->source)) <
                                    (writer->params.copies ? QUEUED_PACKETS : QUEUED_FRAMES);
}

/* appsrc's own blocking would never notice an error downstream. */
static SgStatus wait_until(bool (*is_done)(const Writer *), Writer *writer, SgError *error)
{
    const gint64 since = g_get_monotonic_time();
    SG_TRY(check_pipeline(writer, 0, error));
    while (!is_done(writer)) {
        SG_TRY(check_pipeline(writer, GST_MSECOND, error));
        SG_TRY(check_start(writer, since, error));
    }
    return SG_OK;
}

/* Repeats the image's last column and row into a frame that is larger by one. */
static void pad(const GstVideoFrame *frame, const SgShape *image)
{
    const GstVideoFormatInfo *format = frame->info.finfo;
    for (guint i = 0; i < format->n_components; i++) {
        const int width = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, i, image->width),
                  height = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, i, image->height),
                  padded_width = GST_VIDEO_FRAME_COMP_WIDTH(frame, i);
        const ptrdiff_t step = GST_VIDEO_FRAME_COMP_PSTRIDE(frame, i),
                        stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, i);
        guint8 *samples = GST_VIDEO_FRAME_COMP_DATA(frame, i);
        for (int y = 0; y < height && padded_width > width; y++)
            samples[y * stride + width * step] = samples[y * stride + (width - 1) * step];
        for (int x = 0; x < padded_width && GST_VIDEO_FRAME_COMP_HEIGHT(frame, i) > height; x++)
            samples[height * stride + x * step] = samples[(height - 1) * stride + x * step];
    }
}

static SgStatus draw(GstBuffer *buffer, GstVideoInfo info, const SgView *image, SgError *error)
{
    GstVideoFrame mapped;
    gst_buffer_memset(buffer, 0, 0, info.size);
    if (!gst_video_frame_map(&mapped, &info, buffer, GST_MAP_WRITE))
        return sg_error_set(error, SG_ERROR_MEMORY, "cannot map a video frame");
    SgView view = sg_view_from_gst(&mapped, (SgDevice){ 0 });
    view.shape.width = image->shape.width;
    view.shape.height = image->shape.height;
    const SgStatus status = sg_view_render(&view, image, error);
    pad(&mapped, &image->shape);
    gst_video_frame_unmap(&mapped);
    return status;
}

static SgStatus push(Writer *writer, GstBuffer **buffer, SgError *error)
{
    writer->has_pushed = true;
    if (has_ended(writer) || gst_app_src_push_buffer(GST_APP_SRC(writer->source),
                                                     g_steal_pointer(buffer)) != GST_FLOW_OK)
        return sg_error_set(error, SG_ERROR_FILE, "%s: it takes no more frames",
                            writer->pipeline.label);
    return SG_OK;
}

SgStatus sg_video_writer_copy(Writer *writer, const GstCaps *caps, GstBuffer *buffer,
                              SgError *error)
{
    g_autoptr(GstBuffer) held = buffer;
    if (!writer->started) {
        g_autofree char *muxer = sg_encoding_describe_muxer(&writer->encoding, caps);
        SG_TRY(make_file(writer, muxer, error));
        gst_app_src_set_caps(GST_APP_SRC(writer->source), caps);
        SG_TRY(sg_pipeline_play(&writer->pipeline, error));
        writer->started = true;
    }
    SG_TRY(wait_until(has_room, writer, error));
    return push(writer, &held, error);
}

SgStatus sg_video_writer_write(Writer *writer, const SgSinkFrame *frame, SgError *error)
{
    /* Where frames are spaced by their numbers, those that are held back leave no pause. */
    writer->pace.held_back += frame->held_back;
    if (frame->held_back)
        return SG_OK;
    if (!writer->started)
        SG_TRY(start(writer, frame, error));
    const SgView *image = frame->value;
    GstVideoInfo info = info_of(writer, &image->shape, frame);
    if (writer->to_file)
        SG_TRY(fit_to_file(writer, image->shape, &info, frame, error));
    SG_TRY(wait_until(has_room, writer, error));

    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
    if (!sg_pace_stamp(&writer->pace, frame, buffer)) {
        writer->left_out++;
        return SG_OK;
    }
    SG_TRY(draw(buffer, info, image, error));
    if (!writer->info.finfo || !gst_video_info_is_equal(&info, &writer->info)) {
        g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
        gst_app_src_set_caps(GST_APP_SRC(writer->source), caps);
        writer->info = info;
    }
    return push(writer, &buffer, error);
}

SgStatus sg_video_writer_close(Writer **pointer, bool keep, SgError *error)
{
    g_autofree Writer *writer = g_steal_pointer(pointer);
    if (!writer)
        return SG_OK;
    if (writer->left_out)
        sg_node_report(writer->node, SG_NOTICE_WARNING, 1,
                       "%s has one frame rate, and left out %" G_GINT64_FORMAT
                       " that came faster; .mkv and .mp4 keep every frame",
                       writer->params.path, writer->left_out);
    SgStatus status = SG_OK;
    /* The end of the stream is what makes a muxer write its index. */
    if (writer->has_pushed && !writer->pipeline.failed) {
        gst_app_src_end_of_stream(GST_APP_SRC(writer->source));
        status = wait_until(has_ended, writer, error);
    }
    keep &= !status && has_ended(writer);
    sg_pipeline_clear(&writer->pipeline);
    gst_clear_object(&writer->source);
    const SgStatus closed = sg_file_sink_close(&writer->file, keep, status ? NULL : error);
    return status ? status : closed;
}

/* A file's encoder is settled by its first frame. */
static SgStatus prepare(Writer *writer, SgError *error)
{
    SG_TRY(sg_video_init(error));
    if (writer->to_file) {
        SG_TRY(sg_encoding_init(&writer->encoding, writer->params.path, error));
        return writer->params.copies
                   ? SG_OK
                   : sg_encoding_check_installed(&writer->encoding, writer->params.path, error);
    }
    SG_TRY(make_pipeline(writer, writer->params.gst, error));
    return sg_pipeline_claim_files(&writer->pipeline, writer->node, error);
}

SgStatus sg_video_writer_open(Writer **writer, SgNode *sink, Params params, SgError *error)
{
    *writer = g_memdup2(&(Writer){ sink, params, .to_file = !*params.gst }, sizeof(Writer));
    const SgStatus status = prepare(*writer, error);
    if (status)
        sg_video_writer_close(writer, false, NULL);
    return status;
}
