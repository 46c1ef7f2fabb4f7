#include "kernels/normals/normals.h"
#include "nodes/support/pixels.h"

typedef enum Facing {
    FACING_AWAY,
    FACING_CAMERA,
} Facing;

typedef struct Params {
    double fx, fy, cx, cy;
    int max_step;
    double depth_scale, translation[3];
    Facing facing;
    SgCamera camera;
} Params;

enum {
    NORMALS,
    POINTS,
};

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    if (fabs(params->fx) < 1e-3 || fabs(params->fy) < 1e-3)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "fx and fy are focal lengths in pixels, and cannot be 0");
    /* Some data sets have a negative fy. The kernel's cross product is scaled by fx fy. */
    const bool flipped = (params->facing == FACING_CAMERA) != (params->fx * params->fy < 0);
    params->camera = (SgCamera){
        .fx = (float)params->fx,
        .fy = (float)params->fy,
        .cx = (float)params->cx,
        .cy = (float)params->cy,
        .per_fx = (float)(1 / params->fx),
        .per_fy = (float)(1 / params->fy),
        .metres_per_unit =
            setup->in[0]->format == SG_FORMAT_F32 ? 1 : (float)(1 / params->depth_scale),
        .translation = { (float)params->translation[0], (float)params->translation[1],
                         (float)params->translation[2] },
        .sign = flipped ? -1 : 1,
        .max_step = params->max_step,
        .max_float_step = (float)(params->max_step / params->depth_scale),
    };
    setup->out[NORMALS].flags = SG_SHAPE_UNIT_VECTORS;
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const SgNormals args = { sg_plane_of(job->in[0]), sg_plane_if_wanted(job->out[NORMALS]),
                             sg_plane_if_wanted(job->out[POINTS]),
                             ((const Params *)job->params)->camera,
                             sg_sample_of(&job->in[0]->shape) };
    return RUN_KERNEL(job, sg_normals, &args, args.depth);
}

static const SgPort inputs[] = {
    { .name = "depth",
      .formats = FORMAT(GRAY16) | FORMAT(F32),
      .flags = SG_PORT_GEOMETRY,
      .help = "gray16 is in depth units and f32 in metres; 0, NaN, infinity and negatives mean no "
              "reading" },
};
static const SgPort outputs[] = {
    [NORMALS] = { .name = "normals",
                  .formats = FORMAT(F32X3),
                  .flags = SG_PORT_OPTIONAL,
                  .help = "Unit vectors, or zeros where there is no surface" },
    [POINTS] = { .name = "points",
                 .formats = FORMAT(F32X3),
                 .flags = SG_PORT_OPTIONAL,
                 .help = "In metres, or zeros where there is no reading" },
};
static const char *const facings[] = { [FACING_AWAY] = "away", [FACING_CAMERA] = "camera", NULL };
static const SgParam params[] = {
    { PARAM("fx", FLOAT, fx), .min = -1e6, .max = 1e6, .help = "The focal length in pixel widths" },
    { PARAM("fy", FLOAT, fy), .min = -1e6, .max = 1e6,
      .help = "The focal length in pixel heights" },
    { PARAM("cx", FLOAT, cx), .min = -1e6, .max = 1e6, .help = "The column of the optical axis" },
    { PARAM("cy", FLOAT, cy), .min = -1e6, .max = 1e6, .help = "The row of the optical axis" },
    { PARAM("max-step", INT, max_step), .initial = "20", .min = 1, .max = INT32_MAX,
      .help = "Neighbours this many depth units apart are on different surfaces" },
    { PARAM("depth-scale", FLOAT, depth_scale), .initial = "1000", .min = 1e-6, .max = 1e12,
      .help = "Depth units to a metre; with f32, it applies to max-step only" },
    { PARAM("translation", VECTOR3, translation), .initial = "[0, 0, 0]", .min = -1e9, .max = 1e9,
      .help = "Metres to subtract from each point" },
    { PARAM("facing", CHOICE, facing), .initial = "away", .choices = facings,
      .help = "A wall seen head on gives (0, 0, 1) facing away, and (0, 0, -1) facing the camera" },
};

const SgNodeType sg_node_normal_map = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "normal-map",
    .help = "Works out surface normals and 3D points from a depth image",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
