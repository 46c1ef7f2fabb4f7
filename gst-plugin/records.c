/* Records as GstStructures, with the fields that they have in JSON. */
#include "gst-plugin/runner.h"

static void set_row(GstStructure *structure, const SgRowType *type, const uint8_t *row)
{
    for (const SgColumn *column = type->columns; column < type->columns + type->n_columns;
         column++) {
        const void *cell = row + column->offset;
        if (column->type == SG_COLUMN_FLOAT || column->type == SG_COLUMN_DOUBLE)
            gst_structure_set(structure, column->name, G_TYPE_DOUBLE,
                              column->type == SG_COLUMN_FLOAT ? (double)*(const float *)cell
                                                              : *(const double *)cell,
                              NULL);
        else
            gst_structure_set(structure, column->name,
                              column->type == SG_COLUMN_BOOL ? G_TYPE_BOOLEAN : G_TYPE_INT,
                              *(const int32_t *)cell, NULL);
    }
    const char *label = sg_row_label(type, row);
    if (label && !gst_structure_has_field(structure, "label")) {
        g_autofree char *text = g_utf8_make_valid(label, -1);
        gst_structure_set(structure, "label", G_TYPE_STRING, text, NULL);
    }
}

static void set_table(GstStructure *record, const SgView *table)
{
    const SgTableHeader *header = (const SgTableHeader *)table->data[0];
    GValue rows = G_VALUE_INIT;
    g_value_init(&rows, GST_TYPE_ARRAY);
    for (size_t i = 0; i < MIN(header->count, (uint32_t)table->shape.height); i++) {
        GstStructure *fields = gst_structure_new_empty("row");
        GValue row = G_VALUE_INIT;
        set_row(fields, table->shape.row,
                (const uint8_t *)(header + 1) + i * table->shape.row->bytes);
        g_value_take_boxed(g_value_init(&row, GST_TYPE_STRUCTURE), fields);
        gst_value_array_append_and_take_value(&rows, &row);
    }
    gst_structure_take_value(record, "rows", &rows);
    gst_structure_set(record, "overflow", G_TYPE_BOOLEAN, header->found > header->count, NULL);
}

static void set_bins(GstStructure *record, const uint32_t *counts)
{
    GValue bins = G_VALUE_INIT;
    g_value_init(&bins, GST_TYPE_ARRAY);
    for (int i = 0; i < 256; i++) {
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
        set_table(record, value);
    else if (value->shape.format == SG_FORMAT_HISTOGRAM)
        set_bins(record, (const uint32_t *)value->data[0]);
    else if (value->shape.format == SG_FORMAT_TENSOR)
        set_tensor(record, value);
    else if (value->shape.format == SG_FORMAT_RECORD)
        set_row(record, value->shape.row, value->data[0]);
    else
        gst_structure_set(record, "value", G_TYPE_INT, *(const int32_t *)value->data[0], NULL);
    return record;
}
