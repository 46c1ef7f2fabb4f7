/* Cuts a mask where parts touch.
 *
 * A pixel's height is its squared distance from the nearest 0. Each pixel climbs to a peak, and the
 * pixels of one peak are a basin. Basins are then joined over their highest passes, unless the pass
 * is a neck: much lower than both peaks. What borders are left are cut. */
#ifndef SG_KERNELS_SPLIT_H
#define SG_KERNELS_SPLIT_H

#include "kernels/kernel.h"

enum {
    SG_SPLIT_REACH = 252, /* greater distances count as this */
    SG_SPLIT_MARGIN = 256,
    SG_SPLIT_SPAN = 32, /* pixels that the CPU takes at once */
    SG_SPLIT_COUNTERS = 16,
};

typedef struct SgSplit {
    SgPlane mask, result;
    float neck; /* a pass is a neck below this share of the lower peak's distance */
    float lobe; /* a peak below this share of its neighbour's is joined to it even so */
} SgSplit;

/* The working memory. A cell is a pixel's index in an image that has a frame of zeros. */
typedef struct SgBasins {
    unsigned long long *passes; /* at half of a peak's cell: the best pass that it was offered */
    uint32_t *parents;          /* of each cell that is not 0: a cell of its basin that is higher */
    uint32_t *borders;          /* the cells that touch an earlier cell of another basin */
    uint32_t *offered;          /* the peaks that have a pass in this round */
    uint32_t *counters;
    uint16_t *heights, *line;
    uint8_t *gaps; /* the distance to a 0 in the same column */
    int pitch;     /* cells in a row */
    size_t bytes;
} SgBasins;

/* With no scratch, this only works out `bytes`. Two peaks never touch, which bounds their number.
 */
static inline SgBasins sg_basins_in(void *scratch, int width, int height)
{
    SgBasins basins;
    basins.pitch = sg_div_up(width, SG_SPLIT_SPAN) * SG_SPLIT_SPAN + 2;
    const size_t cells = (size_t)basins.pitch * (size_t)(height + 2);
    size_t used = 0;
    basins.passes = (unsigned long long *)sg_take_bytes(scratch, &used, cells / 2 * 8);
    basins.parents = (uint32_t *)sg_take_bytes(scratch, &used, cells * 4);
    basins.borders = (uint32_t *)sg_take_bytes(scratch, &used, cells * 4);
    basins.offered = (uint32_t *)sg_take_bytes(scratch, &used, cells / 4 * 4);
    basins.counters = (uint32_t *)sg_take_bytes(scratch, &used, (size_t)SG_SPLIT_COUNTERS * 4);
    basins.heights = (uint16_t *)sg_take_bytes(scratch, &used, cells * 2);
    basins.line =
        (uint16_t *)sg_take_bytes(scratch, &used, (size_t)(basins.pitch + 2 * SG_SPLIT_MARGIN) * 2);
    basins.gaps = (uint8_t *)sg_take_bytes(scratch, &used, cells);
    basins.bytes = used;
    return basins;
}

typedef void SgSplitParts(const SgSplit *args, void *scratch);
SG_VERSIONS(SgSplitParts, sg_split_parts);
SG_KERNEL int sg_split_cuda(const SgSplit *args, void *scratch, void *stream);

#endif
