#include "kernels/anomaly/learn.h"
#include "kernels/resize/resize.h"
#include "nodes/measure/good_parts.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    const char *good, *pattern;
    int max_pixels;
    double limit;
    size_t resizing_bytes; /* at the start of the scratch */
} Params;

enum {
    VERDICT,
    MAP,
};

static const SgColumn columns[] = {
    { "value", SG_COLUMN_INT32, .offset = offsetof(SgVerdict, value) },
    { "score", SG_COLUMN_FLOAT, .offset = offsetof(SgVerdict, score) },
    { "limit", SG_COLUMN_FLOAT, .offset = offsetof(SgVerdict, limit) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgVerdict) };

static SgStatus open_anomaly(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    if (!*params->good && !*params->pattern)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "it has nothing to learn from; set good to a folder of pictures of "
                            "good parts");
    return sg_good_parts_learn(node->state, node, params->good, params->pattern, params->max_pixels,
                               error);
}

static SgStatus close_anomaly(SgNode *node, SgError *error)
{
    (void)error;
    free(((SgGoodParts *)node->state)->kept);
    return SG_OK;
}

/* Returns the scratch's size. `shrunk` gets the image's format. */
static size_t lay_out(SgAnomaly *args, SgView *shrunk, SgShape shape, void *scratch, size_t used)
{
    shape.width = args->size.width, shape.height = args->size.height;
    *shrunk = (SgView){ .shape = shape };
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&shape, plane, &row_bytes, &rows); plane++) {
        shrunk->stride[plane] = (ptrdiff_t)row_bytes;
        shrunk->data[plane] = sg_take_bytes(scratch, &used, row_bytes * (size_t)rows);
    }
    sg_anomaly_lay_out(args, scratch, &used);
    return used;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgGoodParts *good = setup->state;
    const SgShape *in = setup->in[0];
    SG_TRY(sg_good_parts_check(good, in, "the image", setup->error));
    setup->out[VERDICT].row = &row;
    setup->kept_data = good->kept;
    setup->kept_bytes = good->kept_bytes;

    SgAnomaly args = good->args;
    SgView shrunk;
    /* Two planes of chroma, in pairs, are no wider than the luma. */
    sg_ask_range_scratch(
        setup, sg_resize_scratch_bytes(in->width + 1, args.size.width, sg_pixel_bytes(in) + 1));
    sg_ask_range_scratch(setup, sg_resize_scratch_bytes(args.size.width, in->width, 1));
    params->resizing_bytes = setup->scratch_bytes;
    setup->scratch_bytes = lay_out(&args, &shrunk, *in, NULL, params->resizing_bytes);
    return SG_OK;
}

typedef struct Phase {
    const SgAnomaly *args;
    SgAnomalyPhase which;
} Phase;

static void run_items(const void *opaque, SgRange range)
{
    const Phase *phase = opaque;
    SG_PICK(range.isa, sg_anomaly_run)(phase->args, phase->which, range);
}

static SgStatus run_phases(const SgJob *job, const SgAnomaly *args)
{
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_anomaly_cuda(args, job->stream));
    for (Phase phase = { args, 0 }; phase.which < SG_ANOMALY_PHASES; phase.which++)
        sg_dispatch_ranges(job, run_items, &phase, sg_anomaly_items(args, phase.which), 1);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgGoodParts *good = job->state;
    const SgView *image = job->in[0];
    SgAnomaly args = good->args;
    SgView shrunk;
    lay_out(&args, &shrunk, image->shape, job->scratch, params->resizing_bytes);
    sg_anomaly_use_learnt(&args, (uint8_t *)job->kept + sg_whole_lines(sizeof(SgLabTables)));
    args.limit = params->limit > 0 ? (float)params->limit : args.limit;
    args.verdict = (SgVerdict *)job->out[VERDICT]->data[0];
    args.map.data = job->out[MAP] ? args.map.data : NULL;

    for (int plane = 0; plane < sg_planes_of(&image->shape); plane++) {
        const SgResize shrink = sg_resize_args(
            sg_plane_at(image, plane), sg_plane_at(&shrunk, plane),
            sg_channels_at(&image->shape, plane), sg_sample_of(&image->shape), SG_FILTER_AREA);
        SG_TRY(RUN_KERNEL(job, sg_resize, &shrink, shrink.resized));
    }
    SgConvert to_lab = sg_conversion_of(&shrunk, SG_FORMAT_LAB, args.lab);
    to_lab.lab = job->kept;
    to_lab.scale = good->scale;
    SG_TRY(RUN_KERNEL(job, sg_convert, &to_lab, args.lab));

    SG_TRY(run_phases(job, &args));
    if (!job->out[MAP])
        return SG_OK;
    const SgResize grow =
        sg_resize_args(args.map, sg_plane_of(job->out[MAP]), 1, SG_SAMPLE_U8, SG_FILTER_LINEAR);
    return RUN_KERNEL(job, sg_resize, &grow, grow.resized);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | COLOUR | PLANAR,
      .help = "One part, seen as the good ones were; it may be moved and turned" },
};
static const SgPort outputs[] = {
    [VERDICT] = { .name = "verdict",
                  .formats = FORMAT(RECORD),
                  .flags = SG_PORT_STORED_ONCE,
                  .help = "value, score and limit; value is 1 for a flaw, which is a score above "
                          "the limit" },
    [MAP] = { .name = "map",
              .formats = FORMAT(GRAY8),
              .flags = SG_PORT_OPTIONAL,
              .help = "How unusual each place of the image is; above 127 is beyond the limit" },
};
static const SgParam params[] = {
    { PARAM("good", STRING, good), .flags = SG_PARAM_INPUT, .initial = "",
      .help = "A folder or glob of pictures of good parts; 20 or more are best" },
    { PARAM("max-pixels", INT, max_pixels), .flags = SG_PARAM_FIXED, .initial = "32768",
      .min = 1024, .max = 1 << 20,
      .help = "Pictures are shrunk to this; more shows smaller flaws, and takes longer" },
    { PARAM("limit", FLOAT, limit), .initial = "0", .min = 0, .max = 1000,
      .help = "The highest score that passes; 0 takes it from the good parts" },
    { PARAM("pattern", STRING, pattern), .flags = SG_PARAM_DRAWING, .initial = "",
      .help = "Without good: one of a source's patterns, such as clean-plates, to learn from" },
};

const SgNodeType sg_node_anomaly = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "anomaly",
    .help = "Learns from pictures of good parts, and finds where a part is unlike them all",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(SgGoodParts),
    .open = open_anomaly,
    .close = close_anomaly,
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
};
