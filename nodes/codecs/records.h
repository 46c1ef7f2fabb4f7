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
    struct json_object *json, *spare_rows; /* refilled for each record, so that none allocates */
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

static inline bool sg_has_column(const SgRowType *row, const char *name)
{
    for (uint32_t i = 0; row && i < row->n_columns; i++)
        if (!strcmp(row->columns[i].name, name))
            return true;
    return false;
}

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
        .time = record->has_time && !sg_has_column(columns, "time"),
        .utc = record->has_time && record->utc > 0 && !sg_has_column(columns, "utc"),
        .label = sg_row_type_labels(record->value->shape.row).count &&
                 !sg_has_column(record->value->shape.row, "label"),
    };
}

typedef struct SgRows {
    const SgRowType *type;
    const uint8_t *data;
    uint32_t count;
    bool overflowed;
} SgRows;

/* The rows of a table, or the one row of a record or a scalar. */
static inline SgRows sg_rows_of(const SgView *value)
{
    static const SgColumn scalar_column = { "value", SG_COLUMN_INT32, 0 };
    static const SgRowType scalar_row = { &scalar_column, 1, .bytes = sizeof(int32_t) };
    const SgRowType *type = value->shape.row ? value->shape.row : &scalar_row;
    if (value->shape.format != SG_FORMAT_TABLE)
        return (SgRows){ type, value->data[0], 1, false };
    const SgTableHeader *header = (const SgTableHeader *)value->data[0];
    const uint32_t capacity = (uint32_t)value->shape.height;
    return (SgRows){ type, (const uint8_t *)(header + 1),
                     header->count < capacity ? header->count : capacity,
                     header->found > header->count };
}

#endif
