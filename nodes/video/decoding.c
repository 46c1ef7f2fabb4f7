/* Getting from whatever a decoder gives to frames that the reader takes. */
#include "nodes/video/reader.h"

#define CUDA_CAPS \
    "video/x-raw(" SG_CUDA_FEATURE "), format=(string){ NV12, I420, RGB, BGR, RGBA, BGRA }"

/* An element that turns frames which videoconvert cannot read into ones that it can. */
typedef struct Bridge {
    const char *caps, *element, *package;
} Bridge;

static const Bridge bridges[] = {
    { "video/x-raw(memory:NVMM)", "nvvidconv", "nvidia-l4t-gstreamer" },
    { "video/x-raw(memory:NVMM)", "nvvideoconvert", "DeepStream" },
    { "video/x-raw(memory:CUDAMemory)", "cudadownload", "gstreamer1.0-plugins-bad" },
    { "video/x-raw(memory:GLMemory)", "gldownload", "gstreamer1.0-gl" },
    { "video/x-bayer", "bayer2rgb", "gstreamer1.0-plugins-bad" },
    { "image/jpeg", "jpegdec", "gstreamer1.0-plugins-good" },
};

static bool can_be(const GstCaps *caps, const char *kind)
{
    g_autoptr(GstCaps) wanted = gst_caps_from_string(kind);
    return gst_caps_can_intersect(caps, wanted);
}

static const Bridge *find_bridge(const GstCaps *caps, bool installed)
{
    for (const Bridge *bridge = bridges; bridge < bridges + SG_COUNT(bridges); bridge++) {
        g_autoptr(GstElementFactory) factory = gst_element_factory_find(bridge->element);
        if (can_be(caps, bridge->caps) && (factory || !installed))
            return bridge;
    }
    return NULL;
}

static bool has_media_type(const GstCaps *caps, const char *prefix)
{
    return gst_caps_get_size(caps) &&
           g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(caps, 0)), prefix);
}

static GstPadProbeReturn note_orientation(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    SgDecoding *decoding = data;
    GstTagList *tags;
    const char *orientation;
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_TAG)
        return GST_PAD_PROBE_OK;
    gst_event_parse_tag(info->data, &tags);
    if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &orientation))
        g_atomic_int_set(&decoding->is_turned, !g_str_equal(orientation, "rotate-0"));
    return GST_PAD_PROBE_OK;
}

/* Bytes that have only been recognised as JPEG are not yet divided into frames. */
static bool has_jpeg_frames(GstPad *pad, const GstCaps *caps)
{
    return has_media_type(caps, "image/jpeg") &&
           (gst_structure_has_field(gst_caps_get_structure(caps, 0), "width") ||
            (GST_IS_ELEMENT(GST_OBJECT_PARENT(pad)) &&
             sg_element_is(GST_PAD_PARENT(pad), "multipartdemux")));
}

/* With no decoder, nothing else waits for a key frame. */
static GstPadProbeReturn feed_tap(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    SgDecoding *decoding = data;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    const bool is_list = info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST;
    bool has_had_key = false;
    for (guint i = 0; caps && i < (is_list ? gst_buffer_list_length(info->data) : 1); i++)
        has_had_key = sg_tap_feed(decoding->tap, caps,
                                  is_list ? gst_buffer_list_get(info->data, i) : info->data);
    return has_had_key || !decoding->only_stream ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

/* The tap comes before any gate, at the first pad that has whole pictures. */
static void try_tapping(SgDecoding *decoding, GstPad *pad, const GstCaps *caps)
{
    if (!decoding->tap || !sg_tap_takes(caps) ||
        (has_media_type(caps, "image/jpeg") && !has_jpeg_frames(pad, caps)) ||
        !g_atomic_int_compare_and_exchange(&decoding->is_tapped, false, true))
        return;
    gst_pad_add_probe(pad, SG_ANY_BUFFER, feed_tap, decoding, NULL);
    g_atomic_int_set(&decoding->gives_packets, decoding->only_stream);
}

/* Sound needs no decoder, because it is ignored, and Bayer frames have none. */
static gboolean needs_decoding(GstElement *decoder, GstPad *ghost, GstCaps *caps, gpointer data)
{
    (void)decoder;
    SgDecoding *decoding = data;
    if (has_media_type(caps, "audio/"))
        return FALSE;
    /* No event passes the ghost until it is exposed, which is too late to choose a route. */
    g_autoptr(GstPad) target =
        GST_IS_GHOST_PAD(ghost) ? gst_ghost_pad_get_target(GST_GHOST_PAD(ghost)) : NULL;
    GstPad *pad = target ? target : ghost;
    g_assert(pad);
    if (decoding->turns_upright)
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_orientation, data, NULL);
    try_tapping(decoding, pad, caps);
    return !g_atomic_int_get(&decoding->gives_packets) && !has_media_type(caps, "video/x-bayer") &&
           !(decoding->takes_jpeg && has_jpeg_frames(pad, caps));
}

/* Passes over a decoder whose frames are out of our reach, so that the next in rank is tried. */
static gint select_decoder(GstElement *decoder, GstPad *pad, GstCaps *caps,
                           GstElementFactory *factory, gpointer data)
{
    (void)decoder, (void)pad, (void)caps, (void)data;
    if (!sg_factory_decodes_video(factory))
        return SG_AUTOPLUG_TRY;
    for (const GList *item = gst_element_factory_get_static_pad_templates(factory); item;
         item = item->next) {
        GstStaticPadTemplate *template = item->data;
        g_autoptr(GstCaps) given = gst_static_pad_template_get_caps(template);
        if (template->direction == GST_PAD_SRC &&
            (can_be(given, "video/x-raw") || find_bridge(given, true)))
            return SG_AUTOPLUG_TRY;
    }
    return SG_AUTOPLUG_SKIP;
}

const GstCaps *sg_probe_caps(const GstPadProbeInfo *info)
{
    GstCaps *caps = NULL;
    if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS)
        gst_event_parse_caps(info->data, &caps);
    return caps;
}

void sg_probe_set_colorimetry(GstPadProbeInfo *info, const GstCaps *caps, const char *colorimetry)
{
    g_autoptr(GstCaps) changed = gst_caps_copy(caps);
    gst_caps_set_simple(changed, "colorimetry", G_TYPE_STRING, colorimetry, NULL);
    gst_event_unref(info->data);
    info->data = gst_event_new_caps(changed);
}

/* GStreamer guesses BT.709 for large frames that do not name their matrix. We take BT.601 at every
 * size, as ffmpeg does. */
static GstPadProbeReturn complete_colorimetry(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad, (void)data;
    const GstCaps *caps = sg_probe_caps(info);
    GstVideoInfo video;
    if (!caps)
        return GST_PAD_PROBE_OK;
    if (!gst_video_info_from_caps(&video, caps) || !GST_VIDEO_INFO_IS_YUV(&video))
        return GST_PAD_PROBE_OK;
    GstVideoColorimetry said = { 0 };
    const char *text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
    if (text)
        gst_video_colorimetry_from_string(&said, text);
    if (said.matrix && said.range)
        return GST_PAD_PROBE_OK;
    said.matrix = said.matrix ? said.matrix : GST_VIDEO_COLOR_MATRIX_BT601;
    said.range = said.range ? said.range : GST_VIDEO_COLOR_RANGE_16_235;
    g_autofree char *complete = gst_video_colorimetry_to_string(&said);
    sg_probe_set_colorimetry(info, caps, complete);
    return GST_PAD_PROBE_OK;
}

/* videoconvert's 8-bit way from 4:4:4 to RGB is up to 6 levels too dark. Its 16-bit one is not. */
static GstElement *make_widener(void)
{
    GstElement *bin = gst_parse_bin_from_description(
        "videoconvert ! capsfilter caps=video/x-raw,format=Y444_16LE", TRUE, NULL);
    g_autoptr(GstPad) sink = bin ? gst_element_get_static_pad(bin, "sink") : NULL;
    if (sink)
        gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, complete_colorimetry, NULL,
                          NULL);
    return bin;
}

static bool is_444(const GstCaps *caps)
{
    g_autoptr(GstCaps) full_chroma =
        gst_caps_from_string("video/x-raw, format={ Y444, NV24, v308, IYU2 }");
    return gst_caps_is_subset(caps, full_chroma);
}

static bool link_through(GstElement *element, GstPad *pad, GstElement *next)
{
    if (!element || !gst_bin_add(GST_BIN(GST_OBJECT_PARENT(next)), element))
        return false;
    g_autoptr(GstPad) sink = gst_element_get_static_pad(element, "sink");
    return gst_element_link(element, next) && gst_element_sync_state_with_parent(element) &&
           gst_pad_link(pad, sink) == GST_PAD_LINK_OK;
}

static bool sink_takes(const SgDecoding *decoding, const GstCaps *given)
{
    if (g_atomic_int_get(&decoding->gives_packets))
        return true;
    return !g_atomic_int_get(&decoding->is_turned) &&
           ((decoding->takes_cuda && can_be(given, CUDA_CAPS)) ||
            (decoding->nvmm_route != SG_NVMM_THROUGH_HOST && can_be(given, SG_NVMM_CAPS)) ||
            has_media_type(given, "image/jpeg"));
}

static GstElement *make_repitcher(void)
{
    g_autoptr(GError) ignored = NULL;
    return gst_parse_bin_from_description(
        "nvvidconv bl-output=false ! capsfilter caps=\"video/x-raw(" SG_NVMM_FEATURE ")\"", TRUE,
        &ignored);
}

/* A decoder may yet fall back to system memory, so the sink takes that too. */
static bool link_to_sink(const SgDecoding *decoding, GstPad *pad, const GstCaps *given)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(decoding->pipeline), SG_SINK);
    g_autoptr(GstPad) input = gst_element_get_static_pad(sink, "sink");
    g_autoptr(GstPad) converted = gst_pad_get_peer(input);
    g_autoptr(GstCaps) taken = gst_caps_from_string(
        CUDA_CAPS "; " SG_NVMM_CAPS "; image/jpeg; video/x-raw, format=(string)" SG_READER_FORMATS
                  "; video/x-h264, alignment=au; video/x-h265, alignment=au");
    gst_app_sink_set_caps(GST_APP_SINK(sink), taken);
    gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, complete_colorimetry, NULL, NULL);
    if (has_media_type(given, "image/jpeg"))
        sg_gate_add(pad, NULL, decoding->withheld, (SgFreshness){ 0 });
    if (!gst_pad_unlink(converted, input))
        return false;
    return decoding->nvmm_route == SG_NVMM_REPITCHED && sg_caps_are_nvmm(given)
               ? link_through(make_repitcher(), pad, sink)
               : gst_pad_link(pad, input) == GST_PAD_LINK_OK;
}

static bool link_to_converter(const SgDecoding *decoding, GstPad *pad, const GstCaps *given)
{
    g_autoptr(GstElement) converter =
        gst_bin_get_by_name(GST_BIN(decoding->pipeline), SG_CONVERTER);
    g_autoptr(GstPad) sink = gst_element_get_static_pad(converter, "sink");
    const Bridge *bridge = can_be(given, "video/x-raw") ? NULL : find_bridge(given, true);
    return bridge ? link_through(gst_element_factory_make(bridge->element, NULL), pad, converter)
           : is_444(given) ? link_through(make_widener(), pad, converter)
                           : gst_pad_link(pad, sink) == GST_PAD_LINK_OK;
}

static void link_video(GstElement *decoder, GstPad *pad, gpointer data)
{
    SgDecoding *decoding = data;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    g_autoptr(GstCaps) possible = gst_pad_query_caps(pad, NULL);
    const GstCaps *given = caps ? caps : possible;
    if (decoding->linked ||
        !(has_media_type(given, "video/") || has_media_type(given, "image/jpeg")))
        return;
    decoding->linked = sink_takes(decoding, given) ? link_to_sink(decoding, pad, given)
                                                   : link_to_converter(decoding, pad, given);
    if (decoding->linked)
        return;
    g_autofree char *text = gst_caps_to_string(given);
    const Bridge *missing = find_bridge(given, true) ? NULL : find_bridge(given, false);
    if (missing)
        GST_ELEMENT_ERROR(decoder, CORE, MISSING_PLUGIN,
                          ("%s needs the element %s; install %s", missing->caps, missing->element,
                           missing->package),
                          (NULL));
    else
        GST_ELEMENT_ERROR(decoder, CORE, PAD, ("no element converts frames of %s", text), (NULL));
}

/* Without this, nothing would ever reach the sink, and not even the end of the stream. */
static void require_video(GstElement *decoder, gpointer decoding)
{
    if (!((const SgDecoding *)decoding)->linked)
        GST_ELEMENT_ERROR(decoder, CORE, PAD, ("there is no video in it"), (NULL));
}

void sg_decoding_connect(SgDecoding *decoding, GstElement *pipeline)
{
    g_autoptr(GstElement) decoder = gst_bin_get_by_name(GST_BIN(pipeline), SG_DECODEBIN);
    g_autoptr(GstElement) converter = gst_bin_get_by_name(GST_BIN(pipeline), SG_CONVERTER);
    g_autoptr(GstPad) sink = gst_element_get_static_pad(converter, "sink");
    decoding->pipeline = pipeline;
    sg_choice_connect(decoder, decoding);
    g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(needs_decoding), decoding);
    g_signal_connect(decoder, "autoplug-select", G_CALLBACK(select_decoder), NULL);
    g_signal_connect(decoder, "pad-added", G_CALLBACK(link_video), decoding);
    g_signal_connect(decoder, "no-more-pads", G_CALLBACK(require_video), decoding);
    gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, complete_colorimetry, NULL, NULL);
}
