/* Numbers that are read from scalars, records and tables, alike on the host and on a GPU. */
#ifndef SG_CORE_READING_H
#define SG_CORE_READING_H

#include <math.h>

#include <streamgraph/formula.h>

/* All that it takes to read one, with no pointer to a row type, which only the host can follow. */
typedef struct SgReadingSource {
    const SgTableHeader *table; /* NULL if there is just one row */
    const uint8_t *rows;
    SgColumn column;
    uint32_t row_bytes, row, capacity;
    SgReading reading;
} SgReadingSource;

SG_ANYWHERE double sg_reading_cell(const SgReadingSource *source, uint32_t row)
{
    return sg_cell_read(&source->column, source->rows + (size_t)row * source->row_bytes).number;
}

SG_ANYWHERE double sg_reading_value(const SgReadingSource *source)
{
    const SgTableHeader *table = source->table;
    const uint32_t count = !table                            ? 1
                           : table->count < source->capacity ? table->count
                                                             : source->capacity;
    const uint32_t found = table ? table->found & ~SG_TABLE_MAY_LACK_ROWS : 1;
    const SgReading reading = source->reading;
    if (reading == SG_READ_COUNT)
        return found > count ? found : count;
    if (reading == SG_READ_CELL)
        return source->row < count ? sg_reading_cell(source, source->row) : (double)NAN;
    double result = count ? sg_reading_cell(source, 0) : reading == SG_READ_SUM ? 0 : (double)NAN;
    for (uint32_t row = 1; row < count; row++) {
        const double cell = sg_reading_cell(source, row);
        if (reading == SG_READ_SUM || reading == SG_READ_MEAN)
            result += cell;
        else if (isnan(cell) || (reading == SG_READ_MIN ? cell < result : cell > result))
            result = cell;
    }
    return reading == SG_READ_MEAN ? result / count : result;
}

#ifdef __cplusplus
extern "C" {
#endif

SgReadingSource sg_reading_source(const SgView *view, SgReading reading, int column, int row);

/* reading.cu has a kernel that takes this, and in which thread i works out the ith, unless that is
 * zeros. */
typedef struct SgReadingBatch {
    float *results;
    SgReadingSource sources[32];
} SgReadingBatch;
const void *sg_reading_kernel(void);

#ifdef __cplusplus
}
#endif

#endif
