#include "core/formula/reading.h"

SgReadingSource sg_reading_source(const SgView *view, SgReading reading, int column, int row)
{
    SgReadingSource source = {
        .cells = view->data[0], .row = (uint32_t)row, .type = SG_COLUMN_INT32, .reading = reading
    };
    if (view->shape.format == SG_FORMAT_TABLE) {
        source.table = (const SgTableHeader *)view->data[0];
        source.capacity = (uint32_t)view->shape.height;
        source.cells += sizeof(SgTableHeader);
    }
    if (view->shape.format != SG_FORMAT_SCALAR && reading != SG_READ_COUNT) {
        source.cells += view->shape.row->columns[column].offset;
        source.type = view->shape.row->columns[column].type;
        source.row_bytes = view->shape.row->bytes;
    }
    return source;
}

double sg_view_read(const SgView *view, SgReading reading, int column, int row)
{
    const SgReadingSource source = sg_reading_source(view, reading, column, row);
    return sg_reading_value(&source);
}
