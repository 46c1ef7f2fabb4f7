#include "nodes/video/lag.h"

#include <math.h>

/* A skip costs all frames up to the next key frame. So the further off that is, the more lag is
 * put up with, in the hope that the decoder catches up by itself. */
static const double HARMLESS_LAG = 0.1, LAG_WORTH_A_SECOND = 0.1;
static const double ASSUMED_BETWEEN_KEYS = 30;
/* Times that go back by more than this are not just out of order. */
static const double LONGEST_DISORDER = 1;

bool sg_lag_note_frame(SgLag *lag, double time, double idle, bool is_key)
{
    if (!lag->has_begun || time < lag->latest - LONGEST_DISORDER)
        lag->latest = lag->latest_key = time;
    lag->behind = fmax(lag->behind - fmax(time - lag->latest, idle), 0);
    lag->has_caught_up |= lag->has_begun && lag->behind < HARMLESS_LAG;
    lag->has_begun = true;
    lag->latest = fmax(lag->latest, time);

    const double since_key = lag->latest - lag->latest_key;
    if (is_key) {
        /* A change of scene may bring one early. */
        lag->between_keys = fmax(since_key, 0.75 * lag->between_keys);
        lag->latest_key = lag->latest;
    }
    const double usual = lag->between_keys > 0 ? lag->between_keys : ASSUMED_BETWEEN_KEYS;
    /* A key frame is left out only if the next is already waiting, so no camera starves. */
    return lag->behind >
           HARMLESS_LAG + (is_key ? usual : LAG_WORTH_A_SECOND * fabs(usual - since_key));
}
