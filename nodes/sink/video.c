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
                                         sg_series_output(&state->series, SG_OUTPUT_GROWS) };
    return state->module->open_writer(&state->writer, sink->node, params, error);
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
    /* This first writer gets no frame. It finds a missing encoder at the start. */
    return state->module ? open_file(sink, path, error) : error->status;
}

static SgStatus end_clip(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    if (!state->clips)
        return SG_OK;
    state->series.has_origin = false;
    return state->module->close_writer(&state->writer, true, error);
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
    if (state->had_frame && !state->series.begun)
        sg_series_say_unwritten(&state->series);
    const SgStatus status =
        state->module ? state->module->close_writer(&state->writer, keep, error) : SG_OK;
    sg_series_end(&state->series);
    return status;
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
    .stall = end_clip,
    .close = close_video,
    .adapter = adapter,
};
