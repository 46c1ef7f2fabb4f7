/* How unlike the good parts a picture is, place by place.
 *
 * align.h turns and moves it onto the master, which is their median. Then each small patch is
 * compared with the patches near that place in every good part, and its distance is that to the
 * most alike. The score is the greatest distance. */
#ifndef SG_KERNELS_ANOMALY_H
#define SG_KERNELS_ANOMALY_H

#include "kernels/kernel.h"

enum {
    SG_ANOMALY_ANGLES = 48,
    SG_ANOMALY_COARSE_SIDE = 32,
    SG_ANOMALY_PLAY = 2,  /* pixels that a patch may lie off its place */
    SG_PATCH_PIXELS = 36, /* 3 x 3 cells, each of 2 x 2 pixels */
    SG_SHEET_PLANES = 12,
    SG_ANOMALY_MOST_GOOD = 100,
    SG_ANOMALY_MOST_SIDE = 2048,
    SG_PATCHES_AN_ITEM = 1536, /* so many fit the CPU's first cache */
};

/* Copies for aligning, each half the size of the one before. */
typedef enum SgCopy {
    SG_COPY_FINE,
    SG_COPY_MIDDLE,
    SG_COPY_COARSE,
    SG_COPIES,
} SgCopy;

/* A sheet is an aligned picture, with a margin of one cell. It has a plane for each channel of each
 * of a cell's four pixels, so that comparing two sheets at any offset goes straight through both.
 */
typedef struct SgSheetSize {
    int width, height; /* of the picture; they are even */
    int pitch, rows;   /* in cells, with the margins */
    int plane_bytes;
    int shrink;       /* pixels to one of the fine copy, along a side */
    int copies_bytes; /* of all copies, whose pixels are L, a, b and 0 */
} SgSheetSize;

/* Takes a point of the picture to the master: it is turned, and then moved. */
typedef struct SgPlacing {
    float cos, sin, x, y;
} SgPlacing;

typedef struct SgAlignment {
    int gain;       /* of lightness, in 256ths */
    uint32_t slack; /* what lying half a coarse pixel off may cost */
    SgPlacing tried[SG_ANOMALY_ANGLES], best;
    uint32_t coarse_costs[SG_ANOMALY_ANGLES], costs[SG_ANOMALY_ANGLES];
} SgAlignment;

typedef struct SgVerdict {
    int32_t value;
    float score, limit;
} SgVerdict;

typedef struct SgAnomaly {
    SgSheetSize size;
    /* What was learnt. */
    const uint32_t *master; /* its copies */
    const uint8_t *good;    /* sheets */
    int n_good, left_out;   /* the second is the index of one to pass over, or -1 */
    float lightness, limit;

    SgPlane lab;
    SgAlignment *alignment;
    uint32_t *copies;
    uint8_t *sheet;
    uint32_t *distances; /* of the patch around each cell */
    SgVerdict *verdict;
    SgPlane map; /* of the size of `lab`; it may have no data */
} SgAnomaly;

SG_KERNEL SgSheetSize sg_sheet_size(int width, int height);

/* Gives `args` its working memory, from `lab` to `distances` and `map`, and adds the size to *used.
 * `scratch` may be NULL. */
SG_KERNEL void sg_anomaly_lay_out(SgAnomaly *args, void *scratch, size_t *used);

static inline size_t sg_sheet_bytes(SgSheetSize size)
{
    return (size_t)SG_SHEET_PLANES * (size_t)size.plane_bytes;
}

/* The host's steps, in order. Threads may share the items of each. */
typedef enum SgAnomalyPhase {
    SG_ANOMALY_PREPARE,
    SG_ANOMALY_SEARCH,
    SG_ANOMALY_REFINE,
    SG_ANOMALY_SETTLE,
    SG_ANOMALY_ALIGN,
    SG_ANOMALY_COMPARE,
    SG_ANOMALY_JUDGE,
    SG_ANOMALY_MARK,
    SG_ANOMALY_PHASES,
} SgAnomalyPhase;

SG_KERNEL int sg_anomaly_items(const SgAnomaly *args, SgAnomalyPhase phase);
typedef void SgAnomalyRun(const SgAnomaly *args, SgAnomalyPhase phase, SgRange range);
SG_VERSIONS(SgAnomalyRun, sg_anomaly_run);

SG_KERNEL int sg_anomaly_cuda(const SgAnomaly *args, void *stream);

#endif
