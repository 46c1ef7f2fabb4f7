/* Short films of boxes that drift among specks. Each frame's table is compared. */
#include "kernels/movers/movers.h"

#include <math.h>

#include "tests/kernels/trial.h"

enum {
    FRAMES = 14,
    CAPACITY = 5,
    TABLE_BYTES = sizeof(SgTableCounts) + CAPACITY * sizeof(SgBlob),
};

static SgPlane frame_of(SgPlane film, int frame)
{
    const int height = film.height / FRAMES;
    return (SgPlane){ sg_plane_row(film, frame * height), film.stride, film.width, height };
}

static void fill(SgPlane plane, int left, int top, int side, int value)
{
    for (int y = sg_max(top, 0); y < sg_min(top + side, plane.height); y++)
        for (int x = sg_max(left, 0); x < sg_min(left + side, plane.width); x++)
            sg_plane_row(plane, y)[x] = (uint8_t)value;
}

static void draw_film(SgPlane masks, SgPlane images)
{
    const int width = masks.width, height = masks.height / FRAMES;
    for (int y = 0; y < masks.height; y++) {
        memset(sg_plane_row(masks, y), 0, (size_t)width);
        for (int x = 0; x < width; x++)
            sg_plane_row(images, y)[x] = (uint8_t)(120 + random_between(0, 14));
    }
    for (int box = random_between(1, 2 + width * height / 300); box--;) {
        const int x = random_between(0, width), y = random_between(0, height),
                  dx = random_between(-4, 4), dy = random_between(-4, 4),
                  value = random_between(0, 255),
                  side = box < 20 ? random_between(1, 8 + height / 8) : random_between(1, 5);
        for (int frame = 1; frame < FRAMES; frame++) {
            fill(frame_of(masks, frame), x + frame * dx, y + frame * dy, side, value | 1);
            fill(frame_of(images, frame), x + frame * dx, y + frame * dy, side, value);
        }
    }
}

static void movers(void **state)
{
    uint32_t rows = 0, left_out = 0;
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 1000; i++) {
        Trial trial = trial_begin(state);
        height = sg_min(i % 2 ? height : width * 3 / 4 + 1, 300);
        const SgPlane size = { .width = width, .height = height },
                      *masks = trial_input(&trial, width, height * FRAMES, 1),
                      *images = trial_input(&trial, width, height * FRAMES, 1),
                      *tables = trial_result(&trial, (size_t)FRAMES * TABLE_BYTES),
                      *kept = trial_scratch(&trial, sg_movers_kept_bytes(size)),
                      *scratch = trial_scratch(&trial, sg_movers_scratch_bytes(size));
        draw_film(*masks, *images);
        while (trial_next(&trial)) {
            for (int frame = 0; frame < FRAMES; frame++) {
                SgMovers args = { .mask = frame_of(*masks, frame),
                                  .image = frame_of(*images, frame),
                                  .table = (SgTableCounts *)(tables->data + frame * TABLE_BYTES),
                                  .width = width * 7 / 2,
                                  .height = height * 3,
                                  .min_area = 1,
                                  .max_area = INT32_MAX,
                                  .capacity = CAPACITY,
                                  .side = (int)sqrt(width * height),
                                  .ticks = 1 + i % SG_MOST_TICKS,
                                  .empty = !frame,
                                  .polygon_ends = 2,
                                  .n_ignored = 2,
                                  .ignored = { { 3, 40, 5, 0.3F }, { 3, 40, 30, -0.1F } } };
                sg_movers_lay_out(&args, kept->data, scratch->data);
                if (trial.cuda) {
                    ON_CUDA(sg_movers_cuda(&args, NULL));
                    continue;
                }
                SG_PICK(trial.isa, sg_find_movers)(&args);
                rows += args.table->count;
                left_out += args.table->found - args.table->count;
            }
        }
    }
    assert_true(rows > 100 && left_out > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { TRIAL_TESTS(movers) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
