#include "core/plan/condition.h"

#include <math.h>

int sg_condition_input(const SgNodeSpec *spec)
{
    for (int i = 0; i < spec->ports.n_inputs; i++)
        if (spec->ports.inputs[i].flags & SG_PORT_CONDITION && spec->from[i].node != SG_NONE)
            return i;
    return SG_NONE;
}

static const SgColumn *column_of(const SgShape *shape)
{
    static const SgColumn scalar = { "value", SG_COLUMN_INT32, 0 };
    if (shape->format == SG_FORMAT_SCALAR)
        return &scalar;
    for (uint32_t i = 0; shape->format == SG_FORMAT_RECORD && i < shape->row->n_columns; i++)
        if (!strcmp(shape->row->columns[i].name, scalar.name))
            return &shape->row->columns[i];
    return NULL;
}

SgStatus sg_condition_check(const SgPort *port, const SgShape *shape, SgError *error)
{
    if (column_of(shape))
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "\"%s\" needs a scalar, or a record with a field called \"value\"; an expr "
                        "node makes one from other fields",
                        port->name);
}

bool sg_condition_holds(const SgView *value)
{
    const SgColumn *column = column_of(&value->shape);
    const void *cell = value->data[0] + column->offset;
    /* NaN is not above 0. */
    return column->type == SG_COLUMN_DOUBLE  ? fabs(*(const double *)cell) > 0
           : column->type == SG_COLUMN_FLOAT ? fabsf(*(const float *)cell) > 0
                                             : *(const int32_t *)cell != 0;
}
