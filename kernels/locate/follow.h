/* Takes a candidate from the top level down to the picture itself. */
#ifndef SG_KERNELS_LOCATE_FOLLOW_H
#define SG_KERNELS_LOCATE_FOLLOW_H

#include "kernels/locate/fit.h"

enum {
    CHANCE_POINTS = 70, /* that the best of many fits can match in noise */
    LEAST_COARSE_POINTS = 100,
};

/* The same pose at another angle, with the pivot where it was. */
TEAMWORK_APART SgPose pivoted(SgPose pose, SgPoint pivot, double radians)
{
    const SgSpin arm = { (double)pivot.x, (double)pivot.y };
    const SgSpin old = sg_spin_times(arm, sg_spin_by(pose.radians)),
                 now = sg_spin_times(arm, sg_spin_by(radians));
    const SgPose turned = { pose.x + old.cos - now.cos, pose.y + old.sin - now.sin, radians,
                            pose.growth };
    return turned;
}

/* The score of the telling points, from the gradients just where they lie. */
TEAMWORK float glance(const Scene *scene, Placing placing)
{
    float likeness = 0, gains = 0, squares = 1e-9F;
    for (int i = 0; i < SG_SWEEP_POINTS; i++) {
        const SgEdgePoint *point = &scene->stage->points[scene->stage->telling[i]];
        const SgPoint at = placed(point->at, placing);
        if (!sg_is_inside(scene->plane, at, 0))
            continue;
        const SgPoint gradient = sg_gradient_at(scene->plane, scene->taps, at),
                      normal = sg_turned(point->normal, placing.turn);
        const float aligned = alignment(gradient, normal),
                    gain = sg_dot(gradient, normal) / point->strength;
        likeness += aligned, gains += aligned * gain, squares += aligned * gain * gain;
    }
    /* The likeness, less as much as the gains differ. */
    return likeness > 0 ? gains * gains / (squares * SG_SWEEP_POINTS) : 0;
}

/* A coarser level may have taken a twin for the template, so this tries every angle. Of those that
 * are much alike, the least turn wins. */
TEAMWORK SgPose sweep(const Scene *scene, SgPose pose, SgPoint pivot, double max_radians)
{
    const int steps = (int)(2 * M_PI * (double)scene->stage->radius) + 1;
    const double step = 2 * M_PI / steps;
    int64_t best[1] = { 0 };
    TEAM_FOR (i, steps) {
        const double radians = wrapped(pose.radians + i * step);
        if (fabs(radians) > max_radians + step / 2)
            continue;
        const float score =
            glance(scene, placing_of(pivoted(pose, pivot, radians), scene->stage->level));
        const int64_t key = in_units(64 * (1 + score - 0.015F * (float)fabs(radians))) << 32 | i;
        best[0] = key > best[0] ? key : best[0];
    }
    TEAM_COMBINE(best, TEAM_MAX);
    return pivoted(pose, pivot, wrapped(pose.radians + (int)(best[0] & INT32_MAX) * step));
}

/* An edge of whatever hides the part can hold a fit between two poses. So a fit that falls a little
 * short starts again from each side. */
TEAMWORK Fit fit_from_all_sides(const Scene *scene, SgPose start, float least_score)
{
    Fit best = fit_stage(scene, start, least_score);
    if (best.score < 0.7F * least_score || best.score > 1.3F * least_score ||
        scene->stage->is_search)
        return best;
    const SgPoint turn = placing_of(start, 0).turn;
    const double reach = 2 << scene->stage->level;
    SgSpin aside = { reach * (double)turn.x, reach * (double)turn.y };
    for (int side = 0; side < 4; side++) {
        const SgPose pose = { start.x + aside.cos, start.y + aside.sin, start.radians, 0 };
        const Fit fit = fit_stage(scene, pose, least_score);
        best = fit.score > best.score + 0.03F ? fit : best;
        const SgSpin next = { -aside.sin, aside.cos };
        aside = next;
    }
    return best;
}

/* Fits the pose, and then the twin that looks better, if there is one. */
TEAMWORK Fit fit_with_twins(const SgLocate *locate, const Scene *scene, SgPose pose,
                            float least_score)
{
    Fit best = { pose, 0, 0 };
    for (int attempt = 0;; attempt++) {
        const Fit fit = fit_from_all_sides(scene, pose, least_score);
        best = fit.score > best.score - 0.03F ? fit : best;
        if (attempt || !scene->stage->sweeps)
            return best;
        pose = sweep(scene, best.pose, locate->model->pivot, locate->settings.max_radians);
        if (pose.radians == best.pose.radians)
            return best;
    }
}

/* From 0 to 1, how far the picture has edges where the template is plain. */
TEAMWORK float busyness(const SgModel *model, const Scene *scene, Fit fit)
{
    const Placing placing = placing_of(fit.pose, 0);
    const float edge = fit.gain * model->edge_strength;
    int busy[1] = { 0 };
    TEAM_FOR (i, model->n_plain) {
        const SgPoint at = placed(model->plain[i], placing);
        if (sg_is_inside(scene->plane, at, 0)) {
            const SgPoint gradient = sg_gradient_at(scene->plane, scene->taps, at);
            busy[0] += sg_dot(gradient, gradient) > edge * edge;
        }
    }
    TEAM_COMBINE(busy, TEAM_SUM);
    const float share = (float)(busy[0] + 1) / (float)(model->n_plain + 2);
    return sg_within(2 * share, 0, 1);
}

/* A fit's score, less what chance could give. That is much for a stage with few points, unless the
 * picture is plain where the template is. Blur and noise spoil the finest edges, so the next two
 * levels count too, for a little less. */
TEAMWORK float worth_of(const SgModel *model, const Scene *scene, Fit fit)
{
    const SgStage *stage = scene->stage;
    const bool is_last = stage == &model->stages[model->n_stages - 1];
    if (!is_last && (stage->level > 2 || stage->count < LEAST_COARSE_POINTS))
        return 0;
    const float chance = (is_last ? busyness(model, scene, fit) : 1) *
                         sg_within(CHANCE_POINTS / (float)stage->count, 0, 0.8F);
    return (fit.score - chance) / (1 - chance) * (1 - 0.15F * (float)stage->level);
}

/* A part that lies at the limit may be measured a little past it. */
TEAMWORK bool is_allowed(const SgLocate *locate, SgPose pose)
{
    const double radius = (double)locate->model->stages[locate->model->n_stages - 1].radius;
    return fabs(pose.radians) <=
           locate->settings.max_radians + 0.25 / radius + SG_RADIANS_A_DEGREE / 2;
}

TEAMWORK void follow(const SgLocate *locate, int index)
{
    const SgModel *model = locate->model;
    const float min_score = locate->settings.min_score;
    SgLocateCandidate candidate = locate->candidates[index];
    SgPose pose = candidate.pose;
    for (int stage = 0; stage < model->n_stages; stage++) {
        const Scene scene = scene_of(model, stage, locate->levels);
        const float least_score = least_coarse_score(locate) * (stage ? 0.9F : 0.8F);
        const Fit fit = fit_with_twins(locate, &scene, pose, least_score);
        if (fit.score < least_score && candidate.score < min_score)
            break;
        pose = model->is_round ? pivoted(fit.pose, model->pivot, 0) : fit.pose;
        const float score = worth_of(model, &scene, fit);
        if (score > 0.7F * candidate.score)
            candidate.pose = pose;
        candidate.score = score > candidate.score ? score : candidate.score;
    }
    if (candidate.score < min_score || !is_allowed(locate, candidate.pose))
        candidate.score = 0;
    team_wait();
    if (TEAM_RANK == 0)
        locate->candidates[index] = candidate;
}

#endif
