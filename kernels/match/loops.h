/* The host's loops over pixels and votes. They are written so that the compiler can vectorise them,
 * and each version of the kernel compiles them for its own instruction set. */
#ifndef SG_KERNELS_MATCH_LOOPS_H
#define SG_KERNELS_MATCH_LOOPS_H

#include <string.h>

#include "kernels/match/votes.h"

static inline void shrink_row(uint8_t *restrict to, SgPlane image, int width, int y, int factor)
{
    for (int x = 0; x < width; x++)
        to[x] = shrunk_pixel(image, x, y, factor);
}

static inline void shrink(const SgMatchSide *side, int factor)
{
    for (int y = 0; y < side->shrunk.height; y++) {
        uint8_t *to = sg_plane_row(side->shrunk, y);
        /* A constant factor unrolls the box. */
        if (factor == 2)
            shrink_row(to, side->image, side->shrunk.width, y, 2);
        else if (factor == 3)
            shrink_row(to, side->image, side->shrunk.width, y, 3);
        else if (factor == 4)
            shrink_row(to, side->image, side->shrunk.width, y, 4);
        else
            shrink_row(to, side->image, side->shrunk.width, y, factor);
    }
}

static inline void strength_row(int32_t *restrict strengths, SgPlane smooth, int y)
{
    const uint8_t *row = sg_plane_row(smooth, y);
    for (int x = CORNER_MARGIN - 1; x <= smooth.width - CORNER_MARGIN; x++)
        strengths[x] = corner_strength(row + x, smooth.stride);
}

/* Keeps each column's strongest peak. */
static inline void keep_peaks(int32_t *restrict best, int32_t *restrict best_y, const int32_t *up,
                              const int32_t *row, const int32_t *down, int width, int y)
{
    for (int x = CORNER_MARGIN; x < width - CORNER_MARGIN; x++) {
        const int around =
            sg_max(sg_max(sg_max(up[x - 1], up[x]), sg_max(up[x + 1], row[x - 1])),
                   sg_max(sg_max(row[x + 1], down[x - 1]), sg_max(down[x], down[x + 1])));
        const int peak = row[x] >= around ? row[x] : 0;
        best_y[x] += (y - best_y[x]) & -(peak > best[x]);
        best[x] = sg_max(best[x], peak);
    }
}

/* Of equal peaks a cell takes the leftmost, and then the highest. */
static inline void close_cells(const SgMatchSide *side, int cell_row, const int32_t *best,
                               const int32_t *best_y)
{
    for (int column = 0; column < side->columns; column++) {
        const int slot = cell_row * side->columns + column;
        int strongest = WEAKEST_CORNER - 1;
        for (int x = column * side->cell; x < sg_min((column + 1) * side->cell, side->smooth.width);
             x++) {
            if (best[x] > strongest) {
                strongest = best[x];
                side->x[slot] = x;
                side->y[slot] = best_y[x];
            }
        }
        if (strongest >= WEAKEST_CORNER)
            describe_corner(side, slot);
    }
}

static inline void detect(const SgMatchSide *side, int factor, SgIsa isa)
{
    const SgBlurGray blur = sg_match_blur(side);
    const int width = side->smooth.width, end = side->smooth.height - CORNER_MARGIN;
    if (factor > 1)
        shrink(side, factor);
    sg_blur_gray_rows(
        &blur, (SgRange){ .end = side->smooth.height, .isa = isa, .scratch = side->rows_scratch },
        NULL);

    for (int slot = 0; slot < side->slots; slot++) {
        side->x[slot] = SG_NO_CORNER;
        side->y[slot] = 0;
    }
    int32_t *best = side->rows_scratch, *best_y = best + width, *ring = best_y + width;
    memset(best, 0, 2 * (size_t)width * sizeof(*best));
    for (int y = CORNER_MARGIN - 2; y < end && end > CORNER_MARGIN; y++) {
        strength_row(ring + (y + 1) % 3 * width, side->smooth, y + 1);
        if (y < CORNER_MARGIN)
            continue;
        keep_peaks(best, best_y, ring + (y - 1) % 3 * width, ring + y % 3 * width,
                   ring + (y + 1) % 3 * width, width, y);
        if ((y + 1) % side->cell == 0 || y + 1 == end) {
            close_cells(side, y / side->cell, best, best_y);
            memset(best, 0, (size_t)width * sizeof(*best));
        }
    }
}

static inline void tally_votes(const SgMatch *match)
{
    const int slots = match->sides[0].slots;
    for (int slot = 0; slot < slots; slot++)
        cast_vote(match, slot);
    for (int slot = 0; slot < slots; slot++)
        match->support[slot] =
            match->vote_x[slot] == SG_NO_CORNER ? 0 : count_support(match, slot, 0, 1);
    for (int slot = 0; slot < slots; slot++) {
        const bool leads = may_lead(match, slot) && !count_stronger_neighbours(match, slot, 0, 1);
        match->lead[slot] = leads ? rank_key(match->support[slot], slot) : 0;
    }
    memset(match->candidates, 0, SG_MATCH_CANDIDATES * sizeof(*match->candidates));
    for (int slot = 0; slot < slots; slot++) {
        const int rank =
            match->lead[slot] ? count_stronger_leaders(match, slot, 0, 1) : SG_MATCH_CANDIDATES;
        const int dx = match->vote_x[slot], dy = match->vote_y[slot];
        if (rank < SG_MATCH_CANDIDATES)
            match->candidates[rank] = candidate_of(dx, dy, gather_ballot(match, dx, dy, 0, 1));
    }
}

#endif
