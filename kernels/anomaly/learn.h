/* Learns from pictures of good parts, on the host. */
#ifndef SG_KERNELS_LEARN_H
#define SG_KERNELS_LEARN_H

#include "kernels/anomaly/anomaly.h"

typedef struct SgGoodPart {
    SgPlane lab; /* its rows have no padding */
    const char *name;
    float score; /* against the others */
} SgGoodPart;

/* For the master's copies, and then a sheet for each part. */
size_t sg_learnt_bytes(SgSheetSize size, int n_good);
void sg_anomaly_use_learnt(SgAnomaly *args, const void *learnt);

/* Fills `learnt` and what `args` says of it, and gives each part its score. `args` needs its size
 * and working memory. Returns the score of a picture of one colour. */
float sg_anomaly_learn(SgAnomaly *args, void *learnt, SgGoodPart *parts, int count);

/* A part with a higher score than this does not belong with the others. */
float sg_anomaly_stray_score(const SgGoodPart *parts, int count);

#endif
