/* The columns in which track tells zone where an object came from. */
#ifndef SG_TRACKING_FROM_COLUMNS_H
#define SG_TRACKING_FROM_COLUMNS_H

#include "nodes/support/boxes.h"

#define SG_FROM_NAMES "from_x", "from_y", "from_width", "from_height", "from_seconds"

typedef struct SgFromColumns {
    SgBoxColumns sides;
    const SgColumn *seconds; /* NULL unless the table has all five, as numbers */
} SgFromColumns;

static inline SgFromColumns sg_from_columns_find(const SgShape *table)
{
    static const char *const names[] = { SG_FROM_NAMES };
    SgFromColumns columns = { .seconds = sg_numbers_named(table, names[4]) };
    for (int i = 0; i < 4; i++) {
        columns.sides.box[i] = sg_numbers_named(table, names[i]);
        if (!columns.sides.box[i])
            columns.seconds = NULL;
    }
    return columns;
}

#endif
