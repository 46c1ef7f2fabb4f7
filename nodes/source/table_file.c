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

/* What the lines so far have shown. Unless it holds numbers, `label` counts as a text column until
 * the end shows whether it only names each row's class. */
typedef struct Survey {
    json_object *model; /* the first row, which names the columns */
    json_object *last;  /* the latest record */
    SgColumn columns[MOST_COLUMNS + 1];
    bool is_settled[MOST_COLUMNS + 1]; /* as text or as numbers */
    unsigned misfits[MOST_COLUMNS + 1];
    uint32_t n_columns;
    json_object *labels; /* by class, with NULL in the gaps */
    bool has_free_label; /* one that its row's class does not decide */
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

static bool is_text(const json_object *value)
{
    return json_object_is_type(value, json_type_string);
}

static bool is_label(const SgColumn *column)
{
    return column->type == SG_COLUMN_TEXT && !strcmp(column->name, "label");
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
    if (is_text(value))
        return 0;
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

static SgStatus check_row(const SgTableLines *lines, size_t index, const SgRowType *type,
                          SgError *error)
{
    const json_object *row = json_object_array_get_idx(lines->rows, index);
    json_object *value = NULL;
    int known = !sg_column_find(type, "label") && json_object_object_get_ex(row, "label", &value) &&
                (!value || is_text(value));
    for (const SgColumn *each = type->columns; each < type->columns + type->n_columns; each++) {
        const bool is_there = json_object_object_get_ex(row, each->name, &value);
        if (!is_there && !is_label(each))
            return sg_table_lines_fail(lines, error,
                                       "row %zu has no \"%s\", which the file's first row has",
                                       index + 1, each->name);
        if (value && is_text(value) != (each->type == SG_COLUMN_TEXT))
            return sg_table_lines_fail(
                lines, error, "\"%s\" of row %zu is not %s, as it is elsewhere in the file",
                each->name, index + 1, is_text(value) ? "a number" : "text");
        if ((uint32_t)json_object_get_string_len(value) > each->text_bytes)
            return sg_table_lines_fail(lines, error, "the file has changed since the run began");
        known += is_there;
    }
    if (known != json_object_object_length(row))
        return sg_table_lines_fail(lines, error,
                                   "row %zu has more columns than the file's first row", index + 1);
    return SG_OK;
}

static SgStatus check_columns(const SgTableLines *lines, const SgRowType *type, SgError *error)
{
    for (size_t i = 0; i < json_object_array_length(lines->rows); i++)
        SG_TRY(check_row(lines, i, type, error));
    return SG_OK;
}

static SgStatus name_columns(Survey *survey, const SgTableLines *lines, SgError *error)
{
    json_object *row = json_object_array_get_idx(lines->rows, 0), *label = NULL;
    const bool has_label = json_object_object_get_ex(row, "label", &label);
    const int count = json_object_object_length(row);
    if (count < 1 || count - has_label > MOST_COLUMNS)
        return sg_table_lines_fail(lines, error, "a row has %d columns, and may have 1 to %d",
                                   count, MOST_COLUMNS);
    survey->model = json_object_get(row);
    json_object_iter cell;
    json_object_object_foreachC (row, cell)
        survey->columns[survey->n_columns++].name = cell.key;
    if (!has_label)
        survey->columns[survey->n_columns++].name = "label";
    for (uint32_t i = 0; i < survey->n_columns && !label; i++) {
        survey->is_settled[i] = !strcmp(survey->columns[i].name, "label");
        survey->columns[i].type = survey->is_settled[i] ? SG_COLUMN_TEXT : SG_COLUMN_INT32;
    }
    return SG_OK;
}

/* A column's first value that is not null says whether it holds text. */
static void find_text(Survey *survey, const SgTableLines *lines)
{
    for (size_t row = 0; row < json_object_array_length(lines->rows); row++) {
        for (uint32_t i = 0; i < survey->n_columns; i++) {
            SgColumn *column = &survey->columns[i];
            const json_object *value =
                member(json_object_array_get_idx(lines->rows, row), column->name);
            if (!survey->is_settled[i] && is_text(value))
                column->type = SG_COLUMN_TEXT;
            survey->is_settled[i] |= value != NULL;
            column->text_bytes = (uint32_t)sg_max(sg_max(json_object_get_string_len(value), 1),
                                                  (int)column->text_bytes);
        }
    }
}

static SgStatus note_label(Survey *survey, const json_object *row, SgError *error)
{
    json_object *label = member(row, "label"), *kind = member(row, "class");
    if (!is_text(label))
        return SG_OK;
    const int64_t number = json_object_get_int64(kind);
    if (!is_whole(kind, MOST_LABELS - 1) || number < 0) {
        /* A sink writes "" for a class that has no label. */
        survey->has_free_label |=
            !is_whole(kind, -(double)INT32_MIN) || json_object_get_string_len(label);
        return SG_OK;
    }
    json_object *known = json_object_array_get_idx(survey->labels, (size_t)number);
    survey->has_free_label |= known && !json_object_equal(known, label);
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
        SG_TRY(note_label(survey, row, error));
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
        if (!status) {
            find_text(survey, lines);
            status = check_columns(
                lines, &(SgRowType){ .columns = survey->columns, .n_columns = survey->n_columns },
                error);
        }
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

static void choose_types(Survey *survey)
{
    /* A file in which nothing was found does not tell its columns, so it gets those of tracks. */
    static const char *const usual[] = { "x", "y", "width", "height", "score", "class", "id" };
    for (int i = 0; i < SG_COUNT(usual) && !survey->model; i++) {
        survey->misfits[i] = i < 5 ? FITS_BOOL | FITS_INT32 : FITS_BOOL;
        survey->columns[survey->n_columns++].name = usual[i];
    }
    for (uint32_t i = 0; i < survey->n_columns; i++) {
        const unsigned fitting = ~survey->misfits[i];
        if (survey->columns[i].type != SG_COLUMN_TEXT)
            survey->columns[i].type = fitting & FITS_BOOL    ? SG_COLUMN_BOOL
                                      : fitting & FITS_INT32 ? SG_COLUMN_INT32
                                      : fitting & FITS_FLOAT ? SG_COLUMN_FLOAT
                                                             : SG_COLUMN_DOUBLE;
    }
}

static SgRowType lay_out(Survey *survey, bool keeps_label)
{
    uint32_t bytes = 0, count = 0;
    for (uint32_t i = 0; i < survey->n_columns; i++) {
        SgColumn column = survey->columns[i];
        if (is_label(&column) && !keeps_label)
            continue;
        const uint32_t unit = sg_column_info(column.type)->bytes;
        column.offset = (bytes + unit - 1) / unit * unit;
        bytes = column.offset + sg_column_bytes(&column);
        survey->columns[count++] = column;
    }
    return (SgRowType){ survey->columns, count, .bytes = (bytes + 7) / 8 * 8 };
}

static SgStatus make_shape(SgTableFile *file, Survey *survey, SgError *error)
{
    choose_types(survey);
    size_t n_labels = json_object_array_length(survey->labels);
    const SgColumn *classes = sg_column_find(
        &(SgRowType){ .columns = survey->columns, .n_columns = survey->n_columns }, "class");
    const bool keeps_label = survey->has_free_label || survey->n_columns == 1 ||
                             (n_labels && classes->type != SG_COLUMN_INT32);
    while (n_labels && (keeps_label || !json_object_get_string_len(json_object_array_get_idx(
                                           survey->labels, n_labels - 1))))
        n_labels--;
    const char **labels = malloc((n_labels + 1) * sizeof(*labels));
    if (!labels)
        return sg_no_memory(error);
    for (size_t i = 0; i < n_labels; i++) {
        json_object *label = json_object_array_get_idx(survey->labels, i);
        labels[i] = label ? json_object_get_string(label) : "";
    }
    const SgRowType row = lay_out(survey, keeps_label);
    file->shape =
        (SgShape){ .format = SG_FORMAT_TABLE, .height = sg_max((int)survey->most_rows, 1) };
    const SgStatus status =
        sg_row_type_make(&file->shape.row, &row, (SgStrings){ labels, (int)n_labels }, error);
    free(labels);
    return status;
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

/* A null is NaN, or empty text. */
static SgCell cell_of(json_object *value)
{
    if (is_text(value))
        return (SgCell){ .text = json_object_get_string(value),
                         .length = (size_t)json_object_get_string_len(value) };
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
