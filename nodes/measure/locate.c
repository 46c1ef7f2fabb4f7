#include "kernels/locate/locate.h"

#include <stdlib.h>

#include "kernels/angles.h"
#include "nodes/codecs/whole_picture.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/pixels.h"

enum {
    /* Fewer are not worth waking a thread for. */
    LEAST_SEARCH_ROWS = 16,
    LEAST_CANDIDATES = 32,
};

typedef struct Params {
    const char *template, *pattern;
    double max_angle, min_score;
    int max_boxes;
} Params;

typedef struct State {
    SgModel *model;
} State;

static const SgColumn columns[] = {
    { "x", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, x) },
    { "y", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, y) },
    { "width", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, width) },
    { "height", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, height) },
    { "cx", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, cx) },
    { "cy", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, cy) },
    { "angle", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, angle) },
    { "score", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, score) },
    { "origin_x", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, origin_x) },
    { "origin_y", SG_COLUMN_FLOAT, .offset = offsetof(SgLocated, origin_y) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgLocated) };

static SgStatus read_template(SgView *picture, const Params *params, SgError *error)
{
    if (!*params->template)
        return *params->pattern ? sg_picture_draw(picture, params->pattern, 0, error)
                                : sg_error_set(error, SG_ERROR_GRAPH,
                                               "it has no template; set template to a picture of "
                                               "what it should find");
    SG_TRY(sg_picture_read(picture, params->template, error));
    const int width = picture->shape.width, height = picture->shape.height;
    if (sg_min(width, height) < SG_LOCATE_LEAST_SIDE || sg_max(width, height) > SG_LOCATE_MOST_SIDE)
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "the template %s is too %s at %dx%d; each side has to be from %d to %d pixels",
            params->template, sg_min(width, height) < SG_LOCATE_LEAST_SIDE ? "small" : "large",
            width, height, SG_LOCATE_LEAST_SIDE, SG_LOCATE_MOST_SIDE);
    return SG_OK;
}

/* A picture of more than 8 bits is narrowed as the node's input is. */
static SgStatus make_gray(SgView *gray, const SgView *picture, SgError *error)
{
    const SgShape shape = { .format = SG_FORMAT_GRAY8,
                            .width = picture->shape.width,
                            .height = picture->shape.height };
    SG_TRY(sg_picture_allocate(gray, shape, error));
    SgConvert convert = sg_conversion_of(picture, SG_FORMAT_GRAY8, sg_plane_of(gray));
    convert.scale = sg_picture_narrowing(picture);
    sg_convert_rows_scalar(&convert, (SgRange){ .end = shape.height });
    return SG_OK;
}

static SgStatus learn(State *state, const SgView *gray, const char *name, SgError *error)
{
    state->model = calloc(1, sg_model_bytes(SG_LOCATE_LEVELS + 1));
    const SgLearning result =
        state->model ? sg_model_learn(state->model, sg_plane_of(gray)) : SG_LEARNING_NO_MEMORY;
    if (result == SG_LEARNING_NO_EDGES)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the template %s is blank, or has too few edges; use a picture that "
                            "shows the part with a little of the ground around it",
                            name);
    return result == SG_LEARNT ? SG_OK : sg_no_memory(error);
}

static SgStatus open_locate(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    SG_TRY(sg_node_claim_file(node, params->template, SG_FILE_READ, error));
    SgView picture = { 0 }, gray = { 0 };
    SgStatus status = read_template(&picture, params, error);
    if (!status)
        status = make_gray(&gray, &picture, error);
    if (!status)
        status = learn(node->state, &gray, *params->template ? params->template : params->pattern,
                       error);
    free(picture.data[0]);
    free(gray.data[0]);
    return status;
}

static SgStatus close_locate(SgNode *node, SgError *error)
{
    (void)error;
    free(((State *)node->state)->model);
    return SG_OK;
}

static size_t lay_out(SgLocate *locate, const State *state, const Params *params,
                      const SgView *image, void *scratch)
{
    const SgLocateSettings settings = { params->max_angle / 180 * M_PI, (float)params->min_score,
                                        params->max_boxes };
    return sg_locate_lay_out(locate, state->model, settings, sg_plane_of(image),
                             sg_gray_layout_of(&image->shape), scratch);
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const State *state = setup->state;
    if (sg_sample_of(setup->in[0]) != SG_SAMPLE_U8)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "unit vectors have no brightness; put a convert node before this one");
    SgLocate locate;
    setup->scratch_bytes =
        lay_out(&locate, state, params, &(SgView){ .shape = *setup->in[0] }, NULL);
    if ((int64_t)locate.votes.width * SG_DIRECTIONS * (2 * locate.margin + 1) > INT32_MAX)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the image is too wide for this template; crop it");
    setup->kept_data = state->model;
    setup->kept_bytes = sg_model_bytes(state->model->n_stages);
    setup->out[0].row = &row;
    setup->out[0].height = params->max_boxes;
    return SG_OK;
}

static SgStatus run_on_host(const SgJob *job, const SgLocate *locate)
{
    const SgIsa isa = sg_isa_of(job);
    const SgPlane *levels = locate->levels;
    if (locate->layout.pixel_bytes > 1)
        sg_dispatch_rows(job, SG_PICK(isa, sg_locate_gray_rows), locate, levels[0]);
    for (int i = 1; i <= locate->top; i++)
        sg_dispatch_rows(job, SG_PICK(isa, sg_halve_rows), &(SgHalving){ levels[i - 1], levels[i] },
                         levels[i]);
    SG_PICK(isa, sg_locate_prepare)(locate);
    sg_dispatch_rows(job, SG_PICK(isa, sg_locate_gradient_rows), locate, locate->directions);
    sg_dispatch_ranges(job, SG_PICK(isa, sg_locate_vote_rows), locate,
                       locate->votes.height / SG_DIRECTIONS, 4 * LEAST_SEARCH_ROWS);
    sg_dispatch_ranges(job, SG_PICK(isa, sg_locate_search_rows), locate, levels[locate->top].height,
                       LEAST_SEARCH_ROWS);
    SG_PICK(isa, sg_locate_nominate)(locate);
    if (locate->counts->candidates)
        sg_dispatch_ranges(job, SG_PICK(isa, sg_locate_follow_candidates), locate,
                           locate->counts->candidates, LEAST_CANDIDATES);
    SG_PICK(isa, sg_locate_decide)(locate);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgLocate locate;
    lay_out(&locate, job->state, job->params, job->in[0], job->scratch);
    locate.model = job->kept;
    locate.table = (SgTableCounts *)job->out[0]->data[0];
    return sg_is_cuda(job) ? LAUNCH(job, sg_locate_cuda(&locate, job->stream))
                           : run_on_host(job, &locate);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | COLOUR | YUV | FORMAT(GRAY16) | FORMAT(F32) | FORMAT(F32X3),
      .help =
          "Only its brightness counts, and things have to be of the size that the template shows" },
};
static const SgPort outputs[] = {
    { .name = "poses",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_OVERFLOW,
      .help = "x, y, width, height, cx, cy, angle, score, origin_x and origin_y, best first. The "
              "template's centre lies at (cx, cy) and its first pixel at the origin, where the "
              "image's first pixel is (0, 0). angle is in degrees anticlockwise" },
};
static const SgParam params[] = {
    { PARAM("template", STRING, template), .flags = SG_PARAM_INPUT, .initial = "",
      .help = "A picture of what to find, with a little of the ground around it" },
    { PARAM("max-angle", FLOAT, max_angle), .initial = "180", .min = 0, .max = 180,
      .help = "The largest turn either way, in degrees; less is quicker" },
    { PARAM("min-score", FLOAT, min_score), .initial = "0.5", .min = 0, .max = 1,
      .help = "The share of the template's edges that have to be seen" },
    { PARAM("max-boxes", INT, max_boxes), .initial = "64", .min = 1, .max = 4096,
      .help = "Room in the table; past it, the best are kept and the run says so" },
    { PARAM("pattern", STRING, pattern), .flags = SG_PARAM_DRAWING, .initial = "",
      .help = "Without a template: one of a source's patterns, such as plate, to find as it is "
              "drawn at 640x360" },
};

const SgNodeType sg_node_locate = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    NODE_ADAPTS_DEEP_IMAGES,
    .name = "locate",
    .help = "Finds a template by its edges, at any angle and to a fraction of a pixel",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(State),
    .open = open_locate,
    .close = close_locate,
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
};
