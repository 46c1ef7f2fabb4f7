/* Where an object's foot has been of late, and the speed that follows. docs/events.md describes the
 * method. */
#ifndef SG_TRACKING_WALK_H
#define SG_TRACKING_WALK_H

#include "nodes/support/boxes.h"
#include "nodes/tracking/mapping.h"

enum {
    SG_MOST_STRIDES = 64
};

/* The mean of a few frames' boxes. It is in pixels, so that the mapping may change. */
typedef struct SgStride {
    double time;
    float x, y, width, height; /* of the foot, and of the box */
    float frames;
} SgStride;

/* It starts as zeros. */
typedef struct SgWalk {
    SgStride strides[SG_MOST_STRIDES]; /* the newest first */
    int count;
    double stride_began;
} SgWalk;

static inline SgPoint sg_foot_of(SgBox box)
{
    return (SgPoint){ box.x + box.width / 2, box.y + box.height };
}

void sg_walk_add(SgWalk *walk, SgBox box, double time);

/* In metres a second, or NaN while that is not known. */
double sg_walk_speed(const SgWalk *walk, const SgMapping *mapping);

#endif
