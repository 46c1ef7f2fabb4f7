#include "kernels/split/split.h"
#include "nodes/support/nodes.h"

typedef struct Params {
    double neck, lobe;
} Params;

static SgStatus configure(SgSetup *setup)
{
    setup->scratch_bytes = sg_basins_in(NULL, setup->in[0]->width, setup->in[0]->height).bytes;
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgSplit args = { sg_plane_of(job->in[0]), sg_plane_of(job->out[0]), (float)params->neck,
                           (float)params->lobe };
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_split_cuda(&args, job->scratch, job->stream));
    SG_PICK(sg_isa_of(job), sg_split_parts)(&args, job->scratch);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "mask",
      .formats = FORMAT(GRAY8),
      .flags = SG_PORT_MASK,
      .help = "Pixels that are not 0 make up the parts" },
};
static const SgPort outputs[] = {
    { .name = "mask", .formats = FORMAT(GRAY8), .help = "With a line of zeros across each neck" },
};
static const SgParam params[] = {
    { PARAM("neck", FLOAT, neck), .initial = "0.8", .min = 0, .max = 1,
      .help = "It cuts where the mask is narrower than this share of the parts on both sides" },
    { PARAM("lobe", FLOAT, lobe), .initial = "0", .min = 0, .max = 1,
      .help = "A piece that is narrower than this share of its neighbour is not cut off it" },
};

const SgNodeType sg_node_split = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "split",
    .help = "Cuts a mask where parts touch, so that blobs finds each by itself",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
