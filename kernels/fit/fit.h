/* The turn, scale and offset between two images. Corners are found and compared as in match.h.
 *
 *   link      pair the corners that chose each other, by upright patches and by turned ones
 *   guess     a pose from each of many couples of links, and the number of links that agree
 *   nominate  the best guesses that explain different links become candidates
 *   measure   compare small tiles of the images under each candidate
 *   refine    move it to where most tiles line up, and then measure again
 *   decide    take the one whose links cover most of the image, unless it has a close rival
 *
 * A video is matched frame by frame with a key frame, so that small errors do not add up. The
 * result is still the step from the frame before. */
#ifndef SG_KERNELS_FIT_H
#define SG_KERNELS_FIT_H

#include "kernels/angles.h"
#include "kernels/match/tiles.h"

enum {
    SG_FIT_GUESSES = 512,
    SG_FIT_CANDIDATES = 4,
    SG_FIT_TILES = 384,
    SG_FIT_PASSES = 4,
};

/* Each has one more unknown than the one before, and the first has two. */
typedef enum SgFitModel {
    SG_FIT_TRANSLATION,
    SG_FIT_RIGID,
    SG_FIT_SIMILARITY,
} SgFitModel;

/* B lies on A once it has been turned anticlockwise and scaled about its centre, and then moved. */
typedef struct SgFitResult {
    SgMatchResult match;
    float angle, scale;
} SgFitResult;

/* Takes the point p of B to spin * p + (x, y) in A, in the pixels of the shrunk images. */
typedef struct SgPose {
    SgSpin spin;
    double x, y;
} SgPose;

/* Pairs of corners that look alike. The positions are whole numbers. */
typedef struct SgLinks {
    int32_t *count;
    float *ax, *ay, *bx, *by;
    int32_t *claimed; /* by a candidate */
} SgLinks;

typedef struct SgGuess {
    SgPose pose;
    int32_t first, second; /* its links */
    int32_t votes;
} SgGuess;

typedef struct SgFitCandidate {
    SgPose pose;
    uint64_t cells; /* a bit for each cell of an 8 x 8 grid on B that has a vote */
    int32_t votes;  /* 0 for an empty place */
    int32_t extent; /* how much of the image the votes cover */
    int32_t score;  /* in 1024ths */
    int32_t tiles;
    int32_t settled; /* it needs no more passes */
    float doubt;     /* how far off it may still be, in pixels */
} SgFitCandidate;

typedef struct SgFitTile {
    int32_t left, top; /* in B */
    Moments moments;
    float xx, xy, yy, pull_x, pull_y; /* the normal equations of its own offset */
} SgFitTile;

/* What is kept of a video, besides the key frame's corners. It starts as zeros. */
typedef struct SgFitHistory {
    SgPose from_key; /* to the last frame that was matched */
    int32_t has_key;
    int32_t most_votes; /* that the key has won */
    int32_t missed_last;
    int32_t takes_key; /* the frame at hand becomes the key */
} SgFitHistory;

typedef struct SgFitSettings {
    SgFitModel model;
    int max_corners, max_shift, min_votes;
    double max_angle; /* in degrees */
    bool follows_video;
    bool is_rough; /* it works on far smaller copies, in which parts that differ a little are alike
                    */
} SgFitSettings;

typedef struct SgFit {
    SgFitSettings settings;
    /* Their first side is B, and their second is A or the key. They differ only in their patches
     * and what is nearest to them; the second's are turned, and are used if `n_ways` is 2. */
    SgMatch ways[2];
    int n_ways;
    double least_cos;                  /* of a turn */
    double centre_x, centre_y, radius; /* of B, shrunk */
    SgLinks links;
    SgGuess *guesses;
    SgFitCandidate *candidates;
    SgFitTile *tiles; /* SG_FIT_TILES for each candidate */

    SgFitHistory *history; /* NULL unless it follows a video */
    size_t key_bytes;      /* what a key needs of a side, which starts with its smooth image */
    uint32_t *missed;      /* counts the frames of a video that were not matched */

    /* Of another fit, or NULL. If that was found, it is the result, and `pairs` stays as it is. */
    const SgFitResult *preferred;
    void *result;         /* an SgFitResult, or for a translation an SgMatchResult */
    SgTableCounts *pairs; /* room for sg_fit_most_links(), or NULL */
} SgFit;

typedef struct SgFitBytes {
    size_t scratch, kept;
} SgFitBytes;

/* Fills in all but `missed` and the results, and returns the sizes that the two blocks need; they
 * may be NULL. For a video, `a` has no meaning. */
SG_KERNEL SgFitBytes sg_fit_lay_out(SgFit *fit, SgPlane a, SgPlane b, SgFitSettings settings,
                                    void *scratch, void *kept);

SG_INLINE int sg_fit_most_links(const SgFit *fit)
{
    return fit->n_ways * fit->ways[0].sides[0].slots;
}

/* The number of images whose corners have to be found. */
SG_INLINE int sg_fit_new_sides(const SgFit *fit)
{
    return fit->settings.follows_video ? 1 : 2;
}

/* On the host the work comes in phases, each of items that threads may share. */
enum {
    SG_FIT_PHASES = 5
};
SG_KERNEL int sg_fit_items(const SgFit *fit, int phase);
typedef void SgFitRun(const SgFit *fit, int phase, SgRange range);
SG_VERSIONS(SgFitRun, sg_fit_run);

SG_KERNEL int sg_fit_cuda(const SgFit *fit, void *stream);

#endif
