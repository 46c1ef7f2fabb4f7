#include <math.h>

#include "kernels/background/background.h"
#include "nodes/support/nodes.h"

typedef struct Params {
    double rate;
} Params;

typedef struct State {
    int frames; /* that have been learnt from, as far as it matters */
} State;

/* A value and its spread are means of the frames so far, but of no fewer or more than these. */
enum {
    LEAST_FOLLOWED = 16,
    MOST_FOLLOWED = 100,
};

/* The kept memory has a row each of values, spreads and votes for each row of the image, and then
 * the patches' last gains. */
static size_t kept_row_bytes(const SgShape *shape)
{
    return sg_whole_lines((size_t)shape->width * sizeof(int16_t));
}

static size_t patches_of(const SgShape *shape)
{
    return (size_t)sg_patches_along(shape->width) * (size_t)sg_patches_along(shape->height);
}

static SgStatus configure(SgSetup *setup)
{
    const SgShape *shape = setup->in[0];
    setup->kept_bytes =
        3 * kept_row_bytes(shape) * (size_t)shape->height + patches_of(shape) * sizeof(int16_t);
    setup->scratch_bytes = sizeof(SgLight) + patches_of(shape) * sizeof(SgPatch);
    return SG_OK;
}

static SgPlane kept_plane(const SgJob *job, int index)
{
    const SgShape *shape = &job->in[0]->shape;
    const ptrdiff_t row_bytes = (ptrdiff_t)kept_row_bytes(shape);
    return (SgPlane){ (uint8_t *)job->kept + index * row_bytes, 3 * row_bytes, shape->width,
                      shape->height };
}

static SgPace pace_of(double rate, int frames)
{
    const double mean = 1.0 / sg_max(frames, LEAST_FOLLOWED);
    return (SgPace){ .value_rate = (int16_t)(fmax(rate, mean) * (SG_RATE_UNIT - 1)),
                     .spread_rate = (int16_t)(mean * (SG_RATE_UNIT - 1)),
                     .most_votes = (int16_t)(1 / fmax(rate, 1.0 / SG_MOST_VOTES) - 0.5) };
}

static SgStatus run(const SgJob *job)
{
    const double rate = ((const Params *)job->params)->rate;
    State *state = job->state;
    state->frames = job->kept_is_new ? 1 : sg_min(state->frames + 1, MOST_FOLLOWED);
    const SgPlane image = sg_plane_of(job->in[0]), values = kept_plane(job, 0);
    const SgBackground args = {
        .image = image,
        .distance = sg_plane_of(job->out[0]),
        .values = values,
        .spreads = kept_plane(job, 1),
        .votes = kept_plane(job, 2),
        .last_gains = sg_shorts_at(values, values.height),
        .light = job->scratch,
        .patches = (SgPatch *)((SgLight *)job->scratch + 1),
        .pace = pace_of(rate, state->frames),
        .learns = rate > 0,
        .empty = job->kept_is_new,
    };
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_background_cuda(&args, job->stream));
    const SgIsa isa = sg_isa_of(job);
    const int rows = sg_patches_along(image.height),
              grain = sg_div_up(200000 / SG_PATCH, image.width);
    if (!args.empty) {
        SG_PICK(isa, sg_find_light)(&args);
        sg_dispatch_ranges(job, SG_PICK(isa, sg_find_patches), &args, rows, grain);
        sg_count_unlike(&args);
    }
    return sg_dispatch_ranges(job, SG_PICK(isa, sg_background_rows), &args, rows, grain);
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
    .help = "Says how far each pixel is from a learnt background, less changes of light and its "
            "usual spread",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED,
    .state_size = sizeof(State),
    .configure = configure,
};
