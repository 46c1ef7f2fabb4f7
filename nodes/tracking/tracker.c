/* Only + - * and / are used, each rounded once, so every processor gives the same tracks. */
#include "nodes/tracking/tracker.h"

#include "nodes/tracking/assignment.h"
#include "nodes/tracking/motion.h"

enum {
    LEAST_ROOM = 1024
};

typedef enum Stage {
    STAGE_NEW = 1 << 0,      /* it has no id yet */
    STAGE_IN_SIGHT = 1 << 1, /* it was seen in the last frame */
    STAGE_HIDDEN = 1 << 2,
} Stage;

typedef struct Track {
    SgMotion motion;
    double seen_at;
    Stage stage;
    int32_t id, kind;
    int hits;  /* sightings so far, while it is new */
    bool seen; /* in this frame */
} Track;

struct SgTracker {
    bool started;
    double time;
    int count;
    Track tracks[]; /* oldest first */
};

/* One try at pairing the tracks and the sightings that are still free. */
typedef struct Round {
    unsigned stages;
    bool high; /* which sightings: those from high_score up, or those below it */
    double min_overlap;
    double padding; /* added on each side of both boxes, as a share of their size */
} Round;

typedef struct Entrant {
    double left, top, right, bottom, weight;
    int32_t kind;
    int index;
} Entrant;

typedef struct Contest {
    Entrant *tracks, *sightings;
    double min_overlap;
} Contest;

typedef struct Update {
    SgTracker *tracker;
    const SgTrackerSettings *settings;
    const SgTrackerFrame *frame;
} Update;

static int room_for(int most_sightings)
{
    return sg_max(2 * most_sightings, LEAST_ROOM);
}

size_t sg_tracker_bytes(int most_sightings)
{
    return sizeof(SgTracker) + (size_t)room_for(most_sightings) * sizeof(Track);
}

size_t sg_tracker_scratch_bytes(int most_sightings)
{
    return (size_t)(room_for(most_sightings) + most_sightings) *
           (sizeof(Entrant) + sizeof(SgMember));
}

static Entrant entrant_of(SgBox box, double padding, double weight, int32_t kind, int index)
{
    const double across = box.width * padding, down = box.height * padding;
    return (Entrant){
        box.x - across, box.y - down, box.x + box.width + across, box.y + box.height + down, weight,
        kind,           index
    };
}

static double shared_length(double a_start, double a_end, double b_start, double b_end)
{
    return (a_end < b_end ? a_end : b_end) - (a_start > b_start ? a_start : b_start);
}

static double area_of(const Entrant *entrant)
{
    return (entrant->right - entrant->left) * (entrant->bottom - entrant->top);
}

static double gain_of(const void *context, int track, int sighting)
{
    const Contest *contest = context;
    const Entrant *a = &contest->tracks[track], *b = &contest->sightings[sighting];
    const double width = shared_length(a->left, a->right, b->left, b->right),
                 height = shared_length(a->top, a->bottom, b->top, b->bottom);
    if (width <= 0 || height <= 0 || a->kind != b->kind)
        return 0;
    const double shared = width * height, overlap = shared / (area_of(a) + area_of(b) - shared);
    return (overlap - contest->min_overlap) * b->weight;
}

static void take(const Update *update, Track *track, SgSighting *sighting)
{
    track->seen = sighting->taken = true;
    track->seen_at = update->frame->time;
    track->kind = sighting->kind;
    /* What is there in the first frame has had no chance to be seen before. */
    if (!track->id && (++track->hits >= update->settings->min_hits || !update->tracker->started)) {
        int32_t *last_id = update->frame->last_id;
        track->id = *last_id = *last_id % INT32_MAX + 1;
    }
    sighting->id = track->id;
}

static bool play(const Update *update, Round round)
{
    const SgTrackerFrame *frame = update->frame;
    const SgTrackerSettings *settings = update->settings;
    Track *tracks = update->tracker->tracks;
    Contest contest = { .tracks = frame->scratch, .min_overlap = round.min_overlap };
    int n_tracks = 0, n_sightings = 0;
    for (int i = 0; i < update->tracker->count; i++)
        if (!tracks[i].seen && tracks[i].stage & round.stages)
            contest.tracks[n_tracks++] = entrant_of(sg_motion_box(&tracks[i].motion), round.padding,
                                                    1, settings->same_class * tracks[i].kind, i);
    contest.sightings = contest.tracks + n_tracks;
    for (int i = 0; i < frame->n_sightings; i++) {
        const SgSighting *each = &frame->sightings[i];
        /* Of two boxes that fit a track alike, the surer one gets it. */
        const double weight = round.high && each->score > 0 && each->score < 1 ? each->score : 1;
        if (!each->taken && (each->score >= settings->high_score) == round.high)
            contest.sightings[n_sightings++] =
                entrant_of(each->box, round.padding, weight, settings->same_class * each->kind, i);
    }
    SgMember *members = (SgMember *)(contest.sightings + n_sightings);
    if (!sg_assign(members, n_tracks, members + n_tracks, n_sightings, gain_of, &contest))
        return false;
    for (int i = 0; i < n_tracks; i++) {
        if (members[i].partner == SG_UNPAIRED)
            continue;
        Track *track = &tracks[contest.tracks[i].index];
        SgSighting *sighting = &frame->sightings[contest.sightings[members[i].partner].index];
        sg_motion_correct(&track->motion, sighting->box);
        take(update, track, sighting);
    }
    return true;
}

/* Ends the tracks that are too old, and moves the rest to where they should be by now. One that was
 * seen in the last frame stays, however long ago that was. */
static void advance(const Update *update, double passed)
{
    SgTracker *tracker = update->tracker;
    const double now = update->frame->time;
    int kept = 0;
    for (int i = 0; i < tracker->count; i++) {
        Track track = tracker->tracks[i];
        /* A program's own times may go back, which must not keep a track for ever. */
        track.seen_at = track.seen_at < now ? track.seen_at : now;
        if (!track.seen && (!track.id || now - track.seen_at > update->settings->max_age))
            continue;
        track.stage = !track.id ? STAGE_NEW : track.seen ? STAGE_IN_SIGHT : STAGE_HIDDEN;
        sg_motion_predict(&track.motion, passed, track.seen);
        track.seen = false;
        tracker->tracks[kept++] = track;
    }
    tracker->count = kept;
    tracker->time = now;
}

/* At most half of the tracks were seen in this frame, so there is always one to give up. */
static void give_up_stalest(SgTracker *tracker)
{
    Track *const end = tracker->tracks + tracker->count;
    Track *stalest = tracker->tracks;
    for (Track *track = stalest; track < end; track++)
        if (!track->seen && (stalest->seen || track->seen_at < stalest->seen_at))
            stalest = track;
    memmove(stalest, stalest + 1, (size_t)(end - stalest - 1) * sizeof(Track));
    tracker->count--;
}

static void start_tracks(const Update *update)
{
    SgTracker *tracker = update->tracker;
    const SgTrackerFrame *frame = update->frame;
    for (SgSighting *each = frame->sightings; each < frame->sightings + frame->n_sightings;
         each++) {
        if (each->taken || each->score < update->settings->start_score)
            continue;
        if (tracker->count == room_for(frame->most_sightings))
            give_up_stalest(tracker);
        Track *track = &tracker->tracks[tracker->count++];
        *track = (Track){ .motion = sg_motion_start(each->box) };
        take(update, track, each);
    }
}

bool sg_tracker_update(SgTracker *tracker, const SgTrackerSettings *settings,
                       const SgTrackerFrame *frame)
{
    const Update update = { tracker, settings, frame };
    const double overlap = settings->min_overlap,
                 passed = frame->time > tracker->time ? frame->time - tracker->time : 0;
    const Round rounds[] = {
        { STAGE_IN_SIGHT | STAGE_HIDDEN, true, overlap, 0 },
        /* A low score is often an object that is partly hidden, but it has to fit well. */
        { STAGE_IN_SIGHT, false, overlap > 0.5 ? overlap : 0.5, 0 },
        { STAGE_NEW, true, overlap, 0 },
        /* Padding catches what may have gone far: a track that has turned between frames that are
         * far apart, or one whose speed is not known yet. A hidden one would take strangers. */
        { STAGE_IN_SIGHT, true, overlap, passed < 0.5 ? passed : 0.5 },
        { STAGE_NEW, true, overlap, 0.5 },
    };
    advance(&update, passed);
    for (int i = 0; i < SG_COUNT(rounds); i++)
        if (!play(&update, rounds[i]))
            return false;
    start_tracks(&update);
    tracker->started = true;
    return true;
}
