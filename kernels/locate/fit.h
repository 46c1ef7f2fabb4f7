/* Moves a pose so that a stage's points come to lie on the picture's edges. */
#ifndef SG_KERNELS_LOCATE_FIT_H
#define SG_KERNELS_LOCATE_FIT_H

#include "kernels/angles.h"
#include "kernels/locate/edges.h"
#include "kernels/locate/locate.h"
#include "kernels/team.h"

/* A stage, and the level of the picture that goes with it. */
typedef struct Scene {
    const SgEdgeTaps *taps;
    const SgStage *stage;
    SgPlane plane;
} Scene;

/* A pose in one level's pixels. */
typedef struct Placing {
    SgPoint centre, turn;
} Placing;

/* How well a point of the template agrees with the edge nearest to it. */
typedef struct Sighting {
    SgPoint arm, normal; /* the point's, turned */
    float offset;
    float gain;     /* the edge's strength over the point's */
    float likeness; /* from 0 to 1 */
} Sighting;

/* Sums over the points, of factors in 1024ths. X, Y and T are how far an edge moves along its
 * normal with the pose's x, y and turn, and D is how far it has to. */
enum {
    FIT_XX,
    FIT_XY,
    FIT_XT,
    FIT_YY,
    FIT_YT,
    FIT_TT,
    FIT_XD,
    FIT_YD,
    FIT_TD,
    FIT_DD,
    SEEN_XX, /* these weigh a point by its score alone */
    SEEN_XY,
    SEEN_YY,
    ALL_XX, /* and these as if all were seen */
    ALL_XY,
    ALL_YY,
    GAINS,
    FIT_SUMS,
    FIT_UNIT = 1024,
};

TEAMWORK Scene scene_of(const SgModel *model, int stage, const SgPlane *levels)
{
    const Scene scene = { model->taps, &model->stages[stage], levels[model->stages[stage].level] };
    return scene;
}

TEAMWORK double wrapped(double radians)
{
    return radians > M_PI ? radians - 2 * M_PI : radians <= -M_PI ? radians + 2 * M_PI : radians;
}

TEAMWORK_APART Placing placing_of(SgPose pose, int level)
{
    const SgSpin spin = sg_spin_by(pose.radians);
    const float shrink = 1 / (float)(1 << level);
    const Placing placing = { { (float)pose.x * shrink, (float)pose.y * shrink },
                              { (float)spin.cos, (float)spin.sin } };
    return placing;
}

/* 1 up to 18 degrees from the normal, and 0 from 37 on. */
TEAMWORK float alignment(SgPoint gradient, SgPoint normal)
{
    const float cosine = sg_dot(gradient, normal) / sqrtf(sg_dot(gradient, gradient) + 1e-6F);
    return sg_within((cosine - 0.8F) * (1 / 0.15F), 0, 1);
}

/* An edge that is far weaker than the others, whose gain is `usual_gain`, is likely to be noise. */
TEAMWORK Sighting sight(const Scene *scene, int index, Placing placing, int reach, float usual_gain)
{
    const SgEdgePoint *point = &scene->stage->points[index];
    Sighting seen = { sg_turned(point->at, placing.turn), sg_turned(point->normal, placing.turn), 0,
                      0, 0 };
    const SgPoint at = sg_step(placing.centre, seen.arm, 1);
    if (!sg_is_inside(scene->plane, at, scene->stage->level ? 0 : 1))
        return seen;
    const SgEdge edge = sg_edge_near(scene->plane, scene->taps, at, seen.normal, reach);
    seen.offset = edge.offset;
    seen.gain = edge.strength / point->strength;
    seen.likeness = alignment(edge.gradient, seen.normal) *
                    sg_within(seen.gain / (0.2F * usual_gain) - 1, 0, 1);
    return seen;
}

/* How far a point counts as seen. */
TEAMWORK float credit(Sighting seen)
{
    return seen.likeness * sg_within(1 - 0.5F * seen.offset * seen.offset, 0, 1);
}

TEAMWORK int64_t in_units(float value)
{
    return (int)(value * FIT_UNIT);
}

/* Edges from `cutoff` pixels away have no weight, as with Tukey's biweight. */
TEAMWORK void add_sighting(int64_t sums[FIT_SUMS], const SgStage *stage, int index, Sighting seen,
                           float cutoff)
{
    const int64_t x = in_units(seen.normal.x), y = in_units(seen.normal.y);
    const int64_t share = in_units(stage->points[index].share);
    sums[ALL_XX] += share * x * x, sums[ALL_XY] += share * x * y, sums[ALL_YY] += share * y * y;
    if (seen.likeness == 0)
        return;
    const float nearness = sg_within(1 - seen.offset * seen.offset / (cutoff * cutoff), 0, 1);
    const int64_t t = in_units((seen.arm.x * seen.normal.y - seen.arm.y * seen.normal.x) /
                               stage->radius),
                  d = in_units(seen.offset),
                  score = in_units(credit(seen) * stage->points[index].share),
                  w = in_units(stage->points[index].weight * seen.likeness * nearness * nearness);
    sums[FIT_XX] += w * x * x, sums[FIT_XY] += w * x * y, sums[FIT_XT] += w * x * t;
    sums[FIT_YY] += w * y * y, sums[FIT_YT] += w * y * t, sums[FIT_TT] += w * t * t;
    sums[FIT_XD] += w * x * d, sums[FIT_YD] += w * y * d, sums[FIT_TD] += w * t * d;
    sums[FIT_DD] += w * d * d;
    sums[SEEN_XX] += score * x * x, sums[SEEN_XY] += score * x * y, sums[SEEN_YY] += score * y * y;
    sums[GAINS] += score * in_units(sqrtf(seen.gain));
}

TEAMWORK float share_seen(const int64_t sums[FIT_SUMS])
{
    return (float)(sums[SEEN_XX] + sums[SEEN_YY]) / (float)(sums[ALL_XX] + sums[ALL_YY]);
}

/* The share of the points that were seen. Two long lines are most of a bar, but do not say where it
 * ends, so the score falls if those across any one direction are all but missing. */
TEAMWORK float score_of(const int64_t sums[FIT_SUMS])
{
    const float all = (float)(sums[ALL_XX] + sums[ALL_YY]), spare = 0.005F;
    const float a = (float)sums[ALL_XX] / all + spare, b = (float)sums[ALL_XY] / all,
                c = (float)sums[ALL_YY] / all + spare;
    const float p = (float)sums[SEEN_XX] / all + spare, q = (float)sums[SEEN_XY] / all,
                r = (float)sums[SEEN_YY] / all + spare;
    /* The lesser root of det(seen - least * all). */
    const float det = a * c - b * b, mean = (a * r + c * p - 2 * b * q) / (2 * det);
    const float least = mean - sqrtf(sg_within(mean * mean - (p * r - q * q) / det, 0, 1));
    return sg_within(2 * least, 0, share_seen(sums));
}

typedef struct Move {
    float x, y, turn; /* each in pixels, and the turn at the stage's radius */
    float scatter;    /* the root mean square of the offsets before it */
} Move;

/* Damping holds still what the edges leave open, such as a disc's angle. */
TEAMWORK Move least_squares(const int64_t sums[FIT_SUMS])
{
    const float unit = 1 / (float)(sums[FIT_XX] + sums[FIT_YY] + 1), damping = 1e-3F;
    float s[FIT_DD + 1];
    for (int i = 0; i <= FIT_DD; i++)
        s[i] = (float)sums[i] * unit;
    const float xx = s[FIT_XX] + damping, yx = s[FIT_XY] / xx, tx = s[FIT_XT] / xx;
    const float yy = s[FIT_YY] + damping - yx * s[FIT_XY], yt = s[FIT_YT] - yx * s[FIT_XT],
                yd = s[FIT_YD] - yx * s[FIT_XD];
    const float tt = s[FIT_TT] + damping - tx * s[FIT_XT] - yt * yt / yy;
    const float turn = (s[FIT_TD] - tx * s[FIT_XD] - yt * yd / yy) / tt, y = (yd - yt * turn) / yy;
    const Move move = { sg_within(s[FIT_XD] / xx - yx * y - tx * turn, -2, 2), sg_within(y, -2, 2),
                        sg_within(turn, -2, 2), sqrtf(s[FIT_DD]) };
    return move;
}

typedef struct Fit {
    SgPose pose;
    float score, gain;
} Fit;

/* It gives up early on a pose that is far below `least_score`. */
TEAMWORK_APART Fit fit_stage(const Scene *scene, SgPose start, float least_score)
{
    const SgStage *stage = scene->stage;
    const int rounds = stage->level ? 4 : 8;
    const float settled = stage->level ? 0.2F : 0.004F, size = (float)(1 << stage->level);
    Fit fit = { start, 0, 0.02F };
    float cutoff = 2.5F;
    for (int round = 0; round < rounds; round++) {
        const Placing placing = placing_of(fit.pose, stage->level);
        int64_t sums[FIT_SUMS] = { 0 };
        TEAM_FOR (i, stage->count)
            add_sighting(sums, stage, i, sight(scene, i, placing, round ? 1 : 2, fit.gain), cutoff);
        TEAM_COMBINE(sums, TEAM_SUM);
        const float share = share_seen(sums);
        fit.score = score_of(sums);
        if (share <= least_score * (round ? 0.8F : 0.5F))
            break;
        const float root_gain =
            (float)sums[GAINS] / (float)(sums[SEEN_XX] + sums[SEEN_YY]) * FIT_UNIT;
        fit.gain = sg_within(root_gain * root_gain, 0.02F, 100);
        const Move move = least_squares(sums);
        fit.pose.x += (double)(move.x * size);
        fit.pose.y += (double)(move.y * size);
        fit.pose.radians = wrapped(fit.pose.radians + (double)(move.turn / stage->radius));
        if ((round || stage->level) && fabsf(move.x) + fabsf(move.y) + fabsf(move.turn) < settled)
            break;
        cutoff = sg_within(4 * move.scatter, 0.3F, round < 2 ? 0.7F * cutoff : cutoff);
    }
    return fit;
}

#endif
