#include "kernels/foreground/foreground.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int min_contrast;
} Params;

static SgStatus configure(SgSetup *setup)
{
    SgForeground args = { .mask = { .width = setup->in[0]->width,
                                    .height = setup->in[0]->height } };
    setup->scratch_bytes = sg_foreground_lay_out(&args, NULL, setup->device.kind == SG_DEVICE_CUDA);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgForeground args = { .mask = sg_plane_of(job->out[0]),
                          .min_contrast = ((const Params *)job->params)->min_contrast };
    sg_foreground_lay_out(&args, job->scratch, sg_is_cuda(job));
    const SgConvert to_rgb = sg_conversion_of(job->in[0], SG_FORMAT_RGB, args.rgb);
    if (job->in[0]->shape.format == SG_FORMAT_RGB)
        args.rgb = sg_plane_of(job->in[0]);
    else
        SG_TRY(RUN_KERNEL(job, sg_convert, &to_rgb, args.rgb));
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_foreground_cuda(&args, job->stream));
    const SgIsa isa = sg_isa_of(job);
    const SgChore *chores;
    for (int i = 0, count = sg_foreground_chores(&chores); i < count; i++) {
        if (chores[i].task == SG_TASK_DISTANCE)
            sg_dispatch_rows(job, SG_PICK(isa, sg_foreground_distance_rows), &args, args.mask);
        else if (chores[i].task == SG_TASK_PAINT)
            sg_dispatch_rows(job, SG_PICK(isa, sg_foreground_paint_rows), &args, args.mask);
        else
            SG_PICK(isa, sg_foreground_chore)(&args, chores[i]);
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | COLOUR | YUV | FORMAT(GRAY16),
      .help = "Parts on a plain ground, which shows along most of the picture's edge" },
};
static const SgPort outputs[] = {
    { .name = "mask", .formats = FORMAT(GRAY8), .help = "255 on the parts, and 0 on the ground" },
};
static const SgParam params[] = {
    { PARAM("min-contrast", INT, min_contrast), .initial = "8", .min = 1, .max = 254,
      .help = "What differs from the ground by fewer levels than this is never a part" },
};

const SgNodeType sg_node_foreground = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "foreground",
    .help = "Finds whatever is not the ground, by colour, in uneven light and at any scale",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    NODE_ADAPTS_GRAY16,
    .alpha_use = sg_ignores_alpha,
};
