/* NumPy arrays as pictures. An array may be a stack of them, and a file may hold several arrays. */
#include "nodes/codecs/codecs.h"

#include <stdlib.h>

#include "nodes/codecs/npy.h"
#include "nodes/codecs/samples.h"

enum {
    MOST_CHANNELS = 4,
    OFFSET_BITS = 40, /* a page's place is its array's offset, and above that its index there */
};

typedef struct Layout {
    bool stacked;
    size_t pictures, height, width, channels;
} Layout;

/* The axes are (N, H, W, C), where N and C may be left out. Of three, a short last one is C. */
static Layout layout_of(const SgNpyHeader *header)
{
    const size_t *length = header->shape;
    if (header->axes == 1)
        return (Layout){ false, 1, 1, length[0], 1 };
    const bool stacked = header->axes == 4 || (header->axes == 3 && length[2] > MOST_CHANNELS);
    return (Layout){ stacked, stacked ? length[0] : 1, length[stacked], length[stacked + 1],
                     header->axes - stacked == 3 ? length[stacked + 2] : 1 };
}

/* Leaves the format as none if the array is not an image. */
static void choose_format(SgStored *stored, const SgNpyHeader *header, size_t channels,
                          SgBackground background)
{
    const bool bytes = !strcmp(header->type, "u1"), words = !strcmp(header->type, "u2");
    if (bytes && (channels == 3 || channels == 4))
        sg_stored_set_colour(stored, channels == 4, background);
    else if (bytes || !strcmp(header->type, "b1"))
        stored->format = channels == 1 ? SG_FORMAT_GRAY8 : SG_FORMAT_NONE;
    else if (words && channels == 1)
        stored->format = SG_FORMAT_GRAY16;
    else if (header->type[0] != 'b' && strcmp(header->type, "f1") != 0)
        stored->format = channels == 1   ? SG_FORMAT_F32
                         : channels == 3 ? SG_FORMAT_F32X3
                                         : SG_FORMAT_NONE;
}

/* Narrows the header to one picture of a stack, and moves to its first item. */
static bool seek_picture(FILE *file, SgNpyHeader *header, size_t index)
{
    const size_t pictures = header->shape[0];
    header->axes--;
    memmove(header->shape, header->shape + 1, sizeof(*header->shape) * (size_t)header->axes);
    header->items /= pictures;
    header->gap = header->fortran_order ? (pictures - 1) * header->item_bytes : 0;
    const size_t items_before = header->fortran_order ? index : index * header->items;
    return !fseeko(file, (off_t)(items_before * header->item_bytes), SEEK_CUR);
}

static SgStatus read_as_floats(SgReader *reader, const SgNpyHeader *header, size_t row_items)
{
    uint8_t *items = malloc(header->items * header->item_bytes);
    if (!items)
        return sg_no_memory(reader->error);
    const SgStatus status = sg_npy_read_items(reader->file, header, (SgPlane){ .data = items },
                                              header->items, reader->error);
    const uint8_t *item = items;
    for (int y = 0; !status && y < reader->pixels.height; y++) {
        float *row = (float *)sg_plane_row(reader->pixels, y);
        for (size_t i = 0; i < row_items; i++, item += header->item_bytes)
            row[i] = sg_number_to_float(item, (SgNumberKind)header->type[0], header->item_bytes);
    }
    free(items);
    return status;
}

static SgStatus read_pixels(SgReader *reader, const SgNpyHeader *header, size_t row_items)
{
    if (sg_format_info(reader->stored.format)->sample_type == SG_SAMPLE_TYPE_F32 &&
        strcmp(header->type, "f4") != 0)
        return read_as_floats(reader, header, row_items);
    SG_TRY(sg_npy_read_items(reader->file, header, reader->pixels, row_items, reader->error));
    for (int y = 0; header->type[0] == 'b' && y < reader->pixels.height; y++) {
        uint8_t *mask = sg_plane_row(reader->pixels, y);
        for (size_t x = 0; x < row_items; x++)
            mask[x] = mask[x] ? 255 : 0;
    }
    return SG_OK;
}

static SgStatus read_npy(SgReader *reader)
{
    const uint64_t one_picture = UINT64_C(1) << OFFSET_BITS, index = reader->page / one_picture;
    SgNpyHeader header;
    if (fseeko(reader->file, (off_t)(reader->page % one_picture), SEEK_SET))
        return sg_reader_fail(reader, "the file changed while it was being read");
    SG_TRY(sg_npy_read_header(reader->file, &header, reader->error));
    const Layout layout = layout_of(&header);
    SgStored stored = { .width = (int64_t)layout.width, .height = (int64_t)layout.height };
    if (header.axes >= 1 && header.axes <= 4 && index < layout.pictures &&
        layout.pictures <= UINT64_MAX / one_picture)
        choose_format(&stored, &header, layout.channels, reader->background);
    if (!stored.format)
        return sg_error_set(reader->error, SG_ERROR_FILE,
                            "an array of %s is not an image; use (H, W), (H, W, 3) or uint8 "
                            "(H, W, 4), or a stack of those with its index first; or, for a "
                            "tensor, set array to tensor",
                            header.description);

    const SgStatus status = sg_reader_header(reader, stored);
    if (status == SG_END && index + 1 == layout.pictures)
        return sg_reader_ends_at(reader,
                                 (uint64_t)ftello(reader->file) + header.items * header.item_bytes);
    if (status == SG_END)
        reader->facts->next_page = reader->page + one_picture;
    SG_TRY(status);
    if (layout.stacked && !seek_picture(reader->file, &header, index))
        return sg_reader_fail(reader, "the file changed while it was being read");
    return read_pixels(reader, &header, layout.width * layout.channels);
}

static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "\x93NUMPY");
}

const SgCodec sg_codec_npy = {
    .title = ".npy",
    .extensions = { ".npy" },
    .is_start = is_start,
    .read = read_npy,
    .read_tensor = sg_npy_read_tensor,
    .formats = SG_ANY_FORMAT,
    .keeps_alpha = true,
    .write = sg_npy_write,
};
