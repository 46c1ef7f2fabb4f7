#include <math.h>

#include "nodes/geometry/warping.h"

typedef struct Params {
    SgNumbers matrix, corners;
    int width, height;
    SgWarpFilter filter;
    SgWarpBorder border;
    SgHomography to_input;
} Params;

typedef struct Point {
    double x, y;
} Point;

/* In the order of OpenCV's operations, since a last bit can decide how a position is rounded. */
static SgHomography invert_affine(const double *m)
{
    const double factor = 1 / (m[0] * m[4] - m[1] * m[3]);
    const double a = m[4] * factor, b = m[1] * -factor, c = m[3] * -factor, d = m[0] * factor;
    return (SgHomography){ { a, b, -a * m[2] - b * m[5], c, d, -c * m[2] - d * m[5], 0, 0, 1 } };
}

static SgStatus use_matrix(Params *params, SgShape *out, SgError *error)
{
    const SgNumbers matrix = params->matrix;
    if ((matrix.count != 6 && matrix.count != 9) || (matrix.row_length && matrix.row_length != 3))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "matrix takes two or three rows of 3 numbers, such as "
                            "[[1, 0, 20], [0, 1, 5]]");
    SgHomography forward = { .m[8] = 1 };
    memcpy(forward.m, matrix.items, (size_t)matrix.count * sizeof(*matrix.items));
    if (!sg_homography_invert(&params->to_input, forward))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "matrix has no inverse, so it would flatten the image to a line");
    if (matrix.count == 6)
        params->to_input = invert_affine(forward.m);
    out->width = params->width ? params->width : out->width;
    out->height = params->height ? params->height : out->height;
    return SG_OK;
}

static Point between(Point from, Point to)
{
    return (Point){ to.x - from.x, to.y - from.y };
}

static double cross(Point a, Point b)
{
    return a.x * b.y - a.y * b.x;
}

static double longer_of(Point a, Point b)
{
    return sqrt(fmax(a.x * a.x + a.y * a.y, b.x * b.x + b.y * b.y));
}

static int pixels_along(double length)
{
    return (int)fmin(length + 1.5, INT32_MAX);
}

static SgStatus use_corners(Params *params, SgShape *out, SgError *error)
{
    if (params->corners.count != 8 || !sg_are_points(params->corners))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "corners takes four points, such as "
                            "[[10, 20], [600, 5], [620, 470], [0, 450]]");
    Point at[4], sides[4];
    memcpy(at, params->corners.items, sizeof(at));
    for (int i = 0; i < 4; i++)
        sides[i] = between(at[i], at[(i + 1) % 4]);
    const double turn = cross(sides[1], sides[2]);
    for (int i = 0; i < 4; i++)
        if (!(cross(sides[i], sides[(i + 1) % 4]) * turn > 0))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "corners do not go round a convex shape; give the top left, top "
                                "right, bottom right and bottom left, in that order");

    const double across = longer_of(sides[0], sides[2]), down = longer_of(sides[1], sides[3]);
    const double zoom = params->width    ? (params->width - 1) / across
                        : params->height ? (params->height - 1) / down
                                         : 1;
    out->width = params->width ? params->width : pixels_along(across * zoom);
    out->height = params->height ? params->height : pixels_along(down * zoom);

    /* This takes the unit square to the corners. It is affine if opposite sides are equal. */
    const Point unequal = { sides[0].x + sides[2].x, sides[0].y + sides[2].y };
    const double g = cross(unequal, sides[2]) / turn, h = cross(unequal, sides[1]) / turn;
    const double right = sg_max(out->width - 1, 1), bottom = sg_max(out->height - 1, 1);
    params->to_input = (SgHomography){ {
        (sides[0].x + g * at[1].x) / right,
        (h * at[3].x - sides[3].x) / bottom,
        at[0].x,
        (sides[0].y + g * at[1].y) / right,
        (h * at[3].y - sides[3].y) / bottom,
        at[0].y,
        g / right,
        h / bottom,
        1,
    } };
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *in = setup->in[0];
    SgShape *out = &setup->out[0];
    if (!params->matrix.count == !params->corners.count)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "set either matrix or corners");
    *out = (SgShape){ .format = in->format,
                      .width = in->width,
                      .height = in->height,
                      .flags = in->flags & ~(uint32_t)SG_SHAPE_DPI };
    SG_TRY(params->matrix.count ? use_matrix(params, out, setup->error)
                                : use_corners(params, out, setup->error));
    setup->out_place[0]->source = 0;
    return sg_shape_check(out, setup->error);
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgWarping warping = { .kind = params->matrix.count == 6 ? SG_WARP_AFFINE
                                                                  : SG_WARP_PERSPECTIVE,
                                .filter = params->filter,
                                .border = params->border,
                                .to_image = params->to_input };
    return sg_warp_planes(job, &warping);
}

static const SgPort inputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "Each plane and channel is warped alike" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "In the same format" },
};
static const SgParam params[] = {
    { PARAM("matrix", NUMBERS, matrix), .initial = "[]",
      .help = "Takes the input's points to the output's: 6 numbers for an affine warp, or 9 for a "
              "perspective one" },
    { PARAM("corners", NUMBERS, corners), .initial = "[]",
      .help = "In place of a matrix, the four points of the input that become the output's "
              "corners, clockwise from the top left" },
    { PARAM("width", INT, width), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 is the input's, or follows from the corners" },
    { PARAM("height", INT, height), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 is the input's, or follows from the corners" },
    WARP_PARAMS,
};

const SgNodeType sg_node_warp = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "warp",
    .help = "Turns, shears or changes the perspective of an image, as OpenCV's warpAffine and "
            "warpPerspective",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
