/* Paths with %d or %04d for a frame number, {name} for an input's name, {time} for a frame's time,
 * and %% for a percent sign. With a row, any other name in braces is one of its columns. Anything
 * else stands for itself. */
#ifndef SG_SUPPORT_TEMPLATE_H
#define SG_SUPPORT_TEMPLATE_H

#include <limits.h>

#include "nodes/support/nodes.h"

/* The length of the number field that `text` starts with, or 0. */
size_t sg_template_number_field(const char *text);

bool sg_template_has_number(const char *path);
bool sg_template_has_name(const char *path);
bool sg_template_has_time(const char *path);
bool sg_template_has_fields(const char *path); /* any of those three */
bool sg_template_has_column(const char *path);

/* Fails if the path names a column that such rows lack. */
SgStatus sg_template_check_columns(const char *path, const SgRowType *type, SgError *error);

typedef struct SgFields {
    int64_t number;
    const char *name;
    const char *time;      /* NULL leaves the field as it is */
    const SgRowType *type; /* of `row`, or NULL */
    const uint8_t *row;
} SgFields;

SgStatus sg_template_expand(char expanded[PATH_MAX], const char *path, SgFields fields,
                            SgError *error);

enum {
    SG_GLOB_BYTES = 2 * PATH_MAX + 2
};

/* A glob that matches a path shorter than PATH_MAX, with anything in place of all that may be a
 * field. */
void sg_template_write_glob(char pattern[SG_GLOB_BYTES], const char *path, bool has_fields);

/* Whether the fields could stand for this file, and if so with which number. Only with `of_rows`
 * are columns among them. */
bool sg_template_matches(const char *path, bool of_rows, const char *file, int64_t *number);

/* Whether sg_template_expand() could give exactly this for some frame. `type` is as in SgFields. */
bool sg_template_could_make(const char *path, const SgRowType *type, const char *file);

/* The length of the folders before the first field, with their last slash. */
size_t sg_template_fixed_folder(const char *path, const SgRowType *type);

/* One more than the highest number among the files that exist, or 0. */
SgStatus sg_template_find_next_number(const char *path, bool of_rows, int64_t *next,
                                      SgError *error);

#endif
