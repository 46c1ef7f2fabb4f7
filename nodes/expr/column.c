#include "nodes/expr/language.h"
#include "nodes/support/columns.h"

typedef struct Params {
    SgStrings value;
    const char *name;
    const SgColumn *column;
} Params;

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    bool is_truth = false;
    SG_TRY(sg_rows_check(setup, "value needs one expression, such as \"speed * 3.6\"", &is_truth));
    if (!*params->name)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "the column needs a name");
    /* Other nodes know these only as whole numbers. */
    const bool is_whole = !strcmp(params->name, "id") || !strcmp(params->name, "class");
    const SgColumn column = { params->name, .type = is_whole   ? SG_COLUMN_INT32
                                                    : is_truth ? SG_COLUMN_BOOL
                                                               : SG_COLUMN_DOUBLE };
    setup->out[0] = *setup->in[0];
    return sg_columns_add(&setup->out[0], &column, 1, &params->column, setup->error);
}

static SgStatus run(const SgJob *job)
{
    const SgView *in = job->in[0], *out = job->out[0];
    const SgRows given = sg_view_rows(in);
    double values[SG_MAX_EXPRESSION_ITEMS];
    for (uint32_t i = 0; i < given.count; i++)
        sg_number_write(((const Params *)job->params)->column,
                        sg_row_widen(out, i, sg_table_row(in, i), given.type->bytes),
                        sg_tree_evaluate(job->prepared, job, (int)i, 0, values));
    sg_table_pass_counts(out, in);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "in",
      .formats = FORMAT(TABLE),
      .help = "The rows. Other values may follow it, as in \"in: {rows: parts, scale: level}\"" },
};
static const SgPort outputs[] = {
    { .name = "rows", .formats = FORMAT(TABLE), .help = "All of them, with the new column" },
};
static const SgParam params[] = {
    { PARAM("name", STRING, name), .initial = "value",
      .help = "Of the column, which replaces any other of that name" },
    { PARAM("value", STRINGS, value),
      .help = "An expression whose names are the columns, such as \"speed * 3.6\"" },
};

const SgNodeType sg_node_column = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_OF_ROWS,
    .name = "column",
    .help = "Works out an expression for each row of a table, as one more column",
    .open = sg_rows_open,
    .configure = configure,
    .run_cpu = run,
};
