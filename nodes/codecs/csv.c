/* RFC 4180, with a header line. A table gives a line for each row, and anything else one a frame.
 */
#include <inttypes.h>
#include <string.h>

#include "nodes/codecs/records.h"
#include "nodes/support/time_text.h"
#include "nodes/support/utf8.h"

/* Spreadsheets also divide at semicolons and tabs, after which a formula could start. */
static void write_marked_text(FILE *file, const char *text, bool always_quoted, int underscores)
{
    const bool quoted = always_quoted || strpbrk(text, ",;\t\"\r\n");
    fputs(quoted ? ",\"" : ",", file);
    /* A spreadsheet would take it for a formula, perhaps after trimming it. */
    const char first = text[strspn(text, " \n")];
    if (first && strchr("=+-@\t\r", first))
        fputc('\'', file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    for (; underscores; underscores--)
        fputc('_', file);
    if (quoted)
        fputc('"', file);
}

static void write_text(FILE *file, const char *text)
{
    write_marked_text(file, text, false, 0);
}

/* Quotes are the only way that CSV has to say that 0123 is text. */
static bool starts_like_a_number(SgCell cell)
{
    return cell.length && strchr("0123456789. ", *cell.text);
}

static void write_cell(FILE *file, const SgColumn *column, const uint8_t *row)
{
    const SgColumnInfo *info = sg_column_info(column->type);
    const SgCell cell = sg_cell_read(column, row);
    char text[SG_MAX_TEXT_BYTES + 1];
    if (cell.text)
        write_marked_text(file, sg_utf8_mend(text, cell), starts_like_a_number(cell), 0);
    else if (info->kind == SG_CELL_TRUTH)
        fputs(cell.number != 0 ? ",true" : ",false", file);
    else if (info->kind == SG_CELL_WHOLE)
        fprintf(file, ",%" PRId64, (int64_t)cell.number);
    else
        fprintf(file, ",%.*g", info->digits, cell.number);
}

/* A column that has the name of one of the record's own gets enough underscores to be unique. */
static int count_underscores(const SgRowType *row, const char *name, SgRecordFields fields)
{
    if (strcmp(name, "overflow") != 0 &&
        (!sg_is_record_field(name) || (!fields.name && !strcmp(name, "name"))))
        return 0;
    size_t most = 0;
    for (const SgColumn *other = row->columns; other < row->columns + row->n_columns; other++) {
        const size_t own =
            strncmp(other->name, name, strlen(name)) ? 0 : strspn(other->name + strlen(name), "_");
        most = own > most ? own : most;
    }
    return (int)most + 1;
}

static int bins_of(const SgShape *shape)
{
    return shape->format == SG_FORMAT_HISTOGRAM ? sg_histogram_levels(shape) : 0;
}

static void write_header(SgRecordLayout *layout, FILE *file, const SgSinkFrame *frame)
{
    const SgView *value = frame->value;
    /* A table that is held back has no header to read. */
    const SgRowType *row = value->shape.row ? value->shape.row : sg_view_rows(value).type;
    const SgRecordFields fields = layout->fields = sg_record_fields(frame, value->shape.row);
    layout->row = value->shape.row;
    layout->bins = bins_of(&value->shape);
    fputs(fields.name ? "frame,sink,name" : "frame,sink", file);
    if (value->shape.format == SG_FORMAT_HISTOGRAM)
        for (int bin = 0; bin < layout->bins; bin++)
            fprintf(file, ",bin%d", bin);
    else
        for (uint32_t i = 0; i < row->n_columns; i++)
            write_marked_text(file, row->columns[i].name, false,
                              count_underscores(row, row->columns[i].name, fields));
    fprintf(file, "%s%s%s%s\n", value->shape.format == SG_FORMAT_TABLE ? ",overflow" : "",
            fields.label ? ",label" : "", fields.time ? ",time" : "", fields.utc ? ",utc" : "");
}

/* The first record has settled the columns, and a program may push later frames with no time. */
static void write_times(FILE *file, const SgSinkFrame *frame, SgRecordFields fields)
{
    const SgRecordFields known = sg_record_fields(frame, NULL);
    if (fields.time)
        fprintf(file, ",%s", known.time ? sg_seconds_text(frame->time, 1).text : "");
    if (fields.utc)
        fprintf(file, ",%s", known.utc ? sg_utc_text(frame->utc, SG_UTC_EXTENDED).text : "");
}

static void write_lines(FILE *file, const SgSinkFrame *frame, SgRecordFields fields)
{
    const SgFormat format = frame->value->shape.format;
    const SgRows rows = sg_view_rows(frame->value);
    const size_t lines = rows.count ? rows.count : frame->mark_empty;
    for (size_t row = 0; row < lines; row++) {
        fprintf(file, "%" PRId64, frame->number);
        write_text(file, frame->sink);
        if (fields.name)
            write_text(file, frame->name);
        if (format == SG_FORMAT_HISTOGRAM)
            for (int bin = 0; bin < bins_of(&frame->value->shape); bin++)
                fprintf(file, ",%" PRIu32, ((const uint32_t *)rows.data)[bin]);
        else if (!rows.count)
            for (uint32_t i = 0; i < rows.type->n_columns; i++)
                fputc(',', file);
        else
            for (const SgColumn *column = rows.type->columns;
                 column < rows.type->columns + rows.type->n_columns; column++)
                write_cell(file, column, rows.data + row * rows.type->bytes);
        if (format == SG_FORMAT_TABLE)
            fputs(rows.overflowed ? ",true" : ",false", file);
        if (fields.label)
            write_text(file, rows.count
                                 ? sg_row_label(rows.type, rows.data + row * rows.type->bytes)
                                 : "");
        write_times(file, frame, fields);
        fputc('\n', file);
    }
}

static SgStatus write_record(const SgRecordLayout *layout, FILE *file, const SgSinkFrame *frame,
                             SgError *error)
{
    if (layout->row != frame->value->shape.row || layout->bins != bins_of(&frame->value->shape))
        return sg_error_set(error, SG_ERROR_FILE,
                            "the columns have changed, and a CSV file has one set; use .jsonl");
    write_lines(file, frame, layout->fields);
    return SG_OK;
}

static size_t count_commas(SgLine line)
{
    size_t count = 0;
    bool quoted = false;
    for (size_t i = 0; i < line.length; i++) {
        quoted ^= line.text[i] == '"';
        count += line.text[i] == ',' && !quoted;
    }
    return count;
}

static bool ends_inside_text(SgLine lines)
{
    bool quoted = false;
    for (size_t i = 0; i < lines.length; i++)
        quoted ^= lines.text[i] == '"';
    return quoted;
}

/* A number does not show where it ends. `utc`, the last cell of a live record, does. */
static SgLastLine judge_last_line(SgLine line, SgLine header)
{
    return line.text[line.length - 1] == 'Z' && count_commas(line) >= count_commas(header)
               ? SG_LINE_WHOLE
               : SG_LINE_TORN;
}

const SgCodec sg_codec_csv = {
    .title = "CSV",
    .extensions = { ".csv" },
    .formats = SG_RECORD_FORMATS,
    .records =
        &(const SgRecordFormat){ write_header, write_record, judge_last_line, ends_inside_text },
};
