/* The kernels that look at a window around each pixel. */
#include "kernels/bilateral/bilateral.h"
#include "kernels/blur/blur.h"
#include "kernels/median/median.h"
#include "kernels/morphology/morphology.h"
#include "kernels/sauvola/sauvola.h"
#include "tests/kernels/trial.h"

static void blur_of_channels(void **state)
{
    for (int i = 0, width, height; trial_size(i / 2, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const int channels = random_between(1, 4), radius = random_between(1, i % 2 ? 3 : 15);
        const SgPlane *in = trial_samples(&trial, width, height, channels, SG_SAMPLE_U8, false),
                      *out = trial_samples(&trial, width, height, channels, SG_SAMPLE_U8, true),
                      *scratch = trial_scratch(&trial, sg_blur_scratch_bytes(width, channels));
        const SgTaps taps = sg_gaussian_taps(2 * radius + 1, i % 3 ? 0 : radius * 0.6);
        while (trial_next(&trial)) {
            const SgBlur args = { *in, *out, channels, taps };
            if (trial.cuda)
                ON_CUDA(sg_blur_cuda(&args, NULL));
            else
                EACH_RANGE(trial, height, scratch->data)
            sg_blur_rows(&args, range);
        }
    }
}

static void blur_of_16_bits(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const int radius = random_between(1, i % 2 ? 3 : SG_BLUR_MAX_RADIUS);
        const SgPlane *in = trial_samples(&trial, width, height, 1, SG_SAMPLE_U16, false),
                      *out = trial_samples(&trial, width, height, 1, SG_SAMPLE_U16, true),
                      *scratch = trial_scratch(&trial, sg_blur16_scratch_bytes(width));
        const SgTaps16 taps = sg_gaussian_taps16(2 * radius + 1, i % 3 ? 0 : radius * 0.6);
        while (trial_next(&trial)) {
            const SgBlur16 args = { *in, *out, taps };
            if (trial.cuda)
                ON_CUDA(sg_blur16_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_blur16_rows, &args, scratch->data);
        }
    }
}

static void morphology(void **state)
{
    for (int i = 0, width, height; trial_size(i / 2, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const int pixel_bytes = (int[]){ 1, 1, 2, 2, 3, 4 }[random_between(0, 5)];
        const SgSample sample = pixel_bytes == 2 ? SG_SAMPLE_U16 : SG_SAMPLE_U8;
        const int channels = pixel_bytes / sg_sample_bytes(sample);
        const int size = random_between(2, i % 2 ? 5 : i % 8 ? 40 : SG_MORPHOLOGY_MAX_SIZE);
        const SgPlane *in = trial_samples(&trial, width, height, channels, sample, false),
                      *out = trial_samples(&trial, width, height, channels, sample, true);
        const SgPlane *scratch =
            trial_scratch(&trial, sg_morphology_scratch_bytes(width, pixel_bytes, size));
        const bool dilate = random_next() % 2;
        while (trial_next(&trial)) {
            const SgMorphology args = { *in, *out, pixel_bytes, size, dilate, sample };
            if (trial.cuda)
                ON_CUDA(sg_morphology_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_morphology_rows, &args, scratch->data);
        }
    }
}

static void median(void **state)
{
    for (int i = 0, width, height; trial_size(i / 4, &width, &height) && width < 1000; i++) {
        Trial trial = trial_begin(state);
        const SgSample sample = i % 2 ? SG_SAMPLE_U16 : SG_SAMPLE_U8;
        const int size = 2 * random_between(1, i / 2 % 2 ? 2 : SG_MEDIAN_MAX_SIZE / 2) + 1;
        const SgPlane *in = trial_samples(&trial, width, height, 1, sample, false),
                      *out = trial_samples(&trial, width, height, 1, sample, true);
        const bool ignore_zero = random_next() % 3 == 0;
        while (trial_next(&trial)) {
            const SgMedian args = { *in, *out, sample, size, ignore_zero };
            if (trial.cuda)
                ON_CUDA(sg_median_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_median_rows, &args, NULL);
        }
    }
}

static void bilateral(void **state)
{
    for (int i = 0, width, height; trial_size(i / 2, &width, &height) && width < 1000; i++) {
        Trial trial = trial_begin(state);
        const SgSample sample = i % 2 ? SG_SAMPLE_U16 : SG_SAMPLE_U8;
        const int radius = random_between(1, i % 5 || width > 500 ? 3 : SG_BILATERAL_MAX_RADIUS);
        const SgPlane *in = trial_samples(&trial, width, height, 1, sample, false),
                      *out = trial_samples(&trial, width, height, 1, sample, true),
                      *scratch = trial_scratch(&trial, sg_bilateral_scratch_bytes(width, radius));
        const double range = random_between(1, i % 2 ? 30000 : 100),
                     sigma = random_between(1, 40) / 4.0;
        SgBilateral args = sg_bilateral_args(sample, radius, range, sigma, random_next() % 2);
        while (trial_next(&trial)) {
            args.image = *in;
            args.result = *out;
            if (trial.cuda)
                ON_CUDA(sg_bilateral_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_bilateral_rows, &args, scratch->data);
        }
    }
}

static void sauvola(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const int window = i % 5 ? random_between(0, 40) * 2 + 1 : SG_SAUVOLA_MAX_WINDOW;
        const SgPlane *in = trial_samples(&trial, width, height, 1, SG_SAMPLE_U8, false),
                      *out = trial_output(&trial, width, height, 1);
        const SgPlane *scratch = trial_scratch(&trial, sg_sauvola_scratch_bytes(width, window)),
                      *cuda_scratch = trial_scratch(
                          &trial, sg_sauvola_cuda_scratch_bytes(width, height, window));
        const double k = random_between(-3, 9) / 10.0;
        while (trial_next(&trial)) {
            const SgSauvola args = { *in, *out, window, k };
            if (trial.cuda)
                ON_CUDA(sg_sauvola_cuda(&args, cuda_scratch->data, NULL));
            else
                IN_RANGES(trial, height, sg_sauvola_rows, &args, scratch->data);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRIAL_TESTS(blur_of_channels), TRIAL_TESTS(blur_of_16_bits), TRIAL_TESTS(morphology),
        TRIAL_TESTS(median),           TRIAL_TESTS(bilateral),       TRIAL_TESTS(sauvola),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
