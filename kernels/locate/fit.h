/* Moves a pose so that a stage's points come to lie on the picture's edges. */
#ifndef SG_KERNELS_LOCATE_FIT_H
#define SG_KERNELS_LOCATE_FIT_H

#include "kernels/angles.h"
#include "kernels/locate/locate.h"
#include "kernels/locate/sums.h"

/* A part that is to be measured may be a little larger or smaller than its template. */
#define MOST_GROWTH 0.04F

/* A stage, and the level of the picture that goes with it. */
typedef struct Scene {
    const SgEdgeTaps *taps;
    const SgStage *stage;
    SgPlane plane;
} Scene;

/* A pose in one level's pixels. */
typedef struct Placing {
    SgPoint centre, turn;
    float scale;
} Placing;

/* How well a point of the template agrees with the edge nearest to it. */
typedef struct Sighting {
    float offset;
    float gain;     /* the edge's strength over the point's */
    float likeness; /* from 0 to 1 */
} Sighting;

typedef struct Fit {
    SgPose pose;
    float score, gain;
} Fit;

/* What a pose has to score on the way. Coarse levels blend a part with the things around it, so
 * they cannot be held to a high min-score. */
TEAMWORK float least_coarse_score(const SgLocate *locate)
{
    return sg_within(locate->settings.min_score, 0, 0.5F);
}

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
                              { (float)spin.cos, (float)spin.sin },
                              (float)(1 + pose.growth) };
    return placing;
}

TEAMWORK SgPoint placed(SgPoint point, Placing placing)
{
    return sg_step(placing.centre, sg_turned(point, placing.turn), placing.scale);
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
    const SgPoint at = placed(point->at, placing), normal = sg_turned(point->normal, placing.turn);
    Sighting seen = { 0, 0, 0 };
    if (!sg_is_inside(scene->plane, at, scene->stage->level ? 0 : 1))
        return seen;
    const SgEdge edge = sg_edge_near(scene->plane, scene->taps, at, normal, reach);
    seen.offset = edge.offset;
    seen.gain = edge.strength / point->strength;
    seen.likeness =
        alignment(edge.gradient, normal) * sg_within(seen.gain / (0.2F * usual_gain) - 1, 0, 1);
    return seen;
}

/* How far a point counts as seen. */
TEAMWORK float credit(Sighting seen)
{
    return seen.likeness * sg_within(1 - 0.5F * seen.offset * seen.offset, 0, 1);
}

/* Edges from `cutoff` pixels away have no weight, as with Tukey's biweight. */
TEAMWORK void add_sighting(int64_t sums[SUMS], const SgStage *stage, int index, SgPoint turn,
                           Sighting seen, float cutoff)
{
    const SgEdgePoint *point = &stage->points[index];
    const SgPoint normal = sg_turned(point->normal, turn);
    add_normal(sums + SUM_ALL, normal, point->share);
    if (seen.likeness == 0)
        return;
    const float score = credit(seen) * point->share, reach = 1 / stage->radius;
    add_normal(sums + SUM_SEEN, normal, score);
    sums[SUM_GAINS] += in_units(score) * in_units(sqrtf(seen.gain));
    const float nearness = sg_within(1 - seen.offset * seen.offset / (cutoff * cutoff), 0, 1);
    const float terms[TERMS] = { normal.x, normal.y,
                                 (point->at.x * point->normal.y - point->at.y * point->normal.x) *
                                     reach,
                                 sg_dot(point->at, point->normal) * reach, seen.offset };
    add_products(sums, terms, point->weight * seen.likeness * nearness * nearness);
}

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
        int64_t sums[SUMS] = { 0 };
        TEAM_FOR (i, stage->count)
            add_sighting(sums, stage, i, placing.turn,
                         sight(scene, i, placing, round ? 1 : 2, fit.gain), cutoff);
        TEAM_COMBINE(sums, TEAM_SUM);
        fit.score = score_of(sums) * (1 - 2 * (float)fabs(fit.pose.growth));
        if (share_seen(sums) <= least_score * (round ? 0.8F : 0.5F))
            break;
        fit.gain = sg_within(gain_of(sums), 0.02F, 100);
        const Move move = least_squares(sums, (float)fit.pose.growth * stage->radius,
                                        stage->is_search ? 0 : MOST_GROWTH * stage->radius);
        fit.pose.x += (double)(move.by[TERM_X] * size);
        fit.pose.y += (double)(move.by[TERM_Y] * size);
        fit.pose.radians = wrapped(fit.pose.radians + (double)(move.by[TERM_TURN] / stage->radius));
        fit.pose.growth += (double)(move.by[TERM_GROWTH] / stage->radius);
        float moved = 0;
        for (int i = 0; i < TERM_OFFSET; i++)
            moved += fabsf(move.by[i]);
        if ((round || stage->level) && moved < settled)
            break;
        cutoff = sg_within(4 * move.by[TERM_OFFSET], 0.3F, round < 2 ? 0.7F * cutoff : cutoff);
    }
    return fit;
}

#endif
