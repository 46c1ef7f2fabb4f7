/* The latest places of an object, by which an odd box is told from a move. */
#ifndef SG_TRACKING_TRAIL_H
#define SG_TRACKING_TRAIL_H

#include <stdbool.h>

enum {
    SG_TRAIL_LENGTH = 8
};

typedef struct SgFootprint {
    float x, y, width, height; /* its point, and its box's size */
    float depth;               /* as sg_outline_depth() gives it */
    float seconds;             /* since the one before, and above 0 */
} SgFootprint;

/* It starts as zeros. */
typedef struct SgTrail {
    SgFootprint prints[SG_TRAIL_LENGTH]; /* oldest first */
    int count;
} SgTrail;

static inline float sg_shorter_side(SgFootprint print)
{
    return print.width < print.height ? print.width : print.height;
}

void sg_trail_add(SgTrail *trail, SgFootprint print);

/* How many of the latest prints follow from each other without a jump. Returns 0 if they are too
 * few to be believed. */
int sg_trail_believed(const SgTrail *trail);

/* Whether more than the latest print speaks for its side: the one before is there too, or they were
 * all heading there. */
bool sg_trail_is_sure(const SgTrail *trail);

#endif
