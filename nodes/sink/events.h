/* A sink's `before` and `after`. An event is a frame that `when` lets through, and this lets the
 * frames around it through as well. It keeps copies of the latest frames until it can tell. */
#ifndef SG_SINK_EVENTS_H
#define SG_SINK_EVENTS_H

#include "nodes/sink/writer.h"

typedef struct SgWaitingFrame SgWaitingFrame;

/* Fill in the sink, and leave the rest as zeros. */
typedef struct SgEvents {
    SgSink
        *sink; /* its writer gets every frame, in order, with `held_back` as it is settled here */

    SgWaitingFrame *oldest, *newest;
    SgWaitingFrame *unsettled; /* from here on, an event may still want them */
    SgWaitingFrame *spare, *spare_without_data;
    size_t bytes; /* of those that wait */
    bool in_event, has_warned, failed;
    double latest_event;
} SgEvents;

SgStatus sg_events_add(SgEvents *events, const SgSinkFrame *frame, SgError *error);

/* Writes the frames that wait only for their turn. */
SgStatus sg_events_catch_up(SgEvents *events, SgError *error);

/* Writes the frames that still wait. Accepts one that is all zeros. */
SgStatus sg_events_close(SgEvents *events, SgError *error);

#endif
