#include "core/plan/condition.h"

#include <math.h>

SgStatus sg_condition_check(const SgPort *port, const SgShape *shape, SgError *error)
{
    const SgColumn *value =
        shape->format == SG_FORMAT_RECORD ? sg_column_find(shape->row, "value") : NULL;
    if (shape->format == SG_FORMAT_SCALAR || (value && value->type != SG_COLUMN_TEXT))
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "\"%s\" needs a scalar, or a record with a field called \"value\" that is "
                        "not text; an expr node makes one from other fields",
                        port->name);
}

bool sg_condition_holds(const SgView *value)
{
    const SgRows rows = sg_view_rows(value);
    if (value->shape.format == SG_FORMAT_TABLE)
        return rows.count > 0;
    /* NaN is not above 0. */
    return fabs(sg_cell_read(sg_column_find(rows.type, "value"), rows.data).number) > 0;
}
