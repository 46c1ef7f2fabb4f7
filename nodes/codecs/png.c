#include "nodes/codecs/codecs.h"

#if SG_HAVE_PNG
#include <endian.h>
#include <png.h>
#include <unistd.h>

#include "nodes/codecs/metadata.h"

static void on_error(png_structp png, png_const_charp message)
{
    sg_error_set(png_get_error_ptr(png), SG_ERROR_FILE, "bad PNG data: %s",
                 strcmp(message, "Read Error") ? message : "the file is cut short");
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static SgStatus read_metadata(SgStored *stored, png_structp png, png_infop info, SgError *error)
{
    png_uint_32 x, y, bytes;
    int unit;
    if (png_get_pHYs(png, info, &x, &y, &unit))
        stored->density =
            sg_density_of(x, y, unit == PNG_RESOLUTION_METER ? SG_METRES_PER_INCH : 0);
    png_bytep exif;
    return png_get_eXIf_1(png, info, &bytes, &exif) ? sg_exif_read(stored, exif, bytes, error)
                                                    : SG_OK;
}

static void choose_format(SgStored *stored, png_structp png, png_infop info,
                          SgBackground background)
{
    const int type = png_get_color_type(png, info), depth = png_get_bit_depth(png, info);
    const bool has_alpha = type & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
    sg_stored_set_colour(stored, has_alpha, background);
    if (type == PNG_COLOR_TYPE_GRAY || (type == PNG_COLOR_TYPE_GRAY_ALPHA && background)) {
        stored->format = depth == 16 ? SG_FORMAT_GRAY16 : SG_FORMAT_GRAY8;
        (stored->alpha ? png_set_expand : png_set_expand_gray_1_2_4_to_8)(png);
        png_set_swap(png);
    } else {
        png_set_expand(png);
        png_set_strip_16(png);
        png_set_gray_to_rgb(png);
    }
}

/* libpng knows nothing of animation, and would have to decode the picture to find its end. */
static SgStatus look_for_more_pictures(SgReader *reader)
{
    struct {
        uint32_t bytes;
        char type[4];
    } chunk = { 0 };
    const uint64_t signature_bytes = 8, checksum_bytes = 4;
    uint64_t offset = reader->page + signature_bytes;
    for (bool past_first = false; memcmp(chunk.type, "IEND", 4) != 0;
         offset += sizeof(chunk) + be32toh(chunk.bytes) + checksum_bytes) {
        if (pread(fileno(reader->file), &chunk, sizeof(chunk), (off_t)offset) != sizeof(chunk))
            return SG_END;
        /* Each frame has one fcTL. The one that IDAT holds, if it is a frame, has it before. */
        if (!memcmp(chunk.type, "IDAT", 4))
            past_first = true;
        if (past_first && !memcmp(chunk.type, "fcTL", 4))
            sg_reader_pass_over(reader, 1, "after the first frame of an animation");
    }
    return sg_reader_ends_at(reader, offset);
}

static SgStatus decode(SgReader *reader, png_structp png, png_infop info)
{
    if (fseeko(reader->file, (off_t)reader->page, SEEK_SET))
        png_error(png, "Read Error");
    png_init_io(png, reader->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    SgStored stored = { .width = png_get_image_width(png, info),
                        .height = png_get_image_height(png, info) };
    choose_format(&stored, png, info, reader->background);
    SG_TRY(read_metadata(&stored, png, info, reader->error));
    SG_TRY(sg_reader_header(reader, stored));
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != reader->row_bytes)
        png_error(png, "unexpected row size");
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < reader->pixels.height; y++)
            png_read_row(png, sg_plane_row(reader->pixels, y), NULL);
    png_read_end(png, NULL);
    return SG_OK;
}

static SgStatus try_decode(SgReader *reader, png_structp png, png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return SG_ERROR_FILE;
    return decode(reader, png, info);
}

static SgStatus read_png(SgReader *reader)
{
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, reader->error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    const SgStatus status = info ? try_decode(reader, png, info) : sg_no_memory(reader->error);
    png_destroy_read_struct(&png, &info, NULL);
    return status == SG_END ? look_for_more_pictures(reader) : status;
}
#endif

static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "\x89PNG");
}

const SgCodec sg_codec_png = {
    .title = "PNG",
    .extensions = { ".png" },
    .is_start = is_start,
    .formats = SG_ANY_IMAGE,
    .keeps_alpha = true,
#if SG_HAVE_PNG
    .read = read_png,
    .write = sg_png_write,
    .write_bilevel = sg_png_write_bilevel,
#endif
};
