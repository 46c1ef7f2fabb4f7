#include "kernels/hysteresis/hysteresis.h"
#include "nodes/support/nodes.h"

enum {
    WEAK,
    STRONG,
};

static SgStatus configure(SgSetup *setup)
{
    const SgShape *weak = setup->in[WEAK], *strong = setup->in[STRONG];
    if (weak->width != strong->width || weak->height != strong->height)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "weak is %dx%d and strong is %dx%d; they need the same size",
                            weak->width, weak->height, strong->width, strong->height);
    setup->scratch_bytes = setup->device.kind == SG_DEVICE_CUDA
                               ? sg_forest_bytes(weak->width, weak->height)
                               : sg_hysteresis_scratch_bytes(weak->width, weak->height);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const SgHysteresis args = { sg_plane_of(job->in[WEAK]), sg_plane_of(job->in[STRONG]),
                                sg_plane_of(job->out[0]) };
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_hysteresis_cuda(&args, job->scratch, job->stream));
    SG_PICK(sg_isa_of(job), sg_hysteresis)(&args, job->scratch);
    return SG_OK;
}

static const SgPort inputs[] = {
    [WEAK] = { .name = "weak",
               .formats = FORMAT(GRAY8),
               .flags = SG_PORT_MASK,
               .help = "A mask of all that may be wanted" },
    [STRONG] = { .name = "strong",
                 .formats = FORMAT(GRAY8),
                 .flags = SG_PORT_MASK,
                 .help = "A mask of what is surely wanted" },
};
static const SgPort outputs[] = {
    { .name = "mask", .formats = FORMAT(GRAY8), .help = "0 or 255" },
};

const SgNodeType sg_node_hysteresis = {
    NODE_PORTS,
    NODE_RUNS_ANYWHERE,
    .name = "hysteresis",
    .help = "Keeps those blobs of a weak mask that have a pixel of a strong one",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
