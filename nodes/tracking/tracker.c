/* Only + - * / and square roots are used, each rounded once, so every processor gives the same
 * tracks. */
#include "nodes/tracking/tracker.h"

#include "nodes/tracking/assignment.h"
#include "nodes/tracking/clock.h"
#include "nodes/tracking/leap.h"
#include "nodes/tracking/overlap.h"

enum {
    LEAST_ROOM = 1024
};

/* Overlaps that show one object under two classes: a box with its track, and two boxes. */
static const double OTHER_CLASS_OVERLAP = 0.6, TWIN_OVERLAP = 0.7;
/* As a last resort, boxes of about one size show it too. */
static const double OTHER_CLASS_LIKENESS = 0.45;
/* The share of a box that has to lie where a still object stood. */
static const double WITHIN_REST = 0.7;
/* A still object survives for this many times max_age: for each second that it stood, and at most.
 */
static const double AGES_PER_SECOND = 20, MOST_AGES = 180;
static const double AGES_IN_A_REST = 10;

/* A track may be in several. Each of the last four has a round to itself, and is looked for in a
 * place of its own. */
typedef enum Group {
    GROUP_NEW = 1 << 0,      /* it has no id yet */
    GROUP_IN_SIGHT = 1 << 1, /* it has an id, and was seen in the last frame */
    GROUP_HIDDEN = 1 << 2,   /* it has an id, and was seen within max_age */
    GROUP_STILL = 1 << 3,
    GROUP_LEAPING = 1 << 4,
    GROUP_MISLED = 1 << 5, /* its latest box may have been odd */
    GROUP_PAUSED = 1 << 6, /* it may have stopped when the detector did */
} Group;

typedef enum Scores {
    SCORES_HIGH = 1 << 0, /* from high_score up */
    SCORES_LOW = 1 << 1,
} Scores;

struct SgTracker {
    SgClock clock;
    /* A look is a frame that has a table. */
    bool has_looked;                 /* since the start, or the latest outage */
    bool has_coasted;                /* since the latest look */
    double looked_at, between_looks; /* the time of that look, and since the one before */
    int count;                       /* places after these are free, as some of these may be */
    SgTarget targets[];
};

/* One try at pairing the tracks and the sightings that are still free. */
typedef struct Round {
    Group groups;
    Scores scores;
    double min_overlap;
    double padding; /* added on each side of both boxes, as a share of their size */
    bool is_last;   /* so no track of a box's own class wants it */
} Round;

typedef struct Update {
    SgTracker *tracker;
    const SgTrackerSettings *settings;
    const SgTrackerFrame *frame;
    bool is_first;   /* of the input, or after an outage */
    bool ends_pause; /* nobody has looked for unusually long */
    bool ends_rest;  /* and for so long that what was out of sight may be anywhere */
    double passed;   /* seconds for which the tracks have moved since the last look */
    double excused;  /* seconds since then that do not age them */
    SgBoxTree sighting_tree, guide_tree;
    SgMember *members;
    SgLeap *leaps;
    Round round;
} Update;

int sg_tracker_room(int most_sightings)
{
    return sg_max(2 * most_sightings, LEAST_ROOM);
}

size_t sg_tracker_bytes(int most_sightings)
{
    return sizeof(SgTracker) + (size_t)sg_tracker_room(most_sightings) * sizeof(SgTarget);
}

size_t sg_tracker_scratch_bytes(int most_sightings)
{
    const size_t room = (size_t)sg_tracker_room(most_sightings);
    return room * sizeof(SgLeap) +
           (room + (size_t)most_sightings) * (sizeof(SgMember) + sizeof(SgBranch) + sizeof(int));
}

static void lay_out_scratch(Update *update)
{
    const int most = update->frame->most_sightings, room = sg_tracker_room(most);
    update->leaps = update->frame->scratch;
    update->members = (SgMember *)(update->leaps + room);
    SgBranch *branches = (SgBranch *)(update->members + room + most);
    int *found = (int *)(branches + room + most);
    update->sighting_tree = (SgBoxTree){ .branches = branches, .found = found };
    update->guide_tree = (SgBoxTree){ .branches = branches + most, .found = found + most };
}

static double seconds_unseen(const SgTracker *tracker, const SgTarget *target)
{
    return tracker->clock.now - target->seen_at - target->excused;
}

static bool takes_part(const Update *update, int place)
{
    const SgTarget *target = &update->tracker->targets[place];
    const Group groups = update->round.groups;
    if (!target->sightings || !target->missed)
        return false;
    if (groups == GROUP_LEAPING)
        return update->leaps[place].landing.width > 0;
    if (groups == GROUP_MISLED)
        return target->sightings > 1 && target->missed <= 2;
    if (!target->id)
        return groups & GROUP_NEW;
    if (groups == GROUP_STILL)
        return sg_target_stood(target) > 0;
    if (groups == GROUP_PAUSED)
        return target->has_paused &&
               seconds_unseen(update->tracker, target) <= update->settings->max_age;
    if (target->missed == 1)
        return groups & GROUP_IN_SIGHT;
    return groups & GROUP_HIDDEN &&
           seconds_unseen(update->tracker, target) <= update->settings->max_age;
}

static SgBox expected_box(const Update *update, int place)
{
    const SgTarget *target = &update->tracker->targets[place];
    if (update->round.groups == GROUP_STILL)
        return target->rest;
    if (update->round.groups == GROUP_PAUSED)
        return target->box;
    if (update->round.groups == GROUP_LEAPING)
        return update->leaps[place].landing;
    return sg_motion_box(update->round.groups == GROUP_MISLED ? &target->wary : &target->motion);
}

static SgBox padded(SgBox box, double share)
{
    return sg_box_padded(box, share * box.width, share * box.height);
}

static double overlap_needed(const Update *update, const SgTarget *target,
                             const SgSighting *sighting)
{
    const SgSameClass same_class = update->settings->same_class;
    const double usual = update->round.min_overlap;
    if (same_class == SG_SAME_CLASS_NO || sg_target_is_often(target, sighting->kind))
        return usual;
    if (same_class == SG_SAME_CLASS_YES)
        return 1;
    return update->round.is_last && sg_likeness(target->box, sighting->box) >= OTHER_CLASS_LIKENESS
               ? usual
               : sg_greater(usual, OTHER_CLASS_OVERLAP);
}

static double gain_of(const Update *update, const SgTarget *target, SgBox expected,
                      const SgSighting *sighting)
{
    const Round *round = &update->round;
    const Scores scores =
        sighting->score >= update->settings->high_score ? SCORES_HIGH : SCORES_LOW;
    if (sighting->taken || !(scores & round->scores))
        return 0;
    const double needed = overlap_needed(update, target, sighting);
    const SgBox box = padded(sighting->box, round->padding);
    /* Of two boxes that fit a track alike, the surer one gets it. */
    const bool is_weighed =
        round->scores & SCORES_HIGH && sighting->score > 0 && sighting->score < 1;
    const double gain = (sg_overlap(padded(expected, round->padding), box) - needed) *
                        (is_weighed ? sighting->score : 1);
    if (round->groups != GROUP_STILL)
        return gain;
    /* Of two objects that have stood there, it is the later one. */
    return sg_shared_area(expected, box) >= WITHIN_REST * sg_box_area(box)
               ? gain / (1 + seconds_unseen(update->tracker, target))
               : 0;
}

static int list_choices(const void *context, int place, SgChoice choices[SG_MOST_CHOICES])
{
    const Update *update = context;
    if (!takes_part(update, place))
        return 0;
    const SgBox expected = expected_box(update, place);
    const SgBoxTree *tree = &update->sighting_tree;
    /* The tree's boxes are not padded, so this one is for both. */
    const int n_found = sg_box_tree_search(tree, padded(expected, 3 * update->round.padding));
    int count = 0;
    for (const int *index = tree->found; index < tree->found + n_found; index++) {
        const double gain = gain_of(update, &update->tracker->targets[place], expected,
                                    &update->frame->sightings[*index]);
        if (gain > 0 && count == SG_MOST_CHOICES)
            return -1;
        if (gain > 0)
            choices[count++] = (SgChoice){ *index, gain };
    }
    return count;
}

static SgTrackReport describe(const SgTracker *tracker, const SgTarget *target)
{
    const double now = tracker->clock.now;
    return (SgTrackReport){ .exists = true,
                            .place = (int)(target - tracker->targets),
                            .id = target->id,
                            .kind = sg_target_kind(target),
                            .box = target->box,
                            .from = target->from,
                            .from_seconds = now - target->from_at,
                            .age = sg_greater(now - target->born_at, 0) };
}

static void report(const Update *update, SgTarget *target, SgSighting *sighting)
{
    /* What is there in the first frame has had no chance to be seen before. */
    if (!target->id && (target->hits >= update->settings->min_hits || update->is_first)) {
        int32_t *last_id = update->frame->last_id;
        target->id = *last_id = *last_id % INT32_MAX + 1;
    }
    sighting->taken = true;
    sighting->track = describe(update->tracker, target);
    if (target->id) {
        target->from = target->box;
        target->from_at = target->seen_at;
    }
}

/* Two tracks of one box each were the same object, so the earlier takes the later's box. */
static SgTarget *join(const Update *update, SgTarget *earlier, SgTarget *later)
{
    earlier->missed = 1;
    sg_target_see(earlier, later->box, sg_target_kind(later), later->seen_at);
    sg_target_predict(earlier, update->passed);
    *later = (SgTarget){ 0 };
    return earlier;
}

static bool play(Update *update, Round round)
{
    SgTracker *tracker = update->tracker;
    update->round = round;
    if (!sg_assign(update->members, tracker->count, update->members + tracker->count,
                   update->frame->n_sightings, list_choices, update))
        return false;
    for (int i = 0; i < tracker->count; i++) {
        if (update->members[i].partner == SG_UNPAIRED)
            continue;
        SgTarget *target = &tracker->targets[i];
        SgTarget *earlier = round.groups == GROUP_LEAPING ? update->leaps[i].earlier : NULL;
        if (earlier && earlier->missed)
            target = join(update, earlier, target);
        if (round.groups == GROUP_STILL)
            target->motion = sg_motion_start(target->rest);
        if (round.groups == GROUP_PAUSED)
            target->motion = sg_motion_start(target->box);
        if (round.groups == GROUP_MISLED)
            target->motion = target->wary;
        SgSighting *sighting = &update->frame->sightings[update->members[i].partner];
        sg_target_see(target, sighting->box, sighting->kind, tracker->clock.now);
        report(update, target, sighting);
    }
    return true;
}

static bool play_leaps(Update *update)
{
    SgTracker *tracker = update->tracker;
    sg_leaps_find((SgLeapSearch){ tracker->targets, tracker->count, update->frame->sightings,
                                  &update->sighting_tree, update->guide_tree, update->passed },
                  update->leaps);
    return play(update, (Round){ GROUP_LEAPING, SCORES_HIGH,
                                 .min_overlap =
                                     sg_greater(update->settings->min_overlap, SG_LEAP_OVERLAP) });
}

static bool has_paused_tracks(const SgTracker *tracker)
{
    for (int i = 0; i < tracker->count; i++)
        if (tracker->targets[i].has_paused)
            return true;
    return false;
}

static bool may_have_twins(const Update *update)
{
    const SgSighting *sightings = update->frame->sightings;
    for (int i = 1; i < update->frame->n_sightings; i++)
        if (sightings[i].kind != sightings->kind)
            return update->settings->same_class != SG_SAME_CLASS_YES;
    return false;
}

/* A detector that suppresses each class apart may give an object a box for each. The surest is
 * enough. */
static bool drop_twins(const Update *update)
{
    SgSighting *sightings = update->frame->sightings;
    const SgBoxTree *tree = &update->sighting_tree;
    for (const SgSighting *each = sightings; each < sightings + update->frame->n_sightings;
         each++) {
        if (each->taken || each->score < update->settings->high_score)
            continue;
        int pile = 0;
        for (int i = sg_box_tree_search(tree, each->box); i--;) {
            SgSighting *other = &sightings[tree->found[i]];
            if (sg_overlap(each->box, other->box) < TWIN_OVERLAP)
                continue;
            pile++;
            other->taken |= other->kind != each->kind && other->score <= each->score;
        }
        if (pile > SG_MOST_CHOICES)
            return false;
    }
    return true;
}

/* One that was seen in the last frame stays, however slow the source is. */
static bool has_ended(const Update *update, const SgTarget *target)
{
    if (!target->id)
        return target->missed > 2;
    const double ages = sg_lesser(AGES_PER_SECOND * sg_target_stood(target), MOST_AGES);
    return target->missed > 1 && seconds_unseen(update->tracker, target) >
                                     update->settings->max_age * sg_greater(ages, 1);
}

/* Ends the tracks that are too old, and moves the rest to where they should be by now. */
static void advance(const Update *update)
{
    SgTracker *tracker = update->tracker;
    const int count = update->is_first ? 0 : tracker->count;
    tracker->count = 0;
    for (int i = 0; i < count; i++) {
        SgTarget *target = &tracker->targets[i];
        target->missed++;
        target->excused += update->excused;
        target->has_paused |= update->ends_pause;
        if (!target->sightings || has_ended(update, target) || (update->ends_rest && !target->id)) {
            *target = (SgTarget){ 0 };
            continue;
        }
        if (update->ends_rest && target->missed > 1)
            target->motion = target->wary = sg_motion_start(target->box);
        sg_target_predict(target, update->passed);
        tracker->count = i + 1;
    }
}

/* At most half of the tracks were seen in this frame, so there is always one to give up. */
static void give_up_stalest(SgTracker *tracker)
{
    int64_t most_missed = 0;
    for (int i = 0; i < tracker->count; i++)
        if (tracker->targets[i].missed > most_missed)
            most_missed = tracker->targets[i].missed;
    for (int i = 0; i < tracker->count; i++)
        if (tracker->targets[i].missed == most_missed)
            tracker->targets[i] = (SgTarget){ 0 };
}

/* No place before `place` is free. */
static int free_place(SgTracker *tracker, int place, int room)
{
    while (place < tracker->count && tracker->targets[place].sightings)
        place++;
    if (place < room) {
        tracker->count = sg_max(tracker->count, place + 1);
        return place;
    }
    give_up_stalest(tracker);
    return free_place(tracker, 0, room);
}

static void start_tracks(const Update *update)
{
    SgTracker *tracker = update->tracker;
    const SgTrackerFrame *frame = update->frame;
    for (int i = 0, place = 0; i < frame->n_sightings; i++) {
        SgSighting *each = &frame->sightings[i];
        if (each->taken || each->score < update->settings->start_score)
            continue;
        place = free_place(tracker, place, sg_tracker_room(frame->most_sightings));
        sg_target_start(&tracker->targets[place], each->box, each->kind, tracker->clock.now);
        report(update, &tracker->targets[place], each);
    }
}

/* Looks that come at a steady pace age a track as a slow source's frames do. A pause ages it no
 * more than the gap before it did. */
static void begin_look(Update *update)
{
    SgTracker *tracker = update->tracker;
    const SgClock *clock = &tracker->clock;
    const double max_age = update->settings->max_age;
    update->is_first =
        !sg_clock_advance(&tracker->clock, update->frame->job, max_age) || !tracker->has_looked;
    update->passed = clock->passed;
    const double since = update->is_first ? 0 : sg_greater(clock->now - tracker->looked_at, 0);
    if (tracker->has_coasted) {
        update->ends_pause = since > sg_lesser(max_age, 2 * tracker->between_looks);
        update->ends_rest =
            since > sg_greater(AGES_IN_A_REST * max_age, 2 * tracker->between_looks);
        update->passed = sg_lesser(since, sg_greater(max_age, clock->passed));
        update->excused =
            since - sg_lesser(update->passed, sg_greater(tracker->between_looks, clock->passed));
    }
    tracker->has_looked = true;
    tracker->has_coasted = false;
    tracker->looked_at = clock->now;
    tracker->between_looks = since;
}

bool sg_tracker_update(SgTracker *tracker, const SgTrackerSettings *settings,
                       const SgTrackerFrame *frame)
{
    Update update = { .tracker = tracker, .settings = settings, .frame = frame };
    begin_look(&update);
    lay_out_scratch(&update);
    for (int i = 0; i < frame->n_sightings; i++)
        if (!frame->sightings[i].taken)
            sg_box_tree_add(&update.sighting_tree, frame->sightings[i].box, i);
    sg_box_tree_build(&update.sighting_tree);
    advance(&update);

    const double overlap = settings->min_overlap, padding = sg_lesser(update.passed, 0.5);
    const bool paired =
        (!may_have_twins(&update) || drop_twins(&update)) &&
        play(&update,
             (Round){ GROUP_IN_SIGHT | GROUP_HIDDEN, SCORES_HIGH, .min_overlap = overlap }) &&
        (!has_paused_tracks(tracker) ||
         play(&update, (Round){ GROUP_PAUSED, SCORES_HIGH, .min_overlap = overlap })) &&
        /* A low score is often an object that is partly hidden, but it has to fit well. */
        play(&update,
             (Round){ GROUP_IN_SIGHT, SCORES_LOW, .min_overlap = sg_greater(overlap, 0.5) }) &&
        play(&update, (Round){ GROUP_STILL, SCORES_HIGH | SCORES_LOW, .min_overlap = overlap }) &&
        play_leaps(&update) &&
        play(&update, (Round){ GROUP_NEW, SCORES_HIGH, .min_overlap = overlap }) &&
        play(&update, (Round){ GROUP_MISLED, SCORES_HIGH, .min_overlap = overlap }) &&
        /* Padding catches what has turned between frames that are far apart. A hidden track would
         * take strangers. */
        play(&update,
             (Round){ GROUP_IN_SIGHT | GROUP_NEW, SCORES_HIGH, overlap, padding, .is_last = true });
    if (paired)
        start_tracks(&update);
    return paired;
}

bool sg_tracker_coast(SgTracker *tracker, const SgTrackerSettings *settings, const SgJob *job)
{
    tracker->has_looked &= sg_clock_advance(&tracker->clock, job, settings->max_age);
    tracker->has_coasted = true;
    return tracker->has_looked;
}

int sg_tracker_find_hidden(const SgTracker *tracker, const SgTrackerSettings *settings, int place)
{
    for (; place < tracker->count; place++) {
        const SgTarget *target = &tracker->targets[place];
        if (target->id && target->missed &&
            (target->missed == 1 || seconds_unseen(tracker, target) <= settings->max_age))
            return place;
    }
    return -1;
}

/* It goes on from the box that was seen and not from the filter's, so that it makes no jump. */
SgTrackReport sg_tracker_expect(const SgTracker *tracker, const SgTrackerSettings *settings,
                                int place)
{
    const SgTarget *target = &tracker->targets[place];
    SgTrackReport track = describe(tracker, target);
    track.from_seconds = sg_greater(track.from_seconds, 0);
    const double ticks = sg_lesser(track.from_seconds, settings->max_age) * SG_TICKS_PER_SECOND;
    track.box.x += target->motion.speed[0] * ticks;
    track.box.y += target->motion.speed[1] * ticks;
    return track;
}
