/* One node of one run: opening it, closing it, and the calls that it makes back. */
#ifndef SG_CORE_RUN_NODE_H
#define SG_CORE_RUN_NODE_H

#include "core/run/services.h"

typedef struct SgRunNode {
    SgNode node; /* sg_node_allocate() and its kin get this, and cast it back, so it comes first */
    SgServices *services;
    /* Once the run has started, the executor's lock guards its `params`, `input` and
     * `bound_device`, which are the latest. The rest no longer changes. */
    SgNodeSpec spec;
    SgNodeType loaded; /* its type, if that has a load() */
    SgParamSet *first_params;
    struct SgStateBlock *blocks;
    const char *wired[SG_MAX_PORTS + 1];
    bool drop_oldest, tells_held_back;
    bool is_bound_live;
    bool opened;
    int part, id;         /* the part that it belongs to, and its index there */
    atomic_bool is_lost;  /* it has reported a loss, and is not back */
    atomic_bool was_lost; /* since its last frame */
    _Atomic int64_t losses;
    _Atomic int64_t last_frame_ns; /* or when it was opened */
} SgRunNode;

/* Release it after a failure too. */
SgStatus sg_run_node_init(SgRunNode *node, const SgGraphNode *described, SgServices *services,
                          SgError *error);
void sg_run_node_release(SgRunNode *node);

SgStatus sg_run_node_open(SgRunNode *node, SgError *error);

/* Does nothing unless it is open. */
SgStatus sg_run_node_close(SgRunNode *node, bool run_failed, SgError *error);

/* Needs the executor's lock. Copies the nodes' specs for a plan request, which holds on to their
 * params until sg_specs_release(). */
void sg_specs_copy(SgNodeSpec *specs, SgRunNode *const *nodes, int count);
void sg_specs_release(SgNodeSpec *specs, int count);

#endif
