/* The parts of a match's layout that a fit shares. */
#ifndef SG_KERNELS_MATCH_LAYOUT_H
#define SG_KERNELS_MATCH_LAYOUT_H

#include "kernels/match/match.h"

/* With no base, it only adds up the sizes. */
typedef struct SgArena {
    uint8_t *base;
    size_t used;
} SgArena;

static inline void *sg_arena_take(SgArena *arena, size_t count, size_t item_bytes)
{
    return sg_take_bytes(arena->base, &arena->used, count * item_bytes);
}

int sg_match_shrink_factor(SgPlane a, SgPlane b);

/* The side's corners and patches come after its smooth image. */
SgMatchSide sg_match_lay_out_side(SgArena *arena, SgPlane image, int factor, int max_corners);

#endif
