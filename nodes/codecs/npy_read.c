#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "nodes/codecs/npy.h"

static SgStatus damaged(SgError *error, const char *how)
{
    sg_error_set(error, SG_ERROR_FILE, "bad .npy data: %s", how);
    return SG_ERROR_FILE;
}

/* The text after a key of the header's dictionary, or "". */
static const char *value_of(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static SgStatus parse_type(const char *text, SgNpyHeader *header, SgError *error)
{
    static const char kinds[] = "uifb";
    static const char *const names[] = { "uint", "int", "float", "bool" };
    const char *kind = *text && strchr("<>|=", text[0]) && text[1] ? strchr(kinds, text[1]) : NULL;
    if (!kind || !text[2] || !strchr("1248", text[2]) || (text[3] != '\'' && text[3] != '"'))
        return damaged(error, "it does not hold plain numbers");
    header->big_endian = text[0] == '>';
    header->item_bytes = (size_t)(text[2] - '0');
    snprintf(header->type, sizeof(header->type), "%.2s", text + 1);
    snprintf(header->description, sizeof(header->description), "%s%.0zu (", names[kind - kinds],
             *kind == 'b' ? 0 : 8 * header->item_bytes);
    return SG_OK;
}

static SgStatus parse_shape(const char *text, SgNpyHeader *header, SgError *error)
{
    header->items = 1;
    if (*text++ != '(')
        return damaged(error, "its header has no shape");
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        char *end;
        const size_t length = strtoull(text, &end, 10), used = strlen(header->description);
        if (end == text || header->axes == SG_NPY_MAX_AXES || length > INT32_MAX ||
            __builtin_mul_overflow(header->items, length, &header->items))
            return damaged(error, "its shape is malformed or too large");
        snprintf(header->description + used, sizeof(header->description) - used, "%s%zu",
                 header->axes ? ", " : "", length);
        header->shape[header->axes++] = length;
        text = end;
    }
    memcpy(header->description + strlen(header->description), ")", sizeof(")"));
    return SG_OK;
}

SgStatus sg_npy_read_header(FILE *file, SgNpyHeader *header, SgError *error)
{
    *header = (SgNpyHeader){ 0 };
    uint8_t start[8];
    uint32_t length = 0;
    char text[4096] = "";
    if (fread(start, sizeof(start), 1, file) != 1 || memcmp(start, "\x93NUMPY", 6) != 0)
        return damaged(error, "it is not a NumPy array; write it with numpy.save()");
    if (fread(&length, start[6] == 1 ? 2 : 4, 1, file) != 1 || length >= sizeof(text) ||
        fread(text, 1, length, file) != length)
        return damaged(error, "its header is cut short or too long");
    header->fortran_order = *value_of(text, "fortran_order") == 'T';
    SG_TRY(parse_type(value_of(text, "descr"), header, error));
    SG_TRY(parse_shape(value_of(text, "shape"), header, error));
    struct stat info;
    if (fstat(fileno(file), &info) ||
        (size_t)(info.st_size - ftello(file)) / header->item_bytes < header->items)
        return damaged(error, "the file is cut short");
    return SG_OK;
}

/* The place in C order of the item that Fortran order stores at `stored`. */
static size_t c_index(const SgNpyHeader *header, size_t stored)
{
    size_t index = 0;
    for (int axis = 0; axis < header->axes; axis++) {
        index = index * header->shape[axis] + stored % header->shape[axis];
        stored /= header->shape[axis];
    }
    return index;
}

SgStatus sg_npy_read_items(FILE *file, const SgNpyHeader *header, SgPlane to, size_t row_items,
                           SgError *error)
{
    const size_t bytes = header->item_bytes, run = header->fortran_order ? 1 : row_items;
    for (size_t stored = 0; stored < header->items; stored += run) {
        const size_t index = header->fortran_order ? c_index(header, stored) : stored;
        uint8_t *items = sg_plane_row(to, (int)(index / row_items)) + index % row_items * bytes;
        if (fread(items, bytes, run, file) != run ||
            (header->gap && fseeko(file, (off_t)header->gap, SEEK_CUR)))
            return damaged(error, "the file is cut short");
        for (size_t i = 0; header->big_endian && i < run * bytes; i++) {
            const size_t mirrored = i ^ (bytes - 1);
            const uint8_t byte = items[i];
            if (i < mirrored) {
                items[i] = items[mirrored];
                items[mirrored] = byte;
            }
        }
    }
    return SG_OK;
}
