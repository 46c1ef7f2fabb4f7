/* The lines of a .jsonl file of tables, each parsed and checked by itself. */
#ifndef SG_CODECS_TABLE_LINES_H
#define SG_CODECS_TABLE_LINES_H

#include <stdio.h>

#include "nodes/support/nodes.h"

typedef struct SgTableLines {
    const char *path;
    FILE *file;
    char *text;
    size_t room;
    struct json_tokener *parser;
    int64_t number; /* of the line at hand, from 1 */
    /* That line. Each of its rows is an object of numbers, booleans, nulls, and text that a column
     * can hold. */
    struct json_object *record, *rows;
} SgTableLines;

/* Close after a failure too. */
SgStatus sg_table_lines_open(SgTableLines *lines, const char *path, SgError *error);
void sg_table_lines_close(SgTableLines *lines);
void sg_table_lines_rewind(SgTableLines *lines);

/* Passes over blank lines, and returns SG_END after the last. */
SgStatus sg_table_lines_next(SgTableLines *lines, SgError *error);

/* An SG_ERROR_FILE that names the line at hand. */
SgStatus sg_table_lines_fail(const SgTableLines *lines, SgError *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
