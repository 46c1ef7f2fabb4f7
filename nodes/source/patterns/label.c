/* A label on a carton, with an EAN-13 code. Numbers that start with 2 are a shop's own, and belong
 * to no product. */
#include "nodes/source/patterns/patterns.h"

/* Sizes are in modules, the width of the thinnest bar. */
enum {
    DIGIT_MODULES = 7,
    HALF_MODULES = 6 * DIGIT_MODULES,
    MODULES = 3 + HALF_MODULES + 5 + HALF_MODULES + 3,
    BAR_HEIGHT = 50,
    MARGIN = 12,
};

static const char NUMBER[] = "2001234567893";

/* Each digit's modules in the right half, from the highest bit. The left half inverts them, or
 * mirrors them at the places that stand for the first digit. */
static const uint8_t digit_bars[] = { 0x72, 0x66, 0x6c, 0x42, 0x5c, 0x4e, 0x50, 0x44, 0x48, 0x74 };
static const bool is_mirrored[] = { false, false, true, true, false, true };

static bool is_bar(int module)
{
    const int left = module - 3, right = left - HALF_MODULES - 5;
    if (left >= 0 && left < HALF_MODULES) {
        const int place = left / DIGIT_MODULES, nth = left % DIGIT_MODULES;
        const int bars = digit_bars[NUMBER[1 + place] - '0'];
        return (is_mirrored[place] ? bars >> nth : ~bars >> (DIGIT_MODULES - 1 - nth)) & 1;
    }
    if (right >= 0 && right < HALF_MODULES) {
        const int bars = digit_bars[NUMBER[7 + right / DIGIT_MODULES] - '0'];
        return bars >> (DIGIT_MODULES - 1 - right % DIGIT_MODULES) & 1;
    }
    return module % 2 == 0; /* the guards at the ends and in the middle */
}

void sg_draw_label(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    static const uint8_t carton[] = { 176, 138, 96 }, paper[] = { 236, 234, 228 },
                         ink[] = { 28, 28, 32 };
    const int unit = sg_max(image.width / (2 * MODULES), 1);
    const int left = (image.width - MODULES * unit) / 2,
              top = (image.height - BAR_HEIGHT * unit) / 2;
    for (int y = first; y < end; y++) {
        for (int x = 0; x < image.width; x++) {
            const int outside = sg_max(sg_max(left - x, x + 1 - left - MODULES * unit),
                                       sg_max(top - y, y + 1 - top - BAR_HEIGHT * unit));
            const uint8_t *colour = outside > MARGIN * unit                     ? carton
                                    : outside <= 0 && is_bar((x - left) / unit) ? ink
                                                                                : paper;
            for (int i = 0; i < 3; i++)
                sg_plane_row(image, y)[3 * x + i] = (uint8_t)(colour[i] + (sg_noise_at(x, y) & 7));
        }
    }
}
