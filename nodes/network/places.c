#include "nodes/network/places.h"

#include <math.h>
#include <stdio.h>

#include "nodes/support/columns.h"

#define INPUTS(flags_of_scores)                                                        \
    {                                                                                  \
        { "scores", FORMAT(TENSOR), (flags_of_scores), .help = "The model's output" }, \
            { "table", FORMAT(TABLE), SG_PORT_OPTIONAL,                                \
              .help = "The one whose boxes the tensor node has read, if it had one" }, \
    }

const SgPort sg_answers_inputs[2] = INPUTS(0);

void sg_answers_open(SgNode *node)
{
    static const SgPort beside_table[2] = INPUTS(SG_PORT_MAY_BE_HELD_BACK);
    if (sg_is_wired(node, SG_ANSWERS_TABLE))
        node->inputs = beside_table;
}

SgStatus sg_answers_configure(SgAnswers *answers, SgSetup *setup, const char *name,
                              size_t text_bytes)
{
    static const SgRowType no_columns;
    const SgShape *table = setup->in[SG_ANSWERS_TABLE];
    char score_name[256];
    if (!*name || snprintf(score_name, sizeof(score_name), "%s_score", name) >= 256)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "name needs 1 to 249 bytes");
    const SgColumn columns[] = {
        { name, SG_COLUMN_TEXT,
          .text_bytes =
              (uint32_t)(text_bytes < SG_MAX_TEXT_BYTES ? text_bytes : SG_MAX_TEXT_BYTES) },
        { score_name, .type = SG_COLUMN_FLOAT },
    };
    setup->out[0] = table ? *table : (SgShape){ SG_FORMAT_TABLE, .height = 1, .row = &no_columns };
    if (table)
        *setup->out_place[0] = *setup->in_place[SG_ANSWERS_TABLE];
    if (table && setup->in[SG_ANSWERS_SCORES]->tensor.per_row) {
        SG_TRY(sg_figures_of_boxes(&answers->boxes, setup, SG_ANSWERS_TABLE));
        answers->width = setup->in_place[SG_ANSWERS_SCORES]->width;
        answers->height = setup->in_place[SG_ANSWERS_SCORES]->height;
    }
    return sg_columns_add(&setup->out[0], columns, SG_COUNT(columns), answers->columns,
                          setup->error);
}

/* Otherwise the model has seen nothing but zeros. */
static bool is_in_view(const SgAnswers *answers, const SgView *table, uint32_t row)
{
    const SgFigures boxes = sg_figures_in(answers->boxes, table);
    return !answers->width ||
           sg_pixels_under(sg_figures_edges(&boxes, row), answers->width, answers->height).right;
}

SgStatus sg_answers_write(const SgAnswers *answers, const SgJob *job, SgAnswerFunction *answer)
{
    const SgView *scores = job->in[SG_ANSWERS_SCORES], *table = job->in[SG_ANSWERS_TABLE],
                 *out = job->out[0];
    if (!table) {
        sg_table_finish(out, 1, false);
        return answer(job, 0, memset(sg_table_row(out, 0), 0, out->shape.row->bytes));
    }
    const SgRows rows = sg_view_rows(table);
    const int places = scores->data[0] ? (int)scores->shape.tensor.dims[0] : 0;
    if (places && job->rows && job->rows != rows.count)
        return sg_error_set(job->error, SG_ERROR_GRAPH,
                            "its table has %u rows, but the model has seen the boxes of %u; wire "
                            "the same table here as into the tensor node",
                            rows.count, job->rows);
    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *row = sg_row_widen(out, i, sg_table_row(table, i), rows.type->bytes);
        sg_text_write(answers->columns[0], row, "");
        sg_number_write(answers->columns[1], row, (double)NAN);
    }
    sg_table_pass_counts(out, table);
    for (int place = 0; place < places && (uint32_t)place < rows.count; place++) {
        const uint32_t row = sg_row_at_place(job, rows.count, places, place);
        if (is_in_view(answers, table, row))
            SG_TRY(answer(job, place, sg_table_row(out, row)));
    }
    return SG_OK;
}

SgStatus sg_refuse_crops(const SgSetup *setup)
{
    return setup->in[0]->tensor.per_row
               ? sg_error_set(setup->error, SG_ERROR_GRAPH,
                              "the model has seen a table's boxes, which only classify and text "
                              "take, with in: {scores: NODE, table: NODE}")
               : SG_OK;
}
