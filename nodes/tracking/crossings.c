#include "nodes/tracking/crossings.h"

enum {
    PLACES_TRIED = 16 /* for each id, in the hash table */
};

/* Frames that are further apart than usual, and than this many seconds, have an outage between. */
static const double BRIDGED_SECONDS = 1;
static const double FIRST_PATIENCE = 0.45;
/* A box that the picture's edge has cut ends on it only roughly, and so may a line. This share of
 * the box past the line's end still crosses. */
static const double END_SLACK = 1.0 / 16;

static bool is_inside(SgFootprint print)
{
    return print.depth >= 0;
}

static SgPoint point_of(SgFootprint print)
{
    return (SgPoint){ (double)print.x, (double)print.y };
}

static bool is_uncounted(const SgVisitor *visitor)
{
    return visitor->has_side && is_inside(visitor->believed) != visitor->counted_inside;
}

static void count_crossing(SgCrossings *crossings, SgVisitor *visitor)
{
    visitor->counted_inside = !visitor->counted_inside;
    *(visitor->counted_inside ? &crossings->entered : &crossings->left) += !visitor->bypassed;
    visitor->has_counted = true;
    visitor->was_clear = false;
}

/* After one crossing, the next counts only when the visitor has been clear of the outline, on
 * either side, so jitter adds nothing. One who starts on the outline only has to move. */
static void believe(const SgCounter *counter, SgVisitor *visitor, SgFootprint print, bool is_sure)
{
    const double size = (double)sg_shorter_side(print), margin = counter->margin * size;
    if (!visitor->has_side) {
        visitor->has_side = true;
        visitor->counted_inside = is_inside(print);
        visitor->first_depth = print.depth;
    } else if (is_inside(print) != is_inside(visitor->believed)) {
        visitor->bypassed = sg_outline_is_bypassed(counter->outline, point_of(visitor->believed),
                                                   point_of(print), END_SLACK * size);
    }
    visitor->believed = print;
    const bool is_clear = !sg_outline_is_near(counter->outline, point_of(print), margin),
               has_set_off = !visitor->has_counted &&
                             fabs((double)(print.depth - visitor->first_depth)) > margin / 2;
    if (is_uncounted(visitor) && is_sure && (visitor->was_clear || is_clear || has_set_off))
        count_crossing(counter->crossings, visitor);
    if (is_clear) {
        visitor->was_clear = true;
        visitor->patience = FIRST_PATIENCE;
    }
}

static void follow_trail(const SgCounter *counter, SgVisitor *visitor)
{
    const SgTrail *trail = &visitor->trail;
    const int believed = sg_trail_believed(trail);
    if (believed && !visitor->has_side)
        believe(counter, visitor, trail->prints[trail->count - believed], false);
    if (believed)
        believe(counter, visitor, trail->prints[trail->count - 1], sg_trail_is_sure(trail));
}

/* One who is gone has ended up on a side, however near the outline. Each time that they come back
 * to linger, they have to stay away for longer. */
static void settle(const SgCounter *counter, SgVisitor *visitor)
{
    if (!visitor->has_side && visitor->trail.count > 1)
        follow_trail(counter, visitor);
    if (is_uncounted(visitor)) {
        count_crossing(counter->crossings, visitor);
        visitor->patience *= 10;
    }
}

static bool is_of(const SgCounter *counter, const SgVisitor *visitor, int32_t id)
{
    return visitor->seen_in >= counter->crossings->began_in && visitor->id == id;
}

/* An id that is new gets the place of the one that has been gone longest. */
static SgVisitor *place_of(const SgCounter *counter, int32_t id)
{
    SgVisitor *visitors = counter->crossings->visitors;
    const uint64_t first = (uint64_t)((uint32_t)id * 0x9e3779b9U) * counter->n_visitors >> 32;
    SgVisitor *stalest = &visitors[first];
    for (uint64_t i = first; i < first + PLACES_TRIED; i++) {
        SgVisitor *visitor = &visitors[i % counter->n_visitors];
        if (is_of(counter, visitor, id))
            return visitor;
        if (visitor->seen_in < stalest->seen_in)
            stalest = visitor;
    }
    return stalest;
}

bool sg_counter_knows(const SgCounter *counter, int32_t id)
{
    return is_of(counter, place_of(counter, id), id);
}

void sg_counter_expect(const SgCounter *counter, int32_t id)
{
    SgVisitor *visitor = place_of(counter, id);
    if (is_of(counter, visitor, id))
        visitor->present_at = counter->crossings->clock.now;
}

void sg_counter_visit(const SgCounter *counter, int32_t id, SgFootprint print, double seconds_ago)
{
    SgCrossings *crossings = counter->crossings;
    SgVisitor *visitor = place_of(counter, id);
    if (!is_of(counter, visitor, id)) {
        settle(counter, visitor);
        *visitor = (SgVisitor){ .id = id,
                                .patience = FIRST_PATIENCE,
                                .is_open = visitor->is_open,
                                .next_open = visitor->next_open };
    }
    const double time = crossings->clock.now - seconds_ago;
    print.seconds = (float)fmax(time - visitor->seen_at, 1e-3);
    sg_trail_add(&visitor->trail, print);
    visitor->seen_at = visitor->present_at = time;
    visitor->seen_in = crossings->clock.frames;
    /* Of two prints, either could be the odd one. */
    if (visitor->has_side || visitor->trail.count > 2)
        follow_trail(counter, visitor);
    if (!visitor->is_open && (!visitor->has_side || is_uncounted(visitor))) {
        visitor->is_open = true;
        visitor->next_open = crossings->open;
        crossings->open = visitor;
    }
}

void sg_counter_start_frame(const SgCounter *counter, const SgJob *job)
{
    SgCrossings *crossings = counter->crossings;
    if (sg_clock_advance(&crossings->clock, job, BRIDGED_SECONDS))
        return;
    for (SgVisitor *visitor = crossings->open; visitor; visitor = visitor->next_open)
        settle(counter, visitor);
    crossings->began_in = crossings->clock.frames;
}

void sg_counter_end_frame(const SgCounter *counter)
{
    const double now = counter->crossings->clock.now;
    for (SgVisitor **link = &counter->crossings->open; *link;) {
        SgVisitor *visitor = *link;
        const bool is_gone = now - visitor->present_at > visitor->patience;
        if (is_gone)
            settle(counter, visitor);
        visitor->is_open = !is_gone && (!visitor->has_side || is_uncounted(visitor));
        if (visitor->is_open)
            link = &visitor->next_open;
        else
            *link = visitor->next_open;
    }
}
