#include "core/run/pairing.h"

enum {
    READS_TO_STAY_FRESH = 4
};

/* A live source that gives nothing for this long is having an outage, not a gap between frames. */
static const int64_t SILENCE_NS = 1000000000;

static bool is_live(const SgSource *source)
{
    return source->node->node->live;
}

static bool is_stored(const SgSource *source)
{
    return source->node->node->stored && !is_live(source);
}

static SgStatus read_source(SgPairing *pairing, SgSource *source, SgError *error)
{
    const SgStatus status = sg_source_read(source, pairing->may_skip, error);
    for (int i = 0; status == SG_END && i < pairing->count; i++) {
        SgSource *other = &pairing->sources[i];
        other->node->node->cut_off = other != source;
        other->node->node->last_unused = other != source && other->state == SG_HEAD_FULL;
    }
    return status;
}

/* While one camera is away, the others are still read. That spares them a backlog, and lets them
 * notice a loss of their own. */
static SgStatus stay_fresh(SgPairing *pairing, SgError *error)
{
    SgSource *const end = pairing->sources + pairing->count;
    bool outage = false;
    for (const SgSource *source = pairing->sources; source < end; source++)
        outage |= is_live(source) && source->state == SG_HEAD_EMPTY &&
                  sg_now_ns() - source->latest.arrived_ns > SILENCE_NS;
    for (SgSource *source = pairing->sources; outage && source < end; source++) {
        SgStatus status = is_live(source) && source->state == SG_HEAD_FULL ? SG_OK : SG_AGAIN;
        for (int i = 0; i < READS_TO_STAY_FRESH && !status; i++)
            status = read_source(pairing, source, error);
        if (status && status != SG_AGAIN)
            return status;
    }
    return SG_AGAIN;
}

static SgStatus fill_heads(SgPairing *pairing, SgError *error)
{
    bool complete = true;
    for (SgSource *source = pairing->sources; source < pairing->sources + pairing->count;
         source++) {
        const SgStatus status = source->state ? SG_OK : read_source(pairing, source, error);
        if (status && status != SG_AGAIN)
            return status;
        complete &= !status;
    }
    return complete ? SG_OK : stay_fresh(pairing, error);
}

/* Whether a later frame of `source` would suit the head of `other` better than its own head. */
static bool lags_behind(const SgSource *source, const SgSource *other)
{
    const SgStamp *ours = &source->head.stamp, *theirs = &other->head.stamp;
    if (is_live(source) && is_live(other))
        return source->state == SG_HEAD_FULL &&
               ours->utc + sg_source_period(source) / 2 < theirs->utc;
    /* One that is paced more slowly than the other would fall further behind by trying. */
    const bool slower =
        source->latest.frame_rate > 0 && source->latest.frame_rate < other->latest.frame_rate;
    return is_stored(source) && is_stored(other) && ours->number < theirs->number && !slower;
}

/* Returns whether any head had to go. */
static bool discard_laggards(SgPairing *pairing)
{
    SgSource *const end = pairing->sources + pairing->count;
    bool discarded = false;
    for (SgSource *source = pairing->sources; source < end; source++) {
        for (const SgSource *other = pairing->sources; other < end && source->state; other++) {
            if (lags_behind(source, other)) {
                sg_source_discard_head(source);
                source->dropped++;
                discarded = true;
            }
        }
    }
    return discarded;
}

/* Stored sources drop whole sets together, so those count once, by the gap in their numbers. */
static int64_t count_sets_dropped(SgPairing *pairing)
{
    const int64_t expected = pairing->next_stored;
    int64_t unused = 0;
    for (SgSource *source = pairing->sources; source < pairing->sources + pairing->count;
         source++) {
        if (is_stored(source) && source->arrivals > pairing->next_stored)
            pairing->next_stored = source->arrivals;
        unused = source->unused_numbers > unused ? source->unused_numbers : unused;
        source->unused_numbers = 0;
    }
    const int64_t dropped = pairing->next_stored - expected - 1 - unused;
    return dropped > 0 ? dropped : 0;
}

/* If one frame is damaged, the others' go too, so that the sources stay in step. */
static SgStatus pass_over_if_damaged(SgPairing *pairing)
{
    bool damaged = false;
    for (int i = 0; i < pairing->count; i++)
        damaged |= pairing->sources[i].state == SG_HEAD_SKIPPED;
    for (int i = 0; damaged && i < pairing->count; i++)
        sg_source_discard_head(&pairing->sources[i]);
    return damaged ? SG_SKIP : SG_OK;
}

SgStatus sg_pairing_read(SgPairing *pairing, int64_t *dropped, SgError *error)
{
    SgStatus status = fill_heads(pairing, error);
    if (!status && discard_laggards(pairing))
        status = SG_AGAIN;
    if (!status) {
        *dropped += count_sets_dropped(pairing);
        status = pass_over_if_damaged(pairing);
    }
    for (SgSource *source = pairing->sources; source < pairing->sources + pairing->count;
         source++) {
        *dropped += is_stored(source) ? 0 : source->dropped;
        source->dropped = 0;
    }
    return status;
}
