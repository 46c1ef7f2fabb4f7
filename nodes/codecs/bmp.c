/* BMP, decoded by stb_image. That trusts its input, and takes a short file's missing pixels for
 * black. So the sizes are checked here, and it gets a copy with one kind of header, a full palette
 * and no gaps. */
#include "nodes/codecs/codecs.h"

#if SG_HAVE_BMP
#include <stdlib.h>

/* It declares the functions of the other formats too. */
#pragma GCC diagnostic ignored "-Wunused-function"
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_SIMD
#include <stb_image.h>

#include "nodes/codecs/metadata.h"

enum {
    FILE_HEADER_BYTES = 14,
    OLDEST_INFO_BYTES = 40,
    INFO_BYTES_WITH_ALPHA = 56,
    UNCOMPRESSED = 0,
    BIT_FIELDS = 3,
};

/* BITMAPFILEHEADER and BITMAPV4HEADER, with the palette. */
typedef struct __attribute__((packed)) Header {
    uint8_t unused[10];
    uint32_t pixels_at, info_bytes;
    int32_t width, height; /* the height is negative if the top row comes first */
    uint16_t planes, bits;
    uint32_t compression, pixel_bytes;
    int32_t x_per_metre, y_per_metre;
    uint32_t colours_used, colours_important, colour_masks[3], alpha_mask;
    uint8_t colour_space[52];
    uint8_t palette[256][4];
} Header;

static SgStatus cut_short(const SgReader *reader)
{
    return sg_reader_fail(reader, "bad BMP data: the file is cut short");
}

static bool read_at(const SgReader *reader, void *to, uint64_t offset, size_t bytes)
{
    return !fseeko(reader->file, (off_t)(reader->page + offset), SEEK_SET) &&
           fread(to, 1, bytes, reader->file) == bytes;
}

static SgStatus read_header(const SgReader *reader, Header *header)
{
    *header = (Header){ 0 };
    if (!read_at(reader, header, 0, FILE_HEADER_BYTES + OLDEST_INFO_BYTES))
        return cut_short(reader);
    if (header->info_bytes < OLDEST_INFO_BYTES ||
        (header->compression != UNCOMPRESSED && header->compression != BIT_FIELDS))
        return sg_reader_fail(reader, "this BMP is compressed, or from OS/2; save it as an "
                                      "uncompressed Windows BMP, or as PNG");
    const uint64_t palette_at = (uint64_t)FILE_HEADER_BYTES + header->info_bytes;
    if (header->pixels_at < palette_at || header->width < 0 || !header->bits || header->bits > 32 ||
        (header->bits > 8 && header->bits % 8))
        return sg_reader_fail(reader, "bad BMP header");
    const size_t masks = header->info_bytes < INFO_BYTES_WITH_ALPHA ? 3 : 4;
    if (header->compression == BIT_FIELDS &&
        !read_at(reader, header, 0, offsetof(Header, colour_masks) + 4 * masks))
        return cut_short(reader);
    const uint64_t room = (header->pixels_at - palette_at) / 4;
    const uint64_t colours = header->bits > 8 ? 0 : 1U << header->bits;
    if (colours && !room)
        return sg_reader_fail(reader, "bad BMP data: it has no palette");
    return read_at(reader, header->palette, palette_at, 4 * (colours < room ? colours : room))
               ? SG_OK
               : cut_short(reader);
}

/* BMP has no other way to hold a gray picture than a palette of grays. */
static bool is_gray(const Header *header)
{
    for (int i = 0; i < SG_COUNT(header->palette); i++)
        if (memcmp(header->palette[i], header->palette[i] + 1, 2) != 0)
            return false;
    return header->bits <= 8;
}

static SgStatus decode(SgReader *reader, Header header, size_t pixel_bytes)
{
    const size_t header_bytes = header.bits <= 8 ? sizeof(header) : offsetof(Header, palette);
    const uint32_t pixels_at = header.pixels_at;
    if (header_bytes + pixel_bytes > INT_MAX)
        return sg_reader_fail(reader, "a BMP of over 2 GiB is too large; save it as TIFF");
    uint8_t *copy = malloc(header_bytes + pixel_bytes);
    if (!copy)
        return sg_no_memory(reader->error);
    header.pixels_at = (uint32_t)header_bytes;
    header.info_bytes = offsetof(Header, palette) - FILE_HEADER_BYTES;
    memcpy(copy, &header, header_bytes);
    const bool whole = read_at(reader, copy + header_bytes, pixels_at, pixel_bytes);
    int width, height;
    uint8_t *pixels =
        whole ? stbi_load_from_memory(copy, (int)(header_bytes + pixel_bytes), &width, &height,
                                      NULL, (int)reader->row_bytes / reader->pixels.width)
              : NULL;
    free(copy);
    if (!pixels)
        return whole ? sg_error_set(reader->error, SG_ERROR_FILE, "cannot decode the BMP: %s",
                                    stbi_failure_reason())
                     : cut_short(reader);
    for (int y = 0; y < reader->pixels.height; y++)
        memcpy(sg_plane_row(reader->pixels, y), pixels + (size_t)y * reader->row_bytes,
               reader->row_bytes);
    stbi_image_free(pixels);
    return SG_OK;
}

static SgStatus read_bmp(SgReader *reader)
{
    Header header;
    SG_TRY(read_header(reader, &header));
    SgStored stored = {
        .width = header.width,
        .height = llabs(header.height),
        .density = sg_density_of(header.x_per_metre, header.y_per_metre, SG_METRES_PER_INCH),
    };
    sg_stored_set_colour(&stored, header.alpha_mask && header.bits > 8, reader->background);
    if (is_gray(&header))
        stored.format = SG_FORMAT_GRAY8;
    const SgStatus status = sg_reader_header(reader, stored);
    if (status < 0)
        return status;
    const uint64_t pixel_bytes =
        (uint64_t)((stored.width * header.bits + 31) / 32 * 4 * stored.height);
    const uint64_t end = reader->page + header.pixels_at + pixel_bytes;
    if (end > reader->file_bytes)
        return cut_short(reader);
    return status ? sg_reader_ends_at(reader, end) : decode(reader, header, pixel_bytes);
}
#endif

/* Text can start with "BM" too, but has no zeros where a BMP has its header's length. */
static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "BM") && start[14] && SG_HAS(start, 15, "\0\0\0");
}

const SgCodec sg_codec_bmp = {
    .title = "BMP",
    .extensions = { ".bmp" },
    .is_start = is_start,
#if SG_HAVE_BMP
    .read = read_bmp,
#endif
};
