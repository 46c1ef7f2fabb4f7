/* Joins tiles that touch into pieces, leaves out the pieces that are specks, and joins those that
 * lie close into blobs. A team does it. */
#ifndef SG_KERNELS_MOVERS_GROUPS_H
#define SG_KERNELS_MOVERS_GROUPS_H

#include "kernels/movers/movers.h"
#include "kernels/team.h"

enum {
    SPECK_SIZES = 8,
    STANDS_OUT = 4, /* a piece has to have this many times the area of the specks around */
    MANY_SPECKS = 40,
    MANY_FLAKES = 6,
};

/* Tiles that stand for groups. */
typedef struct List {
    int count, tiles[SG_MOST_TRAILS];
} List;

/* What the team shares. A group's first tile stands for it, as its root. */
typedef struct Forest {
    /* For each tile: -1 if it is not active, and otherwise twice its root or a tile nearer to that,
     * plus its kind. Only tiles of one kind form a piece. */
    int *parents;
    List pieces, blobs;
} Forest;

SG_INLINE int width_of(SgEdges box)
{
    return box.right - box.left;
}

SG_INLINE int height_of(SgEdges box)
{
    return box.bottom - box.top;
}

SG_INLINE int longer_side(SgEdges box)
{
    return sg_max(width_of(box), height_of(box));
}

SG_INLINE int shorter_side(SgEdges box)
{
    return sg_min(width_of(box), height_of(box));
}

SG_INLINE bool is_upright(SgEdges box)
{
    return 5 * height_of(box) >= 8 * width_of(box) && height_of(box) <= 4 * width_of(box);
}

/* `units` is in 256ths of the picture's side, so about the pixels of a 320x240 one. */
SG_INLINE int pixels_for(const SgMovers *args, int units)
{
    return (units * sg_max(args->side, 128) + 128) / 256;
}

SG_INLINE bool are_within(SgEdges a, SgEdges b, int across, int down)
{
    return sg_max(a.left - b.right, b.left - a.right) <= across &&
           sg_max(a.top - b.bottom, b.top - a.bottom) <= down;
}

/* It shortens the way as it goes. When all members do so at once, each step halves what is left. */
TEAMWORK int root_of(const Forest *forest, int tile)
{
    int *parents = forest->parents;
    for (int parent = team_read(&parents[tile]) / 2;;) {
        const int next = team_read(&parents[parent]);
        if (next / 2 == parent)
            return parent;
        team_lower(&parents[tile], next);
        parent = next / 2;
    }
}

TEAMWORK bool is_root(const Forest *forest, int tile)
{
    return team_read(&forest->parents[tile]) / 2 == tile;
}

/* Another member may give the later root a parent meanwhile, which then has to be joined too. */
TEAMWORK void unite(Forest *forest, int a, int b, int kind)
{
    while ((a = root_of(forest, a)) != (b = root_of(forest, b))) {
        const int later = sg_max(a, b);
        b = sg_min(a, b);
        a = team_lower(&forest->parents[later], 2 * b + kind) / 2;
    }
}

SG_INLINE SgGroup empty_group(void)
{
    const SgGroup group = { { INT32_MAX, INT32_MAX, 0, 0 }, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1 };
    return group;
}

/* Gives every member of a warp the sum of their groups. */
TEAMWORK SgGroup warp_sum(SgGroup own)
{
    int highs[] = { -own.box.left, -own.box.top, own.box.right, own.box.bottom, own.unrest },
        sums[] = { own.area,     own.brighter, own.displaced,   own.contrast,
                   own.stirring, own.outline,  own.outline_step };
    uint64_t places[] = { own.sum_x, own.sum_y };
    WARP_COMBINE(highs, TEAM_MAX);
    WARP_COMBINE(sums, TEAM_SUM);
    WARP_COMBINE(places, TEAM_SUM);
    const SgGroup sum = { { -highs[0], -highs[1], highs[2], highs[3] },
                          places[0],
                          places[1],
                          sums[0],
                          sums[1],
                          sums[2],
                          sums[3],
                          sums[4],
                          sums[5],
                          sums[6],
                          highs[4],
                          -1 };
    return sum;
}

TEAMWORK void add_group(SgGroup *whole, SgGroup part)
{
    team_lower(&whole->box.left, part.box.left);
    team_lower(&whole->box.top, part.box.top);
    team_raise(&whole->box.right, part.box.right);
    team_raise(&whole->box.bottom, part.box.bottom);
    team_add_long(&whole->sum_x, part.sum_x);
    team_add_long(&whole->sum_y, part.sum_y);
    team_add(&whole->area, part.area);
    team_add(&whole->brighter, part.brighter);
    team_add(&whole->displaced, part.displaced);
    team_add(&whole->contrast, part.contrast);
    team_add(&whole->stirring, part.stirring);
    team_add(&whole->outline, part.outline);
    team_add(&whole->outline_step, part.outline_step);
    team_raise(&whole->unrest, part.unrest);
}

/* All members call it, with -1 if they have no tile. They would have to queue to add to one root,
 * so each warp adds up its own share first. */
TEAMWORK void hand_to_root(Forest *forest, SgGroup *groups, int tile)
{
    int root = tile < 0 || is_root(forest, tile) ? -1 : root_of(forest, tile);
    const SgGroup part = root < 0 ? empty_group() : groups[tile];
    for (Party party; next_party(&party, &root);) {
        const SgGroup sum = warp_sum(party.is_in ? part : empty_group());
        if (party.leads)
            add_group(&groups[party.key], sum);
    }
}

SG_INLINE int neighbour_of(int tile, int side, int across)
{
    return tile - (side ? across + 2 - side : 1);
}

/* In rain and snow, bright tiles are a kind of their own, or a flake would become part of whatever
 * it falls past. */
TEAMWORK void make_pieces(Forest *forest, const SgMovers *args, int n_active)
{
    const int across = sg_tiles_along(args->mask.width);
    int *const parents = forest->parents;
    const bool has_kinds = !args->empty && args->memory->clutter.flake > 1024 / 2;
    TEAM_FOR (tile, sg_tiles_of(args->mask))
        parents[tile] = -1;
    team_wait();
    TEAM_FOR (i, n_active)
        parents[args->active[i].tile] =
            2 * args->active[i].tile + (has_kinds && args->active[i].is_bright);
    team_wait();
    /* Each tile first joins the earliest of its kind that it touches, which leaves few to unite. */
    TEAM_FOR (i, n_active) {
        const SgActive own = args->active[i];
        const int kind = has_kinds && own.is_bright;
        int earliest = own.tile;
        for (int side = 0; side < 4; side++) {
            const int other = neighbour_of(own.tile, side, across);
            if (own.touches >> side & 1 && team_read(&parents[other]) % 2 == kind)
                earliest = sg_min(earliest, other);
        }
        team_lower(&parents[own.tile], 2 * earliest + kind);
    }
    team_wait();
    TEAM_FOR (i, n_active)
        root_of(forest, args->active[i].tile);
    team_wait();
    TEAM_FOR (i, n_active) {
        const SgActive own = args->active[i];
        const int parent = team_read(&parents[own.tile]);
        for (int sides = own.touches, side = 0; sides; sides >>= 1, side++) {
            const int other = neighbour_of(own.tile, side, across),
                      its_parent = sides & 1 ? team_read(&parents[other]) : parent;
            if (its_parent != parent && its_parent % 2 == parent % 2)
                unite(forest, own.tile, other, parent % 2);
        }
    }
    team_wait();
    TEAM_FOR_IN_STEP (i, n_active)
        hand_to_root(forest, args->groups, i < n_active ? args->active[i].tile : -1);
    team_wait();
}

/* What falls or flies near the lens is lit, by the sky or by the camera's lamp. */
SG_INLINE bool is_bright(const SgGroup *group)
{
    return 5 * group->brighter > 4 * group->area;
}

/* A distant person is bright under that lamp too, but stands upright. */
SG_INLINE bool may_be_flake(const SgGroup *group)
{
    return is_bright(group) && (!is_upright(group->box) || group->area < 6 * height_of(group->box));
}

SG_INLINE int largest_speck(const SgMovers *args)
{
    return sg_div_up(args->mask.width * args->mask.height, SG_SPECK_SHARE);
}

/* A streak of rain is no larger than a speck for being long. */
SG_INLINE int speck_area(const SgMovers *args, const SgGroup *piece)
{
    const bool is_streak = is_bright(piece) && piece->area < 8 * longer_side(piece->box);
    return is_streak ? sg_min(piece->area, largest_speck(args) - 1) : piece->area;
}

/* Snow, rain and leaves make many small pieces. While they do, and for up to 16 s after, a piece
 * has to stand out from them. */
TEAMWORK SgClutter clutter_of(const Forest *forest, const SgMovers *args, int n_active)
{
    const int largest = largest_speck(args);
    int counts[2 * SPECK_SIZES] = { 0 };
    TEAM_FOR (i, n_active) {
        if (!is_root(forest, args->active[i].tile))
            continue;
        const SgGroup *piece = &args->groups[args->active[i].tile];
        const int area = speck_area(args, piece);
        for (int size = 0; size < SPECK_SIZES; size++) {
            const bool reaches =
                area < largest && area * STANDS_OUT * SPECK_SIZES > (size + 1) * largest;
            counts[size] += reaches;
            counts[SPECK_SIZES + size] += reaches && may_be_flake(piece);
        }
    }
    TEAM_COMBINE(counts, TEAM_SUM);
    SgClutter now = { 0, 0 };
    for (int size = 0; size < SPECK_SIZES; size++) {
        now.any += (counts[size] >= MANY_SPECKS) * 1024 / SPECK_SIZES;
        now.flake += (counts[SPECK_SIZES + size] >= MANY_FLAKES) * 1024 / SPECK_SIZES;
    }
    if (!args->empty) {
        now.any = sg_max(now.any, args->memory->clutter.any - args->ticks);
        now.flake = sg_max(now.flake, args->memory->clutter.flake - args->ticks);
    }
    now.flake = sg_max(now.flake, now.any);
    return now;
}

/* What is too small to be counted above is always a speck, so fewer than MANY_SPECKS small pieces
 * are left. */
SG_INLINE bool is_speck(const SgMovers *args, const SgGroup *piece, SgClutter clutter)
{
    const int least =
        sg_max(may_be_flake(piece) ? clutter.flake : clutter.any, 1024 / SPECK_SIZES / STANDS_OUT);
    return speck_area(args, piece) <= largest_speck(args) * least / 1024;
}

/* People break up from head to foot, but walk side by side. Pieces that are level at the top and at
 * the bottom are likelier a car that a post or its own windows divide. */
SG_INLINE bool belong_together(const SgMovers *args, SgEdges a, SgEdges b)
{
    const bool are_level = abs(a.top - b.top) + abs(a.bottom - b.bottom) <= 1;
    return are_within(a, b, pixels_for(args, are_level ? 7 : 1), pixels_for(args, 4));
}

/* Lists the blobs by their first tiles, row by row. */
TEAMWORK void make_blobs(Forest *forest, const SgMovers *args, int n_active, SgClutter clutter)
{
    SgGroup *groups = args->groups;
    const int *pieces = forest->pieces.tiles;
    TEAM_FOR (i, n_active) {
        const int tile = args->active[i].tile;
        if (is_root(forest, tile) && !is_speck(args, &groups[tile], clutter))
            forest->pieces.tiles[team_add(&forest->pieces.count, 1)] = tile;
    }
    team_wait();
    const int count = forest->pieces.count;
    TEAM_FOR (pair, count * count) {
        const int a = pieces[pair / count], b = pieces[pair % count];
        if (a < b && belong_together(args, groups[a].box, groups[b].box))
            unite(forest, a, b, 0);
    }
    team_wait();
    TEAM_FOR_IN_STEP (i, count) {
        hand_to_root(forest, groups, i < count ? pieces[i] : -1);
        if (i >= count || !is_root(forest, pieces[i]))
            continue;
        int rank = 0;
        for (int j = 0; j < count; j++)
            rank += pieces[j] < pieces[i] && is_root(forest, pieces[j]);
        forest->blobs.tiles[groups[pieces[i]].trail = rank] = pieces[i];
        team_add(&forest->blobs.count, 1);
    }
    team_wait();
}

#endif
