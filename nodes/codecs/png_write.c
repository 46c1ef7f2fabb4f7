#include <png.h>
#include <stdlib.h>
#include <zlib.h>

#include "nodes/codecs/codecs.h"
#include "nodes/codecs/density.h"
#include "nodes/codecs/picture.h"

static const double INCHES_PER_METRE = 1 / 0.0254;

static void on_error(png_structp png, png_const_charp message)
{
    sg_error_set(png_get_error_ptr(png), SG_ERROR_FILE, "cannot encode a PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static void encode(FILE *file, const SgPicture *picture, bool bilevel, png_structp png,
                   png_infop info)
{
    const SgShape *shape = &picture->view->shape;
    const int type = picture->channels == 1   ? PNG_COLOR_TYPE_GRAY
                     : picture->channels == 3 ? PNG_COLOR_TYPE_RGB
                                              : PNG_COLOR_TYPE_RGBA;
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 bilevel ? 1 : 8 * picture->sample_bytes, type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    const SgWholeDensity density = sg_whole_density(shape, INCHES_PER_METRE, PNG_UINT_31_MAX);
    if (density.x)
        png_set_pHYs(png, info, density.x, density.y,
                     density.has_unit ? PNG_RESOLUTION_METER : PNG_RESOLUTION_UNKNOWN);
    /* Several times faster than libpng's defaults, and as small on masks. */
    png_set_filter(png, 0, PNG_FILTER_UP);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    png_write_info(png, info);
    png_set_swap(png);
    png_set_packing(png);
    for (int y = 0; y < shape->height; y++)
        png_write_row(png, sg_picture_row(picture, y));
    png_write_end(png, NULL);
}

static SgStatus try_encode(FILE *file, const SgPicture *picture, bool bilevel, png_structp png,
                           png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return SG_ERROR_FILE;
    encode(file, picture, bilevel, png, info);
    return SG_OK;
}

static SgStatus write_png(FILE *file, const SgView *value, bool bilevel, SgError *error)
{
    SgPicture picture;
    SG_TRY(sg_picture_begin(&picture, value,
                            FORMAT(GRAY8) | FORMAT(GRAY16) | FORMAT(RGB) | FORMAT(RGBA), error));
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    const SgStatus status =
        info ? try_encode(file, &picture, bilevel, png, info) : sg_no_memory(error);
    png_destroy_write_struct(&png, &info);
    free(picture.spare);
    return status;
}

SgStatus sg_png_write(FILE *file, const SgView *value, SgError *error)
{
    return write_png(file, value, false, error);
}

SgStatus sg_png_write_bilevel(FILE *file, const SgView *value, SgError *error)
{
    return write_png(file, value, true, error);
}
