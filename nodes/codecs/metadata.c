#include "nodes/codecs/metadata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if SG_HAVE_EXIF
#include <libexif/exif-data.h>
#endif

enum {
    UNIT_INCH = 2,
    UNIT_CENTIMETRE = 3,
};

/* A file that counts whole pixels to the metre holds 300 dpi as 299.9994. */
static float to_inches(double density, double units_per_inch)
{
    const double dpi = density * units_per_inch;
    const bool rounded =
        units_per_inch != 1 && dpi > 1 && fabs(dpi - round(dpi)) < SG_METRES_PER_INCH;
    return (float)(rounded ? round(dpi) : dpi);
}

static bool is_sensible(double density)
{
    return density > 1e-6 && density < 1e12;
}

SgDensity sg_density_of(double x, double y, double units_per_inch)
{
    if (!is_sensible(x) || !is_sensible(y) || (units_per_inch == 0 && x == y))
        return (SgDensity){ 0 };
    if (units_per_inch == 0)
        return (SgDensity){ (float)x, (float)y, false };
    return (SgDensity){ to_inches(x, units_per_inch), to_inches(y, units_per_inch), true };
}

SgDensity sg_density_of_tiff(double x, double y, unsigned unit)
{
    return sg_density_of(x, y,
                         unit == UNIT_CENTIMETRE ? SG_CENTIMETRES_PER_INCH : unit == UNIT_INCH);
}

#if SG_HAVE_EXIF

static double number_of(ExifData *data, ExifTag tag, double otherwise)
{
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], tag);
    const ExifByteOrder order = exif_data_get_byte_order(data);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        return exif_get_short(entry->data, order);
    if (!entry || entry->format != EXIF_FORMAT_RATIONAL || entry->size < 8)
        return otherwise;
    const ExifRational ratio = exif_get_rational(entry->data, order);
    return ratio.denominator ? (double)ratio.numerator / ratio.denominator : otherwise;
}

static void read_tags(SgStored *stored, ExifData *data)
{
    stored->orientation = (int)fmin(number_of(data, EXIF_TAG_ORIENTATION, 1), UINT16_MAX);
    const SgDensity density = sg_density_of_tiff(
        number_of(data, EXIF_TAG_X_RESOLUTION, 0), number_of(data, EXIF_TAG_Y_RESOLUTION, 0),
        (unsigned)number_of(data, EXIF_TAG_RESOLUTION_UNIT, UNIT_INCH));
    if (density.x > 0 && !stored->density.per_inch)
        stored->density = density;
}

SgStatus sg_exif_read(SgStored *stored, const uint8_t *exif, size_t bytes, SgError *error)
{
    static const char preamble[6] = "Exif\0";
    const size_t added = bytes >= 4 && !memcmp(exif, preamble, 4) ? 0 : sizeof(preamble);
    uint8_t *block = malloc(sizeof(preamble) + bytes);
    ExifData *data = block ? exif_data_new() : NULL;
    if (data) {
        memcpy(block, preamble, sizeof(preamble));
        memcpy(block + added, exif, bytes);
        /* Otherwise libexif makes up 72 dpi for a file that states none. */
        exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(data, block, (unsigned)(added + bytes));
        read_tags(stored, data);
        exif_data_unref(data);
    }
    free(block);
    return data ? SG_OK : sg_no_memory(error);
}

#endif
