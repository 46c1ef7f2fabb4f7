/* Counts the objects that cross an outline. docs/tracking.md says what counts. */
#ifndef SG_TRACKING_CROSSINGS_H
#define SG_TRACKING_CROSSINGS_H

#include "nodes/support/id_table.h"
#include "nodes/tracking/clock.h"
#include "nodes/tracking/outline.h"
#include "nodes/tracking/trail.h"

/* What is remembered of one id. */
typedef struct SgVisitor {
    SgIdEntry entry;
    SgTrail trail;
    SgFootprint believed; /* the latest that was not odd */
    float first_depth;
    double patience; /* seconds unseen after which it has ended up where it is */
    double seen_at;
    double present_at;   /* when it was last seen or expected */
    double inside_since; /* of its latest stay */
    struct SgVisitor *next_open;
    bool is_open;        /* it is in the list of those that may still have a crossing to count */
    bool has_side;       /* a print has been believed */
    bool counted_inside; /* it differs from `believed` while the visitor lingers on the outline */
    bool has_counted;
    bool was_clear;    /* of the outline, at some time since the last crossing that counted */
    bool bypassed;     /* its latest change of side went round an end of the line */
    bool has_vanished; /* inside a polygon, which has counted as leaving */
} SgVisitor;

/* It starts as zeros. */
typedef struct SgCrossings {
    SgClock clock; /* visitors from before its latest outage are forgotten */
    uint32_t entered, left;
    SgVisitor *open;
    SgVisitor visitors[];
} SgCrossings;

/* For one frame. */
typedef struct SgCounter {
    SgCrossings *crossings;
    uint32_t n_visitors;
    SgOutline outline;
    double margin, max_age;
    /* It is called for each count. The visitor is inside if it has entered. */
    void (*tell)(const struct SgCounter *counter, const SgVisitor *visitor, double dwell);
    const SgJob *job;
    uint32_t counts;      /* so far */
    uint32_t most_counts; /* after so many, those who have gone wait for a later frame */
} SgCounter;

/* Each frame starts, has its visits, and ends. */
void sg_counter_start_frame(SgCounter *counter);
void sg_counter_end_frame(SgCounter *counter);

/* Returns NULL for an id that is not known. */
SgVisitor *sg_counter_find(const SgCounter *counter, int32_t id);
SgVisitor *sg_counter_add(SgCounter *counter, int32_t id);

/* For a frame in which it is not seen. Only what is seen can cross, but it has not gone. */
void sg_counter_expect(const SgCounter *counter, SgVisitor *visitor);

/* `seconds_ago` is 0 for a print of this frame. The print's own seconds are filled in. */
void sg_counter_visit(SgCounter *counter, SgVisitor *visitor, SgFootprint print,
                      double seconds_ago);

/* The seconds for which it has been inside by now, or 0. */
double sg_counter_dwell(const SgCounter *counter, const SgVisitor *visitor);

#endif
