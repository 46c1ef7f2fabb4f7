/* Counting pixels of 8 or 16 bits. */
#ifndef SG_KERNELS_HISTOGRAM_H
#define SG_KERNELS_HISTOGRAM_H

#include "kernels/level/level.h"

/* Counts in progress on the host. It must start as zeros, and each thread needs its own.
 *
 * Counting is bound by stores, so the vector version counts two neighbours with one. In a real
 * image they are nearly equal, and the part of the table in use fits the first-level cache. */
typedef struct SgTally {
    uint32_t singles[SG_BINS];
    uint32_t pairs[SG_BINS * SG_BINS];
    bool has_pairs;
    uint8_t padding[63];
} SgTally;

/* `upcoming` is memory that the caller reads next, at `upcoming_step` bytes to a pixel. Counting
 * leaves the memory bus idle, so it is the time to fetch that. */
typedef void SgTallyRow(SgTally *tally, const uint8_t *pixels, int width, const uint8_t *upcoming,
                        int upcoming_step);
SG_VERSIONS(SgTallyRow, sg_tally_row);

/* Picks the row function for this many pixels. The table of pairs takes a while to add up, which is
 * not worth it on a small image. */
SG_KERNEL SgTallyRow *sg_tally_row_for(int width, int rows, SgIsa isa);

/* Adds the tally to `bins` and clears it. Several threads may add to the same bins. */
SG_KERNEL void sg_tally_move_to(SgTally *tally, uint32_t bins[SG_BINS]);

/* Counts the rows [first, end) in `tally`, and then moves that to `bins`. */
SG_KERNEL void sg_histogram_rows(uint32_t bins[SG_BINS], SgPlane image, int first, int end,
                                 SgTally *tally, SgIsa isa);

/* Counts in progress on a GPU. It must start as zeros, and each launch leaves it so. */
typedef struct SgGridTally {
    uint32_t bins[SG_BINS];
    uint32_t blocks_done;
} SgGridTally;

/* Where a CUDA kernel that counts puts its results. `bins` and `level` are each stored once and
 * never read, so they may be in mapped host memory. */
typedef struct SgCounting {
    SgGridTally *tally;
    uint32_t *bins;
    int32_t *level; /* NULL for none */
    SgLevelRule rule;
} SgCounting;

SG_KERNEL int sg_histogram_cuda(SgPlane image, SgCounting counting, void *stream);

/* Counts of gray16 in progress, for one thread or one GPU. It must start as zeros, and is left so.
 */
typedef struct SgTally16 {
    uint32_t bins[SG_BINS16];
} SgTally16;

/* Adds the rows [first, end) to `bins`. Several threads may add to the same bins. */
SG_KERNEL void sg_histogram16_rows(uint32_t bins[SG_BINS16], SgPlane image, int first, int end,
                                   SgTally16 *tally);

/* Stores each bin once. */
SG_KERNEL int sg_histogram16_cuda(uint32_t *bins, SgPlane image, SgTally16 *tally, void *stream);

#endif
