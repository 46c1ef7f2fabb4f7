#include "nodes/codecs/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodes/codecs/codecs.h"
#include "nodes/support/file_error.h"

SgStatus sg_reader_fail(const SgReader *reader, const char *why)
{
    sg_error_set(reader->error, SG_ERROR_FILE, "%s", why);
    return SG_ERROR_FILE;
}

void sg_stored_set_colour(SgStored *stored, bool has_alpha, SgBackground background)
{
    stored->format = has_alpha && !background ? SG_FORMAT_RGBA : SG_FORMAT_RGB;
    stored->alpha = has_alpha && background ? SG_ALPHA_STRAIGHT : SG_ALPHA_NONE;
}

static SgShape upright_shape(const SgStored *stored)
{
    const bool turned = stored->orientation > 4;
    const int64_t width = turned ? stored->height : stored->width;
    const int64_t height = turned ? stored->width : stored->height;
    return (SgShape){ .format = stored->format,
                      .width = (int)(width < INT32_MAX ? width : INT32_MAX),
                      .height = (int)(height < INT32_MAX ? height : INT32_MAX),
                      .flags = stored->density.per_inch ? SG_SHAPE_DPI : 0,
                      .x_density = turned ? stored->density.y : stored->density.x,
                      .y_density = turned ? stored->density.x : stored->density.y };
}

/* Whether the codec's rows need more work before they are the picture. */
static bool needs_finishing(const SgStored *stored)
{
    return stored->orientation > 1 || stored->alpha;
}

SgStatus sg_reader_header(SgReader *reader, SgStored stored)
{
    if (stored.orientation < 1 || stored.orientation > 8)
        stored.orientation = 1;
    reader->stored = stored;
    const SgShape shape = reader->facts->shape = upright_shape(&stored);
    if (sg_shape_check(&shape, reader->error))
        return reader->error->status = SG_ERROR_FILE;
    if (!reader->into)
        return SG_END;
    const SgShape *expected = &reader->into->shape;
    if (expected->format != shape.format || expected->width != shape.width ||
        expected->height != shape.height)
        return sg_reader_fail(reader, "the file changed while it was being read");

    const SgFormatInfo *format = sg_format_info(stored.format);
    const int samples = format->n_channels + (stored.alpha != SG_ALPHA_NONE);
    reader->row_bytes = (size_t)(stored.width * samples * format->sample_bytes);
    reader->pixels = sg_plane_of(reader->into);
    if (needs_finishing(&stored))
        reader->pixels =
            (SgPlane){ malloc(reader->row_bytes * (size_t)stored.height),
                       (ptrdiff_t)reader->row_bytes, (int)stored.width, (int)stored.height };
    return reader->pixels.data ? SG_OK : sg_no_memory(reader->error);
}

void sg_reader_pass_over(SgReader *reader, int64_t count, const char *kind)
{
    if (count > 0) {
        reader->facts->passed_over += count;
        reader->facts->passed_over_kind = kind;
    }
}

SgStatus sg_reader_ends_at(SgReader *reader, uint64_t end)
{
    if (end >= reader->file_bytes || fseeko(reader->file, (off_t)end, SEEK_SET))
        return SG_END;
    for (int byte; (byte = getc_unlocked(reader->file)) != EOF && strchr(" \t\r\n", byte);)
        end++;
    const SgCodec *next = sg_codec_at(fileno(reader->file), end);
    if (next == sg_codec_at(fileno(reader->file), 0))
        reader->facts->next_page = end;
    else if (next)
        sg_reader_pass_over(reader, 1, "appended in another format");
    return SG_END;
}

static unsigned over_background(unsigned value, unsigned opacity, unsigned full,
                                const SgReader *reader)
{
    const uint64_t behind = reader->background == SG_BACKGROUND_WHITE ? full : 0;
    const uint64_t weight = reader->stored.alpha == SG_ALPHA_PREMULTIPLIED ? full : opacity;
    const uint64_t mixed = (value * weight + behind * (full - opacity) + full / 2) / full;
    return mixed < full ? (unsigned)mixed : full;
}

/* Whether the samples, each weighed by its pixel's opacity, are more than half bright. */
static bool is_bright(const SgReader *reader)
{
    const SgFormatInfo *format = sg_format_info(reader->stored.format);
    const size_t bytes = (size_t)format->sample_bytes, channels = (size_t)format->n_channels;
    uint64_t light = 0, most = 0;
    for (int y = 0; y < reader->pixels.height; y++) {
        /* The high byte of a little-endian sample is its last. */
        const uint8_t *sample = sg_plane_row(reader->pixels, y) + bytes - 1;
        for (int x = 0; x < reader->pixels.width; x++, sample += bytes * (channels + 1)) {
            const uint64_t opacity = sample[bytes * channels],
                           weight =
                               reader->stored.alpha == SG_ALPHA_PREMULTIPLIED ? UINT8_MAX : opacity;
            for (size_t i = 0; i < channels; i++)
                light += sample[bytes * i] * weight, most += UINT8_MAX * opacity;
        }
    }
    return 2 * light > most;
}

/* Leaves each row without its alpha samples. */
static void lay_on_background(SgReader *reader)
{
    if (reader->background == SG_BACKGROUND_CONTRASTING)
        reader->background = is_bright(reader) ? SG_BACKGROUND_BLACK : SG_BACKGROUND_WHITE;
    const int width = reader->pixels.width;
    const int channels = sg_format_info(reader->stored.format)->n_channels;
    for (int y = 0; y < reader->pixels.height; y++) {
        uint8_t *to = sg_plane_row(reader->pixels, y);
        if (reader->stored.format == SG_FORMAT_GRAY16) {
            uint16_t *row = (uint16_t *)to;
            for (int x = 0; x < width; x++)
                row[x] = (uint16_t)over_background(row[2 * x], row[2 * x + 1], UINT16_MAX, reader);
            continue;
        }
        const uint8_t *from = to;
        for (int x = 0; x < width; x++, from += channels + 1) {
            const unsigned opacity = from[channels];
            for (int i = 0; i < channels; i++)
                *to++ = (uint8_t)over_background(from[i], opacity, UINT8_MAX, reader);
        }
    }
}

static void copy_upright(const SgReader *reader)
{
    const SgPlane from = reader->pixels, to = sg_plane_of(reader->into);
    const SgFormatInfo *format = sg_format_info(reader->stored.format);
    const size_t pixel_bytes = (size_t)format->n_channels * (size_t)format->sample_bytes;
    const int orientation = reader->stored.orientation;
    const bool transposed = orientation > 4;
    const bool from_right = orientation % 4 == (transposed ? 0 : 2) || orientation % 4 == 3;
    const bool from_bottom = orientation % 4 == (transposed ? 2 : 0) || orientation % 4 == 3;
    const int run = transposed || from_right ? 1 : to.width; /* pixels that stay together */
    for (int y = 0; y < to.height; y++) {
        for (int x = 0; x < to.width; x += run) {
            const int column = transposed ? y : x, row = transposed ? x : y;
            memcpy(sg_plane_row(to, y) + (size_t)x * pixel_bytes,
                   sg_plane_row(from, from_bottom ? from.height - 1 - row : row) +
                       (size_t)(from_right ? from.width - 1 - column : column) * pixel_bytes,
                   (size_t)run * pixel_bytes);
        }
    }
}

static SgStatus decode(SgReader *reader, const SgCodec *codec)
{
    if (!codec->read)
        return sg_codec_left_out(codec, reader->error);
    const SgStatus status = codec->read(reader);
    if (needs_finishing(&reader->stored) && reader->pixels.data) {
        if (!status && reader->stored.alpha)
            lay_on_background(reader);
        if (!status)
            copy_upright(reader);
        free(reader->pixels.data);
    }
    return status;
}

static SgStatus decode_file(SgReader *reader, bool as_tensor)
{
    struct stat info;
    if (fstat(fileno(reader->file), &info) || !S_ISREG(info.st_mode))
        return sg_reader_fail(reader, "not a regular file");
    reader->file_bytes = (uint64_t)info.st_size;
    const SgCodec *codec = sg_codec_at(fileno(reader->file), 0);
    if (!codec && !info.st_size)
        return sg_reader_fail(reader, "the file is empty");
    if (!codec)
        return sg_reader_fail(reader, as_tensor ? "not a .npy file"
                                                : "not a PNG, JPEG, TIFF, BMP, WebP, PNM or .npy "
                                                  "image; convert it to one of those");
    if (as_tensor && !codec->read_tensor)
        return sg_reader_fail(reader,
                              "a picture is not a tensor; put a tensor node after the source");
    return as_tensor ? codec->read_tensor(reader) : decode(reader, codec);
}

FILE *sg_page_open(const SgPage *page)
{
    if (page->jpeg)
        return fmemopen(page->jpeg, page->jpeg_bytes, "rb");
    const int descriptor = sg_open_for_reading(page->path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

SgStatus sg_image_file_read(SgPage page, SgImageFacts *facts, const SgView *into, SgError *error)
{
    *facts = (SgImageFacts){ .most_pages = INT_MAX };
    SgReader reader = { .file = sg_page_open(&page),
                        .page = page.place,
                        .background = page.background,
                        .facts = facts,
                        .into = into,
                        .error = error };
    if (!reader.file)
        return sg_file_error(page.path, "read", error);
    const SgStatus status =
        page.jpeg ? decode(&reader, sg_codec_named(".jpg")) : decode_file(&reader, page.as_tensor);
    fclose(reader.file);
    if (status < 0 && page.index)
        sg_error_prefix(error, into || facts->next_page ? "page %d" : "page %d, and any after it",
                        page.index + 1);
    return status < 0 ? sg_error_prefix(error, "%s", page.path) : SG_OK;
}
