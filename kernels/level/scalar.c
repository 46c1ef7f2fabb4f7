#include "kernels/level/level16.h"

enum {
    GROUP_BINS = 8,
    GROUPS = SG_BINS / GROUP_BINS,
};

/* A split between two groups of levels, with a rough score. */
typedef struct Border {
    Mass below;
    float square, weight; /* the score is their quotient */
} Border;

/* Far more than the rounding of a few operations on floats. */
static const float ROUGH_MARGIN = 0.9999F;

/* Adding up the running count spares a multiplication for each bin. */
static Mass add_group(Mass mass, const uint32_t *bins, int first)
{
    uint64_t count = 0, counts = 0;
    for (int i = 0; i < GROUP_BINS; i++) {
        count += bins[first + i];
        counts += count;
    }
    return (Mass){ mass.count + count, mass.sum + (uint64_t)(first + GROUP_BINS) * count - counts };
}

/* The gap rises up to the mean and then falls, and the weight is concave. So in a group without the
 * mean, no level has a larger gap or a smaller weight than both of its borders. */
static bool may_reach(const Border *low, const Border *high, float score)
{
    const float square = low->square > high->square ? low->square : high->square;
    return square >= score * (low->weight < high->weight ? low->weight : high->weight);
}

static Split search_group(Split best, const uint32_t *bins, int first, Mass below, Mass all)
{
    for (int level = first; level < first + GROUP_BINS; level++) {
        below.count += bins[level];
        below.sum += (uint64_t)level * bins[level];
        const Split split = split_at(level, below, all);
        if (bins[level] && split_beats(split, best))
            best = split;
    }
    return best;
}

/* A GPU may be waiting for this step, so microseconds count. It scores the borders between groups
 * of levels roughly, and then searches only the groups that could do as well as the best border. */
static int otsu_level(const uint32_t *bins)
{
    Border borders[GROUPS + 1];
    Mass all = borders[0].below = (Mass){ 0, 0 };
    for (int group = 0; group < GROUPS; group++)
        all = borders[group + 1].below = add_group(all, bins, group * GROUP_BINS);

    /* Only a signed integer becomes a float in one instruction, so large gaps are halved to fit. */
    const int shift = all.count >> 28 ? 1 : 0;
    float top = 0;
    for (Border *border = borders; border <= borders + GROUPS; border++) {
        const Split split = split_at(0, border->below, all);
        const float gap = (float)(int64_t)(split.gap >> shift);
        border->square = gap * gap;
        border->weight = (float)(int64_t)split.weight;
        const float score = border->square / border->weight;
        top = score > top ? score : top;
    }

    const int with_mean = all.count ? (int)(all.sum / all.count) / GROUP_BINS : 0;
    Split best = { 0, 1, 0 };
    for (int group = 0; group < GROUPS; group++) {
        const Border *low = &borders[group], *high = low + 1;
        if (high->below.count > low->below.count &&
            (group == with_mean || may_reach(low, high, top * ROUGH_MARGIN)))
            best = search_group(best, bins, group * GROUP_BINS, low->below, all);
    }
    return best.level;
}

int32_t sg_level(const uint32_t bins[SG_BINS], SgLevelRule rule)
{
    return final_level(
        bins, rule.method == SG_LEVEL_OTSU ? otsu_level(bins) : simple_level(bins, rule), rule);
}

int32_t sg_level16(const uint32_t bins[SG_BINS16], SgLevelRule rule)
{
    Groups groups;
    return level16(&groups, bins, rule);
}
