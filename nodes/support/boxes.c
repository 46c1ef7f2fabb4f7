#include "nodes/support/boxes.h"

#include <math.h>

static const SgColumn *if_whole(const SgColumn *column)
{
    return column && sg_column_info(column->type)->kind != SG_CELL_REAL ? column : NULL;
}

SgStatus sg_box_columns_find(SgBoxColumns *columns, const SgShape *table, SgError *error)
{
    static const char *const names[] = { "x", "y", "width", "height" };
    *columns = (SgBoxColumns){ .score = sg_column_find(table->row, "score"),
                               .kind = if_whole(sg_column_find(table->row, "class")),
                               .id = if_whole(sg_column_find(table->row, "id")) };
    for (int i = 0; i < SG_COUNT(names); i++) {
        columns->box[i] = sg_column_find(table->row, names[i]);
        if (!columns->box[i])
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the table has no column \"%s\"; it needs x, y, width and height, "
                                "as detect and blobs give them",
                                names[i]);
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
