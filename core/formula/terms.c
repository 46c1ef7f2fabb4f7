/* Building a formula term by term: the checks of types, and the sharing of equal terms. */
#include <stdlib.h>

#include "core/base/shape.h"
#include "core/formula/formula.h"

/* The terms that have the same first operand form a list, which is where an equal one would be. */
typedef struct SgUsers {
    uint16_t first, next;
} SgUsers;

SgTerm sg_formula_refuse(SgFormula *formula, const char *flaw)
{
    if (!formula->status) {
        formula->status = flaw ? SG_ERROR_GRAPH : SG_ERROR_MEMORY;
        formula->flaw = flaw ? flaw : "out of memory";
    }
    return 0;
}

static bool make_room(SgFormula *formula)
{
    if (formula->n_terms < formula->capacity)
        return true;
    const size_t capacity = formula->capacity ? 2 * (size_t)formula->capacity : 32;
    SgTermInfo *terms = realloc(formula->terms, capacity * sizeof(*terms));
    formula->terms = terms ? terms : formula->terms;
    SgUsers *users = realloc(formula->users, capacity * sizeof(*users));
    formula->users = users ? users : formula->users;
    if (!terms || !users)
        return false;
    if (!formula->n_terms) {
        terms[0] = (SgTermInfo){ 0 };
        users[formula->n_terms++] = (SgUsers){ 0 };
    }
    formula->capacity = (int)capacity;
    return true;
}

static void note_use(SgFormula *formula, const SgTermInfo *term)
{
    const int operation = term->operation;
    formula->n_numbers += operation == SG_OP_NUMBER;
    formula->n_readings += operation == SG_OP_READING;
    formula->uses_position |= operation == SG_OP_X || operation == SG_OP_Y;
    formula->uses_time |= operation == SG_OP_TIME;
    formula->changes_with_frame |= operation >= SG_OP_FRAME && operation <= SG_OP_FIRST;
    if (operation == SG_OP_SAMPLE) {
        formula->sampled |= 1U << term->input;
        formula->sampled_around |= (unsigned)(term->dx || term->dy) << term->input;
    }
    if (formula->n_numbers > SG_MAX_NUMBERS)
        sg_formula_refuse(formula, "it has more numbers than the limit of 512");
    if (formula->n_readings > SG_MAX_READINGS)
        sg_formula_refuse(formula,
                          "it reads more values of tables and records than the limit of 32");
}

static bool is_never_nan(const SgFormula *formula, const SgTermInfo *term)
{
    return term->operation == SG_OP_SATURATE || term->operation == SG_OP_TO_FLOAT ||
           (term->operation == SG_OP_SAMPLE &&
            sg_format_info(formula->in[term->input].format)->sample_type != SG_SAMPLE_TYPE_F32);
}

SgTerm sg_formula_find(const SgFormula *formula, const SgTermInfo *term)
{
    SgTerm other = formula->users[term->of[0]].first;
    while (other && memcmp(&formula->terms[other], term, sizeof(*term)) != 0)
        other = formula->users[other].next;
    return other;
}

SgTerm sg_formula_add(SgFormula *formula, SgTermInfo term)
{
    if (formula->status || !make_room(formula))
        return sg_formula_refuse(formula, NULL);
    const SgTermInfo *terms = formula->terms, *first = &terms[term.of[0]];
    if (term.operation == SG_OP_TO_FLOAT &&
        (first->operation == SG_OP_SAMPLE || first->operation == SG_OP_SATURATE)) {
        term = *first;
        term.type = SG_TERM_FLOAT;
    }
    term.varies = term.operation == SG_OP_X || term.operation == SG_OP_Y ||
                  term.operation == SG_OP_SAMPLE || terms[term.of[0]].varies ||
                  terms[term.of[1]].varies || terms[term.of[2]].varies;

    if (term.operation == SG_OP_MIN || term.operation == SG_OP_MAX)
        term.bits = is_never_nan(formula, first);

    /* Numbers that are equal now may differ later, and the code has to stay the same. */
    const SgTerm equal = term.operation == SG_OP_NUMBER ? 0 : sg_formula_find(formula, &term);
    if (equal)
        return equal;
    if (formula->n_terms == SG_MAX_TERMS)
        return sg_formula_refuse(formula, "it takes more operations than the limit of 8192");
    SgUsers *users = formula->users;
    const SgTerm added = formula->n_terms++;
    formula->terms[added] = term;
    users[added] = (SgUsers){ .next = users[term.of[0]].first };
    users[term.of[0]].first = (uint16_t)added;
    note_use(formula, &term);
    return added;
}

static SgTermType type_of(const SgFormula *formula, SgTerm term)
{
    return term > 0 && term < formula->n_terms ? formula->terms[term].type : SG_TERM_NONE;
}

/* Each way to use an operation, as the types of its operands and, after the colon, of its result.
 */
static const char *signatures_of(SgOperation operation)
{
    switch (operation) {
    case SG_OP_X:
    case SG_OP_Y:
        return "---:w";
    case SG_OP_FRAME:
    case SG_OP_TIME:
    case SG_OP_FIRST:
        return "---:f";
    case SG_OP_ADD:
    case SG_OP_SUBTRACT:
    case SG_OP_MULTIPLY:
    case SG_OP_MIN:
    case SG_OP_MAX:
        return "ww-:w ff-:f";
    case SG_OP_NEGATE:
    case SG_OP_ABS:
        return "w--:w f--:f";
    case SG_OP_LESS:
    case SG_OP_LESS_OR_EQUAL:
    case SG_OP_EQUAL:
    case SG_OP_NOT_EQUAL:
        return "ww-:t ff-:t";
    case SG_OP_TO_BYTE:
        return "w--:w f--:w";
    case SG_OP_DIVIDE:
    case SG_OP_REMAINDER:
    case SG_OP_POW:
    case SG_OP_ATAN2:
        return "ff-:f";
    case SG_OP_MULTIPLY_ADD:
        return "fff:f";
    case SG_OP_FLOOR:
    case SG_OP_ROUND:
    case SG_OP_SQRT:
    case SG_OP_EXP:
    case SG_OP_LOG:
    case SG_OP_SIN:
    case SG_OP_COS:
        return "f--:f";
    case SG_OP_TO_WHOLE:
        return "f--:w";
    case SG_OP_SHIFT_LEFT:
    case SG_OP_SHIFT_RIGHT:
        return "ww-:w";
    case SG_OP_AND:
    case SG_OP_OR:
        return "ww-:w tt-:t";
    case SG_OP_NOT:
        return "w--:w t--:t";
    case SG_OP_SELECT:
        return "tww:w tff:f ttt:t";
    case SG_OP_TO_FLOAT:
        return "w--:f f--:f t--:f";
    }
    return "";
}

static SgTermType result_type(const SgFormula *formula, SgOperation operation, const SgTerm of[3])
{
    static const char letters[] = {
        [SG_TERM_NONE] = '-', [SG_TERM_WHOLE] = 'w', [SG_TERM_FLOAT] = 'f', [SG_TERM_TRUTH] = 't', 0
    };
    char operands[] = "---:";
    for (int i = 0; i < 3; i++)
        operands[i] =
            (char)(of[i] && !type_of(formula, of[i]) ? '?' : letters[type_of(formula, of[i])]);
    const char *found = strstr(signatures_of(operation), operands);
    return found ? (SgTermType)(strchr(letters, found[4]) - letters) : SG_TERM_NONE;
}

static bool is_known_within(const SgFormula *formula, SgTerm term, uint32_t most)
{
    const SgTermInfo *info = &formula->terms[term], *terms = formula->terms;
    if (info->type != SG_TERM_WHOLE)
        return false;
    if (info->operation == SG_OP_SAMPLE)
        return most == UINT16_MAX ||
               sg_format_info(formula->in[info->input].format)->sample_bytes == 1;
    if (info->operation == SG_OP_SELECT)
        return terms[info->of[1]].operation != SG_OP_SELECT &&
               terms[info->of[2]].operation != SG_OP_SELECT &&
               is_known_within(formula, info->of[1], most) &&
               is_known_within(formula, info->of[2], most);
    return (info->operation == SG_OP_CONSTANT || info->operation == SG_OP_SATURATE) &&
           info->bits <= most;
}

static SgTerm saturate(SgFormula *formula, SgTerm term, uint32_t most)
{
    if (is_known_within(formula, term, most))
        return term;
    return sg_formula_add(formula, (SgTermInfo){ .operation = SG_OP_SATURATE,
                                                 .type = SG_TERM_WHOLE,
                                                 .of = { (uint16_t)term },
                                                 .bits = most });
}

SgTerm sg_formula_apply(SgFormula *formula, SgOperation operation, SgTerm a, SgTerm b, SgTerm c)
{
    SgTermInfo term = { .operation = (uint8_t)operation,
                        .type = (uint8_t)result_type(formula, operation, (SgTerm[]){ a, b, c }),
                        .of = { (uint16_t)a, (uint16_t)b, (uint16_t)c } };
    if (!term.type || formula->status)
        return sg_formula_refuse(formula, "an operation has operands that it does not take");
    if (operation == SG_OP_TO_BYTE)
        return saturate(formula, a, UINT8_MAX);
    if (operation == SG_OP_TO_FLOAT && type_of(formula, a) == SG_TERM_FLOAT)
        return a;
    if (operation == SG_OP_TO_FLOAT && type_of(formula, a) == SG_TERM_TRUTH) {
        const SgTerm one = sg_formula_float(formula, 1);
        return sg_formula_apply(formula, SG_OP_SELECT, a, one, sg_formula_float(formula, 0));
    }
    if (operation == SG_OP_SHIFT_LEFT || operation == SG_OP_SHIFT_RIGHT) {
        term.bits = formula->terms[b].bits;
        term.of[1] = 0;
        if (formula->terms[b].operation != SG_OP_CONSTANT || term.bits > 31)
            return sg_formula_refuse(formula, "a shift needs a constant from 0 to 31");
    }
    const SgTerm expanded = sg_formula_expand(formula, operation, a, b);
    return expanded ? expanded : sg_formula_add(formula, term);
}

static SgTerm add_leaf(SgFormula *formula, int operation, SgTermType type, uint32_t bits)
{
    return sg_formula_add(
        formula,
        (SgTermInfo){ .operation = (uint8_t)operation, .type = (uint8_t)type, .bits = bits });
}

SgTerm sg_formula_whole(SgFormula *formula, int32_t value)
{
    return add_leaf(formula, SG_OP_CONSTANT, SG_TERM_WHOLE, (uint32_t)value);
}

SgTerm sg_formula_float(SgFormula *formula, float value)
{
    return add_leaf(formula, SG_OP_CONSTANT, SG_TERM_FLOAT, sg_bits_of(value));
}

SgTerm sg_formula_number(SgFormula *formula, float value)
{
    return add_leaf(formula, SG_OP_NUMBER, SG_TERM_FLOAT, sg_bits_of(value));
}

static bool has_channel(const SgShape *shape, int channel)
{
    return sg_format_is_image(shape->format) && channel >= 0 &&
           channel < sg_format_info(shape->format)->n_channels;
}

SgTerm sg_formula_sample(SgFormula *formula, int input, int channel, int dx, int dy)
{
    const bool previous = input == SG_FORMULA_PREVIOUS;
    const int reach = previous ? 0 : SG_FORMULA_MAX_REACH, port = previous ? SG_HISTORY : input;
    if (input < SG_FORMULA_PREVIOUS || input >= SG_MAX_PORTS ||
        !has_channel(&formula->in[port], channel))
        return sg_formula_refuse(formula, "it samples a channel that is not there");
    if (dx < -reach || dx > reach || dy < -reach || dy > reach)
        return sg_formula_refuse(formula, "it samples a pixel that is out of reach");
    const bool floats = sg_format_info(formula->in[port].format)->sample_type == SG_SAMPLE_TYPE_F32;
    return sg_formula_add(formula, (SgTermInfo){ .operation = SG_OP_SAMPLE,
                                                 .type = floats ? SG_TERM_FLOAT : SG_TERM_WHOLE,
                                                 .input = (uint8_t)port,
                                                 .channel = (uint8_t)channel,
                                                 .dx = (int16_t)dx,
                                                 .dy = (int16_t)dy });
}

SgTerm sg_formula_read(SgFormula *formula, int input, SgReading reading, int column, int row)
{
    if (input < 0 || input >= SG_MAX_PORTS)
        return sg_formula_refuse(formula, "it reads an input that is not there");
    const SgShape *shape = &formula->in[input];
    const int64_t columns = shape->format == SG_FORMAT_SCALAR ? 1
                            : shape->format == SG_FORMAT_RECORD || shape->format == SG_FORMAT_TABLE
                                ? shape->row->n_columns
                                : 0;
    if (column < 0 || column >= columns || column > INT16_MAX || row < 0 || reading > SG_READ_MAX)
        return sg_formula_refuse(formula, "it reads a column that is not there");
    if (reading != SG_READ_COUNT && shape->format != SG_FORMAT_SCALAR &&
        shape->row->columns[column].type == SG_COLUMN_TEXT)
        return sg_formula_refuse(formula, "it reads text as a number");
    return sg_formula_add(formula, (SgTermInfo){ .operation = SG_OP_READING,
                                                 .type = SG_TERM_FLOAT,
                                                 .input = (uint8_t)input,
                                                 .channel = (uint8_t)reading,
                                                 .dx = (int16_t)column,
                                                 .bits = (uint32_t)row });
}

void sg_formula_store(SgFormula *formula, int output, int channel, SgTerm term)
{
    if (output < 0 || output >= SG_MAX_PORTS || !has_channel(&formula->out[output], channel) ||
        !type_of(formula, term)) {
        sg_formula_refuse(formula, "it stores a term or a channel that is not there");
        return;
    }
    const SgSampleType type = sg_format_info(formula->out[output].format)->sample_type;
    const int32_t most = type == SG_SAMPLE_TYPE_U8 ? UINT8_MAX : UINT16_MAX;
    if (type == SG_SAMPLE_TYPE_F32) {
        term = sg_formula_apply(formula, SG_OP_TO_FLOAT, term, 0, 0);
    } else if (type_of(formula, term) == SG_TERM_TRUTH) {
        const SgTerm white = sg_formula_whole(formula, most);
        term = sg_formula_apply(formula, SG_OP_SELECT, term, white, sg_formula_whole(formula, 0));
    } else {
        term = saturate(formula, term, (uint32_t)most);
    }
    formula->stored[output][channel] = term;
}
