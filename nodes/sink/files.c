/* A whole file for each frame, or for each row's box. */
#include "nodes/codecs/records.h"
#include "nodes/sink/series.h"
#include "nodes/support/template.h"

typedef struct State {
    SgSeries series;
    bool is_one_file; /* the path has no field, and only then are the next two kept */
    bool had_frame, written;
} State;

static bool takes(const SgSinkParams *params)
{
    return sg_sink_codec(params);
}

static SgStatus open_files(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    SG_TRY(sg_series_init(&state->series, sink, error));
    state->is_one_file = !sg_series_has_fields(&state->series);
    /* Rows of different frames may come to one name, which the earliest should get. */
    const char *path = sink->params->path;
    sink->node->ordered = state->is_one_file || (sink->has_table && !sg_template_has_number(path) &&
                                                 !sg_template_has_time(path));
    return sg_series_claim(&state->series, error);
}

static SgStatus check_bilevel(const SgView *image, SgError *error)
{
    for (int y = 0; y < image->shape.height; y++) {
        const uint8_t *row = sg_plane_row(sg_plane_of(image), y);
        for (int x = 0; x < image->shape.width; x++)
            if (row[x] != 0 && row[x] != 255)
                return sg_error_set(error, SG_ERROR_FILE,
                                    "bits: 1 holds only 0 and 255, and the pixel at %d, %d is %d; "
                                    "binarize the image first",
                                    x, y, row[x]);
    }
    return SG_OK;
}

static SgStatus encode(const SgSink *sink, const SgSinkFrame *frame, FILE *file, SgError *error)
{
    const SgCodec *codec = sink->codec;
    if (sink->params->bits) {
        SG_TRY(check_bilevel(frame->value, error));
        return codec->write_bilevel(file, frame->value, error);
    }
    if (codec->write_cloud) {
        codec->write_cloud(file, frame->value, frame->normals, frame->colors);
        return SG_OK;
    }
    if (!codec->records)
        return codec->write(file, frame->value, error);
    SgRecordLayout layout = { 0 };
    if (codec->records->write_header)
        codec->records->write_header(&layout, file, frame);
    return sg_record_write(codec->records, &layout, file, frame, error);
}

static SgStatus write_file(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    State *state = sink->state;
    char path[PATH_MAX];
    SG_TRY(sg_series_name(&state->series, frame->number, frame, path, error));
    if (state->written) {
        sg_error_set(error, SG_ERROR_FILE,
                     "%s holds one frame, and a second has come; put %%04d or {name} in the path",
                     path);
        error->is_final = true;
        return SG_ERROR_FILE;
    }
    SgOutput *output;
    SG_TRY(
        sg_node_open_output(sink->node, path, sg_series_output(&state->series, 0), &output, error));
    const SgStatus written = encode(sink, frame, sg_output_stream(output), error);
    /* A failed write is the cause of whatever the encoder then said. */
    SG_TRY(sg_output_close(&output, !written, error));
    return written ? sg_error_prefix(error, "%s", path) : SG_OK;
}

static SgStatus write_frame(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    State *state = sink->state;
    SG_TRY(sg_series_note_frame(&state->series, frame, error));
    if (!frame->held_back)
        SG_TRY(write_file(sink, frame, error));
    if (state->is_one_file) {
        state->had_frame = true;
        state->written |= !frame->held_back;
    }
    return SG_OK;
}

static SgStatus close_files(SgSink *sink, bool keep, SgError *error)
{
    (void)keep, (void)error;
    State *state = sink->state;
    sg_series_end(&state->series);
    if (state->had_frame && !state->written)
        sg_series_say_unwritten(&state->series);
    return SG_OK;
}

const SgWriter sg_writer_files = {
    .takes = takes,
    .has_series = true,
    .state_size = sizeof(State),
    .open = open_files,
    .write = write_frame,
    .close = close_files,
};
