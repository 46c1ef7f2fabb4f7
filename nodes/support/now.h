/* The clocks that nodes wait by, and time their work by. */
#ifndef SG_SUPPORT_NOW_H
#define SG_SUPPORT_NOW_H

#include <time.h>

static inline double sg_seconds_now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

/* For a wait on CLOCK_MONOTONIC. */
static inline struct timespec sg_moment_in(double seconds)
{
    const double moment = sg_seconds_now() + seconds;
    const time_t whole = (time_t)moment;
    return (struct timespec){ whole, (long)((moment - (double)whole) * 1e9) };
}

/* Seconds since 1970. */
static inline double sg_utc_now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_REALTIME, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

#endif
