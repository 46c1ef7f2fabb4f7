#include "nodes/geometry/warping.h"

const char *const sg_warp_filters[] = {
    [SG_WARP_NEAREST] = "nearest", [SG_WARP_LINEAR] = "linear", NULL
};
const char *const sg_warp_borders[] = {
    [SG_WARP_BLACK] = "black", [SG_WARP_REPEAT] = "repeat", [SG_WARP_REFLECT] = "reflect", NULL
};

static void set_black(SgWarp *args, const SgShape *shape, int plane)
{
    const SgFormatInfo *format = sg_format_info(shape->format);
    const bool yuv = format->model == SG_COLOR_YUV;
    const uint8_t darkest = yuv && !(shape->flags & SG_SHAPE_FULL_RANGE) ? 16 : 0;
    for (int i = 0; i < 3 && (yuv || format->model == SG_COLOR_LAB); i++) {
        const SgChannelInfo channel = format->channels[i];
        for (int at = channel.offset; channel.plane == plane && at < 4; at += channel.step)
            args->black[at] = i ? 128 : darkest;
    }
}

static SgWarp args_of(const SgJob *job, const SgWarping *warping, int plane, bool chroma)
{
    const SgShape *shape = &job->in[0]->shape;
    const SgFormatInfo *format = sg_format_info(shape->format);
    SgWarp args = {
        .image = sg_plane_at(job->in[0], plane),
        .warped = sg_plane_at(job->out[0], plane),
        .channels = sg_channels_at(shape, plane),
        .sample = sg_sample_of(shape),
        .nearest = warping->filter == SG_WARP_NEAREST,
        .border = warping->border,
        .kind = warping->kind,
        .to_image = chroma ? sg_homography_for_plane(warping->to_image, 1 << format->chroma_shift_x,
                                                     1 << format->chroma_shift_y)
                           : warping->to_image,
        .computed = warping->computed ? warping->computed + chroma : NULL,
        .map = warping->maps[chroma],
    };
    set_black(&args, shape, plane);
    return args;
}

/* Warping whole pairs of pixels gets the chroma right. The luma then goes over it. */
static SgStatus warp_yuy2(const SgJob *job, const SgWarping *warping)
{
    SgWarp pairs = args_of(job, warping, 0, true), luma = args_of(job, warping, 0, false);
    pairs.image.width = sg_div_up(pairs.image.width, 2);
    pairs.warped.width = sg_div_up(pairs.warped.width, 2);
    pairs.channels = 4;
    luma.first_only = true;
    SG_TRY(RUN_KERNEL(job, sg_warp, &pairs, pairs.warped));
    return RUN_KERNEL(job, sg_warp, &luma, luma.warped);
}

SgStatus sg_warp_planes(const SgJob *job, const SgWarping *warping)
{
    if (job->in[0]->shape.format == SG_FORMAT_YUY2)
        return warp_yuy2(job, warping);
    for (int plane = 0; plane < sg_planes_of(&job->in[0]->shape); plane++) {
        const SgWarp args = args_of(job, warping, plane, plane > 0);
        SG_TRY(RUN_KERNEL(job, sg_warp, &args, args.warped));
    }
    return SG_OK;
}
