/* The files that a sink's path stands for: one, one for each frame, one for each clip, or one for
 * each segment, which is a fixed stretch of the frames' time. This names them, and tells the run
 * about them. */
#ifndef SG_SINK_SERIES_H
#define SG_SINK_SERIES_H

#include <limits.h>
#include <stdatomic.h>

#include "nodes/support/nodes.h"

typedef struct SgSeries {
    SgNode *node;
    const char *path; /* with its fields; "" or "-" if there is no file */
    double seconds;   /* of a segment, or 0 */
    double fps;       /* the sink's own rate, or 0 */
    bool sync;
    bool clips; /* a frame that is held back ends a video file */

    _Atomic int64_t first_number; /* set it to -1; an endless run goes on after earlier files */
    int64_t begun;                /* files so far, counted by sg_series_begin() */
    bool has_origin;
    double origin; /* the time of the first frame, or of the clip's first */
    double span;   /* whole segments from there to the current file's first frame */
} SgSeries;

bool sg_series_has_fields(const SgSeries *series);

/* For the node's open(): claims what is known of the names before any frame has come. */
SgStatus sg_series_claim(const SgSeries *series, SgError *error);
/* The same, but other sinks may write the same files. See sg_node_share_file(). */
SgStatus sg_series_share(const SgSeries *series, SgNode **owner, SgError *error);

/* Names and claims a file that starts with the job's frame. Several threads may call it at once. */
SgStatus sg_series_name(SgSeries *series, int64_t number, const SgJob *job, char path[PATH_MAX]);

/* The flags for opening its files. */
uint32_t sg_series_flags(const SgSeries *series);

/* The job's time. Frames with none are spaced as they are in a video. */
double sg_series_time(const SgSeries *series, const SgJob *job);

/* For files that grow: whether the job's frame needs a new one, and that file's name. */
bool sg_series_is_due(const SgSeries *series, const SgJob *job);
SgStatus sg_series_begin(SgSeries *series, const SgJob *job, char path[PATH_MAX]);

#endif
