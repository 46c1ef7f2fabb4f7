/* The end of a fused chain: a histogram, and perhaps a threshold after it. */
#ifndef SG_SUPPORT_COUNTING_H
#define SG_SUPPORT_COUNTING_H

#include "kernels/histogram/histogram.h"
#include "nodes/support/nodes.h"

SgLevelRule sg_threshold_rule(const SgJob *threshold);

static inline bool sg_has_16_bits(const SgShape *histogram)
{
    return sg_histogram_levels(histogram) == SG_BINS16;
}

/* The level for a histogram in host memory. */
static inline int32_t sg_level_of(const SgView *histogram, SgLevelRule rule)
{
    const uint32_t *bins = (const uint32_t *)histogram->data[0];
    return sg_has_16_bits(&histogram->shape) ? sg_level16(bins, rule) : sg_level(bins, rule);
}

static inline uint32_t *sg_bins_of(const SgJob *histogram)
{
    return (uint32_t *)histogram->out[0]->data[0];
}

static inline SgCounting sg_counting_of(const SgJob *histogram)
{
    SgCounting counting = { .tally = histogram->scratch, .bins = sg_bins_of(histogram) };
    if (histogram->next) {
        counting.level = (int32_t *)histogram->next->out[0]->data[0];
        counting.rule = sg_threshold_rule(histogram->next);
    }
    return counting;
}

/* Counts on the CPU, for `job` alone or for a chain from it to `histogram`. `kernel` gets `job` as
 * its args, and adds its rows of the first input to the histogram's bins. */
void sg_count_rows(const SgJob *job, const SgJob *histogram, SgRowKernel *kernel);

#endif
