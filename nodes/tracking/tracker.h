/* Follows boxes from frame to frame. docs/tracking.md describes the method. */
#ifndef SG_TRACKING_TRACKER_H
#define SG_TRACKING_TRACKER_H

#include "nodes/support/boxes.h"

typedef enum SgSameClass {
    SG_SAME_CLASS_AUTO,
    SG_SAME_CLASS_YES,
    SG_SAME_CLASS_NO,
} SgSameClass;

typedef struct SgTrackerSettings {
    double max_age, high_score, start_score, min_overlap;
    int min_hits;
    SgSameClass same_class;
} SgTrackerSettings;

/* What a track says of its object in the frame at hand. */
typedef struct SgTrackReport {
    bool exists;
    int place;    /* the track's own while it lasts, below sg_tracker_room() */
    int32_t id;   /* 0 if it has none yet */
    int32_t kind; /* the one that it has most often had */
    SgBox box;    /* as it is seen, or else where it should be by now */
    SgBox from;   /* its box when it was last seen with an id, or else its first */
    double from_seconds, age;
} SgTrackReport;

/* One box of the frame at hand. */
typedef struct SgSighting {
    SgBox box;
    double score;
    int32_t kind;
    bool taken;          /* a track has it, or none may. Set it for a box that is not valid */
    SgTrackReport track; /* the result, which starts as zeros */
} SgSighting;

/* The tracks. It starts as zeros, and is followed by room for them. */
typedef struct SgTracker SgTracker;

/* Each is for frames of up to `most_sightings`. */
int sg_tracker_room(int most_sightings);
size_t sg_tracker_bytes(int most_sightings);
size_t sg_tracker_scratch_bytes(int most_sightings);

typedef struct SgTrackerFrame {
    const SgJob *job; /* for its time */
    SgSighting *sightings;
    int n_sightings, most_sightings;
    void *scratch;
    int32_t *last_id; /* the id that was given out last, or 0 */
} SgTrackerFrame;

/* Returns false if more than SG_MOST_CHOICES sightings lie on one object. */
bool sg_tracker_update(SgTracker *tracker, const SgTrackerSettings *settings,
                       const SgTrackerFrame *frame);

/* In place of an update, for a frame in which nobody has looked. Returns false if the tracks of the
 * last update have ended, or if there was none. */
bool sg_tracker_coast(SgTracker *tracker, const SgTrackerSettings *settings, const SgJob *job);

/* After an update: the first place from this one on whose track has an id and has just been missed,
 * or -1. */
int sg_tracker_find_hidden(const SgTracker *tracker, const SgTrackerSettings *settings, int place);

/* For a track that is not seen in the frame at hand. */
SgTrackReport sg_tracker_expect(const SgTracker *tracker, const SgTrackerSettings *settings,
                                int place);

#endif
