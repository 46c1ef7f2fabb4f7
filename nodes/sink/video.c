/* Video files: one for all the frames, or one for each segment or clip. */
#include "nodes/sink/series.h"
#include "nodes/sink/video_format.h"
#include "nodes/support/template.h"
#include "nodes/video/module.h"

typedef struct State {
    SgSeries series;
    bool clips; /* a frame that is in no event ends a file */
    const SgVideoModule *module;
    SgVideoWriter *writer; /* NULL between two clips */
    SgRecorder *recorder;  /* NULL unless the sink takes a stream */
    char path[PATH_MAX];   /* of the current file */
    int width, height;
    bool had_frame;
} State;

static const char *const extensions[] = { ".mp4", ".mov", ".mkv", ".webm", ".avi", ".y4m", NULL };

static bool takes(const SgSinkParams *params)
{
    return sg_has_extension(params->path, extensions);
}

static SgStatus open_file(SgSink *sink, const char *path, SgError *error)
{
    State *state = sink->state;
    const SgVideoWriterParams params = { path, "", sink->params->fps,
                                         .output =
                                             sg_series_output(&state->series, SG_OUTPUT_GROWS) };
    return state->module->open_writer(&state->writer, sink->node, params, error);
}

static bool is_due(void *sink, const SgSinkFrame *frame)
{
    return sg_series_is_due(&((State *)((SgSink *)sink)->state)->series, frame);
}

/* A stream that changes its size needs another file, even if the path has only one name. */
static SgStatus begin_recording(void *sink, const SgSinkFrame *frame, bool goes_on,
                                char path[PATH_MAX], SgOutputParams *output, SgError *error)
{
    SgSeries *series = &((State *)((SgSink *)sink)->state)->series;
    const bool is_taken = series->begun && !sg_series_has_fields(series);
    *output = sg_series_output(series, SG_OUTPUT_GROWS | (is_taken ? SG_OUTPUT_NEVER_REPLACES : 0));
    series->has_origin &= goes_on;
    return sg_series_begin(series, frame, path, error);
}

static void open_recorder(SgSink *sink)
{
    static const char *const containers[] = { ".mp4", ".mov", ".mkv", NULL };
    State *state = sink->state;
    SgNode *node = sink->node;
    const SgSinkParams *params = sink->params;
    if (!node->stream || !node->stream->shared || params->fps > 0 ||
        !sg_has_extension(params->path, containers))
        return;
    const SgRecorderParams recording = { { is_due, begin_recording, sink },
                                         params->before,
                                         params->after,
                                         sink->has_condition,
                                         state->clips };
    state->recorder = state->module->open_recorder(node, recording);
    node->takes_stream = true;
    node->ignores_held_back = false;
    node->hears_lulls |= sink->has_condition;
}

static SgStatus open_video(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    const char *path = sink->params->path;
    SG_TRY(sg_series_init(&state->series, sink, error));
    if (!(sink->params->segment > 0) && !sink->has_condition &&
        (sg_template_has_number(path) || sg_template_has_name(path)))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: a video holds all the frames; take the field out of its path, set "
                            "segment, or wire when",
                            path);
    if (!(sink->params->segment > 0) && !sink->has_condition && sg_limits_are_set(sink->limits))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: keep and max-size delete whole files, and a video holds all the "
                            "frames; set segment, or wire when",
                            path);
    state->clips = sink->has_condition && sg_template_has_fields(path);
    sink->node->hears_lulls |= state->clips;
    SG_TRY(sg_series_claim(&state->series, error));
    state->module = sg_module_load(&sg_module_video, error);
    if (!state->module)
        return error->status;
    open_recorder(sink);
    /* This first writer gets no frame. It finds a missing encoder at the start. */
    return sink->node->stream && !sink->may_choose_stream ? SG_OK : open_file(sink, path, error);
}

static SgStatus end_clip(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    if (!state->clips)
        return SG_OK;
    state->series.has_origin = false;
    return state->module->close_writer(&state->writer, true, error);
}

static SgStatus lull(SgSink *sink, bool stalled, SgError *error)
{
    const State *state = sink->state;
    if (state->recorder)
        SG_TRY(state->module->lull_recorder(state->recorder, stalled, error));
    return stalled && state->writer ? end_clip(sink, error) : SG_OK;
}

static bool needs_new_file(const SgSink *sink, const SgSinkFrame *frame)
{
    const State *state = sink->state;
    const SgShape *shape = &frame->value->shape;
    /* A camera may come back at another size, and a file has only one. */
    const bool resized =
        (sink->params->segment > 0 || state->clips || sg_node_is_endless(sink->node)) &&
        (shape->width != state->width || shape->height != state->height);
    return !state->writer || resized || sg_series_is_due(&state->series, frame);
}

static SgStatus write_frame(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    State *state = sink->state;
    SG_TRY(sg_series_note_frame(&state->series, frame, error));
    /* A camera may come back with a stream, or without. */
    if (frame->value->shape.format == SG_FORMAT_STREAM) {
        state->had_frame = true;
        SG_TRY(state->module->close_writer(&state->writer, true, error));
        return state->module->record(state->recorder, frame, error);
    }
    if (state->recorder)
        SG_TRY(state->module->finish_recording(state->recorder, true, error));
    if (!frame->in_event && state->clips)
        return end_clip(sink, error);
    if (frame->held_back && !state->writer)
        return SG_OK;
    if (!frame->held_back && needs_new_file(sink, frame)) {
        SG_TRY(state->module->close_writer(&state->writer, true, error));
        SG_TRY(sg_series_begin(&state->series, frame, state->path, error));
        SG_TRY(open_file(sink, state->path, error));
        state->width = frame->value->shape.width;
        state->height = frame->value->shape.height;
    }
    state->had_frame = true;
    return state->module->write(state->writer, frame, error);
}

static SgStatus close_video(SgSink *sink, bool keep, SgError *error)
{
    State *state = sink->state;
    if (!state->module)
        return SG_OK;
    SgStatus recorded = SG_OK;
    if (state->recorder) {
        recorded = state->module->finish_recording(state->recorder, keep, error);
        state->module->free_recorder(state->recorder);
    }
    if (state->had_frame && !state->series.begun)
        sg_series_say_unwritten(&state->series);
    const SgStatus closed =
        state->module->close_writer(&state->writer, keep, recorded ? NULL : error);
    sg_series_end(&state->series);
    return recorded ? recorded : closed;
}

static const SgNodeType *adapter(const SgSinkParams *params)
{
    return sg_video_format_for(strrchr(params->path, '.'));
}

const SgWriter sg_writer_video = {
    .takes = takes,
    .formats = SG_ANY_IMAGE,
    .extensions = extensions,
    .has_segments = true,
    .has_series = true,
    .state_size = sizeof(State),
    .open = open_video,
    .write = write_frame,
    .lull = lull,
    .close = close_video,
    .adapter = adapter,
};
