#include "nodes/sink/video_format.h"

#include <strings.h>

#include "kernels/subsample/subsample.h"
#include "nodes/support/pixels.h"

enum {
    HD_ROWS = 720 /* from here up, players that ignore tags assume BT.709 */
};

/* Should the encoder want other `flags` after all, the writer converts again. */
static SgStatus configure(SgSetup *setup, uint32_t flags)
{
    const SgShape *in = setup->in[0];
    const SgShape yuv = {
        .format = SG_FORMAT_I420, .width = in->width, .height = in->height, .flags = flags
    };
    setup->is_view = !(COLOUR & SG_FORMAT_BIT(in->format));
    setup->out[0] = setup->is_view ? *in : yuv;
    return SG_OK;
}

static SgStatus configure_tagged(SgSetup *setup)
{
    return configure(setup, setup->in[0]->height >= HD_ROWS ? SG_SHAPE_BT709 : 0);
}

static SgStatus configure_jpeg(SgSetup *setup)
{
    return configure(setup, SG_SHAPE_FULL_RANGE);
}

static SgStatus configure_untagged(SgSetup *setup)
{
    return configure(setup, 0);
}

static SgStatus run(const SgJob *job)
{
    const SgView *in = job->in[0], *out = job->out[0];
    const SgChannelInfo *channels = sg_format_info(in->shape.format)->channels;
    const SgSubsample args = { .colour = sg_plane_of(in),
                               .luma = sg_plane_of(out),
                               .u = sg_plane_at(out, 1),
                               .v = sg_plane_at(out, 2),
                               .pixel_bytes = channels[0].step,
                               .red = channels[0].offset,
                               .green = channels[1].offset,
                               .blue = channels[2].offset,
                               .weights = sg_layout_of(&out->shape).yuv.to_420 };
    return RUN_KERNEL(job, sg_subsample, &args, args.u);
}

static const SgPort inputs[] = { { .name = "image", .formats = SG_ANY_IMAGE } };
static const SgPort outputs[] = { { .name = "image", .formats = SG_ANY_IMAGE } };

#define ADAPTER NODE_PORTS, NODE_RUNS_ANYWHERE, .name = "subsample", .flags = NODE_OF_KERNELS

const SgNodeType *sg_video_format_for(const char *extension)
{
    static const SgNodeType tagged = { ADAPTER, .configure = configure_tagged },
                            jpeg = { ADAPTER, .configure = configure_jpeg },
                            untagged = { ADAPTER, .configure = configure_untagged };
    return !strcasecmp(extension, ".avi")   ? &jpeg
           : !strcasecmp(extension, ".y4m") ? &untagged
                                            : &tagged;
}
