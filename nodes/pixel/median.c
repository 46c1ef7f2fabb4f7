#include "kernels/median/median.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int size;
    bool ignore_zero;
} Params;

static SgStatus configure(SgSetup *setup)
{
    setup->out[0] = *setup->in[0];
    setup->is_view = ((const Params *)setup->params)->size == 1;
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgMedian args = { sg_plane_of(job->in[0]), sg_plane_of(job->out[0]),
                            sg_sample_of(&job->in[0]->shape), params->size, params->ignore_zero };
    return RUN_KERNEL(job, sg_median, &args, args.image);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16),
      .help = "A picture or depth, with specks" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8) | FORMAT(GRAY16), .help = "In the same format" },
};
static const SgParam params[] = {
    { PARAM("size", INT, size), .flags = SG_PARAM_ODD, .initial = "3", .min = 1,
      .max = SG_MEDIAN_MAX_SIZE, .help = "Side of the square" },
    { PARAM("ignore-zero", BOOL, ignore_zero), .initial = "false",
      .help = "For depth: a 0 is a hole, which stays as it is and does not count" },
};

const SgNodeType sg_node_median = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "median",
    .help = "Removes specks by taking the middle value of a square, as OpenCV does",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
