/* A file that grows by a record for each frame. Sinks of any parts may share one. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nodes/codecs/records.h"
#include "nodes/sink/series.h"
#include "nodes/support/template.h"

typedef struct File {
    pthread_mutex_t lock;
    SgSeries series;
    SgOutput *output;
    SgRecordLayout layout;
    FILE *draft; /* a frame's lines gather here, to be written at once */
    char *text;
    size_t length;
    int sinks;   /* the last to leave closes it */
    bool failed; /* the run, for one of them */
} File;

typedef struct State {
    File *file; /* `own`, unless a sink that was opened earlier has the same path */
    File own;
} State;

static bool takes(const SgSinkParams *params)
{
    const SgCodec *codec = sg_sink_codec(params);
    return codec && codec->records &&
           (params->segment > 0 || !sg_template_has_fields(params->path));
}

static SgStatus open_records(SgSink *sink, SgError *error)
{
    State *state = sink->state;
    SgSeries *series = &state->own.series;
    SgNode *owner = sink->node;
    state->own.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    SG_TRY(sg_series_init(series, sink, error));
    /* A header says what all the lines under it hold. */
    SG_TRY(sink->codec->records->write_header ? sg_series_claim(series, error)
                                              : sg_series_share(series, &owner, error));
    File *file = &((State *)sg_sink_of(owner)->state)->own;
    const SgLimits limits = file->series.retention.limits;
    if (file->series.seconds != series->seconds || limits.seconds != sink->limits.seconds ||
        limits.bytes != sink->limits.bytes)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: node \"%s\" writes this file too; give both the same segment, "
                            "keep and max-size",
                            series->path, owner->name);
    pthread_mutex_lock(&file->lock);
    file->series.sync |= series->sync;
    file->sinks++;
    pthread_mutex_unlock(&file->lock);
    state->file = file;
    return SG_OK;
}

static SgStatus leave(File *file, bool keep, SgError *error)
{
    file->failed |= !keep;
    if (--file->sinks)
        return SG_OK;
    if (file->draft)
        fclose(file->draft);
    free(file->text);
    file->draft = NULL;
    file->text = NULL;
    const SgStatus status = sg_output_close(&file->output, !file->failed, error);
    sg_series_end(&file->series);
    return status;
}

static SgStatus close_records(SgSink *sink, bool keep, SgError *error)
{
    State *state = sink->state;
    if (!state->file)
        return SG_OK;
    pthread_mutex_lock(&state->file->lock);
    const SgStatus status = leave(state->file, keep, error);
    pthread_mutex_unlock(&state->file->lock);
    return status;
}

/* What is needed to go on in an earlier run's file. */
typedef struct Resumption {
    const SgRecordFormat *format;
    SgLine header;
    bool done;
} Resumption;

/* After a record that was torn within its text, all later ones would read as text, and their text
 * as records. */
static SgLastLine judge_file(const Resumption *resumption, SgLine lines, SgLine last)
{
    const SgRecordFormat *format = resumption->format;
    if (memcmp(lines.text, resumption->header.text, resumption->header.length) != 0 ||
        (format->ends_inside_text && format->ends_inside_text(lines)))
        return SG_LINE_FOREIGN;
    return last.length ? format->judge_last_line(last, resumption->header) : SG_LINE_TORN;
}

static bool resume(void *opaque, int descriptor)
{
    Resumption *resumption = opaque;
    const SgLine header = resumption->header;
    const off_t size = lseek(descriptor, 0, SEEK_END);
    char *text = size > 0 && (size_t)size >= header.length
                     ? mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, descriptor, 0)
                     : MAP_FAILED;
    if (text == MAP_FAILED)
        return false;
    const char *newline = memrchr(text, '\n', (size_t)size);
    const off_t start = newline ? newline + 1 - text : 0;
    const SgLine last = { text + start, (size_t)(size - start) };
    const SgLastLine state = judge_file(resumption, (SgLine){ text, (size_t)start }, last);
    munmap(text, (size_t)size);
    return resumption->done =
               state == SG_LINE_WHOLE
                   ? write(descriptor, "\n", 1) == 1
                   : state == SG_LINE_TORN && (start == size || !ftruncate(descriptor, start));
}

static SgStatus begin_file(File *file, const SgSinkFrame *frame, Resumption *resumption,
                           SgError *error)
{
    char path[PATH_MAX];
    SgSeries *series = &file->series;
    SgOutputParams params = sg_series_output(series, SG_OUTPUT_GROWS);
    params.resume = sg_template_has_fields(series->path) ? NULL : resume;
    params.opaque = resumption;
    SG_TRY(sg_output_close(&file->output, true, error));
    SG_TRY(sg_series_begin(series, frame, path, error));
    return sg_node_open_output(series->node, path, params, &file->output, error);
}

/* A stream in memory says only through errno that it could not grow. */
static SgStatus finish_draft(File *file, SgError *error)
{
    return fflush(file->draft) || errno == ENOMEM ? sg_no_memory(error) : SG_OK;
}

/* This starts the file at a frame that is held back too, so no earlier run's records remain. */
static SgStatus append(File *file, const SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    const SgRecordFormat *format = sink->codec->records;
    SG_TRY(sg_series_note_frame(&file->series, frame, error));
    if (!file->draft && !(file->draft = open_memstream(&file->text, &file->length)))
        return sg_no_memory(error);
    errno = 0;
    rewind(file->draft);
    const bool first = !file->output || sg_series_is_due(&file->series, frame);
    if (first && format->write_header)
        format->write_header(&file->layout, file->draft, frame);
    SG_TRY(finish_draft(file, error));
    Resumption resumption = { format, .header.length = file->length };
    SG_TRY(sg_record_write(format, &file->layout, file->draft, frame, error));
    SG_TRY(finish_draft(file, error));
    resumption.header.text = file->text;
    if (first)
        SG_TRY(begin_file(file, frame, &resumption, error));
    const size_t skipped = resumption.done ? resumption.header.length : 0;
    const SgStatus status =
        sg_output_write(file->output, file->text + skipped, file->length - skipped, error);
    /* An output that has failed takes no more, and a sink of another part may keep the file open.
     */
    if (status && sg_node_is_endless(sink->node))
        sg_output_close(&file->output, false, NULL);
    return status;
}

static SgStatus write_frame(SgSink *sink, const SgSinkFrame *frame, SgError *error)
{
    File *file = ((State *)sink->state)->file;
    pthread_mutex_lock(&file->lock);
    const SgStatus status = append(file, sink, frame, error);
    pthread_mutex_unlock(&file->lock);
    return status;
}

const SgWriter sg_writer_records = {
    .takes = takes,
    .has_segments = true,
    .has_series = true,
    .state_size = sizeof(State),
    .open = open_records,
    .write = write_frame,
    .close = close_records,
};
