#include <string.h>

#include "nodes/support/counting.h"

static bool is_gray16(const SgShape *image)
{
    return image->format == SG_FORMAT_GRAY16;
}

static SgStatus configure(SgSetup *setup)
{
    const bool deep = is_gray16(setup->in[0]);
    setup->out[0].width = deep ? SG_BINS16 : SG_BINS;
    if (setup->device.kind == SG_DEVICE_CUDA)
        setup->scratch_bytes = deep ? sizeof(SgTally16) : sizeof(SgGridTally);
    sg_ask_range_scratch(setup, deep ? sizeof(SgTally16) : sizeof(SgTally));
    return SG_OK;
}

void sg_count_rows(const SgJob *job, const SgJob *histogram, SgRowKernel *kernel)
{
    const SgCounting counting = sg_counting_of(histogram);
    memset(counting.bins, 0, sg_shape_bytes(&histogram->out[0]->shape));
    sg_dispatch_rows(job, kernel, job, sg_plane_of(job->in[0]));
    if (counting.level)
        *counting.level = sg_level_of(histogram->out[0], counting.rule);
}

static void count_rows(const void *opaque, SgRange range)
{
    const SgJob *job = opaque;
    sg_histogram_rows(sg_bins_of(job), sg_plane_of(job->in[0]), range.first, range.end,
                      sg_range_scratch(range, sizeof(SgTally)), range.isa);
}

static void count_rows16(const void *opaque, SgRange range)
{
    const SgJob *job = opaque;
    sg_histogram16_rows(sg_bins_of(job), sg_plane_of(job->in[0]), range.first, range.end,
                        sg_range_scratch(range, sizeof(SgTally16)));
}

static SgStatus run_cpu(const SgJob *job)
{
    sg_count_rows(job, job, is_gray16(&job->in[0]->shape) ? count_rows16 : count_rows);
    return SG_OK;
}

static SgStatus run_cuda(const SgJob *job)
{
    const SgPlane image = sg_plane_of(job->in[0]);
    const SgCounting counting = sg_counting_of(job);
    if (!is_gray16(&job->in[0]->shape))
        return LAUNCH(job, sg_histogram_cuda(image, counting, job->stream));
    SG_TRY(LAUNCH(job, sg_histogram16_cuda(counting.bins, image, job->scratch, job->stream)));
    return counting.level ? LAUNCH(job, sg_level16_cuda(counting.level, counting.bins,
                                                        counting.rule, job->stream))
                          : SG_OK;
}

static const SgPort inputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8) | FORMAT(GRAY16), .help = "The pixels to count" },
};
static const SgPort outputs[] = {
    { .name = "histogram",
      .formats = FORMAT(HISTOGRAM),
      .flags = SG_PORT_STORED_ONCE,
      .help = "256 counts, or 65536 for gray16" },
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
