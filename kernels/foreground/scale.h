/* What is decided for the whole picture: the grid, and the levels that tell parts from ground. One
 * thread does each of these. */
#ifndef SG_KERNELS_SCALE_H
#define SG_KERNELS_SCALE_H

#include <math.h>

#include "kernels/foreground/foreground.h"

enum {
    LARGEST_CELL = 64, /* pixels */
    USUAL_RADIUS = 12, /* cells */
    LARGEST_RADIUS = 24,
};

SG_INLINE int reach_of(float radius, float share, int least)
{
    return sg_max((int)(radius * share + 0.5F), least);
}

/* For parts of this radius in pixels. */
SG_INLINE void set_grid(const SgForeground *args, int cell, float radius)
{
    SgFindings *found = args->found;
    found->cell = sg_clamp(cell, 1, LARGEST_CELL);
    found->across = sg_div_up(args->mask.width, found->cell);
    found->down = sg_div_up(args->mask.height, found->cell);
    const float cells = radius / (float)found->cell;
    found->radius = cells < LARGEST_RADIUS ? cells : LARGEST_RADIUS;
    found->reaches[SG_REACH_BLUR] = found->radius < 7 ? 1 : 2;
    found->reaches[SG_REACH_TOP] = reach_of(found->radius, 0.5F, 2);
    found->reaches[SG_REACH_CREASE] = reach_of(found->radius, 0.4F, 2);
    found->reaches[SG_REACH_FRINGE] = reach_of(found->radius, 0.13F, 0);
    found->reaches[SG_REACH_CORE] = reach_of(found->radius, 0.17F, 1);
    found->reaches[SG_REACH_SHADOW] = reach_of(found->radius, 0.8F, 2);
    found->area = found->outline = 0;
    memset(found->histogram, 0, sizeof(found->histogram));
}

SG_INLINE void start_grid(const SgForeground *args)
{
    const int cell = sg_clamp(sg_max(args->mask.width, args->mask.height) / 640, 1, 4);
    set_grid(args, cell, 5 * (float)cell);
    args->found->is_settled = false;
}

/* A disc's radius is twice its area over its outline, which is 4 / pi as long in steps. */
SG_INLINE void rescale_grid(const SgForeground *args)
{
    SgFindings *found = args->found;
    const int cell = found->cell, blur = found->reaches[SG_REACH_BLUR];
    const float measured = (float)(8 / M_PI) * (float)found->cell * (float)found->area /
                           (float)sg_max(found->outline, 1),
                radius = measured > 3 ? measured : 3;
    set_grid(args, (int)(radius / USUAL_RADIUS + 0.5F), radius);
    found->is_settled = found->cell == cell && found->reaches[SG_REACH_BLUR] == blur;
}

/* Of the distances [first, end): the one that so many quarters of them do not pass. It is `first`
 * if there are none. */
SG_ROUTINE int quartile(const int *histogram, int first, int end, int quarters)
{
    int count = 0;
    ROLLED
    for (int i = first; i < end; i++)
        count += histogram[i];
    for (int left = count / 4 * quarters; left && (left -= histogram[first]) > 0;)
        first++;
    return first;
}

/* Otsu's level for the roots of the distances, which keeps a few strong parts from hiding the faint
 * ones. */
SG_INLINE int otsu_of_roots(const int *histogram)
{
    double count = 0, sum = 0, count_below = 0, sum_below = 0, best = 0;
    ROLLED
    for (int i = 0; i < 256; i++)
        count += histogram[i], sum += histogram[i] * (double)__builtin_sqrtf((float)i);
    int level = 0;
    ROLLED
    for (int i = 0; i < 255; i++) {
        count_below += histogram[i];
        sum_below += histogram[i] * (double)__builtin_sqrtf((float)i);
        const double apart = sum * count_below - sum_below * count,
                     sizes = count_below * (count - count_below);
        if (sizes > 0 && apart * apart / sizes > best)
            best = apart * apart / sizes, level = i;
    }
    return level;
}

SG_INLINE int halfway(int noise, int top)
{
    return noise + (top - noise) * 15 / 32;
}

/* `noise` is the ground's own distance. No part is below `least`, the outline of most is at
 * `usual`, and each has to pass `sure` somewhere. */
SG_INLINE void choose_levels(const SgForeground *args)
{
    SgFindings *found = args->found;
    const int *histogram = found->histogram;
    int level = sg_max(otsu_of_roots(histogram), args->min_contrast), noise = 0, spread = 0;
    /* With few parts or none, Otsu's level lies within the ground's own grain. */
    ROLLED
    for (int round = 0; round < 3; round++) {
        noise = quartile(histogram, 0, level + 1, 2);
        spread = quartile(histogram, 0, level + 1, 3) - quartile(histogram, 0, level + 1, 1) + 1;
        level = sg_clamp(noise + 2 * spread, level, 254);
    }
    found->noise = noise;
    found->least = noise + (level - noise) * 3 / 4;
    found->usual = sg_max(level, halfway(noise, quartile(histogram, level + 1, 256, 2)));
    found->sure = sg_max(level, noise + spread * 13 / 2);
}

#endif
