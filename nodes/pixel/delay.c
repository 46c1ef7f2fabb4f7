#include "kernels/delay/delay.h"
#include "nodes/support/pixels.h"

static SgStatus configure(SgSetup *setup)
{
    setup->out[0] = *setup->in[0];
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(setup->in[0], plane, &row_bytes, &rows); plane++)
        setup->kept_bytes += sg_whole_lines(row_bytes) * (size_t)rows;
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    uint8_t *kept = job->kept;
    for (int plane = 0; plane < sg_planes_of(&job->in[0]->shape); plane++) {
        const SgPlane in = sg_bytes_at(job->in[0], plane);
        const SgPlane held = { kept, (ptrdiff_t)sg_whole_lines((size_t)in.width), in.width,
                               in.height };
        const SgDelay args = { in, held, sg_bytes_at(job->out[0], plane), job->kept_is_new };
        kept = sg_plane_row(held, held.height);
        SG_TRY(RUN_KERNEL(job, sg_delay, &args, in));
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "value", .formats = SG_ANY_FORMAT, .help = "An image, or any other value" },
};
static const SgPort outputs[] = {
    { .name = "previous",
      .formats = SG_ANY_FORMAT,
      .help = "The first frame gets its own, as does the first after a seek or a new size" },
};

const SgNodeType sg_node_delay = {
    NODE_PORTS,
    NODE_RUNS_ANYWHERE,
    .name = "delay",
    .help = "Gives the previous frame's value",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED,
    .configure = configure,
};
