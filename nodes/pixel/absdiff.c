#include "kernels/absdiff/absdiff.h"
#include "nodes/support/pixels.h"

static const char *ways_to_match(SgFormat a, SgFormat b)
{
    if (a == b)
        return "resize or crop";
    return sg_format_info(a)->sample_bytes == sg_format_info(b)->sample_bytes
               ? "convert, resize or crop"
               : "put a to-8bit node before each, and then convert, resize or crop";
}

static SgStatus configure(SgSetup *setup)
{
    const SgShape *a = setup->in[0], *b = setup->in[1];
    if (a->format != b->format || a->width != b->width || a->height != b->height)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "a is %s %dx%d and b is %s %dx%d; %s one to be like the other",
                            sg_format_name(a->format), a->width, a->height,
                            sg_format_name(b->format), b->width, b->height,
                            ways_to_match(a->format, b->format));
    setup->out[0] = (SgShape){ .format = a->format,
                               .width = a->width,
                               .height = a->height,
                               .flags = (a->flags | b->flags) & SG_SHAPE_OPAQUE };
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const SgAbsdiff args = { sg_bytes_at(job->in[0], 0), sg_bytes_at(job->in[1], 0),
                             sg_bytes_at(job->out[0], 0), sg_sample_of(&job->in[0]->shape) };
    return RUN_KERNEL(job, sg_absdiff, &args, args.a);
}

static SgStatus describe(const SgSetup *setup, SgFormula *formula)
{
    for (int i = 0; i < sg_format_info(setup->in[0]->format)->n_channels; i++) {
        const SgTerm a = sg_formula_sample(formula, 0, i, 0, 0),
                     b = sg_formula_sample(formula, 1, i, 0, 0);
        const SgTerm difference = sg_formula_apply(formula, SG_OP_SUBTRACT, a, b, 0);
        sg_formula_store(formula, 0, i, sg_formula_apply(formula, SG_OP_ABS, difference, 0, 0));
    }
    return SG_OK;
}

#define FORMATS (SG_ANY_IMAGE & ~YUV)

static const SgPort inputs[] = {
    { .name = "a", .formats = FORMATS, .help = "One image" },
    { .name = "b", .formats = FORMATS, .help = "Another, of the same format and size" },
};
static const SgPort outputs[] = {
    { .name = "difference", .formats = FORMATS, .help = "|a - b| in each channel, alpha too" },
};

const SgNodeType sg_node_absdiff = {
    NODE_PORTS,
    NODE_RUNS_ANYWHERE,
    .name = "absdiff",
    .help = "Gives the size of the difference between two images",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    .describe = describe,
};
