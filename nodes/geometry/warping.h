/* Warps each plane of an image, for the nodes that differ only in where pixels come from. */
#ifndef SG_GEOMETRY_WARPING_H
#define SG_GEOMETRY_WARPING_H

#include "kernels/warp/warp.h"
#include "nodes/support/pixels.h"

typedef enum SgWarpFilter {
    SG_WARP_NEAREST,
    SG_WARP_LINEAR,
} SgWarpFilter;

/* The choices of the params `filter` and `border`. */
extern const char *const sg_warp_filters[], *const sg_warp_borders[];

#define WARP_PARAMS                                                                      \
    { PARAM("filter", CHOICE, filter), .initial = "linear", .choices = sg_warp_filters,  \
      .help = "nearest suits masks and depth" },                                         \
    {                                                                                    \
        PARAM("border", CHOICE, border), .initial = "black", .choices = sg_warp_borders, \
                                         .help = "What lies beyond the input's edge"     \
    }

/* The fields of SgWarp that have the same names. In each pair, the second is for YUV's chroma. */
typedef struct SgWarping {
    SgWarpKind kind;
    SgWarpFilter filter;
    SgWarpBorder border;
    SgHomography to_image;
    const SgHomography *computed; /* a pair, or NULL */
    const SgSpot *maps[2];
} SgWarping;

/* From the job's first input to its first output. */
SgStatus sg_warp_planes(const SgJob *job, const SgWarping *warping);

#endif
