#include "nodes/support/colour_terms.h"

#include <math.h>

#include "nodes/support/pixels.h"

/* These all work on the `formula` at hand. */
#define APPLY(name, a, b, c) sg_formula_apply(formula, SG_OP_##name, a, b, c)
#define UNARY(name, a) APPLY(name, a, 0, 0)
#define BINARY(name, a, b) APPLY(name, a, b, 0)
#define WHOLE(value) sg_formula_whole(formula, value)
#define FLOAT(value) sg_formula_float(formula, value)
#define ADD(a, b) BINARY(ADD, a, b)
#define SUB(a, b) BINARY(SUBTRACT, a, b)
#define MUL(a, b) BINARY(MULTIPLY, a, b)
#define TIMES(a, factor) MUL(a, WHOLE(factor))
#define SHIFTED(a, bits) BINARY(SHIFT_RIGHT, a, WHOLE(bits))
#define FMA(a, b, c) APPLY(MULTIPLY_ADD, a, b, c)
#define SELECT(truth, a, b) APPLY(SELECT, truth, a, b)

static void rgb_of_yuv(SgFormula *formula, SgTerm *of, SgYuvFactors by)
{
    const SgTerm lifted = BINARY(MAX, SUB(of[0], WHOLE(by.black)), WHOLE(by.darkest));
    const SgTerm luma = ADD(TIMES(lifted, by.luma), WHOLE(1 << 19));
    const SgTerm u = SUB(of[1], WHOLE(128)), v = SUB(of[2], WHOLE(128));
    of[0] = ADD(luma, TIMES(v, by.red_v));
    of[1] = SUB(luma, ADD(TIMES(v, by.green_v), TIMES(u, by.green_u)));
    of[2] = ADD(luma, TIMES(u, by.blue_u));
    for (int i = 0; i < 3; i++)
        of[i] = UNARY(TO_BYTE, SHIFTED(of[i], 20));
}

SgColourTerms sg_sample_colour(SgFormula *formula, int input, const SgShape *shape, int dx, int dy)
{
    const SgFormatInfo *format = sg_format_info(shape->format);
    const bool has_alpha = format->n_channels == 4 && !(shape->flags & SG_SHAPE_OPAQUE);
    SgColourTerms colour;
    for (int i = 0; i < 3; i++)
        colour.of[i] = sg_formula_sample(formula, input, i % format->n_channels, dx, dy);
    colour.of[3] = has_alpha                 ? sg_formula_sample(formula, input, 3, dx, dy)
                   : format->n_channels == 1 ? colour.of[0]
                                             : WHOLE(255);
    if (format->model == SG_COLOR_YUV)
        rgb_of_yuv(formula, colour.of, sg_layout_of(shape).yuv.to_rgb);
    return colour;
}

static SgTerm gray_of_rgb(SgFormula *formula, const SgTerm *of)
{
    const SgTerm sum = ADD(ADD(TIMES(of[0], SG_GRAY_RED), TIMES(of[1], SG_GRAY_GREEN)),
                           TIMES(of[2], SG_GRAY_BLUE));
    return SHIFTED(ADD(sum, WHOLE(16384)), 15);
}

/* `value` times `most` over `divisor`, by way of a ratio in 4096ths. */
static SgTerm hsv_share(SgFormula *formula, SgTerm value, int most, SgTerm divisor)
{
    const SgTerm below = UNARY(TO_FLOAT, BINARY(MAX, divisor, WHOLE(1)));
    const SgTerm ratio = ADD(BINARY(DIVIDE, FLOAT((float)(most << 12)), below), FLOAT(0.5F));
    return SHIFTED(ADD(MUL(value, UNARY(TO_WHOLE, ratio)), WHOLE(2048)), 12);
}

static void hsv_of_rgb(SgFormula *formula, SgTerm *of)
{
    const SgTerm red = of[0], green = of[1], blue = of[2];
    const SgTerm value = BINARY(MAX, BINARY(MAX, red, green), blue);
    const SgTerm spread = SUB(value, BINARY(MIN, BINARY(MIN, red, green), blue));
    const SgTerm turn =
        SELECT(BINARY(EQUAL, value, red), SUB(green, blue),
               SELECT(BINARY(EQUAL, value, green), ADD(SUB(blue, red), TIMES(spread, 2)),
                      ADD(SUB(red, green), TIMES(spread, 4))));
    const SgTerm hue = hsv_share(formula, turn, 30, spread);
    of[0] = SELECT(BINARY(LESS, hue, WHOLE(0)), ADD(hue, WHOLE(180)), hue);
    of[1] = hsv_share(formula, spread, 255, value);
    of[2] = value;
}

static void rgb_of_hsv(SgFormula *formula, SgTerm *of)
{
    const SgTerm hue = SELECT(BINARY(LESS, of[0], WHOLE(180)), of[0], SUB(of[0], WHOLE(180)));
    const SgTerm value = of[2], spread = MUL(of[1], value);
    const SgTerm steps[] = { SUB(WHOLE(60), UNARY(ABS, SUB(hue, WHOLE(90)))),
                             SUB(UNARY(ABS, SUB(hue, WHOLE(60))), WHOLE(30)),
                             SUB(UNARY(ABS, SUB(hue, WHOLE(120))), WHOLE(30)) };
    for (int i = 0; i < 3; i++) {
        const SgTerm fall = MUL(spread, BINARY(MIN, BINARY(MAX, steps[i], WHOLE(0)), WHOLE(30)));
        /* The numbers are small enough for a division of floats to round down rightly. */
        const SgTerm above = UNARY(TO_FLOAT, ADD(fall, WHOLE(255 * 15)));
        of[i] = SUB(value, UNARY(TO_WHOLE, BINARY(DIVIDE, above, FLOAT(255 * 30))));
    }
}

static SgTerm polynomial(SgFormula *formula, SgTerm x, const float coefficients[SG_LAB_TERMS])
{
    SgTerm sum = FLOAT(coefficients[0]);
    for (int i = 1; i < SG_LAB_TERMS; i++)
        sum = FMA(sum, x, FLOAT(coefficients[i]));
    return sum;
}

static void lab_of_rgb(SgFormula *formula, SgTerm *of)
{
    const SgLabNumbers lab = sg_lab_numbers();
    SgTerm linear[3], roots[3];
    for (int i = 0; i < 3; i++) {
        const SgTerm value = UNARY(TO_FLOAT, of[i]);
        linear[i] =
            UNARY(ROUND, SELECT(BINARY(LESS, value, FLOAT(11)), MUL(value, FLOAT(lab.dark_slope)),
                                polynomial(formula, SUB(value, FLOAT(128)), lab.linear)));
    }
    for (int which = 0; which < 3; which++) {
        SgTerm x = FLOAT(0.5F);
        for (int i = 2; i >= 0; i--)
            x = FMA(FLOAT(lab.weights[which][i] / 4096), linear[i], x);
        x = UNARY(FLOOR, x);
        roots[which] =
            UNARY(TO_WHOLE, SELECT(BINARY(LESS, x, FLOAT(19)),
                                   FMA(x, FLOAT(lab.dark_root[0]), FLOAT(lab.dark_root[1])),
                                   polynomial(formula, UNARY(SQRT, UNARY(SQRT, x)), lab.root)));
    }
    of[0] = SHIFTED(ADD(TIMES(roots[1], 296), WHOLE(16384 - 1336934)), 15);
    of[1] = SHIFTED(ADD(TIMES(SUB(roots[0], roots[1]), 500), WHOLE(257 << 14)), 15);
    of[2] = SHIFTED(ADD(TIMES(SUB(roots[1], roots[2]), 200), WHOLE(257 << 14)), 15);
}

/* Between two kinds of pixel whose samples are bytes. YUV has become RGB already. */
static void convert_bytes(SgFormula *formula, SgTerm *of, SgPixelKind from, SgPixelKind to)
{
    if (from == to)
        return;
    if (from == SG_PIXELS_HSV)
        rgb_of_hsv(formula, of);
    if (to == SG_PIXELS_GRAY)
        of[0] = gray_of_rgb(formula, of);
    else if (to == SG_PIXELS_HSV)
        hsv_of_rgb(formula, of);
    else if (to == SG_PIXELS_LAB)
        lab_of_rgb(formula, of);
}

static void scale(SgFormula *formula, SgTerm *of, const SgConvert *args, SgSample to)
{
    const bool changes = args->scale != 1 || args->offset != 0 || to != SG_SAMPLE_U8;
    const SgTerm factor = sg_formula_number(formula, args->scale),
                 offset = sg_formula_number(formula, args->offset);
    for (int i = 0; i < 3; i++) {
        if (changes)
            of[i] = ADD(MUL(UNARY(TO_FLOAT, of[i]), factor), offset);
        if (to == SG_SAMPLE_U8)
            of[i] = UNARY(TO_BYTE, of[i]);
        else if (to == SG_SAMPLE_U16)
            of[i] = SELECT(BINARY(LESS, of[i], FLOAT(INFINITY)), of[i], FLOAT(0));
    }
}

void sg_describe_conversion(SgFormula *formula, const SgShape *from, const SgShape *to,
                            const SgConvert *args)
{
    if (sg_pixels_are_yuv(&args->to) || args->from.kind == SG_PIXELS_LAB)
        return;
    const bool from_wide = args->from.sample != SG_SAMPLE_U8,
               to_wide = args->to.sample != SG_SAMPLE_U8;
    SgColourTerms colour = sg_sample_colour(formula, 0, from, 0, 0);
    SgTerm *of = colour.of;
    if (args->from.kind == SG_PIXELS_GRAY)
        of[3] = WHOLE(255);

    if (from_wide && to_wide && args->from.channels > args->to.channels)
        of[0] = ADD(ADD(MUL(FLOAT(0.299F), of[0]), MUL(FLOAT(0.587F), of[1])),
                    MUL(FLOAT(0.114F), of[2]));
    if (from_wide)
        scale(formula, of, args, args->to.sample);
    if (sg_pixels_are_yuv(&args->from) && sg_convert_keeps_yuv(args))
        of[0] = sg_formula_sample(formula, 0, 0, 0, 0);
    else if (!from_wide || !to_wide)
        convert_bytes(formula, of, args->from.kind, args->to.kind);
    if (to_wide && !from_wide)
        scale(formula, of, args, args->to.sample);
    for (int i = 0; i < sg_format_info(to->format)->n_channels; i++)
        sg_formula_store(formula, 0, i, of[i]);
}
