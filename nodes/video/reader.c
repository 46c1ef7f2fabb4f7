/* Frames from a video file, a URL, a camera or a GStreamer description, lent to the run as they
 * were decoded, in host memory or on the GPU. */
#include <malloc.h>
#include <string.h>

#include "nodes/video/reader.h"

static const double DEFAULT_TIMEOUT = 10;
/* Some cameras send a key frame only once a minute. */
static const double MOST_SECONDS_TO_KEY_FRAME = 150;
/* How long a file's error waits for the frames that are still being decoded. */
static const gint64 GRACE_US = G_USEC_PER_SEC / 2;
static const GstClockTime MOST_SOUND_ALONE = 400 * GST_MSECOND; /* after a video's end */
static const gint64 MOST_UNREAD_US = G_USEC_PER_SEC / 4;
static const gint64 BETWEEN_NOTICES_US = 60 * G_USEC_PER_SEC;

enum {
    /* A camera cannot be held back, so beyond this many waiting frames the oldest are dropped. */
    MOST_LIVE_FRAMES = 32,
};

typedef SgVideoReaderParams Params;

typedef struct SgVideoReader {
    Params params;
    SgAssembly assembly;
    bool clocked; /* its source is a live element in GStreamer's sense */

    guint64 arrived;          /* only the streaming thread uses it */
    atomic_uint spoilt, late; /* of those, the ones that were withheld */
    gint64 first_came_at;
    atomic_bool is_read, has_short_queue;
    guint64 taken;    /* with those that were dropped */
    bool given;       /* a frame, from `start` on */
    bool begins_late; /* and not with the stream's first */
    guint dropped, spoilt_said;
    gint64 spoilt_said_at;
    bool is_said_slow, is_said_late, is_said_waiting;

    SgStamps stamps;
    SgNews news;
    gint64 give_up_at;    /* on the frames before an error */
    gint64 waiting_since; /* for the next frame, or 0 */
    gint64 heard_at;      /* when `packets` last changed during that wait */
    gint packets;
    bool damage_reported;
    GstSample *held; /* the frame after the damage */
} Reader;

/* The path is a camera or a live stream, which is not meant to end. */
static bool is_endless(const Reader *reader)
{
    return !reader->assembly.is_recording && reader->params.origin != SG_ORIGIN_DESCRIPTION;
}

static bool is_live(const Reader *reader)
{
    return is_endless(reader) || reader->clocked;
}

static bool keeps_newest(const Reader *reader)
{
    return reader->params.drop && !reader->assembly.is_recording;
}

static guint queue_length(const Reader *reader)
{
    return keeps_newest(reader) ? 1 : is_endless(reader) ? MOST_LIVE_FRAMES : 2;
}

/* A camera plays while the rest of the run opens, which takes a model seconds. */
static void keep_newest_while_unread(Reader *reader)
{
    if (reader->is_read || reader->has_short_queue || !is_endless(reader))
        return;
    const gint64 now = g_get_monotonic_time();
    reader->first_came_at = reader->first_came_at ? reader->first_came_at : now;
    if (now - reader->first_came_at < MOST_UNREAD_US)
        return;
    gst_app_sink_set_max_buffers(GST_APP_SINK(reader->assembly.sink), 1);
    reader->has_short_queue = true;
}

/* What came before the run was ready for it is no loss. */
static void note_reading(Reader *reader)
{
    if (!atomic_exchange(&reader->is_read, true) && reader->assembly.stream)
        sg_stream_set_read(reader->assembly.stream, true);
    if (!atomic_exchange(&reader->has_short_queue, false))
        return;
    reader->begins_late = true;
    gst_app_sink_set_max_buffers(GST_APP_SINK(reader->assembly.sink), queue_length(reader));
}

/* appsink does not count what it drops, so frames are numbered on their way in. */
static GstPadProbeReturn number_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    Reader *reader = data;
    const guint spoilt = reader->assembly.withheld.spoilt, late = reader->assembly.withheld.late;
    reader->arrived += 1 + (spoilt - reader->spoilt) + (late - reader->late);
    reader->spoilt = spoilt;
    reader->late = late;
    keep_newest_while_unread(reader);
    /* A decoder may still hold its buffer. A copy would share the memory, and the pool would then
     * free that and take new for every frame, which on a GPU holds up all cameras. */
    if (!GST_PAD_PROBE_INFO_BUFFER(info)->pool)
        info->data = gst_buffer_make_writable(info->data);
    GST_BUFFER_OFFSET(info->data) = reader->arrived;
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

static void read_bus(Reader *reader)
{
    sg_news_read(&reader->news, &reader->assembly.pipeline, reader->assembly.node,
                 reader->taken > 0);
}

static SgStatus fail(const Reader *reader, SgError *error)
{
    const SgAssembly *assembly = &reader->assembly;
    const SgError *failure = &reader->news.failure;
    const char *refusal = sg_trust_find_refusal(assembly->trust);
    if (refusal)
        return sg_error_set(error, SG_ERROR_NODE,
                            "%s: the server's certificate is not trusted, since %s; to trust it, "
                            "save it as a file and name that in certificate",
                            assembly->pipeline.label, refusal);
    g_autofree char *words = g_strconcat(
        failure->message,
        reader->news.is_unknown && assembly->is_recording ? "; " SG_UNWRAP_ADVICE : "", NULL);
    return sg_pipeline_fail(&assembly->pipeline, failure->status, words, error);
}

static void set_up_sink(Reader *reader)
{
    GstElement *sink = reader->assembly.sink;
    g_object_set(sink, "drop", keeps_newest(reader) || is_endless(reader), "max-buffers",
                 queue_length(reader), NULL);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, number_frame, reader, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, allow_strides, NULL, NULL);
}

static SgStatus start(Reader *reader, SgRoute route, SgError *error)
{
    SgAssembly *assembly = &reader->assembly;
    const Reader fresh = { reader->params, .begins_late = reader->params.start > 0,
                           .assembly = { .node = assembly->node,
                                         .params = &reader->params,
                                         .trust = assembly->trust,
                                         .stream = assembly->stream,
                                         .route = route } };
    *reader = fresh;
    SG_TRY(sg_assembly_build(assembly, error));
    if (assembly->sink)
        set_up_sink(reader);
    if (assembly->decoding.tap)
        sg_tap_set_live(assembly->decoding.tap, is_endless(reader));
    GstElement *pipeline = assembly->pipeline.bin;
    const GstStateChangeReturn paused = gst_element_set_state(pipeline, GST_STATE_PAUSED);
    reader->clocked = paused == GST_STATE_CHANGE_NO_PREROLL;
    if (assembly->decoding.tap && reader->clocked)
        sg_tap_set_live(assembly->decoding.tap, true);
    if (paused != GST_STATE_CHANGE_FAILURE &&
        gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return SG_OK;
    read_bus(reader);
    return reader->news.failure.status
               ? fail(reader, error)
               : sg_error_set(error, SG_ERROR_FILE, "%s: GStreamer cannot start it",
                              assembly->pipeline.label);
}

static void stop(Reader *reader)
{
    sg_assembly_clear(&reader->assembly);
    g_free(reader->news.missing);
    g_clear_pointer(&reader->held, gst_sample_unref);
}

/* Nothing is lost by starting again before the first frame has been given. */
static SgStatus start_again(Reader *reader, SgRoute route, SgError *error)
{
    stop(reader);
    SG_TRY(start(reader, route, error));
    return SG_AGAIN;
}

void sg_video_reader_close(Reader **reader)
{
    if (!*reader)
        return;
    stop(*reader);
    SgDownload *download = (*reader)->assembly.route.download;
    if (download)
        download->bytes.destroy(&download->bytes);
    g_object_unref((*reader)->assembly.trust);
    g_clear_pointer(reader, g_free);
    /* The next reader's threads may get other arenas, and these would keep the freed frames. */
    malloc_trim(0);
}

SgStatus sg_video_reader_open(Reader **reader, SgNode *source, Params params, SgError *error)
{
    *reader = NULL;
    SG_TRY(sg_video_init(error));
    const bool takes_nvmm = source->read_on.kind != SG_DEVICE_CPU && sg_nvmm_is_available();
    const SgRoute first = { .nvmm = takes_nvmm ? SG_NVMM_DIRECT : SG_NVMM_THROUGH_HOST };
    SgVideoStream *stream = sg_stream_of_source(source);
    if (stream)
        sg_stream_set_read(stream, false);
    *reader =
        g_memdup2(&(Reader){ params, .assembly = { source, .stream = stream } }, sizeof(Reader));
    SgStatus status = sg_trust_create(&(*reader)->assembly.trust, params.certificate, error);
    if (!status)
        status = start(*reader, first, error);
    if (status)
        sg_video_reader_close(reader);
    return status;
}

SgLiveness sg_video_reader_liveness(const Reader *reader)
{
    return reader->assembly.enquiry ? SG_LIVENESS_UNKNOWN
           : is_live(reader)        ? SG_LIVENESS_LIVE
                                    : SG_LIVENESS_STORED;
}

static SgStatus report_damage(Reader *reader, SgError *error)
{
    const char *label = reader->assembly.pipeline.label;
    const GstClockTime time = reader->news.damage_time, first = reader->stamps.first_time;
    reader->damage_reported = true;
    if (GST_CLOCK_TIME_IS_VALID(time) && reader->taken)
        sg_error_set(error, SG_ERROR_FILE, "%s: it is damaged at %.2f s", label,
                     (double)(MAX(time, first) - first) / GST_SECOND);
    else
        sg_error_set(error, SG_ERROR_FILE, "%s: it is damaged", label);
    return SG_SKIP;
}

/* The decoder is some frames ahead, and those before the damage are still good. */
static bool is_past_damage(const Reader *reader, GstSample *sample)
{
    const GstClockTime damage_time = reader->news.damage_time;
    return reader->news.damaged && !reader->damage_reported &&
           (!GST_CLOCK_TIME_IS_VALID(damage_time) || sg_stamp_of(sample, true) >= damage_time);
}

static GstClockTime stated_duration(const Reader *reader)
{
    gint64 duration;
    return gst_element_query_duration(reader->assembly.sink, GST_FORMAT_TIME, &duration) &&
                   duration > 0
               ? (GstClockTime)duration
               : 0;
}

/* What was taken for live may turn out to be a recording, whose end is no loss: all the bytes that
 * were stated have come, or a server has played it over RTSP. */
static bool has_length(const Reader *reader)
{
    const SgDownload *download = reader->assembly.route.download;
    return download ? reader->assembly.bytes && download->bytes.size >= 0
                    : reader->params.origin == SG_ORIGIN_URL && stated_duration(reader);
}

/* GStreamer ends a playlist quietly if its last piece is missing or short. */
static char *find_flaw(const Reader *reader)
{
    const SgStamps *stamps = &reader->stamps;
    const GstClockTime length = stamps->time + stamps->duration - stamps->first_time;
    if (reader->assembly.route.kind == SG_URL_FINISHED_PLAYLIST)
        return length + MOST_SOUND_ALONE < stated_duration(reader) ? g_strdup("it is cut short")
                                                                   : NULL;
    return reader->assembly.is_recording && reader->assembly.bytes
               ? sg_container_find_flaw(reader->assembly.bytes, reader->taken)
               : NULL;
}

static SgStatus explain_end(Reader *reader, SgError *error)
{
    const Params *params = &reader->params;
    const char *label = reader->assembly.pipeline.label;
    if (reader->news.broken)
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", label, reader->news.broken);
    if (is_endless(reader) && !has_length(reader))
        return sg_error_set(error, SG_ERROR_FILE, "%s: the stream has ended", label);
    if (reader->news.damaged && !reader->damage_reported)
        return report_damage(reader, error);
    g_autofree char *flaw = reader->damage_reported ? NULL : find_flaw(reader);
    if (flaw)
        return sg_error_set(error, SG_ERROR_FILE, "%s: %s", label, flaw);
    if (!reader->taken)
        return sg_error_set(error, SG_ERROR_FILE, "%s: there is no video in it", label);
    return reader->given ? SG_END
                         : sg_error_set(error, SG_ERROR_NODE, "%s: it ends before the start, %g s",
                                        label, params->start);
}

/* While packets come, the camera is not lost, and a new connection would only wait again. */
static SgStatus check_timeout(Reader *reader, SgError *error)
{
    const char *label = reader->assembly.pipeline.label;
    const double timeout = reader->params.timeout >= 0 ? reader->params.timeout
                           : is_endless(reader)        ? DEFAULT_TIMEOUT
                                                       : 0;
    const gint64 now = g_get_monotonic_time();
    const gint packets = g_atomic_int_get(&reader->assembly.packets);
    reader->heard_at =
        packets != reader->packets ? now : MAX(reader->heard_at, reader->waiting_since);
    reader->packets = packets;
    const double waited = (double)(now - reader->waiting_since) / G_USEC_PER_SEC;
    if (timeout <= 0 || waited <= timeout)
        return SG_AGAIN;
    if ((double)(now - reader->heard_at) / G_USEC_PER_SEC > timeout)
        return sg_error_set(error, SG_ERROR_FILE, "%s: no frame has come for %g s", label, timeout);
    if (waited > MOST_SECONDS_TO_KEY_FRAME)
        return sg_error_set(error, SG_ERROR_FILE, "%s: no key frame has come for %g s", label,
                            MAX(timeout, MOST_SECONDS_TO_KEY_FRAME));
    if (!reader->is_said_waiting && reader->heard_at == now) {
        reader->is_said_waiting = true;
        sg_node_report(reader->assembly.node, SG_NOTICE_WARNING, 1,
                       "%s: no key frame has come for %g s; still waiting", label, timeout);
    }
    return SG_AGAIN;
}

static SgStatus explain_no_frame(Reader *reader, SgError *error)
{
    const bool ended = gst_app_sink_is_eos(GST_APP_SINK(reader->assembly.sink));
    read_bus(reader);
    const bool has_more = reader->assembly.is_recording && !reader->news.is_unknown;
    if (reader->news.failure.status && !reader->give_up_at)
        reader->give_up_at = g_get_monotonic_time() + (has_more ? GRACE_US : 0);
    if (reader->news.failure.status && (ended || g_get_monotonic_time() >= reader->give_up_at))
        return fail(reader, error);
    return ended ? explain_end(reader, error) : check_timeout(reader, error);
}

/* A server that does not serve TCP may serve UDP, and GStreamer knows some files that libav does
 * not, such as playlists. */
static SgStatus try_another_way(Reader *reader, SgStatus failure, SgError *error)
{
    const SgAssembly *assembly = &reader->assembly;
    SgRoute route = assembly->route;
    if (reader->taken || g_atomic_int_get(&assembly->packets))
        return failure;
    if (g_atomic_int_get(&assembly->connection.offers_udp))
        route.by_udp = true;
    else if (assembly->uses_libav && reader->news.is_unknown)
        route.without_libav = true;
    else
        return failure;
    return start_again(reader, route, error);
}

static SgStatus await_answer(Reader *reader, SgError *error)
{
    SgRoute route = reader->assembly.route;
    const gulong waited_us = (gulong)(g_get_monotonic_time() - reader->waiting_since);
    g_usleep(CLAMP(waited_us / 16, 1000, SG_PATIENCE / GST_USECOND));
    read_bus(reader);
    route.kind = sg_enquiry_answer(reader->assembly.enquiry, &reader->news,
                                   reader->params.is_named_recording);
    if (route.kind)
        return start_again(reader, route, error);
    if (reader->news.failure.status)
        return fail(reader, error);
    return check_timeout(reader, error);
}

static void say_drops(Reader *reader, guint dropped)
{
    SgNode *node = reader->assembly.node;
    const guint spoilt = reader->spoilt;
    reader->dropped += dropped;
    if (reader->assembly.withheld.has_fallen_behind && !reader->is_said_late) {
        reader->is_said_late = true;
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "the decoder has fallen behind the camera, and drops frames up to the next "
                       "key frame whenever that happens");
    }
    if (reader->dropped > spoilt && !reader->params.drop && !reader->is_said_slow) {
        reader->is_said_slow = true;
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "the graph is slower than the camera, so frames are late and some are "
                       "dropped; set overrun: drop to get the newest");
    }
    if (spoilt == reader->spoilt_said ||
        (reader->spoilt_said &&
         g_get_monotonic_time() < reader->spoilt_said_at + BETWEEN_NOTICES_US))
        return;
    sg_node_report(node, SG_NOTICE_WARNING, 1,
                   "%s: dropped %u spoilt frames, which came after a join or a lost packet",
                   reader->assembly.pipeline.label, spoilt - reader->spoilt_said);
    reader->spoilt_said = spoilt;
    reader->spoilt_said_at = g_get_monotonic_time();
}

static double utc_of(const Reader *reader)
{
    if (!is_live(reader))
        return 0;
    return sg_stamps_utc(&reader->stamps, reader->clocked ? gst_element_get_current_running_time(
                                                                reader->assembly.sink)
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
    if (reader->taken == 1 && reader->params.start > 2 && reader->params.origin == SG_ORIGIN_FILE &&
        sg_container_seeks_well(reader->assembly.bytes))
        reader->stamps.has_sought = gst_element_seek_simple(
            reader->assembly.pipeline.bin, GST_FORMAT_TIME,
            GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, (gint64)(start - GST_SECOND));
    return true;
}

static SgStatus take_frame(Reader *reader, GstSample *sample, SgArrival *arrival, SgError *error)
{
    GstVideoInfo info;
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)))
        return sg_error_set(error, SG_ERROR_FILE, "%s: a frame cannot be read",
                            reader->assembly.pipeline.label);
    sg_stamps_advance(&reader->stamps, sample, &info, reader->assembly.is_recording,
                      is_live(reader));
    const guint64 dropped = buffer->offset - reader->taken - 1;
    reader->taken = buffer->offset;
    const SgDecoding *decoding = &reader->assembly.decoding;
    arrival->has_stream = decoding->tap &&
                          sg_tap_find_frame(decoding->tap, GST_BUFFER_PTS(buffer), dropped,
                                            &arrival->place_in_stream) &&
                          !g_atomic_int_get(&decoding->is_turned);
    if (is_before_start(reader))
        return SG_AGAIN;
    if (g_atomic_int_get(&decoding->gives_packets))
        sg_lend_nothing(arrival);
    else if (sg_lend_sample(reader->assembly.node, sample, &info, arrival, error))
        return sg_error_prefix(error, "%s", reader->assembly.pipeline.label);
    arrival->dropped = reader->given || !reader->begins_late ? (int64_t)dropped : 0;
    reader->given = true;
    say_drops(reader, (guint)arrival->dropped);
    arrival->frame_rate = info.fps_d ? (double)info.fps_n / info.fps_d : 0;
    arrival->has_time = true;
    arrival->time = (double)reader->stamps.time / GST_SECOND;
    arrival->utc = utc_of(reader);
    arrival->waited_ns = is_live(reader) ? sg_stamps_waited_ns(&reader->stamps) : 0;
    return SG_OK;
}

static SgStatus try_next_nvmm_route(Reader *reader, SgError *error)
{
    SgRoute route = reader->assembly.route;
    if (reader->given || route.nvmm++ == SG_NVMM_THROUGH_HOST)
        return error->status = SG_ERROR_FILE;
    return start_again(reader, route, error);
}

SgStatus sg_video_reader_read(Reader *reader, SgArrival *arrival, SgError *error)
{
    if (!reader->waiting_since)
        reader->waiting_since = g_get_monotonic_time();
    if (reader->assembly.enquiry)
        return await_answer(reader, error);
    note_reading(reader);
    g_autoptr(GstSample) sample =
        reader->held
            ? g_steal_pointer(&reader->held)
            : gst_app_sink_try_pull_sample(GST_APP_SINK(reader->assembly.sink), SG_PATIENCE);
    if (!sample) {
        const SgStatus status = explain_no_frame(reader, error);
        if (status == SG_END && reader->assembly.stream)
            sg_stream_note_end(reader->assembly.stream);
        return status < 0 ? try_another_way(reader, status, error) : status;
    }
    reader->waiting_since = 0;
    read_bus(reader);
    if (is_past_damage(reader, sample)) {
        reader->held = g_steal_pointer(&sample);
        return report_damage(reader, error);
    }

    const SgStatus status = take_frame(reader, sample, arrival, error);
    g_clear_pointer(&sample, gst_sample_unref);
    return status == SG_ERROR_DEVICE ? try_next_nvmm_route(reader, error) : status;
}
