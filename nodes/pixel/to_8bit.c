#include "nodes/pixel/to_8bit.h"
#include "kernels/window/window.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    bool hold, from_zero;
    double black, white;
} Params;

static bool is_given(const Params *params)
{
    return params->black != 0 || params->white != 0;
}

static SgStatus open_to_8bit(SgNode *node, SgError *error)
{
    (void)error;
    node->ordered = ((const Params *)node->params)->hold;
    return SG_OK;
}

static SgStatus configure_with(SgSetup *setup, const Params *params, bool changes)
{
    const SgShape *in = setup->in[0];
    if (is_given(params) && params->white - params->black < 1e-30)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "white has to be above black, or leave both 0 to have them found");
    setup->out[0] = *in;
    setup->is_view = !changes;
    if (setup->is_view)
        return SG_OK;
    setup->out[0].format = in->format == SG_FORMAT_F32X3 ? SG_FORMAT_RGB : SG_FORMAT_GRAY8;
    setup->out[0].flags &= SG_SHAPE_DPI;
    if (params->hold)
        setup->kept_bytes = sizeof(SgWindow);
    else
        setup->scratch_bytes = sizeof(SgWindow);
    return SG_OK;
}

static SgStatus run_with(const SgJob *job, const Params *params)
{
    const SgShape *shape = &job->in[0]->shape;
    const int channels = sg_channels_at(shape, 0);
    SgWindowing args = { .image = sg_plane_bytes(sg_plane_of(job->in[0]), channels),
                         .bytes = sg_bytes_at(job->out[0], 0),
                         .sample = sg_sample_of(shape) };
    if (is_given(params)) {
        args.given =
            (SgWindow){ (float)params->black, (float)(256 / (params->white - params->black)) };
        return RUN_KERNEL(job, sg_window, &args, args.image);
    }
    const SgWindowSearch search = { args.image,   args.sample,
                                    channels,     params->from_zero,
                                    params->hold, params->hold ? job->kept : job->scratch };
    if (sg_is_cuda(job))
        SG_TRY(LAUNCH(job, sg_find_window_cuda(&search, job->stream)));
    else
        SG_PICK(sg_isa_of(job), sg_find_window)(&search);
    args.found = search.window;
    return RUN_KERNEL(job, sg_window, &args, args.image);
}

static SgStatus configure(SgSetup *setup)
{
    return configure_with(setup, setup->params, sg_sample_of(setup->in[0]) != SG_SAMPLE_U8);
}

static SgStatus run(const SgJob *job)
{
    return run_with(job, job->params);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE,
      .help = "One of 8 bits passes as it is, at no cost" },
};
static const SgPort outputs[] = {
    { .name = "image",
      .formats = BYTE_PIXELS | YUV,
      .help = "gray16 and f32 become gray8, and f32x3 becomes rgb" },
};
static const SgParam params[] = {
    { PARAM("hold", BOOL, hold), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "For video: keeps the range from frame to frame, until the picture has left it" },
    { PARAM("from-zero", BOOL, from_zero), .initial = "false",
      .help = "Finds only the bit depth, so that levels stay in proportion to the values" },
    { PARAM("black", FLOAT, black), .initial = "0", .min = -1e30, .max = 1e30,
      .help = "The lowest value of the range, if you know it" },
    { PARAM("white", FLOAT, white), .initial = "0", .min = -1e30, .max = 1e30,
      .help = "The highest, such as 4095 for 12 bits; if both are 0, the range is found" },
};

const SgNodeType sg_node_to_8bit = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "to-8bit",
    .help = "Finds the range that a 16-bit or float image uses, and spreads it over 8 bits",
    .flags = NODE_OF_KERNELS,
    .open = open_to_8bit,
    .configure = configure,
};

static const Params adapter_params = { .from_zero = true };

static SgStatus adapt_gray16(SgSetup *setup)
{
    return configure_with(setup, &adapter_params, setup->in[0]->format == SG_FORMAT_GRAY16);
}

/* Unit vectors have a known range. */
static SgStatus adapt_deep_image(SgSetup *setup)
{
    const SgShape *in = setup->in[0];
    return configure_with(setup, &adapter_params,
                          sg_sample_of(in) != SG_SAMPLE_U8 && !(in->flags & SG_SHAPE_UNIT_VECTORS));
}

static SgStatus run_adapter(const SgJob *job)
{
    return run_with(job, &adapter_params);
}

static const SgPort any_image[] = { { .name = "image", .formats = SG_ANY_IMAGE } };

#define ADAPTER                                                                           \
    .abi = SG_NODE_ABI, .name = "to-8bit", .flags = NODE_OF_KERNELS, .inputs = any_image, \
    .outputs = any_image, .n_inputs = 1, .n_outputs = 1, .run_cpu = run_adapter,          \
    .run_cuda = IF_CUDA(run_adapter), .run_sim = run_adapter

const SgNodeType *sg_gray16_adapter(const void *unused)
{
    (void)unused;
    static const SgNodeType adapter = { ADAPTER, .configure = adapt_gray16 };
    return &adapter;
}

const SgNodeType *sg_deep_image_adapter(const void *unused)
{
    (void)unused;
    static const SgNodeType adapter = { ADAPTER, .configure = adapt_deep_image };
    return &adapter;
}
