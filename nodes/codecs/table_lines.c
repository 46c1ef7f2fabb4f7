#include "nodes/codecs/table_lines.h"

#include <errno.h>
#include <json.h>
#include <math.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "nodes/support/file_error.h"

enum {
    MOST_LINE_BYTES = 64 << 20
};

SgStatus sg_table_lines_open(SgTableLines *lines, const char *path, SgError *error)
{
    struct stat facts;
    lines->path = path;
    if (!stat(path, &facts) && !S_ISREG(facts.st_mode))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s: tables are read twice, so they have to be in an ordinary file",
                            path);
    lines->file = fopen(path, "re");
    if (!lines->file)
        return sg_file_error(path, "open", error);
    lines->parser = json_tokener_new();
    return lines->parser ? SG_OK : sg_no_memory(error);
}

void sg_table_lines_close(SgTableLines *lines)
{
    json_object_put(lines->record);
    if (lines->parser)
        json_tokener_free(lines->parser);
    if (lines->file)
        fclose(lines->file);
    free(lines->text);
    *lines = (SgTableLines){ 0 };
}

void sg_table_lines_rewind(SgTableLines *lines)
{
    if (lines->file)
        fseeko(lines->file, 0, SEEK_SET);
    lines->number = 0;
}

SgStatus sg_table_lines_fail(const SgTableLines *lines, SgError *error, const char *format, ...)
{
    char why[sizeof(error->message)];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof(why), format, args);
    va_end(args);
    return sg_error_set(error, SG_ERROR_FILE, "%s:%lld: %s", lines->path, (long long)lines->number,
                        why);
}

static bool is_number(const json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static SgStatus check_row(const SgTableLines *lines, size_t index, SgError *error)
{
    json_object *row = json_object_array_get_idx(lines->rows, index);
    if (!json_object_is_type(row, json_type_object))
        return sg_table_lines_fail(lines, error, "row %zu is not an object such as {\"x\": 1}",
                                   index + 1);
    json_object_iter cell;
    json_object_object_foreachC (row, cell) {
        const size_t length = (size_t)json_object_get_string_len(cell.val);
        const char *flaw = json_object_is_type(cell.val, json_type_array) ||
                                   json_object_is_type(cell.val, json_type_object)
                               ? "is not a number, a boolean or text"
                           : length && strlen(json_object_get_string(cell.val)) < length
                               ? "has \\u0000 in its text"
                               : NULL;
        if (flaw)
            return sg_table_lines_fail(lines, error, "\"%s\" of row %zu %s", cell.key, index + 1,
                                       flaw);
        if (length > SG_MAX_TEXT_BYTES)
            return sg_table_lines_fail(lines, error,
                                       "\"%s\" of row %zu is longer than the limit of %d bytes",
                                       cell.key, index + 1, SG_MAX_TEXT_BYTES);
    }
    return SG_OK;
}

static SgStatus check_record(SgTableLines *lines, SgError *error)
{
    json_object *time = NULL;
    if (!json_object_object_get_ex(lines->record, "rows", &lines->rows) ||
        !json_object_is_type(lines->rows, json_type_array))
        return sg_table_lines_fail(lines, error,
                                   "this is not a table, as it has no list of \"rows\"; a source "
                                   "reads what one sink wrote of a table");
    json_object_object_get_ex(lines->record, "time", &time);
    if (time && !(is_number(time) && fabs(json_object_get_double(time)) < 1e12))
        return sg_table_lines_fail(lines, error, "\"time\" is not a number of seconds");
    for (size_t i = 0; i < json_object_array_length(lines->rows); i++)
        SG_TRY(check_row(lines, i, error));
    return SG_OK;
}

/* `text` ends with a 0, which tells the parser that nothing more will come. */
static SgStatus parse(SgTableLines *lines, const char *text, size_t length, SgError *error)
{
    json_tokener_reset(lines->parser);
    lines->record = json_tokener_parse_ex(lines->parser, text, (int)length + 1);
    const enum json_tokener_error problem = json_tokener_get_error(lines->parser);
    if (problem)
        return sg_table_lines_fail(
            lines, error, "not valid JSON (%s); each line holds one whole record, in UTF-8",
            json_tokener_error_desc(problem));
    if (json_tokener_get_parse_end(lines->parser) < length)
        return sg_table_lines_fail(lines, error, "more follows the record; give each a line");
    return check_record(lines, error);
}

static SgStatus make_room(SgTableLines *lines, SgError *error)
{
    if (lines->room > MOST_LINE_BYTES) {
        sg_table_lines_fail(lines, error,
                            "the line is longer than the limit of %d MiB; give each record a line",
                            MOST_LINE_BYTES >> 20);
        return error->status = SG_ERROR_NODE;
    }
    const size_t room =
        2 * lines->room < MOST_LINE_BYTES ? 2 * lines->room + 4096 : MOST_LINE_BYTES + 2;
    char *text = realloc(lines->text, room);
    if (!text)
        return sg_no_memory(error);
    lines->text = text;
    lines->room = room;
    return SG_OK;
}

/* As getline(), which has no limit. Its errors are not SG_ERROR_FILE, which would be skipped as one
 * damaged line, again and again. */
static SgStatus read_line(SgTableLines *lines, size_t *length, SgError *error)
{
    lines->number++;
    *length = 0;
    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(lines->file)) != EOF;) {
        if (*length + 2 > lines->room)
            SG_TRY(make_room(lines, error));
        lines->text[(*length)++] = (char)byte;
    }
    if (ferror(lines->file))
        return sg_error_set(error, SG_ERROR_NODE, "%s: %s", lines->path, strerror(errno));
    if (!*length)
        return SG_END;
    lines->text[*length] = '\0';
    return SG_OK;
}

SgStatus sg_table_lines_next(SgTableLines *lines, SgError *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    json_object_put(lines->record);
    lines->record = lines->rows = NULL;
    for (size_t length;;) {
        SG_TRY(read_line(lines, &length, error));
        const char *text = lines->text, *end = text + length;
        /* Files that were joined have a mark in the middle. */
        if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
            text += strlen(byte_order_mark);
        text += strspn(text, " \t\r\n");
        if (text < end)
            return parse(lines, text, (size_t)(end - text), error);
    }
}
