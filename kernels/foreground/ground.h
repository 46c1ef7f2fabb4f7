/* Finds the ground, from a few thousand spots of the picture. One team does it all.
 *
 * Light changes gently and parts have edges, so the ground is what can be reached from the
 * picture's rim by small steps of colour. A smooth surface is fitted to that, and then to whatever
 * lies near the surface. */
#ifndef SG_KERNELS_GROUND_H
#define SG_KERNELS_GROUND_H

#include "kernels/angles.h"
#include "kernels/foreground/surface.h"
#include "kernels/team.h"

enum {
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

#endif
