#include <stdatomic.h>

#include "kernels/means/means.h"
#include "kernels/stats/stats.h"
#include "nodes/support/columns.h"
#include "nodes/support/figures.h"
#include "nodes/support/pixels.h"

enum {
    IMAGE,
    TABLE,
    MASK,
};

static const SgColumn columns[] = {
    { "channel", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, channel) },
    { "min", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, min) },
    { "max", SG_COLUMN_INT32, .offset = offsetof(SgChannelStats, max) },
    { "mean", SG_COLUMN_DOUBLE, .offset = offsetof(SgChannelStats, mean) },
    { "variance", SG_COLUMN_DOUBLE, .offset = offsetof(SgChannelStats, variance) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgChannelStats) };

/* The node's params are those of the kernel for boxes, without their memory. */
static SgStatus configure_boxes(SgSetup *setup)
{
    static const char *const names[][3] = {
        [SG_COLOR_GRAY] = { "mean" },
        [SG_COLOR_RGB] = { "mean_r", "mean_g", "mean_b" },
        [SG_COLOR_YUV] = { "mean_r", "mean_g", "mean_b" },
        [SG_COLOR_LAB] = { "mean_l", "mean_a", "mean_b" },
        [SG_COLOR_HSV] = { "mean_h", "mean_s", "mean_v" },
    };
    SgMeans *args = setup->params;
    const SgShape *image = setup->in[IMAGE], *mask = setup->in[MASK];
    if (mask && (mask->width != image->width || mask->height != image->height))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the mask is %dx%d and the image %dx%d; they need the same size",
                            mask->width, mask->height, image->width, image->height);
    const SgFormatInfo *format = sg_format_info(image->format);
    const int count = sg_min(format->n_channels, 3);
    SgColumn means[3];
    const SgColumn *added[3];
    for (int i = 0; i < count; i++)
        means[i] = (SgColumn){ names[format->model][i], .type = SG_COLUMN_DOUBLE };
    setup->out[0] = *setup->in[TABLE];
    *setup->out_place[0] = *setup->in_place[TABLE];
    SG_TRY(sg_columns_add(&setup->out[0], means, count, added, setup->error));
    *args = (SgMeans){ .is_16bit = format->sample_type == SG_SAMPLE_TYPE_U16,
                       .is_yuv = format->model == SG_COLOR_YUV,
                       .to_rgb = sg_layout_of(image).yuv.to_rgb,
                       .row_bytes = setup->out[0].row->bytes };
    for (int i = 0; i < count; i++)
        args->offsets[i] = added[i]->offset;
    return sg_figures_of_boxes(&args->boxes, setup, TABLE);
}

static SgStatus configure(SgSetup *setup)
{
    if (setup->in[TABLE])
        return configure_boxes(setup);
    if (setup->in[MASK])
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "a mask picks the pixels within boxes; add in: {table: NODE}");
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

static SgStatus run_on_boxes(const SgJob *job)
{
    SgMeans args = *(const SgMeans *)job->params;
    args.image = sg_canvas_of(job->in[IMAGE]);
    args.mask = sg_plane_if_wanted(job->in[MASK]);
    args.boxes = sg_figures_in(args.boxes, job->in[TABLE]);
    args.made = (SgTableCounts *)job->out[0]->data[0];
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_means_cuda(&args, job->stream));
    sg_means_write_counts(&args);
    return sg_dispatch_ranges(job, sg_means_host, &args, (int)args.made->count, 8);
}

static SgStatus run(const SgJob *job)
{
    if (job->in[TABLE])
        return run_on_boxes(job);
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
    [IMAGE] = { .name = "image",
                .formats = BYTE_PIXELS | FORMAT(GRAY16) | PLANAR,
                .help = "The pixels to measure" },
    [TABLE] = { .name = "table",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL,
                .help = "Boxes to measure, each by itself" },
    [MASK] = { .name = "mask",
               .formats = FORMAT(GRAY8),
               .flags = SG_PORT_OPTIONAL | SG_PORT_MASK,
               .help = "With a table, only the pixels where this is not 0 count" },
};
static const SgPort outputs[] = {
    { .name = "stats",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_STORED_ONCE,
      .help =
          "channel, min, max, mean and variance; channels count from 0 in the order RGBA, Lab, HSV "
          "or YUV. With a table, its rows, with mean, or mean_r, mean_g and mean_b" },
};

const SgNodeType sg_node_stats = {
    NODE_PORTS,
    NODE_RUNS_ANYWHERE,
    .name = "stats",
    .help = "Measures each channel, or the mean colour of each box, from exact sums",
    .params_size = sizeof(SgMeans),
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
