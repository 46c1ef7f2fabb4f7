/* The built-in nodes that lead from one format to another with the picture's meaning intact. */
#include "core/graph/advice.h"

#include <stdio.h>
#include <string.h>

#define FORMAT(name) SG_FORMAT_BIT(SG_FORMAT_##name)

enum {
    MOST_STEPS = 4
};

typedef struct Route {
    char steps[MOST_STEPS][80];
    int count;
    bool loses_colour;
} Route;

static void add_step(Route *route, const char *type, const char *params)
{
    snprintf(route->steps[route->count++], sizeof(*route->steps), "%s %s node%s%s%s",
             strchr("aeiou", *type) ? "an" : "a", type, *params ? " with \"" : "", params,
             *params ? "\"" : "");
}

static bool loses_colour(const SgFormatInfo *from, const SgFormatInfo *to)
{
    return from->model != SG_COLOR_GRAY && to->model == SG_COLOR_GRAY;
}

/* Any loss outweighs all the changes that lose nothing. Floats have no range that would say how to
 * make 16 bits of them. */
static int cost_of(const SgFormatInfo *from, const SgFormatInfo *to)
{
    const bool loses_depth = to->sample_bytes < from->sample_bytes;
    return 256 * loses_colour(from, to) + 32 * loses_depth * to->sample_bytes +
           16 * (to->chroma_shift_x > from->chroma_shift_x) +
           8 * (to->n_channels < from->n_channels) + 4 * (to->sample_bytes != from->sample_bytes) +
           2 * (to->n_channels != from->n_channels) +
           (to->model == SG_COLOR_LAB || to->model == SG_COLOR_HSV);
}

static SgFormat nearest_image_format(const SgFormatInfo *from, uint64_t taken)
{
    SgFormat best = SG_FORMAT_NONE;
    for (SgFormat format = SG_FORMAT_GRAY8; sg_format_is_image(format); format++) {
        const SgFormatInfo *to = taken & SG_FORMAT_BIT(format) ? sg_format_info(format) : NULL;
        if (to && (!best || cost_of(from, to) < cost_of(from, sg_format_info(best))))
            best = format;
    }
    return best;
}

/* convert would keep the high byte, which is next to nothing of a picture of 10 or 12 bits. */
static void lead_to_image(Route *route, SgFormat given, uint64_t taken)
{
    const SgFormatInfo *from = sg_format_info(given);
    if (!(taken & SG_FORMAT_BIT(given)) &&
        sg_format_info(nearest_image_format(from, taken))->sample_bytes < from->sample_bytes) {
        add_step(route, "to-8bit", "");
        given = from->model == SG_COLOR_GRAY ? SG_FORMAT_GRAY8 : SG_FORMAT_RGB;
        from = sg_format_info(given);
    }
    if (taken & SG_FORMAT_BIT(given))
        return;
    const SgFormatInfo *to = sg_format_info(nearest_image_format(from, taken));
    char params[48];
    route->loses_colour = loses_colour(from, to);
    snprintf(params, sizeof(params), "format: %s%s", to->name,
             from->model == SG_COLOR_YUV && route->loses_colour ? ", range: full" : "");
    add_step(route, "convert", params);
}

static void lead_from_image(Route *route, SgFormat given, const SgPort *port)
{
    const uint64_t taken = port->formats;
    const bool needs_mask = port->flags & SG_PORT_MASK || taken == FORMAT(TABLE);
    if (port->flags & SG_PORT_GEOMETRY)
        return;
    if (needs_mask) {
        lead_to_image(route, given, FORMAT(GRAY8));
        route->loses_colour = false;
        add_step(route, "binarize", "");
        if (taken == FORMAT(TABLE))
            add_step(route, "blobs", "");
    } else if (taken & SG_ANY_IMAGE) {
        lead_to_image(route, given, taken);
    } else if (taken == FORMAT(HISTOGRAM) || taken == FORMAT(SCALAR)) {
        lead_to_image(route, given, FORMAT(GRAY8));
        add_step(route, "histogram", "");
        if (taken == FORMAT(SCALAR))
            add_step(route, "threshold", "");
    } else if (taken == FORMAT(TENSOR)) {
        add_step(route, "tensor", "");
    }
}

SgLabel sg_advise_converter(uint64_t given, const SgPort *port)
{
    Route route = { 0 };
    if (given & SG_ANY_IMAGE)
        lead_from_image(&route, (SgFormat)__builtin_ctzll(given & SG_ANY_IMAGE), port);
    else if (given == FORMAT(HISTOGRAM) && port->formats == FORMAT(SCALAR))
        add_step(&route, "threshold", "");
    else if (given == FORMAT(TABLE) && port->flags & SG_PORT_CONDITION)
        add_step(&route, "expr", "value: count(in) > 0");
    SgLabel advice = { "" };
    for (int i = 0; i < route.count; i++) {
        const size_t used = strlen(advice.text);
        snprintf(advice.text + used, sizeof(advice.text) - used, "%s%s%s",
                 i                    ? ", then "
                 : route.loses_colour ? "; it takes no colour, so if that may go, put "
                                      : "; put ",
                 route.steps[i], i + 1 == route.count ? " between them" : "");
    }
    return advice;
}
