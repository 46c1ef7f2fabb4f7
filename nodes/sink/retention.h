/* A sink's `keep` and `max-size`: a thread that deletes the oldest of the files that its path could
 * have made. */
#ifndef SG_SINK_RETENTION_H
#define SG_SINK_RETENTION_H

#include <pthread.h>

#include "nodes/sink/old_files.h"

/* Zero is no limit. */
typedef struct SgLimits {
    double seconds, bytes;
} SgLimits;

/* From the params' text, such as "7d" and "500G". */
SgStatus sg_limits_parse(SgLimits *limits, const char *keep, const char *max_size, SgError *error);

static inline bool sg_limits_are_set(SgLimits limits)
{
    return limits.seconds > 0 || limits.bytes > 0;
}

typedef struct SgRetention {
    SgNode *node;
    const char *path;
    SgLimits limits;

    pthread_mutex_t lock; /* for these */
    pthread_cond_t wake;
    pthread_t thread;
    bool is_running, is_stopping;
    double listed;       /* the bytes of `files`, for other threads */
    double written;      /* bytes since the files were listed */
    double largest_step; /* by which a file has grown */

    /* The thread's own. */
    SgOldFiles files;
    double listing_seconds, fresh_until; /* of that list */
    bool has_deleted;                    /* any of it */
    bool is_said_over, is_said_stuck;
} SgRetention;

void sg_retention_init(SgRetention *retention, SgNode *node, const char *path, SgLimits limits);

/* For each frame, since a run that never starts must delete nothing. `row_type` is that of the
 * path's columns, or NULL. */
SgStatus sg_retention_start(SgRetention *retention, const SgRowType *row_type, SgError *error);

/* An `on_growth` for the outputs of the path. */
void sg_retention_note_growth(void *retention, int64_t bytes);

/* Once they are closed. It can then be started again. Accepts one that is all zeros. */
void sg_retention_stop(SgRetention *retention);

#endif
