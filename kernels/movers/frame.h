/* A frame's last step, for a team: from the tiles to the trails and the table. */
#ifndef SG_KERNELS_MOVERS_FRAME_H
#define SG_KERNELS_MOVERS_FRAME_H

#include "kernels/movers/trails.h"

/* Returns how many trails there are then. */
TEAMWORK int add_hidden(SgTrail *trails, int count, const SgTrail *before, int n_before,
                        const SgMovers *args)
{
    TEAM_FOR_IN_STEP (i, n_before) {
        const bool kept =
            i < n_before && before[i].moves && !before[i].continued && before[i].hidden < SG_SECOND;
        const int place = team_number(kept, &count);
        if (kept && place < SG_MOST_TRAILS)
            trails[place] = hidden_trail(before[i], args);
    }
    return sg_min(count, SG_MOST_TRAILS);
}

/* What may yet turn out to move is held for a while too. All else adds to its tiles' unrest: much
 * when it starts over, and little while it is steady, as a slow walker is. */
TEAMWORK void mark_tiles(const Forest *forest, const SgMovers *args, int n_active,
                         const SgTrail *trails)
{
    TEAM_FOR (i, n_active) {
        const SgGroup *group = &args->groups[root_of(forest, args->active[i].tile)];
        const SgTrail *trail = group->trail < 0 ? NULL : &trails[group->trail];
        SgTile *tile = &args->tiles[args->active[i].tile];
        tile->held = trail && (trail->moves ||
                               (trail->quiet < (trail->stretch.advances ? 2 : 1) * SG_SECOND &&
                                trail->age < 8 * SG_SECOND));
        if (!trail || !trail->moves)
            tile->unrest += sg_max(64 * group->area - tile->unrest, 0) / 1024 *
                            (trail && trail->stretch.ticks ? args->ticks : 96);
    }
}

SG_INLINE bool is_shown(const SgTrail *trail, const SgMovers *args)
{
    const int area = scaled_area(args, trail->area);
    return trail->moves && trail->quiet < SHOWN_QUIET && area >= args->min_area &&
           area <= args->max_area;
}

SG_INLINE SgBlob row_of(const SgGroup *blob, const SgMovers *args)
{
    const int64_t from_x = args->mask.width, from_y = args->mask.height, to_x = args->width,
                  to_y = args->height;
    const int x = (int)(blob->box.left * to_x / from_x), y = (int)(blob->box.top * to_y / from_y);
    const SgBlob row = {
        x,
        y,
        (int)((blob->box.right * to_x + from_x - 1) / from_x) - x,
        (int)((blob->box.bottom * to_y + from_y - 1) / from_y) - y,
        scaled_area(args, blob->area),
        0,
        ((double)blob->sum_x / blob->area + 0.5) * (double)to_x / (double)from_x - 0.5,
        ((double)blob->sum_y / blob->area + 0.5) * (double)to_y / (double)from_y - 0.5
    };
    return row;
}

/* A full table keeps the largest, and among equals the first. */
TEAMWORK void write_table(const SgMovers *args, const List *blobs, const SgTrail *trails)
{
    SgBlob *rows = (SgBlob *)(args->table + 1);
    int count = 0, found = 0;
    TEAM_FOR_IN_STEP (i, blobs->count) {
        const bool shown = i < blobs->count && is_shown(&trails[i], args);
        int larger = 0;
        for (int j = 0; shown && blobs->count > args->capacity && j < blobs->count; j++)
            larger += trails[j].area + (j < i) > trails[i].area && is_shown(&trails[j], args);
        const bool fits = shown && larger < args->capacity;
        const int place = team_number(fits, &count);
        team_number(shown, &found);
        if (fits)
            rows[place] = row_of(&args->groups[blobs->tiles[i]], args);
    }
    if (!TEAM_RANK)
        args->table->count = (uint32_t)count, args->table->found = (uint32_t)found;
}

/* Of the forest, only the place of its parents has to be set. */
TEAMWORK void finish_frame(const SgMovers *args, Forest *forest)
{
    const List *blobs = &forest->blobs;
    if (!TEAM_RANK)
        forest->pieces.count = forest->blobs.count = 0;
    SgMoversMemory *memory = args->memory;
    const int n_active = memory->n_active, latest = memory->latest,
              n_before = args->empty ? 0 : memory->n_trails;
    make_pieces(forest, args, n_active);
    const SgClutter clutter = clutter_of(forest, args, n_active);
    make_blobs(forest, args, n_active, clutter);

    SgTrail *before = memory->trails[latest], *trails = memory->trails[!latest];
    TEAM_FOR (i, blobs->count) {
        trails[i] = trail_of(&args->groups[blobs->tiles[i]], before, n_before, args, clutter);
    }
    team_wait();
    const int n_trails = add_hidden(trails, blobs->count, before, n_before, args);
    mark_tiles(forest, args, n_active, trails);
    write_table(args, blobs, trails);
    if (!TEAM_RANK) {
        memory->n_active = memory->stirring = 0;
        memory->clutter = clutter;
        memory->n_trails = n_trails;
        memory->latest = !latest;
    }
}

#endif
