#include "kernels/sauvola/sauvola.h"
#include "nodes/support/nodes.h"

typedef struct Params {
    int window;
    double k;
} Params;

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const SgShape *shape = setup->in[0];
    sg_ask_range_scratch(setup, sg_sauvola_scratch_bytes(shape->width, params->window));
    if (setup->device.kind == SG_DEVICE_CUDA)
        setup->scratch_bytes =
            sg_sauvola_cuda_scratch_bytes(shape->width, shape->height, params->window);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgSauvola args = { sg_plane_of(job->in[0]), sg_plane_of(job->out[0]), params->window,
                             params->k };
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_sauvola_cuda(&args, job->scratch, job->stream));
    return sg_dispatch_rows(job, SG_PICK(sg_isa_of(job), sg_sauvola_rows), &args, args.image);
}

static const SgPort inputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8), .help = "Dark marks on an uneven ground" },
};
static const SgPort outputs[] = {
    { .name = "mask",
      .formats = FORMAT(GRAY8),
      .help = "255 above the local threshold, and 0 elsewhere" },
};
static const SgParam params[] = {
    { PARAM("window", INT, window), .flags = SG_PARAM_ODD, .initial = "25", .min = 1,
      .max = SG_SAUVOLA_MAX_WINDOW,
      .help = "Side of the square; a few times the width of a stroke" },
    { PARAM("k", FLOAT, k), .initial = "0.2", .min = -1, .max = 1,
      .help = "How far below the mean the threshold lies where the image is flat" },
};

const SgNodeType sg_node_sauvola = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "sauvola",
    .help =
        "Binarizes by the mean and the deviation around each pixel, as scikit-image with R = 128",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
