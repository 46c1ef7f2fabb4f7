/* Works out an expression over numbers, records and tables, in doubles. */
#include <math.h>

#include "nodes/expr/language.h"

/* The C library's functions of doubles differ in their last bit from one processor to the next.
 * Those of 128-bit floats are done in software, and round to the same double everywhere. */
#ifdef __x86_64__
__extension__ typedef __float128 Wide;
/* glibc declares these only for GCC. */
Wide expf128(Wide), logf128(Wide), powf128(Wide, Wide), sinf128(Wide), cosf128(Wide),
    atan2f128(Wide, Wide);
#define WIDE(function) function##f128
#else
typedef long double Wide;
#define WIDE(function) function##l
#endif

static double floored_remainder(double a, double b)
{
    const double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static double apply(const SgItem *item, const SgJob *job, const double *values)
{
    const double a = item->n_operands > 0 ? values[item->of[0]] : 0,
                 b = item->n_operands > 1 ? values[item->of[1]] : 0;
    switch (item->operation) {
    case SG_OP_FRAME:
        return (double)job->frame;
    case SG_OP_TIME:
        return job->has_time ? job->time : 0;
    case SG_OP_FIRST:
        return job->kept_is_new;
    case SG_OP_ADD:
        return a + b;
    case SG_OP_SUBTRACT:
        return a - b;
    case SG_OP_MULTIPLY:
        return a * b;
    case SG_OP_DIVIDE:
        return a / b;
    case SG_OP_REMAINDER:
        return floored_remainder(a, b);
    case SG_OP_MIN:
        return a < b || isnan(a) ? a : b;
    case SG_OP_MAX:
        return a > b || isnan(a) ? a : b;
    case SG_OP_NEGATE:
        return -a;
    case SG_OP_ABS:
        return fabs(a);
    case SG_OP_FLOOR:
        return floor(a);
    case SG_OP_ROUND:
        return nearbyint(a);
    case SG_OP_SQRT:
        return sqrt(a);
    case SG_OP_EXP:
        return (double)WIDE(exp)((Wide)a);
    case SG_OP_LOG:
        return (double)WIDE(log)((Wide)a);
    case SG_OP_POW:
        return (double)WIDE(pow)((Wide)a, (Wide)b);
    case SG_OP_SIN:
        return (double)WIDE(sin)((Wide)a);
    case SG_OP_COS:
        return (double)WIDE(cos)((Wide)a);
    case SG_OP_ATAN2:
        return (double)WIDE(atan2)((Wide)a, (Wide)b);
    case SG_OP_LESS:
        return a < b;
    case SG_OP_LESS_OR_EQUAL:
        return a <= b;
    case SG_OP_EQUAL:
        return a == b;
    case SG_OP_NOT_EQUAL:
        return a != b;
    case SG_OP_AND:
        return sg_is_true(a) && sg_is_true(b);
    case SG_OP_OR:
        return sg_is_true(a) || sg_is_true(b);
    case SG_OP_NOT:
        return a == 0;
    default: /* SG_OP_SELECT */
        return sg_is_true(a) ? b : values[item->of[2]];
    }
}

/* A row that is not there has no text. */
static SgCell text_of(const SgItem *item, const SgJob *job, int row_at_hand)
{
    if (item->kind == SG_ITEM_QUOTATION)
        return item->quotation;
    const SgRows rows = sg_view_rows(job->in[item->input]);
    const size_t index = (size_t)(item->kind == SG_ITEM_COLUMN ? row_at_hand : item->row);
    if (index >= rows.count)
        return (SgCell){ 0 };
    const uint8_t *row = rows.data + index * rows.type->bytes;
    if (item->channel != SG_LABEL_OF_CLASS)
        return sg_cell_read(&rows.type->columns[item->channel], row);
    const char *label = sg_row_label(rows.type, row);
    return (SgCell){ .text = label, .length = strlen(label) };
}

/* Text that is missing equals nothing, as with NaN. */
static bool compare_text(const SgTree *tree, const SgItem *item, const SgJob *job, int row)
{
    const SgCell a = text_of(&tree->items[item->of[0]], job, row),
                 b = text_of(&tree->items[item->of[1]], job, row);
    const bool equal =
        a.text && b.text && a.length == b.length && !memcmp(a.text, b.text, a.length);
    return equal == (item->operation == SG_OP_EQUAL);
}

double sg_tree_evaluate(const SgTree *tree, const SgJob *job, int row, double previous,
                        double *values)
{
    for (int i = 0; i < tree->count; i++) {
        const SgItem *item = &tree->items[i];
        if (item->is_text)
            values[i] = (double)NAN;
        else if (item->n_operands && tree->items[item->of[0]].is_text)
            values[i] = compare_text(tree, item, job, row);
        else if (item->kind == SG_ITEM_OPERATION)
            values[i] = apply(item, job, values);
        else if (item->kind == SG_ITEM_COLUMN)
            values[i] = sg_view_read(job->in[0], SG_READ_CELL, item->channel, row);
        else if (item->kind == SG_ITEM_READING && row == 0)
            values[i] = sg_view_read(job->in[item->input], item->reading, item->channel, item->row);
        else if (item->kind != SG_ITEM_READING)
            values[i] = item->kind == SG_ITEM_NUMBER ? item->number : previous;
    }
    const double result = values[tree->count - 1];
    /* Processors make NaNs with different bits. */
    return isnan(result) ? (double)NAN : result;
}
