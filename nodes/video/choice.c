/* Which decoders a stream is offered to, and in what order. */
#include "nodes/video/reader.h"

#define USUAL_FRAMES "bit-depth-luma=(uint)8, chroma-format=(string)4:2:0"

/* GstValueList would do, but decodebin's signal has the older type. */
G_GNUC_BEGIN_IGNORE_DEPRECATIONS

typedef enum Turn {
    TURN_NO_DECODER, /* a parser has to come before a decoder */
    TURN_FIRST,
    TURN_USUAL,
    TURN_LAST, /* it is tried only if nothing else is installed */
    TURN_NEVER,
} Turn;

static bool is_jetsons(GstElementFactory *factory)
{
    return g_str_has_prefix(GST_OBJECT_NAME(factory), "nvv4l2");
}

bool sg_factory_is_nvdec(GstElementFactory *factory)
{
    return sg_factory_decodes_video(factory) && g_str_has_prefix(GST_OBJECT_NAME(factory), "nv") &&
           !is_jetsons(factory);
}

static bool is_hardware(GstElementFactory *factory)
{
    return sg_factory_is_nvdec(factory) || is_jetsons(factory) ||
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_HARDWARE);
}

/* These standards fix every pixel. In older ones, decoders may round as they like. Frames other
 * than 8-bit 4:2:0 go through videoconvert, whose result depends on the decoder's layout. */
static bool decodes_exactly(const GstCaps *caps)
{
    g_autoptr(GstCaps) exact =
        gst_caps_from_string("video/x-h264, " USUAL_FRAMES "; video/x-h265, " USUAL_FRAMES);
    return gst_caps_can_intersect(caps, exact);
}

static Turn turn_of(GstElementFactory *factory, const GstCaps *caps, const SgDecoding *decoding)
{
    if (!sg_factory_decodes_video(factory))
        return TURN_NO_DECODER;
    if (!is_hardware(factory))
        return TURN_USUAL;
    if (decoding->choice != SG_DECODER_AUTO)
        return decoding->choice == SG_DECODER_GPU ? TURN_FIRST : TURN_NEVER;
    /* It claims Motion JPEG too, but decodes that only in a mode of its own. */
    if (is_jetsons(factory)) {
        const SgUnitFormat format = sg_unit_format_of(caps);
        return format.is_h264 || format.is_h265 ? TURN_USUAL : TURN_NEVER;
    }
    if (!sg_factory_is_nvdec(factory))
        return TURN_USUAL;
    return decoding->takes_cuda && decodes_exactly(caps) ? TURN_FIRST : TURN_LAST;
}

/* Only GStreamer's registry is consulted, so a plugin that is not chosen is never loaded. Returning
 * NULL keeps the order of their ranks. */
static GValueArray *sort_factories(GstElement *bin, GstPad *pad, GstCaps *caps,
                                   GValueArray *factories, gpointer decoding)
{
    (void)bin, (void)pad;
    GValueArray *sorted = g_value_array_new(factories->n_values);
    bool has_opinion = false;
    for (Turn turn = 0; turn <= TURN_NEVER; turn++) {
        for (guint i = 0; i < factories->n_values; i++) {
            if (turn_of(g_value_get_object(&factories->values[i]), caps, decoding) != turn)
                continue;
            has_opinion |= turn != TURN_NO_DECODER && turn != TURN_USUAL;
            if (turn != TURN_NEVER)
                g_value_array_append(sorted, &factories->values[i]);
        }
    }
    if (!has_opinion)
        g_clear_pointer(&sorted, g_value_array_free);
    return sorted;
}

G_GNUC_END_IGNORE_DEPRECATIONS

bool sg_choice_is_hardware(const GstCaps *caps, const SgDecoding *decoding)
{
    const char *codec = gst_structure_get_name(gst_caps_get_structure(caps, 0));
    g_autoptr(GstCaps) in_any_layout = gst_caps_new_empty_simple(codec);
    GList *decoders =
        gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL);
    bool found = decoding->takes_jpeg && g_str_equal(codec, "image/jpeg");
    for (const GList *each = decoders; each && !found; each = each->next) {
        const Turn turn = turn_of(each->data, caps, decoding);
        found = (turn == TURN_FIRST || (turn == TURN_USUAL && is_jetsons(each->data))) &&
                gst_element_factory_can_sink_any_caps(each->data, in_any_layout);
    }
    gst_plugin_feature_list_free(decoders);
    return found;
}

void sg_choice_connect(GstElement *decoder, SgDecoding *decoding)
{
    g_signal_connect(decoder, "autoplug-sort", G_CALLBACK(sort_factories), decoding);
}
