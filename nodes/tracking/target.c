#include "nodes/tracking/target.h"

#include <math.h>

#include "nodes/tracking/overlap.h"

static const double RESTING_OVERLAP = 0.7;
/* Seconds for which a still object's box may be another, as while something moves in front. */
static const double LONGEST_UNREST = 3;

void sg_target_start(SgTarget *target, SgBox box, int32_t kind, double time)
{
    *target = (SgTarget){ .motion = sg_motion_start(box),
                          .box = box,
                          .born_at = time,
                          .seen_at = time,
                          .from = box,
                          .from_at = time,
                          .rest = box,
                          .rest_since = time,
                          .rest_until = time,
                          .votes = { { kind, 1 } },
                          .sightings = 1,
                          .hits = 1 };
}

/* A class that finds no room replaces the rarest. In a tie, the one that led stays first. */
static void vote(SgTarget *target, int32_t kind)
{
    SgVote *votes = target->votes;
    int at = 0;
    while (at < SG_COUNT(target->votes) - 1 && votes[at].count && votes[at].kind != kind)
        at++;
    const uint32_t before = votes[at].kind == kind ? votes[at].count : 0;
    const SgVote raised = { kind, before + (before < UINT32_MAX) };
    for (; at > 0 && votes[at - 1].count < raised.count; at--)
        votes[at] = votes[at - 1];
    votes[at] = raised;
}

bool sg_target_is_often(const SgTarget *target, int32_t kind)
{
    for (const SgVote *each = target->votes; each < target->votes + SG_COUNT(target->votes); each++)
        if (each->kind == kind)
            return each->count > target->votes->count / 4;
    return false;
}

static void note_rest(SgTarget *target, double time)
{
    const SgBox smooth = sg_motion_box(&target->motion);
    if (sg_overlap(smooth, target->rest) >= RESTING_OVERLAP) {
        target->rest_until = time;
        return;
    }
    const bool has_left = sg_shared_area(smooth, target->rest) < sg_box_area(smooth) / 2;
    if (has_left || time - target->rest_until >
                        sg_lesser(target->rest_until - target->rest_since, LONGEST_UNREST)) {
        target->rest = smooth;
        target->rest_since = target->rest_until = time;
    }
}

void sg_target_predict(SgTarget *target, double seconds)
{
    sg_motion_predict(&target->motion, seconds, target->missed <= 1);
    if (target->sightings > 1)
        sg_motion_predict(&target->wary, seconds, target->missed <= 1);
}

static SgBox half_way(SgBox a, SgBox b)
{
    return (SgBox){ (a.x + b.x) / 2, (a.y + b.y) / 2, (a.width + b.width) / 2,
                    (a.height + b.height) / 2 };
}

static double step_between(SgBox a, SgBox b)
{
    return sg_greater(fabs(a.x - b.x), fabs(a.y - b.y));
}

static bool is_odd(SgBox first, SgBox second, SgBox third)
{
    const double usual =
        sg_greater(3 * step_between(second, third), sg_lesser(second.width, second.height) / 2);
    return step_between(first, second) > usual ||
           (sg_likeness(first, second) < 0.85 && sg_likeness(second, third) > 0.9);
}

void sg_target_see(SgTarget *target, SgBox box, int32_t kind, double time)
{
    /* After a miss, this may as well be the next of a convoy, so the first box gives no speed. */
    if (target->sightings == 1 && target->missed > 1 && !target->id) {
        const SgTarget missed = *target;
        sg_target_start(target, box, kind, time);
        target->born_at = missed.born_at;
        target->from = missed.box;
        target->from_at = missed.seen_at;
        return;
    }
    target->wary = target->motion;
    if (target->sightings == 1) {
        /* Either of two boxes may be the odd one. */
        target->wary = sg_motion_start(half_way(target->box, box));
        target->motion =
            sg_motion_start_towards(target->box, box, sg_greater(time - target->seen_at, 0));
    }
    /* An odd first box does not show where the object came from. */
    if (target->sightings == 2 && is_odd(target->from, target->box, box)) {
        target->from = target->box;
        target->from_at = target->seen_at;
    }
    sg_motion_correct(&target->motion, box);
    vote(target, kind);
    note_rest(target, time);
    target->box = box;
    target->seen_at = time;
    target->excused = 0;
    target->has_paused = false;
    target->sightings++;
    target->hits = target->missed > 1 ? 1 : target->hits + 1;
    target->missed = 0;
}
