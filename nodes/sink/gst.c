/* Frames into a GStreamer description. */
#include "nodes/sink/writer.h"
#include "nodes/video/module.h"

typedef struct State {
    const SgVideoModule *module;
    SgVideoWriter *writer;
} State;

static bool takes(const SgSinkParams *params)
{
    return *params->gst;
}

static SgStatus open_gst(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    const SgVideoWriterParams params = { "", sink->params->gst, .fps = sink->params->fps };
    state->module = sg_module_load(&sg_module_video, error);
    return state->module ? state->module->open_writer(&state->writer, sink->node, params, error)
                         : error->status;
}

static SgStatus write_frame(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    const State *state = sink->state;
    return state->module->write(state->writer, frame, error);
}

static SgStatus close_gst(SgSink *sink, bool keep, SgError *error)
{
    State *state = sink->state;
    return state->module ? state->module->close_writer(&state->writer, keep, error) : SG_OK;
}

const SgWriter sg_writer_gst = {
    .takes = takes,
    .formats = SG_ANY_IMAGE,
    .state_size = sizeof(State),
    .open = open_gst,
    .write = write_frame,
    .close = close_gst,
};
