/* Sums up a tile's changed pixels, without the thin parts and the ignored ones. */
#ifndef SG_KERNELS_MOVERS_TILES_H
#define SG_KERNELS_MOVERS_TILES_H

#include "kernels/movers/groups.h"

enum {
    MARGIN = 2,                   /* around a tile, which makes its window of 8 x 8 */
    UNREST_TIME = 20 * SG_SECOND, /* over which a tile's unrest fades */
    SWAY_REACH = 3,
    SWAY_SLACK = 8, /* gray levels */
};

/* Beyond the picture, its border repeats. */
SG_INLINE int pixel_near(SgPlane plane, int x, int y)
{
    return sg_plane_row(plane, sg_clamp(y, 0, plane.height - 1))[sg_clamp(x, 0, plane.width - 1)];
}

/* A window has a bit for each pixel, and a byte for each row. */
SG_INLINE int bit_of(int x, int y)
{
    return (y % SG_TILE + MARGIN) * 8 + x % SG_TILE + MARGIN;
}

/* Leaves what a square of 3 x 3 fits into. Only the tile's own bits come out right. */
SG_INLINE uint64_t without_thin_parts(uint64_t window)
{
    window &= window << 1 & window >> 1;
    window &= window << 8 & window >> 8;
    window |= window << 1 | window >> 1;
    return window | window << 8 | window >> 8;
}

/* From inside a polygon, a ray to the left meets an odd number of its edges. */
SG_INLINE bool is_ignored(const SgMovers *args, int x, int y)
{
    const float across = (float)x + 0.5F, down = (float)y + 0.5F;
    bool inside = false;
    for (int i = 0; i < args->n_ignored; i++) {
        const SgIgnoredEdge edge = args->ignored[i];
        inside ^= down >= edge.top && down < edge.bottom &&
                  edge.x + (down - edge.top) * edge.slope < across;
        if (inside && args->polygon_ends >> i & 1)
            return true;
    }
    return false;
}

SG_INLINE bool is_displaced(const SgMovers *args, int x, int y, int value)
{
    int least = 255, most = 0;
    for (int i = 0; i < 9; i++) {
        const int ground =
            pixel_near(args->ground, x + (i % 3 - 1) * SWAY_REACH, y + (i / 3 - 1) * SWAY_REACH);
        least = sg_min(least, ground), most = sg_max(most, ground);
    }
    return value >= least - SWAY_SLACK && value <= most + SWAY_SLACK;
}

/* The step across the outline on one side of a pixel, which is positive if the change made it. So
 * the place that something has left, which has no outline of its own, sums to about 0. */
SG_INLINE int step_across(const SgMovers *args, int x, int y, int dx, int dy)
{
    const int inner = pixel_near(args->image, x - 2 * dx, y - 2 * dy),
              step = inner - pixel_near(args->image, x + dx, y + dy);
    return inner > pixel_near(args->ground, x - 2 * dx, y - 2 * dy) ? step : -step;
}

/* Adds a pixel of the tile, if it counts. `window` has the changed ones. */
SG_INLINE void add_pixel(SgGroup *group, const SgMovers *args, int x, int y, uint64_t window)
{
    if (!(without_thin_parts(window) >> bit_of(x, y) & 1) || is_ignored(args, x, y))
        return;
    const int value = sg_plane_row(args->image, y)[x];
    group->box.left = sg_min(group->box.left, x);
    group->box.top = sg_min(group->box.top, y);
    group->box.right = sg_max(group->box.right, x + 1);
    group->box.bottom = sg_max(group->box.bottom, y + 1);
    group->sum_x += (uint64_t)x;
    group->sum_y += (uint64_t)y;
    group->area++;
    group->brighter += value > sg_plane_row(args->ground, y)[x];
    group->displaced += is_displaced(args, x, y, value);
    group->contrast += sg_plane_row(args->changes, y)[x];
    for (int side = 0; side < 4; side++) {
        const int dx = (side == 0) - (side == 1), dy = (side == 2) - (side == 3);
        if (!(window >> (bit_of(x, y) + 8 * dy + dx) & 1)) {
            group->outline++;
            group->outline_step += step_across(args, x, y, dx, dy);
        }
    }
}

/* See SgActive. */
SG_INLINE int touches_of(uint64_t window, bool has_left, bool has_right, bool has_above)
{
    const uint64_t own = without_thin_parts(window) & UINT64_C(0x00003c3c3c3c0000),
                   beside = own | own << 1 | own >> 1,
                   touched = (beside | beside << 8 | beside >> 8) & window;
    return (has_left && touched & UINT64_C(0x020202020000)) |
           (has_above && has_left && touched & 0x0200) << 1 | (has_above && touched & 0x3c00) << 2 |
           (has_above && has_right && touched & 0x4000) << 3;
}

/* Every tile gets this once a frame. */
TEAMWORK void finish_tile(const SgMovers *args, int left, int top, uint64_t window, SgGroup group)
{
    const int index = top / SG_TILE * sg_tiles_along(args->mask.width) + left / SG_TILE;
    SgTile *tile = &args->tiles[index];
    const int faded = sg_div_up(tile->unrest / 16 * args->ticks, UNREST_TIME / 16);
    tile->unrest = args->empty ? 0 : tile->unrest - faded;
    tile->held = false;
    if (!group.area)
        return;
    group.unrest = tile->unrest;
    args->groups[index] = group;
    const SgActive active = {
        index, (uint16_t)touches_of(window, left, left + SG_TILE < args->mask.width, top),
        2 * group.brighter > group.area
    };
    args->active[team_add(&args->memory->n_active, 1)] = active;
}

#endif
