#include <math.h>

#include "kernels/background/background.h"
#include "nodes/support/nodes.h"

typedef struct Params {
    double rate;
} Params;

/* The kept memory has a row of values and then a row of votes for each row of the image. */
static size_t kept_row_bytes(const SgShape *shape)
{
    return sg_whole_lines((size_t)shape->width * sizeof(int16_t));
}

static SgStatus configure(SgSetup *setup)
{
    setup->kept_bytes = 2 * kept_row_bytes(setup->in[0]) * (size_t)setup->in[0]->height;
    setup->scratch_bytes = sizeof(SgLight);
    return SG_OK;
}

/* Steps of under a hundredth would be lost to rounding, so a low rate takes larger ones less often.
 */
static int16_t rate_at(double rate, int64_t frame)
{
    const int64_t period = (int64_t)ceil(0.01 / fmax(rate, 1e-9));
    return (int16_t)(frame % period ? 0 : rate * (double)period * (SG_RATE_UNIT - 1));
}

static SgStatus run(const SgJob *job)
{
    const double rate = ((const Params *)job->params)->rate;
    const SgPlane image = sg_plane_of(job->in[0]);
    const ptrdiff_t row_bytes = (ptrdiff_t)kept_row_bytes(&job->in[0]->shape);
    const SgBackground args = {
        .image = image,
        .distance = sg_plane_of(job->out[0]),
        .values = { job->kept, 2 * row_bytes, image.width, image.height },
        .votes = { (uint8_t *)job->kept + row_bytes, 2 * row_bytes, image.width, image.height },
        .light = job->scratch,
        .rate = rate_at(rate, job->frame),
        .most_votes = (int16_t)(1 / fmax(rate, 1.0 / SG_MOST_VOTES) - 0.5),
        .learns = rate > 0,
        .empty = job->kept_is_new,
    };
    if (!sg_is_cuda(job))
        SG_PICK(sg_isa_of(job), sg_find_light)(&args);
    return RUN_KERNEL(job, sg_background, &args, image);
}

static const SgPort inputs[] = {
    { .name = "image", .formats = FORMAT(GRAY8), .help = "The frames of a fixed camera" },
};
static const SgPort outputs[] = {
    { .name = "distance",
      .formats = FORMAT(GRAY8),
      .help =
          "In gray levels. The first frame gets 0, as does the first after a seek or a new size" },
};
static const SgParam params[] = {
    { PARAM("rate", FLOAT, rate), .initial = "0.01", .min = 0, .max = 1,
      .help = "How fast it learns: what stays for 1 / rate frames becomes background. At 0 it "
              "learns nothing more" },
};

const SgNodeType sg_node_background = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "background",
    .help = "Says how far each pixel is from a learnt background, with changes of light taken out",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED,
    .configure = configure,
};
