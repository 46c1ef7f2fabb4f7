/* Choosing among a V4L2 camera's sizes, rates and formats. Left alone, v4l2src takes the largest
 * raw size, which USB often carries at only 5 frames a second. */
#include "nodes/video/reader.h"

enum {
    USUAL_RATE = 30
};

/* 25, less what a camera's clock may round away. */
static const double SMOOTH_RATE = 24.9;

/* The kinds that can be read, best first. */
static const char *const kinds[] = { "video/x-raw", "image/jpeg", "video/x-h264", "video/x-h265",
                                     "video/x-bayer" };

typedef struct Mode {
    GstStructure *fields;
    int width, height, kind;
    double rate;
} Mode;

static double rate_of(const GstStructure *fields)
{
    int n, d;
    return gst_structure_get_fraction(fields, "framerate", &n, &d) ? (double)n / d : 0;
}

/* Of its rates, it takes the nearest to 30, unless only a higher one is smooth. */
static Mode best_of(const GstStructure *offer, int kind)
{
    Mode mode = { .fields = gst_structure_copy(offer), .kind = kind };
    gst_structure_fixate_field_nearest_fraction(mode.fields, "framerate", USUAL_RATE, 1);
    if (rate_of(mode.fields) < SMOOTH_RATE && gst_structure_has_field(offer, "framerate")) {
        gst_structure_set_value(mode.fields, "framerate",
                                gst_structure_get_value(offer, "framerate"));
        gst_structure_fixate_field_nearest_fraction(mode.fields, "framerate", 1000, 1);
    }
    mode.rate = rate_of(mode.fields);
    gst_structure_fixate_field_nearest_int(mode.fields, "width", G_MAXINT);
    gst_structure_fixate_field_nearest_int(mode.fields, "height", G_MAXINT);
    gst_structure_get_int(mode.fields, "width", &mode.width);
    gst_structure_get_int(mode.fields, "height", &mode.height);
    return mode;
}

/* The largest of the smooth ones, or else of the fastest. */
static bool is_better(const Mode *a, const Mode *b)
{
    const double a_rate = MIN(a->rate, SMOOTH_RATE), b_rate = MIN(b->rate, SMOOTH_RATE);
    const gint64 a_area = (gint64)a->width * a->height, b_area = (gint64)b->width * b->height;
    return a_rate != b_rate   ? a_rate > b_rate
           : a_area != b_area ? a_area > b_area
                              : a->kind < b->kind;
}

char *sg_camera_choose_mode(GstElement *camera, GstElement *filter)
{
    if (gst_element_set_state(camera, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE)
        return NULL;
    g_autoptr(GstPad) pad = gst_element_get_static_pad(camera, "src");
    g_autoptr(GstCaps) offers = gst_pad_query_caps(pad, NULL);
    Mode best = { 0 };
    for (guint i = 0; i < gst_caps_get_size(offers); i++) {
        const GstStructure *offer = gst_caps_get_structure(offers, i);
        const bool is_plain = gst_caps_features_is_equal(gst_caps_get_features(offers, i),
                                                         GST_CAPS_FEATURES_MEMORY_SYSTEM_MEMORY);
        for (int kind = 0; is_plain && kind < SG_COUNT(kinds); kind++) {
            if (!gst_structure_has_name(offer, kinds[kind]))
                continue;
            Mode mode = best_of(offer, kind);
            const bool wins = !best.fields || is_better(&mode, &best);
            gst_clear_structure(wins ? &best.fields : &mode.fields);
            best = wins ? mode : best;
        }
    }
    if (!best.fields)
        return NULL;
    g_autoptr(GstCaps) chosen = gst_caps_new_full(best.fields, NULL);
    g_object_set(filter, "caps", chosen, NULL);
    return g_strdup_printf("%dx%d at %.4g fps, as %s", best.width, best.height, best.rate,
                           kinds[best.kind]);
}
