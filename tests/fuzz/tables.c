/* Reads every line of a .jsonl file of tables. */
#include "nodes/source/table_file.h"
#include "tests/fuzz/fuzz.h"

/* The library keeps each row type for good, which a million inputs would make too many. So the
 * linker sends the reader here, where only the latest is kept. */
// NOLINTBEGIN(clang-diagnostic-reserved-identifier, readability-identifier-naming)
__typeof__(sg_row_type_make) __wrap_sg_row_type_make;
SgStatus __wrap_sg_row_type_make(const SgRowType **made, const SgRowType *row, SgStrings labels,
                                 SgError *error)
// NOLINTEND(clang-diagnostic-reserved-identifier, readability-identifier-naming)
{
    (void)error;
    static SgColumn columns[256];
    static char *names[256];
    static SgRowType latest = { columns };
    for (int i = 0; i < labels.count; i++)
        require(strlen(labels.items[i]) < INT32_MAX);
    for (uint32_t i = 0; i < row->n_columns; i++) {
        free(names[i]);
        columns[i] = row->columns[i];
        columns[i].name = names[i] = strdup(row->columns[i].name);
    }
    latest.n_columns = row->n_columns;
    latest.bytes = row->bytes;
    *made = &latest;
    return SG_OK;
}

static void read_line(const SgTableFile *file)
{
    size_t bytes;
    int rows;
    require(sg_shape_plane(&file->shape, 0, &bytes, &rows));
    const SgView table = { .shape = file->shape, .data = { malloc(bytes) } };
    sg_table_file_read(file, &table);
    free(table.data[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const bool skip_damage = size % 2;
    SgTableFile file = { 0 };
    SgArrival arrival;
    SgError error;
    if (succeeded(sg_table_file_open(&file, as_file(data, size), skip_damage, &error), &error)) {
        for (SgStatus status; (status = sg_table_file_next(&file, &arrival, &error)) != SG_END;) {
            if (succeeded(status, &error))
                read_line(&file);
            else
                require(skip_damage);
        }
    }
    sg_table_file_close(&file);
    return 0;
}
