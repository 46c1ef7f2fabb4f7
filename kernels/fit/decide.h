/* From scored candidates to the answer, and what a video keeps for its next frame. */
#ifndef SG_KERNELS_FIT_DECIDE_H
#define SG_KERNELS_FIT_DECIDE_H

#include "kernels/fit/guesses.h"

enum {
    GOOD_FIT = 700,
    FIT_EVERYWHERE = 850, /* a subject and its background cannot both score this */
    FEWEST_KEY_CORNERS = 8,
};

/* The more votes it has, the less of the overlap has to fit: the rest may be a moving subject. */
SG_INLINE bool is_believable(const SgFit *fit, const SgFitCandidate *candidate)
{
    return candidate->votes && candidate->score >= sg_min(128 + 4096 / candidate->votes, 820) &&
           is_allowed(fit, step_of(fit, candidate->pose), 0.5);
}

/* Between two images the score counts too, so that dust on a lens loses to the part behind it. */
SG_INLINE int64_t merit_of(const SgFit *fit, const SgFitCandidate *candidate)
{
    return (int64_t)candidate->extent * (fit->history ? 1 : candidate->score * candidate->score);
}

SG_INLINE bool are_parallel(SgPose a, SgPose b)
{
    const SgSpin back = { a.spin.cos, -a.spin.sin }, between = sg_spin_times(back, b.spin);
    return 10 * fabs(between.sin) < between.cos;
}

/* Whether two candidates put the same part of the image in clearly different places. */
SG_INLINE bool are_rivals(const SgFit *fit, const SgFitCandidate *winner,
                          const SgFitCandidate *other)
{
    const Point a = offset_of(fit, winner->pose), b = offset_of(fit, other->pose);
    const bool apart =
        fmax(fabs(a.x - b.x), fabs(a.y - b.y)) > 2 * VOTE_TOLERANCE * fit->ways[0].factor;
    const bool same_part =
        sg_min(winner->score, other->score) >= FIT_EVERYWHERE ||
        (other->score >= GOOD_FIT &&
         3 * count_bits(other->cells & winner->cells) >= 2 * count_bits(winner->cells));
    return (apart || !are_parallel(winner->pose, other->pose)) && same_part &&
           is_believable(fit, other) && 3 * other->votes > winner->votes;
}

SG_INLINE bool fits_as_well(const SgFitCandidate *candidate, const SgFitCandidate *other)
{
    const int misfit = 1024 - other->score;
    return 1024 - candidate->score <= misfit + misfit / 2 + 4;
}

/* A repeating texture fits in several places, and then there is no answer. A symmetric part fits at
 * several angles, and any of those will do. */
SG_INLINE const SgFitCandidate *choose_winner(const SgFit *fit)
{
    const SgFitCandidate *first = fit->candidates, *end = first + SG_FIT_CANDIDATES, *winner = NULL;
    for (const SgFitCandidate *each = first; each < end; each++)
        if (is_believable(fit, each) && (!winner || merit_of(fit, each) > merit_of(fit, winner)))
            winner = each;
    for (const SgFitCandidate *each = first; winner && each < end; each++)
        if (are_rivals(fit, winner, each) && !fits_as_well(winner, each))
            winner = each;
    for (const SgFitCandidate *each = first; winner && each < end; each++)
        if (are_rivals(fit, winner, each) && fits_as_well(each, winner) &&
            are_parallel(winner->pose, each->pose))
            return NULL;
    return winner;
}

/* Lists the links that agree with the pose, if that is wanted, and counts them. In a video, their
 * ends in the key are given as the frame before would show them. */
TEAMWORK int list_pairs(const SgFit *fit, const SgFitCandidate *winner)
{
    const SgLinks *links = &fit->links;
    const int total = winner ? *links->count : 0;
    const float factor = (float)fit->ways[0].factor, centre = (factor - 1) / 2;
    const QuickPose pose = quick_pose(winner ? winner->pose : no_move());
    const SgPose to_a = step_of(fit, no_move());
    int count = 0;
    TEAM_FOR_IN_STEP (i, total) {
        const bool agrees = i < total && link_agrees(links, i, pose, VOTE_TOLERANCE);
        const int number = team_number(agrees, &count);
        if (!agrees || !fit->pairs)
            continue;
        const Point a = pose_point(to_a, (double)links->ax[i], (double)links->ay[i]);
        const SgCornerPair pair = { (float)a.x * factor + centre, (float)a.y * factor + centre,
                                    links->bx[i] * factor + centre,
                                    links->by[i] * factor + centre };
        ((SgCornerPair *)(fit->pairs + 1))[number] = pair;
    }
    const SgTableCounts counts = { (uint32_t)count, (uint32_t)count };
    if (TEAM_RANK == 0 && fit->pairs)
        *fit->pairs = counts;
    return count;
}

SG_INLINE SgFitResult result_from(const SgFit *fit, SgPose step, int votes, int score)
{
    const Point offset = offset_of(fit, step);
    const SgFitResult result = {
        { 1, (float)offset.x, (float)offset.y, votes, (float)score / 1024 },
        (float)(0 - sg_spin_radians(step.spin) / SG_RADIANS_A_DEGREE),
        fit->settings.model == SG_FIT_SIMILARITY ? (float)sg_spin_length(step.spin) : 1
    };
    return result;
}

/* A frame becomes the key once the old one has lost half of its votes, has moved too far, or has
 * failed twice in a row. One bad frame, or any number of blank ones, leaves the key as it is. */
SG_INLINE void remember(const SgFit *fit, const SgFitCandidate *winner, int votes, bool has_corners)
{
    SgFitHistory history = *fit->history;
    history.most_votes = sg_max(history.most_votes, votes);
    history.takes_key = winner
                            ? 2 * votes < history.most_votes || !is_allowed(fit, winner->pose, 0.5)
                            : has_corners && (history.missed_last || !history.has_key);
    history.missed_last = !winner && !history.takes_key;
    if (winner)
        history.from_key = pose_inverse(winner->pose);
    if (history.takes_key) {
        history.from_key = no_move();
        history.has_key = 1;
        history.most_votes = 0;
    }
    *fit->history = history;
}

SG_INLINE void write_result(const SgFit *fit, SgFitResult result)
{
    if (fit->settings.model == SG_FIT_TRANSLATION)
        *(SgMatchResult *)fit->result = result.match;
    else
        *(SgFitResult *)fit->result = result;
}

TEAMWORK void decide(const SgFit *fit)
{
    if (fit->preferred && fit->preferred->match.found) {
        if (TEAM_RANK == 0)
            write_result(fit, *fit->preferred);
        return;
    }
    const SgMatchSide *b = &fit->ways[0].sides[0];
    const SgFitCandidate *winner = choose_winner(fit);
    const int votes = list_pairs(fit, winner);
    int corners[1] = { 0 };
    TEAM_FOR (slot, b->slots)
        corners[0] += b->x[slot] != SG_NO_CORNER;
    TEAM_COMBINE(corners, TEAM_SUM);
    if (TEAM_RANK != 0)
        return;

    const bool has_corners = corners[0] >= FEWEST_KEY_CORNERS;
    SgFitResult result = { { 0, 0, 0, 0, 0 }, 0, 1 };
    if (winner) {
        result = result_from(fit, step_of(fit, winner->pose), votes, winner->score);
    } else if (fit->history && !fit->history->has_key && has_corners) {
        const SgMatchResult with_itself = { 1, 0, 0, corners[0], 1 };
        result.match = with_itself;
    }
    write_result(fit, result);
    if (fit->history)
        remember(fit, winner, votes, has_corners);
    if (fit->history && !result.match.found)
        ++*fit->missed;
}

#endif
