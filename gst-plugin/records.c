/* Records as GstStructures, with the fields that they have in JSON. */
#include "gst-plugin/runner.h"
#include "nodes/support/utf8.h"

static void set_cell(GstStructure *structure, const SgColumn *column, SgCell cell)
{
    const SgCellKind kind = sg_column_info(column->type)->kind;
    char text[SG_MAX_TEXT_BYTES + 1];
    if (cell.text)
        gst_structure_set(structure, column->name, G_TYPE_STRING, sg_utf8_mend(text, cell), NULL);
    else if (kind == SG_CELL_REAL)
        gst_structure_set(structure, column->name, G_TYPE_DOUBLE, cell.number, NULL);
    else
        gst_structure_set(structure, column->name,
                          kind == SG_CELL_TRUTH ? G_TYPE_BOOLEAN : G_TYPE_INT, (int)cell.number,
                          NULL);
}

static void set_row(GstStructure *structure, const SgRowType *type, const uint8_t *row)
{
    for (const SgColumn *column = type->columns; column < type->columns + type->n_columns; column++)
        set_cell(structure, column, sg_cell_read(column, row));
    const char *label = sg_row_label(type, row);
    if (label && !gst_structure_has_field(structure, "label")) {
        g_autofree char *text = g_utf8_make_valid(label, -1);
        gst_structure_set(structure, "label", G_TYPE_STRING, text, NULL);
    }
}

static void set_table(GstStructure *record, SgRows table)
{
    GValue rows = G_VALUE_INIT;
    g_value_init(&rows, GST_TYPE_ARRAY);
    for (size_t i = 0; i < table.count; i++) {
        GstStructure *fields = gst_structure_new_empty("row");
        GValue row = G_VALUE_INIT;
        set_row(fields, table.type, table.data + i * table.type->bytes);
        g_value_take_boxed(g_value_init(&row, GST_TYPE_STRUCTURE), fields);
        gst_value_array_append_and_take_value(&rows, &row);
    }
    gst_structure_take_value(record, "rows", &rows);
    gst_structure_set(record, "overflow", G_TYPE_BOOLEAN, table.overflowed, NULL);
}

static void set_bins(GstStructure *record, const SgView *histogram)
{
    const uint32_t *counts = (const uint32_t *)histogram->data[0];
    GValue bins = G_VALUE_INIT;
    g_value_init(&bins, GST_TYPE_ARRAY);
    for (int i = 0; i < sg_histogram_levels(&histogram->shape); i++) {
        GValue bin = G_VALUE_INIT;
        g_value_set_uint(g_value_init(&bin, G_TYPE_UINT), counts[i]);
        gst_value_array_append_and_take_value(&bins, &bin);
    }
    gst_structure_take_value(record, "bins", &bins);
}

static void set_tensor(GstStructure *record, const SgView *tensor)
{
    GBytes *items = g_bytes_new(tensor->data[0], sg_shape_bytes(&tensor->shape));
    gst_structure_set(record, "type", G_TYPE_STRING,
                      sg_tensor_text(sg_tensor_type(&tensor->shape)).text, "items", G_TYPE_BYTES,
                      items, NULL);
    g_bytes_unref(items);
}

GstStructure *sg_record_structure(const char *sink, const SgView *value)
{
    GstStructure *record = gst_structure_new("streamgraph", "sink", G_TYPE_STRING, sink, NULL);
    if (value->shape.format == SG_FORMAT_TABLE)
        set_table(record, sg_view_rows(value));
    else if (value->shape.format == SG_FORMAT_HISTOGRAM)
        set_bins(record, value);
    else if (value->shape.format == SG_FORMAT_TENSOR)
        set_tensor(record, value);
    else
        set_row(record, sg_view_rows(value).type, value->data[0]);
    return record;
}
