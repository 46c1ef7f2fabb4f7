/* Noticing lost packets. GStreamer's depayloaders and its demuxer for transport streams pass on
 * what is left, and do not say which picture has a hole. */
#include <string.h>

#include "nodes/video/reader.h"

enum {
    RTP_HEADER = 12,
    RTP_MOST_REORDERED = 100, /* a depayloader ignores a packet that is up to so many late */
    TS_PACKET = 188,
    TS_SYNC = 0x47,
    TS_STREAMS = 1 << 13,
};

typedef struct Rtp {
    bool started, ended_picture;
    guint16 number;
    guint32 stamp;
    GstClockTime time;
} Rtp;

/* The depayloader marks the break itself. */
static void note_rtp_packet(Rtp *last, GstElement *depayloader, GstBuffer *packet)
{
    _Alignas(guint32) guint8 header[RTP_HEADER];
    if (gst_buffer_extract(packet, 0, header, sizeof(header)) < sizeof(header))
        return;
    const Rtp now = { true, header[1] >> 7, GST_READ_UINT16_BE(header + 2),
                      GST_READ_UINT32_BE(header + 4), GST_BUFFER_PTS(packet) };
    const gint16 step = (gint16)(now.number - last->number);
    if (last->started && step <= 0 && step > -RTP_MOST_REORDERED)
        return;
    if (last->started && step != 1 && (!last->ended_picture || now.stamp == last->stamp)) {
        g_autoptr(GstPad) output = gst_element_get_static_pad(depayloader, "src");
        GstStructure *fields =
            gst_structure_new(SG_LOSS_EVENT, "until", G_TYPE_UINT64, last->time, NULL);
        gst_pad_push_event(output, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields));
    }
    *last = now;
}

/* For each stream that is video: its next counter, above 16. */
typedef struct Counters {
    guint8 next[TS_STREAMS];
} Counters;

static bool misses_ts_packet(Counters *counters, const guint8 packet[TS_PACKET])
{
    guint8 *next = &counters->next[(packet[1] << 8 | packet[2]) % TS_STREAMS];
    const bool has_payload = packet[3] & 0x10, has_field = packet[3] & 0x20 && packet[4];
    const int payload = packet[3] & 0x20 ? 5 + packet[4] : 4, counter = packet[3] & 15;
    const bool starts_video = packet[1] & 0x40 && payload + 4 <= TS_PACKET &&
                              !memcmp(packet + payload, "\0\0\1", 3) &&
                              packet[payload + 3] >> 4 == 0xe;
    if (!has_payload || !(*next || starts_video))
        return false;
    const bool is_announced = has_field && packet[5] & 0x80,
               misses = *next && *next != 16 + counter && !is_announced;
    *next = (guint8)(16 + (counter + 1) % 16);
    return misses;
}

static GstPadProbeReturn mark_break(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)data;
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST) {
        info->data = gst_buffer_list_make_writable(info->data);
        GST_BUFFER_FLAG_SET(gst_buffer_list_get_writable(info->data, 0), GST_BUFFER_FLAG_DISCONT);
    } else {
        info->data = gst_buffer_make_writable(info->data);
        GST_BUFFER_FLAG_SET(info->data, GST_BUFFER_FLAG_DISCONT);
    }
    return GST_PAD_PROBE_REMOVE;
}

/* The picture that the demuxer holds may lack its end. */
static GstPadProbeReturn drop_before_break(GstPad *pad, GstPadProbeInfo *info, gpointer has_dropped)
{
    if (*(bool *)has_dropped)
        return mark_break(pad, info, NULL);
    *(bool *)has_dropped = true;
    return GST_PAD_PROBE_DROP;
}

static gboolean mark_next_buffer(GstElement *demuxer, GstPad *pad, gpointer data)
{
    (void)demuxer, (void)data;
    gst_pad_add_probe(pad, SG_ANY_BUFFER, drop_before_break, g_new0(bool, 1), g_free);
    return TRUE;
}

/* Only datagrams get lost, and each holds whole packets. */
static void note_datagram(Counters *counters, GstElement *demuxer, GstBuffer *datagram)
{
    GstMapInfo map;
    if (!gst_buffer_map(datagram, &map, GST_MAP_READ))
        return;
    bool misses = false;
    for (gsize at = 0; map.size % TS_PACKET == 0 && at < map.size && map.data[at] == TS_SYNC;
         at += TS_PACKET)
        misses |= misses_ts_packet(counters, map.data + at);
    if (map.size % TS_PACKET || (map.size && *map.data != TS_SYNC))
        *counters = (Counters){ 0 };
    gst_buffer_unmap(datagram, &map);
    if (misses)
        gst_element_foreach_src_pad(demuxer, mark_next_buffer, NULL);
}

static GstPadProbeReturn watch_packets(GstPad *pad, GstPadProbeInfo *info, gpointer state)
{
    GstElement *element = GST_PAD_PARENT(pad);
    const bool is_list = info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST;
    for (guint i = 0; i < (is_list ? gst_buffer_list_length(info->data) : 1); i++) {
        GstBuffer *packet = is_list ? gst_buffer_list_get(info->data, i) : info->data;
        if (sg_element_is(element, "tsdemux"))
            note_datagram(state, element, packet);
        else
            note_rtp_packet(state, element, packet);
    }
    return GST_PAD_PROBE_OK;
}

void sg_losses_watch(GstElement *element)
{
    const bool is_ts = sg_element_is(element, "tsdemux");
    if (is_ts || (sg_element_is(element, "rtp") && !sg_element_is(element, "rtpstreamdepay") &&
                  gst_element_factory_list_is_type(gst_element_get_factory(element),
                                                   GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER)))
        sg_element_probe(element, "sink", SG_ANY_BUFFER, watch_packets,
                         g_malloc0(is_ts ? sizeof(Counters) : sizeof(Rtp)));
}
