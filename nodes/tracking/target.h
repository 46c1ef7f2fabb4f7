/* What the tracker knows of one object. */
#ifndef SG_TRACKING_TARGET_H
#define SG_TRACKING_TARGET_H

#include "nodes/tracking/motion.h"

typedef struct SgVote {
    int32_t kind;
    uint32_t count;
} SgVote;

typedef struct SgTarget {
    SgMotion motion;
    SgMotion wary; /* as it would be if the latest box was an odd one */
    SgBox box;     /* as it was last seen */
    double born_at, seen_at;
    double excused; /* of the seconds since then, those that do not age it, as nobody looked */
    SgBox from;     /* as it was last reported, or else first seen */
    double from_at;
    SgBox rest; /* where it has stayed of late */
    double rest_since, rest_until;
    SgVote votes[8];   /* the class that it has most often had is first */
    int32_t id;        /* 0 until it has one */
    int64_t sightings; /* 0 for a place that is free */
    int64_t hits;      /* sightings in a row */
    int64_t missed;    /* frames since the last, which is 0 in the frame that has it */
    bool has_paused;   /* since then, the detector has */
} SgTarget;

void sg_target_start(SgTarget *target, SgBox box, int32_t kind, double time);

void sg_target_predict(SgTarget *target, double seconds);

/* It has to be predicted up to `time`. */
void sg_target_see(SgTarget *target, SgBox box, int32_t kind, double time);

static inline int32_t sg_target_kind(const SgTarget *target)
{
    return target->votes[0].kind;
}

/* Whether it has had this class often, if not most often. */
bool sg_target_is_often(const SgTarget *target, int32_t kind);

/* The seconds for which it has stood at `rest`, or 0 if they are too few to call it still. */
static inline double sg_target_stood(const SgTarget *target)
{
    const double seconds = target->rest_until - target->rest_since;
    return seconds >= 2 ? seconds : 0;
}

#endif
