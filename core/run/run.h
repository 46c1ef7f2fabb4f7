/* The inside of a run, for the files that implement its public functions. docs/architecture.md
 * explains how a run works. */
#ifndef SG_CORE_RUN_H
#define SG_CORE_RUN_H

#include "core/graph/names.h"
#include "core/run/life.h"

/* It only ever moves down this list. */
typedef enum SgRunState {
    SG_RUN_NEW,     /* sources and sinks can be bound */
    SG_RUN_OPEN,    /* the nodes are open, and the parts are made */
    SG_RUN_BROKEN,  /* opening or starting has failed, and it can only be destroyed */
    SG_RUN_STARTED, /* each part now has its own state: see SgIntake */
    SG_RUN_CLOSING,
    SG_RUN_CLOSED,
} SgRunState;

struct SgRun {
    _Atomic SgRunState state; /* from the start on, it changes under the executor's lock */
    SgError error;            /* why it is broken, or the outcome once it is closed */
    bool aborted;             /* by the program */
    atomic_bool cut_short;    /* see SgStats */

    SgGraph *graph; /* its own selection */
    SgRunParams params;
    SgServices services;
    SgPlanRequest request; /* with no nodes, as those differ from part to part */
    SgError fallback;      /* why "auto" is the CPU */
    SgRunNode **nodes; /* in the graph's order of names; the run owns those that have no part yet */
    bool is_stopped;   /* perhaps before there are parts */
    SgPart *parts;
    int n_parts;
};

static inline bool sg_run_has_started(const SgRun *run)
{
    return run->state >= SG_RUN_STARTED;
}

/* A broken run may have some, half made. */
static inline bool sg_run_has_parts(const SgRun *run)
{
    return run->state != SG_RUN_NEW && run->state != SG_RUN_BROKEN;
}

static inline SgStatus sg_run_find_node(SgRun *run, const char *name, SgRunNode **node,
                                        SgError *error)
{
    int index = 0;
    SG_TRY(sg_graph_find_node(run->graph, name, &index, error));
    *node = run->nodes[index];
    return SG_OK;
}

/* devices.c */
SgStatus sg_run_choose_devices(SgRun *run, SgError *error);
/* Before the nodes are opened: sets each one's `read_on` and `cuda_context`. */
void sg_run_find_readers(SgRun *run);
SgStatus sg_run_add_device(SgRun *run, SgDevice id, int *index, SgError *error);

/* open.c. Takes a new run to SG_RUN_OPEN. A failure breaks the run, and it then gives that error
 * each time. */
SgStatus sg_run_open(SgRun *run, SgError *error);
/* Keeps the error, and passes it on to `error`, which may be NULL. */
SgStatus sg_run_break(SgRun *run, const SgError *cause, SgError *error);

/* exchange.c. As sg_run_drain(). With `every_part` it also waits for those that may never end. */
SgStatus sg_run_drain_parts(SgRun *run, bool every_part, int timeout_ms, SgError *error);

/* partition.c. Makes the parts of a run whose nodes are open. */
SgStatus sg_run_partition(SgRun *run, SgError *error);

#endif
