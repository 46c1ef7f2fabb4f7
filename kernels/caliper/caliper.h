/* Finds the first and the last edge along a line, to a small fraction of a pixel.
 *
 * The image is averaged across the line into a profile, whose steps are found (profile.h). The two
 * outermost are then fitted (steps.h). No sum is shared among threads, so floats add up in one
 * order. */
#ifndef SG_KERNELS_CALIPER_H
#define SG_KERNELS_CALIPER_H

#include "kernels/gray/gray.h"
#include "kernels/poses.h"

enum {
    SG_CALIPER_DENSITY = 2,  /* samples to a pixel */
    SG_CALIPER_OVERRUN = 16, /* pixels past each end, so that an edge near it has both its sides */
};

typedef struct SgCaliperResult {
    int32_t found;
    float first, last, distance;
} SgCaliperResult;

/* What is known of one place along the line. */
typedef struct SgCaliperSample {
    float level, slope;
    float height, blur; /* of an edge here; otherwise the height is 0 */
} SgCaliperSample;

/* The pointers are in the device's memory. */
typedef struct SgCaliper {
    SgPlane image;
    SgSample sample;
    SgGrayLayout layout; /* for samples of 8 bits */
    SgPoses poses;       /* with no table, the line is in the image's own pixels */
    double from_x, from_y, along_x, along_y; /* the second pair has a length of 1 */
    double length;
    int width;
    float min_contrast; /* or 0 to choose one */
    SgCaliperSample *samples;
    SgCaliperResult *result;
} SgCaliper;

static inline size_t sg_caliper_scratch_bytes(double length)
{
    return ((size_t)length + 2 * SG_CALIPER_OVERRUN + 2) * SG_CALIPER_DENSITY *
           sizeof(SgCaliperSample);
}

void sg_caliper(const SgCaliper *caliper);
SG_KERNEL int sg_caliper_cuda(const SgCaliper *caliper, void *stream);

#endif
