/* The files that a sink's path stands for: one, one for each frame, row or clip, or one for each
 * segment, which is a fixed stretch of time. This names them, and tells the run about them. */
#ifndef SG_SINK_SERIES_H
#define SG_SINK_SERIES_H

#include <limits.h>
#include <stdatomic.h>

#include "nodes/sink/writer.h"

typedef struct SgSeries {
    SgNode *node;
    const char *path; /* with its fields; "-" if there is no file */
    double seconds;   /* of a segment, or 0 */
    double fps;       /* the sink's own rate, or 0 */
    bool sync;
    bool is_of_rows; /* each file shows one row of a table */

    _Atomic int64_t first_number; /* an endless run goes on after earlier files; -1 if unknown */
    int64_t begun;                /* files so far, counted by sg_series_begin() */
    SgRetention retention;
    bool has_origin;
    double origin; /* the time of the first frame, or of the clip's first */
    double span;   /* whole segments from there, or from 1970, to the current file's first frame */
} SgSeries;

SgStatus sg_series_init(SgSeries *series, const SgSink *sink, SgError *error);

/* For the node's open(): claims what is known of the names before any frame has come. */
SgStatus sg_series_claim(const SgSeries *series, SgError *error);
/* The same, but other sinks may write the same files. See sg_node_share_file(). */
SgStatus sg_series_share(const SgSeries *series, SgNode **owner, SgError *error);

bool sg_series_has_fields(const SgSeries *series);

/* Names and claims a file that starts with this frame. Several threads may call it at once. */
SgStatus sg_series_name(SgSeries *series, int64_t number, const SgSinkFrame *frame,
                        char path[PATH_MAX], SgError *error);

/* How to open its files. `flags` are added to its own. */
SgOutputParams sg_series_output(SgSeries *series, uint32_t flags);

/* For each frame, also one that is held back; and once the last file is closed. Between the two,
 * old files are deleted. */
SgStatus sg_series_note_frame(SgSeries *series, const SgSinkFrame *frame, SgError *error);
void sg_series_end(SgSeries *series);

/* Tells the user of a file that `when` has kept from being made. */
void sg_series_say_unwritten(const SgSeries *series);

/* For files that grow: whether the frame needs a new one, and that file's name. */
bool sg_series_is_due(const SgSeries *series, const SgSinkFrame *frame);
SgStatus sg_series_begin(SgSeries *series, const SgSinkFrame *frame, char path[PATH_MAX],
                         SgError *error);

#endif
