/* Reads a .jsonl file of tables, as a sink wrote it: one frame for each line. */
#ifndef SG_SOURCE_TABLE_FILE_H
#define SG_SOURCE_TABLE_FILE_H

#include "nodes/codecs/table_lines.h"

typedef struct SgTableFile {
    SgTableLines lines;
    SgShape shape; /* it fits every line */
    char name[512];
    bool is_numbered;   /* its lines have a `frame` */
    int64_t next_frame; /* that follows the latest line's */
} SgTableFile;

bool sg_table_file_takes(const char *path);

/* Goes through the whole file, to learn its columns, labels and longest table. A damaged line fails
 * it, unless `skip_damage`. Close after a failure too. */
SgStatus sg_table_file_open(SgTableFile *file, const char *path, bool skip_damage, SgError *error);
void sg_table_file_close(SgTableFile *file);
void sg_table_file_rewind(SgTableFile *file);

/* Moves to the next line, and gives its name, time and number. After an error it goes on past that
 * line. */
SgStatus sg_table_file_next(SgTableFile *file, SgArrival *arrival, SgError *error);

/* Stores that line's table in a host view of the file's shape. */
void sg_table_file_read(const SgTableFile *file, const SgView *into);

/* Does both, and lends the table in memory from the run. */
SgStatus sg_table_file_lend(SgTableFile *file, SgNode *node, SgArrival *arrival, SgError *error);

#endif
