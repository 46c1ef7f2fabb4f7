#include "kernels/blur/blur.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/counting.h"
#include "nodes/support/pixels.h"

typedef struct Params {
    int size;
    double sigma;
    SgTaps taps;
    SgGrayLayout layout;
} Params;

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    params->taps = sg_gaussian_taps(params->size, params->sigma);
    params->layout = sg_gray_layout_of(setup->in[0]);
    sg_ask_range_scratch(setup,
                         sg_blur_gray_scratch_bytes(setup->in[0]->width, params->taps.radius));
    return SG_OK;
}

static SgBlurGray args_of(const SgJob *job)
{
    const Params *params = job->params;
    return (SgBlurGray){ sg_plane_of(job->in[0]), sg_plane_of(job->out[0]), params->layout,
                         params->taps };
}

static void blur_rows(const void *opaque, SgRange range)
{
    const SgJob *job = opaque, *histogram = job->next;
    const SgBlurGray args = args_of(job);
    SgTally *tally = histogram ? (SgTally *)histogram->scratch + range.index : NULL;
    sg_blur_gray_rows(&args, range, tally);
    if (tally)
        sg_tally_move_to(tally, sg_bins_of(histogram));
}

static SgStatus run_cpu(const SgJob *job)
{
    if (job->next)
        sg_count_rows(job, job->next, blur_rows);
    else
        sg_dispatch_rows(job, blur_rows, job, sg_plane_of(job->in[0]));
    return SG_OK;
}

static SgStatus run_cuda(const SgJob *job)
{
    const SgBlurGray args = args_of(job);
    const SgCounting counting = job->next ? sg_counting_of(job->next) : (SgCounting){ 0 };
    return LAUNCH(job, sg_blur_gray_cuda(&args, job->next ? &counting : NULL, job->stream));
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | COLOUR | YUV,
      .help = "Alpha is ignored, gray16 gives the top 8 of the bits that it uses, and YUV its luma "
              "at full range" },
};
static const SgPort outputs[] = {
    { .name = "gray", .formats = FORMAT(GRAY8), .help = "The blurred gray image" },
};
static const SgParam params[] = {
    { PARAM("size", INT, size), .flags = SG_PARAM_ODD, .initial = "5", .min = 1,
      .max = SG_BLUR_MAX_SIZE, .help = "Width of the Gaussian; 1 only converts to gray" },
    { PARAM("sigma", FLOAT, sigma), .initial = "0", .min = 0, .max = 1000,
      .help = "Its standard deviation; 0 derives it from the size" },
};
static const SgFusion fusions[] = {
    { .then = { "histogram" },
      .run_cpu = run_cpu,
      .run_cuda = IF_CUDA(run_cuda),
      .run_sim = run_cpu },
    { .then = { "histogram", "threshold" },
      .run_cpu = run_cpu,
      .run_cuda = IF_CUDA(run_cuda),
      .run_sim = run_cpu },
};

const SgNodeType sg_node_blur_gray = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_ADAPTS_GRAY16,
    .name = "blur-gray",
    .help = "Converts to gray and blurs, with the bytes of OpenCV's cvtColor and GaussianBlur",
    .flags = NODE_OF_KERNELS,
    .fusions = fusions,
    .n_fusions = SG_COUNT(fusions),
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
    .run_cpu = run_cpu,
    .run_cuda = IF_CUDA(run_cuda),
    .run_sim = run_cpu,
};
