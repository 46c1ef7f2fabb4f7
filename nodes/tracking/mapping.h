/* The perspective between a picture and the flat ground that it shows. */
#ifndef SG_TRACKING_MAPPING_H
#define SG_TRACKING_MAPPING_H

#include "kernels/warp/warp.h"
#include "nodes/support/nodes.h"
#include "nodes/tracking/outline.h"

enum {
    SG_MOST_GROUND_POINTS = 256
};

typedef struct SgMapping {
    SgHomography to_ground; /* which counts from `origin`, as a survey's numbers are large */
    SgPoint origin;
} SgMapping;

/* A point of the ground, and the metres that it moves for a pixel across and down the picture. */
typedef struct SgFooting {
    SgPoint point, across, down;
} SgFooting;

/* The one that fits the pairs of points best. Fails if they give none, or contradict each other. */
SgStatus sg_mapping_fit(SgMapping *mapping, SgNumbers image, SgNumbers world, SgError *error);

/* Its point counts from the origin. Returns false at the horizon or above it. */
bool sg_mapping_apply(const SgMapping *mapping, SgPoint pixel, SgFooting *footing);

#endif
