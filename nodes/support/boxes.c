#include "nodes/support/boxes.h"

#include <math.h>

#include "nodes/support/pixels.h"

SgCell sg_cell_of(const SgColumn *column)
{
    return (SgCell){ column->type == SG_COLUMN_FLOAT    ? SG_CELL_FLOAT
                     : column->type == SG_COLUMN_DOUBLE ? SG_CELL_DOUBLE
                                                        : SG_CELL_INT32,
                     column->offset };
}

SgCell sg_cell_named(const SgShape *table, const char *name)
{
    const SgColumn *column = sg_column_named(table, name);
    return column ? sg_cell_of(column) : (SgCell){ 0 };
}

static SgCell if_whole(SgCell cell)
{
    return cell.type == SG_CELL_INT32 ? cell : (SgCell){ 0 };
}

SgStatus sg_box_columns_find(SgBoxColumns *columns, const SgShape *table, SgError *error)
{
    static const char *const names[] = { "x", "y", "width", "height" };
    *columns = (SgBoxColumns){ .score = sg_cell_named(table, "score"),
                               .kind = if_whole(sg_cell_named(table, "class")),
                               .id = if_whole(sg_cell_named(table, "id")) };
    for (int i = 0; i < SG_COUNT(names); i++) {
        columns->box[i] = sg_cell_named(table, names[i]);
        if (!columns->box[i].type)
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the table has no column \"%s\"; it needs x, y, width and height, "
                                "as detect and blobs give them",
                                names[i]);
    }
    return SG_OK;
}

bool sg_box_read(SgBox *box, const SgBoxColumns *columns, const uint8_t *row)
{
    *box = (SgBox){ sg_cell_read(columns->box[0], row), sg_cell_read(columns->box[1], row),
                    sg_cell_read(columns->box[2], row), sg_cell_read(columns->box[3], row) };
    return isfinite(box->x + box->y + box->width + box->height);
}
