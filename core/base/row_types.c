/* Row types that are made while the program runs. Buffers point at them and may outlive any run, so
 * they are never freed; equal ones are stored once, which keeps their memory bounded. */
#include <pthread.h>
#include <stdlib.h>

#include "core/base/base.h"
#include "core/base/shape.h"

/* One allocation, in which the columns, the labels and their text follow. */
typedef struct Entry {
    SgRowType row;
    const struct Entry *next;
} Entry;

static const Entry *entries;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool same_column(const SgColumn *a, const SgColumn *b)
{
    return a->type == b->type && a->offset == b->offset &&
           sg_column_bytes(a) == sg_column_bytes(b) && !strcmp(a->name, b->name);
}

static bool same_type(const SgRowType *a, const SgRowType *b)
{
    bool same =
        a->n_columns == b->n_columns && a->bytes == b->bytes && a->labels.count == b->labels.count;
    for (uint32_t i = 0; same && i < a->n_columns; i++)
        same = same_column(&a->columns[i], &b->columns[i]);
    for (int i = 0; same && i < a->labels.count; i++)
        same = !strcmp(a->labels.items[i], b->labels.items[i]);
    return same;
}

static const char *append(char **end, const char *text)
{
    char *copy = *end;
    *end = stpcpy(copy, text) + 1;
    return copy;
}

static const Entry *add(const SgRowType *row)
{
    const SgStrings labels = row->labels;
    size_t bytes = sizeof(Entry);
    for (uint32_t i = 0; i < row->n_columns; i++)
        bytes += sizeof(SgColumn) + strlen(row->columns[i].name) + 1;
    for (int i = 0; i < labels.count; i++)
        bytes += sizeof(char *) + strlen(labels.items[i]) + 1;
    Entry *entry = malloc(bytes);
    if (!entry)
        return NULL;
    SgColumn *columns = (SgColumn *)(entry + 1);
    const char **names = (const char **)(columns + row->n_columns);
    char *text = (char *)(names + labels.count);
    for (uint32_t i = 0; i < row->n_columns; i++) {
        columns[i] = row->columns[i];
        columns[i].name = append(&text, columns[i].name);
    }
    for (int i = 0; i < labels.count; i++)
        names[i] = append(&text, labels.items[i]);
    *entry = (Entry){ { columns, row->n_columns, row->bytes, { names, labels.count } }, entries };
    entries = entry;
    return entry;
}

static SgStatus keep(const SgRowType **kept, const SgRowType *row, SgError *error)
{
    pthread_mutex_lock(&lock);
    const Entry *entry = entries;
    while (entry && !same_type(&entry->row, row))
        entry = entry->next;
    if (!entry)
        entry = add(row);
    pthread_mutex_unlock(&lock);
    if (!entry)
        return sg_out_of_memory(error);
    *kept = &entry->row;
    return SG_OK;
}

SgStatus sg_strings_keep(SgStrings *strings, SgError *error)
{
    const SgRowType *kept;
    SG_TRY(keep(&kept, &(SgRowType){ .labels = *strings }, error));
    *strings = kept->labels;
    return SG_OK;
}

static SgStatus check_column(const SgColumn *column, uint32_t row_bytes, SgError *error)
{
    if (!column->name || !sg_column_info(column->type))
        return sg_error_set(error, SG_ERROR_USAGE, "each column needs a name and a type");
    const uint32_t bytes = sg_column_bytes(column);
    if (bytes < 1 || bytes > SG_MAX_TEXT_BYTES)
        return sg_error_set(error, SG_ERROR_USAGE,
                            "column \"%s\" has room for %u bytes of text, and may have 1 to %d",
                            column->name, bytes, SG_MAX_TEXT_BYTES);
    if ((uint64_t)column->offset + bytes > row_bytes)
        return sg_error_set(error, SG_ERROR_USAGE, "column \"%s\" ends beyond its row's %u bytes",
                            column->name, row_bytes);
    return SG_OK;
}

SgStatus sg_row_type_check(const SgRowType *row, SgError *error)
{
    for (uint32_t i = 0; i < row->n_columns; i++)
        SG_TRY(check_column(&row->columns[i], row->bytes, error));
    const SgColumn *classes = row->labels.count ? sg_column_find(row, "class") : NULL;
    if (row->labels.count && (!classes || classes->type != SG_COLUMN_INT32))
        return sg_error_set(error, SG_ERROR_USAGE, "labels need an int32 column called \"class\"");
    return SG_OK;
}

SgStatus sg_row_type_make(const SgRowType **made, const SgRowType *row, SgStrings labels,
                          SgError *error)
{
    const SgRowType labelled = { row->columns, row->n_columns, row->bytes, labels };
    SG_TRY(sg_row_type_check(&labelled, error));
    return keep(made, &labelled, error);
}

SgStrings sg_row_type_labels(const SgRowType *row)
{
    return row ? row->labels : (SgStrings){ 0 };
}

const char *sg_row_label(const SgRowType *type, const void *row)
{
    const SgStrings labels = sg_row_type_labels(type);
    if (!labels.count)
        return NULL;
    const double number = sg_cell_read(sg_column_find(type, "class"), row).number;
    return number >= 0 && number < labels.count ? labels.items[(int)number] : "";
}
