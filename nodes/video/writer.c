/* Frames to a video file or a GStreamer description. For a frame that a file with one rate has no
 * room for, it returns SG_SKIP, and can go on. */
#include "nodes/video/file_sink.h"
#include "nodes/video/pace.h"

enum {
    QUEUED_FRAMES = 3,
    DEFAULT_RATE = 30,
    /* How long a pipeline may take nothing before it has started, with and without a loose pad. */
    LOOSE_PAD_SECONDS = 2,
    START_SECONDS = 20,
};

typedef struct Params {
    const char *path, *gst;
    double fps;
    int flags;
} Params;

typedef struct Writer {
    SgNode *node;
    SgPipeline pipeline;
    GstElement *source;
    bool to_file, started;
    GstVideoInfo info; /* of the latest frame that was pushed */
    SgPace pace;
    SgEncoding encoding;
    SgFileSink file;
} Writer;

static SgStatus make_pipeline(Writer *writer, const Params *params, const char *rest,
                              SgError *error)
{
    g_autofree char *text =
        g_strconcat("appsrc name=sg-source format=time max-bytes=0 ! videoconvert ! ", rest, NULL);
    SG_TRY(sg_pipeline_parse(&writer->pipeline, text, "", writer->to_file ? params->path : rest,
                             error));
    writer->source = gst_bin_get_by_name(GST_BIN(writer->pipeline.bin), "sg-source");
    return SG_OK;
}

/* The file is not touched until the first frame, which also settles the encoder. */
static SgStatus open_writer(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    Writer *writer = node->state;
    SG_TRY(sg_video_init(error));
    writer->to_file = !*params->gst;
    writer->node = node;
    if (writer->to_file)
        return sg_encoding_init(&writer->encoding, params->path, error);
    SG_TRY(make_pipeline(writer, params, params->gst, error));
    return sg_pipeline_claim_files(&writer->pipeline, node, error);
}

static GstVideoInfo info_of(const SgShape *shape, const SgJob *job)
{
    const double asked = ((const Params *)job->params)->fps;
    const double rate = asked > 0 ? asked : job->frame_rate > 0 ? job->frame_rate : DEFAULT_RATE;
    GstVideoInfo info;
    sg_shape_to_gst(&info, shape, NULL);
    gst_util_double_to_fraction(rate, &info.fps_n, &info.fps_d);
    info.fps_n = MAX(info.fps_n, 1);
    return info;
}

static SgStatus start(Writer *writer, const SgJob *job)
{
    const Params *params = job->params;
    SgError *error = job->error;
    const GstVideoInfo first = info_of(&job->in[0]->shape, job);
    writer->pace = (SgPace){
        .period_n = GST_SECOND * (guint64)first.fps_d,
        .period_d = (guint64)first.fps_n,
        .by_time = job->has_time && !(params->fps > 0),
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
        g_autofree char *rest = g_strconcat(encoder, " ! " SG_FILE_SINK, NULL);
        if (make_pipeline(writer, params, rest, error))
            return error->status = SG_ERROR_FILE;
        sg_encoding_prepare(&writer->encoding, writer->pipeline.bin);
        const SgFileSinkParams file = { writer->node, params->path, &writer->encoding,
                                        (uint32_t)params->flags, writer->pace.by_time };
        SG_TRY(sg_file_sink_open(&writer->file, file, writer->pipeline.bin, error));
    }
    SG_TRY(sg_pipeline_play(&writer->pipeline, error));
    writer->started = true;
    return SG_OK;
}

/* Pads `shape` to the file's size, and describes the frame that videoconvert is to get. */
static SgStatus fit_to_file(const Writer *writer, SgShape shape, GstVideoInfo *info,
                            const SgJob *job)
{
    const GstVideoInfo *stored = &writer->encoding.stored;
    if (!sg_encoding_holds_size(&writer->encoding, shape.width, shape.height))
        return sg_error_set(job->error, SG_ERROR_FILE,
                            "%s: a video has one size, %dx%d, and this frame is %dx%d; resize it, "
                            "or set segment to start a new file",
                            writer->pipeline.label, stored->width, stored->height, shape.width,
                            shape.height);
    shape.width = stored->width;
    shape.height = stored->height;
    *info = info_of(&shape, job);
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
    return cause->status ? sg_error_set(error, cause->status, "%s", cause->message) : status;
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
    return has_ended(writer) ||
           gst_app_src_get_current_level_buffers(GST_APP_SRC(writer->source)) < QUEUED_FRAMES;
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

static SgStatus write_frame(const SgJob *job)
{
    Writer *writer = job->state;
    SgError *error = job->error;
    if (!writer->started)
        SG_TRY(start(writer, job));
    const SgView *image = job->in[0];
    GstVideoInfo info = info_of(&image->shape, job);
    if (writer->to_file)
        SG_TRY(fit_to_file(writer, image->shape, &info, job));
    SG_TRY(wait_until(has_room, writer, error));

    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
    if (!sg_pace_stamp(&writer->pace, job, buffer))
        return sg_error_set(error, SG_SKIP, "%s: frames come faster than its one rate",
                            writer->pipeline.label);
    SG_TRY(draw(buffer, info, image, error));
    if (!writer->info.finfo || !gst_video_info_is_equal(&info, &writer->info)) {
        g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
        gst_app_src_set_caps(GST_APP_SRC(writer->source), caps);
        writer->info = info;
    }
    if (has_ended(writer) || gst_app_src_push_buffer(GST_APP_SRC(writer->source),
                                                     g_steal_pointer(&buffer)) != GST_FLOW_OK)
        return sg_error_set(error, SG_ERROR_FILE, "%s: it takes no more frames",
                            writer->pipeline.label);
    return SG_OK;
}

static SgStatus close_writer(SgNode *node, SgError *error)
{
    Writer *writer = node->state;
    SgStatus status = SG_OK;
    /* The end of the stream is what makes a muxer write its index. */
    if (writer->info.finfo && !writer->pipeline.failed) {
        gst_app_src_end_of_stream(GST_APP_SRC(writer->source));
        status = wait_until(has_ended, writer, error);
    }
    const bool keep = !status && has_ended(writer) && !node->run_failed;
    sg_pipeline_clear(&writer->pipeline);
    gst_clear_object(&writer->source);
    const SgStatus closed = sg_file_sink_close(&writer->file, keep, status ? NULL : error);
    return status ? status : closed;
}

static const SgPort inputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "Each frame" },
};
static const SgParam params[] = {
    { VIDEO_PARAM("path", STRING, path), .initial = "",
      .help = "A video file, whose extension sets its type" },
    { VIDEO_PARAM("gst", STRING, gst), .initial = "",
      .help = "A GStreamer description, in place of the path" },
    { VIDEO_PARAM("fps", FLOAT, fps), .initial = "0", .min = 0, .max = 1000,
      .help =
          "The frame rate; 0 follows the frames' times, or else the source's rate, or else 30" },
    { VIDEO_PARAM("flags", INT, flags), .initial = "0", .help = "As for sg_output_open()" },
};

const SgNodeType sg_video_writer = {
    .abi = SG_NODE_ABI,
    .flags = SG_NODE_ORDERED,
    .name = "video-writer",
    .help = "Encodes video with GStreamer",
    .inputs = inputs,
    .n_inputs = SG_COUNT(inputs),
    .params = params,
    .n_params = SG_COUNT(params),
    .params_size = sizeof(Params),
    .state_size = sizeof(Writer),
    .open = open_writer,
    .close = close_writer,
    .run_cpu = write_frame,
};
