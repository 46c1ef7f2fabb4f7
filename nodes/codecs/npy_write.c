#include <stdlib.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/picture.h"
#include "nodes/support/utf8.h"

/* NumPy wants the data to start at a multiple of 64 bytes. */
static void write_header(FILE *file, const char *type, const char *shape)
{
    char text[2200];
    const int length = snprintf(
        text, sizeof(text), "{'descr': %s, 'fortran_order': False, 'shape': (%s), }", type, shape);
    const int padded = sg_div_up(10 + length + 1, 64) * 64 - 10;
    fprintf(file, "\x93NUMPY\x01%c%c%c%-*s\n", 0, padded & 255, padded >> 8, padded - 1, text);
}

static SgStatus write_image(FILE *file, const SgView *value, SgError *error)
{
    SgPicture picture;
    SG_TRY(sg_picture_begin(&picture, value, SG_ARRAY_FORMATS, error));
    const int sample_bytes = picture.sample_bytes;
    char shape[64];
    const int used =
        snprintf(shape, sizeof(shape), "%d, %d", value->shape.height, value->shape.width);
    if (picture.channels > 1)
        snprintf(shape + used, sizeof(shape) - (size_t)used, ", %d", picture.channels);
    write_header(file, sample_bytes == 1 ? "'|u1'" : sample_bytes == 2 ? "'<u2'" : "'<f4'", shape);
    for (int y = 0; y < value->shape.height; y++)
        fwrite(sg_picture_row(&picture, y), 1, picture.row_bytes, file);
    free(picture.spare);
    return SG_OK;
}

/* Reads a character that is well formed, and moves past it. */
static uint32_t take_code_point(const uint8_t **text)
{
    const size_t length = sg_utf8_length(*text);
    const uint32_t point = sg_utf8_code_point(*text, length);
    *text += length;
    return point;
}

/* Adds a name as the inside of a Python string, in ASCII. Returns false if it is empty or is not
 * UTF-8. */
static bool add_name(char *to, size_t size, size_t *used, const char *name)
{
    for (const uint8_t *c = (const uint8_t *)name; *c && *used < size;) {
        if (!sg_utf8_length(c))
            return false;
        const uint32_t point = take_code_point(&c);
        const bool plain = point >= ' ' && point <= '~' && point != '\'' && point != '\\';
        *used += (size_t)(plain ? snprintf(to + *used, size - *used, "%c", (char)point)
                                : snprintf(to + *used, size - *used, "\\U%08x", point));
    }
    return *name;
}

static const char field_letters[] = {
    [SG_CELL_WHOLE] = 'i', [SG_CELL_REAL] = 'f', [SG_CELL_TRUTH] = 'b', [SG_CELL_TEXT] = 'U'
};

/* In bytes, or for text in characters, of which each byte may be one. */
static uint32_t field_size(const SgColumn *column)
{
    return column->type == SG_COLUMN_BOOL ? 1 : sg_column_bytes(column);
}

static void write_field(FILE *file, const SgColumn *column, const uint8_t *row)
{
    const SgCell cell = sg_cell_read(column, row);
    if (!cell.text) {
        fwrite(row + column->offset, field_size(column), 1, file);
        return;
    }
    char text[SG_MAX_TEXT_BYTES + 1];
    const uint8_t *next = (const uint8_t *)sg_utf8_mend(text, cell);
    for (uint32_t i = 0; i < field_size(column); i++)
        fwrite(&(uint32_t){ *next ? take_code_point(&next) : 0 }, sizeof(uint32_t), 1, file);
}

/* A structured array, with a field for each column. */
static SgStatus write_rows(FILE *file, const SgView *value, SgError *error)
{
    const SgRows rows = sg_view_rows(value);
    const SgColumn *first = rows.type->columns, *end = first + rows.type->n_columns;
    char type[2048] = "[('", shape[16] = "";
    size_t used = strlen(type);
    for (const SgColumn *column = first; column < end && used < sizeof(type); column++) {
        if (!add_name(type, sizeof(type), &used, column->name))
            return sg_error_set(error, SG_ERROR_FILE,
                                "in .npy, each column needs a name in UTF-8; use .csv");
        const char letter = field_letters[sg_column_info(column->type)->kind];
        if (used < sizeof(type))
            used += (size_t)snprintf(type + used, sizeof(type) - used, "', '%c%c%u')%s",
                                     letter == 'b' ? '|' : '<', letter, field_size(column),
                                     column + 1 < end ? ", ('" : "]");
    }
    if (used >= sizeof(type))
        return sg_error_set(error, SG_ERROR_FILE, "too many columns for .npy; use .csv");
    if (value->shape.format == SG_FORMAT_TABLE)
        snprintf(shape, sizeof(shape), "%u,", rows.count);
    write_header(file, type, shape);
    for (size_t row = 0; row < rows.count; row++)
        for (const SgColumn *column = first; column < end; column++)
            write_field(file, column, rows.data + row * rows.type->bytes);
    return SG_OK;
}

static void write_tensor(FILE *file, const SgView *value)
{
    const SgTensorType *tensor = sg_tensor_type(&value->shape);
    const SgItemInfo *item = sg_item_info(tensor->item);
    char type[16], shape[16 * SG_MAX_RANK] = "";
    /* NumPy's letter for each kind of number is the first of our name for it. */
    snprintf(type, sizeof(type), "'%c%c%d'", item->bytes > 1 ? '<' : '|', *item->name, item->bytes);
    for (int i = 0, used = 0; i < tensor->rank; i++)
        used += snprintf(shape + used, sizeof(shape) - (size_t)used, "%d, ", (int)tensor->dims[i]);
    write_header(file, type, shape);
    fwrite(value->data[0], 1, sg_shape_bytes(&value->shape), file);
}

SgStatus sg_npy_write(FILE *file, const SgView *value, SgError *error)
{
    if (SG_FORMAT_BIT(value->shape.format) & SG_ANY_IMAGE)
        return write_image(file, value, error);
    if (value->shape.format == SG_FORMAT_TENSOR) {
        write_tensor(file, value);
        return SG_OK;
    }
    if (value->shape.row)
        return write_rows(file, value, error);
    const bool scalar = value->shape.format == SG_FORMAT_SCALAR;
    char levels[16];
    snprintf(levels, sizeof(levels), "%d,", sg_histogram_levels(&value->shape));
    write_header(file, scalar ? "'<i4'" : "'<u4'", scalar ? "" : levels);
    fwrite(value->data[0], 1, sg_shape_bytes(&value->shape), file);
    return SG_OK;
}
