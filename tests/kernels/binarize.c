/* The kernels of the binarize job: scalar against answers worked by hand, the rest against it. */
#include <stdlib.h>
#include <string.h>

#include "kernels/binarize/binarize.h"
#include "kernels/blur/blur.h"
#include "kernels/level/methods.h"
#include "tests/kernels/trial.h"

static const SgGrayLayout layouts[] = {
    { .pixel_bytes = 1 },
    { .pixel_bytes = 1, .limited = true },
    { .pixel_bytes = 2 },
    { .pixel_bytes = 2, .limited = true },
    { .pixel_bytes = 2, .first_byte = 1 },
    { .pixel_bytes = 3 },
    { .pixel_bytes = 3, .bgr = true },
    { .pixel_bytes = 4 },
    { .pixel_bytes = 4, .bgr = true },
    { .pixel_bytes = 4, .first_byte = 1 },
    { .pixel_bytes = 4, .first_byte = 1, .bgr = true },
};

static SgLevelRule random_rule(void)
{
    return (SgLevelRule){
        .method = random_next() % 2 ? SG_LEVEL_OTSU : (SgLevelMethod)random_between(0, 3),
        .offset = random_next() % 2 ? 0 : random_between(-255, 255),
        .millionths = (uint32_t)random_between(0, 1000000),
        .min_contrast = random_next() % 2 ? 0 : random_between(1, 160),
    };
}

static SgTally host_tally;

typedef struct Counts {
    const SgPlane *tally, *bins, *level;
    SgLevelRule rule;
} Counts;

/* The tally is a result because a kernel has to leave it as zeros. */
static Counts add_counts(Trial *trial)
{
    Counts counts = { .rule = random_rule() };
    counts.tally = trial_result(trial, sizeof(SgGridTally));
    counts.bins = trial_result(trial, SG_BINS * sizeof(uint32_t));
    counts.level = trial_result(trial, sizeof(int32_t));
    return counts;
}

static SgCounting counting_of(Counts counts)
{
    return (SgCounting){ (SgGridTally *)counts.tally->data, (uint32_t *)counts.bins->data,
                         (int32_t *)counts.level->data, counts.rule };
}

static void try_blur(void **state, int width, int height, SgGrayLayout layout, SgTaps taps)
{
    Trial trial = trial_begin(state);
    const SgPlane *image = trial_input(&trial, width, height, layout.pixel_bytes);
    const SgPlane *gray = trial_output(&trial, width, height, 1);
    const SgPlane *scratch = trial_scratch(&trial, sg_blur_gray_scratch_bytes(width, taps.radius));
    const Counts counts = add_counts(&trial);
    const bool count = random_next() % 4;
    trial_vary(image, layout.pixel_bytes);
    while (trial_next(&trial)) {
        const SgBlurGray args = { *image, *gray, layout, taps };
        const SgCounting counting = counting_of(counts);
        if (trial.cuda) {
            ON_CUDA(sg_blur_gray_cuda(&args, count ? &counting : NULL, NULL));
            continue;
        }
        /* Each version cuts the image elsewhere, as threads would. */
        const int cut = random_between(0, height);
        sg_blur_gray_rows(&args, (SgRange){ cut, height, trial.isa, scratch->data },
                          count ? &host_tally : NULL);
        sg_blur_gray_rows(&args, (SgRange){ 0, cut, trial.isa, scratch->data },
                          count ? &host_tally : NULL);
        if (count) {
            sg_tally_move_to(&host_tally, counting.bins);
            *counting.level = sg_level(counting.bins, counting.rule);
        }
    }
}

static SgTaps random_taps(void)
{
    const int radius = random_between(0, random_next() % 3 ? 3 : SG_BLUR_MAX_RADIUS);
    return sg_gaussian_taps(2 * radius + 1, random_next() % 2 ? 0 : random_between(1, 80) / 10.0);
}

static void blur_at_every_shape(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        try_blur(state, width, height, layouts[5], sg_gaussian_taps(5, 0));
        for (size_t layout = 0; layout < COUNT(layouts); layout++)
            if (width * height < 100000 || layout == (size_t)i % COUNT(layouts))
                try_blur(state, width, height, layouts[layout], random_taps());
    }
}

static void blur_at_every_size(void **state)
{
    static const double sigmas[] = { 0, 0.1, 0.3, 0.45, 0.8, 2, 30 };
    for (int size = 1; size <= SG_BLUR_MAX_SIZE; size += 2)
        for (size_t i = 0; i < COUNT(sigmas); i++)
            try_blur(state, 290, 41, layouts[random_next() % COUNT(layouts)],
                     sg_gaussian_taps(size, sigmas[i]));
}

static void histogram(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const SgPlane *image = trial_input(&trial, width, height, 1);
        const Counts counts = add_counts(&trial);
        trial_vary(image, 1);
        while (trial_next(&trial)) {
            const SgCounting counting = counting_of(counts);
            if (trial.cuda) {
                ON_CUDA(sg_histogram_cuda(*image, counting, NULL));
            } else {
                sg_histogram_rows(counting.bins, *image, 0, height, &host_tally, trial.isa);
                *counting.level = sg_level(counting.bins, counting.rule);
            }
        }
    }
}

static void level(void **state)
{
    for (int i = 0; i < 400; i++) {
        Trial trial = trial_begin(state);
        const Counts counts = add_counts(&trial);
        /* Few equal counts make ties, and large ones need all the bits. */
        uint32_t *bins = counting_of(counts).bins;
        for (int n = i % 2 ? i % 8 : 256; n > 0; n--)
            bins[i % 2 ? random_between(0, 15) * 17 : n - 1] =
                i % 2 ? 1U << i % 27 : random_next() >> 11;
        while (trial_next(&trial)) {
            const SgCounting counting = counting_of(counts);
            if (trial.cuda)
                ON_CUDA(sg_level_cuda(counting.level, counting.bins, counting.rule, NULL));
            else
                *counting.level = sg_level(counting.bins, counting.rule);
        }
    }
}

static void histogram16(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const SgPlane *image = trial_samples(&trial, width, height, 1, SG_SAMPLE_U16, false);
        const SgPlane *tally = trial_result(&trial, sizeof(SgTally16));
        const SgPlane *bins = trial_result(&trial, SG_BINS16 * sizeof(uint32_t));
        while (trial_next(&trial)) {
            uint32_t *counts = (uint32_t *)bins->data;
            if (trial.cuda)
                ON_CUDA(sg_histogram16_cuda(counts, *image, (SgTally16 *)tally->data, NULL));
            else
                EACH_RANGE(trial, height, tally->data)
            sg_histogram16_rows(counts, *image, range.first, range.end, range.scratch);
        }
    }
}

static void level16(void **state)
{
    for (int i = 0; i < 120; i++) {
        Trial trial = trial_begin(state);
        const SgPlane *bins = trial_result(&trial, SG_BINS16 * sizeof(uint32_t));
        const SgPlane *level = trial_result(&trial, sizeof(int32_t));
        SgLevelRule rule = random_rule();
        rule.offset *= i % 5 ? 1 : 257;
        rule.min_contrast *= i % 3 ? 16 : 257;
        for (int n = i % 2 ? i % 8 : 1 << (10 + i % 7); n > 0; n--)
            ((uint32_t *)bins->data)[i % 2 ? random_between(0, 15) * 4369 : n - 1] =
                i % 2 ? 1U << i % 27 : random_next() >> 19;
        while (trial_next(&trial)) {
            if (trial.cuda)
                ON_CUDA(
                    sg_level16_cuda((int32_t *)level->data, (uint32_t *)bins->data, rule, NULL));
            else
                *(int32_t *)level->data = sg_level16((uint32_t *)bins->data, rule);
        }
    }
}

static void try_binarize(void **state, SgSample sample)
{
    const int top = sample == SG_SAMPLE_U16 ? 65535 : 255;
    const int32_t edge_levels[] = { -5,      -1,  0,        top / 2,        top / 2 + 1,
                                    top - 1, top, top + 45, SG_LEVEL_EMPTY, SG_LEVEL16_EMPTY };
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const SgPlane *image = trial_input(&trial, width, height, sg_sample_bytes(sample));
        const SgPlane *mask = trial_output(&trial, width, height, 1);
        const SgPlane *stored = trial_result(&trial, sizeof(int32_t));
        const int32_t level = i % 3 ? random_between(0, top) : edge_levels[i / 3 % 10];
        const bool invert = random_next() % 2, from_memory = random_next() % 2,
                   white = random_next() % 2;
        memcpy(stored->data, &level, sizeof(level));
        while (trial_next(&trial)) {
            const SgBinarize args =
                sg_binarize_at((SgBinarize){ *image, *mask, 0, invert, white, sample },
                               trial.cuda && from_memory ? 0 : level);
            if (trial.cuda)
                ON_CUDA(
                    sg_binarize_cuda(&args, from_memory ? (int32_t *)stored->data : NULL, NULL));
            else if (sample == SG_SAMPLE_U16)
                IN_RANGES(trial, height, sg_binarize16_rows, &args, NULL);
            else
                IN_RANGES(trial, height, sg_binarize_rows, &args, NULL);
        }
    }
}

static void binarize(void **state)
{
    try_binarize(state, SG_SAMPLE_U8);
    try_binarize(state, SG_SAMPLE_U16);
}

static void blur_gray8(uint8_t *out, uint8_t *in, int width, int height, SgTaps taps)
{
    const SgBlurGray args = {
        { in, width, width, height }, { out, width, width, height }, layouts[0], taps
    };
    void *scratch = malloc(sg_blur_gray_scratch_bytes(width, taps.radius));
    sg_blur_gray_rows(&args, (SgRange){ 0, height, SG_ISA_SCALAR, scratch }, NULL);
    free(scratch);
}

static void border_reflects_without_the_edge(void **state)
{
    (void)state;
    uint8_t in[] = { 255, 0, 0, 0 }, out[4];
    blur_gray8(out, in, 4, 1, sg_gaussian_taps(3, 0));
    assert_memory_equal(out, ((uint8_t[]){ 128, 64, 0, 0 }), 4);
}

static void white_stays_white(void **state)
{
    (void)state;
    uint8_t in[6 * 5], out[6 * 5];
    memset(in, 255, sizeof(in));
    for (int size = 1; size <= SG_BLUR_MAX_SIZE; size += 2) {
        for (int tenths = 0; tenths <= 300; tenths++) {
            blur_gray8(out, in, 6, 5, sg_gaussian_taps(size, tenths / 10.0));
            assert_memory_equal(out, in, sizeof(in));
        }
    }
}

static void limited_range_rounds_to_nearest(void **state)
{
    (void)state;
    for (int luma = 0; luma < 256; luma++)
        assert_int_equal(sg_gray_stretch(luma), ((sg_clamp(luma, 16, 235) - 16) * 510 + 219) / 438);
}

static void otsu_is_exact_at_the_pixel_limit(void **state)
{
    (void)state;
    const SgLevelRule otsu = { .method = SG_LEVEL_OTSU };
    uint32_t bins[SG_BINS] = { [0] = 1U << 28, [255] = 1U << 28 };
    assert_int_equal(sg_level(bins, otsu), 0);
    /* One pixel in 2^29 breaks the tie. */
    uint32_t tied[SG_BINS] = { [1] = 178956970, [128] = 178956970, [255] = 178956970 };
    assert_int_equal(sg_level(tied, otsu), 1);
    tied[255]++;
    assert_int_equal(sg_level(tied, otsu), 128);
}

static void levels_of_16_bits_hold_at_the_pixel_limit(void **state)
{
    (void)state;
    static uint32_t bins[SG_BINS16];
    bins[1] = bins[32768] = bins[65535] = 178956970;
    assert_int_equal(sg_level16(bins, (SgLevelRule){ .method = SG_LEVEL_OTSU }), 1);
    /* The means are 1 and 49151.5. */
    assert_int_equal(sg_level16(bins, (SgLevelRule){ .min_contrast = 49150 }), 1);
    assert_int_equal(sg_level16(bins, (SgLevelRule){ .min_contrast = 49151 }), SG_LEVEL16_EMPTY);
    bins[65535]++;
    assert_int_equal(sg_level16(bins, (SgLevelRule){ .method = SG_LEVEL_OTSU }), 32768);
}

static void otsus_shortcut_finds_the_exact_best(void **state)
{
    (void)state;
    random_restart(0);
    for (int trial = 0; trial < 3000; trial++) {
        uint32_t bins[SG_BINS] = { 0 };
        for (int n = 1 + trial % 200; n > 0; n--)
            bins[random_between(trial % 250, 255)] = 1 + (random_next() >> (11 + trial % 21));
        /* With a handful of pixels, rounding a gap by one would matter. */
        for (int level = 0; trial % 3 == 0 && level < SG_BINS; level++)
            bins[level] = bins[level] > 0;
        const Mass all = total_mass(bins);
        Mass below = { 0, 0 };
        Split best = { 0, 1, 0 };
        for (int level = 0; level < SG_BINS; level++) {
            below = (Mass){ below.count + bins[level], below.sum + (uint64_t)level * bins[level] };
            if (split_beats(split_at(level, below, all), best))
                best = split_at(level, below, all);
        }
        assert_int_equal(sg_level(bins, (SgLevelRule){ .method = SG_LEVEL_OTSU }), best.level);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(border_reflects_without_the_edge),
        cmocka_unit_test(white_stays_white),
        cmocka_unit_test(limited_range_rounds_to_nearest),
        cmocka_unit_test(otsu_is_exact_at_the_pixel_limit),
        cmocka_unit_test(otsus_shortcut_finds_the_exact_best),
        cmocka_unit_test(levels_of_16_bits_hold_at_the_pixel_limit),
        TRIAL_TESTS(blur_at_every_shape),
        TRIAL_TESTS(blur_at_every_size),
        TRIAL_TESTS(histogram),
        TRIAL_TESTS(level),
        TRIAL_TESTS(histogram16),
        TRIAL_TESTS(level16),
        TRIAL_TESTS(binarize),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
