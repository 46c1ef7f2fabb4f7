/* The kernels before and after a neural network. */
#include <math.h>

#include "kernels/detect/detect.h"
#include "kernels/segment/segment.h"
#include "kernels/tensor/tensor.h"
#include "tests/kernels/trial.h"

static void half_floats_convert_exactly(void **state)
{
    (void)state;
    assert_true(sg_float_of_half(0x3c00) == 1 && sg_float_of_half(0xfbff) == -65504);
    assert_true(sg_float_of_half(1) == 0x1p-24F && isinf(sg_float_of_half(0x7c00)));
    assert_true(isnan(sg_float_of_half(sg_half_of(NAN))));
    assert_int_equal(sg_half_of(65520), 0x7c00);
    for (uint16_t half = 0; half < 0x7bff; half++) {
        const float value = sg_float_of_half(half), tie = (value + sg_float_of_half(half + 1)) / 2;
        assert_int_equal(sg_half_of(-value), half | 0x8000);
        assert_int_equal(sg_half_of(tie), half + half % 2);
        assert_int_equal(sg_half_of(nextafterf(tie, 0)), half);
    }
}

static void exponentials_are_close(void **state)
{
    (void)state;
    for (int i = -80000; i <= 80000; i++) {
        const float power = (float)i / 1000;
        assert_true(fabs(sg_exp(power) / exp((double)power) - 1) < 3e-7);
    }
}

/* Packed bytes, NV12, and 16-bit gray in turn; stretched, padded and cropped. */
static void tensor(void **state)
{
    for (int i = 0, width, height; trial_size(i / 2, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const bool nv12 = i % 3 == 1, wide = i % 3 == 2;
        const int step = nv12 ? 1 : wide ? 2 : random_between(3, 4);
        const SgPlane *first = trial_input(&trial, width, height, step),
                      *chroma = trial_input(&trial, (width + 1) / 2, (height + 1) / 2, 2);
        SgTensor args = { .kind = nv12   ? SG_PIXELS_NV12
                                  : wide ? SG_PIXELS_GRAY
                                         : SG_PIXELS_RGB,
                          .sample = wide ? SG_SAMPLE_U16 : SG_SAMPLE_U8,
                          .byte_scale = SG_HIGH_BYTE_SCALE,
                          .byte_offset = SG_HIGH_BYTE_OFFSET,
                          .yuv = sg_yuv_spaces[i % 3][i / 3 % 2].to_rgb,
                          .width = random_between(1, 150),
                          .height = random_between(1, 50),
                          .item = (SgTensorItem)random_between(0, 2),
                          .order = (SgTensorOrder)random_between(0, 2),
                          .interleaved = random_next() % 2,
                          .pad = 114,
                          .scale = 0.7F,
                          .mean = { 1, -2, 30 },
                          .std = { 1, 0.3F, 3 } };
        args.x = sg_axis_of(width, random_between(1, 200), SG_FILTER_LINEAR, false);
        args.y = sg_axis_of(height, random_between(1, 70), SG_FILTER_LINEAR, false);
        args.left = (args.width - args.x.to) / 2;
        args.top = (args.height - args.y.to) / 2;
        const SgPlane *out = trial_result(&trial, (size_t)(args.width * args.height *
                                                               sg_tensor_channels(&args) * 4 >>
                                                           args.item)),
                      *scratch = trial_scratch(&trial, sg_tensor_scratch_bytes(args.width));
        while (trial_next(&trial)) {
            for (int c = 0; c < 3; c++)
                args.from[c] =
                    nv12 && c
                        ? (SgTensorChannel){ sg_plane_bytes(*chroma, 2), c - 1, 2, 1, 1 }
                        : (SgTensorChannel){ sg_plane_bytes(*first, step), wide ? 0 : c, step };
            args.items = out->data;
            if (trial.cuda)
                ON_CUDA(sg_tensor_cuda(&args, NULL));
            else
                IN_RANGES(trial, args.height, sg_tensor_rows, &args, scratch->data);
        }
    }
}

/* Coarse steps make ties, and a few of the numbers are not finite. */
static const SgPlane *draw_floats(Trial *trial, int count, bool half)
{
    const SgPlane *plane = trial_result(trial, (size_t)count * (half ? 2 : 4));
    for (int i = 0; i < count; i++) {
        const float odd[] = { NAN, INFINITY, -INFINITY, -1 };
        const float value = random_next() % 500 ? (float)random_between(0, 200) / 200 : odd[i % 4];
        sg_tensor_store(plane->data, i, half ? SG_TENSOR_F16 : SG_TENSOR_F32, value);
    }
    return plane;
}

static void put(const SgPlane *plane, const SgCandidateNumbers *numbers, int candidate, int n,
                float value)
{
    sg_tensor_store(plane->data,
                    numbers->first + candidate * numbers->next_candidate + n * numbers->next_number,
                    numbers->floats.half ? SG_TENSOR_F16 : SG_TENSOR_F32, value);
}

/* Sound candidates, with a whole class as their last number, and then a few numbers that are not.
 */
static const SgPlane *draw_candidates(Trial *trial, const SgDetect *args, int numbers, int flaws)
{
    const float odd[] = { NAN, INFINITY, -INFINITY, -2, 60, 0.5F };
    const SgPlane *plane =
        trial_result(trial, (size_t)args->candidates * numbers * (args->boxes.floats.half ? 2 : 4));
    for (int i = 0; i < args->candidates; i++) {
        for (int n = 0; n < numbers - 1; n++)
            put(plane, &args->boxes, i, n,
                (float)random_between(0, 200) / 200 +
                    (float)(n / 2 == 1 && args->box_coding == SG_BOX_CORNERS));
        put(plane, &args->boxes, i, numbers - 1, (float)random_between(0, 3));
    }
    while (flaws--)
        put(plane, &args->boxes, random_between(0, args->candidates - 1),
            random_between(0, numbers - 1), odd[random_next() % 6]);
    return plane;
}

/* The counts lie on both sides of what the CUDA kernel holds in shared memory. 64x64 pixels have 84
 * cells, and 640x640 have 8400. */
static void detect(void **state)
{
    const int counts[] = { 1, 31, 33, 84, 700, 2600, 8400 };
    for (int i = 0; i < 105; i++) {
        Trial trial = trial_begin(state);
        const int count = counts[i % 7], classes = random_between(2, 20), numbers = classes + 6;
        const bool half = i % 3 == 0, in_rows = i % 2;
        SgDetect args = {
            .boxes = { { .half = half }, 0, in_rows ? numbers : 1, in_rows ? 1 : count },
            .candidates = count,
            .first_class = random_between(0, 1),
            .classes = classes,
            .box_coding = (SgBoxCoding)random_between(0, 2),
            .score_coding = (SgScoreCoding)(i / 7 % 5),
            .input_width = count > 84 ? 640 : 64,
            .input_height = count > 84 ? 640 : 64,
            .x = -3,
            .scale_x = 9.5F,
            .scale_y = 7,
            .clip_width = i % 4 ? 0 : 6,
            .clip_height = 6,
            .min_score = i % 5 ? 0.05F : 0.9F,
            .suppresses = i % 6,
            .across_classes = i % 4 == 1,
            .overlap = (float)random_between(1, 8) / 10,
            .most_rows = (int[]){ 7, 300, 1000 }[random_next() % 3],
        };
        args.scores = args.boxes;
        args.scores.first = 5 * args.boxes.next_number;
        args.class_numbers = args.boxes;
        args.class_numbers.first = (numbers - 1) * args.boxes.next_number;
        const int flaws = i < 70 ? 0 : 6;
        const SgPlane *in = draw_candidates(&trial, &args, numbers, flaws),
                      *table =
                          trial_result(&trial, sizeof(SgTableCounts) +
                                                   sizeof(SgDetection) * (size_t)args.most_rows),
                      *scratch = trial_scratch(&trial, sg_detect_scratch_bytes(count));
        memset(scratch->data, 0x5a, (size_t)scratch->width);
        while (trial_next(&trial)) {
            args.boxes.floats.items = args.scores.floats.items = args.class_numbers.floats.items =
                in->data;
            args.table = (SgTableCounts *)table->data;
            if (trial.cuda)
                ON_CUDA(sg_find_boxes_cuda(&args, scratch->data, NULL));
            else
                SG_PICK(trial.isa, sg_find_boxes)(&args, scratch->data);
            assert_true(flaws || trial.cuda || args.table->found != SG_DETECT_FLAWED);
        }
    }
}

static void segment(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 1000; i++) {
        Trial trial = trial_begin(state);
        const int class_bytes = i % 4 ? 0 : (int[]){ 1, 4, 8 }[i % 3];
        const int classes = class_bytes ? 1 : random_between(1, 5), columns = random_between(1, 40),
                  rows = random_between(1, 40);
        const bool half = i % 3 == 0, interleaved = i % 2;
        const SgPlane *map = class_bytes
                                 ? trial_result(&trial, (size_t)columns * rows * class_bytes)
                                 : draw_floats(&trial, classes * columns * rows, half),
                      *ranges = trial_result(&trial, sizeof(SgTableCounts) +
                                                         sizeof(SgScoreRange) * (size_t)classes),
                      *mask = trial_output(&trial, width, height, 1),
                      *scratch = trial_scratch(&trial, sg_segment_scratch_bytes(width, classes));
        for (int pixel = 0; class_bytes && pixel < columns * rows; pixel++)
            map->data[pixel * class_bytes] = (uint8_t)random_between(0, 1);
        const int wanted = random_between(-1, classes - 1);
        while (trial_next(&trial)) {
            const SgSegment args = { { map->data, half },
                                     class_bytes,
                                     classes,
                                     interleaved ? 1 : columns * rows,
                                     interleaved ? classes : 1,
                                     { -0.7F, 1.2F * (float)columns / (float)width, columns },
                                     { 0.4F, 1.1F * (float)rows / (float)height, rows },
                                     wanted,
                                     0.35F,
                                     i % 5 == 0,
                                     *mask };
            if (trial.cuda) {
                ON_CUDA(sg_segment_cuda(&args, NULL));
                ON_CUDA(sg_find_ranges_cuda(&args, (SgTableCounts *)ranges->data, NULL));
            } else {
                IN_RANGES(trial, height, sg_segment_rows, &args, scratch->data);
                SG_PICK(trial.isa, sg_find_ranges)(&args, (SgTableCounts *)ranges->data);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_floats_convert_exactly),
        cmocka_unit_test(exponentials_are_close),
        TRIAL_TESTS(tensor),
        TRIAL_TESTS(detect),
        TRIAL_TESTS(segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
