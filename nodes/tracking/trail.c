/* Only the depth is judged, so speed along the outline excuses no jump across it. */
#include "nodes/tracking/trail.h"

#include <math.h>
#include <string.h>

enum {
    HEADING_STEPS = 4
};

/* A jump is longer than this many usual steps, and than this share of the box. */
static const float USUAL_STEPS = 3.5F, SHARE_OF_SIZE = 0.5F;
/* Boxes that stay away for this many seconds are not odd: two at 10 frames a second, four at 30. */
static const float ODD_SECONDS = 0.09F;

/* Step n leads to print n. */
static float speed_of(const SgTrail *trail, int step)
{
    return (trail->prints[step].depth - trail->prints[step - 1].depth) /
           trail->prints[step].seconds;
}

static float seconds_of(const SgTrail *trail, int step)
{
    return trail->prints[step].seconds;
}

/* The lower median of the steps' magnitudes. */
static float usual(const SgTrail *trail, float (*measure)(const SgTrail *, int))
{
    float sorted[SG_TRAIL_LENGTH] = { 0 };
    for (int step = 1; step < trail->count; step++) {
        const float value = fabsf(measure(trail, step));
        int at = step - 1;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    return sorted[(trail->count - 2) / 2];
}

static bool is_jump(const SgTrail *trail, int from, int to)
{
    const SgFootprint a = trail->prints[from], b = trail->prints[to];
    /* A box is likelier to be odd if it changed size, so that much of the way counts twice. */
    const float way = b.depth - a.depth,
                growth = fmaxf(fabsf(b.width - a.width), fabsf(b.height - a.height)),
                length = fabsf(way) + fminf(growth, fabsf(way)),
                least = SHARE_OF_SIZE * fminf(sg_shorter_side(a), sg_shorter_side(b));
    if (length <= least)
        return false;
    float speed = usual(trail, speed_of), seconds = 0;
    /* Something that sets off or stops takes more than one step the same way. */
    if (from > 0)
        speed = fmaxf(speed, copysignf(1, way) * speed_of(trail, from));
    if (to + 1 < trail->count)
        speed = fmaxf(speed, copysignf(1, way) * speed_of(trail, to + 1));
    for (int step = from + 1; step <= to; step++)
        seconds += trail->prints[step].seconds;
    /* Over several frames, something may also have wandered. */
    return length > USUAL_STEPS * speed * seconds &&
           length > least * sqrtf(seconds / usual(trail, seconds_of));
}

/* The prints up to one, back to the latest jump. */
typedef struct Stretch {
    int first;
    bool is_odd;
} Stretch;

static Stretch stretch_to(const SgTrail *trail, int last)
{
    int first = last;
    float seconds = 0;
    for (; first > 0 && !is_jump(trail, first - 1, first); first--)
        seconds += trail->prints[first].seconds;
    return (Stretch){ first, first > 0 && seconds < ODD_SECONDS };
}

static void remove_prints(SgTrail *trail, int first, int end)
{
    for (int i = first; i < end; i++)
        trail->prints[end].seconds += trail->prints[i].seconds;
    memmove(trail->prints + first, trail->prints + end,
            (size_t)(trail->count - end) * sizeof(*trail->prints));
    trail->count -= end - first;
}

void sg_trail_add(SgTrail *trail, SgFootprint print)
{
    if (trail->count == SG_TRAIL_LENGTH)
        remove_prints(trail, 0, 1);
    const int last = trail->count++;
    trail->prints[last] = print;
    if (last < 2 || !is_jump(trail, last - 1, last))
        return;
    /* Back from odd boxes, it goes on as if they had been missed. */
    const Stretch before = stretch_to(trail, last - 1);
    if (before.is_odd && !is_jump(trail, before.first - 1, last))
        remove_prints(trail, before.first, last);
}

int sg_trail_believed(const SgTrail *trail)
{
    const Stretch stretch = stretch_to(trail, trail->count - 1);
    return stretch.is_odd ? 0 : trail->count - stretch.first;
}

bool sg_trail_is_sure(const SgTrail *trail)
{
    const int last = trail->count - 1;
    const bool inside = trail->prints[last].depth >= 0;
    if (last > 0 && (trail->prints[last - 1].depth >= 0) == inside)
        return true;
    for (int step = last; step > 0 && step > last - HEADING_STEPS; step--)
        if (inside ? speed_of(trail, step) <= 0 : speed_of(trail, step) >= 0)
            return false;
    return true;
}
