#include <string.h>

#include "nodes/support/counting.h"

static SgStatus configure(SgSetup *setup)
{
    setup->scratch_bytes = setup->device.kind == SG_DEVICE_CUDA
                               ? sizeof(SgGridTally)
                               : sizeof(SgTally) * (size_t)setup->threads;
    return SG_OK;
}

void sg_count_rows(const SgJob *job, const SgJob *histogram, SgRowKernel *kernel)
{
    const SgCounting counting = sg_counting_of(histogram);
    memset(counting.bins, 0, SG_BINS * sizeof(*counting.bins));
    sg_dispatch_rows(job, kernel, job, sg_plane_of(job->in[0]));
    if (counting.level)
        *counting.level = sg_level(counting.bins, counting.rule);
}

static void count_rows(const void *opaque, SgRange range)
{
    const SgJob *job = opaque;
    sg_histogram_rows(sg_bins_of(job), sg_plane_of(job->in[0]), range.first, range.end,
                      sg_range_scratch(range, sizeof(SgTally)), range.isa);
}

static SgStatus run_cpu(const SgJob *job)
{
    sg_count_rows(job, job, count_rows);
    return SG_OK;
}

static SgStatus run_cuda(const SgJob *job)
{
    return LAUNCH(job,
                  sg_histogram_cuda(sg_plane_of(job->in[0]), sg_counting_of(job), job->stream));
}

static const SgPort inputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8), .help = "The pixels to count" },
};
static const SgPort outputs[] = {
    { .name = "histogram",
      .formats = FORMAT(HISTOGRAM),
      .flags = SG_PORT_STORED_ONCE,
      .help = "256 counts" },
};
static const SgFusion fusions[] = {
    { .then = { "threshold" },
      .run_cpu = run_cpu,
      .run_cuda = IF_CUDA(run_cuda),
      .run_sim = run_cpu },
};

const SgNodeType sg_node_histogram = {
    NODE_PORTS,
    .name = "histogram",
    .help = "Counts the pixels of each value",
    .flags = NODE_OF_KERNELS,
    .fusions = fusions,
    .n_fusions = SG_COUNT(fusions),
    .configure = configure,
    .run_cpu = run_cpu,
    .run_cuda = IF_CUDA(run_cuda),
    .run_sim = run_cpu,
};
