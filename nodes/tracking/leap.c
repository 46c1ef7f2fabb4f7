/* Any two boxes lie on a line, so a leap needs a guide that gives its speed beforehand: a box like
 * it that was left over a frame earlier, or a fast object in the same lane, as in a convoy. */
#include "nodes/tracking/leap.h"

#include <math.h>

#include "nodes/tracking/overlap.h"

enum {
    MOST_GUIDES = 100 /* among more, one would fit by chance */
};

/* Lengths count in a box's longer side. */
static const double LONGEST_LEAP = 4, GUIDES_WITHIN = 8;
static const double LEAST_LIKENESS = 0.65;
/* A box that overlaps the first this much shows that the object has stayed. */
static const double STAYING_OVERLAP = 0.7;
/* In a convoy several leaps fit, and the shortest is the likeliest. */
static const double COST_OF_LENGTH = 1;

static bool was_seen_once(const SgTarget *target, int frames_ago)
{
    return target->sightings == 1 && target->missed == frames_ago;
}

static bool is_fast(const SgTarget *target, double seconds)
{
    const double ticks = seconds * SG_TICKS_PER_SECOND;
    return target->id && !target->missed &&
           sg_motion_squared_speed(&target->motion) * ticks * ticks > 0.5 * 0.5;
}

static double best_overlap(const SgLeapSearch *search, SgBox box)
{
    double best = 0;
    for (int i = sg_box_tree_search(search->sighting_tree, box); i--;) {
        const SgSighting *each = &search->sightings[search->sighting_tree->found[i]];
        if (!each->taken && sg_likeness(box, each->box) >= LEAST_LIKENESS)
            best = sg_greater(best, sg_overlap(box, each->box));
    }
    return best;
}

/* In pixels a second. */
static double speed_by(const SgTarget *guide, const SgTarget *target, int axis)
{
    if (!guide->missed)
        return guide->motion.speed[axis] * SG_TICKS_PER_SECOND;
    return (target->motion.value[axis] - guide->motion.value[axis]) /
           (target->seen_at - guide->seen_at);
}

/* Whether the guide lies on the line that leads through the target in this direction. */
static bool is_in_lane(const SgTarget *guide, const SgTarget *target, double across, double down)
{
    const double *a = guide->motion.value, *b = target->motion.value,
                 aside = (a[0] - b[0]) * down - (a[1] - b[1]) * across;
    return 2 * fabs(aside) <= fabs(down) * target->box.width + fabs(across) * target->box.height;
}

static SgLeap leap_of(const SgLeapSearch *search, const SgTarget *target)
{
    const SgBox box = target->box;
    const double side = sg_greater(box.width, box.height);
    const int n_guides = sg_box_tree_search(
        &search->guide_tree, sg_box_padded(box, GUIDES_WITHIN * side, GUIDES_WITHIN * side));
    SgLeap best = { 0 };
    if (!n_guides || n_guides > MOST_GUIDES || best_overlap(search, box) >= STAYING_OVERLAP)
        return best;
    double best_worth = -HUGE_VAL;
    for (int i = 0; i < n_guides; i++) {
        SgTarget *guide = &search->targets[search->guide_tree.found[i]];
        const double across = speed_by(guide, target, 0) * search->passed,
                     down = speed_by(guide, target, 1) * search->passed,
                     length = sqrt(across * across + down * down) / side;
        if (!(length <= LONGEST_LEAP) || sg_likeness(box, guide->box) < LEAST_LIKENESS ||
            !is_in_lane(guide, target, across, down))
            continue;
        const SgBox landing = { box.x + across, box.y + down, box.width, box.height };
        const double overlap = best_overlap(search, landing),
                     worth = overlap - COST_OF_LENGTH * length;
        if (overlap > SG_LEAP_OVERLAP && worth > best_worth) {
            best = (SgLeap){ landing, guide->missed ? guide : NULL };
            best_worth = worth;
        }
    }
    return best;
}

void sg_leaps_find(SgLeapSearch search, SgLeap *leaps)
{
    for (int i = 0; i < search.n_targets; i++) {
        const SgTarget *each = &search.targets[i];
        if (was_seen_once(each, 2) || is_fast(each, search.passed))
            sg_box_tree_add(&search.guide_tree, each->box, i);
    }
    sg_box_tree_build(&search.guide_tree);
    for (int i = 0; i < search.n_targets; i++) {
        const SgTarget *each = &search.targets[i];
        leaps[i] = was_seen_once(each, 1) ? leap_of(&search, each) : (SgLeap){ 0 };
    }
}
