#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/picture.h"
#include "nodes/codecs/tiff_stream.h"

static bool describe_samples(TIFF *tiff, const SgPicture *picture)
{
    const int bits = 8 * picture->sample_bytes;
    const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    return TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                        bits == 32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT) &&
           TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                        picture->channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB) &&
           TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW) &&
           TIFFSetField(tiff, TIFFTAG_PREDICTOR,
                        bits == 32 ? PREDICTOR_NONE : PREDICTOR_HORIZONTAL) &&
           TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 64) &&
           (picture->channels < 4 || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha));
}

/* Group 4, in one strip and with 0 for white, which a PDF can embed as it is. */
static bool describe_bilevel(TIFF *tiff, const SgShape *shape)
{
    return TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 1) &&
           TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE) &&
           TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4) &&
           TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, shape->height);
}

static bool describe_density(TIFF *tiff, const SgShape *shape)
{
    return !(shape->x_density > 0 && shape->y_density > 0) ||
           (TIFFSetField(tiff, TIFFTAG_XRESOLUTION, (double)shape->x_density) &&
            TIFFSetField(tiff, TIFFTAG_YRESOLUTION, (double)shape->y_density) &&
            TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT,
                         shape->flags & SG_SHAPE_DPI ? RESUNIT_INCH : RESUNIT_NONE));
}

static uint8_t *pack_row(const SgPicture *picture, int y)
{
    const uint8_t *row = sg_plane_row(sg_plane_of(picture->view), y);
    uint8_t *packed = memset(picture->spare, 0, picture->row_bytes);
    for (int x = 0; x < picture->view->shape.width; x++)
        packed[x / 8] |= (uint8_t)(row[x] ? 0 : 0x80 >> x % 8);
    return packed;
}

static bool encode(TIFF *tiff, const SgPicture *picture, bool bilevel)
{
    const SgShape *shape = &picture->view->shape;
    bool sound = TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape->width) &&
                 TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape->height) &&
                 TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, picture->channels) &&
                 TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
                 (bilevel ? describe_bilevel(tiff, shape) : describe_samples(tiff, picture)) &&
                 describe_density(tiff, shape);
    for (int y = 0; y < shape->height && sound; y++) {
        uint8_t *row = bilevel ? pack_row(picture, y) : sg_picture_copy_row(picture, y);
        sound = TIFFWriteScanline(tiff, row, (uint32_t)y, 0) == 1;
    }
    return sound && TIFFFlush(tiff);
}

static SgStatus write_seekable(FILE *file, const SgView *value, bool bilevel, SgError *error)
{
    SgPicture picture;
    SG_TRY(sg_picture_begin(&picture, value, SG_ARRAY_FORMATS, error));
    SgTiff tiff;
    SgStatus status = sg_tiff_open(&tiff, file, 0, "w", error);
    if (!status) {
        status = encode(tiff.tiff, &picture, bilevel) ? SG_OK : sg_tiff_fail(&tiff, error);
        TIFFClose(tiff.tiff);
    }
    free(picture.spare);
    return status;
}

static SgStatus no_spool(SgError *error)
{
    return sg_error_set(error, SG_ERROR_FILE, "cannot use a temporary file: %s", strerror(errno));
}

/* libtiff goes back to fill in the header, which a pipe does not allow. */
static SgStatus write_tiff(FILE *file, const SgView *value, bool bilevel, SgError *error)
{
    if (!ftello(file) && !(fcntl(fileno(file), F_GETFL) & O_APPEND))
        return write_seekable(file, value, bilevel, error);
    FILE *spool = tmpfile();
    if (!spool)
        return no_spool(error);
    SgStatus status = write_seekable(spool, value, bilevel, error);
    const bool rewound = !fseeko(spool, 0, SEEK_SET);
    char bytes[BUFSIZ];
    for (size_t count; !status && rewound && (count = fread(bytes, 1, sizeof(bytes), spool));)
        fwrite(bytes, 1, count, file);
    if (!rewound || ferror(spool))
        status = no_spool(error);
    fclose(spool);
    return status;
}

SgStatus sg_tiff_write(FILE *file, const SgView *value, SgError *error)
{
    return write_tiff(file, value, false, error);
}

SgStatus sg_tiff_write_bilevel(FILE *file, const SgView *value, SgError *error)
{
    return write_tiff(file, value, true, error);
}
