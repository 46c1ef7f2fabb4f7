/* Gray, palette and RGB samples are read as they are stored. libtiff's RGBA interface, which would
 * narrow 16 bits and multiply by alpha, serves only the other colour spaces. */
#include "nodes/codecs/codecs.h"

#if SG_HAVE_TIFF
#include <stdlib.h>

#include "nodes/codecs/metadata.h"
#include "nodes/codecs/samples.h"
#include "nodes/codecs/tiff_pages.h"

enum {
    PHOTOMETRIC_LINEAR_RAW = 34892 /* from DNG; libtiff has no name for it */
};

typedef struct Layout {
    uint32_t width, height, chunk_width, chunk_height; /* a chunk is a strip or a tile */
    uint16_t bits, samples, photometric, planar, sample_format, orientation;
    uint16_t *palette[3];
    SgStored stored;
    int channels; /* the samples of each pixel that are read, with any alpha */
    int unread;   /* those that are not, and are not alpha */
    bool plain, as_floats;
} Layout;

/* Only the first of the extra samples is taken for alpha. */
static SgAlpha alpha_of(TIFF *tiff)
{
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return !count                               ? SG_ALPHA_NONE
           : kinds[0] == EXTRASAMPLE_ASSOCALPHA ? SG_ALPHA_PREMULTIPLIED
           : kinds[0] == EXTRASAMPLE_UNASSALPHA ? SG_ALPHA_STRAIGHT
                                                : SG_ALPHA_NONE;
}

static void choose_format(TIFF *tiff, Layout *layout, SgBackground background)
{
    const bool gray = layout->photometric <= PHOTOMETRIC_MINISBLACK;
    const bool rgb = layout->photometric == PHOTOMETRIC_RGB && layout->samples >= 3;
    const bool indexed = layout->photometric == PHOTOMETRIC_PALETTE &&
                         TIFFGetField(tiff, TIFFTAG_COLORMAP, &layout->palette[0],
                                      &layout->palette[1], &layout->palette[2]);
    SgStored *stored = &layout->stored;
    layout->as_floats = layout->sample_format == SAMPLEFORMAT_IEEEFP ||
                        layout->sample_format == SAMPLEFORMAT_INT || layout->bits > 16;
    layout->plain = gray || rgb || (indexed && !layout->as_floats);
    if (!layout->plain) {
        stored->format = SG_FORMAT_RGB;
        return;
    }
    layout->channels = rgb ? 3 : 1;
    const SgAlpha alpha = layout->samples > layout->channels ? alpha_of(tiff) : SG_ALPHA_NONE;
    if (layout->as_floats) {
        stored->format = gray ? SG_FORMAT_F32 : SG_FORMAT_F32X3;
    } else {
        stored->alpha = background ? alpha : SG_ALPHA_NONE;
        stored->format = gray ? (layout->bits > 8 ? SG_FORMAT_GRAY16 : SG_FORMAT_GRAY8)
                         : rgb && layout->samples > 3 && !stored->alpha ? SG_FORMAT_RGBA
                                                                        : SG_FORMAT_RGB;
        layout->channels += stored->alpha || stored->format == SG_FORMAT_RGBA;
    }
    layout->unread = layout->samples - sg_max(layout->channels, (rgb ? 3 : 1) + !!alpha);
}

static bool has_readable_samples(const Layout *layout)
{
    if (!layout->as_floats)
        return layout->bits;
    return layout->plain && layout->sample_format <= SAMPLEFORMAT_IEEEFP &&
           (layout->bits == 16 || layout->bits == 32 || layout->bits == 64 ||
            (layout->bits == 8 && layout->sample_format == SAMPLEFORMAT_INT));
}

static SgDensity density_of(TIFF *tiff)
{
    float x = 0, y = 0;
    uint16_t unit = RESUNIT_INCH;
    TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &x);
    TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &y);
    TIFFGetField(tiff, TIFFTAG_RESOLUTIONUNIT, &unit);
    return sg_density_of_tiff((double)x, (double)y, unit);
}

static Layout read_layout(TIFF *tiff, SgBackground background)
{
    Layout layout = { .photometric = PHOTOMETRIC_MINISBLACK };
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &layout.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &layout.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &layout.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &layout.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &layout.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &layout.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &layout.sample_format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &layout.orientation);
    layout.chunk_width = layout.width;
    if (TIFFIsTiled(tiff))
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &layout.chunk_width);
    TIFFGetFieldDefaulted(tiff, TIFFIsTiled(tiff) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                          &layout.chunk_height);
    layout.stored = (SgStored){ .width = layout.width,
                                .height = layout.height,
                                .orientation = layout.orientation,
                                .density = density_of(tiff) };
    choose_format(tiff, &layout, background);
    return layout;
}

static unsigned sample_at(const uint8_t *row, size_t index, unsigned bits)
{
    if (bits == 8 || bits == 16)
        return bits == 8 ? row[index] : ((const uint16_t *)row)[index];
    unsigned sample = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        sample = sample << 1 | ((unsigned)row[bit / 8] >> (7 - bit % 8) & 1U);
    return sample;
}

static void put_sample(const Layout *layout, uint8_t *pixel, int channel, unsigned sample)
{
    const unsigned full = (1U << layout->bits) - 1;
    if (layout->photometric == PHOTOMETRIC_MINISWHITE && !channel)
        sample = full - sample;
    if (layout->palette[0] && !channel)
        for (int i = 0; i < 3; i++)
            pixel[i] = (uint8_t)(layout->palette[i][sample] >> 8);
    else if (layout->stored.format == SG_FORMAT_GRAY16)
        ((uint16_t *)pixel)[channel] = (uint16_t)(channel ? sample * UINT16_MAX / full : sample);
    else
        pixel[layout->palette[0] ? 3 : channel] =
            (uint8_t)(layout->bits >= 8 ? sample >> (layout->bits - 8) : sample * 255 / full);
}

static float float_at(const Layout *layout, const uint8_t *row, size_t index)
{
    const size_t bytes = layout->bits / 8U;
    return sg_number_to_float(row + index * bytes,
                              layout->sample_format == SAMPLEFORMAT_IEEEFP ? SG_NUMBER_FLOAT
                              : layout->sample_format == SAMPLEFORMAT_INT  ? SG_NUMBER_SIGNED
                                                                           : SG_NUMBER_UNSIGNED,
                              bytes);
}

/* `plane` is the one channel that the row holds, or -1 if it holds them all. */
static void put_row(const Layout *layout, uint8_t *to, size_t pixel_bytes, const uint8_t *from,
                    size_t count, int plane)
{
    const size_t samples = plane < 0 ? layout->samples : 1;
    if (plane < 0 && samples * layout->bits == 8 * pixel_bytes && !layout->palette[0] &&
        (!layout->as_floats || layout->sample_format == SAMPLEFORMAT_IEEEFP) &&
        layout->photometric != PHOTOMETRIC_MINISWHITE && layout->samples == layout->channels) {
        memcpy(to, from, count * pixel_bytes);
        return;
    }
    for (size_t x = 0; x < count; x++, to += pixel_bytes) {
        for (int channel = sg_max(plane, 0); channel < (plane < 0 ? layout->channels : plane + 1);
             channel++) {
            const size_t index = x * samples + (plane < 0 ? (size_t)channel : 0);
            if (layout->as_floats)
                ((float *)to)[channel] = float_at(layout, from, index);
            else
                put_sample(layout, to, channel, sample_at(from, index, layout->bits));
        }
    }
}

static bool read_chunk(SgReader *reader, TIFF *tiff, const Layout *layout, uint8_t *chunk,
                       uint32_t x, uint32_t y, int plane)
{
    const bool tiled = TIFFIsTiled(tiff);
    const uint16_t sample = (uint16_t)sg_max(plane, 0);
    const tmsize_t stride = tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
    const tmsize_t got =
        tiled ? TIFFReadTile(tiff, chunk, x, y, 0, sample)
              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, sample), chunk, -1);
    const uint32_t rows =
        layout->height - y < layout->chunk_height ? layout->height - y : layout->chunk_height;
    const uint32_t columns =
        layout->width - x < layout->chunk_width ? layout->width - x : layout->chunk_width;
    const size_t pixel_bytes = reader->row_bytes / layout->width;
    if (got < rows * stride)
        return false;
    for (uint32_t row = 0; row < rows; row++)
        put_row(layout, sg_plane_row(reader->pixels, (int)(y + row)) + x * pixel_bytes, pixel_bytes,
                chunk + row * stride, columns, plane);
    return true;
}

static SgStatus read_plain(SgReader *reader, SgTiff *tiff, const Layout *layout)
{
    const tmsize_t chunk_bytes =
        TIFFIsTiled(tiff->tiff) ? TIFFTileSize(tiff->tiff) : TIFFStripSize(tiff->tiff);
    /* A tile may overhang a small image, but not by gigabytes. */
    const size_t most = 8 * reader->row_bytes * layout->height + ((size_t)256 << 20);
    if (chunk_bytes <= 0 || (size_t)chunk_bytes > most || !layout->chunk_width ||
        !layout->chunk_height)
        return sg_tiff_fail(tiff, reader->error);
    uint8_t *chunk = malloc((size_t)chunk_bytes);
    if (!chunk)
        return sg_no_memory(reader->error);
    const bool separate = layout->planar == PLANARCONFIG_SEPARATE;
    bool sound = true;
    for (int plane = separate ? 0 : -1; plane < (separate ? layout->channels : 0); plane++)
        for (uint64_t y = 0; y < layout->height && sound; y += layout->chunk_height)
            for (uint64_t x = 0; x < layout->width && sound; x += layout->chunk_width)
                sound =
                    read_chunk(reader, tiff->tiff, layout, chunk, (uint32_t)x, (uint32_t)y, plane);
    free(chunk);
    return sound && !tiff->complaint[0] ? SG_OK : sg_tiff_fail(tiff, reader->error);
}

static SgStatus read_converted(SgReader *reader, SgTiff *tiff, const Layout *layout)
{
    uint32_t *raster = malloc(sizeof(*raster) * layout->width * layout->height);
    if (!raster)
        return sg_no_memory(reader->error);
    /* Asking for the file's own orientation gives the rows as they are stored. */
    const bool sound = TIFFReadRGBAImageOriented(tiff->tiff, layout->width, layout->height, raster,
                                                 layout->orientation, 1);
    const uint32_t *pixel = raster;
    for (int y = 0; sound && y < reader->pixels.height; y++) {
        uint8_t *to = sg_plane_row(reader->pixels, y);
        for (uint32_t x = 0; x < layout->width; x++, to += 3)
            memcpy(to, pixel++, 3);
    }
    free(raster);
    return sound && !tiff->complaint[0] ? SG_OK : sg_tiff_fail(tiff, reader->error);
}

static SgStatus read_page(SgReader *reader, SgTiff *tiff)
{
    const Layout layout = read_layout(tiff->tiff, reader->background);
    if (layout.photometric == PHOTOMETRIC_CFA || layout.photometric == PHOTOMETRIC_LINEAR_RAW)
        return sg_reader_fail(reader, "this is a camera's raw file; develop it to TIFF or PNG");
    if (!has_readable_samples(&layout))
        return sg_reader_fail(reader, "this TIFF has an unusual kind of sample; save it as gray or "
                                      "RGB, with real numbers of 8, 16, 32 or 64 bits");
    sg_reader_pass_over(reader, layout.unread, "stored as extra channels");
    const SgStatus status = sg_reader_header(reader, layout.stored);
    if (status)
        return status == SG_END ? sg_tiff_find_next_page(tiff, reader) : status;
    tiff->complaint[0] = '\0';
    return layout.plain ? read_plain(reader, tiff, &layout) : read_converted(reader, tiff, &layout);
}

static SgStatus read_tiff(SgReader *reader)
{
    SgTiff tiff;
    SG_TRY(sg_tiff_open_page(&tiff, reader));
    const SgStatus status = read_page(reader, &tiff);
    TIFFClose(tiff.tiff);
    return status;
}
#endif

static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "II*\0") || SG_HAS(start, 0, "MM\0*") || SG_HAS(start, 0, "II+\0") ||
           SG_HAS(start, 0, "MM\0+");
}

const SgCodec sg_codec_tiff = {
    .title = "TIFF",
    .extensions = { ".tif", ".tiff" },
    .is_start = is_start,
    .formats = SG_ANY_IMAGE,
    .keeps_alpha = true,
#if SG_HAVE_TIFF
    .read = read_tiff,
    .write = sg_tiff_write,
    .write_bilevel = sg_tiff_write_bilevel,
#endif
};
