/* Finds the things that move, in a mask of all that differs from the background.
 *
 *   pixels.h  leaves out the changes that have come to rest
 *   tiles.h   sums up the others in small squares
 *   groups.h  joins those into blobs
 *   trails.h  follows each blob from frame to frame, to tell whether it moves
 *   frame.h   runs the last two, and writes the table
 *
 * Lengths are the mask's pixels. All sums are integers, so their order does not matter. */
#ifndef SG_KERNELS_MOVERS_H
#define SG_KERNELS_MOVERS_H

#include "kernels/blobs/blobs.h"

enum {
    SG_MOVERS_MOST_PIXELS = 1 << 22, /* of a mask whose sums fit an int */
    SG_SECOND = 64,                  /* in ticks, which all times here count */
    SG_MOST_TICKS = SG_SECOND / 4,   /* from frame to frame; a slower camera's time passes slower */
    SG_TILE = 4,                     /* the side of a tile */
    SG_SPECK_SHARE = 400,            /* a piece that covers 1 / this of the picture is no speck */
    SG_MOST_TRAILS = 512,            /* more than can be left once the specks are gone */
    SG_MOST_IGNORED_EDGES = 64,
};

/* The right and the bottom are not included. */
typedef struct SgEdges {
    int left, top, right, bottom;
} SgEdges;

/* What is known of a tile's changed pixels, or of a group of tiles'. */
typedef struct SgGroup {
    SgEdges box;
    uint64_t sum_x, sum_y;
    int area;
    int brighter;  /* pixels that are brighter than their ground */
    int displaced; /* pixels that look like the ground close by, as those of leaves do */
    int contrast;  /* gray levels from the ground */
    int stirring;  /* pixels that stir, in each tile's window */
    int outline, outline_step; /* its length, and the gray levels that the picture has across it */
    int unrest;                /* the most that any of the tiles has */
    int trail;                 /* of a blob, or else -1 */
} SgGroup;

typedef struct SgTile {
    int unrest; /* the area of what has lately shown here and gone nowhere, in 64ths */
    bool held;  /* something here is being followed, so it does not come to rest */
} SgTile;

/* A tile that has changed pixels. */
typedef struct SgActive {
    int tile;
    /* A bit for each neighbour that it touches: the one on its left, and the three above. */
    uint16_t touches;
    uint16_t is_bright;
} SgActive;

/* Places that stand for a centre of mass count 16ths of a pixel. */
typedef struct SgCentre {
    int x, y;
} SgCentre;

/* A blob's way since it last turned, jumped or proved to move. */
typedef struct SgStretch {
    SgEdges first_box;
    SgCentre first_centre;
    int ticks;
    int wandered, reached;  /* the length of its centre's path, and the furthest that got */
    int furthest, advances; /* how far its box has got, and in how many frames it got further */
} SgStretch;

typedef struct SgTrail {
    SgEdges box;
    SgCentre centre, step;
    int area;
    int sharpness, sway; /* percentages, as means of a few frames */
    SgStretch stretch;
    /* The ticks since it showed, stirred, travelled, jumped and was seen. */
    int age, quiet, stuck, whole, hidden;
    bool moves, continued;
} SgTrail;

/* The area that a piece has to exceed, in 1024ths of the largest speck's. */
typedef struct SgClutter {
    int any, flake;
} SgClutter;

/* What lasts from frame to frame, besides the pixels' and the tiles' own. */
typedef struct SgMoversMemory {
    int n_active, stirring; /* tiles that have a group, and pixels; both are 0 between frames */
    SgClutter clutter;
    int n_trails, latest;
    SgTrail trails[2][SG_MOST_TRAILS];
} SgMoversMemory;

/* It goes from `top` down to `bottom`, and is at `x` at the top. */
typedef struct SgIgnoredEdge {
    float top, bottom, x, slope;
} SgIgnoredEdge;

typedef struct SgMovers {
    SgPlane mask, image;

    SgPlane last, still, ground, settled; /* see Pixel */
    SgTile *tiles;
    SgMoversMemory *memory;

    /* These go from one step to the next. */
    SgPlane changes;  /* a changed pixel's contrast, and 0 for the others */
    SgGroup *groups;  /* one for each tile */
    SgActive *active; /* the tiles that have one, in any order */
    int *parents;     /* room for one for each tile; see Forest */

    SgTableCounts *table; /* of SgBlob, in the pixels of a picture of `width` and `height` */
    int width, height;
    int min_area, max_area, capacity;

    int side;   /* of a square with the mask's area */
    int ticks;  /* since the last frame */
    bool empty; /* there was none */

    uint64_t polygon_ends; /* a bit for each edge that is the last of its polygon */
    int n_ignored;
    SgIgnoredEdge ignored[SG_MOST_IGNORED_EDGES];
} SgMovers;

SG_INLINE int sg_tiles_along(int length)
{
    return sg_div_up(length, SG_TILE);
}

SG_INLINE int sg_tiles_of(SgPlane mask)
{
    return sg_tiles_along(mask.width) * sg_tiles_along(mask.height);
}

/* Both go by the mask's size. The kept memory starts as zeros, and each is aligned to 8 bytes. */
SG_KERNEL size_t sg_movers_kept_bytes(SgPlane mask);
SG_KERNEL size_t sg_movers_scratch_bytes(SgPlane mask);
SG_KERNEL void sg_movers_lay_out(SgMovers *args, void *kept, void *scratch);

typedef void SgFindMovers(const SgMovers *args);
SG_VERSIONS(SgFindMovers, sg_find_movers);
SG_KERNEL int sg_movers_cuda(const SgMovers *args, void *stream);

#endif
