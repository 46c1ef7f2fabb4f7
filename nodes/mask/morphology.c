#include "kernels/morphology/morphology.h"
#include "nodes/support/pixels.h"

typedef enum Op {
    OP_ERODE,
    OP_DILATE,
    OP_OPEN,
    OP_CLOSE,
} Op;

typedef struct Params {
    Op op;
    int size;
    /* Open and close keep the image between their two passes in the scratch. */
    size_t between_offset, between_stride;
} Params;

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *shape = setup->in[0];
    setup->out[0] = *shape;
    setup->is_view = params->size == 1;
    sg_ask_range_scratch(
        setup, sg_morphology_scratch_bytes(shape->width, sg_pixel_bytes(shape), params->size));
    params->between_offset = setup->scratch_bytes;
    params->between_stride = sg_whole_lines((size_t)shape->width * (size_t)sg_pixel_bytes(shape));
    if (params->op >= OP_OPEN)
        setup->scratch_bytes += params->between_stride * (size_t)shape->height;
    return SG_OK;
}

static SgStatus pass(const SgJob *job, SgPlane from, SgPlane to, bool dilate)
{
    const Params *params = job->params;
    const SgShape *shape = &job->in[0]->shape;
    const SgMorphology args = { from,         to,     sg_pixel_bytes(shape),
                                params->size, dilate, sg_sample_of(shape) };
    return RUN_KERNEL(job, sg_morphology, &args, from);
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgPlane image = sg_plane_of(job->in[0]), result = sg_plane_of(job->out[0]);
    if (params->op < OP_OPEN)
        return pass(job, image, result, params->op == OP_DILATE);
    const SgPlane between = { (uint8_t *)job->scratch + params->between_offset,
                              (ptrdiff_t)params->between_stride, image.width, image.height };
    SG_TRY(pass(job, image, between, params->op == OP_CLOSE));
    return pass(job, between, result, params->op == OP_OPEN);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = BYTE_PIXELS | FORMAT(GRAY16),
      .help = "A mask, or any values; each channel is taken by itself" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = BYTE_PIXELS | FORMAT(GRAY16), .help = "In the same format" },
};
static const char *const ops[] = {
    [OP_ERODE] = "erode", [OP_DILATE] = "dilate", [OP_OPEN] = "open", [OP_CLOSE] = "close", NULL
};
static const SgParam params[] = {
    { PARAM("op", CHOICE, op), .initial = "open", .choices = ops,
      .help = "open removes bright specks, and close fills dark gaps" },
    { PARAM("size", INT, size), .initial = "3", .min = 1, .max = SG_MORPHOLOGY_MAX_SIZE,
      .help = "Side of the square" },
};

const SgNodeType sg_node_morphology = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "morphology",
    .help = "Erodes, dilates, opens or closes with a square, as OpenCV does",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
