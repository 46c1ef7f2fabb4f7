#include "kernels/match/layout.h"

#include "kernels/fit/fit.h"

enum {
    /* Upright patches still look alike after a turn of this many degrees. */
    LARGEST_UPRIGHT_TURN = 15,
    ROUGH_PIXELS = 50000,
    SHORTEST_ROUGH_SIDE = 64,
};

static void lay_out_side(SgFit *fit, int index, SgArena *arena, SgPlane image)
{
    SgMatchSide *upright = &fit->ways[0].sides[index], *turned = &fit->ways[1].sides[index];
    *turned = *upright =
        sg_match_lay_out_side(arena, image, fit->ways[0].factor, fit->settings.max_corners);
    if (fit->n_ways == 2) {
        turned->nearest = sg_arena_take(arena, (size_t)turned->slots, sizeof(*turned->nearest));
        turned->patches =
            sg_arena_take(arena, (size_t)turned->slots, SG_PATCH_WORDS * sizeof(*turned->patches));
    }
}

/* How far a corner can move. A key frame may be twice as far away as the frame before. */
static int reach_of(const SgFit *fit)
{
    const SgFitSettings *settings = &fit->settings;
    const double turning = settings->model >= SG_FIT_RIGID ? sqrt(2 - 2 * fit->least_cos) : 0,
                 growing = settings->model == SG_FIT_SIMILARITY ? 0.5 : 0;
    const int reach =
        settings->max_shift / fit->ways[0].factor + 2 + (int)(fit->radius * (turning + growing));
    return !settings->max_shift ? 1 << 24 : settings->follows_video ? 2 * reach : reach;
}

static int rough_factor(SgPlane a, SgPlane b)
{
    const int pixels = sg_min(a.width * a.height, b.width * b.height),
              side = sg_min(sg_min(a.width, a.height), sg_min(b.width, b.height));
    const int wanted = sg_max((int)lround(sqrt((double)pixels / ROUGH_PIXELS)), 2);
    return sg_clamp(side / SHORTEST_ROUGH_SIDE, 1, wanted);
}

SgFitBytes sg_fit_lay_out(SgFit *fit, SgPlane a, SgPlane b, SgFitSettings settings, void *scratch,
                          void *kept)
{
    a = settings.follows_video ? b : a;
    const int factor = settings.is_rough ? rough_factor(a, b) : sg_match_shrink_factor(a, b);
    const double width = (double)b.width / factor, height = (double)b.height / factor;
    *fit = (SgFit){
        .settings = settings,
        .n_ways =
            settings.model >= SG_FIT_RIGID && settings.max_angle > LARGEST_UPRIGHT_TURN ? 2 : 1,
        .least_cos = sg_spin_by(settings.max_angle * SG_RADIANS_A_DEGREE).cos,
        .centre_x = (width - 1) / 2,
        .centre_y = (height - 1) / 2,
        .radius = sqrt(width * width + height * height) / 2,
    };
    fit->ways[0].factor = fit->ways[1].factor = factor;
    fit->ways[0].reach = fit->ways[1].reach = reach_of(fit);

    SgArena arena = { scratch, 0 }, history = { kept, 0 };
    lay_out_side(fit, 0, &arena, b);
    if (scratch)
        fit->key_bytes = (size_t)(arena.base + arena.used - fit->ways[0].sides[0].smooth.data);
    lay_out_side(fit, 1, settings.follows_video ? &history : &arena, a);
    if (settings.follows_video)
        fit->history = sg_arena_take(&history, 1, sizeof(*fit->history));

    const size_t links = (size_t)sg_fit_most_links(fit);
    fit->links.count = sg_arena_take(&arena, 1, sizeof(int32_t));
    fit->links.ax = sg_arena_take(&arena, links, sizeof(float));
    fit->links.ay = sg_arena_take(&arena, links, sizeof(float));
    fit->links.bx = sg_arena_take(&arena, links, sizeof(float));
    fit->links.by = sg_arena_take(&arena, links, sizeof(float));
    fit->links.claimed = sg_arena_take(&arena, links, sizeof(int32_t));
    fit->guesses = sg_arena_take(&arena, SG_FIT_GUESSES, sizeof(*fit->guesses));
    fit->candidates = sg_arena_take(&arena, SG_FIT_CANDIDATES, sizeof(*fit->candidates));
    fit->tiles = sg_arena_take(&arena, SG_FIT_CANDIDATES, SG_FIT_TILES * sizeof(*fit->tiles));
    return (SgFitBytes){ arena.used, history.used };
}
