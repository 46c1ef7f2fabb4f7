/* Writes the table, best first, and leaves out each candidate that lies on a better one. */
#ifndef SG_KERNELS_LOCATE_DECIDE_H
#define SG_KERNELS_LOCATE_DECIDE_H

#include "kernels/floats.h"
#include "kernels/locate/fit.h"

/* Whether much of the other's outline lies within the winner's own box and circle. Upright boxes
 * would overlap for thin parts that only lie side by side. */
TEAMWORK bool covers(const SgModel *model, SgPose winner, SgPose other)
{
    const SgStage *stage = &model->stages[0];
    const float shrink = 1 / (float)(1 << stage->level), radius = stage->radius + 1;
    const SgPoint apart = { (float)(other.x - winner.x) * shrink,
                            (float)(other.y - winner.y) * shrink };
    if (sg_dot(apart, apart) > 4 * radius * radius)
        return false;
    winner.radians = -winner.radians;
    const SgPoint back = placing_of(winner, 0).turn, turn = placing_of(other, 0).turn;
    int inside = 0;
    ROLLED
    for (int i = 0; i < stage->count; i++) {
        const SgPoint at = sg_turned(sg_step(apart, sg_turned(stage->points[i].at, turn), 1), back);
        inside += fabsf(at.x) < model->half_size.x * shrink + 0.5F &&
                  fabsf(at.y) < model->half_size.y * shrink + 0.5F &&
                  sg_dot(at, at) < radius * radius;
    }
    return 5 * inside > 2 * stage->count;
}

TEAMWORK SgLocated row_of(const SgModel *model, const SgLocateCandidate *candidate)
{
    const SgPose pose = candidate->pose;
    const SgSpin turn = sg_spin_by(pose.radians),
                 to_centre = { model->width * 0.5 - (double)model->centre.x,
                               model->height * 0.5 - (double)model->centre.y },
                 to_origin = { 0.5 - (double)model->centre.x, 0.5 - (double)model->centre.y };
    const SgSpin centre = sg_spin_times(to_centre, turn), origin = sg_spin_times(to_origin, turn);
    const double width = model->width * fabs(turn.cos) + model->height * fabs(turn.sin),
                 height = model->width * fabs(turn.sin) + model->height * fabs(turn.cos);
    const SgLocated row = { (float)(pose.x + centre.cos - width / 2),
                            (float)(pose.y + centre.sin - height / 2),
                            (float)width,
                            (float)height,
                            (float)(pose.x + centre.cos - 0.5),
                            (float)(pose.y + centre.sin - 0.5),
                            (float)(0 - pose.radians / SG_RADIANS_A_DEGREE),
                            candidate->score,
                            (float)(pose.x + origin.cos - 0.5),
                            (float)(pose.y + origin.sin - 0.5) };
    return row;
}

/* Of equal scores, the first place has the greatest key. A candidate that is out has 0. */
TEAMWORK int64_t rank_of(const SgLocateCandidate *candidate)
{
    return candidate->score > 0
               ? (int64_t)sg_bits_of(candidate->score) << 32 | (INT32_MAX - candidate->place)
               : 0;
}

/* Returns its index, or -1 if all are out. */
TEAMWORK int find_winner(const SgLocateCandidate *candidates, int count)
{
    int64_t best[1] = { 0 }, index[1] = { -1 };
    ROLLED
    TEAM_FOR (i, count)
        if (rank_of(&candidates[i]) > best[0])
            best[0] = rank_of(&candidates[i]), index[0] = i;
    const int64_t own = best[0];
    TEAM_COMBINE(best, TEAM_MAX);
    index[0] = own == best[0] ? index[0] : -1;
    TEAM_COMBINE(index, TEAM_MAX);
    return (int)index[0];
}

TEAMWORK void decide(const SgLocate *locate)
{
    SgLocateCandidate *candidates = locate->candidates;
    const int count = locate->counts->candidates, room = locate->settings.max_boxes;
    int found = 0;
    for (int index; (index = find_winner(candidates, count)) >= 0; found++) {
        const SgLocateCandidate winner = candidates[index];
        team_wait();
        if (TEAM_RANK == 0 && found < room)
            ((SgLocated *)(locate->table + 1))[found] = row_of(locate->model, &winner);
        ROLLED
        TEAM_FOR (i, count)
            if (i == index ||
                (candidates[i].score > 0 && covers(locate->model, winner.pose, candidates[i].pose)))
                candidates[i].score = 0;
    }
    const SgTableCounts counts = { (uint32_t)sg_min(found, room), (uint32_t)found };
    if (TEAM_RANK == 0)
        *locate->table = counts;
}

#endif
