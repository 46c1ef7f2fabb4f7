#include "nodes/support/template.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 18, /* of a number in a file's name */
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

/* A name may come from a file's contents, and must not lead to another folder. */
static size_t put_component(char *to, size_t room, const char *name)
{
    const bool only_dots = !name[strspn(name, ".")];
    const size_t length = (size_t)snprintf(to, room, "%s", name);
    for (; *to; to++)
        if (*to == '/' || only_dots)
            *to = '_';
    return length;
}

SgStatus sg_template_expand_at(char expanded[PATH_MAX], const char *path, int64_t number,
                               const char *name, const char *time, SgError *error)
{
    size_t used = 0;
    for (const char *rest = path; *rest && used < PATH_MAX;) {
        const size_t field = sg_template_number_field(rest), room = PATH_MAX - used;
        if (field) {
            used += (size_t)snprintf(expanded + used, room, "%0*" PRId64,
                                     (int)strtol(rest + 1, NULL, 10), number);
            rest += field;
        } else if (!strncmp(rest, NAME_FIELD, strlen(NAME_FIELD))) {
            if (!*name)
                return sg_error_set(error, SG_ERROR_GRAPH, "%s: this input has no name; use %%04d",
                                    path);
            used += put_component(expanded + used, room, name);
            rest += strlen(NAME_FIELD);
        } else if (!strncmp(rest, TIME_FIELD, strlen(TIME_FIELD))) {
            if (!*time)
                return sg_error_set(error, SG_ERROR_GRAPH,
                                    "%s: only video and live frames have a time; use %%04d", path);
            used += (size_t)snprintf(expanded + used, room, "%s", time);
            rest += strlen(TIME_FIELD);
        } else {
            expanded[used++] = *rest;
            rest += rest[0] == '%' && rest[1] == '%' ? 2 : 1;
        }
    }
    if (used >= PATH_MAX)
        return sg_error_set(error, SG_ERROR_FILE, "%.100s...: the path is too long", path);
    expanded[used] = '\0';
    return SG_OK;
}

SgStatus sg_template_expand(char expanded[PATH_MAX], const char *path, int64_t number,
                            const char *name, SgError *error)
{
    return sg_template_expand_at(expanded, path, number, name, TIME_FIELD, error);
}

/* The length of the {name} or {time} that `text` starts with, or 0. */
static size_t text_field(const char *text)
{
    _Static_assert(sizeof(NAME_FIELD) == sizeof(TIME_FIELD), "one length serves both");
    const size_t length = strlen(NAME_FIELD);
    return !strncmp(text, NAME_FIELD, length) || !strncmp(text, TIME_FIELD, length) ? length : 0;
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

bool sg_template_matches(const char *path, const char *file, int64_t *number)
{
    for (; *path && !sg_template_number_field(path) && !text_field(path); path++, file++) {
        path += path[0] == '%' && path[1] == '%';
        if (*path != *file)
            return false;
    }
    if (!*path)
        return !*file;
    const size_t field = sg_template_number_field(path);
    const size_t most = field ? strspn(file, "0123456789") : strcspn(file, "/");
    int64_t value = 0;
    for (size_t length = 1; length <= most && (!field || length <= MOST_DIGITS); length++) {
        value = field ? 10 * value + (file[length - 1] - '0') : 0;
        if (sg_template_matches(path + field + text_field(path), file + length, number)) {
            *number = field ? value : *number;
            return true;
        }
    }
    return false;
}

SgStatus sg_template_find_next_number(const char *path, int64_t *next, SgError *error)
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
        if (sg_template_matches(path, found.gl_pathv[i], &number) && number >= *next)
            *next = number + 1;
    }
    globfree(&found);
    return listed ? SG_OK : sg_no_memory(error);
}
