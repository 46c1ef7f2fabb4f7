#include <math.h>

#include "kernels/movers/movers.h"
#include "nodes/measure/blobs.h"

typedef struct Params {
    int min_area, max_area, max_blobs;
    SgNumbers ignore;
    SgMovers args; /* all that is the same for each frame */
} Params;

typedef struct State {
    double clock; /* the last frame's time, in whole ticks */
} State;

enum {
    MASK,
    IMAGE,
    LIKE,
};

enum {
    USUAL_SHARE = 2000, /* of the picture, for min-area */
};

static SgIgnoredEdge edge_between(const double *a, const double *b, const SgMovers *args)
{
    const double across = (double)args->mask.width / args->width,
                 down = (double)args->mask.height / args->height;
    const double *upper = a[1] < b[1] ? a : b, *lower = a[1] < b[1] ? b : a;
    const double rise = fmax((lower[1] - upper[1]) * down, 1e-6);
    return (SgIgnoredEdge){ (float)(upper[1] * down), (float)(lower[1] * down),
                            (float)(upper[0] * across),
                            (float)((lower[0] - upper[0]) * across / rise) };
}

/* A polygon ends with the list, or where its first point comes again. */
static SgStatus set_ignored(SgMovers *args, SgNumbers points, SgError *error)
{
    const int count = points.count / 2;
    if (count > SG_MOST_IGNORED_EDGES)
        return sg_error_set(error, SG_ERROR_GRAPH, "ignore has %d points, and the most is %d",
                            count, SG_MOST_IGNORED_EDGES);
    bool valid = sg_are_points(points);
    for (int first = 0, i = 0; valid && i < count; i++) {
        const double *start = points.items + 2 * first, *point = points.items + 2 * i;
        const bool returns = i > first && point[0] == start[0] && point[1] == start[1];
        const bool ends = returns || i + 1 == count;
        args->ignored[i] = edge_between(point, ends ? start : point + 2, args);
        args->polygon_ends |= (uint64_t)ends << i;
        valid = !ends || i - first - returns >= 2;
        first = ends ? i + 1 : first;
    }
    args->n_ignored = count;
    return valid ? SG_OK
                 : sg_error_set(error, SG_ERROR_GRAPH,
                                "ignore takes a polygon of three or more points, such as "
                                "[[0, 0], [90, 0], [0, 60]]");
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *mask = setup->in[MASK], *image = setup->in[IMAGE];
    const int like = setup->in[LIKE] ? LIKE : MASK;
    if (mask->width != image->width || mask->height != image->height)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "mask is %dx%d and image is %dx%d; they need the same size",
                            mask->width, mask->height, image->width, image->height);
    if (mask->width * mask->height > SG_MOVERS_MOST_PIXELS)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the mask has more than %d pixels; resize the frames first, and wire them to like",
            SG_MOVERS_MOST_PIXELS);
    const int width = setup->in[like]->width, height = setup->in[like]->height;
    SgMovers *args = &params->args;
    *args =
        (SgMovers){ .mask = { .width = mask->width, .height = mask->height },
                    .width = width,
                    .height = height,
                    .min_area = params->min_area ? params->min_area : width * height / USUAL_SHARE,
                    .max_area = params->max_area ? params->max_area : INT32_MAX,
                    .capacity = params->max_blobs,
                    .side = (int)sqrt(mask->width * mask->height) };
    SG_TRY(set_ignored(args, params->ignore, setup->error));
    SG_TRY(sg_configure_blobs(setup, args->min_area, params->max_area, params->max_blobs));
    *setup->out_place[0] = *setup->in_place[like];
    setup->kept_bytes = sg_movers_kept_bytes(args->mask);
    setup->scratch_bytes = sg_movers_scratch_bytes(args->mask);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    State *state = job->state;
    const double clock = floor(SG_SECOND * (job->has_time ? job->time : (double)job->frame / 30));
    SgMovers args = ((const Params *)job->params)->args;
    args.mask = sg_plane_of(job->in[MASK]);
    args.image = sg_plane_of(job->in[IMAGE]);
    sg_movers_lay_out(&args, job->kept, job->scratch);
    args.table = (SgTableCounts *)job->out[0]->data[0];
    args.ticks = (int)fmin(fmax(clock - state->clock, 0), SG_MOST_TICKS);
    args.empty = job->kept_is_new;
    state->clock = clock;
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_movers_cuda(&args, job->stream));
    SG_PICK(sg_isa_of(job), sg_find_movers)(&args);
    return SG_OK;
}

static const SgPort inputs[] = {
    [MASK] = { .name = "mask",
               .formats = FORMAT(GRAY8),
               .flags = SG_PORT_MASK,
               .help = "Not 0 where a fixed camera's frame differs from its background" },
    [IMAGE] = { .name = "image",
                .formats = FORMAT(GRAY8),
                .help = "That frame, at the mask's size" },
    [LIKE] = { .name = "like",
               .formats = SG_ANY_IMAGE,
               .flags = SG_PORT_OPTIONAL,
               .help = "The frame before it was resized. The table and the params are then in its "
                       "pixels" },
};
static const SgPort outputs[] = {
    { .name = "blobs",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_OVERFLOW,
      .help = "x, y, width, height, area, cx and cy, from the top down" },
};
static const SgParam params[] = {
    { PARAM("min-area", INT, min_area), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_PIXELS,
      .help = "Things of fewer pixels are left out; 0 means a 2,000th of the picture" },
    { PARAM("max-area", INT, max_area), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_PIXELS,
      .help = "Things of more pixels are left out, unless this is 0" },
    { PARAM("max-blobs", INT, max_blobs), .initial = "256", .min = 1, .max = 1 << 24,
      .help = "Room in the table; past it, the largest are kept and the run says so" },
    { PARAM("ignore", NUMBERS, ignore), .initial = "[]", .min = -1e6, .max = 1e6,
      .help = "A polygon in which nothing counts, as [[x, y], ...]. To start another, repeat its "
              "first point" },
};

const SgNodeType sg_node_movers = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "movers",
    .help =
        "Boxes the parts of a mask that travel, and leaves out what only flickers, sways or falls",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED,
    .state_size = sizeof(State),
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
};
