/* threshold and host-threshold, which differ only in where they may run. */
#include "nodes/support/counting.h"

typedef struct Params {
    SgLevelMethod method;
    double percentile;
    int offset, min_contrast;
} Params;

SgLevelRule sg_threshold_rule(const SgJob *threshold)
{
    const Params *params = threshold->params;
    return (SgLevelRule){ params->method, params->offset,
                          (uint32_t)(params->percentile * 1e4 + 0.5), params->min_contrast };
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const int levels = setup->out[0].width = sg_histogram_levels(setup->in[0]);
    const bool offset_fits = abs(params->offset) < levels;
    if (offset_fits && params->min_contrast < levels)
        return SG_OK;
    return sg_error_set(setup->error, SG_ERROR_GRAPH,
                        "%s %d is too large for a histogram of 8 bits; use a number from %d to 255",
                        offset_fits ? "min-contrast" : "offset",
                        offset_fits ? params->min_contrast : params->offset,
                        offset_fits ? 0 : -255);
}

static SgStatus run_cpu(const SgJob *job)
{
    *(int32_t *)job->out[0]->data[0] = sg_level_of(job->in[0], sg_threshold_rule(job));
    return SG_OK;
}

static SgStatus run_cuda(const SgJob *job)
{
    int32_t *level = (int32_t *)job->out[0]->data[0];
    const uint32_t *bins = (const uint32_t *)job->in[0]->data[0];
    const SgLevelRule rule = sg_threshold_rule(job);
    return LAUNCH(job, sg_has_16_bits(&job->in[0]->shape)
                           ? sg_level16_cuda(level, bins, rule, job->stream)
                           : sg_level_cuda(level, bins, rule, job->stream));
}

static const SgPort inputs[] = {
    { .name = "histogram", .formats = FORMAT(HISTOGRAM), .help = "The counts to split" },
};
static const SgPort outputs[] = {
    { .name = "level",
      .formats = FORMAT(SCALAR),
      .flags = SG_PORT_STORED_ONCE,
      .help = "0 to 255, or 9999 for an empty scene; of gray16, 0 to 65535, or 99999" },
};
static const char *const methods[] = {
    [SG_LEVEL_OTSU] = "otsu",
    [SG_LEVEL_TRIANGLE] = "triangle",
    [SG_LEVEL_MEAN] = "mean",
    [SG_LEVEL_PERCENTILE] = "percentile",
    NULL,
};
static const SgParam params[] = {
    { PARAM("method", CHOICE, method), .initial = "otsu", .choices = methods,
      .help = "otsu suits two clear classes, and triangle one peak with a tail; mean rounds down" },
    { PARAM("percentile", FLOAT, percentile), .initial = "50", .min = 0, .max = 100,
      .help = "For that method: the lowest level with this percentage of pixels at or below it" },
    { PARAM("offset", INT, offset), .initial = "0", .min = -65535, .max = 65535,
      .help = "Added to the level, which is then clamped. Like min-contrast, it counts the image's "
              "own levels" },
    { PARAM("min-contrast", INT, min_contrast), .initial = "0", .min = 0, .max = 65535,
      .help = "The scene is empty if the means of the pixels on the level's two sides are closer" },
};

const SgNodeType sg_node_host_threshold = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "host-threshold",
    .help = "Picks a level from a histogram, always on the host",
    .flags = SG_NODE_PURE | SG_NODE_QUICK,
    .configure = configure,
    .run_cpu = run_cpu,
};

const SgNodeType sg_node_threshold = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "threshold",
    .help = "Picks the same level as host-threshold on any device, with no round trip",
    .flags = SG_NODE_QUICK | NODE_OF_KERNELS,
    .configure = configure,
    .run_cpu = run_cpu,
    .run_cuda = IF_CUDA(run_cuda),
    .run_sim = run_cpu,
};
