/* A street from above, with three cars that drive and one that is parked. */
#include "nodes/source/patterns/patterns.h"

enum {
    STREET = 640, /* wide, in the drawing's own units */
    CAR_LENGTH = 84,
    CAR_WIDTH = 36,
};

typedef struct Car {
    int start, lane, speed;
    uint32_t paint;
} Car;

static const Car cars[] = {
    { 500, 96, -14, 0x40c8f0 },
    { 90, 176, 18, 0xf0e8e8 },
    { 330, 176, 18, 0xf0b070 },
    { 440, 250, 0, 0x3030d0 },
};

static uint32_t paint_at(int u, int v, int frame)
{
    for (const Car *car = cars; car < cars + SG_COUNT(cars); car++) {
        const int round = STREET + CAR_LENGTH,
                  along = ((u - car->start - car->speed * (frame % round)) % round + round) % round,
                  across = v - car->lane;
        if (along >= CAR_LENGTH || across < 0 || across >= CAR_WIDTH)
            continue;
        const bool glass =
            across >= 4 && across < CAR_WIDTH - 4 && (along / 12 == 1 || along / 12 == 4);
        return glass ? 0x382820 : car->paint;
    }
    if (v < 70 || v >= 300)
        return 0x387040 + (sg_noise_at(u / 3, v / 3) & 0x0f1f0f);
    return (v / 4 == 38 && u / 32 % 2) || v / 2 == 118 ? 0xe0e0e0 : 0x585050;
}

void sg_draw_traffic(SgPlane image, int frame, int first, int end)
{
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const uint32_t paint =
                paint_at(x * STREET / image.width, y * 360 / image.height, frame);
            for (int i = 0; i < 3; i++)
                pixel[i] = (uint8_t)((paint >> 8 * i & 255) + (sg_noise_at(x, y ^ frame) & 7));
        }
    }
}
