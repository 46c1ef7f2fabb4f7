/* Finding and writing the cells of tables and records. data.h reads them. */
#include <math.h>

#include "core/base/base.h"

static const SgColumnInfo types[] = {
    [SG_COLUMN_INT32] = { SG_CELL_WHOLE, 4, 10 }, [SG_COLUMN_FLOAT] = { SG_CELL_REAL, 4, 9 },
    [SG_COLUMN_DOUBLE] = { SG_CELL_REAL, 8, 17 }, [SG_COLUMN_BOOL] = { SG_CELL_TRUTH, 4, 1 },
    [SG_COLUMN_TEXT] = { SG_CELL_TEXT, 1, 0 },
};

const SgColumnInfo *sg_column_info(SgColumnType type)
{
    return (unsigned)type < SG_COUNT(types) ? &types[type] : NULL;
}

uint32_t sg_column_bytes(const SgColumn *column)
{
    return column->type == SG_COLUMN_TEXT ? column->text_bytes : types[column->type].bytes;
}

const SgColumn *sg_column_find(const SgRowType *type, const char *name)
{
    for (uint32_t i = 0; type && i < type->n_columns; i++)
        if (!strcmp(type->columns[i].name, name))
            return &type->columns[i];
    return NULL;
}

SgRows sg_view_rows(const SgView *view)
{
    static const SgColumn value = { .name = "value", .type = SG_COLUMN_INT32 };
    static const SgRowType scalar = { &value, 1, .bytes = sizeof(int32_t) };
    const SgRowType *type = view->shape.format >= SG_FORMAT_RECORD ? view->shape.row : &scalar;
    if (view->shape.format != SG_FORMAT_TABLE)
        return (SgRows){ type, view->data[0], 1, false };
    const SgTableHeader *header = (const SgTableHeader *)view->data[0];
    return (SgRows){ type, (const uint8_t *)(header + 1), header->count,
                     header->found > header->count };
}

static bool write_text(char *to, size_t room, SgCell cell)
{
    size_t length = cell.length < room ? cell.length : room;
    /* A character goes on for as long as its bytes start with the bits 10. */
    while (length && length < cell.length && (cell.text[length] & 0xc0) == 0x80)
        length--;
    if (length)
        memmove(to, cell.text, length);
    memset(to + length, 0, room - length);
    return length == cell.length;
}

bool sg_cell_write(const SgColumn *column, void *row, SgCell cell)
{
    void *at = (uint8_t *)row + column->offset;
    if (column->type == SG_COLUMN_TEXT)
        return write_text(at, column->text_bytes, cell);
    const double or_zero = isnan(cell.number) ? 0 : cell.number;
    if (column->type == SG_COLUMN_DOUBLE)
        *(double *)at = cell.number;
    else if (column->type == SG_COLUMN_FLOAT)
        *(float *)at = (float)cell.number;
    else if (column->type == SG_COLUMN_BOOL)
        *(int32_t *)at = or_zero != 0;
    else
        *(int32_t *)at = (int32_t)rint(fmin(fmax(or_zero, INT32_MIN), INT32_MAX));
    return true;
}
