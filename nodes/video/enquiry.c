/* Finding out what is behind a URL, by listening to its start. */
#include <string.h>

#include "nodes/video/reader.h"

/* A stream that states no length is listened to for so long. Its first half may hold a backlog, but
 * in its second a camera gives as much time as passes. */
static const gint64 LISTENING_US = G_USEC_PER_SEC;
static const GstClockTime LEAST_LIVE = GST_SECOND / 4, MOST_LIVE = GST_SECOND * 5 / 8,
                          MOST_IN_A_BURST = 10 * GST_SECOND;
/* Cameras that state a length make it greater. */
static const gint64 MOST_LIKELY_SIZE = 1000000000;

enum {
    MOST_BYTES = 16 << 20
};

typedef struct SgEnquiry {
    GstElement *pipeline;
    SgDownload *download;
    GMutex lock;
    SgUrlKind kind; /* as far as the first bytes tell */
    bool is_sure;
    GstPad *track;
    gint64 heard_at;                   /* the track's first frame */
    GstClockTime first, halfway, last; /* its least time, and its greatest by then and by now */
} Enquiry;

static void note_first_bytes(Enquiry *enquiry, GstPad *pad, GstBuffer *buffer)
{
    const SgDownload *download = enquiry->download;
    char bytes[256] = "";
    gst_buffer_extract(buffer, 0, bytes, sizeof(bytes) - 1);
    const char *start = bytes + strspn(bytes, "\r\n \xef\xbb\xbf");
    if (*start == '<' && strcasestr(download->type, "html"))
        GST_ELEMENT_ERROR(GST_PAD_PARENT(pad), RESOURCE, READ, ("it gives a web page, not video"),
                          (NULL));
    else if (g_str_has_prefix(start, "#EXTM3U") || g_str_has_prefix(start, "<?xml") ||
             g_str_has_prefix(start, "<MPD"))
        enquiry->kind = SG_URL_LIVE_PLAYLIST;
    else if (download->stated_size > 0 &&
             (download->stated_size < MOST_LIKELY_SIZE || download->takes_ranges))
        enquiry->kind = SG_URL_RECORDING;
    else if (strcasestr(download->type, "multipart/") || g_str_has_prefix(start, "--") ||
             g_str_has_prefix(start, "\xff\xd8\xff"))
        enquiry->kind = SG_URL_MOTION_JPEG;
    else
        enquiry->kind = SG_URL_LIVE;
    enquiry->is_sure = enquiry->kind != SG_URL_LIVE && enquiry->kind != SG_URL_LIVE_PLAYLIST;
}

/* It stops while the download still keeps all that has come. */
static GstPadProbeReturn watch_bytes(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Enquiry *enquiry = data;
    g_mutex_lock(&enquiry->lock);
    if (!enquiry->kind && !enquiry->is_sure)
        note_first_bytes(enquiry, pad, info->data);
    if (enquiry->kind == SG_URL_LIVE && enquiry->download->bytes.at_hand >= MOST_BYTES) {
        enquiry->kind = SG_URL_RECORDING;
        enquiry->is_sure = true;
    }
    const bool is_sure = enquiry->is_sure;
    g_mutex_unlock(&enquiry->lock);
    if (is_sure)
        g_atomic_int_set(&enquiry->download->bytes.cancelled, true);
    return is_sure ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static GstPadProbeReturn note_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Enquiry *enquiry = data;
    g_mutex_lock(&enquiry->lock);
    const GstClockTime time = GST_BUFFER_DTS_OR_PTS(info->data);
    if (!enquiry->track) {
        enquiry->track = gst_object_ref(pad);
        enquiry->heard_at = g_get_monotonic_time();
    }
    if (pad == enquiry->track && GST_CLOCK_TIME_IS_VALID(time)) {
        enquiry->first = MIN(enquiry->first, time);
        enquiry->last = MAX(enquiry->last, time);
        if (g_get_monotonic_time() < enquiry->heard_at + LISTENING_US / 2)
            enquiry->halfway = enquiry->last;
    }
    g_mutex_unlock(&enquiry->lock);
    return GST_PAD_PROBE_OK;
}

static void listen_to(GstElement *element, GstPad *pad, gpointer enquiry)
{
    (void)element;
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, note_frame, enquiry, NULL);
}

/* decodebin may hold frames back for seconds, in case more tracks turn up. */
static void listen_to_demuxer(GstBin *parser, GstElement *element, gpointer enquiry)
{
    (void)parser;
    GstElementFactory *factory = gst_element_get_factory(element);
    if (factory && gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER))
        g_signal_connect(element, "pad-added", G_CALLBACK(listen_to), enquiry);
}

static void drain(GstElement *parser, GstPad *pad, gpointer data)
{
    Enquiry *enquiry = data;
    GstElement *sink = gst_element_factory_make("fakesink", NULL);
    g_autoptr(GstPad) input = gst_element_get_static_pad(sink, "sink");
    gst_bin_add(GST_BIN(enquiry->pipeline), sink);
    gst_element_sync_state_with_parent(sink);
    listen_to(parser, pad, enquiry);
    gst_pad_link(pad, input);
}

static gint stop_at_decoders(GstElement *bin, GstPad *pad, GstCaps *caps,
                             GstElementFactory *factory, gpointer data)
{
    (void)bin, (void)pad, (void)caps, (void)data;
    return gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER)
               ? SG_AUTOPLUG_EXPOSE
               : SG_AUTOPLUG_TRY;
}

SgEnquiry *sg_enquiry_start(SgDownload *download, GstElement *feeder, GstElement *pipeline)
{
    Enquiry *enquiry = g_new(Enquiry, 1);
    *enquiry =
        (Enquiry){ .pipeline = pipeline, .download = download, .first = GST_CLOCK_TIME_NONE };
    download->most_kept = MOST_BYTES;
    g_mutex_init(&enquiry->lock);
    g_autoptr(GstElement) parser = gst_bin_get_by_name(GST_BIN(pipeline), SG_DECODEBIN);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(feeder, "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, watch_bytes, enquiry, NULL);
    g_signal_connect(parser, "autoplug-select", G_CALLBACK(stop_at_decoders), NULL);
    g_signal_connect(parser, "element-added", G_CALLBACK(listen_to_demuxer), enquiry);
    g_signal_connect(parser, "pad-added", G_CALLBACK(drain), enquiry);
    return enquiry;
}

static GstClockTime duration_of(GstPad *track)
{
    gint64 duration;
    return gst_pad_query_duration(track, GST_FORMAT_TIME, &duration) && duration > 0
               ? (GstClockTime)duration
               : 0;
}

static SgUrlKind judge_pace(const Enquiry *heard, const SgNews *news, bool is_named_recording)
{
    const gint64 passed_us = g_get_monotonic_time() - heard->heard_at;
    const GstClockTime span = heard->last - MIN(heard->first, heard->last),
                       lately = heard->last - heard->halfway;
    const bool is_ahead = span > 2 * (GstClockTime)passed_us * GST_USECOND;
    if ((news->ended && is_ahead) || duration_of(heard->track) > heard->last + GST_SECOND)
        return SG_URL_RECORDING;
    if (passed_us < LISTENING_US && !news->ended && !news->failure.status)
        return SG_URL_UNKNOWN;
    if (span < 2 * MOST_LIVE || (LEAST_LIVE < lately && lately < MOST_LIVE))
        return SG_URL_LIVE;
    return lately > MOST_IN_A_BURST || is_named_recording ? SG_URL_RECORDING : SG_URL_LIVE;
}

SgUrlKind sg_enquiry_answer(Enquiry *enquiry, const SgNews *news, bool is_named_recording)
{
    g_mutex_lock(&enquiry->lock);
    const Enquiry heard = *enquiry;
    g_mutex_unlock(&enquiry->lock);
    if (!heard.kind || heard.is_sure)
        return heard.kind;
    /* What GStreamer cannot take apart may be a recorder's export, which libav can. */
    if (heard.kind == SG_URL_LIVE && news->is_unknown)
        return SG_URL_RECORDING;
    if (!heard.track)
        return SG_URL_UNKNOWN;
    if (heard.kind == SG_URL_LIVE)
        return judge_pace(&heard, news, is_named_recording);
    return duration_of(heard.track) || news->ended ? SG_URL_FINISHED_PLAYLIST : heard.kind;
}

void sg_enquiry_free(Enquiry *enquiry)
{
    gst_clear_object(&enquiry->track);
    g_mutex_clear(&enquiry->lock);
    g_free(enquiry);
}
