#include <math.h>

#include "nodes/codecs/calibration.h"
#include "nodes/geometry/warping.h"

typedef struct Params {
    const char *calibration;
    SgNumbers camera, distortion;
    SgLensModel model;
    SgWarpFilter filter;
    SgWarpBorder border;
} Params;

typedef struct State {
    SgLens lens;
    int width, height; /* that the lens is for, or 0 if it is for any */
} State;

/* The map of the whole image, followed by that of its chroma. */
typedef struct Maps {
    SgSpot *spots;
    bool on_gpu;
} Maps;

static SgStatus use_params(SgCalibration *calibration, const Params *params, SgError *error)
{
    const double *k = params->camera.items;
    if (params->camera.count != 4 || k[0] <= 0 || k[1] <= 0)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "set calibration to a camera's file, or camera to [fx, fy, cx, cy]");
    const SgHomography camera = { { k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1 } };
    *calibration = (SgCalibration){ .camera = camera,
                                    .n_terms = params->distortion.count,
                                    .rotation = { { 1, 0, 0, 0, 1, 0, 0, 0, 1 } },
                                    .projection = camera };
    for (int i = 0; i < sg_min(calibration->n_terms, SG_LENS_TERMS); i++)
        calibration->terms[i] = params->distortion.items[i];
    return SG_OK;
}

static SgStatus make_lens(SgLens *lens, const SgCalibration *calibration, SgError *error)
{
    const int count = calibration->n_terms;
    *lens =
        (SgLens){ .fisheye = calibration->model == SG_LENS_FISHEYE, .camera = calibration->camera };
    memcpy(lens->terms, calibration->terms, sizeof(lens->terms));
    /* Some drivers pad a fisheye's list with a 0. */
    if (lens->fisheye
            ? count != 4 && (count != 5 || lens->terms[4] != 0)
            : count != 0 && count != 4 && count != 5 && count != 8 && count != 12 && count != 14)
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "there are %d distortion coefficients, but a %s; check them, or set model", count,
            lens->fisheye ? "fisheye has 4" : "pinhole camera has 4, 5, 8, 12 or 14");
    lens->camera.m[1] = 0; /* OpenCV's maps leave out the skew. */

    SgHomography to_pixel = { 0 };
    for (int i = 0; i < 27; i++)
        to_pixel.m[i / 3] += calibration->projection.m[i / 9 * 3 + i % 3] *
                             calibration->rotation.m[i % 3 * 3 + i / 3 % 3];
    if (!sg_homography_invert(&lens->to_ray, to_pixel))
        return sg_error_set(error, SG_ERROR_GRAPH, "the camera's matrix has no inverse");
    return SG_OK;
}

static SgStatus open_undistort(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    SgCalibration calibration = { 0 };
    if (*params->calibration)
        SG_TRY(sg_node_claim_file(node, params->calibration, SG_FILE_READ, error));
    SG_TRY(*params->calibration ? sg_calibration_read(&calibration, params->calibration, error)
                                : use_params(&calibration, params, error));
    if (params->model)
        calibration.model = params->model;
    if (!calibration.model && calibration.n_terms == 4)
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "four coefficients may be a fisheye's, and are taken as a pinhole camera's; "
                       "set model to say which");
    if (calibration.width && calibration.height)
        state->width = calibration.width, state->height = calibration.height;
    return make_lens(&state->lens, &calibration, error);
}

static SgStatus configure(SgSetup *setup)
{
    const State *state = setup->state;
    const SgShape *in = setup->in[0];
    /* A smaller copy of the same view has the same proportions, to within a pixel. */
    if (fabs((double)in->width * state->height - (double)in->height * state->width) >
        sg_max(state->width, state->height))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the image is %dx%d, but %s is for %dx%d; undistort before cropping, "
                            "or calibrate the camera in this mode",
                            in->width, in->height, ((const Params *)setup->params)->calibration,
                            state->width, state->height);
    setup->out[0] = *in;
    setup->out_place[0]->source = 0;
    return SG_OK;
}

static size_t count_pixels(const SgShape *shape)
{
    return (size_t)shape->width * (size_t)shape->height;
}

static void release(void *prepared)
{
    Maps *maps = prepared;
    if (SG_HAVE_CUDA && maps->on_gpu)
        sg_warp_free_map(maps->spots);
    else
        free(maps->spots);
    free(maps);
}

static SgStatus move_to_gpu(Maps *maps, size_t count, const SgPreparation *preparation)
{
    SgSpot *on_host = maps->spots;
    *maps = (Maps){ .on_gpu = true };
    const int result =
        SG_HAVE_CUDA ? sg_warp_upload_map(&maps->spots, on_host, count, preparation->stream) : 0;
    free(on_host);
    return sg_job_check_cuda(&(SgJob){ .error = preparation->error }, result);
}

static SgStatus prepare(SgPreparation *preparation)
{
    const State *state = preparation->state;
    const SgShape *shape = preparation->in[0];
    const SgFormatInfo *format = sg_format_info(shape->format);
    const int across = 1 << format->chroma_shift_x, down = 1 << format->chroma_shift_y;
    const SgShape chroma = { .width = across > 1 ? sg_div_up(shape->width, across) : 0,
                             .height = sg_div_up(shape->height, down) };
    const size_t count = count_pixels(shape) + count_pixels(&chroma);
    Maps *maps = calloc(1, sizeof(*maps));
    if (maps)
        maps->spots = malloc(count * sizeof(SgSpot));
    if (!maps || !maps->spots) {
        free(maps);
        return sg_no_memory(preparation->error);
    }

    const bool nearest = ((const Params *)preparation->params)->filter == SG_WARP_NEAREST;
    const SgLens lens = state->width
                            ? sg_lens_scaled(state->lens, (double)shape->width / state->width,
                                             (double)shape->height / state->height)
                            : state->lens;
    const SgLens chroma_lens = sg_lens_scaled(lens, 1.0 / across, 1.0 / down);
    sg_lens_map(maps->spots, shape->width, shape->height, &lens, nearest);
    sg_lens_map(maps->spots + count_pixels(shape), chroma.width, chroma.height, &chroma_lens,
                nearest);
    const SgStatus status =
        preparation->device.kind == SG_DEVICE_CUDA ? move_to_gpu(maps, count, preparation) : SG_OK;
    if (status)
        release(maps);
    else
        preparation->prepared = maps;
    return status;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgSpot *spots = ((const Maps *)job->prepared)->spots;
    const SgWarping warping = { .kind = SG_WARP_MAP,
                                .filter = params->filter,
                                .border = params->border,
                                .maps = { spots, spots + count_pixels(&job->in[0]->shape) } };
    return sg_warp_planes(job, &warping);
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE,
      .help = "The camera's whole view, at any size of the same proportions" },
};
static const SgPort outputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE,
      .help = "With the same camera matrix, or the file's rectified one" },
};
static const char *const models[] = {
    [SG_LENS_UNSTATED] = "auto", [SG_LENS_PINHOLE] = "pinhole", [SG_LENS_FISHEYE] = "fisheye", NULL
};
static const SgParam params[] = {
    { PARAM("calibration", STRING, calibration), .initial = "",
      .help = "A camera's YAML file, from OpenCV or ROS" },
    { PARAM("camera", NUMBERS, camera), .flags = SG_PARAM_FIXED, .initial = "[]",
      .help = "Without a file: fx, fy, cx and cy, in pixels" },
    { PARAM("distortion", NUMBERS, distortion), .flags = SG_PARAM_FIXED, .initial = "[]",
      .help = "Without a file: the coefficients, in OpenCV's order" },
    { PARAM("model", CHOICE, model), .flags = SG_PARAM_FIXED, .initial = "auto", .choices = models,
      .help = "auto is what the file says, or else pinhole" },
    WARP_PARAMS,
};

const SgNodeType sg_node_undistort = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "undistort",
    .help = "Takes out a lens's distortion, so that straight lines look straight",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(State),
    .open = open_undistort,
    .configure = configure,
    .prepare = prepare,
    .release = release,
};
