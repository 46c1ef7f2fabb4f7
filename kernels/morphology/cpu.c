/* Down the columns it takes three steps a pixel at any size, by van Herk's method: a window is the
 * end of one block of `size` rows and the start of the next. Along a row, each step doubles the
 * width covered. */
#include "kernels/morphology/morphology.h"

/* The scratch's rows. Those from SUFFIXES on hold the extreme from a row to its block's end. */
enum {
    LINES = 0,
    PREFIXES = 2,
    SUFFIXES = 4,
};

SG_SPECIALISED void extreme16(uint16_t *restrict out, const uint16_t *a, const uint16_t *b,
                              int count, bool greatest)
{
    if (greatest)
        for (int x = 0; x < count; x++)
            out[x] = a[x] > b[x] ? a[x] : b[x];
    else
        for (int x = 0; x < count; x++)
            out[x] = a[x] < b[x] ? a[x] : b[x];
}

SG_SPECIALISED const uint8_t *extreme(uint8_t *restrict out, const uint8_t *a, const uint8_t *b,
                                      int bytes, const SgMorphology *args)
{
    if (args->sample == SG_SAMPLE_U16)
        extreme16((uint16_t *)out, (const uint16_t *)a, (const uint16_t *)b, bytes / 2,
                  args->dilate);
    else if (args->dilate)
        for (int x = 0; x < bytes; x++)
            out[x] = a[x] > b[x] ? a[x] : b[x];
    else
        for (int x = 0; x < bytes; x++)
            out[x] = a[x] < b[x] ? a[x] : b[x];
    return out;
}

/* One row of the result, from the two parts of its columns. */
static void finish_row(const SgMorphology *args, SgPlane work, int y, const uint8_t *upper,
                       const uint8_t *lower)
{
    const int size = args->size, pixel_bytes = args->pixel_bytes,
              bytes = args->image.width * pixel_bytes;
    const int before = size / 2 * pixel_bytes, after = (size - 1) * pixel_bytes - before;
    uint8_t *line = sg_plane_row(work, LINES), *other = sg_plane_row(work, LINES + 1);
    memset(line, args->dilate ? 0 : 255, (size_t)before);
    extreme(line + before, upper, lower, bytes, args);
    memset(line + before + bytes, args->dilate ? 0 : 255, (size_t)after);

    int covered = 1;
    for (; 2 * covered < size; covered *= 2) {
        const int needed = bytes + (size - 2 * covered) * pixel_bytes;
        uint8_t *done = other;
        extreme(done, line, line + covered * pixel_bytes, sg_div_up(needed, 32) * 32, args);
        other = line;
        line = done;
    }
    extreme(sg_plane_row(args->result, y), line, line + (size - covered) * pixel_bytes, bytes,
            args);
}

/* Rows outside the image repeat the edge, which changes neither a minimum nor a maximum. */
static const uint8_t *row_at(const SgMorphology *args, int y)
{
    return sg_border_row(args->image, y - args->size / 2, SG_BORDER_REPEAT);
}

void SG_THIS_VERSION(sg_morphology_rows)(const void *opaque, SgRange range)
{
    const SgMorphology *args = opaque;
    const int size = args->size, bytes = args->image.width * args->pixel_bytes;
    const SgPlane work = {
        .data = sg_range_scratch(
            range, sg_morphology_scratch_bytes(args->image.width, args->pixel_bytes, size)),
        .stride = (ptrdiff_t)sg_morphology_line_bytes(args->image.width, args->pixel_bytes, size),
    };
    for (int top = range.first; top < range.end; top += size) {
        const uint8_t *suffixes[SG_MORPHOLOGY_MAX_SIZE], *suffix = row_at(args, top + size - 1),
                                                         *prefix = NULL;
        for (int i = size - 1; i > 0; i--) {
            if (i < size - 1)
                suffix = extreme(sg_plane_row(work, SUFFIXES + i), row_at(args, top + i), suffix,
                                 bytes, args);
            suffixes[i] = suffix;
        }
        finish_row(args, work, top, row_at(args, top), suffix);
        for (int i = 1; i < size && top + i < range.end; i++) {
            const uint8_t *entering = row_at(args, top + size + i - 1);
            prefix = prefix ? extreme(sg_plane_row(work, PREFIXES + i % 2), prefix, entering, bytes,
                                      args)
                            : entering;
            finish_row(args, work, top + i, suffixes[i], prefix);
        }
    }
}
