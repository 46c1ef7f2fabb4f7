/* The kernels that take each pixel by itself. */
#include <float.h>
#include <math.h>

#include "kernels/absdiff/absdiff.h"
#include "kernels/delay/delay.h"
#include "kernels/window/window.h"
#include "nodes/support/pixels.h"
#include "tests/kernels/trial.h"

typedef struct Picture {
    SgShape shape;
    const SgPlane *planes[3];
} Picture;

static Picture add_picture(Trial *trial, SgShape shape, bool written)
{
    Picture picture = { shape };
    const SgSample sample = sg_sample_of(&shape);
    size_t row_bytes;
    for (int i = 0, rows; sg_shape_plane(&shape, i, &row_bytes, &rows); i++)
        picture.planes[i] =
            trial_samples(trial, (int)row_bytes >> sample, rows, 1, sample, written);
    return picture;
}

static SgPixels pixels_of(const Picture *picture)
{
    SgView view = { picture->shape };
    for (int i = 0; i < 3 && picture->planes[i]; i++)
        view.data[i] = picture->planes[i]->data, view.stride[i] = picture->planes[i]->stride;
    return sg_pixels_of(&view);
}

static uint32_t random_flags(void)
{
    const uint32_t matrices[] = { 0, SG_SHAPE_BT709, SG_SHAPE_BT2020 };
    const uint32_t matrix = matrices[random_next() % 3];
    const uint32_t range = random_next() % 2 ? SG_SHAPE_FULL_RANGE : 0;
    return matrix | range | (random_next() % 2 ? SG_SHAPE_OPAQUE : 0);
}

/* Puts in what real floats have and random ones lack. */
static void add_missing_readings(const SgPlane *floats)
{
    const float marks[] = { NAN, INFINITY, -INFINITY, -FLT_MAX };
    for (int y = 0; y < floats->height; y++)
        for (int x = random_between(0, 20); x < floats->width; x += random_between(1, 20))
            ((float *)sg_plane_row(*floats, y))[x] = marks[random_next() % COUNT(marks)];
}

static void convert_once(void **state, SgFormat from, SgFormat to, SgBayer bayer, int width,
                         int height)
{
    Trial trial = trial_begin(state);
    const Picture in = add_picture(&trial, (SgShape){ from, width, height, random_flags() }, false),
                  out = add_picture(&trial, (SgShape){ to, width, height, random_flags() }, true);
    const bool recode =
        sg_format_info(from)->model == SG_COLOR_YUV && (from == to || random_next() % 2);
    if (from == SG_FORMAT_F32 && to == SG_FORMAT_GRAY16)
        add_missing_readings(in.planes[0]);
    const SgPlane *tables = trial_scratch(&trial, sizeof(SgLabTables));
    memcpy(tables->data, sg_lab_tables(), sizeof(SgLabTables));
    const float scale = from == SG_FORMAT_GRAY16 ? 0.0043F : (float)random_between(1, 8) / 4;
    while (trial_next(&trial)) {
        const SgConvert args = { pixels_of(&in),
                                 pixels_of(&out),
                                 scale,
                                 -0.5F,
                                 (const SgLabTables *)tables->data,
                                 recode,
                                 bayer };
        if (trial.cuda)
            ON_CUDA(sg_convert_cuda(&args, NULL));
        else
            IN_RANGES(trial, height, sg_convert_rows, &args, NULL);
    }
}

static void convert(void **state)
{
    for (SgFormat from = SG_FORMAT_GRAY8; sg_format_info(from); from++) {
        for (SgFormat to = SG_FORMAT_GRAY8; sg_format_info(to); to++) {
            /* convert makes these a view, and no node draws on a copy of them. */
            if (from == to && (from == SG_FORMAT_LAB || from == SG_FORMAT_HSV))
                continue;
            convert_once(state, from, to, SG_BAYER_NONE, random_between(1, 40),
                         random_between(1, 20));
            convert_once(state, from, to, SG_BAYER_NONE, random_between(250, 1100),
                         random_between(2, 11));
        }
    }
}

static void demosaic(void **state)
{
    const int widths[] = { 3, 4, 8, 9, 10, 17, 257, 1921, 1922, 1999 };
    for (SgFormat from = SG_FORMAT_GRAY8; from <= SG_FORMAT_GRAY16; from++) {
        for (SgBayer bayer = SG_BAYER_RGGB; bayer <= SG_BAYER_BGGR; bayer++)
            for (size_t i = 0; i < COUNT(widths); i++)
                convert_once(state, from, SG_FORMAT_RGB, bayer, widths[i], random_between(3, 11));
        for (SgFormat to = SG_FORMAT_GRAY8; sg_format_info(to); to++)
            convert_once(state, from, to, (SgBayer)random_between(SG_BAYER_RGGB, SG_BAYER_BGGR),
                         random_between(3, 600), random_between(3, 20));
    }
}

/* One channel past 255 or below 0 would spill into its neighbour. */
static void yuv_fits_its_range(void **state)
{
    (void)state;
    for (int i = 0; i < 6; i++) {
        const SgYuvSpace *space = &sg_yuv_spaces[i / 2][i % 2];
        const int lowest = i % 2 ? 0 : 16, highest = i % 2 ? 255 : 240;
        for (int corner = 0; corner < 8; corner++) {
            const uint32_t rgb =
                sg_pixel(corner & 1 ? 255 : 0, corner & 2 ? 255 : 0, corner & 4 ? 255 : 0);
            for (int channel = 0; channel < 3; channel++) {
                const int *packed = space->to_yuy2.of[channel];
                assert_in_range(sg_yuv_sum(rgb, space->to_420.of[channel]) >> 20, lowest, highest);
                assert_in_range(channel ? (int)sg_chroma_of_pair(rgb, rgb, packed)
                                        : sg_yuv_sum(rgb, packed) >> 14,
                                lowest, highest);
            }
        }
        for (int level = 0; level < 256; level++)
            assert_int_equal(sg_yuv_of_rgb(sg_pixel(level, level, level), &space->to_420) >> 8,
                             0xff8080);
    }
}

/* Squeezes random samples into a band of some width, somewhere in the range. */
static void draw_band(const SgPlane *plane, SgSample sample)
{
    const int span = 1 << random_between(0, 16),
              low = random_next() % 2 ? 0 : random_between(0, 65536 - span);
    const float unit = sample == SG_SAMPLE_U16 ? 1 : (float)random_between(-99, 99) / 7000;
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++)
            sg_sample_set(sg_plane_row(*plane, y), x, sample,
                          (float)(low + (x + y + random_between(0, span / 16)) % span) * unit);
    if (sample == SG_SAMPLE_F32)
        add_missing_readings(plane);
}

static void window(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const SgSample sample = i % 2 ? SG_SAMPLE_F32 : SG_SAMPLE_U16;
        const SgPlane *earlier = trial_samples(&trial, width, height, 1, sample, false),
                      *image = trial_samples(&trial, width, height, 1, sample, false),
                      *bytes = trial_output(&trial, width, height, 1),
                      *found = trial_result(&trial, sizeof(SgWindow));
        draw_band(earlier, sample);
        draw_band(image, sample);
        while (trial_next(&trial)) {
            for (int frame = 0; frame < 2; frame++) {
                const SgWindowSearch search = {
                    frame ? *image : *earlier, sample, i % 7 ? 1 : 3, i % 5 == 0, i % 3 == 0,
                    (SgWindow *)found->data
                };
                if (trial.cuda)
                    ON_CUDA(sg_find_window_cuda(&search, NULL));
                else
                    SG_PICK(trial.isa, sg_find_window)(&search);
            }
            const SgWindowing args = {
                *image, *bytes, sample, i % 11 ? (const SgWindow *)found->data : NULL, { -3, 0.37F }
            };
            if (trial.cuda)
                ON_CUDA(sg_window_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_window_rows, &args, NULL);
        }
    }
}

static void absdiff(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const SgSample sample = (SgSample)(i % 3);
        const int bytes = sg_sample_bytes(sample);
        const SgPlane *a = trial_samples(&trial, width, height, 1, sample, false),
                      *b = trial_samples(&trial, width, height, 1, sample, false),
                      *out = trial_output(&trial, width, height, bytes);
        while (trial_next(&trial)) {
            const SgAbsdiff args = { sg_plane_bytes(*a, bytes), sg_plane_bytes(*b, bytes),
                                     sg_plane_bytes(*out, bytes), sample };
            if (trial.cuda)
                ON_CUDA(sg_absdiff_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_absdiff_rows, &args, NULL);
        }
    }
}

static void delay(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const SgPlane *in = trial_input(&trial, width, height, 1),
                      *held = trial_output(&trial, width, height, 1),
                      *out = trial_output(&trial, width, height, 1);
        while (trial_next(&trial)) {
            const SgDelay args = { *in, *held, *out, i % 3 == 0 };
            if (trial.cuda)
                ON_CUDA(sg_delay_cuda(&args, NULL));
            else
                IN_RANGES(trial, height, sg_delay_rows, &args, NULL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRIAL_TESTS(convert), TRIAL_TESTS(demosaic), cmocka_unit_test(yuv_fits_its_range),
        TRIAL_TESTS(window),  TRIAL_TESTS(absdiff),  TRIAL_TESTS(delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
