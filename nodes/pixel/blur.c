#include "kernels/blur/blur.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int size;
    double sigma;
    SgTaps taps;
    SgTaps16 taps16;
} Params;

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *image = setup->in[0];
    setup->out[0] = *image;
    if (image->format == SG_FORMAT_GRAY16) {
        params->taps16 = sg_gaussian_taps16(params->size, params->sigma);
        setup->is_view = !params->taps16.radius;
        sg_ask_range_scratch(setup, sg_blur16_scratch_bytes(image->width));
        return SG_OK;
    }
    params->taps = sg_gaussian_taps(params->size, params->sigma);
    setup->is_view = !params->taps.radius;
    for (int plane = 0; plane < sg_planes_of(image); plane++)
        sg_ask_range_scratch(
            setup, sg_blur_scratch_bytes(sg_width_at(image, plane), sg_channels_at(image, plane)));
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgView *image = job->in[0];
    if (image->shape.format == SG_FORMAT_GRAY16) {
        const SgBlur16 args = { sg_plane_of(image), sg_plane_of(job->out[0]), params->taps16 };
        return RUN_KERNEL(job, sg_blur16, &args, args.image);
    }
    for (int plane = 0; plane < sg_planes_of(&image->shape); plane++) {
        const SgBlur args = { sg_plane_at(image, plane), sg_plane_at(job->out[0], plane),
                              sg_channels_at(&image->shape, plane), params->taps };
        if (sg_is_cuda(job))
            SG_TRY(LAUNCH(job, sg_blur_cuda(&args, job->stream)));
        else
            sg_dispatch_rows(job, sg_blur_rows, &args, args.image);
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = BYTE_PIXELS | FORMAT(GRAY16) | PLANAR,
      .help = "Each plane and channel is blurred alike" },
};
static const SgPort outputs[] = {
    { .name = "image",
      .formats = BYTE_PIXELS | FORMAT(GRAY16) | PLANAR,
      .help = "In the same format" },
};
static const SgParam params[] = {
    { PARAM("size", INT, size), .flags = SG_PARAM_ODD, .initial = "5", .min = 1,
      .max = SG_BLUR_MAX_SIZE, .help = "Width of the Gaussian" },
    { PARAM("sigma", FLOAT, sigma), .initial = "0", .min = 0, .max = 1000,
      .help = "Its standard deviation; 0 derives it from the size" },
};

const SgNodeType sg_node_blur = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "blur",
    .help = "Blurs and keeps the colour, with the bytes of OpenCV's GaussianBlur",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
