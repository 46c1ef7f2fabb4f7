/* A part is a set of nodes whose frames advance together. Most graphs are one part. Nodes that are
 * wired to a live source, but not to the rest, are a part with its own pace, end and failure. */
#ifndef SG_CORE_PART_H
#define SG_CORE_PART_H

#include "core/run/lulls.h"

typedef struct SgPart {
    SgClient client; /* the executor passes this back, to be cast, so it comes first */
    SgServices *services;
    SgRunNode **nodes; /* by id: each after those that it reads */
    int n_nodes;
    SgFlight flight;
    SgPlans plans;
    SgAdmission admission;
    SgLulls lulls;
    bool is_endless;     /* it has a live source, or all its sources loop */
    bool is_sure_to_end; /* it is not, and one of them reads to the end of what is stored */

    /* A thread of its own calls the sources' next(), since that may block, and tells of lulls. */
    pthread_t reader;
    bool has_reader;
    bool one_of_several; /* then the reader closes the part as soon as it has ended */
    pthread_cond_t room; /* the reader has something to do */

    /* Held to close the nodes, and to plan on trial, which calls their configure(). It comes before
     * the executor's lock. */
    pthread_mutex_t nodes_lock;
    bool abandoned; /* with work left to do, by sg_run_destroy() */
    bool closed;
    bool is_whole; /* once closed: all its input went through */
    SgError close_error;
} SgPart;

/* Takes the first step of making a part: sg_part_release() is safe after it. */
void sg_part_init(SgPart *part, SgServices *services);
/* Once `nodes` is filled in. `request` has all but the nodes. */
SgStatus sg_part_build(SgPart *part, SgPlanRequest request, SgFlightParams params,
                       int64_t frame_limit, SgError *error);
void sg_part_release(SgPart *part);

static inline bool sg_part_is_built(const SgPart *part)
{
    return part->admission.inlets;
}

/* Whether the program pushes to it or pulls from it. If not, callers only wait for its end. */
static inline bool sg_part_is_bound(const SgPart *part)
{
    return part->flight.context.is_pushed_to || part->flight.context.n_outlets;
}

/* Before the start, without the executor's lock: reads a first frame from each source that is not
 * bound, so that its shape is known. Unless `deadline_ns` is SG_NEVER, it gives up on a source that
 * is lost or is silent until then, and returns SG_AGAIN with a message that names it. */
SgStatus sg_part_peek(SgPart *part, int64_t deadline_ns, SgError *error);

/* Once the part has ended or if it never started, without the lock: ends its reader and closes its
 * nodes. The first error of that stays in `close_error`. */
void sg_part_close(SgPart *part, bool run_broke);

/* The rest need the lock. */

SgStatus sg_part_start(SgPart *part, SgError *error);

/* Draws the consequences of a change from outside, and wakes the reader and the callers. */
void sg_part_update(SgPart *part);

#endif
