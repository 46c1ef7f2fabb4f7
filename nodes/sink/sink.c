#include "nodes/sink/events.h"
#include "nodes/support/figures.h"
#include "nodes/support/template.h"

typedef SgSinkParams Params;

enum {
    VALUE,
    NORMALS,
    WHEN,
    COLORS,
    TABLE,
    STREAM,
};

typedef struct State {
    SgSink sink; /* first, for sg_sink_of() */
    SgEvents events;
} State;

typedef struct Extensions {
    char text[160];
} Extensions;

static void add_extensions(Extensions *list, const char *const *extensions)
{
    for (; extensions && *extensions; extensions++) {
        const size_t used = strlen(list->text);
        snprintf(list->text + used, sizeof(list->text) - used, " %s", *extensions);
    }
}

static Extensions extensions_for(uint64_t formats)
{
    Extensions list = { "" };
    for (const SgCodec *const *codec = sg_codecs; *codec; codec++)
        add_extensions(&list, (*codec)->formats & formats ? (*codec)->extensions : NULL);
    for (const SgWriter *const *writer = sg_writers; *writer; writer++)
        add_extensions(&list, (*writer)->formats & formats ? (*writer)->extensions : NULL);
    return list;
}

/* Its writer is NULL if none takes the params. */
static SgSink choose(const Params *params)
{
    const SgWriter *const *writer = sg_writers;
    while (*writer && !(*writer)->takes(params))
        writer++;
    const bool has_codec = *writer && !(*writer)->formats;
    return (SgSink){ .params = params,
                     .writer = *writer,
                     .codec = has_codec ? sg_sink_codec(params) : NULL };
}

static const SgNodeType *adapter(const void *params)
{
    const SgWriter *writer = choose(params).writer;
    return writer && writer->adapter ? writer->adapter(params) : NULL;
}

static SgAlphaUse alpha_use(const void *params)
{
    const SgSink sink = choose(params);
    const bool writes = sink.writer && sink.writer->write;
    return writes && !(sink.codec && sink.codec->keeps_alpha) ? SG_ALPHA_IGNORED
                                                              : SG_ALPHA_PASSED_ON;
}

static bool has_margins(const Params *params)
{
    return params->before > 0 || params->after > 0;
}

static SgStatus check_params(const SgSink *sink, SgError *error)
{
    const Params *params = sink->params;
    const SgCodec *codec = sink->codec;
    if (codec && !codec->write && !codec->records && !codec->write_cloud)
        return sg_codec_left_out(codec, error);
    if (params->bits && !(codec && codec->write_bilevel))
        return sg_error_set(error, SG_ERROR_GRAPH, "bits: 1 needs a .png or .tif file");
    if (params->segment > 0 && !sink->writer->has_segments)
        return sg_error_set(error, SG_ERROR_GRAPH, "segment needs a file of video or records");
    const bool sends = sink->writer->sends;
    if (!sink->writer->has_series && (*params->keep || (*params->max_size && !sends)))
        return sg_error_set(error, SG_ERROR_GRAPH, "%s needs a path that names files",
                            *params->keep ? "keep" : "max-size");
    if (!sends &&
        (*params->spool || *params->certificate || params->header.count || params->retain))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "spool, certificate, header and retain need a path that is a URL");
    if (sink->has_table && (!(sends || (codec && codec->write)) || has_margins(params)))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "with a table, it writes a picture of each row's box; give it a path "
                            "such as \"{time}-{id}.jpg\", and no before or after");
    if (has_margins(params) && !sink->has_condition)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "before and after need an event; wire in: {value: NODE, when: NODE}");
    return SG_OK;
}

static SgStatus open_sink(SgNode *node, SgError *error)
{
    const Params *params = node->params;
    State *state = node->state;
    SgSink *sink = &state->sink;
    *sink = choose(params);
    const SgWriter *writer = sink->writer;
    if (!writer) {
        SG_TRY(sg_output_check_path(params->path, error));
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: unknown kind of file; end the path with one of%s", params->path,
                            extensions_for(SG_ANY_FORMAT).text);
    }
    node->never_blocks = !writer->write;
    node->ignores_held_back = !has_margins(params);
    if (!writer->write)
        return SG_OK;
    sink->node = node;
    sink->has_condition = sg_is_wired(node, WHEN);
    sink->has_table = sg_is_wired(node, TABLE);
    sink->may_choose_stream = sg_is_wired(node, STREAM);
    SG_TRY(sg_limits_parse(&sink->limits, params->keep, params->max_size, error));
    SG_TRY(check_params(sink, error));
    if (!(sink->state = sg_node_add_state(node, writer->state_size)))
        return sg_no_memory(error);
    state->events.sink = sink;
    node->ordered = true;
    node->hears_lulls = has_margins(params);
    SG_TRY(writer->open ? writer->open(sink, error) : SG_OK);
    node->ordered |= has_margins(params);
    return SG_OK;
}

static SgStatus close_sink(SgNode *node, SgError *error)
{
    State *state = node->state;
    SgSink *sink = &state->sink;
    const SgStatus status = sg_events_close(&state->events, error);
    const SgStatus closed =
        sink->state && sink->writer->close
            ? sink->writer->close(sink, !node->run_failed && !status, status ? NULL : error)
            : SG_OK;
    return status ? status : closed;
}

static SgStatus check_cloud_input(const SgSetup *setup, bool is_cloud, int input, const char *name)
{
    const SgShape *points = setup->in[VALUE], *shape = setup->in[input];
    if (shape && !is_cloud)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "%s go into a .ply file", name);
    if (shape && (shape->width != points->width || shape->height != points->height))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the %s are %dx%d and the points %dx%d; they need the same size", name,
                            shape->width, shape->height, points->width, points->height);
    return SG_OK;
}

static SgStatus configure_table(SgSetup *setup)
{
    Params *params = setup->params;
    if (!(SG_FORMAT_BIT(setup->in[VALUE]->format) & SG_ANY_IMAGE))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "with a table, the value is the image that its boxes are cut from");
    SG_TRY(sg_figures_of_boxes(&params->boxes, setup, TABLE));
    return sg_template_check_columns(params->path, setup->in[TABLE]->row, setup->error);
}

static SgStatus configure(SgSetup *setup)
{
    const SgSink *sink = &((const State *)setup->state)->sink;
    const Params *params = sink->params;
    const SgShape *value = setup->in[VALUE];
    const SgFormat format = value->format;
    if (!sink->writer->write)
        return SG_OK;
    const bool is_cloud = sink->codec && sink->codec->write_cloud;
    SG_TRY(check_cloud_input(setup, is_cloud, NORMALS, "normals"));
    SG_TRY(check_cloud_input(setup, is_cloud, COLORS, "colors"));
    if (is_cloud && value->flags & SG_SHAPE_UNIT_VECTORS)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "a .ply file needs points; wire in: {value: NODE.points, normals: NODE.normals}");
    if (format == SG_FORMAT_STREAM)
        return sink->node->takes_stream
                   ? SG_OK
                   : sg_error_set(setup->error, SG_ERROR_GRAPH,
                                  "a stream goes as it is into a .mp4, .mov or .mkv file, with no "
                                  "fps or every; for anything else, wire the source's image");
    if (sink->writer->configure)
        SG_TRY(sink->writer->configure(sink, setup));
    if (!((sink->codec ? sink->codec->formats : sink->writer->formats) & SG_FORMAT_BIT(format)))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "a %s file cannot hold %s data; use one of%s",
                            sink->codec ? sink->codec->extensions[0] : "video",
                            sg_format_name(format), extensions_for(SG_FORMAT_BIT(format)).text);
    if (params->bits && format != SG_FORMAT_GRAY8)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "bits: 1 needs a gray8 mask, and this is %s; binarize it first",
                            sg_format_name(format));
    return setup->in[TABLE] ? configure_table(setup) : SG_OK;
}

/* A box of YUV starts with the first of the pixels that share a colour. */
static SgStatus write_boxes(const SgJob *job, SgSinkFrame frame)
{
    SgSink *sink = &((State *)job->state)->sink;
    const SgView *image = frame.value;
    const SgFormatInfo *format = sg_format_info(image->shape.format);
    const SgFigures boxes = sg_figures_in(((const Params *)job->params)->boxes, job->in[TABLE]);
    for (uint32_t i = 0; i < sg_figures_count(&boxes); i++) {
        SgShape shape = image->shape;
        const SgRectangle area =
            sg_pixels_under(sg_figures_edges(&boxes, i), shape.width, shape.height);
        const int x = area.left >> format->chroma_shift_x << format->chroma_shift_x,
                  y = area.top >> format->chroma_shift_y << format->chroma_shift_y;
        if (!area.right)
            continue;
        shape.width = area.right - x, shape.height = area.bottom - y;
        const SgView part = sg_view_rectangle(image, &shape, x, y);
        frame.value = &part;
        frame.row = sg_figures_row(&boxes, i);
        SG_TRY(sink->writer->write(sink, &frame, job->error));
    }
    return SG_OK;
}

static SgStatus run_cpu(const SgJob *job)
{
    State *state = job->state;
    SgSink *sink = &state->sink;
    if (!sink->writer->write)
        return SG_OK;
    const SgSinkFrame frame = { .sink = sink->node->name,
                                .mark_empty = sink->params->mark_empty,
                                .value = job->in[VALUE],
                                .normals = job->in[NORMALS],
                                .colors = job->in[COLORS],
                                .row_type = job->in[TABLE] ? job->in[TABLE]->shape.row : NULL,
                                .in_event = !job->held_back,
                                .held_back = job->held_back || !job->in[VALUE]->data[0],
                                .number = job->frame,
                                .name = job->input_name,
                                .rate = job->frame_rate,
                                .has_time = job->has_time,
                                .time = job->time,
                                .utc = job->utc };
    if (job->in[TABLE] && !frame.held_back)
        return write_boxes(job, frame);
    /* A stream's margins have to reach back to a key frame, so its writer sees to them. */
    return has_margins(sink->params) && frame.value->shape.format != SG_FORMAT_STREAM
               ? sg_events_add(&state->events, &frame, job->error)
               : sink->writer->write(sink, &frame, job->error);
}

static SgStatus lull(SgNode *node, bool stalled, SgError *error)
{
    State *state = node->state;
    SgSink *sink = &state->sink;
    SG_TRY(sg_events_catch_up(&state->events, error));
    return sink->writer->lull ? sink->writer->lull(sink, stalled, error) : SG_OK;
}

static const SgPort inputs[] = {
    [VALUE] = { .name = "value",
                .formats = SG_ANY_FORMAT | FORMAT(STREAM),
                .flags = SG_PORT_MAY_BE_HELD_BACK,
                .help = "What to write" },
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
    [TABLE] = { .name = "table",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL | SG_PORT_ROWS,
                .help = "Writes a picture of each row's box; its columns, such as {id}, are fields "
                        "of the path" },
    [STREAM] = { .name = "stream",
                 .formats = FORMAT(STREAM),
                 .flags = SG_PORT_OPTIONAL,
                 .help = "Is recorded in place of the value, if that is its source's image "
                         "unchanged and the file can hold it" },
};
static const SgParam params[] = {
    { PARAM("path", STRING, path), .flags = SG_PARAM_OUTPUT, .initial = "",
      .help = "The file, whose extension sets its type; %04d, {name} or {time} makes one a "
              "frame. An MQTT or HTTP URL gets messages, \"-\" is JSON lines on stdout, and \"\" "
              "drops the value" },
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
    { PARAM("keep", STRING, keep), .initial = "",
      .help = "Deletes the files that the path could have made once they are this old, such as "
              "12h or 7d" },
    { PARAM("max-size", STRING, max_size), .initial = "",
      .help = "Deletes the oldest of those files to stay under this size, such as 500G; for a URL, "
              "the most that the spool holds, by default 1G" },
    { PARAM("spool", STRING, spool), .initial = "",
      .help = "The folder where messages wait until they are delivered; by default \"spool\"" },
    { PARAM("certificate", STRING, certificate), .initial = "",
      .help = "A file with one more certificate to trust for mqtts:// and https://: the server's "
              "own, or its authority's" },
    { PARAM("header", STRINGS, header), .flags = SG_PARAM_FIXED, .initial = "[]",
      .help = "Lines to add to each HTTP request, such as \"Authorization: Bearer KEY\"" },
    { PARAM("retain", BOOL, retain), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Has an MQTT broker keep the last message for those who subscribe later" },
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
    .adapter = adapter,
    .alpha_use = alpha_use,
    .lull = lull,
};
