/* RTP carries a picture in fragments of some 1,400 bytes. GStreamer takes each through several
 * elements and a second thread, to put late ones in order, which is most of what a camera costs
 * when nothing decodes it. Over TCP none is late, so the fragments of a unit are joined as they
 * come. */
#include "nodes/video/reader.h"

enum {
    RTP_HEADER = 12,
    RTP_PLAIN = 0x80, /* version 2, with no padding, extension or list of sources */
    RTP_MARKER = 0x80,
    H264_FRAGMENT = 28,
    H265_FRAGMENT = 49,
    LAST_FRAGMENT = 0x40,
    FIRST_FRAGMENT = 0x80,
    MOST_JOINED_BYTES = 1 << 20,
};

typedef struct Joiner {
    GstBuffer *first;   /* or NULL if nothing waits */
    GByteArray *joined; /* its bytes, and the data of the fragments after it */
    guint16 expected;   /* the number of the next packet */
    guint16 lowering;   /* of the numbers, so that only lost packets leave gaps in them */
    bool is_passing_on;
} Joiner;

/* Of all that comes before a fragment's data, and ends with its flags. 0 for any other packet. */
static guint header_length(GstPad *pad, const GstMapInfo *packet)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    const GstStructure *fields = caps ? gst_caps_get_structure(caps, 0) : NULL;
    if (!fields || !gst_structure_has_name(fields, "application/x-rtp") ||
        packet->size < RTP_HEADER + 3 || packet->data[0] != RTP_PLAIN)
        return 0;
    const char *encoding = gst_structure_get_string(fields, "encoding-name");
    const guint8 type = packet->data[RTP_HEADER];
    return !g_strcmp0(encoding, "H264") && (type & 31) == H264_FRAGMENT        ? RTP_HEADER + 2
           : !g_strcmp0(encoding, "H265") && (type >> 1 & 63) == H265_FRAGMENT ? RTP_HEADER + 3
                                                                               : 0;
}

static GstFlowReturn pass_on(Joiner *joiner, GstPad *pad)
{
    if (!joiner->first)
        return GST_FLOW_OK;
    GstBuffer *buffer = gst_buffer_new_memdup(joiner->joined->data, joiner->joined->len);
    gst_buffer_copy_into(buffer, joiner->first, GST_BUFFER_COPY_METADATA, 0, G_MAXSIZE);
    gst_clear_buffer(&joiner->first);
    joiner->is_passing_on = true;
    const GstFlowReturn result = gst_pad_chain(pad, buffer);
    joiner->is_passing_on = false;
    return result;
}

static GstFlowReturn take(Joiner *joiner, GstPad *pad, GstBuffer *buffer, const GstMapInfo *packet)
{
    const guint header = header_length(pad, packet);
    const guint8 flags = header ? packet->data[header - 1] : FIRST_FRAGMENT | LAST_FRAGMENT;
    const guint16 number = GST_READ_UINT16_BE(packet->data + 2);
    GByteArray *joined = joiner->joined;
    GstFlowReturn result = GST_FLOW_OK;
    if (joiner->first && !(flags & FIRST_FRAGMENT) && number == joiner->expected &&
        joined->len < MOST_JOINED_BYTES) {
        g_byte_array_append(joined, packet->data + header, (guint)packet->size - header);
        joined->data[1] |= packet->data[1] & RTP_MARKER;
        joined->data[header - 1] |= flags & LAST_FRAGMENT;
        joiner->lowering++;
    } else {
        result = pass_on(joiner, pad);
        joiner->first = gst_buffer_ref(buffer);
        g_byte_array_append(g_byte_array_set_size(joined, 0), packet->data, (guint)packet->size);
        GST_WRITE_UINT16_BE(joined->data + 2, (guint16)(number - joiner->lowering));
    }
    joiner->expected = (guint16)(number + 1);
    return result == GST_FLOW_OK && flags & LAST_FRAGMENT ? pass_on(joiner, pad) : result;
}

/* Datagrams come from an element of their own, and what TCP brings from a pad that has none. */
static GstPadProbeReturn join(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Joiner *joiner = data;
    GstBuffer *buffer = info->data;
    GstMapInfo packet;
    if (joiner->is_passing_on || gst_buffer_get_size(buffer) < RTP_HEADER)
        return GST_PAD_PROBE_OK;
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    if (!peer || GST_OBJECT_PARENT(peer) || !gst_buffer_map(buffer, &packet, GST_MAP_READ))
        return GST_PAD_PROBE_OK;
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = take(joiner, pad, buffer, &packet);
    gst_buffer_unmap(buffer, &packet);
    gst_buffer_unref(buffer);
    return GST_PAD_PROBE_HANDLED;
}

static void free_joiner(gpointer data)
{
    Joiner *joiner = data;
    gst_clear_buffer(&joiner->first);
    g_byte_array_unref(joiner->joined);
    g_free(joiner);
}

static void watch_pad(GstElement *manager, GstPad *pad, gpointer data)
{
    (void)manager, (void)data;
    if (g_str_has_prefix(GST_OBJECT_NAME(pad), "recv_rtp_sink"))
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, join,
                          g_memdup2(&(Joiner){ .joined = g_byte_array_new() }, sizeof(Joiner)),
                          free_joiner);
}

void sg_fragments_join(GstElement *element)
{
    if (sg_element_is(element, "rtpbin"))
        g_signal_connect(element, "pad-added", G_CALLBACK(watch_pad), NULL);
}
