/* Fits a template to itself, to learn at which other angles it could be mistaken for itself, and
 * which of its points would show the mistake. */
#ifndef SG_KERNELS_LOCATE_TWINS_H
#define SG_KERNELS_LOCATE_TWINS_H

#include "kernels/locate/follow.h"

enum {
    TURNS = 60,       /* that are tried, in a full circle */
    LEAST_MISSES = 3, /* fewer are chance */
    COMMON_POINTS = SG_SWEEP_POINTS / 3,
};

#define TWIN_SCORE 0.6F

static SgPose own_pose(const SgModel *model)
{
    return (SgPose){ (double)model->centre.x, (double)model->centre.y, 0, 0 };
}

/* Whatever looks the same after some turn also does after one of a third to a half of a circle. */
static float find_far_twin(SgPose *twin, const SgModel *model, const SgPlane *levels)
{
    const Scene scene = scene_of(model, 0, levels);
    const double spacing = 2 << scene.stage->level;
    float best = 0;
    for (int turn = TURNS / 3; turn <= TURNS / 2; turn++) {
        for (int place = 0; place < 7 * 7; place++) {
            const int across = place % 7 - 3, down = place / 7 - 3;
            SgPose pose = own_pose(model);
            pose = (SgPose){ pose.x + across * spacing, pose.y + down * spacing,
                             2 * M_PI * turn / TURNS, 0 };
            const Fit fit = fit_stage(&scene, pose, TWIN_SCORE);
            if (fit.score > best)
                best = fit.score, *twin = fit.pose;
        }
    }
    return best;
}

/* The one point that a twin leaves where it was. */
static SgPoint pivot_of(const SgModel *model, SgPose twin)
{
    const SgSpin turn = sg_spin_by(twin.radians);
    const SgSpin moved = { twin.x - (double)model->centre.x, twin.y - (double)model->centre.y };
    const SgSpin pivot = sg_spin_times(moved, (SgSpin){ 0.5, turn.sin / (2 - 2 * turn.cos) });
    return (SgPoint){ (float)pivot.cos, (float)pivot.sin };
}

/* Each twin shares one vote among the points that it misses, so the fewer they are, the more each
 * gets. Returns whether there are any. */
static bool add_misses(float *votes, const Scene *scene, SgPose twin)
{
    const Placing placing = placing_of(twin, scene->stage->level);
    bool missed[SG_MOST_POINTS];
    int misses = 0;
    for (int i = 0; i < scene->stage->count; i++)
        misses += missed[i] = credit(sight(scene, i, placing, 1, 1)) < 0.1F;
    for (int i = 0; i < scene->stage->count && misses >= LEAST_MISSES; i++)
        votes[i] += missed[i] ? 1 / (float)misses : 0;
    return misses >= LEAST_MISSES;
}

/* Draws points in proportion to their votes, and evenly if there are none. */
static void draw_points(uint16_t *drawn, int wanted, const float *votes, int count)
{
    const float least = 1e-6F;
    float total = 0, passed = 0;
    for (int i = 0; i < count; i++)
        total += votes[i] + least;
    for (int i = 0, n = 0; i < count; i++) {
        passed += votes[i] + least;
        while (n < wanted && passed >= total * ((float)n + 0.5F) / (float)wanted)
            drawn[n++] = (uint16_t)i;
    }
}

static void find_twins(SgModel *model, const SgPlane *levels)
{
    SgPose twins[TURNS], far = own_pose(model);
    if (find_far_twin(&far, model, levels) < TWIN_SCORE)
        return;
    for (int stage = 1; stage < model->n_stages; stage++) {
        const Scene scene = scene_of(model, stage, levels);
        const Fit finer = fit_stage(&scene, far, 0);
        if (finer.score > TWIN_SCORE / 2)
            far = finer.pose;
    }
    model->pivot = pivot_of(model, far);

    int n_twins = TURNS - 1, told_apart = 0;
    for (int i = 0; i < n_twins; i++)
        twins[i] = pivoted(own_pose(model), model->pivot, wrapped(2 * M_PI * (i + 1) / TURNS));
    /* A stage has to tell apart the twins that passed the one before. */
    for (int index = 0; index < model->n_stages && n_twins; index++) {
        SgStage *stage = &model->stages[index];
        const Scene scene = scene_of(model, index, levels);
        float votes[SG_MOST_POINTS] = { 0 };
        draw_points(stage->telling, COMMON_POINTS, votes, stage->count);
        int kept = 0;
        for (int i = 0; i < n_twins; i++) {
            const Fit twin = fit_stage(&scene, twins[i], 0);
            told_apart += add_misses(votes, &scene, twin.pose);
            if (twin.score >= TWIN_SCORE && fabs(twin.pose.radians) * (double)stage->radius > 1)
                twins[kept++] = twin.pose;
        }
        draw_points(stage->telling + COMMON_POINTS, SG_SWEEP_POINTS - COMMON_POINTS, votes,
                    stage->count);
        stage->sweeps = index > 0;
        n_twins = kept;
    }
    model->is_round = !told_apart && n_twins > TURNS * 9 / 10;
    for (int index = 0; index < model->n_stages && model->is_round; index++)
        model->stages[index].sweeps = false;
}

#endif
