/* A part's frames in flight, from the slot that each takes to the outlets where its results land.
 * Each goes through its plan's steps in order. All overlap comes from having several of them at
 * different steps. */
#ifndef SG_CORE_FLIGHT_H
#define SG_CORE_FLIGHT_H

#include "core/frame/state.h"
#include "core/report/figures.h"
#include "core/run/node.h"
#include "core/run/queues.h"

typedef struct SgFlightParams {
    int in_flight, most_unpulled;
    int first_track; /* of its slots in a trace */
    bool measure_steps;
} SgFlightParams;

typedef struct SgFlight {
    SgFrameContext context;
    SgServices *services;
    SgFlightParams params;
    SgSlot *slots;

    /* The executor's lock guards the rest. */
    SgOutlet *outlets;
    SgSlot *flying[SG_MAX_IN_FLIGHT];  /* oldest first */
    SgSlot *resting[SG_MAX_IN_FLIGHT]; /* the last is taken first, so that few need memory */
    int n_flying, n_resting;
    int64_t started; /* the next frame's sequence */
    SgFigures figures;
} SgFlight;

/* Release it after a failure too. */
SgStatus sg_flight_init(SgFlight *flight, SgServices *services, SgRunNode *const *nodes,
                        int n_nodes, SgFlightParams params, SgError *error);
void sg_flight_release(SgFlight *flight);

/* The rest need the lock. */

/* With no frame in flight and no worker in the part: gives back the slots' memory, and takes in
 * those of abandoned frames. It lets go of the lock for a while. Fails if a device still does. */
SgStatus sg_flight_start_over(SgFlight *flight, SgError *error);

static inline bool sg_flight_has_failed(const SgFlight *flight)
{
    return atomic_load(&flight->context.failed_from) != INT64_MAX;
}

/* The sequence of the oldest frame that has not ended. */
static inline int64_t sg_flight_oldest(const SgFlight *flight)
{
    return flight->n_flying ? flight->flying[0]->sequence : flight->started;
}

/* Whether every outlet could take the frames in flight and `coming` more. */
bool sg_flight_has_room_for_results(const SgFlight *flight, int coming);

/* Puts a resting slot in flight, with the memory that waits at the outlets. The caller has it until
 * it sets its state. */
SgSlot *sg_flight_take_slot(SgFlight *flight);

/* As the functions of an SgClient. */
unsigned sg_flight_wants(const SgFlight *flight);
bool sg_flight_work(SgFlight *flight, SgThreadId thread, bool poll, SgPolling *polling);

#endif
