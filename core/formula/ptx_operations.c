/* The PTX for each operation. With ".rn" spelt out, the compiler may not fuse a product and a sum.
 */
#include "core/formula/ptx_writer.h"

#define MAKE(...) sg_ptx_make(writer, __VA_ARGS__)
#define LINE(...) sg_ptx_line(writer, __VA_ARGS__)

/* The operations that are one instruction, by the type of their first operand. */
static const char *const plain[][SG_TERM_TRUTH + 1] = {
    [SG_OP_ADD] = { NULL, "add.s32", "add.rn.f32" },
    [SG_OP_SUBTRACT] = { NULL, "sub.s32", "sub.rn.f32" },
    [SG_OP_MULTIPLY] = { NULL, "mul.lo.s32", "mul.rn.f32" },
    [SG_OP_MIN] = { NULL, "min.s32" },
    [SG_OP_MAX] = { NULL, "max.s32" },
    [SG_OP_NEGATE] = { NULL, "neg.s32", "neg.f32" },
    [SG_OP_ABS] = { NULL, "abs.s32", "abs.f32" },
    [SG_OP_LESS] = { NULL, "setp.lt.s32", "setp.lt.f32" },
    [SG_OP_LESS_OR_EQUAL] = { NULL, "setp.le.s32", "setp.le.f32" },
    [SG_OP_EQUAL] = { NULL, "setp.eq.s32", "setp.eq.f32" },
    [SG_OP_NOT_EQUAL] = { NULL, "setp.ne.s32", "setp.neu.f32" },
    [SG_OP_DIVIDE] = { NULL, NULL, "div.rn.f32" },
    [SG_OP_MULTIPLY_ADD] = { NULL, NULL, "fma.rn.f32" },
    [SG_OP_FLOOR] = { NULL, NULL, "cvt.rmi.f32.f32" },
    [SG_OP_ROUND] = { NULL, NULL, "cvt.rni.f32.f32" },
    [SG_OP_SQRT] = { NULL, NULL, "sqrt.rn.f32" },
    [SG_OP_AND] = { NULL, "and.b32", NULL, "and.pred" },
    [SG_OP_OR] = { NULL, "or.b32", NULL, "or.pred" },
    [SG_OP_NOT] = { NULL, "not.b32", NULL, "not.pred" },
    [SG_OP_TO_FLOAT] = { NULL, "cvt.rn.f32.s32" },
};

static char bank_of(SgTermType type)
{
    return type == SG_TERM_TRUTH ? 'p' : 'r';
}

/* PTX's own max and min pass over a NaN, which here makes it `low`. */
static int clamp_float(SgPtxWriter *writer, int value, float low, float high)
{
    const int raised = MAKE('r', "max.f32", "%%r%d, 0f%08X", value, sg_bits_of(low));
    return MAKE('r', "min.f32", "%%r%d, 0f%08X", raised, sg_bits_of(high));
}

static int saturate(SgPtxWriter *writer, const SgTermInfo *term, SgTermType given, int value)
{
    const int whole =
        given == SG_TERM_WHOLE
            ? MAKE('r', "min.s32", "%%r%d, %u", MAKE('r', "max.s32", "%%r%d, 0", value), term->bits)
            : MAKE('r', term->bits == UINT8_MAX ? "cvt.rni.u8.f32" : "cvt.rni.u16.f32", "%%r%d",
                   value);
    return term->type == SG_TERM_WHOLE ? whole : MAKE('r', "cvt.rn.f32.s32", "%%r%d", whole);
}

/* Long division, with up to 20 bits of the quotient at a time. Every step is exact. */
static int left_over(SgPtxWriter *writer, int dividend, int divisor)
{
    const int rest = MAKE('r', "mov.b32", "%%r%d", dividend);
    const int finite = MAKE('p', "setp.lt.f32", "%%r%d, 0f7F800000", rest);
    const int defined = MAKE('p', "setp.gt.and.f32", "%%r%d, 0f00000000, %%p%d", divisor, finite);
    LINE("DIVIDE%d:", rest);
    const int more = MAKE('p', "setp.ge.and.f32", "%%r%d, %%r%d, %%p%d", rest, divisor, defined);
    LINE("@!%%p%d bra DIVIDED%d;", more, rest);
    const int unit = MAKE('r', "mov.b32", "%%r%d", divisor);
    LINE("SCALE%d:", rest);
    const int larger = MAKE('r', "mul.rn.f32", "%%r%d, 0f49800000", unit);
    const int fits = MAKE('p', "setp.lt.f32", "%%r%d, %%r%d", larger, rest);
    LINE("@%%p%d mov.b32 %%r%d, %%r%d;", fits, unit, larger);
    LINE("@%%p%d bra SCALE%d;", fits, rest);
    const int ratio = MAKE('r', "div.rn.f32", "%%r%d, %%r%d", rest, unit);
    const int quotient = MAKE('r', "cvt.rzi.f32.f32", "%%r%d", ratio);
    const int negated = MAKE('r', "neg.f32", "%%r%d", quotient);
    LINE("fma.rn.f32 %%r%d, %%r%d, %%r%d, %%r%d;", rest, negated, unit, rest);
    const int overshot = MAKE('p', "setp.lt.f32", "%%r%d, 0f00000000", rest);
    LINE("@%%p%d add.rn.f32 %%r%d, %%r%d, %%r%d;", overshot, rest, rest, unit);
    LINE("bra DIVIDE%d;\nDIVIDED%d:", rest, rest);
    return rest;
}

static int select_by(SgPtxWriter *writer, SgTermType type, int truth, int a, int b)
{
    if (type != SG_TERM_TRUTH)
        return MAKE('r', "selp.b32", "%%r%d, %%r%d, %%p%d", a, b, truth);
    const int chosen = MAKE('p', "mov.pred", "%%p%d", b);
    LINE("@%%p%d mov.pred %%p%d, %%p%d;", truth, chosen, a);
    return chosen;
}

static int min_or_max(SgPtxWriter *writer, const SgTermInfo *term, int a, int b)
{
    const int left = term->operation == SG_OP_MIN ? a : b, right = a + b - left;
    int wins = MAKE('p', "setp.lt.f32", "%%r%d, %%r%d", left, right);
    if (!term->bits)
        wins = MAKE('p', "setp.nan.or.f32", "%%r%d, %%r%d, %%p%d", a, a, wins);
    return select_by(writer, SG_TERM_FLOAT, wins, a, b);
}

int sg_ptx_operation(SgPtxWriter *writer, const SgTermInfo *term)
{
    const SgTermType given = writer->code->instructions[term->of[0]].term.type;
    const int a = writer->values[term->of[0]], b = writer->values[term->of[1]],
              c = writer->values[term->of[2]];
    const char *instruction =
        term->operation < SG_COUNT(plain) ? plain[term->operation][given] : NULL;
    const char result = bank_of(term->type), bank = bank_of(given);
    if (instruction && term->of[2])
        return MAKE(result, instruction, "%%r%d, %%r%d, %%r%d", a, b, c);
    if (instruction && term->of[1])
        return MAKE(result, instruction, "%%%c%d, %%%c%d", bank, a, bank, b);
    if (instruction)
        return MAKE(result, instruction, "%%%c%d", bank, a);

    switch (term->operation) {
    case SG_OP_MIN:
    case SG_OP_MAX:
        return min_or_max(writer, term, a, b);
    case SG_OP_TO_WHOLE:
        return MAKE('r', "cvt.rzi.s32.f32", "%%r%d", clamp_float(writer, a, -0x1p30F, 0x1p30F));
    case SG_OP_SHIFT_LEFT:
        return MAKE('r', "shl.b32", "%%r%d, %u", a, term->bits);
    case SG_OP_SHIFT_RIGHT:
        return MAKE('r', "shr.s32", "%%r%d, %u", a, term->bits);
    case SG_OP_SELECT:
        return select_by(writer, term->type, a, b, c);
    case SG_OP_SATURATE:
        return saturate(writer, term, given, a);
    case SG_OP_LEFT_OVER:
        return left_over(writer, a, b);
    default: /* SG_OP_SAME_BITS, and a register has no type */
        return a;
    }
}
