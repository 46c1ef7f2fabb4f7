/* Takes a candidate from the top level down to the picture itself. */
#ifndef SG_KERNELS_LOCATE_FOLLOW_H
#define SG_KERNELS_LOCATE_FOLLOW_H

#include "kernels/locate/fit.h"

/* The same pose at another angle, with the pivot where it was. */
TEAMWORK_APART SgPose pivoted(SgPose pose, SgPoint pivot, double radians)
{
    const SgSpin arm = { (double)pivot.x, (double)pivot.y };
    const SgSpin old = sg_spin_times(arm, sg_spin_by(pose.radians)),
                 now = sg_spin_times(arm, sg_spin_by(radians));
    const SgPose turned = { pose.x + old.cos - now.cos, pose.y + old.sin - now.sin, radians };
    return turned;
}

/* The score of the telling points, from the gradients just where they lie. */
TEAMWORK float glance(const Scene *scene, Placing placing)
{
    float likeness = 0, gains = 0, squares = 1e-9F;
    for (int i = 0; i < SG_SWEEP_POINTS; i++) {
        const SgEdgePoint *point = &scene->stage->points[scene->stage->telling[i]];
        const SgPoint at = sg_step(placing.centre, sg_turned(point->at, placing.turn), 1);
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
        if (i && fabs(radians) > max_radians + step)
            continue;
        const float score =
            glance(scene, placing_of(pivoted(pose, pivot, radians), scene->stage->level));
        const int64_t key = in_units(64 * (1 + score - 0.015F * (float)fabs(radians))) << 32 | i;
        best[0] = key > best[0] ? key : best[0];
    }
    TEAM_COMBINE(best, TEAM_MAX);
    return pivoted(pose, pivot, wrapped(pose.radians + (int)(best[0] & INT32_MAX) * step));
}

/* Fits the pose, and then the twin that looks better, if there is one. */
TEAMWORK Fit fit_with_twins(const SgLocate *locate, const Scene *scene, SgPose pose,
                            float least_score)
{
    Fit best = { pose, 0, 0 };
    for (int attempt = 0;; attempt++) {
        const Fit fit = fit_stage(scene, pose, least_score);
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
        const SgPoint at = sg_step(placing.centre, sg_turned(model->plain[i], placing.turn), 1);
        if (sg_is_inside(scene->plane, at, 0)) {
            const SgPoint gradient = sg_gradient_at(scene->plane, scene->taps, at);
            busy[0] += sg_dot(gradient, gradient) > edge * edge;
        }
    }
    TEAM_COMBINE(busy, TEAM_SUM);
    const float share = (float)(busy[0] + 1) / (float)(model->n_plain + 2);
    return sg_within(2 * share, 0, 1);
}

TEAMWORK void follow(const SgLocate *locate, int index)
{
    const SgModel *model = locate->model;
    const SgLocateSettings *settings = &locate->settings;
    SgLocateCandidate candidate = locate->candidates[index];
    SgPose pose = candidate.pose;
    for (int stage = 0; stage < model->n_stages; stage++) {
        const Scene scene = scene_of(model, stage, locate->levels);
        const int level = scene.stage->level;
        const float least_score = settings->min_score * (stage ? 0.9F : 0.8F);
        const Fit fit = fit_with_twins(locate, &scene, pose, least_score);
        if (fit.score < least_score && candidate.score < settings->min_score)
            break;
        pose = fit.pose;
        /* Blur and noise spoil the finest edges, so a coarser level with enough of them counts too.
         */
        const bool is_last = stage == model->n_stages - 1;
        if (!is_last && (level > 2 || scene.stage->count < 100))
            continue;
        const float chance = (is_last ? busyness(model, &scene, fit) : 1) *
                             sg_within(70 / (float)scene.stage->count, 0, 0.8F);
        const float score = (fit.score - chance) / (1 - chance) * (1 - 0.15F * (float)level);
        if (score > candidate.score / 2)
            candidate.pose = pose;
        candidate.score = score > candidate.score ? score : candidate.score;
    }
    /* A part at the limit may be measured a little past it. */
    const double slack =
        0.25 / (double)model->stages[model->n_stages - 1].radius + SG_RADIANS_A_DEGREE / 2;
    if (candidate.score < settings->min_score ||
        fabs(candidate.pose.radians) > settings->max_radians + slack)
        candidate.score = 0;
    team_wait();
    if (TEAM_RANK == 0)
        locate->candidates[index] = candidate;
}

#endif
