#include "kernels/movers/frame.h"
#include "kernels/movers/pixels.h"
#include "kernels/movers/tiles.h"

enum {
    SPAN = 1024
};

/* Returns how many pixels stir. */
static int watch_span(uint8_t *restrict changes, uint8_t *restrict last, uint8_t *restrict still,
                      uint8_t *restrict ground, uint8_t *restrict settled, const SgMovers *args,
                      int left, int y)
{
    const uint8_t *image = sg_plane_row(args->image, y), *mask = sg_plane_row(args->mask, y);
    const SgTile *tiles = args->tiles + y / SG_TILE * sg_tiles_along(args->mask.width);
    const int count = sg_min(SPAN, args->mask.width - left);
    const uint8_t ticks = (uint8_t)args->ticks;
    uint8_t held[SPAN];
    for (int i = 0; i < count; i += SG_TILE)
        memset(held + i, tiles[(left + i) / SG_TILE].held, SG_TILE);
    for (int x = left; args->empty && x < left + count; x++) {
        const Pixel pixel = first_pixel(image[x]);
        last[x] = pixel.last, still[x] = pixel.still;
        ground[x] = pixel.ground, settled[x] = pixel.settled;
    }
    int stirring = 0;
    for (int i = 0, x = left; i < count; i++, x++) {
        Pixel pixel = { last[x], still[x], ground[x], settled[x] };
        changes[x] = watch_pixel(&pixel, image[x], mask[x], held[i], ticks);
        last[x] = pixel.last, still[x] = pixel.still;
        ground[x] = pixel.ground, settled[x] = pixel.settled;
        stirring += !pixel.still;
    }
    return stirring;
}

/* For a narrow last tile it also looks at the one before. */
static bool may_have_changes(const SgMovers *args, int left, int top, int bottom)
{
    uint32_t any = 0, four;
    for (int y = top; y < bottom; y++) {
        memcpy(&four, sg_plane_row(args->changes, y) + sg_min(left, args->mask.width - SG_TILE),
               sizeof(four));
        any |= four;
    }
    return any;
}

static void sum_tile(const SgMovers *args, int left, int top)
{
    const int right = sg_min(left + SG_TILE, args->mask.width),
              bottom = sg_min(top + SG_TILE, args->mask.height);
    if (args->mask.width >= SG_TILE && !may_have_changes(args, left, top, bottom)) {
        finish_tile(args, left, top, 0, empty_group());
        return;
    }
    SgGroup group = empty_group();
    uint64_t window = 0;
    for (int bit = 0; bit < 64; bit++) {
        const int x = left - MARGIN + bit % 8, y = top - MARGIN + bit / 8;
        window |= (uint64_t)(pixel_near(args->changes, x, y) != 0) << bit;
        group.stirring += !pixel_near(args->still, x, y);
    }
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++)
            add_pixel(&group, args, x, y, window);
    finish_tile(args, left, top, window, group);
}

void SG_THIS_VERSION(sg_find_movers)(const SgMovers *args)
{
    for (int y = 0; y < args->mask.height; y++)
        for (int x = 0; x < args->mask.width; x += SPAN)
            args->memory->stirring +=
                watch_span(sg_plane_row(args->changes, y), sg_plane_row(args->last, y),
                           sg_plane_row(args->still, y), sg_plane_row(args->ground, y),
                           sg_plane_row(args->settled, y), args, x, y);
    for (int top = 0; top < args->mask.height; top += SG_TILE)
        for (int left = 0; left < args->mask.width; left += SG_TILE)
            sum_tile(args, left, top);
    Forest forest;
    forest.parents = args->parents;
    finish_frame(args, &forest);
}
