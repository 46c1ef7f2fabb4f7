/* Pictures come in many layouts, and their parameter sets perhaps only once. A parser of the tap's
 * own, which runs in the caller's thread, makes each key frame a place where a file can start. */
#include "nodes/video/stream.h"

enum {
    MOST_STAMPS = 1 << 16,
    JPEG_MARK = 0xff,
    JPEG_FIRST_FRAME = 0xc0, /* the marks of baseline, extended and progressive pictures */
    JPEG_LAST_FRAME = 0xc2,
    JPEG_SIZE_END = 9, /* in such a segment */
};

/* After so long with no key frame that says so, any picture that needs no other has to do. */
static const gint64 LONGEST_WITHOUT_KEY = 150 * GST_SECOND;

typedef struct Codec {
    const char *type, *parser, *parsed;
} Codec;

/* Apple's players take hvc1, and not hev1. */
static const Codec codecs[] = {
    { "video/x-h264", "h264parse", "video/x-h264, stream-format=avc, alignment=au" },
    { "video/x-h265", "h265parse", "video/x-h265, stream-format=hvc1, alignment=au" },
    { "image/jpeg", NULL, NULL },
};

typedef struct Stamp {
    GstClockTime stamp;
    gint64 time;
} Stamp;

struct SgTap {
    SgVideoStream *stream;
    bool is_live;

    const Codec *codec;
    GstCaps *given, *parsed;
    GstElement *parser;
    GstPad *to_parser, *from_parser;
    GstClockTime stamp; /* of the picture that is being fed */
    gint64 duration;
    SgPacketTimes times;
    bool has_had_intra, has_had_key;
    gint64 declared_keys_until;

    GMutex lock; /* for the rest */
    bool has_video;
    GQueue stamps; /* of the packets whose frames have not been taken */
    gint64 place;  /* of the last that has */
};

static const Codec *codec_of(const GstCaps *caps)
{
    for (int i = 0; gst_caps_get_size(caps) && i < SG_COUNT(codecs); i++)
        if (gst_structure_has_name(gst_caps_get_structure(caps, 0), codecs[i].type))
            return &codecs[i];
    return NULL;
}

bool sg_tap_takes(const GstCaps *caps)
{
    const Codec *codec = codec_of(caps);
    if (!codec || !codec->parser)
        return codec;
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    g_autoptr(GstElementFactory) parser = gst_element_factory_find(codec->parser);
    return parser && (gst_structure_has_field(fields, "parsed") ||
                      !g_strcmp0(gst_structure_get_string(fields, "alignment"), "au"));
}

static void note_stamp(SgTap *tap, gint64 time)
{
    g_mutex_lock(&tap->lock);
    g_queue_push_tail(&tap->stamps, g_memdup2(&(Stamp){ tap->stamp, time }, sizeof(Stamp)));
    if (tap->stamps.length > MOST_STAMPS)
        g_free(g_queue_pop_head(&tap->stamps));
    g_mutex_unlock(&tap->lock);
}

/* Some streams have no key frames that say so. The first picture of a join may lack its top. */
static void settle_key(SgTap *tap, SgPacket *packet, bool is_intra)
{
    SgPictureStart *start = &packet->start;
    if (is_intra && start->is_key)
        tap->declared_keys_until = packet->time + LONGEST_WITHOUT_KEY;
    start->is_key =
        is_intra && start->is_whole && packet->is_anchor &&
        (start->is_key || (tap->has_had_intra && packet->time > tap->declared_keys_until));
    tap->has_had_intra |= is_intra;
    tap->has_had_key |= start->is_key;
}

/* The bytes are copied, since a camera has few buffers and a demuxer's may hold much else. */
static void send_packet(SgTap *tap, GstBuffer *buffer)
{
    gpointer bytes;
    gsize size;
    gst_buffer_extract_dup(buffer, 0, gst_buffer_get_size(buffer), &bytes, &size);
    if (!size)
        return;
    SgPacket packet = { gst_buffer_new_wrapped(bytes, size), gst_caps_ref(tap->parsed),
                        .duration = tap->duration, .arrived_us = g_get_monotonic_time(),
                        .utc = tap->is_live ? (double)g_get_real_time() / G_USEC_PER_SEC : 0 };
    packet.start = sg_picture_start_of(packet.buffer, sg_unit_format_of(tap->parsed));
    packet.start.is_closed |= !tap->parser;
    sg_packet_times_advance(&tap->times, &packet, tap->stamp);
    settle_key(tap, &packet,
               !tap->parser || packet.start.is_key ||
                   !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT));
    note_stamp(tap, packet.time);
    sg_stream_send(tap->stream, packet);
}

static GstFlowReturn take_parsed(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    (void)parent;
    SgTap *tap = gst_pad_get_element_private(pad);
    if (tap->parsed)
        send_packet(tap, buffer);
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
}

/* A muxer would write the parser's guess at the colours, and players trust that over the stream. */
static gboolean take_parsed_caps(GstPad *pad, GstObject *parent, GstEvent *event)
{
    (void)parent;
    SgTap *tap = gst_pad_get_element_private(pad);
    GstCaps *caps;
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
        gst_event_parse_caps(event, &caps);
        const GstStructure *fields = gst_caps_get_structure(caps, 0);
        if (gst_structure_has_field(fields, "codec_data") &&
            gst_structure_has_field(fields, "width")) {
            gst_caps_take(&tap->parsed, gst_caps_copy(caps));
            gst_structure_remove_field(gst_caps_get_structure(tap->parsed, 0), "colorimetry");
        }
    }
    gst_event_unref(event);
    return TRUE;
}

static void stop_parser(SgTap *tap)
{
    if (tap->parser)
        gst_element_set_state(tap->parser, GST_STATE_NULL);
    gst_clear_object(&tap->parser);
    gst_clear_object(&tap->to_parser);
    gst_clear_object(&tap->from_parser);
    gst_clear_caps(&tap->parsed);
}

static void start_parser(SgTap *tap)
{
    if (!(tap->parser = gst_element_factory_make(tap->codec->parser, NULL)))
        return;
    g_object_set(gst_object_ref_sink(tap->parser), "config-interval", -1, NULL);
    g_autoptr(GstCaps) parsed = gst_caps_from_string(tap->codec->parsed);
    g_autoptr(GstPadTemplate) template =
        gst_object_ref_sink(gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, parsed));
    g_autoptr(GstPad) input = gst_element_get_static_pad(tap->parser, "sink");
    g_autoptr(GstPad) output = gst_element_get_static_pad(tap->parser, "src");
    tap->to_parser = gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC));
    tap->from_parser = gst_object_ref_sink(gst_pad_new_from_template(template, "sink"));
    gst_pad_set_element_private(tap->from_parser, tap);
    gst_pad_set_chain_function(tap->from_parser, take_parsed);
    gst_pad_set_event_function(tap->from_parser, take_parsed_caps);
    gst_pad_link(tap->to_parser, input);
    gst_pad_link(output, tap->from_parser);
    gst_pad_set_active(tap->to_parser, TRUE);
    gst_pad_set_active(tap->from_parser, TRUE);
    gst_element_set_state(tap->parser, GST_STATE_PLAYING);
    gst_pad_push_event(tap->to_parser, gst_event_new_stream_start("tap"));
}

static gboolean says_how_to_parse(GQuark field, GValue *value, gpointer data)
{
    (void)value, (void)data;
    static const char *const names[] = { "stream-format", "alignment",          "codec_data",
                                         "framerate",     "pixel-aspect-ratio", NULL };
    return g_strv_contains(names, g_quark_to_string(field));
}

/* A container states the size that its video starts with, and the parser would keep to that. */
static void take_caps(SgTap *tap, GstCaps *caps)
{
    const Codec *codec = codec_of(caps);
    gst_caps_replace(&tap->given, caps);
    if (codec != tap->codec) {
        stop_parser(tap);
        tap->codec = codec;
        if (codec && codec->parser)
            start_parser(tap);
    }
    g_mutex_lock(&tap->lock);
    tap->has_video = codec && (tap->parser || !codec->parser);
    g_mutex_unlock(&tap->lock);
    if (!tap->parser)
        return;
    g_autoptr(GstCaps) plain = gst_caps_copy(caps);
    gst_structure_filter_and_map_in_place(gst_caps_get_structure(plain, 0), says_how_to_parse,
                                          NULL);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(tap->to_parser, gst_event_new_caps(plain));
    gst_pad_push_event(tap->to_parser, gst_event_new_segment(&segment));
}

/* After the first mark come segments, each with a mark and its length. */
static bool read_jpeg_size(const GstMapInfo *jpeg, int *width, int *height)
{
    for (gsize at = 2; at + JPEG_SIZE_END <= jpeg->size && jpeg->data[at] == JPEG_MARK;) {
        const guint8 *segment = jpeg->data + at;
        if (segment[1] >= JPEG_FIRST_FRAME && segment[1] <= JPEG_LAST_FRAME) {
            *height = segment[5] << 8 | segment[6];
            *width = segment[7] << 8 | segment[8];
            return *width && *height;
        }
        at += segment[1] == JPEG_MARK ? 1 : 2 + (gsize)(segment[2] << 8 | segment[3]);
    }
    return false;
}

/* What has no size is no picture. */
static void feed_jpeg(SgTap *tap, GstBuffer *buffer)
{
    GstMapInfo map;
    int width = 0, height = 0;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return;
    const bool has_size = read_jpeg_size(&map, &width, &height);
    gst_buffer_unmap(buffer, &map);
    if (!has_size)
        return;
    gst_caps_take(&tap->parsed, gst_caps_new_simple("image/jpeg", "width", G_TYPE_INT, width,
                                                    "height", G_TYPE_INT, height, "framerate",
                                                    GST_TYPE_FRACTION, 0, 1, NULL));
    send_packet(tap, buffer);
}

static gint64 duration_of(const GstCaps *caps, const GstBuffer *buffer)
{
    int frames = 0, seconds = 0;
    if (GST_BUFFER_DURATION(buffer) < 3600 * GST_SECOND && GST_BUFFER_DURATION(buffer))
        return (gint64)GST_BUFFER_DURATION(buffer);
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
    return frames > 0 ? GST_SECOND * seconds / frames : 0;
}

bool sg_tap_feed(SgTap *tap, GstCaps *caps, GstBuffer *buffer)
{
    if (caps != tap->given)
        take_caps(tap, caps);
    tap->stamp = GST_BUFFER_PTS(buffer);
    tap->duration = duration_of(caps, buffer);
    if (tap->parser)
        gst_pad_push(tap->to_parser,
                     gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 0, G_MAXSIZE));
    else if (tap->has_video)
        feed_jpeg(tap, buffer);
    return tap->has_had_key;
}

static gint compare_stamp(gconstpointer entry, gconstpointer stamp)
{
    return ((const Stamp *)entry)->stamp != *(const GstClockTime *)stamp;
}

/* A frame whose stamp is unknown is taken to be the next in a recording, and otherwise the latest.
 */
bool sg_tap_find_frame(SgTap *tap, GstClockTime stamp, guint64 dropped, int64_t *time)
{
    GQueue *stamps = &tap->stamps;
    g_mutex_lock(&tap->lock);
    const GList *found =
        GST_CLOCK_TIME_IS_VALID(stamp) ? g_queue_find_custom(stamps, &stamp, compare_stamp) : NULL;
    if (!found && stamps->length)
        found = tap->is_live
                    ? stamps->tail
                    : g_queue_peek_nth_link(stamps, (guint)MIN(dropped, stamps->length - 1));
    if (found)
        tap->place = MAX(tap->place, ((const Stamp *)found->data)->time);
    while (stamps->length && ((const Stamp *)stamps->head->data)->time <= tap->place)
        g_free(g_queue_pop_head(stamps));
    *time = tap->place;
    const bool has_video = tap->has_video;
    g_mutex_unlock(&tap->lock);
    return has_video;
}

SgTap *sg_tap_new(SgVideoStream *stream)
{
    SgTap *tap = g_new(SgTap, 1);
    *tap = (SgTap){ stream, .times.anchor = stream->next_time, .declared_keys_until = -1,
                    .place = stream->next_time };
    g_mutex_init(&tap->lock);
    return tap;
}

/* An outage is a gap in the times. */
void sg_tap_set_live(SgTap *tap, bool is_live)
{
    const SgVideoStream *stream = tap->stream;
    tap->stream->is_live = tap->is_live = is_live;
    if (is_live && stream->latest_us)
        tap->place = tap->times.anchor =
            stream->next_time + (g_get_monotonic_time() - stream->latest_us) * GST_USECOND;
}

void sg_tap_free(SgTap *tap)
{
    stop_parser(tap);
    if (tap->times.has_begun)
        sg_stream_break(tap->stream);
    gst_clear_caps(&tap->given);
    g_queue_clear_full(&tap->stamps, g_free);
    g_mutex_clear(&tap->lock);
    g_free(tap);
}
