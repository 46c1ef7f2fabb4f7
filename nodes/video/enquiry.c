/* Finding out what is behind a URL, by listening to it on a connection of its own. */
#include <string.h>

#include "nodes/video/reader.h"

/* A stream that states no length is listened to for so long. A camera's gives about as much time as
 * passes, after the few seconds since its last key frame. */
static const gint64 LISTENING_US = G_USEC_PER_SEC;
static const GstClockTime MOST_LIVE_AHEAD = 20 * GST_SECOND;

typedef struct SgEnquiry {
    GstElement *pipeline, *source;
    GMutex lock;
    SgAnswer answer; /* as far as the first bytes tell, with the kind unknown until they come */
    bool is_sure;
    bool is_multipart, is_page;
    gint64 heard_at;          /* the first frame, or 0 */
    GstClockTime first, last; /* the frames' least and greatest times */
    GstPad *track;
} Enquiry;

static gboolean note_header(GQuark field, const GValue *value, gpointer data)
{
    Enquiry *enquiry = data;
    const char *name = g_quark_to_string(field),
               *text = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : "";
    if (!g_ascii_strcasecmp(name, "Content-Type")) {
        enquiry->is_multipart = strcasestr(text, "multipart/");
        enquiry->is_page = strcasestr(text, "text/html");
    }
    enquiry->answer.takes_ranges |=
        !g_ascii_strcasecmp(name, "Accept-Ranges") && strcasestr(text, "bytes");
    return TRUE;
}

static void note_first_bytes(Enquiry *enquiry, GstBuffer *buffer)
{
    SgAnswer *answer = &enquiry->answer;
    char bytes[256] = "";
    gst_buffer_extract(buffer, 0, bytes, sizeof(bytes) - 1);
    const char *start = bytes + strspn(bytes, "\r\n \xef\xbb\xbf");
    /* Some cameras state the greatest length that they can. */
    if (!gst_element_query_duration(enquiry->source, GST_FORMAT_BYTES, &answer->size) ||
        answer->size <= 0 || answer->size == G_MAXINT32 || answer->size == G_MAXUINT32)
        answer->size = -1;
    if (enquiry->is_multipart || g_str_has_prefix(start, "--") ||
        (answer->size < 0 && g_str_has_prefix(start, "\xff\xd8\xff")))
        answer->kind = SG_URL_MOTION_JPEG;
    else if (g_str_has_prefix(start, "#EXTM3U") || g_str_has_prefix(start, "<?xml") ||
             g_str_has_prefix(start, "<MPD"))
        answer->kind = SG_URL_LIVE_PLAYLIST;
    else
        answer->kind = answer->size < 0 || (enquiry->is_page && *start == '<') ? SG_URL_LIVE
                                                                               : SG_URL_RECORDING;
    enquiry->is_page &= *start == '<';
    enquiry->is_sure = answer->kind == SG_URL_MOTION_JPEG || answer->kind == SG_URL_RECORDING;
}

static GstPadProbeReturn watch_source(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    Enquiry *enquiry = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&enquiry->lock);
    g_autoptr(GstStructure) headers = NULL;
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER && !enquiry->answer.kind)
        note_first_bytes(enquiry, info->data);
    else if (GST_IS_EVENT(info->data) && gst_event_has_name(info->data, "http-headers") &&
             gst_structure_get(gst_event_get_structure(info->data), "response-headers",
                               GST_TYPE_STRUCTURE, &headers, NULL))
        gst_structure_foreach(headers, note_header, enquiry);
    return enquiry->is_sure && GST_IS_BUFFER(info->data) ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static GstPadProbeReturn note_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Enquiry *enquiry = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&enquiry->lock);
    const GstClockTime time = GST_BUFFER_DTS_OR_PTS(info->data);
    if (!enquiry->track) {
        enquiry->track = gst_object_ref(pad);
        enquiry->heard_at = g_get_monotonic_time();
    }
    if (pad == enquiry->track && GST_CLOCK_TIME_IS_VALID(time)) {
        enquiry->first = MIN(enquiry->first, time);
        enquiry->last = MAX(enquiry->last, time);
    }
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

SgEnquiry *sg_enquiry_start(GstElement *source, GstElement *pipeline)
{
    Enquiry *enquiry = g_new(Enquiry, 1);
    *enquiry = (Enquiry){ .pipeline = pipeline, .source = source, .first = GST_CLOCK_TIME_NONE };
    g_mutex_init(&enquiry->lock);
    g_autoptr(GstElement) parser = gst_bin_get_by_name(GST_BIN(pipeline), SG_DECODEBIN);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      watch_source, enquiry, NULL);
    g_signal_connect(parser, "autoplug-select", G_CALLBACK(stop_at_decoders), NULL);
    g_signal_connect(parser, "element-added", G_CALLBACK(listen_to_demuxer), enquiry);
    g_signal_connect(parser, "pad-added", G_CALLBACK(drain), enquiry);
    return enquiry;
}

/* A playlist says whether it is finished. Of another stream, the header may state a duration, or
 * the frames come much faster than they were taken. */
static bool shows_recording(const Enquiry *heard, bool ended)
{
    gint64 duration = 0;
    if (!gst_pad_query_duration(heard->track, GST_FORMAT_TIME, &duration))
        duration = 0;
    if (heard->answer.kind == SG_URL_LIVE_PLAYLIST)
        return duration > 0 || ended;
    const GstClockTime span = heard->first < heard->last ? heard->last - heard->first : 0,
                       passed =
                           (GstClockTime)(g_get_monotonic_time() - heard->heard_at) * GST_USECOND;
    return span > (ended ? 2 * passed : MOST_LIVE_AHEAD) ||
           duration > (gint64)(heard->last + GST_SECOND);
}

bool sg_enquiry_is_answered(Enquiry *enquiry, const SgNews *news, SgAnswer *answer)
{
    g_mutex_lock(&enquiry->lock);
    const Enquiry heard = *enquiry;
    g_mutex_unlock(&enquiry->lock);
    *answer = heard.answer;
    if (!answer->kind || heard.is_sure)
        return heard.is_sure;
    const bool is_playlist = answer->kind == SG_URL_LIVE_PLAYLIST;
    /* What GStreamer cannot take apart may be a recorder's export, which libav can. */
    if (heard.track ? shows_recording(&heard, news->ended)
                    : news->failure.status && !is_playlist && !heard.is_page) {
        answer->kind = is_playlist ? SG_URL_FINISHED_PLAYLIST : SG_URL_RECORDING;
        return true;
    }
    return heard.track && (is_playlist || news->ended || news->failure.status ||
                           g_get_monotonic_time() > heard.heard_at + LISTENING_US);
}

void sg_enquiry_free(Enquiry *enquiry)
{
    gst_clear_object(&enquiry->track);
    g_mutex_clear(&enquiry->lock);
    g_free(enquiry);
}
