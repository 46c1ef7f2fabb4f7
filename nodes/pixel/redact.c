#include "kernels/redact/redact.h"

#include <limits.h>

#include "nodes/pixel/to_8bit.h"
#include "nodes/support/figures.h"
#include "nodes/support/pixels.h"

enum {
    IMAGE,
    TABLE,
};

typedef enum Method {
    METHOD_PIXELATE,
    METHOD_FILL,
} Method;

typedef struct Params {
    Method method;
    double margin;
    SgNumbers polygon;
    SgRedact args; /* without their memory */
} Params;

static SgStatus set_polygon(SgRedact *args, SgNumbers polygon, SgError *error)
{
    if (!sg_are_points(polygon) || polygon.count < 6 || polygon.count > 2 * SG_MOST_REDACTED_POINTS)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a polygon is 3 to %d points, such as [[0, 0], [90, 0], [0, 60]]",
                            SG_MOST_REDACTED_POINTS);
    SgRectangle around = { INT_MAX, INT_MAX, INT_MIN, INT_MIN };
    args->n_points = polygon.count / 2;
    for (int i = 0; i < args->n_points; i++) {
        const double x = polygon.items[2 * i], y = polygon.items[2 * i + 1];
        args->points[i][0] = (float)x, args->points[i][1] = (float)y;
        around =
            (SgRectangle){ sg_min(around.left, (int)x - 2), sg_min(around.top, (int)y - 2),
                           sg_max(around.right, (int)x + 2), sg_max(around.bottom, (int)y + 2) };
    }
    args->around_polygon = around;
    args->polygon_cell =
        sg_cell_for(sg_max(around.right - around.left, around.bottom - around.top));
    return SG_OK;
}

static SgStatus set_boxes(SgRedact *args, const SgSetup *setup)
{
    const SgColumn *seen = sg_numbers_named(setup->in[TABLE], "seen"),
                   *seconds = sg_numbers_named(setup->in[TABLE], "from_seconds");
    args->has_boxes = true;
    if (seen && seconds)
        args->seen = *seen, args->unseen_seconds = *seconds;
    return sg_figures_of_boxes(&args->boxes, setup, TABLE);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    SgRedact *args = &params->args;
    const SgShape *image = setup->in[IMAGE];
    if (!setup->in[TABLE] && !params->polygon.count)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "there is nothing to cover; add in: {table: NODE}, or a polygon");
    if (setup->in[TABLE])
        SG_TRY(set_boxes(args, setup));
    if (params->polygon.count)
        SG_TRY(set_polygon(args, params->polygon, setup->error));
    args->margin = params->margin;
    args->fills = params->method == METHOD_FILL;
    args->colour = sg_paint_for(image, sg_pixel(0, 0, 0));
    setup->out[0] = *image;
    setup->scratch_bytes = (size_t)sg_tiles_along(image->width) *
                           (size_t)sg_tiles_along(image->height) * sizeof(SgRedactTile);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgRedact args = ((const Params *)job->params)->args;
    args.original = sg_canvas_of(job->in[IMAGE]);
    args.canvas = sg_canvas_of(job->out[0]);
    args.tiles = job->scratch;
    args.boxes = sg_figures_in(args.boxes, job->in[TABLE]);
    SG_TRY(sg_copy_image(job));
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_redact_cuda(&args, job->stream));
    sg_redact_mark_host(&args);
    return sg_dispatch_rows(job, sg_redact_paint_host, &args,
                            (SgPlane){ .width = args.canvas.width * SG_TILE_SIDE,
                                       .height = sg_tiles_along(args.canvas.height) });
}

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | COLOUR | YUV,
                .help = "gray16 gives the top 8 of the bits that it uses" },
    [TABLE] = { .name = "table",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL | SG_PORT_MAY_BE_HELD_BACK,
                .help = "Boxes to cover. Where it is held back or full, all of the image is" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8) | COLOUR | YUV, .help = "In the same format" },
};
static const char *const methods[] = {
    [METHOD_PIXELATE] = "pixelate", [METHOD_FILL] = "fill", NULL
};
static const SgParam params[] = {
    { PARAM("method", CHOICE, method), .initial = "pixelate", .choices = methods,
      .help = "pixelate leaves about six squares or fewer along a box, and fill makes it black" },
    { PARAM("margin", FLOAT, margin), .initial = "0", .min = 0, .max = 10,
      .help = "Added on each side of a box, as a share of its size" },
    { PARAM("polygon", NUMBERS, polygon), .initial = "[]", .min = -1e7, .max = 1e7,
      .help = "An area that is always covered, as [[x, y], ...] in the image's pixels" },
};

const SgNodeType sg_node_redact = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_ADAPTS_GRAY16,
    NODE_RUNS_ANYWHERE,
    .name = "redact",
    .help = "Makes boxes and an area of an image unreadable",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
