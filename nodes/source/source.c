#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/source/gpu_reader.h"
#include "nodes/source/pace.h"
#include "nodes/source/patterns/patterns.h"
#include "nodes/source/playlist.h"
#include "nodes/source/table_file.h"
#include "nodes/source/video.h"

typedef enum Overrun {
    OVERRUN_WAIT,
    OVERRUN_DROP,
} Overrun;

typedef enum OnError {
    ON_ERROR_STOP,
    ON_ERROR_SKIP,
} OnError;

typedef enum Array {
    ARRAY_AUTO,
    ARRAY_IMAGE,
    ARRAY_TENSOR,
} Array;

typedef struct Params {
    const char *path, *gst;
    int pattern, width, height, frames;
    bool loop;
    double fps;
    Overrun overrun;
    OnError on_error;
    const char *start;
    double timeout;
    SgReconnect reconnect;
    SgBackground background;
    Array array;
    SgDecoder decoder;
} Params;

typedef struct State {
    SgNode *node;
    SgPlaylist playlist;
    SgVideo video;      /* in place of the playlist */
    SgTableFile tables; /* or this is */
    int64_t first;      /* frames that `start` leaves out */
    int64_t position;   /* frames since the beginning, or since `loop` last went back to it */
    int64_t given;      /* frames in all, with those that were dropped or skipped */
    bool readable;      /* there has been a frame, and so there is something to loop */
    bool paced_time;    /* times come from `fps`, and not from a stream */
    double began;       /* when the first frame was given */
    SgBuffer *still;    /* the picture of every frame, if they are all the same */
} State;

static bool is_video(const State *state)
{
    return state->video.source;
}

static bool is_tables(const State *state)
{
    return state->tables.lines.file;
}

static SgStatus open_files(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    const bool keeps_alpha =
        params->background == SG_BACKGROUND_CONTRASTING && !node->alpha_is_ignored;
    if (!sg_table_file_takes(params->path))
        return sg_playlist_open(&state->playlist, node, params->path,
                                keeps_alpha ? SG_BACKGROUND_NONE : params->background, error);
    SG_TRY(
        sg_table_file_open(&state->tables, params->path, params->on_error == ON_ERROR_SKIP, error));
    return sg_node_claim_file(node, params->path, SG_FILE_READ, error);
}

/* A whole number counts frames, and "4.5s", "1:30" and "1:02:03.5" are times. */
static SgStatus parse_start(const char *text, int64_t *frames, double *seconds, SgError *error)
{
    const char *next = text;
    char *end;
    double value = 0, unit = 1;
    int parts = 0;
    do {
        const bool is_number = *next >= '0' && *next <= '9';
        const double part = (double)strtoll(next, &end, 10);
        value = is_number ? 60 * value + part : HUGE_VAL;
        next = end + 1;
    } while (++parts < 3 && *end == ':');
    const bool whole = *end != '.';
    for (end += !whole; *end >= '0' && *end <= '9'; end++)
        value += (*end - '0') * (unit /= 10);
    const bool is_time = parts > 1 ? !*end : !strcmp(end, "s");
    if (value > INT32_MAX || !(is_time || (whole && !*end)))
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "start is \"%s\"; give a frame such as 120, or a time such as 4.5s or 1:30", text);
    *frames = is_time ? 0 : (int64_t)value;
    *seconds = is_time ? value : 0;
    return SG_OK;
}

static SgStatus open_source(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    double seconds = 0;
    state->node = node;
    SG_TRY(parse_start(params->start, &state->first, &seconds, error));
    if (*params->gst || (!sg_table_file_takes(params->path) && sg_video_takes(params->path))) {
        const SgVideoSettings settings = { .path = params->path,
                                           .gst = params->gst,
                                           .drop = params->overrun == OVERRUN_DROP,
                                           .skip_damage = params->on_error == ON_ERROR_SKIP,
                                           .start = seconds,
                                           .timeout = params->timeout,
                                           .reconnect = params->reconnect,
                                           .decoder = params->decoder };
        SG_TRY(sg_video_open(&state->video, node, &settings, error));
    } else if (seconds > 0 && params->fps <= 0) {
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "start is a time, which only a video has; give a frame, or set fps");
    } else {
        state->first += (int64_t)ceil(seconds * params->fps - 1e-6);
        if (*params->path)
            SG_TRY(open_files(node, error));
    }
    state->playlist.as_tensors =
        params->array ? params->array == ARRAY_TENSOR : node->read_formats == FORMAT(TENSOR);
    state->paced_time = params->fps > 0 && !node->live;
    node->live |= params->fps > 0 && !*params->path && !*params->gst;
    node->stored = !node->live && !*params->gst;
    node->loops = params->loop;
    const bool asks_gpu = params->decoder == SG_DECODER_GPU && (*params->path || *params->gst);
    if (!asks_gpu || node->device.kind != SG_DEVICE_CUDA || state->playlist.as_tensors)
        node->device = (SgDevice){ 0 };
    if (asks_gpu && node->device.kind == SG_DEVICE_CPU && !is_video(state))
        sg_node_report(
            node, SG_NOTICE_WARNING, 1,
            "decoder is gpu, but the source is not on a GPU, so the CPU decodes its pictures");
    return SG_OK;
}

static SgStatus skip_or_stop(const Params *params, const State *state, SgStatus status,
                             SgError *error)
{
    if (status != SG_ERROR_FILE)
        return status;
    if (params->on_error == ON_ERROR_SKIP)
        return SG_SKIP;
    const size_t used = strlen(error->message);
    if (state->playlist.listing.count > 1)
        snprintf(error->message + used, sizeof(error->message) - used,
                 "; with on-error: skip, the source goes on past such files");
    return status;
}

static void give_back(const SgArrival *arrival)
{
    if (arrival->loan.release)
        arrival->loan.release(arrival->loan.opaque);
}

static SgStatus read_next(const Params *params, State *state, SgArrival *arrival, SgError *error)
{
    const SgPattern *pattern = &sg_patterns[params->pattern];
    if (is_video(state))
        return sg_video_next(&state->video, arrival, error);
    if (is_tables(state))
        return sg_table_file_lend(&state->tables, state->node, arrival, error);
    if (*params->path)
        return sg_playlist_next(&state->playlist, arrival, error);
    if (!params->frames && pattern->frames && state->position == pattern->frames)
        return SG_END;
    arrival->loan.view.shape =
        (SgShape){ .format = pattern->format, .width = params->width, .height = params->height };
    arrival->cookie[0] = (uint64_t)state->position;
    return sg_shape_check(&arrival->loan.view.shape, error);
}

/* Tables keep their frames' numbers, which `start` and `frames` count as they do a video's. */
static SgStatus pass_unused_numbers(State *state, int64_t end, SgArrival *arrival)
{
    state->position += arrival->unused_numbers;
    if (state->position - state->first < arrival->unused_numbers)
        arrival->unused_numbers = state->position - state->first;
    arrival->keeps_time &= !state->first;
    if (state->position < end)
        return SG_OK;
    give_back(arrival);
    return SG_END;
}

/* The next frame from `start` on, until there have been `frames`. */
static SgStatus next_in_round(const Params *params, State *state, SgArrival *arrival,
                              SgError *error)
{
    const int64_t end = params->frames ? state->first + params->frames : INT64_MAX;
    if (state->position >= end)
        return SG_END;
    const SgStatus status = read_next(params, state, arrival, error);
    if (!status && is_tables(state))
        SG_TRY(pass_unused_numbers(state, end, arrival));
    if (status == SG_END && state->first && state->position <= state->first)
        return sg_error_set(error, SG_ERROR_FILE, "start is %s, but there are only %lld frames",
                            params->start, (long long)state->position);
    /* A damaged line takes no number where the others say their own. */
    if (status == SG_ERROR_FILE && state->tables.is_numbered && params->on_error == ON_ERROR_SKIP) {
        sg_node_report(state->node, SG_NOTICE_SKIPPED, 1, "%s", error->message);
        return SG_AGAIN;
    }
    const bool damaged_image = status == SG_ERROR_FILE && !is_video(state);
    if (status && !damaged_image)
        return status;
    if (state->position++ < state->first) {
        give_back(arrival);
        return SG_AGAIN;
    }
    state->readable |= !status;
    return skip_or_stop(params, state, status, error);
}

static SgStatus advance(const Params *params, State *state, SgArrival *arrival, SgError *error)
{
    const SgStatus status = next_in_round(params, state, arrival, error);
    if (status != SG_END || !params->loop || !state->readable)
        return status;
    state->position = 0;
    sg_playlist_rewind(&state->playlist);
    sg_table_file_rewind(&state->tables);
    if (is_video(state))
        SG_TRY(sg_video_rewind(&state->video, error));
    return next_in_round(params, state, arrival, error);
}

/* Drops up to `late` frames. A frame makes way only for a newer one that can be read, so the last
 * is never dropped. Damaged files between the two are dropped with it, and those after the frame
 * that is given are left for the next call to skip. */
static SgStatus advance_past(const Params *params, State *state, int64_t late, SgArrival *arrival,
                             SgError *error)
{
    SG_TRY(advance(params, state, arrival, error));
    SgPlaylist playlist = state->playlist;
    int64_t position = state->position, damaged = 0;
    while (arrival->dropped + damaged < late) {
        SgArrival newer = { 0 };
        const SgStatus status = advance(params, state, &newer, error);
        if (status == SG_END || status == SG_AGAIN)
            break;
        if (status == SG_SKIP) {
            damaged++;
            continue;
        }
        give_back(arrival);
        SG_TRY(status);
        newer.dropped += arrival->dropped + 1 + damaged;
        newer.unused_numbers += arrival->unused_numbers;
        *arrival = newer;
        playlist = state->playlist;
        position = state->position;
        damaged = 0;
    }
    if (is_tables(state)) {
        /* Lines cannot be put back, and so the damaged ones are reported here. */
        if (damaged)
            sg_node_report(state->node, SG_NOTICE_SKIPPED, damaged, "%s: skipped damaged lines",
                           params->path);
    } else if (!is_video(state)) {
        state->playlist = playlist;
        state->position = position;
    }
    return SG_OK;
}

static bool repeats_one_picture(const Params *params, const State *state)
{
    if (*params->path || is_video(state))
        return params->loop && sg_playlist_is_single(&state->playlist);
    return sg_patterns[params->pattern].frames == 1 && (params->loop || params->frames > 1);
}

static SgPage page_of(const State *state, const uint64_t cookie[2])
{
    return is_video(state) ? sg_video_page(&state->video, cookie)
                           : sg_playlist_page(&state->playlist, cookie);
}

static SgStatus make_still(SgNode *node, const SgArrival *arrival, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    SgView view;
    SG_TRY(sg_node_allocate(node, &arrival->loan.view.shape, &state->still, error));
    SG_TRY(sg_buffer_view_host(state->still, &view, error));
    if (*params->path)
        return sg_image_file_read(page_of(state, arrival->cookie), &(SgImageFacts){ 0 }, &view,
                                  error);
    sg_patterns[params->pattern].draw(sg_plane_of(&view), 0, 0, view.shape.height);
    return SG_OK;
}

/* Holds a frame back until it is due, as a camera would. `late` gets the frames due since. */
static SgStatus keep_pace(const Params *params, State *state, int64_t *late)
{
    const double now = sg_seconds_now();
    if (!state->given)
        state->began = now;
    const double due = state->began + (double)state->given / params->fps;
    *late = now > due ? (int64_t)((now - due) * params->fps) : 0;
    return sg_wait_until(due) ? SG_OK : SG_AGAIN;
}

static SgStatus next_frame(SgNode *node, SgArrival *arrival, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    int64_t late = 0;
    if (params->fps > 0)
        SG_TRY(keep_pace(params, state, &late));
    late = params->overrun == OVERRUN_DROP ? late : 0;
    /* A stream drops frames at a rate of its own, which must not set the pace. */
    const bool is_stream = is_video(state) && !node->stored;
    if (state->still && params->loop) {
        arrival->loan.name = state->playlist.name;
        arrival->dropped = late;
    } else {
        const SgStatus status = advance_past(params, state, is_stream ? 0 : late, arrival, error);
        state->given += status == SG_SKIP;
        SG_TRY(status);
    }
    state->given += 1 + (is_stream ? late : arrival->dropped) + arrival->unused_numbers;
    if (params->fps > 0)
        arrival->frame_rate = params->fps;
    if (state->paced_time) {
        arrival->has_time = true;
        arrival->time = (double)(state->given - 1) / params->fps;
    }
    if (!state->still && repeats_one_picture(params, state))
        SG_TRY(make_still(node, arrival, error));
    return state->still ? sg_buffer_view_host(state->still, &arrival->loan.view, error) : SG_OK;
}

/* Only reading on can tell whether a video or a file of tables has more. Damage, too, is something
 * that was left. */
static bool goes_on(const Params *params, State *state)
{
    SgArrival arrival = { 0 };
    SgError ignored;
    SgStatus status;
    do
        status = read_next(params, state, &arrival, &ignored);
    while (status == SG_AGAIN);
    if (!status)
        give_back(&arrival);
    return status != SG_END;
}

/* Another source has ended first. */
static void report_unread(SgNode *node)
{
    const Params *params = node->params;
    State *state = node->state;
    const int64_t wanted =
        params->frames ? state->first + params->frames - state->position : INT64_MAX;
    const int64_t files = is_video(state) || is_tables(state)
                              ? node->last_unused || (wanted > 0 && goes_on(params, state))
                              : sg_playlist_count_left(&state->playlist, node->last_unused, wanted);
    if (files)
        sg_node_report(node, SG_NOTICE_LEFT_UNREAD, files,
                       "%s: %lld file%s left unread, wholly or in part, when another source ended; "
                       "to use that one's pictures again, set its loop to true",
                       params->path, (long long)files, files == 1 ? " was" : "s were");
}

static SgStatus close_source(SgNode *node, SgError *error)
{
    (void)error;
    const Params *params = node->params;
    State *state = node->state;
    if (node->cut_off && node->stored && *params->path && !params->loop && !node->run_failed)
        report_unread(node);
    sg_buffer_unref(&state->still);
    sg_table_file_close(&state->tables);
    sg_video_close(&state->video);
    sg_playlist_close(&state->playlist);
    return SG_OK;
}

static void draw_rows(const SgJob *job, void *context, int first, int end, int index)
{
    (void)context, (void)index;
    const Params *params = job->params;
    sg_patterns[params->pattern].draw(sg_plane_of(job->out[0]), (int)job->cookie[0], first, end);
}

/* One bad frame is no reason to give up a camera. */
static SgStatus after_decoding(const SgJob *job, SgStatus status)
{
    const State *state = job->state;
    if (status == SG_ERROR_FILE && is_video(state) && state->video.source->live)
        return SG_SKIP;
    return skip_or_stop(job->params, state, status, job->error);
}

static SgStatus run_cpu(const SgJob *job)
{
    const Params *params = job->params;
    if (*params->path || *params->gst)
        return after_decoding(job,
                              sg_image_file_read(page_of(job->state, job->cookie),
                                                 &(SgImageFacts){ 0 }, job->out[0], job->error));
    sg_split_rows(job, job->out[0], draw_rows, NULL);
    return SG_OK;
}

static SgStatus run_cuda(const SgJob *job)
{
    const SgPage page = page_of(job->state, job->cookie);
    return SG_HAVE_CUDA ? after_decoding(job, sg_gpu_reader_read(page, job)) : SG_OK;
}

static const SgPort outputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE | FORMAT(TABLE) | FORMAT(TENSOR),
      .help = "Each frame, upright and with its stored values; from .jsonl, a table; from .npy, "
              "perhaps a tensor" },
};
static const char *const overruns[] = { [OVERRUN_WAIT] = "wait", [OVERRUN_DROP] = "drop", NULL };
static const char *const on_errors[] = { [ON_ERROR_STOP] = "stop", [ON_ERROR_SKIP] = "skip", NULL };
static const char *const reconnects[] = {
    [SG_RECONNECT_AUTO] = "auto", [SG_RECONNECT_YES] = "true", [SG_RECONNECT_NO] = "false", NULL
};
static const char *const backgrounds[] = { [SG_BACKGROUND_NONE] = "none",
                                           [SG_BACKGROUND_WHITE] = "white",
                                           [SG_BACKGROUND_BLACK] = "black",
                                           [SG_BACKGROUND_CONTRASTING] = "auto",
                                           NULL };
static const char *const arrays[] = {
    [ARRAY_AUTO] = "auto", [ARRAY_IMAGE] = "image", [ARRAY_TENSOR] = "tensor", NULL
};
static const char *const decoders[] = {
    [SG_DECODER_AUTO] = "auto", [SG_DECODER_CPU] = "cpu", [SG_DECODER_GPU] = "gpu", NULL
};
static const SgParam params[] = {
    { PARAM("path", STRING, path), .flags = SG_PARAM_INPUT, .initial = "",
      .help = "An image, a folder, a glob, a %04d sequence, a video, a URL, a camera, or a .jsonl "
              "file of tables" },
    { PARAM("gst", STRING, gst), .flags = SG_PARAM_INPUT, .initial = "",
      .help = "A GStreamer description such as v4l2src, in place of the path" },
    { PARAM("pattern", CHOICE, pattern), .flags = SG_PARAM_FIXED | SG_PARAM_DRAWING,
      .initial = "page", .choices = sg_pattern_names,
      .help = "What to draw when there is nothing to read" },
    { PARAM("width", INT, width), .flags = SG_PARAM_FIXED, .initial = "1920", .min = 1,
      .max = SG_MAX_IMAGE_SIDE, .help = "Of the pattern" },
    { PARAM("height", INT, height), .flags = SG_PARAM_FIXED, .initial = "1080", .min = 1,
      .max = SG_MAX_IMAGE_SIDE, .help = "Of the pattern" },
    { PARAM("frames", INT, frames), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = INT32_MAX,
      .help = "How many to give; 0 means every file, or the pattern's own length" },
    { PARAM("loop", BOOL, loop), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Starts again at the end; a still is decoded once" },
    { PARAM("fps", FLOAT, fps), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0, .max = 1e6,
      .help = "Gives frames at this rate, as a camera would; 0 is as fast as they are taken" },
    { PARAM("overrun", CHOICE, overrun), .flags = SG_PARAM_FIXED, .initial = "wait",
      .choices = overruns,
      .help = "When a live source is ahead of the graph: hold it back, or drop its oldest frames" },
    { PARAM("on-error", CHOICE, on_error), .flags = SG_PARAM_FIXED, .initial = "stop",
      .choices = on_errors,
      .help = "When a file is damaged or unreadable: fail the run, or report it and go on" },
    { PARAM("start", STRING, start), .initial = "0",
      .help = "Where to begin: a frame such as 120, or a time such as 4.5s or 1:30" },
    { PARAM("timeout", FLOAT, timeout), .flags = SG_PARAM_FIXED, .initial = "-1", .min = -1,
      .max = 1e9,
      .help =
          "Seconds without a frame after which a stream is lost; 0 is never, and -1 is 10 for a "
          "camera or a live URL in the path, and otherwise never" },
    { PARAM("reconnect", CHOICE, reconnect), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = reconnects,
      .help =
          "Whether a lost stream is tried again, or fails the run; auto is true for a camera or a "
          "live URL in the path" },
    { PARAM("background", CHOICE, background), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = backgrounds,
      .help = "What to lay a transparent image file on; none keeps its alpha, and so does auto "
              "unless a node would ignore that" },
    { PARAM("array", CHOICE, array), .flags = SG_PARAM_FIXED, .initial = "auto", .choices = arrays,
      .help = "What a .npy file holds; auto is a tensor if a node that reads it needs one" },
    { PARAM("decoder", CHOICE, decoder), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = decoders,
      .help = "auto decodes video where it is read next; gpu also decodes JPEG there, to slightly "
              "different pixels" },
};

const SgNodeType sg_node_source = {
    .abi = SG_NODE_ABI,
    NODE_PARAMS,
    .flags = SG_NODE_BLOCKS,
    .name = "source",
    .help = "Reads images, video or a camera, or draws a pattern",
    .outputs = outputs,
    .n_outputs = SG_COUNT(outputs),
    .state_size = sizeof(State),
    .open = open_source,
    .close = close_source,
    .next = next_frame,
    .run_cpu = run_cpu,
    .run_cuda = run_cuda,
    .prepare = SG_HAVE_CUDA ? sg_gpu_reader_prepare : NULL,
    .release = SG_HAVE_CUDA ? sg_gpu_reader_release : NULL,
};
