/* Finds the field: the convex piece of the picture in which there is ground, and so may be parts.
 * If most of what is not ground is one convex thing, that is a dish, and the ground is in there. */
#ifndef SG_KERNELS_FIELD_H
#define SG_KERNELS_FIELD_H

#include "kernels/foreground/ground.h"

TEAMWORK float along_facet(const Survey *survey, int facet, float x, float y)
{
    return survey->directions[facet][0] * x + survey->directions[facet][1] * y;
}

/* Around the ground, from the picture's centre. With no ground to speak of, it is around all. */
TEAMWORK_APART void wrap_ground(Survey *survey)
{
    TEAM_FOR (spot, SPOTS)
        survey->fresh[spot] = is_amid(survey, spot, IS_GROUND, true);
    team_wait();
    TEAM_FOR (facet, FACETS) {
        float furthest = -SIDE;
        ROLLED
        for (int y = 0; y < SIDE; y++) {
            const bool rightward = survey->directions[facet][0] > 0;
            int x = rightward ? SIDE - 1 : 0;
            while (x >= 0 && x < SIDE && !survey->fresh[y * SIDE + x])
                x += rightward ? -1 : 1;
            const float reach = along_facet(survey, facet, (float)x - (SIDE - 1) / 2.0F,
                                            (float)y - (SIDE - 1) / 2.0F);
            furthest = x >= 0 && x < SIDE && reach > furthest ? reach : furthest;
        }
        survey->hull[facet] = furthest > -SIDE ? furthest : SIDE;
    }
    team_wait();
}

/* Of `count` pixels or spots in the row `y` of `rows`: those that are `inset` spots within the
 * hull. With `spills`, a facet at the picture's edge holds nothing back. */
TEAMWORK_APART SgStretch within_hull(const Survey *survey, int y, int rows, int count, float inset,
                                     bool spills)
{
    const float v = ((float)y + 0.5F) * SIDE / (float)rows - SIDE / 2.0F;
    float left = -SIDE / 2.0F, right = SIDE / 2.0F;
    ROLLED
    for (int facet = 0; facet < FACETS; facet++) {
        const float cos = survey->directions[facet][0], sin = survey->directions[facet][1],
                    room = survey->hull[facet] - inset - sin * v;
        if (spills && survey->hull[facet] > (fabsf(cos) + fabsf(sin)) * (SIDE - 1) / 2 - 1.5F)
            continue;
        if (fabsf(cos) < 0.01F)
            right = room < 0 ? -SIDE / 2.0F : right;
        else if (cos > 0)
            right = room / cos < right ? room / cos : right;
        else
            left = room / cos > left ? room / cos : left;
    }
    const float scale = (float)count / SIDE;
    const int first = sg_min((int)((left + SIDE / 2.0F) * scale + 0.5F), count);
    const SgStretch within = { first, sg_clamp((int)((right + SIDE / 2.0F) * scale + 0.5F), first,
                                               count) };
    return within;
}

/* Of the spots that are `inset` within the hull. */
typedef struct Census {
    int spots, ground, outside;
} Census;

TEAMWORK_APART Census count_within(const Survey *survey, float inset)
{
    int counts[3] = { 0, 0, 0 };
    TEAM_FOR (y, SIDE) {
        const SgStretch row = within_hull(survey, y, SIDE, SIDE, inset, false);
        for (int spot = y * SIDE + row.first; spot < y * SIDE + row.end; spot++) {
            counts[0]++;
            counts[1] += !!(survey->marks[spot] & IS_GROUND);
            counts[2] += !!(survey->marks[spot] & IS_OUTSIDE);
        }
    }
    TEAM_COMBINE(counts, TEAM_SUM);
    const Census census = { counts[0], counts[1], counts[2] };
    return census;
}

/* A little that is outside the ground's hull is a part in a corner, and more is a table's edge or
 * the like. */
TEAMWORK void spare_corners(Survey *survey)
{
    const int outside = SPOTS - count_within(survey, -0.5F).spots;
    TEAM_FOR (facet, outside < SPOTS / 32 ? FACETS : 0)
        survey->hull[facet] = SIDE;
    team_wait();
}

/* A heap of parts has a ragged outline, so the first ground shows just within its hull. One large
 * part does not, but it has nothing on it. */
TEAMWORK bool is_dish(const Survey *survey)
{
    const Census all = count_within(survey, 0), outer = count_within(survey, 1),
                 inner = count_within(survey, 3);
    const bool is_laden = inner.spots - inner.ground > 2 && all.spots > SPOTS / 4;
    return (is_laden || all.spots > SPOTS * 9 / 20) && all.ground > all.spots / 2 &&
           outer.outside - inner.outside < (outer.spots - inner.spots) / 25;
}

TEAMWORK_APART void adopt_ground(const Survey *survey, const SgForeground *args, float inset)
{
    TEAM_FOR (knot, KNOTS * KNOTS)
        for (int c = 0; c < 3; c++)
            args->found->ground[knot / KNOTS][knot % KNOTS][c] =
                survey->surface.knots[knot / KNOTS][knot % KNOTS][c];
    TEAM_FOR (y, args->rgb.height)
        args->field[y] = within_hull(survey, y, args->rgb.height, args->rgb.width, inset, true);
    team_wait();
}

TEAMWORK void survey_picture(Survey *survey, const SgForeground *args)
{
    take_spots(survey, args->rgb);
    grow_ground(survey);
    wrap_ground(survey);
    spare_corners(survey);
    adopt_ground(survey, args, 0.5F);

    int others[1] = { 0 };
    TEAM_FOR (spot, SPOTS)
        others[0] += survey->fresh[spot] = is_amid(survey, spot, IS_GROUND, false);
    TEAM_COMBINE(others, TEAM_SUM);
    if (others[0] < SPOTS / 4)
        return;
    TEAM_FOR (spot, SPOTS)
        survey->marks[spot] = survey->marks[spot] & IS_GROUND ? IS_OUTSIDE
                              : survey->fresh[spot]           ? IS_SEED
                                                              : 0;
    team_wait();
    grow_ground(survey);
    wrap_ground(survey);
    if (is_dish(survey))
        adopt_ground(survey, args, 1);
}

#endif
