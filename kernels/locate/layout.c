/* Chooses a search's angles and its number of candidates, and shares out the scratch. */
#include <math.h>

#include "kernels/locate/locate.h"
#include "kernels/match/layout.h"

enum {
    LEAST_ANGLES = 32, /* in a full turn, for the sake of the edges' directions */
    LEAST_CANDIDATES = 96,
    PLACES_A_CANDIDATE = 512,
    MOST_EXTRA_CANDIDATES = 2048,
};

static SgPlane take_plane(SgArena *arena, int width, int height)
{
    return (SgPlane){ sg_arena_take(arena, (size_t)height, (size_t)width), width, width, height };
}

/* That most of the points lie within. */
static float usual_radius(const SgStage *stage)
{
    float squares = 0;
    for (const SgEdgePoint *point = stage->points; point < stage->points + stage->count; point++)
        squares += point->at.x * point->at.x + point->at.y * point->at.y;
    const float radius = 1.2F * sqrtf(squares / (float)stage->count);
    return radius < stage->radius ? radius : stage->radius;
}

/* From one angle to the next, a point at the radius moves by up to two pixels. */
static void choose_angles(SgLocate *locate, double reach, float radius)
{
    const int in_turn = sg_max((int)(M_PI * (double)radius) + 1, LEAST_ANGLES);
    const int each_way = (int)ceil(reach / (2 * M_PI) * in_turn);
    locate->n_angles = 2 * each_way + (reach < M_PI);
    locate->first_radians = -reach;
    locate->step_radians = each_way ? reach / each_way : 0;
}

size_t sg_locate_lay_out(SgLocate *locate, const SgModel *model, SgLocateSettings settings,
                         SgPlane image, SgGrayLayout layout, void *scratch)
{
    const SgStage *search = &model->stages[0];
    *locate = (SgLocate){ .settings = settings,
                          .image = image,
                          .layout = layout,
                          .top = search->level,
                          .margin = (int)search->radius + 1,
                          .n_points = search->count };
    choose_angles(locate, model->is_round ? 0 : settings.max_radians, usual_radius(search));

    SgArena arena = { scratch, 0 };
    SgPlane *level = locate->levels;
    *level = layout.pixel_bytes > 1 ? take_plane(&arena, image.width, image.height) : image;
    for (; level < locate->levels + locate->top; level++)
        level[1] = take_plane(&arena, sg_div_up(level->width, 2), sg_div_up(level->height, 2));

    locate->directions = take_plane(&arena, level->width, level->height);
    locate->strengths =
        sg_arena_take(&arena, (size_t)level->height, (size_t)level->width * sizeof(uint16_t));

    /* CUDA reads whole words, and so up to four bytes more. */
    locate->best_stride = sg_div_up(level->width, SG_SEARCH_RUN) * SG_SEARCH_RUN;
    locate->votes =
        take_plane(&arena, sg_div_up(locate->best_stride + 2 * locate->margin + 4, 32) * 32,
                   (level->height + 2 * locate->margin) * SG_DIRECTIONS);
    locate->offsets =
        sg_arena_take(&arena, (size_t)locate->n_angles, (size_t)locate->n_points * sizeof(int32_t));
    locate->best = sg_arena_take(&arena, (size_t)level->height,
                                 (size_t)locate->best_stride * sizeof(uint32_t));
    locate->counts = sg_arena_take(&arena, 1, sizeof(SgLocateCounts));
    locate->row_peaks = sg_arena_take(&arena, (size_t)level->height, SG_VOTE_SUMS * sizeof(int));

    /* The more places there are, the more of them look like the template by chance. */
    locate->most_candidates =
        LEAST_CANDIDATES + 2 * settings.max_boxes +
        sg_min(level->width * level->height / PLACES_A_CANDIDATE, MOST_EXTRA_CANDIDATES);
    locate->candidates =
        sg_arena_take(&arena, (size_t)locate->most_candidates, sizeof(SgLocateCandidate));
    return arena.used;
}
