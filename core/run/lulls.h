/* Telling a part's sinks that frames have stopped coming, so that they hold none back meanwhile.
 * See SgNodeType.lull. Only the part's reader calls these, with the executor's lock. */
#ifndef SG_CORE_LULLS_H
#define SG_CORE_LULLS_H

#include "core/run/admission.h"
#include "core/run/sinks.h"

typedef enum SgLull {
    SG_LULL_NONE,
    SG_LULL_SHORT,
    SG_LULL_STALLED,
} SgLull;

typedef struct SgLulls {
    SgAdmission *admission;
    SgSinks *sinks;
    bool are_heard;
    bool can_stall; /* stored frames only ever come late */

    int64_t frames; /* that had started before the latest lull */
    SgLull told;
    int64_t length_ns, earlier_length_ns; /* so far; and of the lull one frame before, or 0 */
} SgLulls;

/* Without the lock, once the nodes are open. */
void sg_lulls_init(SgLulls *lulls, SgAdmission *admission, SgSinks *sinks);

/* Returns whether there was anything to tell. It lets go of the lock for that. */
bool sg_lulls_tell(SgLulls *lulls);

/* Whether a loss has to be told before the next frame, once those in flight have ended. */
bool sg_lulls_await_frames(const SgLulls *lulls);

/* When to call sg_lulls_tell() again at the latest, or SG_NEVER. */
int64_t sg_lulls_next_look(const SgLulls *lulls);

#endif
