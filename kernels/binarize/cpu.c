/* The mask of gray16. */
#include "kernels/binarize/binarize.h"

void SG_THIS_VERSION(sg_binarize16_rows)(const void *opaque, SgRange range)
{
    const SgBinarize args = *(const SgBinarize *)opaque;
    const uint8_t above = args.invert ? 0 : 255;
    for (int y = range.first; y < range.end; y++) {
        const uint16_t *pixels = (const uint16_t *)sg_plane_row(args.image, y);
        uint8_t *restrict mask = sg_plane_row(args.mask, y);
        for (int x = 0; x < args.image.width; x++)
            mask[x] = pixels[x] > args.level ? above : (uint8_t)~above;
    }
}
