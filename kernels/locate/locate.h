/* Finds a template at any angle, by the directions of its edges.
 *
 * Every place and angle is scored on a small copy of the picture (search.h). The best places
 * (peaks.h) are fitted to ever finer copies (follow.h), and those that last go into the table
 * (decide.h). Sums that threads share are of integers, so their order does not matter. */
#ifndef SG_KERNELS_LOCATE_H
#define SG_KERNELS_LOCATE_H

#include "kernels/gray/gray.h"
#include "kernels/locate/model.h"

enum {
    SG_DIRECTIONS = 16,
    SG_FULL_VOTE = 4,
    SG_VOTE_SUMS = 256,
    SG_SEARCH_RUN = 128, /* places that are scored together */
};

/* A row of the table. Except for the box, places count from the centre of the first pixel. */
typedef struct SgLocated {
    float x, y, width, height, cx, cy, angle, score, origin_x, origin_y;
} SgLocated;

/* Where the model's centre lies at level 0, how far it has turned clockwise, and by what share it
 * has grown. */
typedef struct SgPose {
    double x, y, radians, growth;
} SgPose;

typedef struct SgLocateCandidate {
    SgPose pose;
    float score; /* 0 once it is out */
    int place;   /* at which the search found it */
} SgLocateCandidate;

typedef struct SgLocateSettings {
    double max_radians;
    float min_score;
    int max_boxes;
} SgLocateSettings;

typedef struct SgLocateCounts {
    int peaks[SG_VOTE_SUMS]; /* by their votes */
    int candidates;
} SgLocateCounts;

/* The pointers are in the device's memory. */
typedef struct SgLocate {
    SgLocateSettings settings;
    const SgModel *model;
    SgPlane image;
    SgGrayLayout layout;
    SgPlane levels[SG_LOCATE_LEVELS]; /* gray; the first is the image, if that is gray */
    int top;                          /* the level that is searched */

    int n_angles;
    double first_radians, step_radians;
    SgPlane directions;  /* of the top level's gradients */
    uint16_t *strengths; /* of the same */
    /* Each row of the top level has a row here for each direction, with each pixel's vote for it.
     * There are `margin` pixels of zeros all round. */
    SgPlane votes;
    int margin;
    int32_t *offsets; /* into `votes`, for each angle and each point of the search */
    int n_points;
    uint32_t *best; /* for each place, its most votes << 16 | the angle that has them */
    int best_stride;

    SgLocateCounts *counts;
    int *row_peaks; /* for each row, its peaks by their votes */
    SgLocateCandidate *candidates;
    int most_candidates;
    SgTableCounts *table;
} SgLocate;

/* Sets all but the table, from a model in host memory. Returns the bytes of scratch, which may be
 * NULL to learn only that. */
size_t sg_locate_lay_out(SgLocate *locate, const SgModel *model, SgLocateSettings settings,
                         SgPlane image, SgGrayLayout layout, void *scratch);

typedef struct SgHalving {
    SgPlane from, to;
} SgHalving;

typedef void SgLocateStep(const SgLocate *locate);

/* The host takes these steps in turn. Threads can share the rows or candidates of each. */
SG_VERSIONS(SgRowKernel, sg_locate_gray_rows);
SG_VERSIONS(SgRowKernel, sg_halve_rows); /* of an SgHalving */
SG_VERSIONS(SgLocateStep, sg_locate_prepare);
SG_VERSIONS(SgRowKernel, sg_locate_gradient_rows);
SG_VERSIONS(SgRowKernel, sg_locate_vote_rows); /* of the top level and its margins */
SG_VERSIONS(SgRowKernel, sg_locate_search_rows);
SG_VERSIONS(SgLocateStep, sg_locate_nominate);
SG_VERSIONS(SgRowKernel, sg_locate_follow_candidates);
SG_VERSIONS(SgLocateStep, sg_locate_decide);

SG_KERNEL int sg_locate_cuda(const SgLocate *locate, void *stream);

#endif
