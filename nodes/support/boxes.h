/* Tables whose rows are boxes. */
#ifndef SG_SUPPORT_BOXES_H
#define SG_SUPPORT_BOXES_H

#include "nodes/support/nodes.h"

typedef struct SgBox {
    double x, y, width, height;
} SgBox;

/* `kind` is the column `class`. It and `id` count only if they are whole numbers. A column that the
 * table lacks is NULL. */
typedef struct SgBoxColumns {
    const SgColumn *box[4], *score, *kind, *id;
} SgBoxColumns;

/* Returns NULL if there is no such column, or if it holds text. */
const SgColumn *sg_numbers_named(const SgShape *table, const char *name);
const SgColumn *sg_whole_numbers_named(const SgShape *table, const char *name);

/* Fails unless the table has x, y, width and height. `error` may be NULL. */
SgStatus sg_box_columns_find(SgBoxColumns *columns, const SgShape *table, SgError *error);

/* Returns false if one of the four is not a finite number. */
bool sg_box_read(SgBox *box, const SgBoxColumns *columns, const uint8_t *row);

/* For a node that passes on some of a table's rows. If that table overflowed, so has `out`. */
static inline void sg_table_finish(const SgView *out, uint32_t count, bool overflowed)
{
    *(SgTableHeader *)out->data[0] =
        (SgTableHeader){ count, count | (overflowed ? SG_TABLE_MAY_LACK_ROWS : 0) };
}

/* For one that passes on all of them. */
static inline void sg_table_pass_counts(const SgView *out, const SgView *in)
{
    memcpy(out->data[0], in->data[0], sizeof(SgTableHeader));
}

static inline uint8_t *sg_table_row(const SgView *table, uint32_t index)
{
    return table->data[0] + sizeof(SgTableHeader) + (size_t)index * table->shape.row->bytes;
}

#endif
