/* The clock that nodes wait by, and time their work by. */
#ifndef SG_SUPPORT_NOW_H
#define SG_SUPPORT_NOW_H

#include <time.h>

static inline double sg_seconds_now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

#endif
