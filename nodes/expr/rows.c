/* What filter and column share: one expression, whose names are the columns of the first input. */
#include "nodes/expr/language.h"

SgStatus sg_rows_open(SgNode *node, SgError *error)
{
    (void)error;
    sg_name_inputs(node, FORMAT(TABLE), SG_READABLE);
    return SG_OK;
}

static SgScope scope_of(const void *state, const SgShape *const *shapes)
{
    SgScope scope = sg_scope_of(state, shapes);
    scope.has_rows = true;
    return scope;
}

SgStatus sg_rows_check(SgSetup *setup, const char *needs, bool *is_truth)
{
    const SgStrings *texts = setup->params;
    if (texts->count != 1)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "%s", needs);
    const SgScope scope = scope_of(setup->state, setup->in);
    SgTree *tree;
    const SgStatus status =
        sg_tree_parse(&tree, texts->items[0], &scope, &setup->error_at, setup->error);
    if (!status && is_truth)
        *is_truth = tree->items[tree->count - 1].is_truth;
    free(tree);
    return status;
}

SgStatus sg_rows_prepare(SgPreparation *preparation)
{
    const SgScope scope = scope_of(preparation->state, preparation->in);
    return sg_tree_prepare(preparation, ((const SgStrings *)preparation->params)->items[0], &scope);
}

bool sg_rows_read_when(const void *params)
{
    return sg_texts_name_when(*(const SgStrings *)params);
}
