/* The time of each frame, and whether an outage came before it. */
#ifndef SG_TRACKING_CLOCK_H
#define SG_TRACKING_CLOCK_H

#include <math.h>

#include "nodes/support/nodes.h"

#define SG_ASSUMED_FRAME_RATE 30.0

/* It starts as zeros. */
typedef struct SgClock {
    double now, passed;
    double gaps[4]; /* between the latest frames */
    uint64_t frames;
    uint64_t began_in; /* the first frame since the latest outage, counting from 1 */
    int64_t breaks;
} SgClock;

/* The second longest, so that one outage does not hide the next. */
static inline double sg_clock_usual_gap(const SgClock *clock)
{
    double longest = 0, second = 0;
    for (int i = 0; i < SG_COUNT(clock->gaps); i++) {
        second = fmax(second, fmin(longest, clock->gaps[i]));
        longest = fmax(longest, clock->gaps[i]);
    }
    return second;
}

/* Returns false for the first frame, and for one after an outage. A gap is none if it is usual for
 * the source, or no longer than `bridged` seconds. */
static inline bool sg_clock_advance(SgClock *clock, const SgJob *job, double bridged)
{
    const double rate = job->frame_rate > 0 ? job->frame_rate : SG_ASSUMED_FRAME_RATE,
                 now = job->has_time ? job->time : (double)job->frame / rate,
                 gap = now - clock->now, limit = fmax(bridged, 3.5 * sg_clock_usual_gap(clock));
    if (!clock->frames) {
        /* Until it shows its pace, a source may be a slow one. */
        *clock = (SgClock){
            .now = now, .gaps = { 30, 30 }, .frames = 1, .began_in = 1, .breaks = job->breaks
        };
        return false;
    }
    /* A program's own times may go back. */
    const bool follows = job->breaks == clock->breaks && fabs(gap) <= limit;
    clock->passed = fmax(gap, 0);
    clock->gaps[(clock->frames++ - 1) % SG_COUNT(clock->gaps)] = clock->passed;
    clock->now = now;
    clock->breaks = job->breaks;
    if (!follows)
        clock->began_in = clock->frames;
    return follows;
}

#endif
