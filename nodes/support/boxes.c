#include "nodes/support/boxes.h"

#include <math.h>

const SgColumn *sg_numbers_named(const SgShape *table, const char *name)
{
    const SgColumn *column = sg_column_find(table->row, name);
    return column && column->type != SG_COLUMN_TEXT ? column : NULL;
}

const SgColumn *sg_whole_numbers_named(const SgShape *table, const char *name)
{
    const SgColumn *column = sg_numbers_named(table, name);
    return column && sg_column_info(column->type)->kind != SG_CELL_REAL ? column : NULL;
}

SgStatus sg_box_columns_find(SgBoxColumns *columns, const SgShape *table, SgError *error)
{
    static const char *const names[] = { "x", "y", "width", "height" };
    *columns = (SgBoxColumns){ .score = sg_numbers_named(table, "score"),
                               .kind = sg_whole_numbers_named(table, "class"),
                               .id = sg_whole_numbers_named(table, "id") };
    for (int i = 0; i < SG_COUNT(names); i++) {
        columns->box[i] = sg_numbers_named(table, names[i]);
        if (!columns->box[i])
            return sg_error_set(
                error, SG_ERROR_GRAPH,
                "the table has no column \"%s\"%s; it needs x, y, width and height, "
                "as detect and blobs give them",
                names[i], sg_column_find(table->row, names[i]) ? " of numbers" : "");
    }
    return SG_OK;
}

bool sg_box_read(SgBox *box, const SgBoxColumns *columns, const uint8_t *row)
{
    *box = (SgBox){ sg_cell_read(columns->box[0], row).number,
                    sg_cell_read(columns->box[1], row).number,
                    sg_cell_read(columns->box[2], row).number,
                    sg_cell_read(columns->box[3], row).number };
    return isfinite(box->x + box->y + box->width + box->height);
}
