/* A threshold level from a histogram. */
#ifndef SG_KERNELS_LEVEL_H
#define SG_KERNELS_LEVEL_H

#include "kernels/kernel.h"

enum {
    SG_BINS = 256,
    SG_BINS16 = 65536,
    /* In place of a level, for a scene with too little contrast. No pixel is above them. */
    SG_LEVEL_EMPTY = 9999,
    SG_LEVEL16_EMPTY = 99999,
};

typedef enum SgLevelMethod {
    SG_LEVEL_OTSU,
    SG_LEVEL_TRIANGLE,
    SG_LEVEL_MEAN,
    SG_LEVEL_PERCENTILE,
} SgLevelMethod;

typedef struct SgLevelRule {
    SgLevelMethod method;
    int offset;
    uint32_t millionths; /* for SG_LEVEL_PERCENTILE: the share of pixels at or below the level */
    int min_contrast;    /* between the means of the pixels on the two sides of the level */
} SgLevelRule;

/* Exact for histograms of up to 2^29 pixels. */
SG_KERNEL int32_t sg_level(const uint32_t bins[SG_BINS], SgLevelRule rule);
SG_KERNEL int sg_level_cuda(int32_t *level, const uint32_t *bins, SgLevelRule rule, void *stream);

SG_KERNEL int32_t sg_level16(const uint32_t bins[SG_BINS16], SgLevelRule rule);
SG_KERNEL int sg_level16_cuda(int32_t *level, const uint32_t *bins, SgLevelRule rule, void *stream);

#endif
