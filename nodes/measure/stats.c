#include <stdatomic.h>

#include "kernels/stats/stats.h"
#include "nodes/support/pixels.h"

static const SgColumn columns[] = {
    { "channel", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, channel) },
    { "min", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, min) },
    { "max", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, max) },
    { "mean", SG_COLUMN_DOUBLE, .offset = offsetof(SgChannelStats, mean) },
    { "variance", SG_COLUMN_DOUBLE, .offset = offsetof(SgChannelStats, variance) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgChannelStats) };

static SgStatus configure(SgSetup *setup)
{
    setup->out[0].row = &row;
    setup->out[0].height = sg_format_info(setup->in[0]->format)->n_channels;
    setup->scratch_bytes = sizeof(SgPixelSums) * (size_t)setup->threads;
    return SG_OK;
}

typedef struct Work {
    const SgStatsOfPlane *args;
    atomic_int *ranges; /* how many have put their sums in the scratch */
} Work;

static void sum_rows(const void *opaque, SgRange range)
{
    const Work *work = opaque;
    SgPixelSums sums = { 0 };
    SG_PICK(range.isa, sg_sum_rows)(work->args, range.first, range.end, &sums);
    ((SgPixelSums *)range.scratch)[atomic_fetch_add(work->ranges, 1)] = sums;
}

static void write_on_host(const SgJob *job, SgStatsOfPlane args)
{
    atomic_int ranges = 0;
    sg_dispatch_rows(job, sum_rows, &(Work){ &args, &ranges }, args.image);
    for (int channel = 0; channel < args.channels; channel++) {
        SgSums total = { 0 };
        for (int range = 0; range < ranges; range++)
            sg_sums_add(&total, ((const SgPixelSums *)job->scratch)[range].channels[channel]);
        sg_stats_write(&args, channel, total);
    }
}

static SgStatus run(const SgJob *job)
{
    const SgView *image = job->in[0];
    const SgFormatInfo *format = sg_format_info(image->shape.format);
    for (int plane = 0; plane < sg_planes_of(&image->shape); plane++) {
        SgStatsOfPlane args = { .image = sg_plane_at(image, plane),
                                .channels = sg_channels_at(&image->shape, plane),
                                .sample = sg_sample_of(&image->shape),
                                .rows = job->out[0]->shape.height,
                                .table = (SgTableCounts *)job->out[0]->data[0] };
        for (int i = 0; i < format->n_channels; i++)
            if (format->channels[i].plane == plane)
                args.row_of[format->channels[i].offset] = (uint8_t)i;
        if (sg_is_cuda(job))
            SG_TRY(LAUNCH(job, sg_stats_cuda(&args, job->scratch, job->stream)));
        else
            write_on_host(job, args);
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = BYTE_PIXELS | FORMAT(GRAY16) | PLANAR,
      .help = "The pixels to measure" },
};
static const SgPort outputs[] = {
    { .name = "stats",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_STORED_ONCE,
      .help =
          "channel, min, max, mean and variance; channels count from 0 in the order RGBA, Lab, HSV "
          "or YUV" },
};

const SgNodeType sg_node_stats = {
    NODE_PORTS,
    NODE_RUNS_ANYWHERE,
    .name = "stats",
    .help = "Measures each channel, from exact sums",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
