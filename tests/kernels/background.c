/* One frame of background, after a change of light, half in shadow and with some pixels covered. */
#include "kernels/background/background.h"
#include "kernels/samples.h"
#include "tests/kernels/trial.h"

/* A row of `kept` has its values, its spreads and its votes. */
static void draw_frame(SgPlane image, int16_t *kept, int part)
{
    const float gain = (float)random_between(50, 150) / 100,
                offset = (float)random_between(-20, 20);
    const int covered = random_between(2, 200), roughness = random_between(0, 1400);
    for (int y = 0; y < image.height; y++, kept += 3 * part) {
        for (int x = 0; x < image.width; x++) {
            const float value = (float)(1300 + random_between(-roughness, roughness)) / 10;
            kept[x] = (int16_t)(value * SG_LEARNT_UNIT);
            kept[part + x] = (int16_t)random_between(0, 300);
            kept[2 * part + x] = (int16_t)random_between(0, 40);
            if (random_between(0, covered) > 1)
                sg_sample_set(sg_plane_row(image, y), x, SG_SAMPLE_U8,
                              (value * gain + offset) * (x > y ? 0.6F : 1) +
                                  (float)random_between(-3, 3));
        }
    }
}

static void background(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 1300; i++) {
        Trial trial = trial_begin(state);
        /* CUDA also learns in the padding, so only a width that has none is compared there. */
        const int part = sg_div_up(width, 4) * 8, stride = 3 * part,
                  rows = sg_patches_along(height);
        const size_t count = (size_t)sg_patches_along(width) * (size_t)rows;
        const SgPlane *image = trial_input(&trial, width, height, 1),
                      *distance = trial_output(&trial, width, height, 1),
                      *light = trial_result(&trial, sizeof(SgLight)),
                      *patches = trial_result(&trial, count * sizeof(SgPatch)),
                      *last_gains = trial_result(&trial, count * sizeof(int16_t)),
                      *kept = (width % 4 ? trial_scratch
                                         : trial_result)(&trial, (size_t)stride * (size_t)height);
        draw_frame(*image, (int16_t *)kept->data, part / 2);
        for (size_t patch = 0; patch < count; patch++)
            ((int16_t *)last_gains->data)[patch] = (int16_t)random_between(0, 2 * SG_GAIN_UNIT);
        const int16_t rate = (int16_t)random_between(0, SG_RATE_UNIT - 1);
        while (trial_next(&trial)) {
            const SgBackground args = {
                .image = *image,
                .distance = *distance,
                .values = { kept->data, stride, width, height },
                .spreads = { kept->data + part, stride, width, height },
                .votes = { kept->data + 2 * part, stride, width, height },
                .last_gains = (int16_t *)last_gains->data,
                .light = (SgLight *)light->data,
                .patches = (SgPatch *)patches->data,
                .pace = { .value_rate = rate, .spread_rate = rate / 16, .most_votes = 35 },
                .learns = i % 5,
                .empty = i % 7 == 0
            };
            if (trial.cuda) {
                ON_CUDA(sg_background_cuda(&args, NULL));
                continue;
            }
            if (!args.empty) {
                SG_PICK(trial.isa, sg_find_light)(&args);
                IN_RANGES(trial, rows, sg_find_patches, &args, NULL);
                sg_count_unlike(&args);
            }
            IN_RANGES(trial, rows, sg_background_rows, &args, NULL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { TRIAL_TESTS(background) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
