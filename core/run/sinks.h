/* The calls of a part's sinks, any of which may block for ever.
 *
 * A lane is the way to one sink, or to those that share a file and so block together. In a live
 * part it has threads of its own and a backlog, and no frame waits for it. Otherwise the frame's
 * worker makes the call, and the lane only notes that. */
#ifndef SG_CORE_SINKS_H
#define SG_CORE_SINKS_H

#include "core/run/flight.h"

typedef struct SgSinks {
    SgFlight *flight;
    SgRunNode *const *nodes;
    int n_nodes;
    struct SgLane *lanes, **lane_of; /* the second by a node's id; NULL if it has none */
    int n_lanes;
    void (*on_change)(void *opaque); /* with the lock: a lane has failed, or has nothing left */
    void *opaque;

    /* The executor's lock guards these. */
    bool is_live;
    bool run_failed;
    int64_t deadline_ns; /* for the backlogs, once the run is stopped; or SG_NEVER */
} SgSinks;

/* These are without the lock. Set `on_change` after the first, and release after a failure too. */
SgStatus sg_sinks_init(SgSinks *sinks, SgFlight *flight, SgRunNode *const *nodes, int n_nodes,
                       SgError *error);
void sg_sinks_release(SgSinks *sinks);

/* Tells those that hear lulls; see SgNodeType.lull. */
SgStatus sg_sinks_tell_lull(SgSinks *sinks, bool stalled, SgError *error);

/* Once the last frame has ended. Lanes with threads work off their backlogs and close their sinks
 * side by side, while the caller is free until it waits for them. That closes the others. With
 * `spare_busy`, a lane that still has work stays open, so that it holds up no reopening. */
void sg_sinks_begin_closing(SgSinks *sinks, bool run_failed, bool spare_busy);
void sg_sinks_finish_closing(SgSinks *sinks);

/* Once the frames are abandoned: closes the sinks that no thread is in, and reports the others.
 * Returns whether there were any of those. */
bool sg_sinks_give_up(SgSinks *sinks, bool run_failed);

/* The rest need the lock. */

/* After the nodes were opened, and before a frame starts. */
void sg_sinks_begin(SgSinks *sinks, bool is_live);

bool sg_sinks_are_idle(const SgSinks *sinks);

#endif
