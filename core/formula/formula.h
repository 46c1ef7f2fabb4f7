/* The inside of a formula: a list of terms, each after its operands. */
#ifndef SG_CORE_FORMULA_H
#define SG_CORE_FORMULA_H

#include "core/base/base.h"

enum {
    SG_MAX_TERMS = 8192,
    SG_MAX_NUMBERS = 512,
    SG_MAX_READINGS = 32,
    SG_MAX_CHANNELS = 4,
    /* An ordered node's last result counts as one more input, and as one more output. */
    SG_HISTORY = SG_MAX_PORTS,
    SG_FORMULA_PORTS = SG_MAX_PORTS + 1,
};

/* Operations that only the core uses. They go on from SgOperation's. */
enum {
    SG_OP_CONSTANT = 64,
    SG_OP_NUMBER,
    SG_OP_READING,
    SG_OP_SAMPLE,
    SG_OP_SATURATE,  /* as SG_OP_TO_BYTE, up to `bits` */
    SG_OP_SAME_BITS, /* a float as a whole number, or the reverse */
    SG_OP_LEFT_OVER, /* fmodf(a, b), for a finite a >= 0 and b > 0; otherwise any value */
};

typedef enum SgTermType {
    SG_TERM_NONE,
    SG_TERM_WHOLE,
    SG_TERM_FLOAT,
    SG_TERM_TRUTH,
} SgTermType;

/* It has no padding, so that terms can be compared as bytes. A sample and a saturation may have
 * either numeric type, which saves a conversion after them. */
typedef struct SgTermInfo {
    uint8_t operation, type;
    uint8_t input, channel; /* of a sample. A reading has its SgReading as the channel */
    int16_t dx, dy;         /* of a sample. A reading has its column as dx */
    uint16_t of[3];         /* the operands, or 0 */
    uint16_t varies;        /* from pixel to pixel */
    /* A constant's or a number's bits; a reading's row; the count of a shift; the top of a
     * saturation; and for a minimum or maximum, 1 if the first operand is never NaN. */
    uint32_t bits;
} SgTermInfo;

struct SgFormula {
    SgTermInfo *terms; /* the first is not used, as 0 means no term */
    struct SgUsers *users;
    int n_terms, capacity, n_numbers, n_readings;
    SgShape in[SG_FORMULA_PORTS], out[SG_FORMULA_PORTS]; /* zeros for a port that is not used */
    /* Each has its output's type of sample, and lies within its range. */
    SgTerm stored[SG_FORMULA_PORTS][SG_MAX_CHANNELS];
    unsigned sampled, sampled_around; /* a bit for each input; the latter at other pixels */
    bool uses_position, uses_time, changes_with_frame;
    SgStatus status;
    const char *flaw; /* the first mistake */
};

/* Calls the type's describe(), and checks the result. `formula` stays NULL if it stores nothing. */
SgStatus sg_formula_describe(SgFormula **formula, const SgNodeType *type, const SgSetup *setup,
                             bool ordered);
void sg_formula_destroy(SgFormula **formula);

/* A formula that starts as zeros is empty. This frees what it holds. */
void sg_formula_release(SgFormula *formula);

/* Adds a term whose operands are known to fit it, unless there is an equal one already. */
SgTerm sg_formula_add(SgFormula *formula, SgTermInfo term);
/* The term that is equal to this one, or 0. */
SgTerm sg_formula_find(const SgFormula *formula, const SgTermInfo *term);
SgTerm sg_formula_refuse(SgFormula *formula, const char *flaw);

/* Where an input of one formula comes from, within a larger one. */
typedef struct SgFormulaWire {
    int input;                     /* of the larger one, unless it computes the value: */
    SgTerm terms[SG_MAX_CHANNELS]; /* zeros, or a term for each channel */
} SgFormulaWire;

/* Adds all of `part` to `whole`, and gives the terms that its outputs have there. */
void sg_formula_include(SgFormula *whole, const SgFormula *part,
                        const SgFormulaWire wires[SG_MAX_PORTS],
                        SgFormulaWire results[SG_MAX_PORTS]);

/* flatten.c: for a finished formula, whose first output is used. */
void sg_formula_flatten(SgFormula *formula);

/* maths.c: spells out an operation such as SG_OP_EXP in simpler ones. Returns 0 for any other. */
SgTerm sg_formula_expand(SgFormula *formula, SgOperation operation, SgTerm a, SgTerm b);

static inline uint32_t sg_bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

#endif
