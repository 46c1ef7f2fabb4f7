#include "nodes/expr/language.h"
#include "nodes/support/boxes.h"

typedef struct Params {
    SgStrings where;
} Params;

static SgStatus open_filter(SgNode *node, SgError *error)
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

static SgStatus configure(SgSetup *setup)
{
    const SgStrings where = ((const Params *)setup->params)->where;
    if (where.count != 1)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "where needs one expression, such as \"area > 200 and width < 50\"");
    setup->out[0] = *setup->in[0];
    const SgScope scope = scope_of(setup->state, setup->in);
    SgTree *tree;
    const SgStatus status =
        sg_tree_parse(&tree, where.items[0], &scope, &setup->error_at, setup->error);
    free(tree);
    return status;
}

static SgStatus prepare(SgPreparation *preparation)
{
    const SgScope scope = scope_of(preparation->state, preparation->in);
    return sg_tree_prepare(preparation, ((const Params *)preparation->params)->where.items[0],
                           &scope);
}

static SgStatus run(const SgJob *job)
{
    const SgRows given = sg_view_rows(job->in[0]);
    double values[SG_MAX_EXPRESSION_ITEMS];
    uint32_t count = 0;
    for (uint32_t row = 0; row < given.count; row++)
        if (sg_is_true(sg_tree_evaluate(job->prepared, job, (int)row, 0, values)))
            memcpy(sg_table_row(job->out[0], count++), sg_table_row(job->in[0], row),
                   given.type->bytes);
    /* Rows that did not fit into the input might have passed, so the result still says so. */
    sg_table_finish(job->out[0], count, given.overflowed);
    return SG_OK;
}

static bool reads_when(const void *params)
{
    return sg_texts_name_when(((const Params *)params)->where);
}

static const SgPort inputs[] = {
    { .name = "in",
      .formats = FORMAT(TABLE),
      .help = "The rows. Other values may follow it, as in \"in: {rows: parts, least: level}\"" },
};
static const SgPort outputs[] = {
    { .name = "rows", .formats = FORMAT(TABLE), .help = "Those that pass, in their order" },
};
static const SgParam params[] = {
    { PARAM("where", STRINGS, where),
      .help = "An expression whose names are the columns, such as \"area > 200\"" },
};

const SgNodeType sg_node_filter = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "filter",
    .help = "Keeps the rows of a table for which an expression holds",
    .flags = SG_NODE_PURE | SG_NODE_QUICK | SG_NODE_OWN_PORTS,
    .state_size = sizeof(SgNamedInputs),
    .open = open_filter,
    .configure = configure,
    .reads_when = reads_when,
    .prepare = prepare,
    .release = free,
    .run_cpu = run,
};
