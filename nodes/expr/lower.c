/* Turns an expression over images into the terms of a formula, for one channel of the result. */
#include "nodes/expr/language.h"
#include "nodes/support/colour_terms.h"

static SgTerm as_float(SgFormula *formula, SgTerm term)
{
    return sg_formula_apply(formula, SG_OP_TO_FLOAT, term, 0, 0);
}

/* NaN makes the whole false; see sg_is_true(). */
static SgTerm as_truth(SgFormula *formula, SgTerm term, bool is_negated)
{
    const SgTerm zero = sg_formula_float(formula, 0);
    return is_negated ? sg_formula_apply(formula, SG_OP_NOT_EQUAL, term, zero, 0)
                      : sg_formula_apply(formula, SG_OP_LESS, zero,
                                         sg_formula_apply(formula, SG_OP_ABS, term, 0, 0), 0);
}

static SgTerm lower_sample(const SgItem *item, const SgScope *scope, int channel,
                           SgFormula *formula)
{
    const SgShape *shape =
        item->input == SG_FORMULA_PREVIOUS ? scope->previous : scope->shapes[item->input];
    const SgColourTerms colour = sg_sample_colour(formula, item->input, shape, item->dx, item->dy);
    return as_float(formula, colour.of[item->channel == SG_EACH_CHANNEL ? channel : item->channel]);
}

static SgTerm lower_operation(const SgTree *tree, const SgItem *item, const SgTerm *terms,
                              SgFormula *formula)
{
    const SgOperation operation = item->operation;
    SgTerm of[3] = { 0 };
    for (int i = 0; i < item->n_operands; i++) {
        const bool wants_truth = operation == SG_OP_AND || operation == SG_OP_OR ||
                                 operation == SG_OP_NOT ||
                                 (operation == SG_OP_SELECT && (i == 0 || item->is_truth));
        of[i] = terms[item->of[i]];
        if (!wants_truth)
            of[i] = as_float(formula, of[i]);
        else if (!tree->items[item->of[i]].is_truth)
            of[i] = as_truth(formula, of[i], operation == SG_OP_NOT);
    }
    const SgTerm term = sg_formula_apply(formula, operation, of[0], of[1], of[2]);
    return item->is_truth ? term : as_float(formula, term);
}

SgTerm sg_tree_lower(const SgTree *tree, const SgScope *scope, int channel, SgTerm *terms,
                     SgFormula *formula)
{
    for (int i = 0; i < tree->count; i++) {
        const SgItem *item = &tree->items[i];
        if (item->kind == SG_ITEM_OPERATION)
            terms[i] = lower_operation(tree, item, terms, formula);
        else if (item->kind == SG_ITEM_SAMPLE)
            terms[i] = lower_sample(item, scope, channel, formula);
        else if (item->kind == SG_ITEM_READING)
            terms[i] =
                sg_formula_read(formula, item->input, item->reading, item->channel, item->row);
        else if (!terms[i])
            terms[i] = sg_formula_number(formula, (float)item->number);
    }
    return terms[tree->count - 1];
}

bool sg_tree_reads_alpha(const SgTree *tree, const SgScope *scope)
{
    for (const SgItem *item = tree->items; item < tree->items + tree->count; item++) {
        const SgShape *image =
            item->kind == SG_ITEM_SAMPLE && item->input >= 0 ? scope->shapes[item->input] : NULL;
        if (image && item->channel == SG_EACH_CHANNEL &&
            sg_format_info(image->format)->n_channels == 4 && !(image->flags & SG_SHAPE_OPAQUE))
            return true;
    }
    return false;
}
