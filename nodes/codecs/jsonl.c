#include <errno.h>
#include <json.h>
#include <math.h>

#include "nodes/codecs/records.h"
#include "nodes/support/time_text.h"
#include "nodes/support/utf8.h"

void sg_recorder_release(SgRecorder *recorder)
{
    json_object_put(recorder->json);
    json_object_put(recorder->spare_rows);
    *recorder = (SgRecorder){ 0 };
}

static json_object *make(json_type type)
{
    switch (type) {
    case json_type_boolean:
        return json_object_new_boolean(0);
    case json_type_double:
        return json_object_new_double(0);
    case json_type_object:
        return json_object_new_object();
    case json_type_array:
        return json_object_new_array();
    case json_type_string:
        return json_object_new_string("");
    default:
        return json_object_new_int64(0);
    }
}

static int put(json_object *parent, const char *key, json_object *child)
{
    return json_object_object_add_ex(parent, key, child, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

/* Returns the member that an earlier record left, or else a new one. It is NULL when memory runs
 * out, which json-c's setters then report. */
static json_object *member(json_object *parent, const char *key, json_type type)
{
    json_object *child = json_object_object_get(parent, key);
    if (child || !parent)
        return child;
    child = make(type);
    if (child && !put(parent, key, child))
        return child;
    json_object_put(child);
    return NULL;
}

static bool append(json_object *array, json_object *item)
{
    if (array && item && !json_object_array_add(array, item))
        return true;
    json_object_put(item);
    return false;
}

static json_object *element(json_object *array, size_t index, json_type type)
{
    if (!array || (index == json_object_array_length(array) && !append(array, make(type))))
        return NULL;
    return json_object_array_get_idx(array, index);
}

static bool set_real(json_object *parent, const char *key, double value, bool single)
{
    static char float_digits[] = "%.9g";
    if (!isfinite(value))
        return parent && !put(parent, key, NULL);
    json_object *number = member(parent, key, json_type_double);
    if (number && single)
        json_object_set_serializer(number, json_object_double_to_json_string, float_digits, NULL);
    return json_object_set_double(number, value);
}

/* JSON is UTF-8 and a file name or a label need not be. A stray byte becomes "?". */
static bool set_text(json_object *object, const char *key, const char *bytes)
{
    char text[512];
    snprintf(text, sizeof(text), "%s", bytes);
    for (size_t i = 0; text[i];) {
        const size_t length = sg_utf8_length((const uint8_t *)text + i);
        if (!length)
            text[i] = '?';
        i += length;
    }
    return json_object_set_string(member(object, key, json_type_string), text);
}

static bool set_cell(json_object *object, const SgColumn *column, SgCell cell)
{
    const SgColumnInfo *info = sg_column_info(column->type);
    if (info->kind == SG_CELL_REAL)
        return set_real(object, column->name, cell.number, info->bytes == sizeof(float));
    if (info->kind == SG_CELL_TRUTH)
        return json_object_set_boolean(member(object, column->name, json_type_boolean),
                                       cell.number != 0);
    return json_object_set_int(member(object, column->name, json_type_int), (int)cell.number);
}

static bool set_row(json_object *object, SgRows rows, size_t row, bool labelled)
{
    const uint8_t *cells = rows.data + row * rows.type->bytes;
    bool sound = true;
    for (const SgColumn *column = rows.type->columns;
         column < rows.type->columns + rows.type->n_columns; column++)
        sound &= set_cell(object, column, sg_cell_read(column, cells));
    return sound && (!labelled || set_text(object, "label", sg_row_label(rows.type, cells)));
}

static bool set_table(SgRecorder *recorder, SgRows rows)
{
    json_object *list = member(recorder->json, "rows", json_type_array);
    bool sound = list;
    if (sound && json_object_array_length(list))
        json_object_array_del_idx(list, 0, json_object_array_length(list));
    for (size_t row = 0; row < rows.count && sound; row++) {
        json_object *object = element(recorder->spare_rows, row, json_type_object);
        sound = object && set_row(object, rows, row, recorder->fields.label) &&
                append(list, json_object_get(object));
    }
    return sound && json_object_set_boolean(member(recorder->json, "overflow", json_type_boolean),
                                            rows.overflowed);
}

static bool set_bins(json_object *list, const uint32_t *bins)
{
    bool sound = true;
    for (size_t bin = 0; bin < 256 && sound; bin++)
        sound = json_object_set_int64(element(list, bin, json_type_int), bins[bin]);
    return sound;
}

static bool set_times(json_object *object, SgRecordFields fields, const SgRecord *record)
{
    static char microseconds[] = "%.6f";
    json_object *time = fields.time ? member(object, "time", json_type_double) : NULL;
    if (time)
        json_object_set_serializer(time, json_object_double_to_json_string, microseconds, NULL);
    return (!fields.time || json_object_set_double(time, record->time)) &&
           (!fields.utc || json_object_set_string(member(object, "utc", json_type_string),
                                                  sg_utc_text(record->utc, SG_UTC_EXTENDED).text));
}

static bool fill(SgRecorder *recorder, const SgRecord *record)
{
    json_object *json = recorder->json;
    if (!json_object_set_int64(member(json, "frame", json_type_int), record->frame) ||
        !json_object_set_string(member(json, "sink", json_type_string), record->sink) ||
        (recorder->fields.name && !set_text(json, "name", record->name)) ||
        !set_times(json, recorder->fields, record))
        return false;
    if (record->value->shape.format == SG_FORMAT_HISTOGRAM)
        return set_bins(member(json, "bins", json_type_array),
                        (const uint32_t *)record->value->data[0]);
    if (record->value->shape.format == SG_FORMAT_TABLE)
        return set_table(recorder, sg_view_rows(record->value));
    return set_row(json, sg_view_rows(record->value), 0, recorder->fields.label);
}

/* A table's columns are inside its rows, but a single row's lie among the record's fields. */
static SgStatus check_names(const SgShape *shape, SgError *error)
{
    for (uint32_t i = 0; shape->format == SG_FORMAT_RECORD && i < shape->row->n_columns; i++)
        if (sg_is_record_field(shape->row->columns[i].name))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the record's column \"%s\" would hide JSON's own field; use .csv",
                                shape->row->columns[i].name);
    return SG_OK;
}

static SgStatus write_record(SgRecorder *recorder, FILE *file, const SgRecord *record,
                             SgError *error)
{
    if (record->held_back)
        return SG_OK;
    const SgShape *shape = &record->value->shape;
    /* A table's columns are inside its rows, so their names are free out here. */
    const SgRecordFields fields =
        sg_record_fields(record, shape->format == SG_FORMAT_TABLE ? NULL : shape->row);
    if (!recorder->json || recorder->row != shape->row ||
        memcmp(&recorder->fields, &fields, sizeof(fields)) != 0) {
        SG_TRY(check_names(shape, error));
        sg_recorder_release(recorder);
        *recorder =
            (SgRecorder){ json_object_new_object(), json_object_new_array(), shape->row, fields };
    }
    /* json-c leaves out what it has no memory for, and only errno tells. */
    errno = 0;
    const char *text =
        fill(recorder, record)
            ? json_object_to_json_string_ext(recorder->json, JSON_C_TO_STRING_NOSLASHESCAPE)
            : NULL;
    if (!text || errno == ENOMEM)
        return sg_no_memory(error);
    fprintf(file, "%s\n", text);
    return SG_OK;
}

/* A power cut can leave zeros in place of the last bytes. */
static SgLastLine judge_last_line(SgLine line, SgLine header)
{
    (void)header;
    json_tokener *parser =
        (*line.text == '{' || !*line.text) && line.length <= INT32_MAX ? json_tokener_new() : NULL;
    if (!parser)
        return SG_LINE_FOREIGN;
    errno = 0;
    json_object *record = json_tokener_parse_ex(parser, line.text, (int)line.length);
    const bool ends_in_zeros = !line.text[line.length - 1];
    const SgLastLine state = errno == ENOMEM || (record && ends_in_zeros) ? SG_LINE_FOREIGN
                             : record                                     ? SG_LINE_WHOLE
                                                                          : SG_LINE_TORN;
    json_object_put(record);
    json_tokener_free(parser);
    return state;
}

const SgRecordFormat sg_jsonl_format = { NULL, write_record, judge_last_line };
