/* Values other than images, as lines of JSON or CSV. */
#ifndef SG_CODECS_RECORDS_H
#define SG_CODECS_RECORDS_H

#include "nodes/codecs/codecs.h"
#include "nodes/support/sink_frame.h"

#define SG_RECORD_FORMATS (SG_ANY_FORMAT & ~SG_ANY_IMAGE & ~FORMAT(TENSOR))

/* The fields that only some records have. */
typedef struct SgRecordFields {
    bool name, time, utc, label;
} SgRecordFields;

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

/* A file's columns, as its first record has settled them. */
typedef struct SgRecordLayout {
    const SgRowType *row;
    int bins; /* of a histogram, or 0 */
    SgRecordFields fields;
} SgRecordLayout;

typedef struct SgRecordFormat {
    /* NULL if a file has none. It gets the file's first frame, even one that is held back. */
    void (*write_header)(SgRecordLayout *layout, FILE *file, const SgSinkFrame *frame);
    /* For sg_record_write() to call. */
    SgStatus (*write)(const SgRecordLayout *layout, FILE *file, const SgSinkFrame *frame,
                      SgError *error);
    SgLastLine (*judge_last_line)(SgLine line, SgLine header);
    /* NULL unless text may hold a newline. Whether these lines end with such a one. */
    bool (*ends_inside_text)(SgLine lines);
} SgRecordFormat;

SgStatus sg_record_write(const SgRecordFormat *format, const SgRecordLayout *layout, FILE *file,
                         const SgSinkFrame *frame, SgError *error);

/* One JSON object with the frame's fields, the message's id and the row, which may be NULL. */
void sg_json_write_message(FILE *file, const char *id, const SgSinkFrame *frame,
                           const SgRowType *type, const uint8_t *row);

/* Whether a record's own field, in JSON or CSV, has this name. */
static inline bool sg_is_record_field(const char *name)
{
    return !strcmp(name, "frame") || !strcmp(name, "sink") || !strcmp(name, "name");
}

/* A value's own column called "time" or "utc" keeps that name. */
static inline SgRecordFields sg_record_fields(const SgSinkFrame *frame, const SgRowType *columns)
{
    return (SgRecordFields){
        .name = *frame->name,
        .time = frame->has_time && !sg_column_find(columns, "time"),
        .utc = frame->has_time && frame->utc > 0 && !sg_column_find(columns, "utc"),
        .label = sg_row_type_labels(frame->value->shape.row).count &&
                 !sg_column_find(frame->value->shape.row, "label"),
    };
}

#endif
