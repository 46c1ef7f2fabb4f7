/* Writing a file so that a failure or a kill loses nothing. A node opens its files with
 * sg_node_open_output(), and a program with sg_output_open().
 *
 * Symbolic links are followed, missing folders are made, and a file that is replaced passes on its
 * permissions. One that is read-only, or that another output is writing, is refused. A pipe, a
 * device, a name for an open descriptor such as /dev/stdout, and "-" for stdout are written to as
 * they are. One thread at a time may use an output. */
#ifndef STREAMGRAPH_OUTPUT_H
#define STREAMGRAPH_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <streamgraph/status.h>

typedef struct SgOutput SgOutput;

enum {
    /* The file is of use before it is finished, as a log is, so it appears at the first flush. If
     * the path already holds something, it appears beside that as NAME.partial.EXT. Without this
     * flag, the file appears whole or not at all. */
    SG_OUTPUT_GROWS = 1 << 0,
    /* Flushing and closing wait until the data is on the disk. */
    SG_OUTPUT_SYNC = 1 << 1,
    /* If the path is taken, the file becomes NAME-2.EXT, NAME-3.EXT and so on. */
    SG_OUTPUT_NEVER_REPLACES = 1 << 2,
};

/* Fails for what cannot be the path of an output, such as a URL. */
SG_API SgStatus sg_output_check_path(const char *path, SgError *error);

/* `output` is NULL after a failure. */
SG_API SgStatus sg_output_open(SgOutput **output, const char *path, uint32_t flags, SgError *error);

/* Keeps stdout for outputs alone, and returns its new stream. Whatever else the process prints
 * there from now on, as a Jetson's decoders do, goes to stderr. Call it before any output is open.
 */
SG_API FILE *sg_output_reserve_stdout(void);

/* The stream to write to. Do not close it. The next flush or close reports any failed write. */
SG_API FILE *sg_output_stream(const SgOutput *output);

/* Call it after each whole record. If a write has failed, as on a full disk, the file is cut back
 * to the last flush that succeeded, and takes no more. */
SG_API SgStatus sg_output_flush(SgOutput *output, SgError *error);

/* Adds whole records with one system call, so that a kill seldom tears one, and then flushes. */
SG_API SgStatus sg_output_write(SgOutput *output, const char *bytes, size_t size, SgError *error);

/* With `keep`, the file takes the place of any earlier one. Without, or if a write has failed, the
 * earlier one stays, and the new one is removed unless it has appeared already. Accepts a NULL
 * output, and clears the pointer. */
SG_API SgStatus sg_output_close(SgOutput **output, bool keep, SgError *error);

#endif
