#include "nodes/tracking/crossings.h"

/* Frames that are further apart than usual, and than this many seconds, have an outage between. */
static const double BRIDGED_SECONDS = 1;
static const double FIRST_PATIENCE = 0.45;
/* A box that the picture's edge has cut ends on it only roughly, and so may a line. This share of
 * the box past the line's end still crosses. */
static const double END_SLACK = 1.0 / 16;
/* What has long been in a polygon is more likely hidden than gone. It is awaited for this many
 * times max_age: for each second of its stay, and at most. */
static const double AGES_PER_SECOND = 0.2, MOST_AGES = 180;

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

static bool is_in_polygon(const SgCounter *counter, const SgVisitor *visitor)
{
    return visitor->counted_inside && !sg_outline_is_line(counter->outline);
}

static double stay_until(const SgVisitor *visitor, double time)
{
    return fmax(time - visitor->inside_since, 0);
}

static void count(SgCounter *counter, SgVisitor *visitor)
{
    visitor->counted_inside = !visitor->counted_inside;
    if (visitor->bypassed)
        return;
    ++*(visitor->counted_inside ? &counter->crossings->entered : &counter->crossings->left);
    counter->tell(counter, visitor, stay_until(visitor, visitor->seen_at));
    counter->counts++;
}

static void count_crossing(SgCounter *counter, SgVisitor *visitor)
{
    count(counter, visitor);
    visitor->has_counted = true;
    visitor->was_clear = false;
}

/* One who appears in a polygon has entered it. If they had only been hidden, their stay goes on. */
static void appear(SgCounter *counter, SgVisitor *visitor, SgFootprint print, double time)
{
    visitor->has_side = true;
    visitor->first_depth = print.depth;
    visitor->inside_since = visitor->has_vanished ? visitor->inside_since : time;
    visitor->has_vanished = false;
    if (sg_outline_is_line(counter->outline))
        visitor->counted_inside = is_inside(print);
    else if (is_inside(print))
        count(counter, visitor);
}

/* After one crossing, the next counts only when the visitor has been clear of the outline, on
 * either side, so jitter adds nothing. One who starts on the outline only has to move. */
static void believe(SgCounter *counter, SgVisitor *visitor, SgFootprint print, double time,
                    bool is_sure)
{
    const double size = (double)sg_shorter_side(print), margin = counter->margin * size;
    if (!visitor->has_side) {
        appear(counter, visitor, print, time);
    } else if (is_inside(print) != is_inside(visitor->believed)) {
        visitor->bypassed = sg_outline_is_bypassed(counter->outline, point_of(visitor->believed),
                                                   point_of(print), END_SLACK * size);
        visitor->inside_since = visitor->counted_inside ? visitor->inside_since : time;
    }
    visitor->believed = print;
    const bool is_clear = !sg_outline_is_near(counter->outline, point_of(print), margin),
               has_set_off = !visitor->has_counted &&
                             fabs((double)(print.depth - visitor->first_depth)) > margin / 2;
    if (is_uncounted(visitor) && is_sure && (visitor->was_clear || is_clear || has_set_off))
        count_crossing(counter, visitor);
    if (is_clear) {
        visitor->was_clear = true;
        visitor->patience = FIRST_PATIENCE;
    }
}

static void follow_trail(SgCounter *counter, SgVisitor *visitor)
{
    const SgTrail *trail = &visitor->trail;
    const int believed = sg_trail_believed(trail);
    if (believed && !visitor->has_side) {
        double time = visitor->seen_at;
        for (int i = 1; i < believed; i++)
            time -= (double)trail->prints[trail->count - i].seconds;
        believe(counter, visitor, trail->prints[trail->count - believed], time, false);
    }
    if (believed)
        believe(counter, visitor, trail->prints[trail->count - 1], visitor->seen_at,
                sg_trail_is_sure(trail));
}

/* One who is gone has ended up on a side, however near the outline. Each time that they come back
 * to linger, they have to stay away for longer. */
static void settle(SgCounter *counter, SgVisitor *visitor)
{
    if (!visitor->has_side && visitor->trail.count > 1)
        follow_trail(counter, visitor);
    if (is_uncounted(visitor)) {
        count_crossing(counter, visitor);
        visitor->patience *= 10;
    }
}

static void vanish(SgCounter *counter, SgVisitor *visitor)
{
    settle(counter, visitor);
    if (!is_in_polygon(counter, visitor))
        return;
    count(counter, visitor);
    visitor->has_vanished = true;
    visitor->has_side = false;
    visitor->trail.count = 0;
}

static SgIdTable table_of(const SgCounter *counter)
{
    return (SgIdTable){ counter->crossings->visitors, sizeof(SgVisitor), counter->n_visitors,
                        counter->crossings->clock.began_in };
}

SgVisitor *sg_counter_find(const SgCounter *counter, int32_t id)
{
    SgVisitor *visitor = sg_id_place(table_of(counter), id);
    return sg_id_is_in(table_of(counter), &visitor->entry, id) ? visitor : NULL;
}

SgVisitor *sg_counter_add(SgCounter *counter, int32_t id)
{
    SgVisitor *visitor = sg_id_place(table_of(counter), id);
    vanish(counter, visitor);
    *visitor = (SgVisitor){ .entry.id = id,
                            .patience = FIRST_PATIENCE,
                            .is_open = visitor->is_open,
                            .next_open = visitor->next_open };
    return visitor;
}

void sg_counter_expect(const SgCounter *counter, SgVisitor *visitor)
{
    visitor->present_at = counter->crossings->clock.now;
    visitor->entry.seen_in = counter->crossings->clock.frames;
}

static bool is_undecided(const SgVisitor *visitor)
{
    return visitor->has_side ? is_uncounted(visitor) : visitor->trail.count;
}

void sg_counter_visit(SgCounter *counter, SgVisitor *visitor, SgFootprint print, double seconds_ago)
{
    SgCrossings *crossings = counter->crossings;
    const double time = crossings->clock.now - seconds_ago;
    print.seconds = (float)fmax(time - visitor->seen_at, 1e-3);
    sg_trail_add(&visitor->trail, print);
    visitor->seen_at = time;
    sg_counter_expect(counter, visitor);
    /* Of two prints, either could be the odd one. */
    if (visitor->has_side || visitor->trail.count > 2)
        follow_trail(counter, visitor);
    if (!visitor->is_open && (is_undecided(visitor) || is_in_polygon(counter, visitor))) {
        visitor->is_open = true;
        visitor->next_open = crossings->open;
        crossings->open = visitor;
    }
}

double sg_counter_dwell(const SgCounter *counter, const SgVisitor *visitor)
{
    const bool stays = visitor->has_side ? visitor->counted_inside || is_inside(visitor->believed)
                                         : visitor->has_vanished;
    return stays ? stay_until(visitor, counter->crossings->clock.now) : 0;
}

/* Counts what follows from its absence. Returns whether it may still have something to count. */
static bool review(SgCounter *counter, SgVisitor *visitor)
{
    const double unseen = counter->crossings->clock.now - visitor->present_at,
                 ages = AGES_PER_SECOND * stay_until(visitor, visitor->seen_at);
    const bool is_forgotten = visitor->entry.seen_in < counter->crossings->clock.began_in,
               is_settled = is_forgotten || unseen > visitor->patience;
    if (is_settled)
        settle(counter, visitor);
    if (is_forgotten || (is_in_polygon(counter, visitor) &&
                         unseen > counter->max_age * fmin(fmax(ages, 1), MOST_AGES)))
        vanish(counter, visitor);
    return is_in_polygon(counter, visitor) || (!is_settled && is_undecided(visitor));
}

void sg_counter_start_frame(SgCounter *counter)
{
    if (!sg_clock_advance(&counter->crossings->clock, counter->job, BRIDGED_SECONDS))
        sg_counter_end_frame(counter);
}

void sg_counter_end_frame(SgCounter *counter)
{
    for (SgVisitor **link = &counter->crossings->open;
         *link && counter->counts < counter->most_counts;) {
        SgVisitor *visitor = *link;
        visitor->is_open = review(counter, visitor);
        if (visitor->is_open)
            link = &visitor->next_open;
        else
            *link = visitor->next_open;
    }
}
