#include "nodes/source/table_file.h"

#include <json.h>
#include <math.h>
#include <strings.h>

#include "nodes/support/boxes.h"

enum {
    MOST_COLUMNS = 256,
    MOST_LABELS = 1 << 16,
};

/* The types that hold every value of a column so far. A double holds any. */
enum {
    FITS_BOOL = 1 << 0,
    FITS_INT32 = 1 << 1,
    FITS_FLOAT = 1 << 2,
};

/* What the lines so far have shown. */
typedef struct Survey {
    json_object *model; /* the first row, which names the columns */
    json_object *last;  /* the latest record */
    SgColumn columns[MOST_COLUMNS];
    unsigned misfits[MOST_COLUMNS];
    uint32_t n_columns;
    json_object *labels; /* by class, with NULL in the gaps */
    size_t most_rows;
} Survey;

bool sg_table_file_takes(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, ".jsonl") && !strstr(path, "://");
}

static json_object *member(const json_object *object, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return value;
}

static json_object *label_of(const json_object *row)
{
    json_object *label = member(row, "label");
    return json_object_is_type(label, json_type_string) ? label : NULL;
}

/* A label is no column, and neither is a null in its place. */
static int count_cells(const json_object *row, const SgRowType *type)
{
    const bool is_null = json_object_object_get_ex(row, "label", NULL) && !member(row, "label");
    return json_object_object_length(row) -
           (label_of(row) || (is_null && !sg_column_find(type, "label")));
}

/* Many programs write every number with a point, as in 3.0. */
static bool is_whole(const json_object *value, double most)
{
    const double number = json_object_get_double(value);
    return (json_object_is_type(value, json_type_int) ||
            json_object_is_type(value, json_type_double)) &&
           number == floor(number) && fabs(number) <= most;
}

/* A sink writes a float with nine digits, and null for one that is not finite. */
static unsigned fits(const json_object *value, const char *column)
{
    const double number = json_object_get_double(value);
    if (json_object_is_type(value, json_type_boolean))
        return FITS_BOOL | FITS_INT32 | FITS_FLOAT;
    const bool is_meant_whole =
        json_object_is_type(value, json_type_int) ||
        ((!strcmp(column, "class") || !strcmp(column, "id")) && is_whole(value, INT32_MAX));
    if (is_meant_whole && number >= INT32_MIN && number <= INT32_MAX)
        return fabs(number) <= 1 << 24 ? FITS_INT32 | FITS_FLOAT : FITS_INT32;
    char text[32];
    snprintf(text, sizeof(text), "%.9g", (double)(float)number);
    return strtod(text, NULL) == number ? FITS_FLOAT : 0;
}

static SgStatus check_columns(const SgTableLines *lines, const SgRowType *type, SgError *error)
{
    for (size_t i = 0; i < json_object_array_length(lines->rows); i++) {
        const json_object *row = json_object_array_get_idx(lines->rows, i);
        for (const SgColumn *each = type->columns; each < type->columns + type->n_columns; each++)
            if (!json_object_object_get_ex(row, each->name, NULL))
                return sg_table_lines_fail(lines, error,
                                           "row %zu has no \"%s\", which the file's first row has",
                                           i + 1, each->name);
        if ((uint32_t)count_cells(row, type) != type->n_columns)
            return sg_table_lines_fail(lines, error,
                                       "row %zu has more columns than the file's first row", i + 1);
    }
    return SG_OK;
}

static SgStatus name_columns(Survey *survey, const SgTableLines *lines, SgError *error)
{
    json_object *row = json_object_array_get_idx(lines->rows, 0);
    const int count = count_cells(row, NULL);
    if (count < 1 || count > MOST_COLUMNS)
        return sg_table_lines_fail(lines, error, "a row has %d columns, and may have 1 to %d",
                                   count, MOST_COLUMNS);
    survey->model = json_object_get(row);
    json_object_iter cell;
    json_object_object_foreachC (row, cell)
        if (!json_object_is_type(cell.val, json_type_string) &&
            (cell.val || strcmp(cell.key, "label") != 0))
            survey->columns[survey->n_columns++].name = cell.key;
    return SG_OK;
}

static SgStatus note_label(Survey *survey, const SgTableLines *lines, const json_object *row,
                           SgError *error)
{
    json_object *label = label_of(row), *kind = member(row, "class");
    if (!json_object_get_string_len(label))
        return SG_OK;
    const int64_t number = json_object_get_int64(kind);
    if (!is_whole(kind, MOST_LABELS - 1) || number < 0)
        return sg_table_lines_fail(
            lines, error, "a row with a label needs a \"class\" from 0 to %d", MOST_LABELS - 1);
    json_object *known = json_object_array_get_idx(survey->labels, (size_t)number);
    if (known && !json_object_equal(known, label))
        return sg_table_lines_fail(lines, error, "class %d is called both \"%s\" and \"%s\"",
                                   (int)number, json_object_get_string(known),
                                   json_object_get_string(label));
    if (known || !json_object_array_put_idx(survey->labels, (size_t)number, json_object_get(label)))
        return SG_OK;
    json_object_put(label);
    return sg_no_memory(error);
}

/* Sinks that share a file each write a line for every frame. */
static bool is_from_another_sink(const Survey *survey, const json_object *record)
{
    json_object *frame = member(record, "frame");
    return frame && json_object_equal(frame, member(survey->last, "frame")) &&
           !json_object_equal(member(record, "sink"), member(survey->last, "sink"));
}

static SgStatus survey_rows(Survey *survey, const SgTableLines *lines, SgError *error)
{
    const size_t count = json_object_array_length(lines->rows);
    for (size_t i = 0; i < count; i++) {
        const json_object *row = json_object_array_get_idx(lines->rows, i);
        for (uint32_t column = 0; column < survey->n_columns; column++)
            survey->misfits[column] |=
                ~fits(member(row, survey->columns[column].name), survey->columns[column].name);
        SG_TRY(note_label(survey, lines, row, error));
    }
    survey->most_rows = count > survey->most_rows ? count : survey->most_rows;
    return SG_OK;
}

static SgStatus survey_lines(Survey *survey, SgTableLines *lines, bool skip_damage, SgError *error)
{
    for (SgStatus status; (status = sg_table_lines_next(lines, error)) != SG_END;) {
        if (!status && is_from_another_sink(survey, lines->record))
            return sg_table_lines_fail(lines, error,
                                       "several sinks wrote to this file; keep the lines of one");
        if (!status && !survey->model && json_object_array_length(lines->rows))
            SG_TRY(name_columns(survey, lines, error));
        if (!status)
            status = check_columns(
                lines, &(SgRowType){ survey->columns, survey->n_columns, .bytes = 0 }, error);
        if (status == SG_ERROR_FILE && skip_damage)
            continue;
        SG_TRY(status);
        SG_TRY(survey_rows(survey, lines, error));
        json_object_put(survey->last);
        survey->last = json_object_get(lines->record);
    }
    return survey->last ? SG_OK
                        : sg_error_set(error, SG_ERROR_FILE, "%s: there are no tables in this file",
                                       lines->path);
}

static SgRowType lay_out(Survey *survey)
{
    /* A file in which nothing was found does not tell its columns, so it gets those of tracks. */
    static const char *const usual[] = { "x", "y", "width", "height", "score", "class", "id" };
    for (int i = 0; i < SG_COUNT(usual) && !survey->model; i++) {
        survey->misfits[i] = i < 5 ? FITS_BOOL | FITS_INT32 : FITS_BOOL;
        survey->columns[survey->n_columns++].name = usual[i];
    }
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < survey->n_columns; i++) {
        SgColumn *column = &survey->columns[i];
        const unsigned fitting = ~survey->misfits[i];
        column->type = fitting & FITS_BOOL    ? SG_COLUMN_BOOL
                       : fitting & FITS_INT32 ? SG_COLUMN_INT32
                       : fitting & FITS_FLOAT ? SG_COLUMN_FLOAT
                                              : SG_COLUMN_DOUBLE;
        const uint32_t size = sg_column_info(column->type)->bytes;
        column->offset = (bytes + size - 1) / size * size;
        bytes = column->offset + size;
    }
    return (SgRowType){ survey->columns, survey->n_columns, .bytes = (bytes + 7) / 8 * 8 };
}

static SgStatus make_shape(SgTableFile *file, Survey *survey, SgError *error)
{
    const size_t n_labels = json_object_array_length(survey->labels);
    const char **labels = malloc((n_labels + 1) * sizeof(*labels));
    if (!labels)
        return sg_no_memory(error);
    for (size_t i = 0; i < n_labels; i++) {
        json_object *label = json_object_array_get_idx(survey->labels, i);
        labels[i] = label ? json_object_get_string(label) : "";
    }
    const SgRowType row = lay_out(survey);
    file->shape =
        (SgShape){ .format = SG_FORMAT_TABLE, .height = sg_max((int)survey->most_rows, 1) };
    const SgStatus status =
        sg_row_type_make(&file->shape.row, &row, (SgStrings){ labels, (int)n_labels }, error);
    free(labels);
    return status == SG_ERROR_USAGE
               ? sg_error_set(
                     error, SG_ERROR_FILE,
                     "%s: the rows have labels, so every \"class\" has to be a whole number",
                     file->lines.path)
               : status;
}

SgStatus sg_table_file_open(SgTableFile *file, const char *path, bool skip_damage, SgError *error)
{
    SG_TRY(sg_table_lines_open(&file->lines, path, error));
    Survey survey = { .labels = json_object_new_array() };
    SgStatus status = survey.labels ? survey_lines(&survey, &file->lines, skip_damage, error)
                                    : sg_no_memory(error);
    if (!status)
        status = make_shape(file, &survey, error);
    file->is_numbered = member(survey.last, "frame");
    json_object_put(survey.model);
    json_object_put(survey.last);
    json_object_put(survey.labels);
    sg_table_lines_rewind(&file->lines);
    return status;
}

void sg_table_file_close(SgTableFile *file)
{
    sg_table_lines_close(&file->lines);
}

void sg_table_file_rewind(SgTableFile *file)
{
    sg_table_lines_rewind(&file->lines);
    file->next_frame = 0;
}

/* Where the numbers go back, as after a restart, the frames follow on. */
static void keep_number(SgTableFile *file, SgArrival *arrival)
{
    json_object *frame = member(file->lines.record, "frame");
    arrival->keeps_time = is_whole(frame, 1e15) && json_object_get_int64(frame) >= 0;
    const int64_t number = arrival->keeps_time ? json_object_get_int64(frame) : file->next_frame;
    arrival->unused_numbers = number > file->next_frame ? number - file->next_frame : 0;
    file->next_frame = number + 1;
}

SgStatus sg_table_file_next(SgTableFile *file, SgArrival *arrival, SgError *error)
{
    SgTableLines *lines = &file->lines;
    SG_TRY(sg_table_lines_next(lines, error));
    SG_TRY(check_columns(lines, file->shape.row, error));
    if (json_object_array_length(lines->rows) > (size_t)file->shape.height)
        return sg_table_lines_fail(lines, error, "the file has changed since the run began");
    json_object *time = member(lines->record, "time"), *name = member(lines->record, "name");
    snprintf(file->name, sizeof(file->name), "%s",
             json_object_is_type(name, json_type_string) ? json_object_get_string(name) : "");
    arrival->loan.name = file->name;
    arrival->has_time = time;
    arrival->time = json_object_get_double(time);
    keep_number(file, arrival);
    return SG_OK;
}

static SgCell cell_of(const json_object *value)
{
    return (SgCell){ .number = value ? json_object_get_double(value) : (double)NAN };
}

void sg_table_file_read(const SgTableFile *file, const SgView *into)
{
    const SgRowType *type = file->shape.row;
    const uint32_t count = (uint32_t)json_object_array_length(file->lines.rows);
    for (uint32_t i = 0; i < count; i++) {
        const json_object *cells = json_object_array_get_idx(file->lines.rows, i);
        uint8_t *row = memset(sg_table_row(into, i), 0, type->bytes);
        for (const SgColumn *each = type->columns; each < type->columns + type->n_columns; each++)
            sg_cell_write(each, row, cell_of(member(cells, each->name)));
    }
    sg_table_finish(into, count, json_object_get_boolean(member(file->lines.record, "overflow")));
}

static void release(void *opaque)
{
    SgBuffer *buffer = opaque;
    sg_buffer_unref(&buffer);
}

SgStatus sg_table_file_lend(SgTableFile *file, SgNode *node, SgArrival *arrival, SgError *error)
{
    SgBuffer *buffer;
    SG_TRY(sg_table_file_next(file, arrival, error));
    SG_TRY(sg_node_allocate(node, &file->shape, &buffer, error));
    const SgStatus status = sg_buffer_view_host(buffer, &arrival->loan.view, error);
    if (status) {
        release(buffer);
        return status;
    }
    sg_table_file_read(file, &arrival->loan.view);
    arrival->loan.release = release;
    arrival->loan.opaque = buffer;
    return SG_OK;
}
