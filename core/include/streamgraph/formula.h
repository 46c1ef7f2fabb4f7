/* Describing a node that works on each pixel by itself. Its describe() function says, in a formula,
 * how the samples of an output pixel follow from those of the inputs. The planner joins the
 * formulas of neighbouring nodes into one step, and compiles that for the CPU or the GPU. */
#ifndef STREAMGRAPH_FORMULA_H
#define STREAMGRAPH_FORMULA_H

#include <streamgraph/data.h>

typedef struct SgFormula SgFormula;

/* A value within one formula, which has one of three types: a whole number of 32 bits, a float of
 * 32 bits, or a truth. After a mistake, such as operands of the wrong type, the functions below
 * give 0, and the plan fails with a message. So their results need no checks. */
typedef int SgTerm;

typedef enum SgOperation {
    /* With no operands. */
    SG_OP_X,     /* the pixel's column, as a whole number */
    SG_OP_Y,     /* its row */
    SG_OP_FRAME, /* SgJob.frame, as a float */
    SG_OP_TIME,  /* SgJob.time, as a float; 0 if the frame has none */
    SG_OP_FIRST, /* a float: 1 if an ordered node has no previous result, and otherwise 0 */

    /* On whole numbers, which wrap around, or on floats, where each operation rounds once. */
    SG_OP_ADD,
    SG_OP_SUBTRACT,
    SG_OP_MULTIPLY,
    SG_OP_MIN, /* NaN if either operand is */
    SG_OP_MAX,
    SG_OP_NEGATE,
    SG_OP_ABS,
    SG_OP_LESS, /* these four give a truth */
    SG_OP_LESS_OR_EQUAL,
    SG_OP_EQUAL,
    SG_OP_NOT_EQUAL,
    SG_OP_TO_BYTE, /* the nearest whole number from 0 to 255; ties go to even, and NaN gives 0 */

    /* On floats. */
    SG_OP_DIVIDE,
    SG_OP_REMAINDER,    /* with the sign of the divisor */
    SG_OP_MULTIPLY_ADD, /* a * b + c, rounded once */
    SG_OP_FLOOR,
    SG_OP_ROUND, /* ties go to even */
    SG_OP_SQRT,
    SG_OP_EXP,
    SG_OP_LOG,
    SG_OP_POW,
    SG_OP_SIN,
    SG_OP_COS,
    SG_OP_ATAN2,
    SG_OP_TO_WHOLE, /* towards 0, and within 2^30 of it; NaN gives -2^30 */

    /* On whole numbers. The count is a constant from 0 to 31. */
    SG_OP_SHIFT_LEFT,
    SG_OP_SHIFT_RIGHT, /* rounds down */

    /* On truths, or on each bit of whole numbers. */
    SG_OP_AND,
    SG_OP_OR,
    SG_OP_NOT,

    SG_OP_SELECT,   /* b where the truth a holds, and otherwise c, which has the type of b */
    SG_OP_TO_FLOAT, /* of any type; a truth gives 1 or 0 */
} SgOperation;

/* Operands that the operation does not take are 0. */
SG_API SgTerm sg_formula_apply(SgFormula *formula, SgOperation operation, SgTerm a, SgTerm b,
                               SgTerm c);

/* Constants, which become part of the compiled code. */
SG_API SgTerm sg_formula_whole(SgFormula *formula, int32_t value);
SG_API SgTerm sg_formula_float(SgFormula *formula, float value);

/* A float that is passed to the compiled code, so that it can change at no cost, as params do. */
SG_API SgTerm sg_formula_number(SgFormula *formula, float value);

enum {
    /* As an input: what an ordered node's first output held for the frame before, or zeros. */
    SG_FORMULA_PREVIOUS = -1,
    SG_FORMULA_MAX_REACH = 255,
};

/* A sample of an input, which has the size of the outputs: a float if its format has floats, and
 * otherwise a whole number. Channels are numbered as in SgFormatInfo. The pixel lies (dx, dy) from
 * the one at hand, and beyond the edges the image is reflected, as in c b | a b c d | c b. */
SG_API SgTerm sg_formula_sample(SgFormula *formula, int input, int channel, int dx, int dy);

/* A number that is read from a value other than an image. */
typedef enum SgReading {
    SG_READ_CELL,  /* in one row, or NaN for no such row or for text. A scalar is one cell */
    SG_READ_COUNT, /* of rows */
    SG_READ_SUM,   /* of a column, added in order as doubles */
    SG_READ_MEAN,  /* these three give NaN if there are no rows */
    SG_READ_MIN,
    SG_READ_MAX,
} SgReading;

/* `column` is an index into the row type. The first gives a float. The second reads host memory. */
SG_API SgTerm sg_formula_read(SgFormula *formula, int input, SgReading reading, int column,
                              int row);
SG_API double sg_view_read(const SgView *view, SgReading reading, int column, int row);

/* Sets one channel of an output, which is an image of any format but YUV. For 8 or 16 bits, the
 * term is rounded and clamped as by SG_OP_TO_BYTE. A truth gives 255, 65535 or 1.0 where it holds.
 */
SG_API void sg_formula_store(SgFormula *formula, int output, int channel, SgTerm term);

#endif
