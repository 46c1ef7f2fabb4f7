/* Frames from a video file, a URL, a camera or a GStreamer description, lent to the run as they
 * were decoded, in host memory or on the GPU. */
#include <malloc.h>
#include <string.h>

#include "nodes/video/reader.h"

static const GstClockTime PATIENCE = 40 * GST_MSECOND;
/* How long a file's error waits for the frames that are still being decoded. */
static const gint64 GRACE_US = G_USEC_PER_SEC / 2;

enum {
    /* A camera cannot be held back, so beyond this many waiting frames the oldest are dropped. */
    MOST_LIVE_FRAMES = 32,
};

typedef SgVideoReaderParams Params;

typedef struct SgVideoReader {
    SgNode *node;
    Params params;
    SgPipeline pipeline;
    SgDecoding decoding;
    GstElement *sink;
    bool live;
    bool clocked; /* its source is a live element in GStreamer's sense */
    bool is_file; /* on this machine, or behind a URL */

    guint64 arrived; /* only the streaming thread uses it */
    guint64 taken;   /* with those that were dropped */
    bool given;      /* a frame, from `start` on */

    SgStamps stamps;
    SgNews news;
    gint64 give_up_at;    /* on the frames before an error */
    gint64 waiting_since; /* for the next frame, or 0 */
    bool damage_reported;
} Reader;

/* appsink does not count what it drops, so frames are numbered on their way in. */
static GstPadProbeReturn number_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    Reader *reader = data;
    info->data = gst_buffer_make_writable(info->data);
    GST_BUFFER_OFFSET(info->data) = ++reader->arrived;
    sg_stamps_note_arrival(info->data);
    return GST_PAD_PROBE_OK;
}

/* Any stride will do, which spares a decoder its copy. */
static GstPadProbeReturn allow_strides(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)data;
    if (GST_QUERY_TYPE(info->data) != GST_QUERY_ALLOCATION)
        return GST_PAD_PROBE_OK;
    gst_query_add_allocation_meta(info->data, GST_VIDEO_META_API_TYPE, NULL);
    return GST_PAD_PROBE_HANDLED;
}

static void adopt_element(GstBin *pipeline, GstBin *parent, GstElement *element, gpointer data)
{
    (void)parent;
    Reader *reader = data;
    sg_quirks_apply(element, GST_ELEMENT(pipeline));
    if (reader->is_file)
        sg_damage_watch(element);
}

static void read_bus(Reader *reader)
{
    sg_news_read(&reader->news, reader->pipeline.bin, reader->taken > 0);
}

static SgStatus fail(const Reader *reader, SgError *error)
{
    return sg_pipeline_fail(&reader->pipeline, reader->news.failure.status,
                            reader->news.failure.message, error);
}

/* NULL for a file. */
static char *url_of(const Params *params)
{
    if (strstr(params->path, "://") && gst_uri_is_valid(params->path))
        return g_strdup(params->path);
    return params->live ? g_strconcat("v4l2://", params->path, NULL) : NULL;
}

static SgStatus set_url(Reader *reader, const char *url, SgError *error)
{
    g_autofree char *protocol = gst_uri_get_protocol(url);
    if (!gst_uri_protocol_is_supported(GST_URI_SRC, protocol))
        return sg_error_set(error, SG_ERROR_NODE,
                            "%s: GStreamer has no plugin that reads %s; check the URL, or "
                            "install gstreamer1.0-plugins-bad",
                            reader->pipeline.label, protocol);
    g_autoptr(GstElement) decoder =
        gst_bin_get_by_name(GST_BIN(reader->pipeline.bin), SG_DECODEBIN);
    g_object_set(decoder, "uri", url, NULL);
    return SG_OK;
}

static void set_up_sink(Reader *reader)
{
    const Params *params = &reader->params;
    const guint waiting = params->drop ? 1 : params->live ? MOST_LIVE_FRAMES : 2;
    reader->sink = gst_bin_get_by_name(GST_BIN(reader->pipeline.bin), SG_SINK);
    g_object_set(reader->sink, "drop", params->drop || params->live, "max-buffers", waiting, NULL);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(reader->sink, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, number_frame, reader, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, allow_strides, NULL, NULL);
}

static SgStatus build_pipeline(Reader *reader, SgNvmmRoute nvmm_route, SgError *error)
{
    const Params *params = &reader->params;
    g_autofree char *url = *params->gst ? NULL : url_of(params);
    g_autofree char *decoder =
        url ? g_strdup("uridecodebin")
            : g_strconcat(*params->gst ? params->gst : "filesrc name=file", " ! decodebin", NULL);
    /* The decoder is linked to the converter later, when its streams are known. */
    g_autofree char *text =
        g_strdup_printf("%s name=" SG_DECODEBIN "  videoconvert name=" SG_CONVERTER " ! %s"
                        "video/x-raw, format=(string)" SG_READER_FORMATS " ! appsink name=" SG_SINK
                        " sync=false enable-last-sample=false",
                        decoder, reader->is_file ? "videoflip video-direction=auto ! " : "");
    SG_TRY(sg_pipeline_parse(&reader->pipeline, text, params->path, params->gst, error));
    if (*params->gst)
        SG_TRY(sg_pipeline_claim_files(&reader->pipeline, reader->node, error));
    if (url)
        SG_TRY(set_url(reader, url, error));
    reader->decoding = (SgDecoding){
        .choice = params->decoder,
        .takes_cuda = sg_cuda_memory_share_context(reader->pipeline.bin, reader->node->cuda_context,
                                                   reader->node->read_on.index),
        .takes_jpeg = params->give_jpeg,
        .nvmm_route = nvmm_route,
        .turns_upright = reader->is_file,
    };
    sg_decoding_connect(&reader->decoding, reader->pipeline.bin);
    g_signal_connect(reader->pipeline.bin, "deep-element-added", G_CALLBACK(adopt_element), reader);
    set_up_sink(reader);
    return SG_OK;
}

static SgStatus start(Reader *reader, SgNvmmRoute nvmm_route, SgError *error)
{
    const Params params = reader->params;
    *reader = (Reader){ reader->node, params, .is_file = !*params.gst && !params.live };
    SG_TRY(build_pipeline(reader, nvmm_route, error));
    const GstStateChangeReturn paused =
        gst_element_set_state(reader->pipeline.bin, GST_STATE_PAUSED);
    reader->clocked = paused == GST_STATE_CHANGE_NO_PREROLL;
    reader->live = params.live || reader->clocked;
    if (paused != GST_STATE_CHANGE_FAILURE &&
        gst_element_set_state(reader->pipeline.bin, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return SG_OK;
    read_bus(reader);
    return reader->news.failure.status
               ? fail(reader, error)
               : sg_error_set(error, SG_ERROR_FILE, "%s: GStreamer cannot start it",
                              reader->pipeline.label);
}

/* The sink stops first and lets go of its frames. An element with few buffers may be waiting for
 * one, and could not stop. */
static void stop(Reader *reader)
{
    if (reader->sink) {
        gst_element_set_locked_state(reader->sink, TRUE);
        gst_element_set_state(reader->sink, GST_STATE_NULL);
    }
    sg_pipeline_clear(&reader->pipeline);
    gst_clear_object(&reader->sink);
    g_free(reader->news.missing);
}

void sg_video_reader_close(Reader **reader)
{
    if (!*reader)
        return;
    stop(*reader);
    g_clear_pointer(reader, g_free);
    /* The next reader's threads may get other arenas, and these would keep the freed frames. */
    malloc_trim(0);
}

SgStatus sg_video_reader_open(Reader **reader, SgNode *source, Params params, bool *live,
                              SgError *error)
{
    *reader = NULL;
    SG_TRY(sg_video_init(error));
    const bool takes_nvmm = source->read_on.kind != SG_DEVICE_CPU && sg_nvmm_is_available();
    *reader = g_memdup2(&(Reader){ .node = source, .params = params }, sizeof(Reader));
    const SgStatus status =
        start(*reader, takes_nvmm ? SG_NVMM_DIRECT : SG_NVMM_THROUGH_HOST, error);
    *live = !status && (*reader)->live;
    if (status)
        sg_video_reader_close(reader);
    return status;
}

static SgStatus report_damage(Reader *reader, SgError *error)
{
    reader->damage_reported = true;
    if (GST_CLOCK_TIME_IS_VALID(reader->news.damage_time))
        sg_error_set(error, SG_ERROR_FILE, "%s: it is damaged at %.2f s", reader->pipeline.label,
                     (double)reader->news.damage_time / GST_SECOND);
    else
        sg_error_set(error, SG_ERROR_FILE, "%s: it is damaged", reader->pipeline.label);
    return SG_SKIP;
}

/* The decoder is some frames ahead, and those before the damage are still good. */
static bool has_reached_damage(const Reader *reader)
{
    return reader->news.damaged && !reader->damage_reported &&
           (!GST_CLOCK_TIME_IS_VALID(reader->news.damage_time) ||
            reader->stamps.time + 3 * reader->stamps.duration / 2 >= reader->news.damage_time);
}

/* A recording behind a URL has a length, and so its end is no loss. */
static bool has_length(const Reader *reader)
{
    g_autoptr(GstElement) decoder =
        gst_bin_get_by_name(GST_BIN(reader->pipeline.bin), SG_DECODEBIN);
    g_autoptr(GstElement) source = NULL;
    gint64 length = 0;
    g_object_get(decoder, "source", &source, NULL);
    return source &&
           (gst_element_query_duration(source, GST_FORMAT_BYTES, &length) ||
            gst_element_query_duration(reader->sink, GST_FORMAT_TIME, &length)) &&
           length > 0;
}

static SgStatus explain_end(Reader *reader, SgError *error)
{
    const Params *params = &reader->params;
    const char *label = reader->pipeline.label;
    if (reader->news.broken)
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", label, reader->news.broken);
    if (params->live && !has_length(reader))
        return sg_error_set(error, SG_ERROR_FILE, "%s: the stream has ended", label);
    if (reader->news.damaged && !reader->damage_reported)
        return report_damage(reader, error);
    g_autofree char *flaw = reader->is_file && !reader->damage_reported
                                ? sg_container_find_flaw(params->path, reader->taken)
                                : NULL;
    if (flaw)
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", label, flaw);
    if (!reader->taken)
        return sg_error_set(error, SG_ERROR_FILE, "%s: there is no video in it", label);
    return reader->given ? SG_END
                         : sg_error_set(error, SG_ERROR_NODE, "%s: it ends before the start, %g s",
                                        label, params->start);
}

static SgStatus explain_no_frame(Reader *reader, SgError *error)
{
    const bool ended = gst_app_sink_is_eos(GST_APP_SINK(reader->sink));
    read_bus(reader);
    if (reader->news.failure.status && !reader->give_up_at)
        reader->give_up_at = g_get_monotonic_time() + (reader->is_file ? GRACE_US : 0);
    if (reader->news.failure.status && (ended || g_get_monotonic_time() >= reader->give_up_at))
        return fail(reader, error);
    if (ended)
        return explain_end(reader, error);
    const double timeout = reader->params.timeout;
    if (timeout > 0 &&
        (double)(g_get_monotonic_time() - reader->waiting_since) > timeout * G_USEC_PER_SEC)
        return sg_error_set(error, SG_ERROR_FILE, "%s: no frame has come for %g s",
                            reader->pipeline.label, timeout);
    return SG_AGAIN;
}

static double utc_of(const Reader *reader)
{
    if (!reader->live)
        return 0;
    return sg_stamps_utc(&reader->stamps, reader->clocked
                                              ? gst_element_get_current_running_time(reader->sink)
                                              : GST_CLOCK_TIME_NONE);
}

/* Frames before `start` are decoded and left out. A seek spares most of that, where it is exact. */
static bool is_before_start(Reader *reader)
{
    const GstClockTime start =
        reader->stamps.first_time + (GstClockTime)(reader->params.start * GST_SECOND);
    /* Containers round their timestamps, to as little as a millisecond. */
    if (reader->given || reader->stamps.time + GST_MSECOND > start)
        return false;
    /* The frame that spans a seek's target takes its time, so the target has to be earlier. */
    if (reader->taken == 1 && reader->params.start > 2 && reader->is_file &&
        sg_container_seeks_well(reader->params.path) &&
        gst_element_seek_simple(reader->pipeline.bin, GST_FORMAT_TIME,
                                GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
                                (gint64)(start - GST_SECOND)))
        reader->stamps.stated = GST_CLOCK_TIME_NONE;
    return true;
}

static SgStatus take_frame(Reader *reader, GstSample *sample, SgArrival *arrival, SgError *error)
{
    GstVideoInfo info;
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)))
        return sg_error_set(error, SG_ERROR_FILE, "%s: a frame cannot be read",
                            reader->pipeline.label);
    sg_stamps_advance(&reader->stamps, sample, &info, reader->is_file, reader->live);
    const guint64 dropped = buffer->offset - reader->taken - 1;
    reader->taken = buffer->offset;
    if (is_before_start(reader))
        return SG_AGAIN;
    if (sg_lend_sample(reader->node, sample, &info, arrival, error))
        return sg_error_prefix(error, "%s", reader->pipeline.label);
    arrival->dropped = reader->given || reader->params.start <= 0 ? (int64_t)dropped : 0;
    reader->given = true;
    arrival->frame_rate = info.fps_d ? (double)info.fps_n / info.fps_d : 0;
    arrival->has_time = true;
    arrival->time = (double)reader->stamps.time / GST_SECOND;
    arrival->utc = utc_of(reader);
    arrival->waited_ns = reader->live ? sg_stamps_waited_ns(&reader->stamps) : 0;
    return SG_OK;
}

/* Nothing is lost by starting again before the first frame has been given. */
static SgStatus try_next_route(Reader *reader, SgError *error)
{
    const SgNvmmRoute route = reader->decoding.nvmm_route;
    if (reader->given || route == SG_NVMM_THROUGH_HOST)
        return error->status = SG_ERROR_FILE;
    stop(reader);
    SG_TRY(start(reader, route + 1, error));
    return SG_AGAIN;
}

SgStatus sg_video_reader_read(Reader *reader, SgArrival *arrival, SgError *error)
{
    read_bus(reader);
    if (has_reached_damage(reader))
        return report_damage(reader, error);
    if (!reader->waiting_since)
        reader->waiting_since = g_get_monotonic_time();
    g_autoptr(GstSample) sample =
        gst_app_sink_try_pull_sample(GST_APP_SINK(reader->sink), PATIENCE);
    if (!sample)
        return explain_no_frame(reader, error);
    reader->waiting_since = 0;

    const SgStatus status = take_frame(reader, sample, arrival, error);
    g_clear_pointer(&sample, gst_sample_unref);
    return status == SG_ERROR_DEVICE ? try_next_route(reader, error) : status;
}
