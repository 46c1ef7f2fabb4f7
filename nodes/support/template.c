#include "nodes/support/template.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/support/time_text.h"
#include "nodes/support/utf8.h"

enum {
    MOST_DIGITS = 18,     /* of a number in a file's name */
    MOST_CELL_BYTES = 64, /* of a column's text there */
};

static const char NAME_FIELD[] = "{name}", TIME_FIELD[] = "{time}";

size_t sg_template_number_field(const char *text)
{
    /* Only %0Nd has a width, and not %Nd, so that a name such as "my%20docs" is left alone. */
    const size_t digits = text[0] == '%' && text[1] == '0' ? strspn(text + 1, "0123456789") : 0;
    return text[0] == '%' && digits <= 3 && text[1 + digits] == 'd' ? digits + 2 : 0;
}

bool sg_template_has_number(const char *path)
{
    for (; *path; path += path[0] == '%' && path[1] == '%' ? 2 : 1)
        if (sg_template_number_field(path))
            return true;
    return false;
}

bool sg_template_has_name(const char *path)
{
    return strstr(path, NAME_FIELD);
}

bool sg_template_has_time(const char *path)
{
    return strstr(path, TIME_FIELD);
}

bool sg_template_has_fields(const char *path)
{
    return sg_template_has_number(path) || sg_template_has_name(path) || sg_template_has_time(path);
}

/* The length of the name in braces that `text` starts with, or 0. */
static size_t text_field(const char *text)
{
    const size_t length = *text == '{' ? strcspn(text + 1, "{}/,%") : 0;
    return length && text[1 + length] == '}' ? length + 2 : 0;
}

static bool starts_with(const char *text, const char *field)
{
    return !strncmp(text, field, strlen(field));
}

static bool starts_with_column(const char *text)
{
    return text_field(text) && !starts_with(text, NAME_FIELD) && !starts_with(text, TIME_FIELD);
}

/* Returns NULL if there is none. */
static const char *next_column_field(const char *path)
{
    while (*path && !starts_with_column(path))
        path++;
    return *path ? path : NULL;
}

bool sg_template_has_column(const char *path)
{
    return next_column_field(path);
}

static const SgColumn *column_of(const char *field, const SgRowType *type)
{
    char name[PATH_MAX];
    snprintf(name, sizeof(name), "%.*s", (int)text_field(field) - 2, field + 1);
    return sg_column_find(type, name);
}

SgStatus sg_template_check_columns(const char *path, const SgRowType *type, SgError *error)
{
    for (const char *field = path; (field = next_column_field(field)); field++) {
        if (column_of(field, type) || (type->labels.count && starts_with(field, "{label}")))
            continue;
        char names[400] = "";
        for (uint32_t i = 0; i < type->n_columns; i++)
            snprintf(names + strlen(names), sizeof(names) - strlen(names), " {%s}",
                     type->columns[i].name);
        return sg_error_set(error, SG_ERROR_GRAPH, "%s: the table has no column for %.*s; it has%s",
                            path, (int)text_field(field), field, names);
    }
    return SG_OK;
}

/* A name may come from a file's contents, and must not lead to another folder. */
static size_t put_component(char *to, size_t room, const char *name)
{
    const bool only_dots = !name[strspn(name, ".")];
    const size_t length = (size_t)snprintf(to, room, "%s", *name ? name : "_");
    for (; *to; to++)
        if (*to == '/' || only_dots)
            *to = '_';
    return length;
}

static int digits_of(const SgColumn *column)
{
    return column->type == SG_COLUMN_FLOAT ? 7 : 15;
}

/* Text may be a stranger's, as on a sign, so it also cannot make a name too long, hidden, like an
 * option, or break a line. */
static size_t put_cell(char *to, size_t room, const char *field, SgFields fields)
{
    const SgColumn *column = column_of(field, fields.type);
    const char *label = column ? NULL : sg_row_label(fields.type, fields.row);
    const SgCell cell = column ? sg_cell_read(column, fields.row)
                               : (SgCell){ .text = label, .length = strlen(label) };
    if (!cell.text)
        return (size_t)snprintf(to, room, "%.*g", digits_of(column), cell.number);
    const SgColumn shortened = { .type = SG_COLUMN_TEXT, .text_bytes = MOST_CELL_BYTES };
    char bytes[MOST_CELL_BYTES], text[SG_MAX_TEXT_BYTES + 1];
    sg_cell_write(&shortened, bytes, cell);
    sg_utf8_mend(text, sg_cell_read(&shortened, bytes));
    for (char *at = text; *at;) {
        const size_t length = sg_utf8_length((const uint8_t *)at);
        if (sg_is_control(sg_utf8_code_point((const uint8_t *)at, length)) ||
            (at == text && strchr(".-", *at)))
            memset(at, '_', length);
        at += length;
    }
    return put_component(to, room, text);
}

SgStatus sg_template_expand(char expanded[PATH_MAX], const char *path, SgFields fields,
                            SgError *error)
{
    size_t used = 0;
    for (const char *rest = path; *rest && used < PATH_MAX;) {
        const size_t room = PATH_MAX - used;
        size_t field = sg_template_number_field(rest) + text_field(rest);
        if (sg_template_number_field(rest)) {
            used += (size_t)snprintf(expanded + used, room, "%0*" PRId64,
                                     (int)strtol(rest + 1, NULL, 10), fields.number);
        } else if (starts_with(rest, NAME_FIELD)) {
            if (!*fields.name)
                return sg_error_set(error, SG_ERROR_GRAPH, "%s: this input has no name; use %%04d",
                                    path);
            used += put_component(expanded + used, room, fields.name);
        } else if (fields.time && starts_with(rest, TIME_FIELD)) {
            used += (size_t)snprintf(expanded + used, room, "%s", fields.time);
        } else if (fields.type && field) {
            used += put_cell(expanded + used, room, rest, fields);
        } else {
            expanded[used++] = *rest;
            field = starts_with(rest, "%%") ? 2 : 1;
        }
        rest += field;
    }
    if (used >= PATH_MAX)
        return sg_error_set(error, SG_ERROR_FILE, "%.100s...: the path is too long", path);
    expanded[used] = '\0';
    return SG_OK;
}

void sg_template_write_glob(char pattern[SG_GLOB_BYTES], const char *path, bool has_fields)
{
    for (; *path; path++) {
        const size_t field = has_fields ? sg_template_number_field(path) + text_field(path) : 0;
        if (field) {
            *pattern++ = '*';
            path += field - 1;
            continue;
        }
        path += has_fields && path[0] == '%' && path[1] == '%';
        if (strchr("*?[\\", *path))
            *pattern++ = '\\';
        *pattern++ = *path;
    }
    *pattern = '\0';
}

static bool starts_with_field(const char *text, bool of_rows)
{
    return sg_template_number_field(text) ||
           (text_field(text) && (of_rows || !starts_with_column(text)));
}

/* Passes over what both have before the path's next field. Returns false if they differ there. */
static bool skip_to_field(const char **path, bool of_rows, const char **file)
{
    for (; **path && !starts_with_field(*path, of_rows); ++*path, ++*file) {
        *path += starts_with(*path, "%%");
        if (**path != **file)
            return false;
    }
    return true;
}

bool sg_template_matches(const char *path, bool of_rows, const char *file, int64_t *number)
{
    if (!skip_to_field(&path, of_rows, &file))
        return false;
    if (!*path)
        return !*file;
    const size_t field = sg_template_number_field(path);
    const size_t most = field ? strspn(file, "0123456789") : strcspn(file, "/");
    int64_t value = 0;
    for (size_t length = 1; length <= most && (!field || length <= MOST_DIGITS); length++) {
        value = field ? 10 * value + (file[length - 1] - '0') : 0;
        if (sg_template_matches(path + field + text_field(path), of_rows, file + length, number)) {
            *number = field ? value : *number;
            return true;
        }
    }
    return false;
}

static bool could_be_cell(const char *field, const SgRowType *type, const char *text)
{
    const SgColumn *column = column_of(field, type);
    if (!column || column->type == SG_COLUMN_TEXT)
        return strlen(text) <= MOST_CELL_BYTES && !strchr(".-", *text);
    char again[32];
    const double number = strtod(text, NULL);
    snprintf(again, sizeof(again), "%.*g", digits_of(column), number);
    return !strcmp(text, again) &&
           (sg_column_info(column->type)->kind == SG_CELL_REAL || !strpbrk(text, ".en"));
}

static bool could_be_field(const char *field, const SgRowType *type, const char *text)
{
    if (sg_template_number_field(field)) {
        const size_t length = strlen(text), width = strtoul(field + 1, NULL, 10);
        return length == strspn(text, "0123456789") && length >= width &&
               (length == width || length == 1 || (*text != '0' && length <= MOST_DIGITS));
    }
    return starts_with(field, TIME_FIELD)
               ? sg_is_time_in_a_name(text)
               : starts_with(field, NAME_FIELD) || could_be_cell(field, type, text);
}

bool sg_template_could_make(const char *path, const SgRowType *type, const char *file)
{
    if (!skip_to_field(&path, type, &file))
        return false;
    if (!*path)
        return !*file;
    const char *rest = path + sg_template_number_field(path) + text_field(path);
    char text[NAME_MAX + 1] = "";
    for (size_t length = 0; length < NAME_MAX && file[length] && file[length] != '/';) {
        text[length] = file[length];
        if (could_be_field(path, type, text) &&
            sg_template_could_make(rest, type, file + length + 1))
            return true;
        length++;
    }
    return false;
}

size_t sg_template_fixed_folder(const char *path, const SgRowType *type)
{
    size_t length = 0;
    for (const char *at = path; *at && !starts_with_field(at, type);
         at += 1 + starts_with(at, "%%"))
        length = *at == '/' ? (size_t)(at + 1 - path) : length;
    return length;
}

SgStatus sg_template_find_next_number(const char *path, bool of_rows, int64_t *next, SgError *error)
{
    char pattern[SG_GLOB_BYTES];
    glob_t found = { 0 };
    *next = 0;
    if (strlen(path) >= PATH_MAX)
        return SG_OK;
    sg_template_write_glob(pattern, path, true);
    const bool listed = glob(pattern, GLOB_NOSORT, NULL, &found) != GLOB_NOSPACE;
    for (size_t i = 0; listed && i < found.gl_pathc; i++) {
        int64_t number = 0;
        if (sg_template_matches(path, of_rows, found.gl_pathv[i], &number) && number >= *next)
            *next = number + 1;
    }
    globfree(&found);
    return listed ? SG_OK : sg_no_memory(error);
}
