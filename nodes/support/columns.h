/* Tables that pass another's rows on with more columns. */
#ifndef SG_SUPPORT_COLUMNS_H
#define SG_SUPPORT_COLUMNS_H

#include "nodes/support/boxes.h"

/* Gives the table's rows these columns, whose offsets are not read. Each replaces any column of its
 * name, unless one is text and the other is not, which is an error. `added` gets each one. */
SgStatus sg_columns_add(SgShape *table, const SgColumn *more, int count, const SgColumn **added,
                        SgError *error);

/* Starts a row of such a table from one of `from_bytes`, and returns it. */
uint8_t *sg_row_widen(const SgView *table, uint32_t index, const uint8_t *from, size_t from_bytes);

static inline void sg_number_write(const SgColumn *column, uint8_t *row, double number)
{
    sg_cell_write(column, row, (SgCell){ .number = number });
}

static inline void sg_text_write(const SgColumn *column, uint8_t *row, const char *text)
{
    sg_cell_write(column, row, (SgCell){ .text = text, .length = strlen(text) });
}

/* Fails unless the table has ids. `purpose` starts the message, as in "for once". */
SgStatus sg_ids_find(const SgColumn **id, const SgShape *table, const char *purpose,
                     SgError *error);

#endif
