#include "kernels/binarize/binarize.h"
#include "nodes/support/pixels.h"

typedef enum Empty {
    EMPTY_BLACK,
    EMPTY_WHITE,
} Empty;

typedef struct Params {
    int level;
    bool invert;
    Empty empty;
} Params;

enum {
    IMAGE,
    THRESHOLD,
};

enum {
    LEVEL_PARAM
};

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const bool deep = setup->in[IMAGE]->format == SG_FORMAT_GRAY16;
    const SgShape *threshold = setup->in[THRESHOLD];
    if (threshold && threshold->width == (deep ? SG_BINS : SG_BINS16))
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the image has %d bits, but its level is picked from a histogram of %d; "
            "give the histogram and binarize the same image",
            deep ? 16 : 8, deep ? 8 : 16);
    if (deep && !threshold && !sg_is_given(setup, LEVEL_PARAM))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "its input gives gray16, and this node's default level is for gray8; "
                            "set level, wire threshold, or put a to-8bit node between them");
    if (!deep && params->level >= SG_BINS)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "level %d is too large for gray8; use a number from 0 to 255",
                            params->level);
    return SG_OK;
}

/* `level` is in memory that this thread can read, or NULL for the param. */
static SgBinarize args_of(const SgJob *job, const int32_t *level)
{
    const Params *params = job->params;
    const SgBinarize args = { sg_plane_of(job->in[IMAGE]),
                              sg_plane_of(job->out[0]),
                              params->level,
                              params->invert,
                              params->empty == EMPTY_WHITE,
                              sg_sample_of(&job->in[IMAGE]->shape) };
    return level ? sg_binarize_at(args, *level) : args;
}

static const int32_t *wired_level(const SgJob *job)
{
    return job->in[THRESHOLD] ? (const int32_t *)job->in[THRESHOLD]->data[0] : NULL;
}

static SgStatus run_cpu(const SgJob *job)
{
    const SgBinarize args = args_of(job, wired_level(job));
    const SgIsa isa = sg_isa_of(job);
    SgRowKernel *const kernel = args.sample == SG_SAMPLE_U16 ? SG_PICK(isa, sg_binarize16_rows)
                                                             : SG_PICK(isa, sg_binarize_rows);
    return sg_dispatch_rows(job, kernel, &args, args.image);
}

static SgStatus run_cuda(const SgJob *job)
{
    const int32_t *level = wired_level(job);
    const bool on_device = level && job->in[THRESHOLD]->device.kind != SG_DEVICE_CPU;
    const SgBinarize args = args_of(job, on_device ? NULL : level);
    return LAUNCH(job, sg_binarize_cuda(&args, on_device ? level : NULL, job->stream));
}

static SgStatus describe(const SgSetup *setup, SgFormula *formula)
{
    const Params *params = setup->params;
    const SgTerm sample = sg_formula_sample(formula, IMAGE, 0, 0, 0);
    const SgTerm pixel = sg_formula_apply(formula, SG_OP_TO_FLOAT, sample, 0, 0);
    SgTerm level = setup->in[THRESHOLD] ? sg_formula_read(formula, THRESHOLD, SG_READ_CELL, 0, 0)
                                        : sg_formula_number(formula, (float)params->level);
    /* No pixel is above an empty scene's level. For the other answer, all have to be. */
    if (setup->in[THRESHOLD] && params->invert != (params->empty == EMPTY_WHITE)) {
        const float empty_level = (float)sg_empty_level(sg_sample_of(setup->in[IMAGE]));
        const SgTerm empty = sg_formula_apply(formula, SG_OP_EQUAL, level,
                                              sg_formula_number(formula, empty_level), 0);
        level =
            sg_formula_apply(formula, SG_OP_SELECT, empty, sg_formula_number(formula, -1), level);
    }
    sg_formula_store(formula, 0, 0,
                     params->invert
                         ? sg_formula_apply(formula, SG_OP_LESS_OR_EQUAL, pixel, level, 0)
                         : sg_formula_apply(formula, SG_OP_LESS, level, pixel, 0));
    return SG_OK;
}

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMAT(GRAY8) | FORMAT(GRAY16),
                .help = "The pixels to compare" },
    [THRESHOLD] = { .name = "threshold",
                    .formats = FORMAT(SCALAR),
                    .flags = SG_PORT_OPTIONAL | SG_PORT_BY_VALUE,
                    .help = "This frame's level" },
};
static const SgPort outputs[] = {
    { .name = "mask", .formats = FORMAT(GRAY8), .help = "0 or 255" },
};
static const char *const empties[] = { [EMPTY_BLACK] = "black", [EMPTY_WHITE] = "white", NULL };
static const SgParam params[] = {
    [LEVEL_PARAM] = { PARAM("level", INT, level), .initial = "127", .min = 0, .max = 65535,
                      .help = "The level when threshold is not wired; gray16 has no default" },
    { PARAM("invert", BOOL, invert), .initial = "false", .help = "Swaps 0 and 255" },
    { PARAM("empty", CHOICE, empty), .initial = "black", .choices = empties,
      .help = "The whole mask, inverted or not, when threshold finds the scene empty" },
};

const SgNodeType sg_node_binarize = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "binarize",
    .help = "Gives 255 where a pixel is above the level, and 0 elsewhere",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    .describe = describe,
    .run_cpu = run_cpu,
    .run_cuda = IF_CUDA(run_cuda),
    .run_sim = run_cpu,
};
