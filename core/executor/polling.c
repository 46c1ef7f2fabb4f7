#include "core/executor/polling.h"

#include "core/base/base.h"

/* Most waits are short, so polling goes on without a break for this long, and then with naps. */
static const int64_t SPIN_NS = 400000, NAP_NS = 100000;

/* A stream that rests between its frames loses no throughput to a late look. So its spin is short,
 * and each nap doubles the wait, up to a small share of the rest. Nor does one with spare slots,
 * such as a video that its decoder holds up, though it gets only short naps. */
static const int64_t PACED_SPIN_NS = 50000, LONGEST_NAP_NS = 1000000, NAPS_IN_REST = 16;

/* A worker takes over this long after a caller's last poll. */
static const int64_t STANDBY_NS = 500000;

/* A worker keeps standing by this long after that poll, so that the next push need not wake it. */
static const int64_t LINGER_NS = 2000000;

/* Among more clients than this, one is nearly always new at a device, and the spin would never end.
 */
static const int CROWD = 8;
static const int64_t CROWDED_NAP_NS = 200000;

static int64_t shorter(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The part had been without a frame for some milliseconds when this one came. */
static bool is_paced(const SgPolling *polling)
{
    return polling->rest_ns > LINGER_NS;
}

void sg_polling_note_parked(SgPolling *polling, bool by_caller, int64_t rest_ns, int64_t now)
{
    polling->follows_rest = rest_ns > LINGER_NS && now - polling->parked_ns >= rest_ns;
    polling->parked_ns = now;
    polling->rest_ns = rest_ns;
    if (by_caller)
        polling->caller_polled_ns = now;
}

/* The estimate rises in small steps, so that one slow frame does not delay the next. */
void sg_polling_note_ready(SgPolling *polling)
{
    if (polling->follows_rest)
        polling->expected_ns =
            shorter(sg_now_ns() - polling->parked_ns, polling->expected_ns * 5 / 4 + SPIN_NS);
}

/* A camera's frames all take about as long. If that is too long to spin for, as with a neural
 * network, most of it is slept through. */
static bool is_known_to_be_long(const SgPolling *polling)
{
    return polling->follows_rest && polling->expected_ns > SPIN_NS;
}

/* Launches from two threads only queue for the driver's lock, and waking a thread costs as much as
 * a launch. */
bool sg_polling_is_left_to_callers(const SgPolling *polling, int64_t now)
{
    return now - polling->caller_polled_ns < STANDBY_NS;
}

int64_t sg_polling_next_look(const SgPolling *polling, int64_t since, int64_t now)
{
    if (is_known_to_be_long(polling)) {
        const int64_t due = polling->parked_ns + polling->expected_ns * 15 / 16 - NAP_NS;
        return due > now ? due : now + NAP_NS;
    }
    return now - since > SPIN_NS ? now + NAP_NS : now;
}

static int64_t next_paced_look(const SgPolling *polling, int64_t now)
{
    const int64_t waited = now - polling->parked_ns;
    const int64_t longest =
        is_paced(polling) ? shorter(polling->rest_ns / NAPS_IN_REST, LONGEST_NAP_NS) : NAP_NS;
    return waited > PACED_SPIN_NS ? now + shorter(waited, longest) : now;
}

int64_t sg_polling_next_watch(const SgPolling *polling, bool parked, int64_t now)
{
    if (!parked)
        return is_paced(polling) || now - polling->caller_polled_ns > LINGER_NS ? SG_NEVER
                                                                                : now + STANDBY_NS;
    if (sg_polling_is_left_to_callers(polling, now))
        return polling->caller_polled_ns + STANDBY_NS;
    return (is_paced(polling) || polling->has_spare_slots) && !is_known_to_be_long(polling)
               ? next_paced_look(polling, now)
               : sg_polling_next_look(polling, polling->parked_ns, now);
}

int64_t sg_polling_among(int clients, int64_t wanted, int64_t now)
{
    return clients > CROWD && wanted < now + CROWDED_NAP_NS ? now + CROWDED_NAP_NS : wanted;
}
