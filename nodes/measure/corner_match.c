#include "kernels/fit/fit.h"
#include "nodes/support/nodes.h"

typedef struct Params {
    int max_corners, max_shift, min_votes;
    SgFitModel model;
    double max_angle;
    bool rough;
} Params;

/* For a video. The count is in host memory that a GPU can write. */
typedef struct State {
    SgBuffer *memory;
    uint32_t *missed;
} State;

enum {
    MATCH,
    PAIRS,
};

static const SgColumn match_columns[] = {
    { "found", SG_COLUMN_BOOL, .offset = offsetof(SgMatchResult, found) },
    { "dx", SG_COLUMN_FLOAT, .offset = offsetof(SgMatchResult, dx) },
    { "dy", SG_COLUMN_FLOAT, .offset = offsetof(SgMatchResult, dy) },
    { "votes", SG_COLUMN_INT32, .offset = offsetof(SgMatchResult, votes) },
    { "score", SG_COLUMN_FLOAT, .offset = offsetof(SgMatchResult, score) },
    { "angle", SG_COLUMN_FLOAT, .offset = offsetof(SgFitResult, angle) },
    { "scale", SG_COLUMN_FLOAT, .offset = offsetof(SgFitResult, scale) },
};
static const SgColumn pair_columns[] = {
    { "ax", SG_COLUMN_FLOAT, .offset = offsetof(SgCornerPair, ax) },
    { "ay", SG_COLUMN_FLOAT, .offset = offsetof(SgCornerPair, ay) },
    { "bx", SG_COLUMN_FLOAT, .offset = offsetof(SgCornerPair, bx) },
    { "by", SG_COLUMN_FLOAT, .offset = offsetof(SgCornerPair, by) },
};
static const SgRowType offset_row = { match_columns, SG_COUNT(match_columns) - 2,
                                      .bytes = sizeof(SgMatchResult) };
static const SgRowType turn_row = { match_columns, SG_COUNT(match_columns),
                                    .bytes = sizeof(SgFitResult) };
static const SgRowType pair_row = { pair_columns, SG_COUNT(pair_columns),
                                    .bytes = sizeof(SgCornerPair) };

static SgStatus open_match(SgNode *node, SgError *error)
{
    State *state = node->state;
    node->ordered = !node->wired[1];
    if (!node->ordered)
        return SG_OK;
    const SgShape shape = { .format = SG_FORMAT_GRAY8,
                            .width = sizeof(*state->missed),
                            .height = 1 };
    SgView view;
    SG_TRY(sg_node_allocate(node, &shape, &state->memory, error));
    SG_TRY(sg_buffer_view_host(state->memory, &view, error));
    state->missed = (uint32_t *)view.data[0];
    *state->missed = 0;
    return SG_OK;
}

static SgStatus close_match(SgNode *node, SgError *error)
{
    (void)error;
    State *state = node->state;
    if (state->missed && *state->missed)
        sg_node_report(node, SG_NOTICE_WARNING, 1, "%u frame%s could not be matched",
                       *state->missed, *state->missed == 1 ? "" : "s");
    sg_buffer_unref(&state->memory);
    return SG_OK;
}

/* Votes for an offset are enough for the translation between two images. The rest needs a fit. */
static bool needs_fit(const Params *params, bool has_b)
{
    return params->model != SG_FIT_TRANSLATION || !has_b || params->rough;
}

static SgFitSettings settings_of(const Params *params, bool has_b)
{
    return (SgFitSettings){ params->model,
                            params->max_corners,
                            params->max_shift,
                            params->min_votes,
                            params->max_angle,
                            !has_b,
                            false };
}

static size_t lay_out(SgMatch *match, const Params *params, SgPlane a, SgPlane b, void *scratch)
{
    return sg_match_lay_out(match, a, b, params->max_corners, params->max_shift, params->min_votes,
                            scratch);
}

/* With `rough` a second fit follows, and the first leaves its result for that in the scratch. */
static SgFitBytes lay_out_fits(SgFit fits[2], const Params *params, SgPlane a, SgPlane b,
                               bool has_b, void *scratch, void *kept)
{
    SgFitSettings settings = settings_of(params, has_b);
    SgFitBytes bytes = sg_fit_lay_out(&fits[0], a, b, settings, scratch, kept);
    if (!params->rough)
        return bytes;
    fits[0].result = sg_take_bytes(scratch, &bytes.scratch, sizeof(SgFitResult));
    settings.is_rough = true;
    bytes.scratch +=
        sg_fit_lay_out(&fits[1], a, b, settings, sg_take_bytes(scratch, &bytes.scratch, 0), NULL)
            .scratch;
    fits[1].preferred = fits[0].result;
    return bytes;
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const bool has_b = setup->in[1];
    const SgPlane a = { .width = setup->in[0]->width, .height = setup->in[0]->height };
    const SgPlane b = { .width = setup->in[has_b]->width, .height = setup->in[has_b]->height };
    if (params->rough && !has_b)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "rough is for two images; wire b, or leave it out");
    setup->out[MATCH].row = params->model == SG_FIT_TRANSLATION ? &offset_row : &turn_row;
    setup->out[PAIRS].row = &pair_row;
    if (needs_fit(params, has_b)) {
        SgFit fits[2];
        const SgFitBytes bytes = lay_out_fits(fits, params, a, b, has_b, NULL, NULL);
        setup->scratch_bytes = bytes.scratch;
        setup->kept_bytes = bytes.kept;
        setup->out[PAIRS].height =
            sg_max(sg_fit_most_links(&fits[0]), sg_fit_most_links(&fits[params->rough]));
    } else {
        SgMatch match;
        setup->scratch_bytes = lay_out(&match, params, a, b, NULL);
        setup->out[PAIRS].height = match.sides[0].slots;
    }
    return SG_OK;
}

/* Either `match` or `fit` is set. */
typedef struct Phase {
    const SgMatch *match;
    const SgFit *fit;
    int number;
} Phase;

static void run_items(const void *opaque, SgRange range)
{
    const Phase *phase = opaque;
    if (phase->fit)
        SG_PICK(range.isa, sg_fit_run)(phase->fit, phase->number, range);
    else
        sg_match_run(phase->match, phase->number, range.first, range.end, range.isa);
}

static SgStatus run_match(const SgJob *job)
{
    SgMatch match;
    lay_out(&match, job->params, sg_plane_of(job->in[0]), sg_plane_of(job->in[1]), job->scratch);
    match.result = (SgMatchResult *)job->out[MATCH]->data[0];
    match.pairs = (SgTableCounts *)sg_plane_if_wanted(job->out[PAIRS]).data;
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_match_cuda(&match, job->stream));
    for (Phase phase = { .match = &match }; phase.number < SG_MATCH_PHASES; phase.number++)
        sg_dispatch_ranges(job, run_items, &phase, sg_match_items(&match, phase.number), 1);
    return SG_OK;
}

static SgStatus run_fit(const SgJob *job, const SgFit *fit)
{
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_fit_cuda(fit, job->stream));
    if (fit->preferred && fit->preferred->match.found) {
        memcpy(fit->result, fit->preferred, job->out[MATCH]->shape.row->bytes);
        return SG_OK;
    }
    for (Phase phase = { .fit = fit }; phase.number < SG_FIT_PHASES; phase.number++)
        sg_dispatch_ranges(job, run_items, &phase, sg_fit_items(fit, phase.number), 1);
    return SG_OK;
}

static SgStatus run_fits(const SgJob *job)
{
    const Params *params = job->params;
    const bool has_b = job->in[1];
    SgFit fits[2];
    lay_out_fits(fits, params, sg_plane_of(job->in[0]), sg_plane_of(job->in[has_b]), has_b,
                 job->scratch, job->kept);
    fits[0].missed = has_b ? NULL : ((const State *)job->state)->missed;
    fits[params->rough].result = job->out[MATCH]->data[0];
    for (int i = 0; i <= params->rough; i++) {
        fits[i].pairs = (SgTableCounts *)sg_plane_if_wanted(job->out[PAIRS]).data;
        SG_TRY(run_fit(job, &fits[i]));
    }
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    return needs_fit(job->params, job->in[1]) ? run_fits(job) : run_match(job);
}

static const SgPort inputs[] = {
    { .name = "a", .formats = FORMAT(GRAY8), .help = "The image that offsets are measured in" },
    { .name = "b",
      .formats = FORMAT(GRAY8),
      .flags = SG_PORT_OPTIONAL,
      .help = "One that overlaps it, of any size; without it, each frame of a is matched to the "
              "one before" },
};
static const SgPort outputs[] = {
    [MATCH] = { .name = "match",
                .formats = FORMAT(RECORD),
                .flags = SG_PORT_STORED_ONCE,
                .help = "found, dx, dy, votes and score, where b(x, y) shows a(x + dx, y + dy); "
                        "all 0 if not found. Other models than translation add angle and scale" },
    [PAIRS] = { .name = "pairs",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL,
                .help = "ax, ay, bx and by of the corners that voted for it" },
};
static const char *const models[] = { [SG_FIT_TRANSLATION] = "translation",
                                      [SG_FIT_RIGID] = "rigid",
                                      [SG_FIT_SIMILARITY] = "similarity",
                                      NULL };
static const SgParam params[] = {
    { PARAM("max-corners", INT, max_corners), .initial = "2048", .min = 1,
      .max = SG_MATCH_MAX_CORNERS,
      .help =
          "In each image; more find smaller overlaps, and matching time grows with the square" },
    { PARAM("max-shift", INT, max_shift), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_SIDE,
      .help = "The largest dx or dy to consider; 0 is no limit" },
    { PARAM("min-votes", INT, min_votes), .initial = "4", .min = 1, .max = INT32_MAX,
      .help = "Corner pairs that have to agree" },
    { PARAM("model", CHOICE, model), .flags = SG_PARAM_FIXED, .initial = "translation",
      .choices = models,
      .help = "rigid also finds a turn, and similarity a change of scale as well" },
    { PARAM("max-angle", FLOAT, max_angle), .initial = "180", .min = 0, .max = 180,
      .help = "The largest turn to consider, in degrees; up to 15 is quicker" },
    { PARAM("rough", BOOL, rough), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "If there is no match, tries smaller copies, for parts that are not exactly alike" },
};

const SgNodeType sg_node_corner_match = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "corner-match",
    .help = "Finds how one image is moved against another, to a fraction of a pixel",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(State),
    .open = open_match,
    .close = close_match,
    .configure = configure,
};
