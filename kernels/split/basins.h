/* The steps on single cells, which the CPU takes in turn and CUDA all at once.
 *
 * Basins are joined in rounds, by Boruvka's method: each is offered its passes, and then each takes
 * its best. No two passes are equal, so the result does not depend on the order within a round. */
#ifndef SG_KERNELS_BASINS_H
#define SG_KERNELS_BASINS_H

#include <math.h>

#include "kernels/split/split.h"

#ifdef __CUDACC__
#define STEP static __device__ __forceinline__
#define LOAD __ldcg
#define STORE __stcg
#define count_up(counter) atomicAdd(counter, 1)
#define raise_to atomicMax
#define replace(at, old, value) (atomicCAS(at, old, value) == (old))
#else
#define STEP static inline
#define LOAD(at) (*(at))
#define STORE(at, value) (*(at) = (value))
#define count_up(counter) ((*(counter))++)
#define replace(at, old, value) (*(at) = (value), true)

static inline unsigned long long raise_to(unsigned long long *at, unsigned long long value)
{
    const unsigned long long old = *at;
    *at = value > old ? value : old;
    return old;
}
#endif

enum {
    EARLIER = 4,      /* of a cell's eight neighbours, these come before it */
    SETTLED = 1 << 30 /* marks a border cell that has no more passes to offer */
};

STEP uint32_t cell_at(const SgBasins *basins, int x, int y)
{
    return (uint32_t)((y + 1) * basins->pitch + x + 1);
}

/* How far back an earlier neighbour is. Odd ones are diagonal. */
STEP int step_back(int pitch, int nth)
{
    return nth ? pitch + 2 - nth : 1;
}

STEP uint32_t earlier(const SgBasins *basins, uint32_t cell, int nth)
{
    return cell - (uint32_t)step_back(basins->pitch, nth);
}

/* The step to the steepest neighbour, or 0 at a peak. Of equal cells, the later counts as higher.
 */
STEP int steepest_step(const uint16_t *height, int pitch)
{
    int steepest = 0, step = 0;
#ifndef __CUDACC__
#pragma GCC unroll 8
#endif
    for (int i = 0; i < 2 * EARLIER; i++) {
        const int later = i / EARLIER, back = step_back(pitch, i % EARLIER),
                  way = later ? back : -back;
        const int slope = (height[way] - height[0]) * (i % 2 ? 10 : 14) + later;
        step = slope > steepest ? way : step;
        steepest = sg_max(slope, steepest);
    }
    return step;
}

/* Halves the path as it goes. Racing stores are harmless: each names an ancestor. */
STEP uint32_t peak_of(const SgBasins *basins, uint32_t cell)
{
    for (uint32_t parent = LOAD(&basins->parents[cell]); parent != cell;) {
        const uint32_t above = LOAD(&basins->parents[parent]);
        if (above == parent)
            return parent;
        STORE(&basins->parents[cell], above);
        cell = above, parent = LOAD(&basins->parents[above]);
    }
    return cell;
}

/* A step of a pixel and a half is never a neck, since a slanting edge is as ragged as that. */
STEP bool is_neck(int pass, int peak, float neck)
{
    const float narrow = sqrtf((float)pass), wide = sqrtf((float)peak);
    return narrow < neck * wide && narrow < wide - 1.5F;
}

STEP bool offer(const SgBasins *basins, uint32_t peak, uint32_t beyond, unsigned long long pass,
                const SgSplit *args, uint32_t *n_offered)
{
    const int height = basins->heights[peak];
    if (is_neck((int)(pass >> 32), height, args->neck) &&
        (float)height >= args->lobe * args->lobe * (float)basins->heights[beyond])
        return args->lobe > 0; /* The peak beyond may yet rise. */
    if (!raise_to(&basins->passes[peak / 2], pass))
        basins->offered[count_up(n_offered)] = peak;
    return true;
}

/* Offers the passes of a border cell to the basins on both sides. */
STEP void offer_passes(const SgBasins *basins, uint32_t *border, const SgSplit *args,
                       uint32_t *n_offered)
{
    const uint32_t cell = *border;
    if (cell & SETTLED)
        return;
    const uint32_t peak = peak_of(basins, cell);
    bool wanted = false;
    for (int nth = 0; nth < EARLIER; nth++) {
        const uint32_t other = earlier(basins, cell, nth);
        const int height = sg_min(basins->heights[cell], basins->heights[other]);
        const uint32_t other_peak = height ? peak_of(basins, other) : peak;
        if (other_peak == peak)
            continue;
        const unsigned long long pass =
            (unsigned long long)height << 32 | cell * EARLIER | (uint32_t)nth;
        wanted |= offer(basins, peak, other_peak, pass, args, n_offered);
        wanted |= offer(basins, other_peak, peak, pass, args, n_offered);
    }
    if (!wanted)
        *border = cell | SETTLED;
}

/* The higher of two peaks becomes that of the joined basin. */
STEP void take_pass(const SgBasins *basins, uint32_t peak)
{
    const uint32_t pass = (uint32_t)LOAD(&basins->passes[peak / 2]);
    STORE(&basins->passes[peak / 2], 0ULL);
    uint32_t a = pass / EARLIER, b = earlier(basins, a, (int)(pass % EARLIER));
    while ((a = peak_of(basins, a)) != (b = peak_of(basins, b))) {
        const int rise = basins->heights[b] - basins->heights[a];
        const uint32_t lower = (rise ? rise > 0 : b > a) ? a : b;
        if (replace(&basins->parents[lower], lower, a ^ b ^ lower))
            return;
    }
}

STEP bool is_border(const SgBasins *basins, uint32_t cell)
{
    const uint32_t peak = peak_of(basins, cell);
    for (int nth = 0; nth < EARLIER; nth++)
        if (basins->heights[earlier(basins, cell, nth)] &&
            peak_of(basins, earlier(basins, cell, nth)) != peak)
            return true;
    return false;
}

STEP void cut(const SgBasins *basins, uint32_t border, SgPlane result)
{
    const int cell = (int)(border % SETTLED);
    if (is_border(basins, (uint32_t)cell))
        sg_plane_row(result, cell / basins->pitch - 1)[cell % basins->pitch - 1] = 0;
}

#endif
