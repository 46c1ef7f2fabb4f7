/* Finds the second box of an object that is too fast for its boxes to overlap. */
#ifndef SG_TRACKING_LEAP_H
#define SG_TRACKING_LEAP_H

#include "nodes/tracking/box_tree.h"
#include "nodes/tracking/target.h"
#include "nodes/tracking/tracker.h"

/* What a box needs with where a leap lands. */
#define SG_LEAP_OVERLAP 0.45

typedef struct SgLeap {
    SgBox landing;     /* all zeros if there is no leap */
    SgTarget *earlier; /* the same object a frame before, or NULL */
} SgLeap;

typedef struct SgLeapSearch {
    SgTarget *targets;
    int n_targets;
    const SgSighting *sightings;
    const SgBoxTree *sighting_tree;
    SgBoxTree guide_tree; /* empty, with room for the targets */
    double passed;        /* seconds since the last frame */
} SgLeapSearch;

/* Gives a leap for each target. */
void sg_leaps_find(SgLeapSearch search, SgLeap *leaps);

#endif
