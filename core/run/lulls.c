#include "core/run/lulls.h"

#include <math.h>

static const int64_t LOOK_NS = 100000000, SHORT_NS = 400000000, STALLED_NS = 1400000000;

void sg_lulls_init(SgLulls *lulls, SgAdmission *admission, SgSinks *sinks)
{
    *lulls = (SgLulls){ .admission = admission, .sinks = sinks, .told = SG_LULL_STALLED };
    for (int id = 0; id < sinks->n_nodes; id++) {
        const SgRunNode *node = sinks->nodes[id];
        lulls->are_heard |= node->node->hears_lulls;
        lulls->can_stall |= sg_is_source(node->spec.type) && !node->node->stored;
    }
}

static bool has_lost_source(const SgLulls *lulls)
{
    const SgPairing *pairing = &lulls->admission->pairing;
    for (int i = 0; i < pairing->count; i++)
        if (pairing->sources[i].node->is_lost)
            return true;
    return false;
}

/* A slow source has a lull after every frame, and that is no stall. */
static int64_t usual_length_ns(const SgLulls *lulls)
{
    const SgPairing *pairing = &lulls->admission->pairing;
    double longest = (double)lulls->earlier_length_ns;
    for (int i = 0; i < pairing->count; i++)
        longest = fmax(longest, sg_source_period(&pairing->sources[i]) * 1e9);
    return (int64_t)fmin(longest, 1e18);
}

static SgLull measure(SgLulls *lulls)
{
    const SgFlight *flight = lulls->admission->flight;
    if (flight->started != lulls->frames) {
        lulls->earlier_length_ns = flight->started == lulls->frames + 1 ? lulls->length_ns : 0;
        lulls->frames = flight->started;
        lulls->told = SG_LULL_NONE;
        lulls->length_ns = 0;
    }
    if (flight->n_flying || lulls->admission->state != SG_ADMISSION_IDLE ||
        !flight->figures.last_end_ns)
        return SG_LULL_NONE;
    const int64_t length = lulls->length_ns = sg_now_ns() - flight->figures.last_end_ns;
    if (has_lost_source(lulls) ||
        (lulls->can_stall && length > STALLED_NS && length > 2 * usual_length_ns(lulls)))
        return SG_LULL_STALLED;
    return length > SHORT_NS ? SG_LULL_SHORT : SG_LULL_NONE;
}

bool sg_lulls_tell(SgLulls *lulls)
{
    const SgLull lull = lulls->are_heard ? measure(lulls) : SG_LULL_NONE;
    if (lull <= lulls->told)
        return false;
    lulls->told = lull;
    SgFlight *flight = lulls->admission->flight;
    SgError error;
    sg_admission_go_to_work(lulls->admission);
    const SgStatus status = sg_sinks_tell_lull(lulls->sinks, lull == SG_LULL_STALLED, &error);
    sg_admission_come_back(lulls->admission, SG_ADMISSION_IDLE);
    if (status)
        sg_frames_fail(&flight->context, flight->started, &error);
    return true;
}

bool sg_lulls_await_frames(const SgLulls *lulls)
{
    return lulls->are_heard && lulls->admission->flight->n_flying && has_lost_source(lulls);
}

int64_t sg_lulls_next_look(const SgLulls *lulls)
{
    return lulls->are_heard ? sg_now_ns() + LOOK_NS : SG_NEVER;
}
