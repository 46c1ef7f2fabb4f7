/* PBM, PGM and PPM, in ASCII and in binary. */
#include "nodes/codecs/codecs.h"

#include <stdlib.h>

#include "nodes/codecs/picture.h"

typedef struct Header {
    bool ascii, bitmap;
    int channels;
    int64_t width, height, maxval;
} Header;

static bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* A comment counts as the line end that closes it. */
static int next_character(FILE *file)
{
    int c = getc_unlocked(file);
    if (c == '#')
        while (c != '\n' && c != '\r' && c != EOF)
            c = getc_unlocked(file);
    return c;
}

/* Reads a number and, unless `one_digit`, the character after it. Returns -1 if there is no number.
 */
static int64_t read_number(FILE *file, bool one_digit)
{
    int c;
    do
        c = next_character(file);
    while (is_space(c));
    int64_t number = -1;
    for (; c >= '0' && c <= '9' && number < INT32_MAX; c = next_character(file)) {
        number = (number < 0 ? 0 : number * 10) + c - '0';
        if (one_digit)
            return number;
    }
    return is_space(c) || c == EOF ? number : -1;
}

static int64_t read_sample(FILE *file, const Header *header, int x, int *bits)
{
    if (header->ascii)
        return read_number(file, header->bitmap);
    if (header->bitmap) {
        *bits = x % 8 ? *bits : getc_unlocked(file);
        return *bits < 0 ? -1 : *bits >> (7 - x % 8) & 1;
    }
    const int high = header->maxval > 255 ? getc_unlocked(file) : 0, low = getc_unlocked(file);
    return low < 0 || high < 0 ? -1 : high << 8 | low;
}

/* Gray of more than 8 bits is a measurement and keeps its values. All else is scaled to 0..255. */
static bool read_row(FILE *file, const Header *header, uint8_t *row)
{
    const int count = (int)header->width * header->channels;
    if (!header->ascii && header->maxval == 255)
        return fread(row, 1, (size_t)count, file) == (size_t)count;
    for (int x = 0, bits = 0; x < count; x++) {
        const int64_t sample = read_sample(file, header, x, &bits);
        if (sample < 0 || sample > header->maxval)
            return false;
        if (header->bitmap)
            row[x] = sample ? 0 : 255;
        else if (header->maxval <= 255)
            row[x] = (uint8_t)((sample * 255 + header->maxval / 2) / header->maxval);
        else if (header->channels == 3)
            row[x] = (uint8_t)(sample * 256 / (header->maxval + 1));
        else
            ((uint16_t *)row)[x] = (uint16_t)sample;
    }
    return true;
}

static int64_t binary_bytes(const Header *header)
{
    return header->height *
           (header->bitmap ? (header->width + 7) / 8
                           : header->width * header->channels * (header->maxval > 255 ? 2 : 1));
}

/* One character ends a binary header, but a Windows program may have written CR LF. The LF is a
 * pixel unless the file is long enough without it. */
static void skip_windows_line_end(FILE *file, const Header *header)
{
    const off_t start = ftello(file);
    char end[2] = "";
    const bool crlf = !fseeko(file, start - 1, SEEK_SET) && fread(end, 1, 2, file) == 2 &&
                      !memcmp(end, "\r\n", 2);
    const bool longer =
        crlf && !fseeko(file, 0, SEEK_END) && ftello(file) - start > binary_bytes(header);
    fseeko(file, start + longer, SEEK_SET);
}

static uint64_t end_of_samples(FILE *file, const Header *header)
{
    if (!header->ascii)
        return (uint64_t)(ftello(file) + binary_bytes(header));
    int c;
    do
        c = next_character(file);
    while (is_space(c) || (c >= '0' && c <= '9'));
    return (uint64_t)ftello(file) - (c != EOF);
}

static SgStatus read_pnm(SgReader *reader)
{
    FILE *file = reader->file;
    char magic[2] = "";
    const bool found = !fseeko(file, (off_t)reader->page, SEEK_SET) && fread(magic, 2, 1, file);
    const int kind = found ? magic[1] - '1' : 0;
    Header header = { .ascii = kind < 3,
                      .bitmap = kind % 3 == 0,
                      .channels = kind % 3 == 2 ? 3 : 1 };
    header.width = read_number(file, false);
    header.height = read_number(file, false);
    header.maxval = header.bitmap ? 1 : read_number(file, false);
    if (header.width < 0 || header.height < 0 || header.maxval < 1 || header.maxval > UINT16_MAX)
        return sg_reader_fail(reader, "bad PNM header");
    const SgFormat format = header.channels == 3  ? SG_FORMAT_RGB
                            : header.maxval > 255 ? SG_FORMAT_GRAY16
                                                  : SG_FORMAT_GRAY8;
    const SgStatus status = sg_reader_header(
        reader, (SgStored){ .format = format, .width = header.width, .height = header.height });
    if (status < 0)
        return status;
    if (!header.ascii)
        skip_windows_line_end(file, &header);
    if (status == SG_END)
        return sg_reader_ends_at(reader, end_of_samples(file, &header));
    for (int y = 0; y < reader->pixels.height; y++)
        if (!read_row(file, &header, sg_plane_row(reader->pixels, y)))
            return sg_error_set(reader->error, SG_ERROR_FILE, "bad PNM data: row %d %s", y,
                                feof(file) ? "is cut short"
                                           : "has a sample that is not from 0 to maxval");
    return SG_OK;
}

static SgStatus write_pnm(FILE *file, const SgView *value, uint64_t formats, SgError *error)
{
    SgPicture picture;
    SG_TRY(sg_picture_begin(&picture, value, formats, error));
    const bool wide = picture.sample_bytes == 2;
    fprintf(file, "P%d\n%d %d\n%d\n", picture.channels == 3 ? 6 : 5, value->shape.width,
            value->shape.height, wide ? UINT16_MAX : UINT8_MAX);
    for (int y = 0; y < value->shape.height; y++) {
        const uint8_t *row = sg_picture_row(&picture, y);
        for (size_t i = 0; wide && i < picture.row_bytes; i++)
            picture.spare[i] = row[i ^ 1];
        fwrite(wide ? picture.spare : row, 1, picture.row_bytes, file);
    }
    free(picture.spare);
    return SG_OK;
}

static SgStatus write_pgm(FILE *file, const SgView *value, SgError *error)
{
    return write_pnm(file, value, FORMAT(GRAY8) | FORMAT(GRAY16), error);
}

static SgStatus write_ppm(FILE *file, const SgView *value, SgError *error)
{
    return write_pnm(file, value, FORMAT(RGB), error);
}

/* Text can start with "P1 " too, but seldom goes on with a number or a comment. */
static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    const char *after = start + 2 + strspn(start + 2, " \t\r\n");
    return start[0] == 'P' && start[1] >= '1' && start[1] <= '6' &&
           (after > start + 2 || *after == '#') && strchr("#0123456789", *after);
}

const SgCodec sg_codec_pnm = {
    .title = "PNM", .extensions = { ".pnm", ".pbm" }, .is_start = is_start, .read = read_pnm
};
const SgCodec sg_codec_pgm = { .title = "PGM",
                               .extensions = { ".pgm" },
                               .is_start = is_start,
                               .read = read_pnm,
                               .formats = SG_ANY_IMAGE,
                               .write = write_pgm };
const SgCodec sg_codec_ppm = { .title = "PPM",
                               .extensions = { ".ppm" },
                               .is_start = is_start,
                               .read = read_pnm,
                               .formats = SG_ANY_IMAGE,
                               .write = write_ppm };
