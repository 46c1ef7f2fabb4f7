#include "kernels/project/project.h"

#include <stdlib.h>

#include "nodes/geometry/project_basis.h"

enum {
    LARGEST_COSINE_BLOCK = 64,
    LEAST_RANGE_SAMPLES = 30000, /* fewer are not worth waking a thread for */
};

typedef struct Params {
    const char *basis, *mean;
    int block, components;
    SgProject layout; /* all but the memory */
} Params;

enum {
    COEFFICIENTS,
    RECONSTRUCTION,
    RESIDUAL,
};

static SgStatus open_project(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    SG_TRY(sg_node_claim_file(node, params->basis, SG_FILE_READ, error));
    SG_TRY(sg_node_claim_file(node, params->mean, SG_FILE_READ, error));
    if (*params->basis)
        return sg_basis_read(node->state, params->basis, params->mean, error);
    if (params->block < 1 || params->block > LARGEST_COSINE_BLOCK ||
        params->components > params->block * params->block)
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "with no basis file, block is 1 to %d and components at most its square; "
            "change them, or give a basis",
            LARGEST_COSINE_BLOCK);
    return sg_basis_of_cosines(node->state, params->block, params->components, params->mean, error);
}

static SgStatus close_project(SgNode *node, SgError *error)
{
    (void)error;
    free(((SgBasis *)node->state)->tables);
    return SG_OK;
}

static SgStatus report_misfit(const SgBasis *basis, const SgProject *layout, SgError *error)
{
    const int dim = sg_project_dim(layout), channels = layout->channels;
    return sg_error_set(
        error, SG_ERROR_GRAPH,
        "the basis is %s%s%s, but %dx%d blocks of %d channel%s need a float32 or float64 "
        "basis of (%d, k) or (%d, %d, k), with k up to %d, and a mean of (%d) or (%d, %d)",
        basis->basis.description, basis->mean.items ? " and the mean " : "",
        basis->mean.description, layout->block_width, layout->block_height, channels,
        channels == 1 ? "" : "s", dim, channels, dim, SG_MAX_COMPONENTS, dim, channels, dim);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgBasis *basis = setup->state;
    const SgShape *in = setup->in[0];
    const SgFormatInfo *format = sg_format_info(in->format);
    const int channels = sg_min(format->n_channels, 3);
    SgProject *layout = &params->layout;
    *layout = (SgProject){
        .image = { .width = in->width, .height = in->height },
        .sample_bytes = format->sample_bytes,
        .pixel_samples = format->n_channels,
        .channels = channels,
        .bgr = channels == 3 && format->channels[2].offset < format->channels[0].offset,
        .block_width = params->block ? params->block : in->width,
        .block_height = params->block ? params->block : in->height,
        .components = (int)basis->components,
        .shared = basis->channels == 1,
    };
    if (!basis->tables || basis->dim != (size_t)sg_project_dim(layout) ||
        basis->channels > (size_t)channels)
        return report_misfit(basis, layout, setup->error);

    setup->out[COEFFICIENTS].width = channels * layout->components;
    setup->out[COEFFICIENTS].height = sg_project_count(layout);
    setup->out[RECONSTRUCTION] = setup->out[RESIDUAL] =
        (SgShape){ .format = channels == 1 ? SG_FORMAT_F32 : SG_FORMAT_F32X3,
                   .width = in->width,
                   .height = in->height };
    setup->kept_data = basis->tables;
    setup->kept_bytes = basis->table_bytes;
    if (setup->device.kind == SG_DEVICE_CUDA)
        setup->scratch_bytes = sg_project_cuda_scratch_bytes(layout);
    return SG_OK;
}

static SgProject args_of(const SgJob *job)
{
    SgProject args = ((const Params *)job->params)->layout;
    args.image = sg_plane_of(job->in[0]);
    /* Stepping over a leading alpha leaves the colours where the other formats have them. */
    const SgFormatInfo *format = sg_format_info(job->in[0]->shape.format);
    if (format->n_channels == 4 && format->channels[3].offset == 0)
        args.image.data += format->sample_bytes;
    args.tables = job->kept;
    args.coefficients = sg_plane_of(job->out[COEFFICIENTS]);
    args.reconstruction = sg_plane_if_wanted(job->out[RECONSTRUCTION]);
    args.residual = sg_plane_if_wanted(job->out[RESIDUAL]);
    return args;
}

static SgStatus run(const SgJob *job)
{
    const SgProject args = args_of(job);
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_project_cuda(&args, job->scratch, job->stream));
    return sg_dispatch_ranges(job, sg_project_blocks, &args, sg_project_count(&args),
                              sg_div_up(LEAST_RANGE_SAMPLES, sg_project_dim(&args)));
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = FORMAT(GRAY8) | FORMAT(GRAY16) | COLOUR | FORMAT(F32) | FORMAT(F32X3),
      .help = "Channels count in RGB order, and alpha is ignored" },
};
static const SgPort outputs[] = {
    [COEFFICIENTS] = { .name = "coefficients",
                       .formats = FORMAT(F32),
                       .help = "A row for each block, in reading order, with k for each channel in "
                               "turn" },
    [RECONSTRUCTION] = { .name = "reconstruction",
                         .formats = FORMAT(F32) | FORMAT(F32X3),
                         .flags = SG_PORT_OPTIONAL,
                         .help = "The image as the basis can express it" },
    [RESIDUAL] = { .name = "residual",
                   .formats = FORMAT(F32) | FORMAT(F32X3),
                   .flags = SG_PORT_OPTIONAL,
                   .help = "The image less its reconstruction" },
};
static const SgParam params[] = {
    { PARAM("basis", STRING, basis), .initial = "",
      .help = "A .npy file of shape (dim, k) or (channels, dim, k); without one, the basis is "
              "cosines" },
    { PARAM("mean", STRING, mean), .initial = "",
      .help = "A .npy file of shape (dim) or (channels, dim), to subtract first" },
    { PARAM("block", INT, block), .flags = SG_PARAM_FIXED, .initial = "8", .min = 0, .max = 16384,
      .help = "The side of a block, whose square is dim; 0 is the whole image" },
    { PARAM("components", INT, components), .flags = SG_PARAM_FIXED, .initial = "10", .min = 1,
      .max = SG_MAX_COMPONENTS, .help = "k for the cosine basis, from the lowest frequency up" },
};

const SgNodeType sg_node_project = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "project",
    .help = "Projects each block of each channel on principal components",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(SgBasis),
    .open = open_project,
    .close = close_project,
    .configure = configure,
};
