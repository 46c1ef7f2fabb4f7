#include "kernels/shift/shift.h"
#include "kernels/shift/turn.h"
#include "nodes/geometry/warping.h"
#include "nodes/support/poses.h"

typedef struct Params {
    bool accumulate;
    double smooth, limit;
    bool turns, warps;
    uint32_t dx_offset, dy_offset, angle_offset, scale_offset;
    SgPoses poses; /* all but the table, if the match is one */
} Params;

enum {
    IMAGE,
    MATCH,
    LIKE,
};

static SgStatus open_shift(SgNode *node, SgError *error)
{
    (void)error;
    node->ordered = ((const Params *)node->params)->accumulate;
    return SG_OK;
}

static SgStatus read_poses(SgSetup *setup)
{
    Params *params = setup->params;
    if (params->accumulate || params->smooth > 0 || params->limit < 1)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "a pose is no step from the frame before; leave out accumulate, smooth and limit");
    params->turns = true;
    return sg_poses_find(&params->poses, setup, MATCH, IMAGE);
}

static SgStatus read_match(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *match = setup->in[MATCH];
    if (!sg_find_float(match, "dx", &params->dx_offset) ||
        !sg_find_float(match, "dy", &params->dy_offset))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the match needs the floats dx and dy, as corner-match gives");
    if (params->smooth > 0 && !params->accumulate)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "smooth works on the sum of the offsets; set accumulate: true");
    params->turns = sg_find_float(match, "angle", &params->angle_offset) &&
                    sg_find_float(match, "scale", &params->scale_offset);
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    SG_TRY(setup->in[MATCH]->format == SG_FORMAT_TABLE ? read_poses(setup) : read_match(setup));
    setup->out[0] = *setup->in[IMAGE];
    if (setup->in[LIKE]) {
        setup->out[0].width = setup->in[LIKE]->width;
        setup->out[0].height = setup->in[LIKE]->height;
        *setup->out_place[0] = *setup->in_place[LIKE];
    }
    params->warps = params->turns || setup->in[LIKE];
    if (params->accumulate)
        setup->kept_bytes = params->warps ? sizeof(SgMove) : sizeof(SgOffset);
    setup->scratch_bytes = params->warps ? 2 * sizeof(SgHomography) : 0;
    return SG_OK;
}

static double retained_share(const Params *params)
{
    return params->smooth > 0 ? params->smooth / (params->smooth + 1) : 1;
}

static SgTrack track_of(const SgJob *job)
{
    const Params *params = job->params;
    const SgShape *shape = &job->in[IMAGE]->shape;
    const uint8_t *match = job->in[MATCH]->data[0];
    return (SgTrack){ (const float *)(match + params->dx_offset),
                      (const float *)(match + params->dy_offset),
                      job->kept,
                      (float)retained_share(params),
                      { (float)(params->limit * shape->width),
                        (float)(params->limit * shape->height) } };
}

static SgStatus move_plane(const SgJob *job, int plane)
{
    const SgShape *shape = &job->in[IMAGE]->shape;
    const SgFormatInfo *format = sg_format_info(shape->format);
    const SgOffset full = { 1, 1 }, chroma = { 1 / (float)(1 << format->chroma_shift_x),
                                               1 / (float)(1 << format->chroma_shift_y) };
    SgShift args = { sg_plane_at(job->in[IMAGE], plane),
                     sg_plane_at(job->out[0], plane),
                     sg_channels_at(shape, plane),
                     sg_sample_of(shape),
                     plane ? chroma : full,
                     false,
                     track_of(job) };
    if (shape->format == SG_FORMAT_YUY2) {
        /* Moving whole pairs of pixels gets the chroma right. The luma then goes over it. */
        SgShift pairs = args;
        pairs.image.width = pairs.moved.width = (shape->width + 1) / 2;
        pairs.channels = 4;
        pairs.scale = chroma;
        SG_TRY(RUN_KERNEL(job, sg_shift, &pairs, pairs.image));
        args.first_only = true;
    }
    return RUN_KERNEL(job, sg_shift, &args, args.image);
}

static SgStatus warp_image(const SgJob *job)
{
    const Params *params = job->params;
    const SgShape *shape = &job->in[IMAGE]->shape;
    const SgFormatInfo *format = sg_format_info(shape->format);
    const uint8_t *match = job->in[MATCH]->data[0];
    SgTurn turn = {
        .last = job->kept,
        .retained = retained_share(params),
        .limit = params->limit,
        .furthest_x = params->limit * sg_max(shape->width, job->out[0]->shape.width),
        .furthest_y = params->limit * sg_max(shape->height, job->out[0]->shape.height),
        .width = shape->width,
        .height = shape->height,
        .chroma_across = 1 << format->chroma_shift_x,
        .chroma_down = 1 << format->chroma_shift_y,
        .to_image = job->scratch,
    };
    if (job->in[MATCH]->shape.format == SG_FORMAT_TABLE) {
        turn.poses = params->poses;
        turn.poses.table = (const SgTableCounts *)match;
    } else {
        turn.dx = (const float *)(match + params->dx_offset);
        turn.dy = (const float *)(match + params->dy_offset);
        turn.angle = params->turns ? (const float *)(match + params->angle_offset) : NULL;
        turn.scale = params->turns ? (const float *)(match + params->scale_offset) : NULL;
    }
    if (sg_is_cuda(job))
        SG_TRY(LAUNCH(job, sg_turn_cuda(&turn, job->stream)));
    else
        sg_turn(&turn);
    const SgWarping warping = { .kind = SG_WARP_AFFINE,
                                .filter = SG_WARP_LINEAR,
                                .border = SG_WARP_REPEAT,
                                .computed = turn.to_image };
    return sg_warp_planes(job, &warping);
}

static SgStatus run(const SgJob *job)
{
    if (((const Params *)job->params)->warps)
        return warp_image(job);
    for (int plane = 0; plane < sg_planes_of(&job->in[IMAGE]->shape); plane++)
        SG_TRY(move_plane(job, plane));
    const SgTrack track = track_of(job);
    if (track.last && sg_is_cuda(job))
        return LAUNCH(job, sg_track_cuda(&track, job->stream));
    if (track.last)
        *track.last = sg_track_offset(track);
    return SG_OK;
}

#define FORMATS (BYTE_PIXELS | FORMAT(GRAY16) | YUV)

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = FORMATS,
                .help = "The match's b, or the image that b was made from" },
    [MATCH] = { .name = "match",
                .formats = FORMAT(RECORD) | FORMAT(TABLE),
                .help = "Its dx and dy, and any angle and scale; one that was not found adds "
                        "nothing. Or locate's table, whose first row counts" },
    [LIKE] = { .name = "like",
               .formats = SG_ANY_IMAGE,
               .flags = SG_PORT_OPTIONAL,
               .help = "The match's a, or the template, whose size the result then has" },
};
static const SgPort outputs[] = {
    { .name = "image",
      .formats = FORMATS,
      .help = "Moved onto the match's a, or the template; the edge repeats into the gap" },
};
static const SgParam params[] = {
    { PARAM("accumulate", BOOL, accumulate), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Adds up the offsets of all frames, which holds the first frame's view" },
    { PARAM("smooth", FLOAT, smooth), .initial = "0", .min = 0, .max = 1e6,
      .help =
          "With accumulate, follows the camera with a lag of this many frames; 0 never follows" },
    { PARAM("limit", FLOAT, limit), .initial = "1", .min = 0, .max = 1,
      .help = "The furthest to move, as a share of the width, the height and half a turn" },
};

const SgNodeType sg_node_shift = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "shift",
    .help = "Moves an image by a match, to a fraction of a pixel",
    .flags = NODE_OF_KERNELS,
    .open = open_shift,
    .configure = configure,
};
