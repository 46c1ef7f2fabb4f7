/* A chart and a white card, through a lens that darkens the corners and has a speck of dust on it.
 */
#include "nodes/source/patterns/patterns.h"

static void darken(SgPlane image, int first, int end)
{
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        const int v = y * 560 / image.height - 280;
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = x * 1000 / image.width - 500;
            const int speck = sg_max(900 - (u + 90) * (u + 90) - (v + 60) * (v + 60), 0) / 9;
            for (int i = 0; i < 3; i++)
                pixel[i] =
                    (uint8_t)(pixel[i] * (256 - speck - (u * u + v * v) * (8 + i) / 16384) >> 8);
        }
    }
}

void sg_draw_vignetted_chart(SgPlane image, int frame, int first, int end)
{
    sg_draw_chart(image, frame, first, end);
    darken(image, first, end);
}

void sg_draw_vignetted_white(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    for (int y = first; y < end; y++)
        memset(sg_plane_row(image, y), 240, 3 * (size_t)image.width);
    darken(image, first, end);
}
