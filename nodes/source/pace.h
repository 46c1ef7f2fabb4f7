/* How sources wait. */
#ifndef SG_SOURCE_PACE_H
#define SG_SOURCE_PACE_H

#include <stdbool.h>

#include "nodes/support/now.h"

/* Sleeps until `due`, but for no longer than a source's next() may. Returns whether it is due. */
static inline bool sg_wait_until(double due)
{
    const double longest = 0.05, early = due - sg_seconds_now();
    if (early > 0)
        nanosleep(
            &(struct timespec){ .tv_nsec = (long)((early < longest ? early : longest) * 1e9) },
            NULL);
    return early <= longest;
}

#endif
