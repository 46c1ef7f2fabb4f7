/* When to look at a device that a frame waits for. These are heuristics: they trade latency against
 * processor time, and any finite answer would give the same results. Times are from sg_now_ns(). */
#ifndef SG_CORE_POLLING_H
#define SG_CORE_POLLING_H

#include <stdbool.h>
#include <stdint.h>

#define SG_NEVER INT64_MAX

typedef struct SgPolling {
    int64_t parked_ns;        /* when a frame last began to wait for a device */
    int64_t rest_ns;          /* how long there had been no frame at all when that one came */
    int64_t caller_polled_ns; /* when one of the program's threads last looked */
    bool follows_rest;        /* that wait is the first of a frame that came after a rest */
    int64_t expected_ns;      /* how long such a wait tends to be */
    bool has_spare_slots;     /* the next frame will not have to wait for that one */
} SgPolling;

void sg_polling_note_parked(SgPolling *polling, bool by_caller, int64_t rest_ns, int64_t now);
void sg_polling_note_ready(SgPolling *polling);

/* Whether workers should leave the devices to the program's threads for now. */
bool sg_polling_is_left_to_callers(const SgPolling *polling, int64_t now);

/* When a thread that has been polling in vain `since` should look again. */
int64_t sg_polling_next_look(const SgPolling *polling, int64_t since, int64_t now);

/* When an idle worker should look again. It is SG_NEVER only if no frame is `parked`. */
int64_t sg_polling_next_watch(const SgPolling *polling, bool parked, int64_t now);

/* When to look in place of `wanted`, for a worker that has so many clients. */
int64_t sg_polling_among(int clients, int64_t wanted, int64_t now);

#endif
