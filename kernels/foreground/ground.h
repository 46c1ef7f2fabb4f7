/* Finds the ground, from a few thousand spots of the picture. One team does it all.
 *
 * Light changes gently and parts have edges, so the ground is what can be reached from the
 * picture's rim by small steps of colour. A smooth surface is fitted to that, and then to whatever
 * lies near the surface. If most of the rest is one convex thing, that is a dish, and the ground.
 */
#ifndef SG_KERNELS_GROUND_H
#define SG_KERNELS_GROUND_H

#include "kernels/angles.h"
#include "kernels/foreground/foreground.h"
#include "kernels/team.h"

enum {
    KNOTS = SG_GROUND_KNOTS,
    SPOTS_A_KNOT = 4, /* along each side */
    SIDE = KNOTS * SPOTS_A_KNOT,
    SPOTS = SIDE * SIDE,
    RIM = 3,      /* spots */
    FACETS = 128, /* of a hull */
    QUARTERS = 4  /* to a level, in a spot's distance */
};

/* What is known of a spot. */
enum {
    IS_SEED = 1 << 0,
    IS_GROUND = 1 << 1,
    IS_OUTSIDE = 1 << 2, /* the first ground, while a dish is looked for */
    IS_OTHER = 1 << 3,   /* than the first flood reached */
};

typedef struct Surface {
    float knots[KNOTS][KNOTS][3];
} Surface;

typedef struct Survey {
    uint8_t colours[SPOTS][3], distances[SPOTS], marks[SPOTS], fresh[SPOTS];
    Surface surface;
    float sums[2][KNOTS * KNOTS][4];
    int histogram[256];
    /* A convex outline: how far the centres of its spots reach in each direction. */
    float hull[FACETS], directions[FACETS][2];
} Survey;

/* Of a difference in red, green and blue. It is in levels of lightness, as Lab has them around a
 * middle gray, but a change of colour counts 2.5 times, since shadows leave that alone. */
SG_INLINE float colour_distance(float red, float green, float blue)
{
    const float redder = red - green, bluer = blue - green,
                l = green + 0.22F * redder + 0.07F * bluer, a = redder + 0.4F * bluer,
                b = 0.35F * redder - 1.35F * bluer;
    return __builtin_sqrtf(l * l + a * a + b * b);
}

/* The first of the two knots that give the ground at this one of `count` pixels or spots. */
SG_INLINE int knot_before(int index, int count)
{
    return sg_clamp(((2 * index + 1) * KNOTS - count) / (2 * count), 0, KNOTS - 2);
}

/* The way from that knot to the next. Near the picture's edge it is below 0 or above 1. */
SG_INLINE float way_from(int knot, int index, int count)
{
    return ((float)index + 0.5F) * ((float)KNOTS / (float)count) - ((float)knot + 0.5F);
}

SG_INLINE float between(float from, float to, float way)
{
    return from + (to - from) * way;
}

/* The ground's colours where a row passes one knot's column and the next. */
typedef struct Ramp {
    float from[3], to[3];
} Ramp;

SG_INLINE Ramp ramp_at(const float (*knots)[KNOTS][3], int column, int y, int height)
{
    const int row = knot_before(y, height);
    const float way = way_from(row, y, height);
    Ramp ramp;
    for (int i = 0; i < 3; i++) {
        ramp.from[i] = between(knots[row][column][i], knots[row + 1][column][i], way);
        ramp.to[i] = between(knots[row][column + 1][i], knots[row + 1][column + 1][i], way);
    }
    return ramp;
}

SG_INLINE float off_ramp(const Ramp *ramp, const uint8_t *rgb, int channel, float way)
{
    return (float)rgb[channel] - between(ramp->from[channel], ramp->to[channel], way);
}

SG_INLINE uint8_t distance_from(const Ramp *ramp, const uint8_t *rgb, float way, float unit)
{
    const float distance = colour_distance(off_ramp(ramp, rgb, 0, way), off_ramp(ramp, rgb, 1, way),
                                           off_ramp(ramp, rgb, 2, way));
    return (uint8_t)sg_min((int)(distance * unit + 0.5F), 255);
}

TEAMWORK void take_spots(Survey *survey, SgPlane rgb)
{
    TEAM_FOR (spot, SPOTS) {
        const int x = (spot % SIDE * 2 + 1) * rgb.width / (2 * SIDE),
                  y = (spot / SIDE * 2 + 1) * rgb.height / (2 * SIDE);
        int sums[3] = { 4, 4, 4 };
        ROLLED
        for (int i = 0; i < 9; i++) {
            const uint8_t *pixel = sg_plane_row(rgb, sg_clamp(y + i / 3 - 1, 0, rgb.height - 1)) +
                                   3 * sg_clamp(x + i % 3 - 1, 0, rgb.width - 1);
            sums[0] += pixel[0], sums[1] += pixel[1], sums[2] += pixel[2];
        }
        for (int i = 0; i < 3; i++)
            survey->colours[spot][i] = (uint8_t)(sums[i] / 9);
        const int inward = sg_min(spot % SIDE, spot / SIDE),
                  outward = sg_max(spot % SIDE, spot / SIDE);
        survey->marks[spot] = inward < RIM || outward >= SIDE - RIM ? IS_SEED : 0;
    }
    TEAM_FOR (facet, FACETS) {
        const SgSpin spin = sg_spin_by(2 * M_PI * facet / FACETS - M_PI);
        survey->directions[facet][0] = (float)spin.cos;
        survey->directions[facet][1] = (float)spin.sin;
    }
    team_wait();
}

/* The value that this share of the spots with the mark, or of all, do not pass. */
TEAMWORK_APART int rank_of(Survey *survey, const uint8_t *values, int step, int mark, float share)
{
    TEAM_FOR (i, 256)
        survey->histogram[i] = 0;
    team_wait();
    int count[1] = { 0 }, value = 0;
    TEAM_FOR (spot, SPOTS)
        if ((survey->marks[spot] & mark) == mark)
            team_add(&survey->histogram[values[spot * step]], 1), count[0]++;
    TEAM_COMBINE(count, TEAM_SUM);
    team_wait();
    for (int left = (int)((float)count[0] * share);
         value < 255 && (left -= survey->histogram[value]) >= 0;)
        value++;
    team_wait();
    return value;
}

/* Whether a spot and most of its neighbours have the mark, or else lack it. */
TEAMWORK_APART bool is_amid(const Survey *survey, int spot, int mark, bool has)
{
    int count = 0;
    for (int i = 0; i < 9; i++)
        count += !(survey->marks[sg_clamp(spot / SIDE + i / 3 - 1, 0, SIDE - 1) * SIDE +
                                 sg_clamp(spot % SIDE + i % 3 - 1, 0, SIDE - 1)] &
                   mark) != has;
    return count > 5 && !(survey->marks[spot] & mark) != has;
}

TEAMWORK_APART void measure_spots(Survey *survey)
{
    TEAM_FOR (spot, SPOTS) {
        const int column = knot_before(spot % SIDE, SIDE);
        const Surface *surface = &survey->surface;
        const Ramp ramp = ramp_at(surface->knots, column, spot / SIDE, SIDE);
        survey->distances[spot] = distance_from(&ramp, survey->colours[spot],
                                                way_from(column, spot % SIDE, SIDE), QUARTERS);
    }
    team_wait();
}

TEAMWORK int step_between(const Survey *survey, int spot, int other)
{
    const uint8_t *a = survey->colours[spot], *b = survey->colours[other];
    const float step =
        colour_distance((float)(a[0] - b[0]), (float)(a[1] - b[1]), (float)(a[2] - b[2]));
    return sg_min((int)(step * QUARTERS), 255);
}

/* Spreads the ground along rows and columns, both ways, until it gets no further. */
TEAMWORK void flood(Survey *survey)
{
    TEAM_FOR (spot, SPOTS)
        survey->fresh[spot] = (uint8_t)step_between(survey, spot, spot ^ (spot & 2 ? 1 : SIDE));
    team_wait();
    /* A rim that is burnt out or filled in tells nothing of the ground's grain. */
    const int on_rim = rank_of(survey, survey->fresh, 1, IS_SEED, 0.5F),
              usual = on_rim ? on_rim
                             : sg_min(rank_of(survey, survey->fresh, 1, 0, 0.75F), 3 * QUARTERS),
              longest = sg_max(usual * 5 / 2, 3 * QUARTERS);
    for (int spread[1] = { 1 }; spread[0];) {
        spread[0] = 0;
        ROLLED
        for (int way = 0; way < 4; way++) {
            const int along = way % 2 ? SIDE : 1, step = way < 2 ? along : -along;
            TEAM_FOR (line, SIDE) {
                int spot = line * (SIDE + 1 - along) + (step < 0 ? (SIDE - 1) * along : 0);
                ROLLED
                for (int left = SIDE - 1; left--; spot += step)
                    if (survey->marks[spot] & IS_GROUND &&
                        !(survey->marks[spot + step] & (IS_GROUND | IS_OUTSIDE)) &&
                        step_between(survey, spot, spot + step) <= longest)
                        survey->marks[spot + step] |= IS_GROUND, spread[0] = 1;
            }
            team_wait();
        }
        TEAM_COMBINE(spread, TEAM_OR);
    }
}

/* Sums, around each knot, how far the ground's spots are off the surface. A lone spot may be a
 * part's, and counts for little. */
TEAMWORK void sum_errors(Survey *survey)
{
    TEAM_FOR (knot, KNOTS * KNOTS) {
        float sums[4] = { 0, 0, 0, 0 };
        ROLLED
        for (int i = 0; i < SPOTS_A_KNOT * SPOTS_A_KNOT; i++) {
            const int x = knot % KNOTS * SPOTS_A_KNOT + i % SPOTS_A_KNOT,
                      y = knot / KNOTS * SPOTS_A_KNOT + i / SPOTS_A_KNOT, spot = y * SIDE + x;
            if (!(survey->marks[spot] & IS_GROUND))
                continue;
            const int column = knot_before(x, SIDE);
            const Surface *surface = &survey->surface;
            const Ramp ramp = ramp_at(surface->knots, column, y, SIDE);
            const float weight = is_amid(survey, spot, IS_GROUND, true) ? 20 : 1;
            for (int c = 0; c < 3; c++)
                sums[c] +=
                    weight * off_ramp(&ramp, survey->colours[spot], c, way_from(column, x, SIDE));
            sums[3] += weight;
        }
        for (int c = 0; c < 4; c++)
            survey->sums[0][knot][c] = sums[c];
    }
    team_wait();
}

/* Moves each knot by the mean error around it. The weights never reach 0, so a knot under a large
 * part follows the nearest ground. */
TEAMWORK void fit_surface(Survey *survey)
{
    sum_errors(survey);
    ROLLED
    for (int axis = 0; axis < 2; axis++) {
        TEAM_FOR (knot, KNOTS * KNOTS) {
            const int line = knot / KNOTS, at = knot % KNOTS;
            float sums[4] = { 0, 0, 0, 0 };
            ROLLED
            for (int i = 0; i < KNOTS; i++) {
                const float fall = 1 + 0.25F * (float)((i - at) * (i - at)),
                            weight = 1 / (fall * fall * fall);
                for (int c = 0; c < 4; c++)
                    sums[c] += weight * survey->sums[axis][line * KNOTS + i][c];
            }
            for (int c = 0; c < 4; c++)
                survey->sums[!axis][at * KNOTS + line][c] = sums[c];
        }
        team_wait();
    }
    TEAM_FOR (knot, KNOTS * KNOTS) {
        const float *sums = survey->sums[0][knot];
        for (int c = 0; c < 3; c++)
            survey->surface.knots[knot / KNOTS][knot % KNOTS][c] += sums[c] / sums[3];
    }
    team_wait();
}

/* The ground becomes the spots within `limit` of the surface, of those with the mark or of all. */
TEAMWORK void mark_ground(Survey *survey, int limit, int mark)
{
    TEAM_FOR (spot, SPOTS) {
        const int marks = survey->marks[spot] & ~IS_GROUND;
        const bool is_near =
            survey->distances[spot] <= limit && (marks & (mark | IS_OUTSIDE)) == mark;
        survey->marks[spot] = (uint8_t)(marks | (is_near ? IS_GROUND : 0));
    }
    team_wait();
}

/* Starts the ground as the seeds' commonest colour, and those seeds that are nearest to it. */
TEAMWORK void find_commonest(Survey *survey)
{
    ROLLED
    for (int round = 0; round < 3; round++) {
        ROLLED
        for (int c = 0; c < 3; c++) {
            const int median =
                rank_of(survey, &survey->colours[0][0] + c, 3, round ? IS_GROUND : IS_SEED, 0.5F);
            TEAM_FOR (knot, KNOTS * KNOTS)
                survey->surface.knots[knot / KNOTS][knot % KNOTS][c] = (float)median;
        }
        team_wait();
        measure_spots(survey);
        const float share = round < 2 ? 0.5F : 0.3F;
        mark_ground(survey, rank_of(survey, survey->distances, 1, IS_SEED, share), IS_SEED);
    }
}

/* Parts may wall off a piece of the rim whose light is different. It is still far nearer to the
 * ground's colour than they are. */
TEAMWORK void add_cut_off_ground(Survey *survey)
{
    TEAM_FOR (spot, SPOTS)
        survey->marks[spot] |= survey->marks[spot] & (IS_GROUND | IS_OUTSIDE) ? 0 : IS_OTHER;
    team_wait();
    const int limit = rank_of(survey, survey->distances, 1, IS_OTHER, 0.5F) / 3;
    TEAM_FOR (spot, SPOTS)
        if (survey->marks[spot] & IS_SEED && survey->distances[spot] < limit)
            survey->marks[spot] |= IS_GROUND;
    team_wait();
}

TEAMWORK_APART void grow_ground(Survey *survey)
{
    enum {
        ROUNDS_A_FLOOD = 2,
        ROUNDS = 10
    };
    find_commonest(survey);
    ROLLED
    for (int round = 0; round < ROUNDS; round++) {
        if (round >= ROUNDS_A_FLOOD)
            measure_spots(survey);
        if (round == ROUNDS_A_FLOOD)
            add_cut_off_ground(survey);
        if (round == 0 || round == ROUNDS_A_FLOOD)
            flood(survey);
        if (round > 2 * ROUNDS_A_FLOOD) {
            const int usual = rank_of(survey, survey->distances, 1, IS_GROUND, 0.5F);
            mark_ground(survey, sg_max(usual * 5 / 2, 6 * QUARTERS), 0);
        }
        fit_surface(survey);
    }
}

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

TEAMWORK void find_ground(Survey *survey, const SgForeground *args)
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
