#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/source/feed.h"
#include "nodes/source/gpu_reader.h"
#include "nodes/source/pace.h"
#include "nodes/source/patterns/patterns.h"

typedef SgSourceParams Params;

typedef struct State {
    SgFed source;
    const SgFeed *feed;
    int64_t first;   /* frames that `start` leaves out */
    int64_t given;   /* frames in all, with those that were dropped or skipped */
    bool readable;   /* there has been a frame, and so there is something to loop */
    double began;    /* when the first frame was given */
    SgBuffer *still; /* the picture of every frame, if they are all the same */
    const char *still_name;
} State;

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

static const SgFeed *feed_for(SgNode *node)
{
    const SgFeed *const *candidate = sg_feeds;
    while (!(*candidate)->takes(&(SgFed){ .node = node, .params = node->params }))
        candidate++;
    return *candidate;
}

static SgStatus prepare_feed(SgNode *node, const SgFeed *feed, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    SgFed *source = &state->source;
    *source = (SgFed){ .node = node, .params = params };
    SG_TRY(parse_start(params->start, &state->first, &source->start, error));
    if (!feed->has_times && source->start > 0 && params->fps <= 0)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "start is a time, which only a video has; give a frame, or set fps");
    if (!feed->has_times)
        state->first += (int64_t)ceil(source->start * params->fps - 1e-6);
    source->state = sg_node_add_state(node, feed->state_size);
    return source->state ? SG_OK : sg_no_memory(error);
}

static SgStatus open_source(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    SgFed *source = &state->source;
    const SgFeed *feed = state->feed = state->feed ? state->feed : feed_for(node);
    if (!source->state)
        SG_TRY(prepare_feed(node, feed, error));
    SG_TRY(feed->open(source, error));
    node->stored = !node->live && !source->is_stream;
    node->loops = params->loop;
    node->opens_once |= params->reconnect == SG_RECONNECT_NO;
    if (!feed->page || params->decoder != SG_DECODER_GPU || node->device.kind != SG_DEVICE_CUDA)
        node->device = (SgDevice){ 0 };
    return SG_OK;
}

/* For a damaged frame, whose error is set. One is no reason to give up a camera. */
static SgStatus skip_or_stop(const SgFed *source, SgError *error)
{
    if (source->params->on_error == SG_ON_ERROR_SKIP || source->node->live)
        return SG_SKIP;
    const size_t used = strlen(error->message);
    if (source->has_several_files)
        snprintf(error->message + used, sizeof(error->message) - used,
                 "; with on-error: skip, the source goes on past such files");
    return SG_ERROR_FILE;
}

static void give_back(const SgArrival *arrival)
{
    if (arrival->loan.release)
        arrival->loan.release(arrival->loan.opaque);
}

static int64_t end_of_round(const State *state)
{
    const int frames = state->source.params->frames;
    return frames ? state->first + frames : INT64_MAX;
}

/* The next frame from `start` on, until there have been `frames`. These two count the numbers that
 * a feed leaves unused as well. */
static SgStatus next_in_round(State *state, SgArrival *arrival, SgError *error)
{
    SgFed *source = &state->source;
    if (source->position >= end_of_round(state))
        return SG_END;
    const SgStatus status = state->feed->next(source, arrival, error);
    if (status == SG_END && state->first && source->position <= state->first)
        return sg_error_set(error, SG_ERROR_FILE, "start is %s, but there are only %lld frames",
                            source->params->start, (long long)source->position);
    if (status && status != SG_SKIP)
        return status;
    const int64_t number = source->position + (status ? 0 : arrival->unused_numbers);
    source->position = number + 1;
    if (number < state->first || number >= end_of_round(state)) {
        give_back(arrival);
        return number < state->first ? SG_AGAIN : SG_END;
    }
    if (number - state->first < arrival->unused_numbers)
        arrival->unused_numbers = number - state->first;
    arrival->keeps_time &= !state->first;
    state->readable |= !status;
    return status ? skip_or_stop(source, error) : SG_OK;
}

static SgStatus advance(State *state, SgArrival *arrival, SgError *error)
{
    SgFed *source = &state->source;
    const SgStatus status = next_in_round(state, arrival, error);
    if (status != SG_END || !source->params->loop || !state->readable)
        return status;
    source->position = 0;
    *arrival = (SgArrival){ 0 };
    if (state->feed->rewind)
        SG_TRY(state->feed->rewind(source, error));
    return next_in_round(state, arrival, error);
}

static int64_t mark_place(State *state)
{
    if (state->feed->mark)
        state->feed->mark(&state->source);
    return state->source.position;
}

/* Drops up to `late` frames. A frame makes way only for a newer one that can be read, so the last
 * is never dropped. Damaged frames between the two are dropped with it. Those after the frame that
 * is given are left for the next call to skip, if the feed can go back to them. */
static SgStatus drop_frames(State *state, int64_t late, SgArrival *arrival, SgError *error)
{
    SgFed *source = &state->source;
    int64_t position = mark_place(state), damaged = 0;
    while (arrival->dropped + damaged < late) {
        SgArrival newer = { 0 };
        const SgStatus status = advance(state, &newer, error);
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
        position = mark_place(state);
        damaged = 0;
    }
    if (state->feed->go_to_mark) {
        state->feed->go_to_mark(source);
        source->position = position;
    } else if (damaged) {
        sg_node_report(source->node, SG_NOTICE_SKIPPED, damaged, "%s: skipped damaged frames",
                       source->params->path);
    }
    return SG_OK;
}

static bool repeats_one_picture(const State *state)
{
    const Params *params = state->source.params;
    return (params->loop || params->frames > 1) && state->feed->is_still &&
           state->feed->is_still(&state->source);
}

static SgStatus make_still(State *state, const SgArrival *arrival, SgError *error)
{
    const SgFed *source = &state->source;
    SgView view;
    SG_TRY(sg_node_allocate(source->node, &arrival->loan.view.shape, &state->still, error));
    SG_TRY(sg_buffer_view_host(state->still, &view, error));
    state->still_name = arrival->loan.name;
    if (state->feed->page)
        return sg_image_file_read(state->feed->page(source, arrival->cookie), &(SgImageFacts){ 0 },
                                  &view, error);
    state->feed->draw(source, arrival->cookie, sg_plane_of(&view), 0, view.shape.height);
    return SG_OK;
}

/* Holds a frame back until it is due, as a camera would. `late` gets the frames due since. */
static SgStatus keep_pace(State *state, double fps, int64_t *late)
{
    const double now = sg_seconds_now();
    if (!state->given)
        state->began = now;
    const double due = state->began + (double)state->given / fps;
    *late = now > due ? (int64_t)((now - due) * fps) : 0;
    return sg_wait_until(due) ? SG_OK : SG_AGAIN;
}

static SgStatus next_frame(SgNode *node, SgArrival *arrival, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    const bool is_stream = state->source.is_stream;
    int64_t late = 0;
    if (params->fps > 0)
        SG_TRY(keep_pace(state, params->fps, &late));
    late = params->overrun == SG_OVERRUN_DROP ? late : 0;
    if (state->still && params->loop) {
        arrival->loan.name = state->still_name;
        arrival->dropped = late;
    } else {
        const SgStatus status = advance(state, arrival, error);
        state->given += status == SG_SKIP;
        SG_TRY(status);
        if (late && !is_stream)
            SG_TRY(drop_frames(state, late, arrival, error));
    }
    /* What a stream drops by itself must not set the pace. */
    state->given += 1 + (is_stream ? late : arrival->dropped) + arrival->unused_numbers;
    if (params->fps > 0)
        arrival->frame_rate = params->fps;
    if (params->fps > 0 && !(is_stream && node->live)) {
        arrival->has_time = true;
        arrival->time = (double)(state->given - 1) / params->fps;
    }
    if (!state->still && repeats_one_picture(state))
        SG_TRY(make_still(state, arrival, error));
    return state->still ? sg_buffer_view_host(state->still, &arrival->loan.view, error) : SG_OK;
}

/* Damage, too, is something that was left. */
int64_t sg_feed_count_by_reading(SgFed *source, bool last_unused, int64_t most_frames)
{
    if (last_unused || most_frames <= 0)
        return last_unused;
    const SgFeed *feed = ((const State *)source->node->state)->feed;
    SgArrival arrival = { 0 };
    SgError ignored;
    SgStatus status;
    do
        status = feed->next(source, &arrival, &ignored);
    while (status == SG_AGAIN);
    if (!status)
        give_back(&arrival);
    return status != SG_END;
}

/* Another source has ended first. */
static void report_unread(State *state)
{
    SgFed *source = &state->source;
    const int64_t wanted = end_of_round(state) - source->position;
    const int64_t files =
        state->feed->count_left(source, source->node->last_unused, wanted > 0 ? wanted : 0);
    if (files)
        sg_node_report(source->node, SG_NOTICE_LEFT_UNREAD, files,
                       "%s: %lld file%s left unread, wholly or in part, when another source ended; "
                       "to use that one's pictures again, set its loop to true",
                       source->params->path, (long long)files, files == 1 ? " was" : "s were");
}

static SgStatus close_source(SgNode *node, SgError *error)
{
    (void)error;
    State *state = node->state;
    if (node->cut_off && node->stored && !node->loops && !node->run_failed &&
        state->feed->count_left)
        report_unread(state);
    sg_buffer_unref(&state->still);
    if (state->source.state && state->feed->close)
        state->feed->close(&state->source);
    return SG_OK;
}

static void draw_rows(const SgJob *job, void *context, int first, int end, int index)
{
    (void)context, (void)index;
    const State *state = job->state;
    state->feed->draw(&state->source, job->cookie, sg_plane_of(job->out[0]), first, end);
}

static SgStatus run(const SgJob *job)
{
    const State *state = job->state;
    if (!state->feed->page) {
        sg_split_rows(job, job->out[0], draw_rows, NULL);
        return SG_OK;
    }
    const SgPage page = state->feed->page(&state->source, job->cookie);
    const SgStatus status =
        SG_HAVE_CUDA && job->device.kind == SG_DEVICE_CUDA
            ? sg_gpu_reader_read(page, job)
            : sg_image_file_read(page, &(SgImageFacts){ 0 }, job->out[0], job->error);
    return status == SG_ERROR_FILE ? skip_or_stop(&state->source, job->error) : status;
}

static const SgPort outputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE | FORMAT(TABLE) | FORMAT(RECORD) | FORMAT(TENSOR),
      .help = "Each frame, upright and with its stored values; from .jsonl, a table; from .npy, "
              "perhaps a tensor" },
    { .name = "stream",
      .formats = FORMAT(STREAM),
      .flags = SG_PORT_OPTIONAL,
      .help = "Its H.264, H.265 or Motion JPEG as it came, for a sink to record" },
};
static const char *const overruns[] = {
    [SG_OVERRUN_WAIT] = "wait", [SG_OVERRUN_DROP] = "drop", NULL
};
static const char *const on_errors[] = {
    [SG_ON_ERROR_STOP] = "stop", [SG_ON_ERROR_SKIP] = "skip", NULL
};
static const char *const reconnects[] = {
    [SG_RECONNECT_AUTO] = "auto", [SG_RECONNECT_YES] = "true", [SG_RECONNECT_NO] = "false", NULL
};
static const char *const backgrounds[] = { [SG_BACKGROUND_NONE] = "none",
                                           [SG_BACKGROUND_WHITE] = "white",
                                           [SG_BACKGROUND_BLACK] = "black",
                                           [SG_BACKGROUND_CONTRASTING] = "auto",
                                           NULL };
static const char *const arrays[] = {
    [SG_ARRAY_AUTO] = "auto", [SG_ARRAY_IMAGE] = "image", [SG_ARRAY_TENSOR] = "tensor", NULL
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
      .help = "Whether a lost stream is tried again, or fails the run; auto is true for a camera "
              "or a live URL in the path. With false, a live part is not opened again after any "
              "other failure either" },
    { PARAM("certificate", STRING, certificate), .initial = "",
      .help = "A file with one more certificate to trust for rtsps:// and https://: the server's "
              "own, or its authority's" },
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
    .run_cpu = run,
    .run_cuda = run,
    .prepare = SG_HAVE_CUDA ? sg_gpu_reader_prepare : NULL,
    .release = SG_HAVE_CUDA ? sg_gpu_reader_release : NULL,
};
