/* Chooses the candidates: of the places that have more votes than their neighbours, those with the
 * most, and among equals the first. Their order in the list has no effect on the result. */
#ifndef SG_KERNELS_LOCATE_PEAKS_H
#define SG_KERNELS_LOCATE_PEAKS_H

#include "kernels/locate/search.h"

TEAMWORK int least_votes(const SgLocate *locate)
{
    return (int)(0.8F * least_coarse_score(locate) * (float)(SG_FULL_VOTE * locate->n_points)) + 1;
}

/* The votes of a peak that has at least `least`, or else 0. */
TEAMWORK int peak_at(const SgLocate *locate, int x, int y, int least)
{
    const SgPlane top = locate->levels[locate->top];
    const int votes = x < top.width ? (int)(sg_best_row(locate, y)[x] >> 16) : 0;
    if (votes < least)
        return 0;
    for (int v = sg_max(y - 1, 0); v <= sg_min(y + 1, top.height - 1); v++)
        ROLLED
    for (int u = sg_max(x - 1, 0); u <= sg_min(x + 1, top.width - 1); u++)
        if ((int)(sg_best_row(locate, v)[u] >> 16) + (v < y || (v == y && u < x)) > votes)
            return 0;
    return votes;
}

TEAMWORK void count_peaks(const SgLocate *locate, int y)
{
    int *in_row = locate->row_peaks + y * SG_VOTE_SUMS;
    const int least = least_votes(locate);
    ROLLED
    TEAM_FOR (votes, SG_VOTE_SUMS)
        in_row[votes] = 0;
    team_wait();
    TEAM_FOR (x, locate->levels[locate->top].width) {
        const int votes = peak_at(locate, x, y, least);
        if (votes) {
            team_add(&in_row[votes], 1);
            team_add(&locate->counts->peaks[votes], 1);
        }
    }
}

/* All peaks with more than `votes` are taken, and the first `ties` of those with as many. */
typedef struct Cut {
    int votes, ties;
} Cut;

TEAMWORK Cut find_cut(const SgLocate *locate)
{
    const int least = least_votes(locate);
    Cut cut = { SG_VOTE_SUMS - 1, locate->most_candidates };
    while (cut.votes > least && locate->counts->peaks[cut.votes] < cut.ties)
        cut.ties -= locate->counts->peaks[cut.votes--];
    return cut;
}

/* `ties` are those in the rows above, and this adds the row's own. */
TEAMWORK void nominate_row(const SgLocate *locate, int y, Cut cut, int *ties)
{
    const int width = locate->levels[locate->top].width;
    const double size = 1 << locate->top;
    TEAM_FOR_IN_STEP (x, width) {
        const int votes = peak_at(locate, x, y, cut.votes);
        const int tie = team_number(votes == cut.votes, ties);
        if (!votes || (votes == cut.votes && tie >= cut.ties))
            continue;
        const double radians = radians_of_angle(locate, sg_best_row(locate, y)[x] & 0xffff);
        const SgLocateCandidate candidate = { { (x + 0.5) * size, (y + 0.5) * size, radians, 0 },
                                              0,
                                              y * width + x };
        locate->candidates[team_add(&locate->counts->candidates, 1)] = candidate;
    }
}

#endif
