#include "kernels/caliper/caliper.h"

#include "nodes/support/pixels.h"
#include "nodes/support/poses.h"

typedef struct Params {
    SgNumbers from, to;
    int width;
    double min_contrast;
    SgCaliper layout; /* all but the memory */
} Params;

enum {
    IMAGE,
    POSE,
};

static const SgColumn columns[] = {
    { "found", SG_COLUMN_BOOL, .offset = offsetof(SgCaliperResult, found) },
    { "first", SG_COLUMN_FLOAT, .offset = offsetof(SgCaliperResult, first) },
    { "last", SG_COLUMN_FLOAT, .offset = offsetof(SgCaliperResult, last) },
    { "distance", SG_COLUMN_FLOAT, .offset = offsetof(SgCaliperResult, distance) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgCaliperResult) };

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    if (params->from.count != 2 || params->to.count != 2)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "from and to are each one point, such as [40, 120]");
    const double *from = params->from.items, *to = params->to.items;
    const SgSpin line = { to[0] - from[0], to[1] - from[1] };
    const double length = sg_spin_length(line);
    if (length < 1)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "from and to are the same point; draw the line across the edges");
    params->layout = (SgCaliper){ .sample = sg_sample_of(setup->in[IMAGE]),
                                  .layout = sg_gray_layout_of(setup->in[IMAGE]),
                                  .from_x = from[0],
                                  .from_y = from[1],
                                  .along_x = line.cos / length,
                                  .along_y = line.sin / length,
                                  .length = length,
                                  .width = params->width,
                                  .min_contrast = (float)params->min_contrast };
    setup->out[0].row = &row;
    setup->scratch_bytes = sg_caliper_scratch_bytes(length);
    return setup->in[POSE] ? sg_poses_find(&params->layout.poses, setup, POSE, IMAGE) : SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgCaliper caliper = ((const Params *)job->params)->layout;
    caliper.image = sg_plane_of(job->in[IMAGE]);
    caliper.poses.table = job->in[POSE] ? (const SgTableCounts *)job->in[POSE]->data[0] : NULL;
    caliper.samples = job->scratch;
    caliper.result = (SgCaliperResult *)job->out[0]->data[0];
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_caliper_cuda(&caliper, job->stream));
    sg_caliper(&caliper);
    return SG_OK;
}

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMAT(GRAY8) | COLOUR | YUV | FORMAT(GRAY16) | FORMAT(F32),
                .help = "Only its brightness counts" },
    [POSE] = { .name = "pose",
               .formats = FORMAT(TABLE),
               .flags = SG_PORT_OPTIONAL | SG_PORT_GEOMETRY,
               .help = "From locate. The line is then in the template's pixels, and follows the "
                       "first row; with no row, nothing is found" },
};
static const SgPort outputs[] = {
    { .name = "edges",
      .formats = FORMAT(RECORD),
      .flags = SG_PORT_STORED_ONCE,
      .help = "found, the first and the last edge's distance along the line, and the distance "
              "between them; all 0 if there is no edge" },
};
static const SgParam params[] = {
    { PARAM("from", NUMBERS, from), .min = -SG_MAX_IMAGE_SIDE, .max = SG_MAX_IMAGE_SIDE,
      .help = "The line's start as [x, y], where the centre of the first pixel is [0, 0]" },
    { PARAM("to", NUMBERS, to), .min = -SG_MAX_IMAGE_SIDE, .max = SG_MAX_IMAGE_SIDE,
      .help = "Its end" },
    { PARAM("width", INT, width), .initial = "9", .min = 1, .max = 4096,
      .help = "Pixels to average across the line; more suit straight, noisy edges, and fewer "
              "curved ones" },
    { PARAM("min-contrast", FLOAT, min_contrast), .initial = "0", .min = 0, .max = 1e15,
      .help = "The least step in the image's values that is an edge; 0 is a fifth of the line's "
              "greatest" },
};

const SgNodeType sg_node_caliper = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "caliper",
    .help = "Measures between the first and the last edge along a line, to a fraction of a pixel",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
};
