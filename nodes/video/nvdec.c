/* Setting up GStreamer's elements for NVDEC, the video decoder of NVIDIA's GPUs.
 *
 * They guess a stream's colours from its size, and take no notice of a full range. This
 * tags their frames as a software decoder's are, so that both give the same results. */
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>
#include <gst/gl/gl.h>

#include "nodes/video/reader.h"

enum {
    LENGTH_BYTES = 2,    /* before each unit of a stream's `codec_data` */
    AVCC_FIRST_UNIT = 6, /* there, for H.264 */
    HVCC_FIRST_LIST = 23,
    HVCC_LIST_HEADER = 3,
};

typedef struct Colours {
    GstH264NalParser *h264;
    GstH265Parser *h265;
    bool reads_h264, reads_h265, in_band;
    GstVideoColorimetry said; /* by the container or the parser */
    bool full_range;          /* by the latest sequence parameter set */
} Colours;

static void note_h264(Colours *colours, GstH264NalUnit *unit)
{
    GstH264SPS set;
    if (unit->type != GST_H264_NAL_SPS || gst_h264_parse_sps(unit, &set))
        return;
    colours->full_range =
        set.vui_parameters_present_flag && set.vui_parameters.video_full_range_flag;
    gst_h264_sps_clear(&set);
}

static void note_h265(Colours *colours, GstH265NalUnit *unit)
{
    GstH265SPS set;
    if (unit->type == GST_H265_NAL_VPS)
        gst_h265_parser_parse_nal(colours->h265, unit);
    else if (unit->type == GST_H265_NAL_SPS && !gst_h265_parse_sps(colours->h265, unit, &set, TRUE))
        colours->full_range =
            set.vui_parameters_present_flag && set.vui_params.video_full_range_flag;
}

/* The last unit of a frame has no end that can be seen, but that is never a parameter set. */
static void read_frame(Colours *colours, const GstMapInfo *map)
{
    GstH264NalUnit h264 = { 0 };
    GstH265NalUnit h265 = { 0 };
    while (colours->reads_h264 &&
           !gst_h264_parser_identify_nalu(colours->h264, map->data, h264.offset + h264.size,
                                          map->size, &h264))
        note_h264(colours, &h264);
    while (colours->reads_h265 &&
           !gst_h265_parser_identify_nalu(colours->h265, map->data, h265.offset + h265.size,
                                          map->size, &h265))
        note_h265(colours, &h265);
}

static void read_codec_data(Colours *colours, const GstMapInfo *map)
{
    GstH264NalUnit h264;
    GstH265NalUnit h265 = { .offset = HVCC_FIRST_LIST };
    if (colours->reads_h264 &&
        !gst_h264_parser_identify_nalu_avc(colours->h264, map->data, AVCC_FIRST_UNIT, map->size,
                                           LENGTH_BYTES, &h264))
        note_h264(colours, &h264);
    while (colours->reads_h265 &&
           !gst_h265_parser_identify_nalu_hevc(colours->h265, map->data,
                                               h265.offset + h265.size + HVCC_LIST_HEADER,
                                               map->size, LENGTH_BYTES, &h265))
        note_h265(colours, &h265);
}

static void read_buffer(Colours *colours, GstBuffer *buffer)
{
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return;
    (colours->in_band ? read_frame : read_codec_data)(colours, &map);
    gst_buffer_unmap(buffer, &map);
}

static void read_caps(Colours *colours, const GstStructure *fields)
{
    const char *said = gst_structure_get_string(fields, "colorimetry");
    const GValue *codec_data = gst_structure_get_value(fields, "codec_data");
    if (!said || !gst_video_colorimetry_from_string(&colours->said, said))
        colours->said = (GstVideoColorimetry){ 0 };
    colours->reads_h264 = gst_structure_has_name(fields, "video/x-h264");
    colours->reads_h265 = gst_structure_has_name(fields, "video/x-h265");
    colours->full_range |= gst_structure_has_name(fields, "image/jpeg");
    colours->in_band = !codec_data;
    if (codec_data)
        read_buffer(colours, gst_value_get_buffer(codec_data));
}

static GstPadProbeReturn watch_input(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    Colours *colours = data;
    GstCaps *caps;
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
        if (colours->in_band && !GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_DELTA_UNIT))
            read_buffer(colours, info->data);
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
        gst_event_parse_caps(info->data, &caps);
        read_caps(colours, gst_caps_get_structure(caps, 0));
    }
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn tag_output(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    const Colours *colours = data;
    const GstCaps *caps = sg_probe_caps(info);
    if (!caps)
        return GST_PAD_PROBE_OK;
    GstVideoColorimetry tags = colours->said;
    if (!tags.range)
        tags.range =
            colours->full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
    g_autofree char *text = gst_video_colorimetry_to_string(&tags);
    sg_probe_set_colorimetry(info, caps, text);
    return GST_PAD_PROBE_OK;
}

static void free_colours(gpointer data)
{
    Colours *colours = data;
    gst_h264_nal_parser_free(colours->h264);
    gst_h265_parser_free(colours->h265);
    g_free(colours);
}

/* It would look for a screen that it has no use for, and print an error on a machine with none. */
static gpointer make_dummy_display(gpointer unused)
{
    (void)unused;
    g_autoptr(GstObject) display = gst_object_ref_sink(g_object_new(GST_TYPE_GL_DISPLAY, NULL));
    GstContext *context = gst_context_new(GST_GL_DISPLAY_CONTEXT_TYPE, FALSE);
    gst_context_set_gl_display(context, GST_GL_DISPLAY(display));
    return context;
}

void sg_nvdec_set_up(GstElement *decoder)
{
    /* A display has a thread, so all decoders share one. */
    static GOnce display = G_ONCE_INIT;
    gst_element_set_context(decoder, g_once(&display, make_dummy_display, NULL));
    g_autoptr(GstPad) sink = gst_element_get_static_pad(decoder, "sink");
    g_autoptr(GstPad) src = gst_element_get_static_pad(decoder, "src");
    Colours *colours = g_new0(Colours, 1);
    colours->h264 = gst_h264_nal_parser_new();
    colours->h265 = gst_h265_parser_new();
    g_object_set_data_full(G_OBJECT(decoder), "streamgraph-colours", colours, free_colours);
    gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      watch_input, colours, NULL);
    gst_pad_add_probe(src, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, tag_output, colours, NULL);
}
