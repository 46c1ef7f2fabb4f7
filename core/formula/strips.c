/* Runs a formula's code on the CPU. Each instruction works through a strip of pixels before the
 * next one starts, so choosing the instruction costs little. Its result stays in the registers for
 * the next, and goes to memory only if a later one wants it. This file is built twice: in plain C,
 * and with vector instructions. */
#include "core/formula/strip_pixels.h"

#ifdef SG_VECTOR_BUILD
#define THIS_VERSION sg_run_strips_vector
#else
#define THIS_VERSION sg_run_strips_scalar
#endif

SPECIALISED Wholes truncated(Reals a)
{
    return __builtin_convertvector(lesser(greater(a, all_reals(-0x1p30F)), all_reals(0x1p30F)),
                                   Wholes);
}

SPECIALISED Wholes clamped(Wholes a, Wholes most)
{
    return lesser_whole(greater_whole(a, all_wholes(0)), most);
}

/* While the quotient is small, it is at most one too large, and the rest is exact. */
static __attribute__((noinline)) void left_over(Cell *restrict to, const Cell *a, const Cell *b)
{
    int too_large = 0;
    for (int i = 0; i < SG_STRIP; i++) {
        const float quotient = truncf(a[i].real / b[i].real);
        const float rest = fmaf(-quotient, b[i].real, a[i].real);
        to[i].real = a[i].real < b[i].real ? a[i].real : rest < 0 ? rest + b[i].real : rest;
        too_large |= quotient > 0x1p21F;
    }
    for (int i = 0; too_large && i < SG_STRIP; i++)
        to[i].real = fmodf(a[i].real, b[i].real);
}

SPECIALISED void fill(Wholes strip[VECTORS], Wholes first, int32_t rise)
{
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        strip[v] = first + v * rise;
}

/* The compiler would fold the sum into each access, which splits the instruction in two on Intel's
 * processors. */
SPECIALISED Stored *strip_at(Cell *cells, uint32_t cell)
{
    Stored *strip = (Stored *)(cells + cell);
    __asm__("" : "+r"(strip));
    return strip;
}

/* What each operation gives, where a, b and c are its operands as vectors of that type. */
/* clang-format off */
#define OPERATIONS(DO) \
    BINARY(DO, ADD, Reals, EACH, a + b) \
    BINARY(DO, SUBTRACT, Reals, EACH, a - b) \
    BINARY(DO, MULTIPLY, Reals, EACH, a * b) \
    BINARY(DO, DIVIDE, Reals, EACH, a / b) \
    TERNARY(DO, MULTIPLY_ADD, Reals, EACH, multiply_add(a, b, c)) \
    BINARY(DO, MIN, Reals, EITHER, TERM.bits, lesser(a, b), nan_or(a, lesser(a, b))) \
    BINARY(DO, MAX, Reals, EITHER, TERM.bits, greater(a, b), nan_or(a, greater(a, b))) \
    UNARY(DO, NEGATE, Reals, EACH, -a) \
    UNARY(DO, ABS, Reals, EACH, (Wholes)a & INT32_MAX) \
    UNARY(DO, FLOOR, Reals, EACH, rounded_down(a)) \
    UNARY(DO, ROUND, Reals, EACH, rounded(a)) \
    UNARY(DO, SQRT, Reals, EACH, square_root(a)) \
    BINARY(DO, LESS, Reals, EACH, a < b) \
    BINARY(DO, LESS_OR_EQUAL, Reals, EACH, a <= b) \
    BINARY(DO, EQUAL, Reals, EACH, a == b) \
    BINARY(DO, NOT_EQUAL, Reals, EACH, a != b) \
    UNARY(DO, TO_WHOLE, Reals, EACH, truncated(a)) \
    UNARY(DO, SATURATE, Reals, EITHER, TERM.type == SG_TERM_FLOAT, \
          as_reals(saturated(a, CONSTANT)), saturated(a, CONSTANT)) \
    UNARY(DO, SAME_BITS, Reals, EACH, a) \
    BINARY(DO, ADD, Bits, EACH, a + b) \
    BINARY(DO, SUBTRACT, Bits, EACH, a - b) \
    BINARY(DO, MULTIPLY, Bits, EACH, a * b) \
    BINARY(DO, MIN, Wholes, EACH, lesser_whole(a, b)) \
    BINARY(DO, MAX, Wholes, EACH, greater_whole(a, b)) \
    UNARY(DO, NEGATE, Bits, EACH, -a) \
    UNARY(DO, ABS, Bits, EACH, greater_whole((Wholes)a, (Wholes)-a)) \
    BINARY(DO, LESS, Wholes, EACH, a < b) \
    BINARY(DO, LESS_OR_EQUAL, Wholes, EACH, a <= b) \
    BINARY(DO, EQUAL, Wholes, EACH, a == b) \
    BINARY(DO, NOT_EQUAL, Wholes, EACH, a != b) \
    UNARY(DO, SHIFT_LEFT, Bits, EACH, a << TERM.bits) \
    UNARY(DO, SHIFT_RIGHT, Wholes, EACH, a >> TERM.bits) \
    BINARY(DO, AND, Bits, EACH, a & b) \
    BINARY(DO, OR, Bits, EACH, a | b) \
    UNARY(DO, NOT, Bits, EACH, ~a) \
    TERNARY(DO, SELECT, Bits, EACH, (a & b) | (~a & c)) \
    UNARY(DO, TO_FLOAT, Wholes, EACH, as_reals(a)) \
    UNARY(DO, SATURATE, Wholes, EITHER, TERM.type == SG_TERM_FLOAT, \
          as_reals(clamped(a, CONSTANT)), clamped(a, CONSTANT)) \
    UNARY(DO, SAME_BITS, Bits, EACH, a)
/* clang-format on */
#define TERM instruction->term
#define CONSTANT all_wholes((int32_t)TERM.bits)

/* An operation has a case for each operand that may be the one in the registers. */
#define UNARY(DO, ...) DO(SG_NOT_HELD, __VA_ARGS__) DO(0, __VA_ARGS__)
#define BINARY(DO, ...) UNARY(DO, __VA_ARGS__) DO(1, __VA_ARGS__)
#define TERNARY(DO, ...) BINARY(DO, __VA_ARGS__) DO(2, __VA_ARGS__)
#define IS_FLOAT(Type) _Generic((Type){ 0 }, Reals : 1, default : 0)
#define LIST_CASE(held, name, Type, ...) \
    [SG_CASE(SG_OP_##name, IS_FLOAT(Type), held)] = &&name##_##Type##_##held,
#define LEAF(name) SG_CASE(SG_OP_##name, false, SG_NOT_HELD)

#define OPERAND(index, held) ((held) == (index) ? strip[v] : (Wholes)from[index][v])
#define EACH(Type, held, value)                                                                    \
    UNROLLED_IF_VECTOR                                                                             \
    for (int v = 0; v < VECTORS; v++) {                                                            \
        __attribute__((unused)) const Type a = (Type)OPERAND(0, held), b = (Type)OPERAND(1, held), \
                                           c = (Type)OPERAND(2, held);                             \
        strip[v] = (Wholes)(value);                                                                \
    }
#define EITHER(Type, held, condition, value, other) \
    if (condition) {                                \
        EACH(Type, held, value)                     \
    } else {                                        \
        EACH(Type, held, other)                     \
    }
#define DEFINE_CASE(held, name, Type, body, ...)                                \
    name##_##Type##_##held:                                                     \
    {                                                                           \
        const Stored *const from[] = { strip_at(cells, instruction->from[0]),   \
                                       strip_at(cells, instruction->from[1]),   \
                                       strip_at(cells, instruction->from[2]) }; \
        body(Type, held, __VA_ARGS__);                                          \
        NEXT;                                                                   \
    }
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a statement */
#define NEXT goto *cases[(instruction++)->next_case]

/* Jumping from each case straight to the next takes GNU C's labels as values. A switch in a loop
 * takes three jumps for each, which cost more than most operations. */
#pragma GCC diagnostic ignored "-Wpedantic"

/* Runs the instructions from `first` on each strip of a row, and stores it. */
static void run_row(const SgInstruction *first, int first_case, Cell *cells, const SgJob *job,
                    const Store *stores, int n_stores, int y, int width)
{
    /* clang-format off */
    static const void *const cases[] = {
        OPERATIONS(LIST_CASE)
        [SG_CASE(SG_OP_LEFT_OVER, true, SG_NOT_HELD)] = &&remainder,
        [LEAF(SAMPLE)] = &&sample,
        [LEAF(X)] = &&column,
        [LEAF(Y)] = &&row,
        [LEAF(CONSTANT)] = &&constant,
        [LEAF(NUMBER)] = &&argument,
        [LEAF(READING)] = &&argument,
        [LEAF(FRAME)] = &&argument,
        [LEAF(TIME)] = &&argument,
        [LEAF(FIRST)] = &&argument,
        [SG_CASE_KEEP] = &&keep,
        [SG_CASE_END] = &&end,
    };
    /* clang-format on */
    _Alignas(CACHE_LINE) Cell spare[SG_STRIP * SG_MAX_CHANNELS];
    for (int x = 0; x < width; x += SG_STRIP) {
        const Span span = { x, y, width - x < SG_STRIP ? width - x : SG_STRIP };
        const SgInstruction *instruction = first;
        Wholes strip[VECTORS];
        fill(strip, all_wholes(0), 0);
        goto *cases[first_case];

        OPERATIONS(DEFINE_CASE)
    remainder:
        left_over(spare, cells + instruction->from[0], cells + instruction->from[1]);
        load_cells(strip, spare);
        NEXT;
    sample:
        load_samples(strip, (const Line *)(cells + instruction->from[0]), span, spare);
        NEXT;
    column:
        fill(strip, lane_numbers() + x, LANES);
        NEXT;
    row:
        fill(strip, all_wholes(y), 0);
        NEXT;
    constant:
        fill(strip, CONSTANT, 0);
        NEXT;
    argument:
        fill(strip, (Wholes)all_reals(sg_argument_value(&TERM, job)), 0);
        NEXT;
    keep:
        store_cells(strip_at(cells, instruction[-1].cell), strip);
        goto *cases[instruction[-1].case_after_keeping];
    end:
        for (int i = 0; i < n_stores; i++)
            store_samples(&stores[i], span, spare);
    }
}

static int list_stores(Store stores[SG_FORMULA_PORTS], const SgOperands *operands,
                       const Cell *cells)
{
    const SgCode *code = operands->code;
    int count = 0;
    for (int port = 0; port < SG_FORMULA_PORTS; port++) {
        if (!code->out[port])
            continue;
        const SgFormatInfo *format = sg_format_info(code->out[port]);
        Store *store = &stores[count++];
        *store = (Store){ .store_strip = choose_store(format),
                          .image = operands->out[port],
                          .format = format,
                          .pixel_bytes = (ptrdiff_t)format->n_channels * format->sample_bytes };
        for (int i = 0; i < SG_MAX_CHANNELS; i++)
            store->from[i] = cells + code->instructions[code->stored[port][i]].cell;
    }
    return count;
}

void THIS_VERSION(const SgOperands *operands, void *memory, int first, int end)
{
    const SgCode *code = operands->code;
    const SgInstruction *varying = code->instructions + code->first_varying,
                        *last = code->instructions + code->count;
    Cell *cells = memory;
    Store stores[SG_FORMULA_PORTS];
    const int n_stores = list_stores(stores, operands, cells);
    /* What is the same for all pixels is worked out once, on one strip. */
    run_row(code->instructions + 1, code->first_cases[0], cells, operands->job, stores, 0, 0,
            SG_STRIP);
    for (int y = first; y < end; y++) {
        for (const SgInstruction *each = varying; each < last; each++) {
            if (each->term.operation != SG_OP_SAMPLE)
                continue;
            Line *line = (Line *)(cells + each->from[0]);
            if (y == first)
                begin_line(line, code, each);
            aim_line(line, operands, &each->term, y);
        }
        for (int i = 0; i < n_stores; i++)
            stores[i].row = stores[i].image->data[0] + y * stores[i].image->stride[0];
        run_row(varying, code->first_cases[1], cells, operands->job, stores, n_stores, y,
                code->width);
    }
}
