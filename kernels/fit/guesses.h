/* From corners that look alike to candidates, in the manner of RANSAC. A hash picks the links for
 * each guess, so every run makes the same ones. */
#ifndef SG_KERNELS_FIT_GUESSES_H
#define SG_KERNELS_FIT_GUESSES_H

#include "kernels/fit/pose.h"
#include "kernels/team.h"

#define LINK_TOLERANCE 1.6F

enum {
    SHORTEST_BASELINE = 8,
    TRIES_A_GUESS = 4,
    REFITS = 3,
};

SG_INLINE int partner_of(const SgMatch *way, int slot)
{
    const int other = way->sides[0].nearest[slot];
    return other >= 0 && way->sides[1].nearest[other] == slot ? other : -1;
}

/* Links are listed row by row, so those that are close in the list are close in the image. */
TEAMWORK void link_corners(const SgFit *fit)
{
    const SgMatchSide *b = &fit->ways[0].sides[0], *a = &fit->ways[0].sides[1];
    const int most = fit->history && !fit->history->has_key ? 0 : sg_fit_most_links(fit);
    int count = 0;
    TEAM_FOR_IN_STEP (i, most) {
        const int slot = i / fit->n_ways;
        int partner = i < most ? partner_of(&fit->ways[0], slot) : -1;
        if (i < most && i % fit->n_ways) {
            const int turned = partner_of(&fit->ways[1], slot);
            partner = turned == partner ? -1 : turned;
        }
        const int link = team_number(partner >= 0, &count);
        if (partner < 0)
            continue;
        fit->links.ax[link] = (float)a->x[partner], fit->links.ay[link] = (float)a->y[partner];
        fit->links.bx[link] = (float)b->x[slot], fit->links.by[link] = (float)b->y[slot];
        fit->links.claimed[link] = 0;
    }
    if (TEAM_RANK == 0)
        *fit->links.count = count;
}

/* Links are tested in floats, which vectorise twice as well and are quick on any GPU. */
typedef struct QuickPose {
    float cos, sin, x, y;
} QuickPose;

SG_INLINE QuickPose quick_pose(SgPose pose)
{
    const QuickPose quick = { (float)pose.spin.cos, (float)pose.spin.sin, (float)pose.x,
                              (float)pose.y };
    return quick;
}

SG_INLINE bool link_agrees(const SgLinks *links, int i, QuickPose pose, float tolerance)
{
    const float x = pose.cos * links->bx[i] - pose.sin * links->by[i] + pose.x - links->ax[i],
                y = pose.sin * links->bx[i] + pose.cos * links->by[i] + pose.y - links->ay[i];
    return x * x + y * y <= tolerance * tolerance;
}

/* Returns false if no pose that the settings allow fits both of the guess's links. */
SG_INLINE bool pose_from_links(const SgFit *fit, SgGuess *guess)
{
    const SgLinks *links = &fit->links;
    const int i = guess->first, j = guess->second;
    const Point a0 = { (double)links->ax[i], (double)links->ay[i] },
                a1 = { (double)links->ax[j], (double)links->ay[j] },
                b0 = { (double)links->bx[i], (double)links->by[i] },
                b1 = { (double)links->bx[j], (double)links->by[j] };
    const SgSpin in_a = { a1.x - a0.x, a1.y - a0.y }, back_in_b = { b1.x - b0.x, b0.y - b1.y };
    const double squared = back_in_b.cos * back_in_b.cos + back_in_b.sin * back_in_b.sin;
    if (squared < SHORTEST_BASELINE * SHORTEST_BASELINE)
        return false;
    const Point a = { (a0.x + a1.x) / 2, (a0.y + a1.y) / 2 },
                b = { (b0.x + b1.x) / 2, (b0.y + b1.y) / 2 };
    guess->pose =
        pose_through(spin_of_model(fit, spin_over(sg_spin_times(in_a, back_in_b), squared)), b, a);
    return link_agrees(links, i, quick_pose(guess->pose), LINK_TOLERANCE) &&
           is_allowed(fit, step_of(fit, guess->pose), 4);
}

SG_INLINE uint32_t scramble(uint32_t bits)
{
    bits = (bits + 1) * 0x9e3779b1U;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    return bits ^ bits >> 13;
}

/* Links that lie far apart give a sure angle, and close ones find a small overlap. */
TEAMWORK void make_guess(const SgFit *fit, int number)
{
    const int count = *fit->links.count, span = sg_max((count - 1) >> number % 4 * 2, 3);
    SgGuess guess = { no_move(), number * count / SG_FIT_GUESSES, 0, 0 };
    bool possible = false;
    for (int i = 0; i < TRIES_A_GUESS && count > 1 && !possible; i++) {
        const uint32_t gap = scramble((uint32_t)(number * TRIES_A_GUESS + i)) % (uint32_t)span;
        guess.second = (guess.first + 1 + (int)gap) % count;
        possible = pose_from_links(fit, &guess);
    }
    const QuickPose pose = quick_pose(guess.pose);
    int votes[1] = { 0 };
    TEAM_FOR (i, possible ? count : 0)
        votes[0] += link_agrees(&fit->links, i, pose, LINK_TOLERANCE);
    TEAM_COMBINE(votes, TEAM_SUM);
    guess.votes = votes[0];
    if (TEAM_RANK == 0)
        fit->guesses[number] = guess;
}

/* The guess with most votes among those whose links no candidate has claimed, or -1. */
TEAMWORK int best_guess(const SgFit *fit)
{
    int best[1] = { 0 };
    TEAM_FOR (i, SG_FIT_GUESSES) {
        const SgGuess *guess = &fit->guesses[i];
        if (guess->votes && !fit->links.claimed[guess->first] && !fit->links.claimed[guess->second])
            best[0] = sg_max(best[0], guess->votes * SG_FIT_GUESSES + i);
    }
    TEAM_COMBINE(best, TEAM_MAX);
    return best[0] ? best[0] % SG_FIT_GUESSES : -1;
}

SG_INLINE int count_bits(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return __builtin_popcountll(bits);
#endif
}

/* Sums over the links that agree with a pose. */
enum {
    VOTES,
    SUM_AX,
    SUM_AY,
    SUM_BX,
    SUM_BY,
    SUM_DOT,
    SUM_CROSS,
    SUM_SQUARE,
    VOTE_SUMS,
};

/* Moves the candidate to the least-squares pose of the free links that agree with it. */
TEAMWORK void refit(const SgFit *fit, SgFitCandidate *candidate)
{
    const SgLinks *links = &fit->links;
    const SgPlane image = fit->ways[0].sides[0].smooth;
    const QuickPose pose = quick_pose(candidate->pose);
    int64_t sums[VOTE_SUMS] = { 0 };
    uint64_t cells[1] = { 0 };
    TEAM_FOR (i, *links->count) {
        if (links->claimed[i] || !link_agrees(links, i, pose, LINK_TOLERANCE))
            continue;
        const int ax = (int)links->ax[i], ay = (int)links->ay[i], bx = (int)links->bx[i],
                  by = (int)links->by[i];
        sums[VOTES]++;
        sums[SUM_AX] += ax, sums[SUM_AY] += ay, sums[SUM_BX] += bx, sums[SUM_BY] += by;
        sums[SUM_DOT] += (int64_t)bx * ax + (int64_t)by * ay;
        sums[SUM_CROSS] += (int64_t)bx * ay - (int64_t)by * ax;
        sums[SUM_SQUARE] += (int64_t)bx * bx + (int64_t)by * by;
        cells[0] |= (uint64_t)1 << (8 * by / image.height * 8 + 8 * bx / image.width);
    }
    TEAM_COMBINE(sums, TEAM_SUM);
    TEAM_COMBINE(cells, TEAM_OR);

    const double each = 1.0 / sg_max((int)sums[VOTES], 1);
    const Point a = { (double)sums[SUM_AX] * each, (double)sums[SUM_AY] * each },
                b = { (double)sums[SUM_BX] * each, (double)sums[SUM_BY] * each };
    const SgSpin shared = { (double)sums[SUM_DOT] * each - b.x * a.x - b.y * a.y,
                            (double)sums[SUM_CROSS] * each - b.x * a.y + b.y * a.x };
    const double variance = (double)sums[SUM_SQUARE] * each - b.x * b.x - b.y * b.y;
    if (variance < 1) {
        candidate->votes = 0;
        return;
    }
    candidate->pose = pose_through(spin_of_model(fit, spin_over(shared, variance)), b, a);
    candidate->votes = (int)sums[VOTES];
    candidate->cells = cells[0];
    /* A background lies around its subject, so its votes are further apart even if they are few. */
    candidate->extent =
        (int)(count_bits(cells[0]) * 65536 * variance / (fit->radius * fit->radius));
}

/* A weak candidate is dropped here, which saves measuring it. */
TEAMWORK void nominate(const SgFit *fit)
{
    int largest_extent = 0;
    for (int place = 0; place < SG_FIT_CANDIDATES; place++) {
        const int guess = best_guess(fit);
        SgFitCandidate candidate = { no_move(), 0, 0, 0, 0, 0, 0, 1 };
        if (guess >= 0)
            candidate.pose = fit->guesses[guess].pose;
        for (int i = 0, before = -1; guess >= 0 && i < REFITS && candidate.votes != before; i++) {
            before = candidate.votes;
            refit(fit, &candidate);
        }
        const QuickPose pose = quick_pose(candidate.pose);
        TEAM_FOR (i, guess >= 0 ? *fit->links.count : 0)
            fit->links.claimed[i] |= link_agrees(&fit->links, i, pose, VOTE_TOLERANCE);
        team_wait();
        if (candidate.votes < sg_max(fit->settings.min_votes, 2) ||
            8 * candidate.extent < largest_extent ||
            !is_allowed(fit, step_of(fit, candidate.pose), 4))
            candidate.votes = 0;
        else
            largest_extent = sg_max(largest_extent, candidate.extent);
        candidate.settled = !candidate.votes;
        if (TEAM_RANK == 0)
            fit->candidates[place] = candidate;
    }
}

#endif
