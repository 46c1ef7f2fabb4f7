/* Reads the pictures of good parts for anomaly, learns from them, and says what is amiss. */
#ifndef SG_MEASURE_GOOD_PARTS_H
#define SG_MEASURE_GOOD_PARTS_H

#include "kernels/anomaly/anomaly.h"
#include "nodes/support/nodes.h"

typedef struct SgGoodParts {
    SgShape shape;  /* of the first picture */
    float scale;    /* takes the samples of a deeper picture to 8 bits */
    SgAnomaly args; /* without its memory */
    /* For the device: SgLabTables, and then what was learnt. The owner frees it. */
    uint8_t *kept;
    size_t kept_bytes;
} SgGoodParts;

/* From the files of `path`, or if that is empty, from the frames of a pattern. */
SgStatus sg_good_parts_learn(SgGoodParts *good, SgNode *node, const char *path, const char *pattern,
                             int max_pixels, SgError *error);

/* Fails unless a picture of this shape can be compared with them. */
SgStatus sg_good_parts_check(const SgGoodParts *good, const SgShape *shape, const char *name,
                             SgError *error);

#endif
