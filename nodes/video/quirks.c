/* Settings and workarounds for particular elements in the reader's pipeline. */
#include <string.h>

#include "nodes/video/reader.h"

enum {
    MOST_REPEATED_PULLS = 1000,
    MOST_BAD_JPEGS = 10, /* in a row; by default the first ends the stream */
};

/* qtdemux stops at the first keyframe whose stored time is past the movie's duration. That is too
 * early if an edit list leaves out the start, as `ffmpeg -ss -c copy` makes it do. With a duration
 * of 0, which means unknown, it goes by the edit list alone. */
static GstPadProbeReturn hide_movie_duration(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)data;
    static const struct {
        char start[9]; /* the box's size, type and version */
        gsize offset, bytes;
    } headers[] = { { "\0\0\0\x6cmvhd\0", 24, 4 }, { "\0\0\0\x78mvhd\1", 32, 8 } };
    GstMapInfo map;
    if (!gst_buffer_map(info->data, &map, GST_MAP_READ))
        return GST_PAD_PROBE_OK;
    gsize offset = 0, bytes = 0;
    for (int i = 0; i < SG_COUNT(headers); i++) {
        const guint8 *header = memmem(map.data, map.size, headers[i].start, sizeof(headers->start));
        if (header && memmem(map.data, map.size, "edts", 4)) {
            offset = (gsize)(header - map.data) + headers[i].offset;
            bytes = headers[i].bytes;
        }
    }
    const bool found = bytes && offset + bytes <= map.size;
    gst_buffer_unmap(info->data, &map);
    if (!found)
        return GST_PAD_PROBE_OK;
    info->data = gst_buffer_make_writable(info->data);
    gst_buffer_memset(info->data, offset, 0, bytes);
    return GST_PAD_PROBE_REMOVE;
}

/* qtdemux says that the range is limited, whatever the file says. These streams state their own. */
static GstPadProbeReturn forget_range(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)data;
    const GstCaps *caps = sg_probe_caps(info);
    GstVideoColorimetry said;
    if (!caps)
        return GST_PAD_PROBE_OK;
    const SgUnitFormat format = sg_unit_format_of(caps);
    const char *text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
    if ((format.is_h264 || format.is_h265) && text &&
        gst_video_colorimetry_from_string(&said, text)) {
        said.range = GST_VIDEO_COLOR_RANGE_UNKNOWN;
        g_autofree char *without = gst_video_colorimetry_to_string(&said);
        sg_probe_set_colorimetry(info, caps, without);
    }
    return GST_PAD_PROBE_OK;
}

static void watch_track(GstElement *demuxer, GstPad *pad, gpointer data)
{
    (void)demuxer, (void)data;
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, forget_range, NULL, NULL);
}

typedef struct Pulls {
    guint64 offset;
    guint repeats;
} Pulls;

static gboolean end_stream(GstElement *demuxer, GstPad *pad, gpointer data)
{
    (void)demuxer, (void)data;
    gst_pad_push_event(pad, gst_event_new_eos());
    return TRUE;
}

/* libav's demuxers, such as the one for GIF, may ask for the bytes after the last for ever. */
static GstPadProbeReturn end_endless_pulls(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Pulls *pulls = data;
    GstElement *demuxer = GST_PAD_PARENT(pad);
    pulls->repeats = info->offset == pulls->offset ? pulls->repeats + 1 : 0;
    pulls->offset = info->offset;
    if (pulls->repeats == MOST_REPEATED_PULLS &&
        !gst_element_foreach_src_pad(demuxer, end_stream, NULL))
        GST_ELEMENT_ERROR(demuxer, STREAM, DEMUX, ("it is damaged or cut short"), (NULL));
    if (pulls->repeats > MOST_REPEATED_PULLS)
        g_usleep(1000);
    return GST_PAD_PROBE_PASS;
}

/* A .y4m file has no matrix, and y4mdec guesses one. It also ignores the range in the header. */
static GstPadProbeReturn note_y4m_range(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)data;
    char header[256] = "";
    gst_buffer_extract(info->data, 0, header, sizeof(header) - 1);
    header[strcspn(header, "\n")] = '\0';
    g_object_set_data(G_OBJECT(GST_PAD_PARENT(pad)), "full-range",
                      GINT_TO_POINTER(strstr(header, "XCOLORRANGE=FULL") != NULL));
    return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn tag_y4m_colours(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)data;
    const GstCaps *caps = sg_probe_caps(info);
    if (!caps)
        return GST_PAD_PROBE_OK;
    const bool full = g_object_get_data(G_OBJECT(GST_PAD_PARENT(pad)), "full-range");
    sg_probe_set_colorimetry(info, caps, full ? "1:4:0:0" : "2:4:0:0");
    return GST_PAD_PROBE_OK;
}

typedef struct Relay {
    GstElement *pipeline;
    GstBus *to_parent;
    GThread *plugger; /* the thread in which decodebin adds and starts the element */
} Relay;

static GstBusSyncReply relay_message(GstBus *bus, GstMessage *message, gpointer data)
{
    (void)bus;
    const Relay *relay = data;
    if (message->type == GST_MESSAGE_ERROR && g_thread_self() != relay->plugger)
        gst_element_post_message(relay->pipeline, gst_message_ref(message));
    gst_bus_post(relay->to_parent, message);
    return GST_BUS_DROP;
}

static void free_relay(gpointer data)
{
    Relay *relay = data;
    gst_object_unref(relay->to_parent);
    g_free(relay);
}

/* decodebin discards an element's errors until shortly after it has started it. One with a thread
 * of its own may have failed by then, and the pipeline would wait for ever. */
static void keep_early_errors(GstElement *element, GstElement *pipeline)
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){ pipeline, gst_element_get_bus(element), g_thread_self() };
    g_autoptr(GstBus) bus =
        gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, NULL));
    gst_bus_set_sync_handler(bus, relay_message, relay, free_relay);
    gst_element_set_bus(element, bus);
}

static bool may_read_for_itself(GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory && sg_element_is(GST_ELEMENT_PARENT(element), "decodebin") &&
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER |
                                                         GST_ELEMENT_FACTORY_TYPE_PARSER);
}

void sg_quirks_apply(GstElement *element, GstElement *pipeline)
{
    if (may_read_for_itself(element))
        keep_early_errors(element, pipeline);
    if (sg_element_is(element, "multipartdemux")) {
        /* decodebin would wait for other streams until 8 MiB have come. */
        g_object_set(element, "single-stream", TRUE, NULL);
    } else if (sg_element_is(element, "jpegdec")) {
        g_object_set(element, "max-errors", MOST_BAD_JPEGS, NULL);
    } else if (sg_element_is(element, "qtdemux")) {
        sg_element_probe(element, "sink", GST_PAD_PROBE_TYPE_BUFFER, hide_movie_duration, NULL);
        g_signal_connect(element, "pad-added", G_CALLBACK(watch_track), NULL);
    } else if (sg_element_is(element, "avdemux_")) {
        sg_element_probe(element, "sink", GST_PAD_PROBE_TYPE_PULL | GST_PAD_PROBE_TYPE_BLOCK,
                         end_endless_pulls, g_new0(Pulls, 1));
    } else if (sg_element_is(element, "y4mdec")) {
        sg_element_probe(element, "sink", GST_PAD_PROBE_TYPE_BUFFER, note_y4m_range, NULL);
        sg_element_probe(element, "src", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, tag_y4m_colours,
                         NULL);
    }
#if SG_HAVE_GST_CUDA
    if (sg_factory_is_nvdec(gst_element_get_factory(element)))
        sg_nvdec_set_up(element);
#endif
}
