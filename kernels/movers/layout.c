#include "kernels/movers/movers.h"

enum {
    KEPT_PLANES = 4
};

static size_t plane_bytes(SgPlane mask)
{
    return sg_whole_lines((size_t)mask.width * (size_t)mask.height);
}

size_t sg_movers_kept_bytes(SgPlane mask)
{
    return KEPT_PLANES * plane_bytes(mask) + sizeof(SgMoversMemory) +
           (size_t)sg_tiles_of(mask) * sizeof(SgTile);
}

size_t sg_movers_scratch_bytes(SgPlane mask)
{
    return plane_bytes(mask) +
           (size_t)sg_tiles_of(mask) * (sizeof(SgGroup) + sizeof(SgActive) + sizeof(int));
}

static SgPlane plane_in(void *memory, size_t index, SgPlane mask)
{
    return (SgPlane){ (uint8_t *)memory + index * plane_bytes(mask), mask.width, mask.width,
                      mask.height };
}

void sg_movers_lay_out(SgMovers *args, void *kept, void *scratch)
{
    args->last = plane_in(kept, 0, args->mask);
    args->still = plane_in(kept, 1, args->mask);
    args->ground = plane_in(kept, 2, args->mask);
    args->settled = plane_in(kept, 3, args->mask);
    args->memory = (SgMoversMemory *)plane_in(kept, KEPT_PLANES, args->mask).data;
    args->tiles = (SgTile *)(args->memory + 1);
    args->changes = plane_in(scratch, 0, args->mask);
    args->groups = (SgGroup *)plane_in(scratch, 1, args->mask).data;
    args->active = (SgActive *)(args->groups + sg_tiles_of(args->mask));
    args->parents = (int *)(args->active + sg_tiles_of(args->mask));
}
