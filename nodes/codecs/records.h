/* Values other than images, as lines of JSON or CSV. */
#ifndef SG_CODECS_RECORDS_H
#define SG_CODECS_RECORDS_H

#include <stdio.h>
#include <string.h>

#include "nodes/support/nodes.h"

typedef struct SgRecord {
    int64_t frame;
    const char *sink, *name;
    const SgView *value;
    bool has_time; /* and `utc` too, if that is not 0 */
    double time, utc;
    bool held_back;  /* it gets no line, but a CSV file still gets its header */
    bool mark_empty; /* in CSV, a table with no rows gets a line with empty cells */
} SgRecord;

/* The fields that only some records have. */
typedef struct SgRecordFields {
    bool name, time, utc, label;
} SgRecordFields;

/* What a sink's writer keeps between records. It starts as zeros. */
typedef struct SgRecorder {
    const SgRowType *row;
    SgRecordFields fields;
} SgRecorder;

typedef struct SgLine {
    const char *text;
    size_t length;
} SgLine;

/* What a file's last line is, if no newline ends it. */
typedef enum SgLastLine {
    SG_LINE_WHOLE,
    SG_LINE_TORN,
    SG_LINE_FOREIGN, /* no sink wrote it */
} SgLastLine;

typedef struct SgRecordFormat {
    /* NULL if a file has none. It gets the file's first record. */
    void (*write_header)(SgRecorder *recorder, FILE *file, const SgRecord *record);
    SgStatus (*write)(SgRecorder *recorder, FILE *file, const SgRecord *record, SgError *error);
    SgLastLine (*judge_last_line)(SgLine line, SgLine header);
} SgRecordFormat;

extern const SgRecordFormat sg_jsonl_format, sg_csv_format;
void sg_recorder_release(SgRecorder *recorder);

/* Whether a record's own field, in JSON or CSV, has this name. */
static inline bool sg_is_record_field(const char *name)
{
    return !strcmp(name, "frame") || !strcmp(name, "sink") || !strcmp(name, "name");
}

/* A value's own column called "time" or "utc" keeps that name. */
static inline SgRecordFields sg_record_fields(const SgRecord *record, const SgRowType *columns)
{
    return (SgRecordFields){
        .name = *record->name,
        .time = record->has_time && !sg_column_find(columns, "time"),
        .utc = record->has_time && record->utc > 0 && !sg_column_find(columns, "utc"),
        .label = sg_row_type_labels(record->value->shape.row).count &&
                 !sg_column_find(record->value->shape.row, "label"),
    };
}

#endif
