/* Follows boxes from frame to frame. docs/tracking.md describes the method. */
#ifndef SG_TRACKING_TRACKER_H
#define SG_TRACKING_TRACKER_H

#include "nodes/support/boxes.h"

typedef struct SgTrackerSettings {
    double max_age, high_score, start_score, min_overlap;
    int min_hits;
    bool same_class;
} SgTrackerSettings;

/* One box of the frame at hand. */
typedef struct SgSighting {
    SgBox box;
    double score;
    int32_t kind;
    int32_t id; /* the result: that of its track, or 0 if it has no confirmed one */
    bool taken; /* a track has it, or none may. Set it for a box that is not valid */
} SgSighting;

/* The tracks. It starts as zeros, and is followed by room for them. */
typedef struct SgTracker SgTracker;

/* Each is for frames of up to `most_sightings`. */
size_t sg_tracker_bytes(int most_sightings);
size_t sg_tracker_scratch_bytes(int most_sightings);

typedef struct SgTrackerFrame {
    double time;
    SgSighting *sightings;
    int n_sightings, most_sightings;
    void *scratch;
    int32_t *last_id; /* the id that was given out last, or 0 */
} SgTrackerFrame;

/* Returns false if more than SG_MOST_CHOICES sightings suit one track. */
bool sg_tracker_update(SgTracker *tracker, const SgTrackerSettings *settings,
                       const SgTrackerFrame *frame);

#endif
