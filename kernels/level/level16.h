/* The level among 65536, for the host and CUDA alike. A team shares out groups of levels, and each
 * method is a search for the level with the highest score.
 *
 * Only levels that occur are scored. Many cameras put 10 or 12 bits at the top of the 16, and the
 * gaps between their levels are no valleys. */
#ifndef SG_KERNELS_LEVEL_LEVEL16_H
#define SG_KERNELS_LEVEL_LEVEL16_H

#include "kernels/level/methods.h"
#include "kernels/team.h"

enum {
    LEVEL_GROUPS = 256,
    GROUP_LEVELS = SG_BINS16 / LEVEL_GROUPS,
};

typedef struct Scored {
    double score;
    int level;
} Scored;

/* The team's shared memory. */
typedef struct Groups {
    Mass below[LEVEL_GROUPS + 1]; /* of all earlier groups, so the last is the whole */
    Scored best[LEVEL_GROUPS];
} Groups;

typedef enum Score {
    SCORE_VARIANCE, /* Otsu's, between the two classes */
    SCORE_SHARE,    /* whether `millionths` of the pixels are at or below the level */
    SCORE_COUNT,
    SCORE_DEPTH, /* below the line from no pixels at `foot` to those at `peak` */
} Score;

typedef struct Search {
    Score score;
    uint32_t millionths;
    int foot, peak;
} Search;

SG_INLINE Mass add_levels(Mass mass, const uint32_t *bins, int first, int end)
{
    for (int level = first; level < end; level++) {
        mass.count += bins[level];
        mass.sum += (uint64_t)level * bins[level];
    }
    return mass;
}

/* As in Split, where it would not fit. */
SG_INLINE __uint128_t gap_at(Mass below, Mass all)
{
    return (__uint128_t)all.sum * below.count - (__uint128_t)below.sum * all.count;
}

SG_INLINE uint64_t weight_at(Mass below, Mass all)
{
    return below.count * (all.count - below.count);
}

/* Every processor rounds these few operations alike. */
SG_INLINE double variance_at(Mass below, Mass all)
{
    const __uint128_t exact = gap_at(below, all);
    const double gap = (double)(int64_t)(exact >> 32) * 4294967296.0 + (double)(uint32_t)exact;
    return exact ? gap * gap / (double)(int64_t)weight_at(below, all) : 0;
}

/* From 1 up on or below the line, and 0 beyond its ends. */
SG_INLINE double depth_at(const uint32_t *bins, int level, int foot, int peak)
{
    if (level < sg_min(foot, peak) || level > sg_max(foot, peak))
        return 0;
    return (double)(1 + (int64_t)bins[peak] * abs(level - foot) -
                    (int64_t)bins[level] * abs(peak - foot));
}

SG_INLINE double score_at(const uint32_t *bins, int level, Mass below, Mass all, Search search)
{
    switch (search.score) {
    case SCORE_VARIANCE:
        return variance_at(below, all);
    case SCORE_SHARE:
        return below.count * 1000000 >= all.count * search.millionths ? 1 : 0;
    case SCORE_COUNT:
        return bins[level];
    default:
        return depth_at(bins, level, search.foot, search.peak);
    }
}

TEAMWORK void weigh_groups(Groups *groups, const uint32_t *bins)
{
    const Mass none = { 0, 0 };
    TEAM_FOR (group, LEVEL_GROUPS)
        groups->below[group + 1] =
            add_levels(none, bins, group * GROUP_LEVELS, (group + 1) * GROUP_LEVELS);
    team_wait();
    if (TEAM_RANK == 0) {
        groups->below[0] = none;
        for (int group = 0; group < LEVEL_GROUPS; group++) {
            groups->below[group + 1].count += groups->below[group].count;
            groups->below[group + 1].sum += groups->below[group].sum;
        }
    }
    team_wait();
}

/* The lowest level wins a tie. With no score above 0, the result is 0. */
TEAMWORK int best_level(Groups *groups, const uint32_t *bins, Search search)
{
    const Mass all = groups->below[LEVEL_GROUPS];
    TEAM_FOR (group, LEVEL_GROUPS) {
        Scored best = { 0, 0 };
        Mass below = groups->below[group];
        const uint64_t last_count = groups->below[group + 1].count;
        for (int level = group * GROUP_LEVELS; below.count < last_count; level++) {
            below = add_levels(below, bins, level, level + 1);
            const Scored scored = { bins[level] ? score_at(bins, level, below, all, search) : 0,
                                    level };
            best = scored.score > best.score ? scored : best;
        }
        groups->best[group] = best;
    }
    team_wait();
    Scored best = { 0, 0 };
    for (int group = 0; group < LEVEL_GROUPS; group++)
        best = groups->best[group].score > best.score ? groups->best[group] : best;
    team_wait();
    return best.level;
}

TEAMWORK int percentile_level16(Groups *groups, const uint32_t *bins, uint32_t millionths)
{
    const Search share = { SCORE_SHARE, millionths, 0, 0 };
    return best_level(groups, bins, share);
}

/* See triangle_level(). */
TEAMWORK int triangle_level16(Groups *groups, const uint32_t *bins)
{
    const Search count = { SCORE_COUNT, 0, 0, 0 };
    const int peak = best_level(groups, bins, count);
    const int first = sg_max(percentile_level16(groups, bins, 0) - 1, 0);
    const int last = sg_min(percentile_level16(groups, bins, 1000000) + 1, SG_BINS16 - 1);
    const bool tail_is_bright = peak - first < last - peak;
    const Search depth = { SCORE_DEPTH, 0, tail_is_bright ? last : first, peak };
    return sg_clamp(best_level(groups, bins, depth) + (tail_is_bright ? 1 : -1), 0, SG_BINS16 - 1);
}

TEAMWORK int pick_level16(Groups *groups, const uint32_t *bins, SgLevelRule rule)
{
    const Mass all = groups->below[LEVEL_GROUPS];
    const Search variance = { SCORE_VARIANCE, 0, 0, 0 };
    switch (rule.method) {
    case SG_LEVEL_OTSU:
        return best_level(groups, bins, variance);
    case SG_LEVEL_TRIANGLE:
        return triangle_level16(groups, bins);
    case SG_LEVEL_MEAN:
        return all.count ? (int)(all.sum / all.count) : 0;
    default:
        return percentile_level16(groups, bins, rule.millionths);
    }
}

/* Every member gets the result. */
TEAMWORK int32_t level16(Groups *groups, const uint32_t *bins, SgLevelRule rule)
{
    weigh_groups(groups, bins);
    const int level = sg_clamp(pick_level16(groups, bins, rule) + rule.offset, 0, SG_BINS16 - 1);
    if (!rule.min_contrast)
        return level;
    const int group = level / GROUP_LEVELS;
    const Mass all = groups->below[LEVEL_GROUPS];
    const Mass below = add_levels(groups->below[group], bins, group * GROUP_LEVELS, level + 1);
    const __uint128_t least = (__uint128_t)weight_at(below, all) * (uint32_t)rule.min_contrast;
    return least && gap_at(below, all) >= least ? level : SG_LEVEL16_EMPTY;
}

#endif
