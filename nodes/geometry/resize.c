#include <math.h>

#include "kernels/resize/resize.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int width, height, max_pixels;
    SgFilter filter;
} Params;

enum {
    IMAGE,
    LIKE,
};

static int in_proportion(int length, int from, int to)
{
    const int64_t scaled = ((int64_t)length * to + from / 2) / from;
    return scaled < 1 ? 1 : scaled > INT32_MAX ? INT32_MAX : (int)scaled;
}

static int divided(int length, int divisor)
{
    return sg_max(length / divisor, 1);
}

static double common_divisor(double a, double b)
{
    while (b > 0) {
        const double rest = fmod(a, b);
        a = b, b = rest;
    }
    return a;
}

/* The picture keeps its size on paper, and pixels that are not square keep its displayed shape.
 * Square ones stay square, or a player would undo a stretch that was asked for. */
static void scale_density(SgShape *out, const SgShape *in, const Params *params)
{
    const bool stretched = params->width && params->height;
    const double across = (double)out->width / in->width, down = (double)out->height / in->height;
    if (in->flags & SG_SHAPE_DPI) {
        out->x_density = (float)((double)in->x_density * (params->width ? across : down));
        out->y_density = (float)((double)in->y_density * (params->height ? down : across));
    } else if (stretched && in->x_density > 0 && in->y_density > 0 &&
               in->x_density != in->y_density) {
        /* Whole numbers in their lowest terms become an exact fraction in a video's header. */
        const double x = (double)in->x_density * out->width * in->height,
                     y = (double)in->y_density * out->height * in->width;
        const double divisor = common_divisor(x, y);
        out->x_density = (float)(x / divisor);
        out->y_density = (float)(y / divisor);
    }
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const SgShape *in = setup->in[IMAGE];
    SgShape *out = &setup->out[0];
    const SgShape *like = setup->in[LIKE];
    const bool has_side = params->width || params->height;
    if ((like != NULL) + has_side + (params->max_pixels > 0) != 1)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "set width, height or both, or else max-pixels, or else wire like");
    int width = like ? like->width : params->width, height = like ? like->height : params->height;
    if (params->max_pixels) {
        int divisor = 1;
        while (divided(in->width, divisor) * divided(in->height, divisor) > params->max_pixels)
            divisor++;
        width = divided(in->width, divisor), height = divided(in->height, divisor);
    }
    *out = *in;
    out->width = width ? width : in_proportion(in->width, in->height, height);
    out->height = height ? height : in_proportion(in->height, in->width, width);
    SG_TRY(sg_shape_check(out, setup->error));
    scale_density(out, in, params);
    setup->is_view = !like && out->width == in->width && out->height == in->height;
    sg_place_derive(setup->out_place[0], out->width, out->height,
                    (SgTransform){ .scale_x = (double)in->width / out->width,
                                   .scale_y = (double)in->height / out->height });
    for (int plane = 0; plane < sg_planes_of(in); plane++) {
        const int pixel_bytes = sg_channels_at(in, plane) * sg_sample_bytes(sg_sample_of(in));
        sg_ask_range_scratch(setup, sg_resize_scratch_bytes(sg_width_at(in, plane),
                                                            sg_width_at(out, plane), pixel_bytes));
    }
    return SG_OK;
}

static SgResize args_of(const SgJob *job, int plane)
{
    const SgShape *shape = &job->in[IMAGE]->shape;
    return sg_resize_args(sg_plane_at(job->in[IMAGE], plane), sg_plane_at(job->out[0], plane),
                          sg_channels_at(shape, plane), sg_sample_of(shape),
                          ((const Params *)job->params)->filter);
}

static SgStatus run(const SgJob *job)
{
    for (int plane = 0; plane < sg_planes_of(&job->in[IMAGE]->shape); plane++) {
        const SgResize args = args_of(job, plane);
        SG_TRY(RUN_KERNEL(job, sg_resize, &args, args.resized));
    }
    return SG_OK;
}

#define FORMATS (SG_ANY_IMAGE & ~FORMAT(YUY2))

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMATS,
                .help = "Each plane and channel is resized alike" },
    [LIKE] = { .name = "like",
               .formats = SG_ANY_IMAGE,
               .flags = SG_PORT_OPTIONAL,
               .help = "An image whose size to take, in place of width and height" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = FORMATS, .help = "In the same format" },
};
static const char *const filters[] = {
    [SG_FILTER_NEAREST] = "nearest", [SG_FILTER_LINEAR] = "linear", [SG_FILTER_AREA] = "area", NULL
};
static const SgParam params[] = {
    { PARAM("width", INT, width), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 keeps the proportions" },
    { PARAM("height", INT, height), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 keeps the proportions" },
    { PARAM("max-pixels", INT, max_pixels), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_PIXELS,
      .help = "In place of those: divides both sides by the least whole number that leaves no more "
              "pixels than this" },
    { PARAM("filter", CHOICE, filter), .initial = "linear", .choices = filters,
      .help = "nearest suits masks and depth, and area shrinks without aliasing" },
};

const SgNodeType sg_node_resize = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "resize",
    .help = "Changes an image's size, as OpenCV's NEAREST_EXACT, LINEAR_EXACT or AREA",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
