/* Follows a blob from frame to frame. It moves once it has travelled or grown steadily, and for as
 * long as it then stirs. */
#ifndef SG_KERNELS_MOVERS_TRAILS_H
#define SG_KERNELS_MOVERS_TRAILS_H

#include <math.h>

#include "kernels/movers/groups.h"

enum {
    LEAST_ADVANCES = 3,
    SHOWN_QUIET = 3 * SG_SECOND, /* a mover that has not stirred for this long has no row */
    KEPT_QUIET = 10 * SG_SECOND, /* and after this long, has to travel again */
    LONG_AGO = 60 * SG_SECOND,

    /* Percentages. */
    SWAYS = 60,
    LEAST_SHARPNESS = 15,
    USUAL_SHARPNESS = 30,
    NEAR_SHARPNESS = 50,
};

SG_INLINE int length_of(int x, int y)
{
    return (int)(sqrtf((float)x * (float)x + (float)y * (float)y) + 0.5F);
}

SG_INLINE int distance_of(SgCentre a, SgCentre b)
{
    return length_of(a.x - b.x, a.y - b.y);
}

SG_INLINE bool are_alike(int a, int b)
{
    return 8 * sg_min(a, b) >= 5 * sg_max(a, b);
}

SG_INLINE int later(int ticks, const SgMovers *args)
{
    return sg_min(ticks + args->ticks, LONG_AGO);
}

/* Intersection over union, in 128ths, after `b` has taken a step. */
SG_INLINE int overlap_of(SgEdges a, SgEdges b, int dx, int dy)
{
    const int shared = sg_max(sg_min(a.right, b.right + dx) - sg_max(a.left, b.left + dx), 0) *
                       sg_max(sg_min(a.bottom, b.bottom + dy) - sg_max(a.top, b.top + dy), 0);
    return shared ? sg_div_up(128 * shared,
                              width_of(a) * height_of(a) + width_of(b) * height_of(b) - shared)
                  : 0;
}

/* Above 0 if `now` may be what `before` has become, and above 128 if they overlap. Something fast
 * overlaps nothing at first, and has to have the same size. */
SG_INLINE int fit_of(const SgTrail *now, const SgTrail *before)
{
    const int overlap =
        sg_max(overlap_of(now->box, before->box, 0, 0),
               overlap_of(now->box, before->box, before->step.x / 16, before->step.y / 16));
    if (overlap)
        return 128 + overlap * (before->moves ? 3 : 1);
    const int reach = 2 * longer_side(now->box),
              distance = distance_of(now->centre, before->centre) / 16;
    return distance < reach && are_alike(width_of(now->box), width_of(before->box)) &&
                   are_alike(height_of(now->box), height_of(before->box))
               ? 128 - 127 * distance / reach
               : 0;
}

SG_INLINE SgTrail *forerunner_of(const SgTrail *now, SgTrail *trails, int count)
{
    SgTrail *best = NULL;
    for (int i = 0, best_fit = 0; i < count; i++) {
        const int fit = fit_of(now, &trails[i]);
        if (fit > best_fit)
            best_fit = fit, best = &trails[i];
    }
    return best;
}

SG_INLINE bool is_cut_across(const SgMovers *args, SgEdges box)
{
    return !box.left || box.right == args->mask.width;
}

SG_INLINE bool is_cut_down(const SgMovers *args, SgEdges box)
{
    return !box.top || box.bottom == args->mask.height;
}

/* How far a span has gone, from the moves of its ends. One end alone counts for little, since a
 * branch or a shadow does that, unless the other is out of the picture. */
SG_INLINE int shift_of(int first, int second, bool is_cut)
{
    const int most = sg_max(abs(first), abs(second));
    return sg_max(is_cut ? most / 2 : most / 4,
                  (int64_t)first * second > 0 ? sg_min(abs(first), abs(second)) : 0);
}

/* Whatever fades in or out grows or shrinks for a moment, so that counts only once it has lasted.
 */
SG_INLINE int progress_of(const SgMovers *args, const SgStretch *stretch, SgEdges to)
{
    const SgEdges from = stretch->first_box;
    const int across = shift_of(to.left - from.left, to.right - from.right,
                                is_cut_across(args, from) || is_cut_across(args, to)),
              down = shift_of(to.top - from.top, to.bottom - from.bottom,
                              is_cut_down(args, from) || is_cut_down(args, to));
    const int wider = width_of(to) - width_of(from), higher = height_of(to) - height_of(from);
    const int growth = (int64_t)wider * higher >= 0
                           ? sg_min(abs(wider + higher), 4 * sg_min(abs(wider), abs(higher)) + 2)
                           : 0;
    return sg_max(sg_max(across, down), stretch->ticks > 3 * SG_SECOND / 8 ? growth : 0);
}

SG_INLINE void start_stretch(SgTrail *trail)
{
    const SgStretch stretch = { trail->box, trail->centre, 0, 0, 0, 0, 0 };
    trail->stretch = stretch;
}

/* Returns whether the stretch is still steady: with no sudden turn, and not on its way back. */
SG_INLINE bool extend_stretch(SgTrail *trail, const SgTrail *before, const SgMovers *args)
{
    SgStretch *stretch = &trail->stretch;
    *stretch = before->stretch;
    const int progress = progress_of(args, stretch, trail->box),
              step = length_of(trail->step.x, trail->step.y);
    stretch->ticks = later(stretch->ticks + !stretch->ticks, args);
    const int net = distance_of(trail->centre, stretch->first_centre);
    stretch->wandered = sg_min(stretch->wandered + step, INT32_MAX / 2);
    stretch->reached = sg_max(stretch->reached, net);
    stretch->advances += progress > stretch->furthest;
    stretch->furthest = sg_max(stretch->furthest, progress);
    return 7 * stretch->reached <= 8 * (net + pixels_for(args, 24)) &&
           (!before->stretch.advances ||
            distance_of(trail->step, before->step) <= 7 * shorter_side(trail->box) + step / 3);
}

SG_INLINE SgTrail first_trail(const SgGroup *blob)
{
    SgTrail trail;
    memset(&trail, 0, sizeof(trail));
    trail.box = blob->box;
    trail.centre.x = (int)(16 * blob->sum_x / (uint64_t)blob->area);
    trail.centre.y = (int)(16 * blob->sum_y / (uint64_t)blob->area);
    trail.area = blob->area;
    /* The step across its outline, beside its contrast. */
    trail.sharpness = 100 * (blob->outline_step / sg_max(blob->outline, 1)) /
                      sg_div_up(blob->contrast, blob->area);
    trail.sway = 100 * blob->displaced / blob->area;
    start_stretch(&trail);
    return trail;
}

SG_INLINE bool is_small(const SgGroup *blob, const SgMovers *args)
{
    return blob->area < 3 * largest_speck(args);
}

/* Whether it looks as something does that is near the lens. */
SG_INLINE bool may_be_near(const SgGroup *blob, const SgMovers *args)
{
    return is_bright(blob) ||
           (is_small(blob, args) && 3 * shorter_side(blob->box) > 2 * longer_side(blob->box));
}

/* Glow, and what is too near the lens, are blurred. A large thing may be so too. */
SG_INLINE bool is_sharp(const SgTrail *trail, const SgGroup *blob, const SgMovers *args)
{
    const int needed = may_be_near(blob, args) ? NEAR_SHARPNESS : USUAL_SHARPNESS;
    return trail->sharpness >= sg_clamp(needed * pixels_for(args, 40) / shorter_side(trail->box),
                                        LEAST_SHARPNESS, needed);
}

/* Whether more of it stirs than of the picture at large, as in rain. A window has four times the
 * pixels of its tile. */
SG_INLINE bool stirs(const SgGroup *blob, const SgMovers *args)
{
    const int64_t usual =
        (int64_t)blob->area * args->memory->stirring / (args->mask.width * args->mask.height);
    return blob->stirring > 4 * (2 * usual + blob->area / 100 + 1);
}

/* An insect goes four times its length in a second, or more. Unlike a distant car, it soon turns.
 */
SG_INLINE bool darts(const SgTrail *trail, const SgGroup *blob, const SgMovers *args)
{
    return is_small(blob, args) && may_be_near(blob, args) &&
           (int64_t)trail->stretch.wandered * SG_SECOND >
               (int64_t)16 * 4 * longer_side(trail->box) * trail->stretch.ticks;
}

SG_INLINE bool is_straight(const SgTrail *trail)
{
    const int wandered = trail->stretch.wandered;
    return distance_of(trail->centre, trail->stretch.first_centre) >= wandered - wandered / 50 - 8;
}

/* The more it looks like something that goes nowhere, the further it has to go. */
SG_INLINE int way_needed(const SgTrail *trail, const SgGroup *blob, const SgMovers *args,
                         SgClutter clutter)
{
    const bool is_speck_like = blob->area < largest_speck(args) && !is_upright(blob->box);
    const int units = trail->sway > SWAYS              ? 36
                      : blob->unrest / 16 > blob->area ? 18
                      : is_speck_like                  ? 8
                                                       : 4;
    return pixels_for(args, units + (is_bright(blob) ? 8 * clutter.flake / 1024 : 0));
}

/* In the table's pixels. */
SG_INLINE int scaled_area(const SgMovers *args, int area)
{
    return (int)((int64_t)area * args->width * args->height /
                 (args->mask.width * args->mask.height));
}

SG_INLINE bool travels(const SgTrail *trail, const SgGroup *blob, const SgMovers *args,
                       SgClutter clutter)
{
    const SgStretch *stretch = &trail->stretch;
    return stretch->advances >= LEAST_ADVANCES - (stretch->ticks > SG_SECOND) &&
           stretch->furthest >= way_needed(trail, blob, args, clutter) &&
           is_sharp(trail, blob, args) &&
           (!darts(trail, blob, args) || stretch->ticks > 3 * SG_SECOND / 4) &&
           scaled_area(args, blob->area) >= args->min_area;
}

/* For what a mover has become. A part that has just split from one may instead be a leaf, an insect
 * or the mover's empty place, so it has to look like none of those, and to keep stirring. */
SG_INLINE bool still_moves(const SgTrail *trail, const SgGroup *blob, const SgMovers *args,
                           bool jumped)
{
    const bool sways = trail->sway > SWAYS;
    if (jumped && (sways || (is_bright(blob) &&
                             (!is_sharp(trail, blob, args) || blob->area < largest_speck(args)))))
        return false;
    return trail->sharpness >= LEAST_SHARPNESS &&
           trail->quiet < (trail->whole < SG_SECOND ? SG_SECOND / 5 : KEPT_QUIET) &&
           (!sways || trail->stuck < SG_SECOND / 2 || trail->stretch.ticks > SG_SECOND / 2);
}

/* Returns whether it has kept its size, or is coming into the picture. */
SG_INLINE bool take_over(SgTrail *trail, const SgTrail *before, const SgMovers *args)
{
    const bool same = are_alike(trail->area, before->area) ||
                      (trail->area > before->area &&
                       (is_cut_across(args, before->box) || is_cut_down(args, before->box)));
    if (same) {
        trail->sharpness = (trail->sharpness + 2 * before->sharpness) / 3;
        trail->sway = (trail->sway + 2 * before->sway) / 3;
    }
    if (same && !before->hidden) {
        trail->step.x = trail->centre.x - before->centre.x;
        trail->step.y = trail->centre.y - before->centre.y;
    } else if (before->moves) {
        trail->step = before->step;
    }
    return same;
}

/* `trails` are the last frame's. */
SG_INLINE SgTrail trail_of(const SgGroup *blob, SgTrail *trails, int count, const SgMovers *args,
                           SgClutter clutter)
{
    SgTrail trail = first_trail(blob);
    SgTrail *before = forerunner_of(&trail, trails, count);
    if (!before)
        return trail;
    before->continued = true;

    const bool same = take_over(&trail, before, args),
               steady = extend_stretch(&trail, before, args);
    const bool is_darting = darts(&trail, blob, args);
    /* Someone close to the camera changes shape too much for a steady stretch. */
    const bool is_close = blob->area > 10 * largest_speck(args) && !is_bright(blob);
    if ((!(same && steady) && !is_close) || (is_darting && !is_straight(&trail)))
        start_stretch(&trail);
    const bool travelled = travels(&trail, blob, args, clutter),
               jumped = (!same && trail.area < before->area) || before->hidden;
    trail.age = later(before->age, args);
    trail.quiet = stirs(blob, args) ? 0 : later(before->quiet, args);
    trail.stuck = travelled ? 0 : later(before->stuck, args);
    trail.whole = travelled ? LONG_AGO : jumped ? 0 : later(before->whole, args);
    trail.moves = travelled || (before->moves && !is_darting && fit_of(&trail, before) > 128 &&
                                still_moves(&trail, blob, args, jumped));
    if (travelled && !is_darting) {
        start_stretch(&trail);
        trail.stretch.ticks = 1;
    }
    return trail;
}

/* A mover that no blob has continued may be behind a post. Its box stretches the way that it went.
 */
SG_INLINE SgTrail hidden_trail(SgTrail trail, const SgMovers *args)
{
    const int dx = trail.step.x / 16, dy = trail.step.y / 16;
    trail.box.left = sg_max(trail.box.left + sg_min(dx, 0), 0);
    trail.box.top = sg_max(trail.box.top + sg_min(dy, 0), 0);
    trail.box.right = sg_min(trail.box.right + sg_max(dx, 0), args->mask.width);
    trail.box.bottom = sg_min(trail.box.bottom + sg_max(dy, 0), args->mask.height);
    trail.hidden += sg_max(args->ticks, 1);
    return trail;
}

#endif
