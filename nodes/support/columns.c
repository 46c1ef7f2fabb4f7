#include "nodes/support/columns.h"

static uint32_t round_up(uint32_t bytes, uint32_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

/* `columns` are the row's own, and have room for one more. */
static SgStatus add_column(SgRowType *row, SgColumn *columns, SgColumn column, SgError *error)
{
    const SgColumn *old = sg_column_find(row, column.name);
    if (old && (old->type == SG_COLUMN_TEXT) != (column.type == SG_COLUMN_TEXT))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the table has %s in \"%s\", so that column cannot be replaced; give "
                            "it another name",
                            old->type == SG_COLUMN_TEXT ? "text" : "numbers", column.name);
    if (old && old->type == column.type && sg_column_bytes(old) >= sg_column_bytes(&column))
        return SG_OK;
    column.offset = round_up(row->bytes, sg_column_info(column.type)->bytes);
    row->bytes = column.offset + sg_column_bytes(&column);
    columns[old ? old - columns : row->n_columns++] = column;
    return SG_OK;
}

SgStatus sg_columns_add(SgShape *table, const SgColumn *more, int count, const SgColumn **added,
                        SgError *error)
{
    SgRowType row = *table->row;
    SgColumn *columns = malloc((row.n_columns + (size_t)count) * sizeof(*columns));
    if (!columns)
        return sg_no_memory(error);
    for (uint32_t i = 0; i < row.n_columns; i++)
        columns[i] = row.columns[i];
    row.columns = columns;
    SgStatus status = SG_OK;
    for (int i = 0; i < count && !status; i++)
        status = add_column(&row, columns, more[i], error);
    row.bytes = round_up(row.bytes, sizeof(double));
    if (!status)
        status = sg_row_type_make(&table->row, &row, row.labels, error);
    free(columns);
    for (int i = 0; i < count && !status; i++)
        added[i] = sg_column_find(table->row, more[i].name);
    return status;
}

uint8_t *sg_row_widen(const SgView *table, uint32_t index, const uint8_t *from, size_t from_bytes)
{
    uint8_t *row = sg_table_row(table, index);
    memset(mempcpy(row, from, from_bytes), 0, table->shape.row->bytes - from_bytes);
    return row;
}

SgStatus sg_ids_find(const SgColumn **id, const SgShape *table, const char *purpose, SgError *error)
{
    *id = sg_whole_numbers_named(table, "id");
    return *id ? SG_OK
               : sg_error_set(error, SG_ERROR_GRAPH,
                              "%s, the table needs a column \"id\"; put a track node before this "
                              "one",
                              purpose);
}
