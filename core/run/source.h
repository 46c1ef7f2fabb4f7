/* Calling one source's next(), and giving its frames their numbers and times. */
#ifndef SG_CORE_SOURCE_H
#define SG_CORE_SOURCE_H

#include "core/frame/parcel.h"
#include "core/run/node.h"

typedef enum SgHeadState {
    SG_HEAD_EMPTY,
    SG_HEAD_FULL,
    SG_HEAD_SKIPPED, /* the frame is damaged, and only its number is there */
} SgHeadState;

/* Its head is the frame that has been read but has not started. */
typedef struct SgSource {
    SgRunNode *node;
    SgHeadState state;
    SgParcel head;
    int64_t arrivals;                /* the next frame's number, unless some are dropped */
    int64_t dropped, unused_numbers; /* since its reader last took the counts */
    int width, height;
    SgStamp latest;      /* of the last sound frame; `arrived_ns` is 0 before the first */
    double interval;     /* seconds between frames, as measured */
    double shift;        /* from the stream's clock to the frames' time */
    double clock_offset; /* from the steady clock to the wall clock, at `latest` */
} SgSource;

/* Gives SG_OK with a new head, which replaces any that was there; or SG_AGAIN, SG_END or an error
 * that names the node. */
SgStatus sg_source_read(SgSource *source, bool may_skip, SgError *error);

void sg_source_discard_head(SgSource *source);

/* Seconds from one frame to the next, or 0 if that is not known yet. */
double sg_source_period(const SgSource *source);

#endif
