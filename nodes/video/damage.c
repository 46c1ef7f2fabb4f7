#include "nodes/video/damage.h"

#include <string.h>

enum {
    SECTOR_BYTES = 512
};

typedef struct Watch {
    bool escapes_zeros; /* the codec is H.264 or H.265 */
    gint breaks;        /* in the input, that have not yet come out */
    bool started;
} Watch;

void sg_damage_post(GstElement *element, GstClockTime time)
{
    GstStructure *fields = gst_structure_new(SG_DAMAGE_MESSAGE, "time", G_TYPE_UINT64, time, NULL);
    gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
}

static void post_damage(GstPad *pad, GstBuffer *buffer)
{
    g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    const GstSegment *segment = NULL;
    if (event)
        gst_event_parse_segment(event, &segment);
    sg_damage_post(GST_PAD_PARENT(pad), segment && segment->format == GST_FORMAT_TIME
                                            ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME,
                                                                         GST_BUFFER_PTS(buffer))
                                            : GST_CLOCK_TIME_NONE);
}

/* These codecs never have three zeros in a row, except as padding, which comes before a start code
 * or at a frame's end. */
bool sg_damage_is_zeroed(const guint8 *bytes, gsize size)
{
    static const guint8 zeros[SECTOR_BYTES];
    const guint8 *const end = bytes + size, *const run = memmem(bytes, size, zeros, sizeof(zeros));
    if (!run)
        return false;
    const guint8 *after = run;
    while (after < end && !*after)
        after++;
    return after < end ? *after != 1 : run == bytes;
}

static GstPadProbeReturn watch_input(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Watch *watch = data;
    GstMapInfo map;
    if (info->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM) {
        GstCaps *caps;
        if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
            gst_event_parse_caps(info->data, &caps);
            const GstStructure *fields = gst_caps_get_structure(caps, 0);
            watch->escapes_zeros = gst_structure_has_name(fields, "video/x-h264") ||
                                   gst_structure_has_name(fields, "video/x-h265");
        }
        return GST_PAD_PROBE_OK;
    }
    if (GST_BUFFER_IS_DISCONT(info->data))
        g_atomic_int_inc(&watch->breaks);
    if (watch->escapes_zeros && gst_buffer_map(info->data, &map, GST_MAP_READ)) {
        if (sg_damage_is_zeroed(map.data, map.size))
            post_damage(pad, info->data);
        gst_buffer_unmap(info->data, &map);
    }
    return GST_PAD_PROBE_OK;
}

/* After a frame that it could not decode, a decoder marks the next as a break in the stream. */
static GstPadProbeReturn watch_output(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Watch *watch = data;
    if (GST_BUFFER_IS_DISCONT(info->data)) {
        if (g_atomic_int_get(&watch->breaks))
            g_atomic_int_add(&watch->breaks, -1);
        else if (watch->started)
            post_damage(pad, info->data);
    }
    watch->started = true;
    return GST_PAD_PROBE_OK;
}

void sg_damage_watch(GstPad *sink, GstPad *src)
{
    Watch *watch = g_new0(Watch, 1);
    gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      watch_input, watch, g_free);
    gst_pad_add_probe(src, GST_PAD_PROBE_TYPE_BUFFER, watch_output, watch, NULL);
}
