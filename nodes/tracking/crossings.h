/* Counts the objects that cross an outline. docs/tracking.md says what counts. */
#ifndef SG_TRACKING_CROSSINGS_H
#define SG_TRACKING_CROSSINGS_H

#include "nodes/tracking/clock.h"
#include "nodes/tracking/outline.h"
#include "nodes/tracking/trail.h"

/* What is remembered of one id. */
typedef struct SgVisitor {
    SgTrail trail;
    SgFootprint believed; /* the latest that was not odd */
    float first_depth;
    double patience; /* seconds unseen after which it counts as gone */
    double seen_at;
    double present_at; /* when it was last seen or expected */
    uint64_t seen_in;  /* the clock's `frames` then, or 0 for a free place */
    struct SgVisitor *next_open;
    int32_t id;
    bool is_open;        /* it is in the list of those that may still have a crossing to count */
    bool has_side;       /* a print has been believed */
    bool counted_inside; /* it differs from `believed` while the visitor lingers on the outline */
    bool has_counted;
    bool was_clear; /* of the outline, at some time since the last crossing that counted */
    bool bypassed;  /* its latest change of side went round an end of the line */
} SgVisitor;

/* It starts as zeros. */
typedef struct SgCrossings {
    SgClock clock;
    uint64_t began_in; /* the first frame since the latest outage; earlier visitors are forgotten */
    uint32_t entered, left;
    SgVisitor *open;
    SgVisitor visitors[]; /* a hash table */
} SgCrossings;

typedef struct SgCounter {
    SgCrossings *crossings;
    uint32_t n_visitors;
    SgOutline outline;
    double margin;
} SgCounter;

/* Each frame starts, has its visits, and ends. */
void sg_counter_start_frame(const SgCounter *counter, const SgJob *job);
void sg_counter_end_frame(const SgCounter *counter);

bool sg_counter_knows(const SgCounter *counter, int32_t id);

/* For a frame in which nobody has looked. Only what is seen can cross, but the id has not gone. */
void sg_counter_expect(const SgCounter *counter, int32_t id);

/* `seconds_ago` is 0 for a print of this frame. The print's own seconds are filled in. */
void sg_counter_visit(const SgCounter *counter, int32_t id, SgFootprint print, double seconds_ago);

#endif
