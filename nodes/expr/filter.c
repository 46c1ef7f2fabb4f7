#include "nodes/expr/language.h"
#include "nodes/support/columns.h"
#include "nodes/support/id_table.h"

typedef struct Params {
    SgStrings where;
    bool once;
    const SgColumn *id;
} Params;

static SgStatus open_filter(SgNode *node, SgError *error)
{
    SG_TRY(sg_rows_open(node, error));
    node->ordered = ((const Params *)node->params)->once;
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    setup->out[0] = *setup->in[0];
    if (params->once) {
        SG_TRY(sg_ids_find(&params->id, setup->in[0], "for once", setup->error));
        setup->kept_bytes = sg_id_room(setup->in[0]->height) * sizeof(SgIdEntry);
    }
    return sg_rows_check(setup, "where needs one expression, such as \"area > 200 and width < 50\"",
                         NULL);
}

/* An id that has passed is remembered for as long as it is in the table, and long after. */
static bool passes_once(const SgJob *job, const uint8_t *row, bool holds)
{
    const SgIdTable passed = { job->kept, sizeof(SgIdEntry), sg_id_room(job->in[0]->shape.height),
                               .first_frame = 1 };
    const int32_t id = (int32_t)sg_cell_read(((const Params *)job->params)->id, row).number;
    SgIdEntry *entry = sg_id_place(passed, id);
    const bool has_passed = sg_id_is_in(passed, entry, id);
    if (holds || has_passed)
        *entry = (SgIdEntry){ (uint64_t)job->frame + 1, id };
    return holds && !has_passed;
}

static SgStatus run(const SgJob *job)
{
    const SgRows given = sg_view_rows(job->in[0]);
    double values[SG_MAX_EXPRESSION_ITEMS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < given.count; i++) {
        const uint8_t *row = sg_table_row(job->in[0], i);
        const bool holds = sg_is_true(sg_tree_evaluate(job->prepared, job, (int)i, 0, values));
        if (((const Params *)job->params)->once ? passes_once(job, row, holds) : holds)
            memcpy(sg_table_row(job->out[0], count++), row, given.type->bytes);
    }
    /* Rows that did not fit into the input might have passed, so the result still says so. */
    sg_table_finish(job->out[0], count, given.overflowed);
    return SG_OK;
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
    { PARAM("once", BOOL, once), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Lets each id pass only the first time that the expression holds for it" },
};

const SgNodeType sg_node_filter = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_OF_ROWS,
    .name = "filter",
    .help = "Keeps the rows of a table for which an expression holds",
    .open = open_filter,
    .configure = configure,
    .run_cpu = run,
};
