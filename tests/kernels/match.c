#include "kernels/match/match.h"

#include "kernels/fit/fit.h"
#include "tests/kernels/trial.h"

typedef struct Scene {
    uint32_t seed;
    int grain;
    int period; /* of the texture, which makes ties and rivals; or 0 */
    SgSpin spin;
} Scene;

static void draw(const SgPlane *image, Scene scene, int left, int top, int noise)
{
    for (int y = 0; y < image->height; y++) {
        uint8_t *row = sg_plane_row(*image, y);
        for (int x = 0; x < image->width; x++) {
            const int period = scene.period ? scene.period : INT32_MAX;
            const SgSpin at = sg_spin_times(scene.spin, (SgSpin){ x + left, y + top });
            const uint32_t u = (uint32_t)((int)(at.cos + 8192) / scene.grain % period),
                           v = (uint32_t)((int)(at.sin + 8192) / scene.grain % period);
            uint32_t hash = (u * 0x9e3779b1U ^ v * 0x85ebca6bU) + scene.seed;
            hash = (hash ^ hash >> 15) * 0x2c1b3c6dU;
            row[x] = (uint8_t)((hash >> 24) * 3 / 4 + row[x] % (noise + 1));
        }
    }
}

/* Returns whether the match was found. */
static bool try_pair(void **state, int width, int height, int max_corners)
{
    Trial trial = trial_begin(state);
    const SgPlane *a = trial_input(&trial, width, height, 1);
    const SgPlane *b = trial_input(&trial, width + random_between(0, 9),
                                   sg_max(height - random_between(0, 5), 1), 1);
    const Scene scene = {
        random_next(), random_between(2, 7), random_next() % 4 ? 0 : random_between(3, 9), { 1, 0 }
    };
    const int noise = random_next() % 2 ? 0 : 40, max_shift = random_next() % 4 ? 0 : width / 4 + 1;
    const int min_votes = random_between(1, 4);
    draw(a, scene, 0, 0, noise);
    draw(b, scene, random_between(-width / 2, width / 2), random_between(-height / 3, height / 3),
         noise);

    SgMatch match;
    const SgPlane *scratch = trial_scratch(
        &trial, sg_match_lay_out(&match, *a, *b, max_corners, max_shift, min_votes, NULL));
    const SgPlane *result = trial_result(&trial, sizeof(SgMatchResult));
    const SgPlane *pairs = trial_result(
        &trial, sizeof(SgTableCounts) + (size_t)match.sides[0].slots * sizeof(SgCornerPair));
    /* Compared too, since a wrong loser would not show in the result. */
    const SgPlane *candidates = trial_result(&trial, SG_MATCH_CANDIDATES * sizeof(SgCandidate));
    random_fill(scratch->data, (size_t)scratch->width);
    bool found = false;
    while (trial_next(&trial)) {
        sg_match_lay_out(&match, *a, *b, max_corners, max_shift, min_votes, scratch->data);
        match.result = (SgMatchResult *)result->data;
        match.pairs = width % 5 ? (SgTableCounts *)pairs->data : NULL;
        match.candidates = (SgCandidate *)candidates->data;
        if (trial.cuda) {
            ON_CUDA(sg_match_cuda(&match, NULL));
            continue;
        }
        for (int phase = 0; phase < SG_MATCH_PHASES; phase++)
            sg_match_run(&match, phase, 0, sg_match_items(&match, phase), trial.isa);
        found = match.result->found;
    }
    return found;
}

static void match_at_every_shape(void **state)
{
    int found = 0;
    for (int i = 0, width, height; trial_size(i, &width, &height); i++)
        found +=
            try_pair(state, width, height, i % 6 ? random_between(50, 700) : random_between(1, 20));
#ifndef SG_SANITIZED /* there, comparing every corner with every other takes a minute */
    found += try_pair(state, 400, 400, SG_MATCH_MAX_CORNERS);
#endif
    found += try_pair(state, 3001, 2203, 300);
    assert_true(found >= 5);
}

enum {
    FRAMES = 4,
};

static void run_fit(const Trial *trial, const SgFit *fit)
{
    if (trial->cuda)
        ON_CUDA(sg_fit_cuda(fit, NULL));
    for (int phase = 0; phase < SG_FIT_PHASES && !trial->cuda; phase++)
        SG_PICK(trial->isa, sg_fit_run)
    (fit, phase, (SgRange){ 0, sg_fit_items(fit, phase), trial->isa });
}

/* Fits each frame to the first, or follows them as a video. Returns whether the last was found. */
static bool try_fits(void **state, int width, int height, SgFitSettings settings)
{
    Trial trial = trial_begin(state);
    Scene scene = {
        random_next(), random_between(3, 7), random_next() % 4 ? 0 : random_between(3, 9), { 1, 0 }
    };
    const SgPlane *frames[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        frames[i] = trial_input(&trial, width + (settings.follows_video || i ? 0 : 9), height, 1);
        draw(frames[i], scene, i * width / 5, random_between(0, height / 9), i % 2 * 30);
        scene.spin =
            sg_spin_by(settings.model ? settings.max_angle * random_between(-99, 99) / 12000 : 0);
        scene.spin.cos += settings.model == SG_FIT_SIMILARITY ? 0.03 : 0;
    }
    SgFit fit;
    const SgFitBytes bytes = sg_fit_lay_out(&fit, *frames[0], *frames[1], settings, NULL, NULL);
    const size_t pair_bytes =
        sizeof(SgTableCounts) + (size_t)sg_fit_most_links(&fit) * sizeof(SgCornerPair);
    const SgPlane *scratch = trial_scratch(&trial, bytes.scratch),
                  *kept = trial_scratch(&trial, bytes.kept + 1),
                  *results = trial_result(&trial, FRAMES * sizeof(SgFitResult)),
                  *candidates =
                      trial_result(&trial, sizeof(SgFitCandidate[FRAMES][SG_FIT_CANDIDATES])),
                  *pairs = trial_result(&trial, pair_bytes),
                  *missed = trial_result(&trial, sizeof(uint32_t));
    random_fill(scratch->data, (size_t)scratch->width);
    bool found = false;
    while (trial_next(&trial)) {
        for (int i = !settings.follows_video; i < FRAMES; i++) {
            sg_fit_lay_out(&fit, *frames[0], *frames[i], settings, scratch->data, kept->data);
            fit.result = (SgFitResult *)results->data + i;
            fit.candidates = (SgFitCandidate *)candidates->data + i * SG_FIT_CANDIDATES;
            fit.pairs = i % 2 ? (SgTableCounts *)pairs->data : NULL;
            fit.missed = (uint32_t *)missed->data;
            run_fit(&trial, &fit);
        }
        found = trial.cuda ? found : ((SgFitResult *)fit.result)->match.found;
    }
    return found;
}

static void fit_at_every_shape(void **state)
{
    int found = 0;
    for (int i = 0, width, height; i < 90; i++) {
        if (i >= 75 || !trial_size(i, &width, &height))
            width = random_between(100, 300), height = random_between(100, 200);
        const SgFitSettings settings = { (SgFitModel)(i % 3),
                                         i % 7 ? random_between(200, 700) : random_between(1, 20),
                                         i % 5 ? 0 : width / 2 + 1,
                                         random_between(1, 4),
                                         i % 4 < 2 ? 10 : 180,
                                         i % 2,
                                         i % 10 == 4 };
        found += try_fits(state, width, height, settings);
    }
    assert_true(found >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = { TRIAL_TESTS(match_at_every_shape),
                                        TRIAL_TESTS(fit_at_every_shape) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
