#include "kernels/bilateral/bilateral.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int size;
    double range, sigma;
    bool ignore_zero;
    SgBilateral args;
} Params;

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *shape = setup->in[0];
    setup->out[0] = *shape;
    setup->is_view = params->size == 1;
    params->args = sg_bilateral_args(sg_sample_of(shape), params->size / 2, params->range,
                                     params->sigma > 0 ? params->sigma : params->size / 2.0,
                                     params->ignore_zero);
    sg_ask_range_scratch(setup, sg_bilateral_scratch_bytes(shape->width, params->size / 2));
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgBilateral args = ((const Params *)job->params)->args;
    args.image = sg_plane_of(job->in[0]);
    args.result = sg_plane_of(job->out[0]);
    return RUN_KERNEL(job, sg_bilateral, &args, args.image);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16),
      .help = "A picture or depth, with noise" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8) | FORMAT(GRAY16), .help = "In the same format" },
};
static const SgParam params[] = {
    { PARAM("size", INT, size), .flags = SG_PARAM_ODD, .initial = "5", .min = 1,
      .max = 2 * SG_BILATERAL_MAX_RADIUS + 1, .help = "Width of the disc that is averaged" },
    { PARAM("range", FLOAT, range), .initial = "25", .min = 0.1, .max = 65535,
      .help = "Differences below this are noise, and those of three times as much are edges. It is "
              "in the image's own units" },
    { PARAM("sigma", FLOAT, sigma), .initial = "0", .min = 0, .max = 1e6,
      .help = "In pixels: how fast the weights fall with distance. 0 means half of the size" },
    { PARAM("ignore-zero", BOOL, ignore_zero), .initial = "false",
      .help = "For depth: a 0 is a hole, which stays as it is and has no weight" },
};

const SgNodeType sg_node_bilateral = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "bilateral",
    .help = "Smooths within surfaces and not across edges, as OpenCV's bilateralFilter",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
