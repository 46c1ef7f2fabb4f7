#include "nodes/sink/records.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

SgStatus sg_record_file_join(SgRecordFile *file, const SgSeries *series, SgError *error)
{
    if (!file->sinks) {
        pthread_mutex_init(&file->lock, NULL);
        file->series = *series;
    }
    if (file->series.seconds != series->seconds)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: node \"%s\" writes this file too; give both the same segment",
                            series->path, file->series.node->name);
    file->series.sync |= series->sync;
    file->sinks++;
    return SG_OK;
}

SgStatus sg_record_file_leave(SgRecordFile *file, bool run_failed, SgError *error)
{
    pthread_mutex_lock(&file->lock);
    file->failed |= run_failed;
    const bool last = !--file->sinks;
    pthread_mutex_unlock(&file->lock);
    if (!last)
        return SG_OK;
    pthread_mutex_destroy(&file->lock);
    if (file->draft)
        fclose(file->draft);
    free(file->text);
    return sg_output_close(&file->output, !file->failed, error);
}

/* What is needed to go on in an earlier run's file. */
typedef struct Resumption {
    const SgRecordFormat *format;
    SgLine header;
    bool done;
} Resumption;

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
    const SgLastLine state = memcmp(text, header.text, header.length) ? SG_LINE_FOREIGN
                             : last.length ? resumption->format->judge_last_line(last, header)
                                           : SG_LINE_TORN;
    munmap(text, (size_t)size);
    return resumption->done =
               state == SG_LINE_WHOLE
                   ? write(descriptor, "\n", 1) == 1
                   : state == SG_LINE_TORN && (start == size || !ftruncate(descriptor, start));
}

static SgStatus begin_file(SgRecordFile *file, const SgJob *job, Resumption *resumption)
{
    char path[PATH_MAX];
    SgSeries *series = &file->series;
    const SgOutputParams params = { SG_OUTPUT_GROWS | sg_series_flags(series),
                                    sg_series_has_fields(series) ? NULL : resume, resumption };
    SG_TRY(sg_output_close(&file->output, true, job->error));
    SG_TRY(sg_series_begin(series, job, path));
    return sg_node_open_output(series->node, path, params, &file->output, job->error);
}

/* A stream in memory says only through errno that it could not grow. */
static SgStatus finish_draft(SgRecordFile *file, SgError *error)
{
    return fflush(file->draft) || errno == ENOMEM ? sg_no_memory(error) : SG_OK;
}

static SgStatus append_locked(SgRecordFile *file, const SgJob *job, const SgRecordFormat *format,
                              SgRecorder *recorder, const SgRecord *record)
{
    SgError *error = job->error;
    if (!file->draft && !(file->draft = open_memstream(&file->text, &file->length)))
        return sg_no_memory(error);
    errno = 0;
    rewind(file->draft);
    const bool first = !file->output || sg_series_is_due(&file->series, job);
    if (first && format->write_header)
        format->write_header(recorder, file->draft, record);
    SG_TRY(finish_draft(file, error));
    Resumption resumption = { format, .header.length = file->length };
    SG_TRY(format->write(recorder, file->draft, record, error));
    SG_TRY(finish_draft(file, error));
    resumption.header.text = file->text;
    if (first)
        SG_TRY(begin_file(file, job, &resumption));
    const size_t skipped = resumption.done ? resumption.header.length : 0;
    return sg_output_write(file->output, file->text + skipped, file->length - skipped, error);
}

SgStatus sg_record_file_append(SgRecordFile *file, const SgJob *job, const SgRecordFormat *format,
                               SgRecorder *recorder, const SgRecord *record)
{
    pthread_mutex_lock(&file->lock);
    const SgStatus status = append_locked(file, job, format, recorder, record);
    pthread_mutex_unlock(&file->lock);
    return status;
}
