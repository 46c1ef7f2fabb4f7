/* The 8-connected groups of pixels that are not 0, in the order of their first pixels, row by row.
 */
#ifndef SG_KERNELS_BLOBS_H
#define SG_KERNELS_BLOBS_H

#include "kernels/kernel.h"

typedef struct SgBlob {
    int32_t x, y, width, height, area, unused;
    double cx, cy;
} SgBlob;

typedef struct SgBlobShape {
    double perimeter, circularity, angle, major, minor;
} SgBlobShape;

typedef struct SgShapedBlob {
    SgBlob blob;
    SgBlobShape shape;
} SgShapedBlob;

enum {
    SG_SHAPE_MAX_SIDE = 1 << 17 /* of a mask whose SgShapeSums cannot overflow */
};

typedef struct SgBlobs {
    SgPlane mask;
    uint32_t min_area, max_area, capacity;
    bool shapes; /* whether the table's rows are SgShapedBlob, and not SgBlob */
    /* The largest `capacity` blobs follow it. Among equals, the first are kept. */
    SgTableCounts *table;
} SgBlobs;

SG_INLINE bool sg_blob_is_wanted(const SgBlobs *args, uint32_t area)
{
    return area >= args->min_area && area <= args->max_area;
}

/* What shape.h adds up: the second moments, and the outline's pixels of each kind. */
typedef struct SgShapeSums {
    unsigned long long xx, xy, yy, straight, diagonal, turning;
} SgShapeSums;

/* What is known of a blob, or of a part of one. The right and the bottom are included. */
typedef struct SgExtent {
    unsigned long long sum_x, sum_y;
    uint32_t area;
    int32_t left, right, bottom;
} SgExtent;

/* The extent of a run: the pixels [start, end) of one row. */
SG_INLINE SgExtent sg_extent_of_run(int start, int end, int y)
{
    const uint32_t length = (uint32_t)(end - start);
    const SgExtent extent = { (uint64_t)length * (uint32_t)(start + end - 1) / 2,
                              (uint64_t)length * (uint32_t)y,
                              length,
                              start,
                              end - 1,
                              y };
    return extent;
}

SG_INLINE void sg_extent_add(SgExtent *extent, SgExtent more)
{
    extent->sum_x += more.sum_x;
    extent->sum_y += more.sum_y;
    extent->area += more.area;
    extent->left = sg_min(extent->left, more.left);
    extent->right = sg_max(extent->right, more.right);
    extent->bottom = sg_max(extent->bottom, more.bottom);
}

SG_INLINE SgBlob sg_blob_of(SgExtent extent, int top)
{
    const SgBlob blob = { extent.left,
                          top,
                          extent.right - extent.left + 1,
                          extent.bottom - top + 1,
                          (int32_t)extent.area,
                          0,
                          (double)extent.sum_x / extent.area,
                          (double)extent.sum_y / extent.area };
    return blob;
}

/* Room for the runs and the open blobs of two rows, and for the blobs that are kept. */
static inline size_t sg_blobs_plain_bytes(int width, uint32_t capacity)
{
    return ((size_t)width + 64) * 64 + (size_t)capacity * 40;
}

/* Shapes add sums for each of those blobs, and the mask as bits. */
static inline size_t sg_blobs_scratch_bytes(const SgBlobs *args)
{
    const size_t width = (size_t)args->mask.width,
                 shapes = (width + 4 + args->capacity) * sizeof(SgShapeSums) +
                          (width + 31) / 32 * (size_t)args->mask.height * sizeof(uint32_t);
    return sg_blobs_plain_bytes(args->mask.width, args->capacity) + (args->shapes ? shapes : 0);
}

typedef void SgFindBlobs(const SgBlobs *args, void *scratch);
SG_VERSIONS(SgFindBlobs, sg_find_blobs);

/* CUDA works on words of 32 pixels. Each needs room for its bits, a parent for each of its 16
 * possible runs, and 8 extents, since two blobs cannot start within one square of 2 x 2. */
static inline size_t sg_forest_bytes(int width, int height)
{
    return (size_t)sg_div_up(width, 32) * (size_t)(height + 1) *
           (8 * sizeof(SgExtent) + 19 * sizeof(uint32_t));
}

enum {
    SG_SMALL_AREAS = 256
};

/* The areas of the wanted blobs, for a table that has no room for all. */
typedef struct SgBlobCensus {
    /* How many have each small area. No blob has 0, so that one counts the others, whose areas
     * follow this struct. */
    uint32_t counts[SG_SMALL_AREAS];
    uint32_t found;
    uint32_t least_area; /* that is kept, or 0 if all fit */
    uint32_t ties_kept;  /* blobs of just that area */
    uint32_t unused;
} SgBlobCensus;

static inline size_t sg_blob_census_bytes(int width, int height)
{
    return sg_whole_lines(sizeof(SgBlobCensus) +
                          (size_t)width * (size_t)height / SG_SMALL_AREAS * sizeof(uint32_t));
}

/* Shapes add an extent and sums for each row of the table. */
static inline size_t sg_blobs_cuda_scratch_bytes(const SgBlobs *args)
{
    return sg_blob_census_bytes(args->mask.width, args->mask.height) +
           sg_forest_bytes(args->mask.width, args->mask.height) +
           (args->shapes ? args->capacity * (sizeof(SgExtent) + sizeof(SgShapeSums)) : 0);
}

SG_KERNEL int sg_blobs_cuda(const SgBlobs *args, void *scratch, void *stream);

#endif
