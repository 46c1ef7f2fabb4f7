/* A colour chart, under a lamp that grows warmer from frame to frame. */
#include "nodes/source/patterns/patterns.h"

void sg_draw_chart(SgPlane image, int frame, int first, int end)
{
    const int warmth = 2 * (frame % 30), lamp[3] = { 256, 256 - warmth / 3, 256 - warmth };
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        const int v = y * 41 / image.height;
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = x * 61 / image.width, grain = (int)(sg_noise_at(x + frame, y) & 7);
            const uint32_t patch =
                v > 30 ? (uint32_t)(190 - u / 10 * 36) * 0x010101 : sg_noise_at(u / 10, v / 10 + 3);
            for (int i = 0; i < 3; i++)
                pixel[i] =
                    (uint8_t)(((u % 10 && v % 10 ? 40 + (int)(patch >> 8 * i & 255) * 3 / 4 : 24) *
                                   lamp[i] >>
                               8) +
                              grain);
        }
    }
}
