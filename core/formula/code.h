/* A formula's code is the terms that its outputs need, in the order in which they are worked out.
 * It is one block without pointers, so that it can serve as the params of a step. */
#ifndef SG_CORE_CODE_H
#define SG_CORE_CODE_H

#include "core/formula/formula.h"

enum {
    SG_STRIP = 96,              /* the pixels that the CPU holds in its registers at a time */
    SG_LINE_CELLS = 32,         /* in which it notes where a sample's row is */
    SG_NOT_HELD = 3,            /* see SG_CASE() */
    SG_STORED_NAN = 0x7fc00000, /* processors make different ones, so all are stored as this */
};

/* Which piece of the CPU's code does an instruction. `on_floats` is of the first operand, and
 * `held` is the operand that the instruction before has left in the registers, or SG_NOT_HELD. */
#define SG_CASE(operation, on_floats, held) (((operation)*2 + (on_floats)) * 4 + (held))

/* Cases that no operation has, since the first of those has no operand to hold. */
enum {
    SG_CASE_KEEP, /* copies the registers to the cells of the instruction before */
    SG_CASE_END,
};

typedef struct SgInstruction {
    SgTermInfo term; /* its operands are indexes of instructions */
    /* The rest is for the CPU. A result that is wanted later than by the next instruction is kept
     * in a strip of cells, which it shares with terms whose lives it does not overlap. */
    uint16_t next_case, case_after_keeping; /* the latter if the former is SG_CASE_KEEP */
    bool fetches_ahead; /* of the samples of one plane, the one that meets its rows first */
    uint32_t cell;
    uint32_t from[3]; /* the cells of the operands, or of a sample's line */
} SgInstruction;

typedef struct SgCode {
    /* These and the size count, and not the images' own; see flatten.c. */
    SgFormat in[SG_FORMULA_PORTS], out[SG_FORMULA_PORTS];
    uint16_t stored[SG_FORMULA_PORTS][SG_MAX_CHANNELS]; /* in the order of the samples in memory */
    int width, height;
    int n_cells;
    /* The first instruction is not used. Those that are the same for all pixels come next. */
    int first_varying, count;
    int first_cases[2]; /* of those that are the same for all pixels, and of those that vary */
    SgInstruction instructions[];
} SgCode;

/* Returns NULL if there is no memory. */
SgCode *sg_code_create(const SgFormula *formula, size_t *bytes);

/* One frame's images, with the history among them. A port that the code does not use is empty. */
typedef struct SgOperands {
    const SgCode *code;
    const SgJob *job;
    const SgView *in[SG_FORMULA_PORTS], *out[SG_FORMULA_PORTS];
    SgView history;
} SgOperands;

void sg_operands_init(SgOperands *operands, const SgJob *job);

/* Whether a term's value is given from outside, for each frame, and that value. A reading has to be
 * in memory that this thread can read. */
bool sg_term_is_argument(const SgTermInfo *term);
float sg_argument_value(const SgTermInfo *term, const SgJob *job);

/* strips.c, in the versions for plain C and for vector instructions. It works out the rows
 * [first, end), in `n_cells` cells of 32 bits. */
typedef void SgRunStrips(const SgOperands *operands, void *cells, int first, int end);
SgRunStrips sg_run_strips_scalar, sg_run_strips_vector;

#endif
