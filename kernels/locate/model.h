/* What is learnt from a template: points on its edges, at each level of a pyramid.
 *
 * Places count from a picture's top left corner, so that halving a picture halves them. */
#ifndef SG_KERNELS_LOCATE_MODEL_H
#define SG_KERNELS_LOCATE_MODEL_H

#include "kernels/kernel.h"

enum {
    SG_LOCATE_LEVELS = 8,
    SG_LOCATE_LEAST_SIDE = 12,
    SG_LOCATE_MOST_SIDE = 8192,
    SG_SEARCH_POINTS = 63, /* their votes add up in a byte */
    SG_SWEEP_POINTS = 48,
    SG_MOST_POINTS = 1024,
    SG_MOST_PLAIN_POINTS = 128,
    SG_TAPS = 6,
    SG_TAP_PHASES = 128,
    SG_TAP_UNIT = 1024,
};

typedef struct SgPoint {
    float x, y;
} SgPoint;

/* A bell and its slope, for one place between two pixels. Zeros fill each row to a vector. */
typedef struct SgEdgeTaps {
    int16_t bell[8], slope[8];
} SgEdgeTaps;

typedef struct SgEdgePoint {
    SgPoint at;     /* from the model's centre, in its level's pixels */
    SgPoint normal; /* of length 1, towards the light */
    float strength; /* gray levels to a pixel */
    float weight;   /* in a fit: up to 1, for the sharpest edges */
    float share;    /* in the score: up to 1, for strong edges that have few others near them */
} SgEdgePoint;

/* The points for one step on the way from coarse to fine. */
typedef struct SgStage {
    int level, count;
    float radius;   /* that the points lie within */
    bool is_search; /* too small to show a growth, and with too many candidates for second tries */
    bool sweeps;    /* the template has twins, which `telling` tells from it */
    uint16_t telling[SG_SWEEP_POINTS];
    SgEdgePoint points[SG_MOST_POINTS];
} SgStage;

/* It has no pointers, so that it can be copied to a device. */
typedef struct SgModel {
    SgEdgeTaps taps[SG_TAP_PHASES];
    int width, height;
    SgPoint centre;    /* of the box around the edges */
    SgPoint half_size; /* of that box */
    SgPoint pivot;     /* from the centre: what the twins turn about */
    /* Places away from any edge, from the centre, and the least gradient that would be one. */
    SgPoint plain[SG_MOST_PLAIN_POINTS];
    int n_plain;
    float edge_strength;
    bool is_round; /* so it has no angle */
    int n_stages;  /* the first is for the search, and the last is at level 0 */
    SgStage stages[];
} SgModel;

static inline size_t sg_model_bytes(int n_stages)
{
    return sizeof(SgModel) + (size_t)n_stages * sizeof(SgStage);
}

typedef enum SgLearning {
    SG_LEARNT,
    SG_LEARNING_NO_EDGES,
    SG_LEARNING_NO_MEMORY,
} SgLearning;

/* For what runs once for a template, and should be small rather than quick. */
#define SG_ONCE __attribute__((cold))

/* `model` starts as zeros, with room for SG_LOCATE_LEVELS + 1 stages. */
SG_ONCE SgLearning sg_model_learn(SgModel *model, SgPlane gray);

/* A twin is a turned pose in which the template looks much like itself, as a disc with a notch
 * does. This sets `pivot`, `is_round`, `sweeps` and `telling`, given the template's own pyramid. */
typedef void SgFindTwins(SgModel *model, const SgPlane *levels);
SG_VERSIONS(SgFindTwins, sg_model_find_twins);

#endif
