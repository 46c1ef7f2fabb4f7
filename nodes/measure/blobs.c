#include "kernels/blobs/blobs.h"
#include "nodes/measure/blobs.h"

typedef enum Measure {
    MEASURE_BOX,
    MEASURE_SHAPE,
} Measure;

typedef struct Params {
    int min_area, max_area, max_blobs;
    Measure measure;
} Params;

static const SgColumn columns[] = {
    { "x", SG_COLUMN_INT32, .offset = offsetof(SgBlob, x) },
    { "y", SG_COLUMN_INT32, .offset = offsetof(SgBlob, y) },
    { "width", SG_COLUMN_INT32, .offset = offsetof(SgBlob, width) },
    { "height", SG_COLUMN_INT32, .offset = offsetof(SgBlob, height) },
    { "area", SG_COLUMN_INT32, .offset = offsetof(SgBlob, area) },
    { "cx", SG_COLUMN_DOUBLE, .offset = offsetof(SgBlob, cx) },
    { "cy", SG_COLUMN_DOUBLE, .offset = offsetof(SgBlob, cy) },
    { "perimeter", SG_COLUMN_DOUBLE, .offset = offsetof(SgShapedBlob, shape.perimeter) },
    { "circularity", SG_COLUMN_DOUBLE, .offset = offsetof(SgShapedBlob, shape.circularity) },
    { "angle", SG_COLUMN_DOUBLE, .offset = offsetof(SgShapedBlob, shape.angle) },
    { "major", SG_COLUMN_DOUBLE, .offset = offsetof(SgShapedBlob, shape.major) },
    { "minor", SG_COLUMN_DOUBLE, .offset = offsetof(SgShapedBlob, shape.minor) },
};
static const SgRowType rows[] = {
    [MEASURE_BOX] = { columns, SG_COUNT(columns) - sizeof(SgBlobShape) / sizeof(double),
                      .bytes = sizeof(SgBlob) },
    [MEASURE_SHAPE] = { columns, SG_COUNT(columns), .bytes = sizeof(SgShapedBlob) },
};

static SgBlobs args_of(const Params *params, SgPlane mask, void *table)
{
    return (SgBlobs){ .mask = mask,
                      .min_area = (uint32_t)params->min_area,
                      .max_area = params->max_area ? (uint32_t)params->max_area : UINT32_MAX,
                      .capacity = (uint32_t)params->max_blobs,
                      .shapes = params->measure == MEASURE_SHAPE,
                      .table = table };
}

SgStatus sg_configure_blobs(SgSetup *setup, int min_area, int max_area, int max_blobs)
{
    if (max_area && max_area < min_area)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "max-area %d is below min-area %d, so no blob would be left", max_area,
                            min_area);
    setup->out[0].row = &rows[MEASURE_BOX];
    setup->out[0].height = max_blobs;
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const SgPlane mask = { .width = setup->in[0]->width, .height = setup->in[0]->height };
    const SgBlobs args = args_of(params, mask, NULL);
    SG_TRY(sg_configure_blobs(setup, params->min_area, params->max_area, params->max_blobs));
    if (args.shapes && sg_max(mask.width, mask.height) > SG_SHAPE_MAX_SIDE)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "shapes are measured in masks of up to %d pixels a side; crop this one",
                            SG_SHAPE_MAX_SIDE);
    setup->out[0].row = &rows[params->measure];
    setup->scratch_bytes = setup->device.kind == SG_DEVICE_CUDA ? sg_blobs_cuda_scratch_bytes(&args)
                                                                : sg_blobs_scratch_bytes(&args);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const SgBlobs args = args_of(job->params, sg_plane_of(job->in[0]), job->out[0]->data[0]);
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_blobs_cuda(&args, job->scratch, job->stream));
    SG_PICK(sg_isa_of(job), sg_find_blobs)(&args, job->scratch);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "mask",
      .formats = FORMAT(GRAY8),
      .flags = SG_PORT_MASK,
      .help = "Pixels that are not 0 make up the blobs" },
};
static const SgPort outputs[] = {
    { .name = "blobs",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_OVERFLOW,
      .help = "x, y, width, height, area, cx and cy, in the order of each blob's first pixel, row "
              "by row" },
};
static const char *const measures[] = { [MEASURE_BOX] = "box", [MEASURE_SHAPE] = "shape", NULL };
static const SgParam params[] = {
    { PARAM("min-area", INT, min_area), .initial = "1", .min = 0, .max = SG_MAX_IMAGE_PIXELS,
      .help = "Blobs of fewer pixels are left out" },
    { PARAM("max-area", INT, max_area), .initial = "0", .min = 0, .max = SG_MAX_IMAGE_PIXELS,
      .help = "Blobs of more pixels are left out, unless this is 0" },
    { PARAM("max-blobs", INT, max_blobs), .initial = "4096", .min = 1, .max = 1 << 24,
      .help = "Room in the table; past it, the largest are kept and the run says so" },
    { PARAM("measure", CHOICE, measure), .flags = SG_PARAM_FIXED, .initial = "box",
      .choices = measures,
      .help = "shape adds the columns perimeter, circularity, angle, major and minor" },
};

const SgNodeType sg_node_blobs = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "blobs",
    .help = "Finds and measures the 8-connected parts of a mask",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
