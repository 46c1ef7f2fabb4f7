/* Washers, nuts and pins on a dusty belt: one part or none in each cell of a grid. */
#include "nodes/source/patterns/patterns.h"

enum {
    CELL = 256, /* in the drawing's own units */
    COLUMNS = 9,
    ROWS = 5,
};

static bool covers(uint32_t seed, int dx, int dy)
{
    const int size = 50 + (int)(seed >> 4 & 31), from_centre = dx * dx + dy * dy;
    /* Turned by the angle of a 3-4-5 triangle, or not at all. */
    const int along = seed & 512 ? (4 * dx + 3 * dy) / 5 : dx,
              across = seed & 512 ? (4 * dy - 3 * dx) / 5 : dy;
    switch (seed % 7) {
    case 0:
    case 1:
        return from_centre < size * size && 5 * from_centre > size * size;
    case 2:
    case 3:
        return sg_max(8 * abs(across), 7 * abs(along) + 4 * abs(across)) < 7 * size &&
               6 * from_centre > size * size;
    case 4:
    case 5:
        return abs(along) < size && abs(across) < (along < 24 - size ? 32 : 13);
    default:
        return false;
    }
}

void sg_draw_parts(SgPlane image, int frame, int first, int end)
{
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        const int v = (int)((int64_t)y * ROWS * CELL / image.height);
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = (int)((int64_t)x * COLUMNS * CELL / image.width);
            const uint32_t seed = sg_noise_at(u / CELL + COLUMNS * frame, v / CELL + 1);
            const int dx = u % CELL - 96 - (int)(seed >> 12 & 63),
                      dy = v % CELL - 96 - (int)(seed >> 18 & 63);
            const bool part = covers(seed, dx, dy), dust = sg_noise_at(u / 4, v / 4) % 900 == 0,
                       brass = part && seed >> 30 == 0;
            const int light = (part   ? 195 - (dx + dy) / 4
                               : dust ? 150
                                      : 38 + v / 8 % 2 * 8) +
                              (int)(sg_noise_at(x, y) & 15);
            pixel[0] = (uint8_t)light;
            pixel[1] = (uint8_t)(brass ? light * 7 / 8 : light);
            pixel[2] = (uint8_t)(brass ? light / 2 : light + 6);
        }
    }
}
