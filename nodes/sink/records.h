/* A file that grows by a record for each frame. Several sinks may share one, from any threads. */
#ifndef SG_SINK_RECORD_FILE_H
#define SG_SINK_RECORD_FILE_H

#include <pthread.h>

#include "nodes/codecs/records.h"
#include "nodes/sink/series.h"

/* It starts as zeros. */
typedef struct SgRecordFile {
    pthread_mutex_t lock;
    SgSeries series;
    SgOutput *output;
    FILE *draft; /* a frame's lines gather here, to be written at once */
    char *text;
    size_t length;
    int sinks;
    bool failed; /* the run, for one of them */
} SgRecordFile;

/* Every sink joins before any appends. The last one to leave closes the file. */
SgStatus sg_record_file_join(SgRecordFile *file, const SgSeries *series, SgError *error);
SgStatus sg_record_file_leave(SgRecordFile *file, bool run_failed, SgError *error);

SgStatus sg_record_file_append(SgRecordFile *file, const SgJob *job, const SgRecordFormat *format,
                               SgRecorder *recorder, const SgRecord *record);

#endif
