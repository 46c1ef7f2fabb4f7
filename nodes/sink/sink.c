#include <string.h>
#include <strings.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/records.h"
#include "nodes/sink/events.h"
#include "nodes/sink/records.h"
#include "nodes/sink/video_format.h"
#include "nodes/sink/video_out.h"
#include "nodes/support/template.h"

typedef struct Params {
    const char *path, *gst;
    double fps, segment, before, after;
    int bits;
    bool sync, mark_empty;
} Params;

enum {
    VALUE,
    NORMALS,
    WHEN,
    COLORS,
};

typedef enum Writer {
    WRITER_WHOLE,   /* a file that holds one value */
    WRITER_RECORDS, /* a file that grows with each value */
    WRITER_CLOUD,
    WRITER_VIDEO,
} Writer;

typedef struct FileType {
    const char *extension;
    uint64_t formats;
    Writer writer;
    SgWriteFunction *write_whole, *write_bilevel;
    const SgRecordFormat *records;
    bool keeps_alpha;
} FileType;

#define DATA_FORMATS (SG_ANY_FORMAT & ~SG_ANY_IMAGE & ~FORMAT(TENSOR))

static const FileType file_types[] = {
    { ".jsonl", DATA_FORMATS, .writer = WRITER_RECORDS, .records = &sg_jsonl_format },
    { ".csv", DATA_FORMATS, .writer = WRITER_RECORDS, .records = &sg_csv_format },
    { ".npy", SG_ANY_FORMAT, .writer = WRITER_WHOLE, .write_whole = sg_npy_write,
      .keeps_alpha = true },
    { ".png", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_png_write,
      .write_bilevel = sg_png_write_bilevel, .keeps_alpha = true },
    { ".jpg", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_jpeg_write },
    { ".jpeg", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_jpeg_write },
    { ".tif", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_tiff_write,
      .write_bilevel = sg_tiff_write_bilevel, .keeps_alpha = true },
    { ".tiff", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_tiff_write,
      .write_bilevel = sg_tiff_write_bilevel, .keeps_alpha = true },
    { ".pgm", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_pgm_write },
    { ".ppm", SG_ANY_IMAGE, .writer = WRITER_WHOLE, .write_whole = sg_ppm_write },
    { ".ply", FORMAT(F32X3), .writer = WRITER_CLOUD },
    { ".mp4", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
    { ".mov", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
    { ".mkv", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
    { ".webm", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
    { ".avi", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
    { ".y4m", SG_ANY_IMAGE, .writer = WRITER_VIDEO },
};
static const FileType stream_type = { "video", SG_ANY_IMAGE, .writer = WRITER_VIDEO };

typedef struct State {
    SgNode *node;
    const FileType *type; /* NULL to drop every value */
    SgSeries series;
    SgEvents events;
    bool had_frame, written; /* kept only where the path has no field */
    /* The file for all the frames' records. It is `own_records`, unless a sink that was opened
     * earlier has the same path. */
    SgRecordFile *records, own_records;
    SgRecorder recorder;
    SgVideoOut video;
} State;

typedef struct Extensions {
    char text[160];
} Extensions;

static Extensions extensions_for(uint64_t formats)
{
    Extensions list = { "" };
    for (int i = 0; i < SG_COUNT(file_types); i++) {
        const size_t used = strlen(list.text);
        if (file_types[i].formats & formats)
            snprintf(list.text + used, sizeof(list.text) - used, " %s", file_types[i].extension);
    }
    return list;
}

static SgStatus choose_type(const FileType **type, const Params *params, SgError *error)
{
    const char *path = params->path, *dot = strrchr(path, '.');
    const char *extension = !strcmp(path, "-") ? ".jsonl" : dot ? dot : "";
    for (int i = 0; i < SG_COUNT(file_types); i++)
        if (!strcasecmp(extension, file_types[i].extension))
            *type = &file_types[i];
    if (*params->gst)
        *type = &stream_type;
    if (*type || !*path)
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "%s: unknown kind of file; end the path with one of%s", path,
                        extensions_for(SG_ANY_FORMAT).text);
}

static const SgNodeType *choose_adapter(const void *params)
{
    const FileType *type = NULL;
    choose_type(&type, params, NULL);
    return type && type->writer == WRITER_VIDEO && type != &stream_type
               ? sg_video_format_for(type->extension)
               : NULL;
}

static SgAlphaUse alpha_use(const void *params)
{
    const FileType *type = NULL;
    choose_type(&type, params, NULL);
    return type && !type->keeps_alpha ? SG_ALPHA_IGNORED : SG_ALPHA_PASSED_ON;
}

static bool writes_video_clips(const State *state)
{
    return state->series.clips && state->type->writer == WRITER_VIDEO;
}

static bool has_margins(const Params *params)
{
    return params->before > 0 || params->after > 0;
}

static bool has_condition(const SgNode *node)
{
    for (const char *const *name = node->wired; *name; name++)
        if (!strcmp(*name, node->inputs[WHEN].name))
            return true;
    return false;
}

static SgStatus check_params(const FileType *type, const SgNode *node, SgError *error)
{
    const Params *params = node->params;
    const char *path = params->path;
    const bool grows = type->writer == WRITER_RECORDS || type->writer == WRITER_VIDEO;
    if (params->bits && !type->write_bilevel)
        return sg_error_set(error, SG_ERROR_GRAPH, "bits: 1 needs a .png or .tif file");
    if (params->segment > 0 && (!grows || *params->gst))
        return sg_error_set(error, SG_ERROR_GRAPH, "segment needs a file of video or records");
    if (params->segment > 0 && !sg_template_has_number(path) && !sg_template_has_time(path))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: each segment needs a name; put {time} or %%04d in the path", path);
    if (has_margins(params) && !has_condition(node))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "before and after need an event; wire in: {value: NODE, when: NODE}");
    if (type->writer == WRITER_VIDEO && !*params->gst && !(params->segment > 0) &&
        !has_condition(node) && (sg_template_has_number(path) || sg_template_has_name(path)))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: a video holds all the frames; take the field out of its path, set "
                            "segment, or wire when",
                            path);
    return SG_OK;
}

static SgStatus open_records(State *state, SgError *error)
{
    SgNode *owner = state->node;
    /* Only in JSON can the lines of one file have different fields. */
    if (state->type->records == &sg_jsonl_format)
        SG_TRY(sg_series_share(&state->series, &owner, error));
    else
        SG_TRY(sg_series_claim(&state->series, error));
    SgRecordFile *file = &((State *)owner->state)->own_records;
    SG_TRY(sg_record_file_join(file, &state->series, error));
    state->records = file;
    return SG_OK;
}

static SgRunFunction write_frame;

static SgStatus open_sink(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    state->node = node;
    SG_TRY(sg_output_check_path(*params->gst ? "" : params->path, error));
    SG_TRY(choose_type(&state->type, params, error));
    if (!state->type)
        return SG_OK;
    SG_TRY(check_params(state->type, node, error));
    state->series = (SgSeries){ .node = node,
                                .path = *params->gst ? "" : params->path,
                                .seconds = params->segment,
                                .fps = params->fps,
                                .sync = params->sync,
                                .first_number = -1 };
    state->series.clips = has_condition(node) && sg_series_has_fields(&state->series);
    state->events = (SgEvents){
        .node = node, .before = params->before, .after = params->after, .write = write_frame
    };
    const bool for_each_frame = sg_series_has_fields(&state->series) && !(params->segment > 0);
    /* Only whole files, one to a frame, can be written side by side. */
    node->ordered = !for_each_frame || state->type->records ||
                    state->type->writer == WRITER_VIDEO || has_margins(params);
    node->hears_lulls = has_margins(params) || writes_video_clips(state);
    if (state->type->records && !for_each_frame)
        return open_records(state, error);
    SG_TRY(sg_series_claim(&state->series, error));
    return state->type->writer == WRITER_VIDEO
               ? sg_video_out_open(&state->video, &state->series, params->gst, error)
               : SG_OK;
}

static SgStatus close_sink(SgNode *node, SgError *error)
{
    State *state = node->state;
    const SgStatus status = sg_events_close(&state->events, error);
    if (state->had_frame && !state->written && *state->series.path)
        sg_node_report(node, SG_NOTICE_WARNING, 1, "%s is not written: when held every frame back",
                       state->series.path);
    sg_recorder_release(&state->recorder);
    const bool failed = node->run_failed || status;
    SgError *cause = status ? NULL : error;
    const SgStatus closed = state->records ? sg_record_file_leave(state->records, failed, cause)
                                           : sg_video_out_close(&state->video, failed, cause);
    return status ? status : closed;
}

static SgStatus check_cloud_input(const SgSetup *setup, const FileType *type, int input,
                                  const char *name)
{
    const SgShape *points = setup->in[VALUE], *shape = setup->in[input];
    if (shape && type->writer != WRITER_CLOUD)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "%s go into a .ply file", name);
    if (shape && (shape->width != points->width || shape->height != points->height))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the %s are %dx%d and the points %dx%d; they need the same size", name,
                            shape->width, shape->height, points->width, points->height);
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    const FileType *type = ((const State *)setup->state)->type;
    const SgShape *value = setup->in[VALUE];
    const SgFormat format = value->format;
    if (type) {
        SG_TRY(check_cloud_input(setup, type, NORMALS, "normals"));
        SG_TRY(check_cloud_input(setup, type, COLORS, "colors"));
    }
    if (type && type->writer == WRITER_CLOUD && value->flags & SG_SHAPE_UNIT_VECTORS)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "a .ply file needs points; wire in: {value: NODE.points, normals: NODE.normals}");
    if (type && !(type->formats & SG_FORMAT_BIT(format)))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "a %s file cannot hold %s data; use one of%s", type->extension,
                            sg_format_name(format), extensions_for(SG_FORMAT_BIT(format)).text);
    if (type && ((const Params *)setup->params)->bits && format != SG_FORMAT_GRAY8)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "bits: 1 needs a gray8 mask, and this is %s; binarize it first",
                            sg_format_name(format));
    return SG_OK;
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

static SgRecord record_of(const SgJob *job)
{
    return (SgRecord){ .frame = job->frame,
                       .sink = ((const State *)job->state)->node->name,
                       .name = job->input_name,
                       .value = job->in[VALUE],
                       .has_time = job->has_time,
                       .time = job->time,
                       .utc = job->utc,
                       .held_back = job->held_back,
                       .mark_empty = ((const Params *)job->params)->mark_empty };
}

static SgStatus write_value(const SgJob *job, FILE *file)
{
    State *state = job->state;
    const FileType *type = state->type;
    const SgView *value = job->in[VALUE];
    if (((const Params *)job->params)->bits) {
        SG_TRY(check_bilevel(value, job->error));
        return type->write_bilevel(file, value, job->error);
    }
    if (type->write_whole)
        return type->write_whole(file, value, job->error);
    if (!type->records) {
        sg_ply_write(file, value, job->in[NORMALS], job->in[COLORS]);
        return SG_OK;
    }
    const SgRecord record = record_of(job);
    if (type->records->write_header)
        type->records->write_header(&state->recorder, file, &record);
    return type->records->write(&state->recorder, file, &record, job->error);
}

static SgStatus write_own_file(const SgJob *job)
{
    State *state = job->state;
    SgError *error = job->error;
    char path[PATH_MAX];
    SG_TRY(sg_series_name(&state->series, job->frame, job, path));
    if (state->written)
        return sg_error_set(
            error, SG_ERROR_FILE,
            "%s holds one frame, and a second has come; put %%04d or {name} in the path", path);
    SgOutput *output;
    SG_TRY(sg_node_open_output(state->node, path,
                               (SgOutputParams){ .flags = sg_series_flags(&state->series) },
                               &output, error));
    const SgStatus written = write_value(job, sg_output_stream(output));
    /* A failed write is the cause of whatever the encoder then said. */
    SG_TRY(sg_output_close(&output, !written, error));
    return written ? sg_error_prefix(error, "%s", path) : SG_OK;
}

static SgStatus write_frame(const SgJob *job)
{
    State *state = job->state;
    const SgRecord record = record_of(job);
    /* This starts the file at a frame that is held back too, so no earlier run's records remain. */
    if (state->records)
        return sg_record_file_append(state->records, job, state->type->records, &state->recorder,
                                     &record);
    if (state->type->writer == WRITER_VIDEO)
        SG_TRY(sg_video_out_write(&state->video, job));
    else if (!job->held_back)
        SG_TRY(write_own_file(job));
    if (!sg_series_has_fields(&state->series)) {
        state->had_frame = true;
        state->written |= !job->held_back;
    }
    return SG_OK;
}

static SgStatus run_cpu(const SgJob *job)
{
    State *state = job->state;
    if (!state->type)
        return SG_OK;
    return has_margins(job->params)
               ? sg_events_add(&state->events, job, sg_series_time(&state->series, job))
               : write_frame(job);
}

static SgStatus lull(SgNode *node, bool stalled, SgError *error)
{
    State *state = node->state;
    SG_TRY(sg_events_catch_up(&state->events, error));
    return stalled && writes_video_clips(state) ? sg_video_out_end_clip(&state->video, error)
                                                : SG_OK;
}

static const SgPort inputs[] = {
    [VALUE] = { .name = "value", .formats = SG_ANY_FORMAT, .help = "What to write" },
    [NORMALS] = { .name = "normals",
                  .formats = FORMAT(F32X3),
                  .flags = SG_PORT_OPTIONAL | SG_PORT_GEOMETRY,
                  .help = "For a .ply file, those of the points" },
    [WHEN] = { .name = "when",
               .formats = FORMAT(SCALAR) | FORMAT(RECORD),
               .flags = SG_PORT_OPTIONAL | SG_PORT_CONDITION,
               .help = "Lets a frame through only where this, or its field \"value\", is neither 0 "
                       "nor NaN" },
    [COLORS] = { .name = "colors",
                 .formats = FORMAT(GRAY8) | COLOUR,
                 .flags = SG_PORT_OPTIONAL,
                 .help = "For a .ply file, a picture whose pixels line up with the points" },
};
static const SgParam params[] = {
    { PARAM("path", STRING, path), .flags = SG_PARAM_OUTPUT, .initial = "",
      .help = "The file, whose extension sets its type; %04d, {name} or {time} makes one a "
              "frame. \"-\" is JSON lines on stdout, and \"\" drops the value" },
    { PARAM("gst", STRING, gst), .flags = SG_PARAM_OUTPUT, .initial = "",
      .help = "A GStreamer description such as autovideosink, in place of the path" },
    { PARAM("fps", FLOAT, fps), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0, .max = 1000,
      .help =
          "Of a video; 0 follows the frames' own times, or else the source's rate, or else 30" },
    { PARAM("segment", FLOAT, segment), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = 1e9,
      .help = "Seconds of video or records in each file, named by %04d or {time}; 0 is no limit" },
    { PARAM("before", FLOAT, before), .flags = SG_PARAM_FIXED | SG_PARAM_UNBOUND, .initial = "0",
      .min = 0, .max = 3600,
      .help = "Seconds to write as well, ahead of each frame that when lets through" },
    { PARAM("after", FLOAT, after), .flags = SG_PARAM_FIXED | SG_PARAM_UNBOUND, .initial = "0",
      .min = 0, .max = 1e9, .help = "Seconds to write as well, behind each such frame" },
    { PARAM("sync", BOOL, sync), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Waits for the disk as it writes, so that a power cut loses no more than a kill" },
    { PARAM("bits", INT, bits), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0, .max = 1,
      .help = "1 writes a mask as a 1-bit PNG or a Group 4 TIFF; 0 keeps the image's depth" },
    { PARAM("mark-empty", BOOL, mark_empty), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "In CSV, gives a table with no rows one line with empty cells" },
};

const SgNodeType sg_node_sink = {
    .abi = SG_NODE_ABI,
    NODE_PARAMS,
    .name = "sink",
    .help = "Writes images, video, arrays, records or point clouds",
    .inputs = inputs,
    .n_inputs = SG_COUNT(inputs),
    .state_size = sizeof(State),
    .open = open_sink,
    .close = close_sink,
    .configure = configure,
    .run_cpu = run_cpu,
    .adapter = choose_adapter,
    .alpha_use = alpha_use,
    .lull = lull,
};
