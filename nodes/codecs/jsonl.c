/* A line of JSON for each record. It is printed as it is read, since json-c would allocate whenever
 * some text is longer than in the record before. */
#include <errno.h>
#include <inttypes.h>
#include <json.h>
#include <math.h>

#include "nodes/codecs/records.h"
#include "nodes/support/time_text.h"
#include "nodes/support/utf8.h"

/* JSON is UTF-8 and a file name or a label need not be. A stray byte becomes "?". */
static void write_string(FILE *file, const char *before, const char *text)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    fputs(before, file);
    fputc('"', file);
    while (*text) {
        const size_t length = sg_utf8_length((const uint8_t *)text);
        const uint32_t point = length ? sg_utf8_code_point((const uint8_t *)text, length) : '?';
        const char *escape = strchr(escaped, *text);
        if (escape)
            fprintf(file, "\\%c", letters[escape - escaped]);
        else if (sg_is_control(point))
            fprintf(file, "\\u%04" PRIx32, point);
        else
            fwrite(length ? text : "?", 1, length ? length : 1, file);
        text += length ? length : 1;
    }
    fputc('"', file);
}

/* It has a point or an exponent, so that a reader can tell it from a whole number. */
static void write_real(FILE *file, double number, int digits)
{
    char text[32];
    snprintf(text, sizeof(text), "%.*g", digits, number);
    fputs(isfinite(number) ? text : "null", file);
    if (isfinite(number) && !strpbrk(text, ".e"))
        fputs(".0", file);
}

static void write_cell(FILE *file, const SgColumn *column, const uint8_t *row)
{
    const SgColumnInfo *info = sg_column_info(column->type);
    const SgCell cell = sg_cell_read(column, row);
    char text[SG_MAX_TEXT_BYTES + 1];
    if (cell.text)
        write_string(file, "", sg_utf8_mend(text, cell));
    else if (info->kind == SG_CELL_TRUTH)
        fputs(cell.number != 0 ? "true" : "false", file);
    else if (info->kind == SG_CELL_WHOLE)
        fprintf(file, "%" PRId64, (int64_t)cell.number);
    else
        write_real(file, cell.number, info->digits);
}

/* `before` goes in front of the first member. */
static void write_row(FILE *file, const char *before, const SgRowType *type, const uint8_t *row,
                      bool labelled)
{
    for (uint32_t i = 0; i < type->n_columns; i++) {
        write_string(file, i ? "," : before, type->columns[i].name);
        fputc(':', file);
        write_cell(file, &type->columns[i], row);
    }
    if (labelled)
        write_string(file, ",\"label\":", sg_row_label(type, row));
}

static void write_table(FILE *file, SgRows rows, bool labelled)
{
    fputs(",\"rows\":[", file);
    for (size_t i = 0; i < rows.count; i++) {
        fputs(i ? ",{" : "{", file);
        write_row(file, "", rows.type, rows.data + i * rows.type->bytes, labelled);
        fputc('}', file);
    }
    fprintf(file, "],\"overflow\":%s", rows.overflowed ? "true" : "false");
}

static void write_bins(FILE *file, const SgView *histogram)
{
    const uint32_t *bins = (const uint32_t *)histogram->data[0];
    for (int bin = 0; bin < sg_histogram_levels(&histogram->shape); bin++)
        fprintf(file, "%s%" PRIu32, bin ? "," : ",\"bins\":[", bins[bin]);
    fputc(']', file);
}

static void begin_object(FILE *file, const SgSinkFrame *frame, SgRecordFields fields)
{
    fprintf(file, "{\"frame\":%" PRId64, frame->number);
    write_string(file, ",\"sink\":", frame->sink);
    if (fields.name)
        write_string(file, ",\"name\":", frame->name);
    if (fields.time)
        fprintf(file, isfinite(frame->time) ? ",\"time\":%.6f" : ",\"time\":null", frame->time);
    if (fields.utc)
        write_string(file, ",\"utc\":", sg_utc_text(frame->utc, SG_UTC_EXTENDED).text);
}

void sg_json_write_message(FILE *file, const char *id, const SgSinkFrame *frame,
                           const SgRowType *type, const uint8_t *row)
{
    begin_object(file, frame, sg_record_fields(frame, type));
    write_string(file, ",\"message\":", id);
    if (frame->value->shape.format == SG_FORMAT_HISTOGRAM)
        write_bins(file, frame->value);
    else if (row)
        write_row(file, ",", type, row,
                  sg_row_type_labels(type).count && !sg_column_find(type, "label"));
    fputc('}', file);
}

static void write_line(FILE *file, const SgSinkFrame *frame)
{
    const SgView *value = frame->value;
    const SgRows rows = sg_view_rows(value);
    const bool is_table = value->shape.format == SG_FORMAT_TABLE;
    /* A table's columns are inside its rows, so their names are free out here. */
    const SgRecordFields fields = sg_record_fields(frame, is_table ? NULL : value->shape.row);
    begin_object(file, frame, fields);
    if (value->shape.format == SG_FORMAT_HISTOGRAM)
        write_bins(file, value);
    else if (is_table)
        write_table(file, rows, fields.label);
    else
        write_row(file, ",", rows.type, rows.data, fields.label);
    fputs("}\n", file);
}

/* A table's columns are inside its rows, but a single row's lie among the record's fields. */
static SgStatus check_names(const SgShape *shape, SgError *error)
{
    for (uint32_t i = 0; shape->format == SG_FORMAT_RECORD && i < shape->row->n_columns; i++)
        if (sg_is_record_field(shape->row->columns[i].name))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the record's column \"%s\" would hide JSON's own field; use .csv",
                                shape->row->columns[i].name);
    return SG_OK;
}

static SgStatus write_record(const SgRecordLayout *layout, FILE *file, const SgSinkFrame *frame,
                             SgError *error)
{
    (void)layout;
    SG_TRY(check_names(&frame->value->shape, error));
    write_line(file, frame);
    return SG_OK;
}

/* A power cut can leave zeros in place of the last bytes. */
static SgLastLine judge_last_line(SgLine line, SgLine header)
{
    (void)header;
    json_tokener *parser =
        (*line.text == '{' || !*line.text) && line.length <= INT32_MAX ? json_tokener_new() : NULL;
    if (!parser)
        return SG_LINE_FOREIGN;
    errno = 0;
    json_object *record = json_tokener_parse_ex(parser, line.text, (int)line.length);
    const bool ends_in_zeros = !line.text[line.length - 1];
    const SgLastLine state = errno == ENOMEM || (record && ends_in_zeros) ? SG_LINE_FOREIGN
                             : record                                     ? SG_LINE_WHOLE
                                                                          : SG_LINE_TORN;
    json_object_put(record);
    json_tokener_free(parser);
    return state;
}

const SgCodec sg_codec_jsonl = {
    .title = "JSON Lines",
    .extensions = { ".jsonl" },
    .formats = SG_RECORD_FORMATS,
    .records = &(const SgRecordFormat){ NULL, write_record, judge_last_line, NULL },
};
