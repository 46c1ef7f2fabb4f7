#include "core/formula/reading.h"

SgReadingSource sg_reading_source(const SgView *view, SgReading reading, int column, int row)
{
    SgReadingSource source = { .rows = view->data[0],
                               .column.type = SG_COLUMN_INT32,
                               .row = (uint32_t)row,
                               .reading = reading };
    if (view->shape.format == SG_FORMAT_TABLE) {
        source.table = (const SgTableHeader *)view->data[0];
        source.capacity = (uint32_t)view->shape.height;
        source.rows += sizeof(SgTableHeader);
    }
    if (view->shape.format != SG_FORMAT_SCALAR && reading != SG_READ_COUNT) {
        source.column = view->shape.row->columns[column];
        source.row_bytes = view->shape.row->bytes;
    }
    return source;
}

double sg_view_read(const SgView *view, SgReading reading, int column, int row)
{
    const SgReadingSource source = sg_reading_source(view, reading, column, row);
    return sg_reading_value(&source);
}
