/* A polished rock under a microscope, and the next tile of the same scan: four fifths of a width to
 * the right, a twentieth of a height up, and darker. */
#include "nodes/source/patterns/patterns.h"

enum {
    GRAIN = 48,
    FAR_FROM_ZERO = 1 << 20, /* keeps positions positive */
};

/* A grain is the area nearest to one seed, and each cell of a grid has a seed. */
static int rock_at(int x, int y)
{
    int nearest = INT32_MAX, second = INT32_MAX;
    uint32_t grain = 0;
    for (int i = 0; i < 9; i++) {
        const int column = x / GRAIN + i % 3 - 1, row = y / GRAIN + i / 3 - 1;
        const uint32_t seed = sg_noise_at(column, row);
        const int dx = column * GRAIN + (int)(seed % GRAIN) - x,
                  dy = row * GRAIN + (int)((seed >> 8) % GRAIN) - y;
        const int distance = dx * dx + dy * dy;
        second = sg_min(second, sg_max(distance, nearest));
        grain = distance < nearest ? seed : grain;
        nearest = sg_min(nearest, distance);
    }
    const int zoning = (nearest / 160 + (int)(grain >> 16)) % 2 * 10;
    return (80 + (int)(grain >> 25) + zoning) * sg_min(60 + second - nearest, 200) / 200;
}

static void draw_tile(SgPlane image, int left, int top, int percent, int first, int end)
{
    for (int y = first; y < end; y++)
        for (int x = 0; x < image.width; x++)
            sg_plane_row(image, y)[x] =
                (uint8_t)(rock_at(FAR_FROM_ZERO + left + x, FAR_FROM_ZERO + top + y) * percent /
                              100 +
                          (int)(sg_noise_at(x + percent, y) & 15));
}

void sg_draw_grains(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    draw_tile(image, 0, 0, 100, first, end);
}

void sg_draw_grains_next(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    draw_tile(image, image.width * 4 / 5, -image.height / 20, 80, first, end);
}

/* The first tile again, from a camera that jumps by up to 12 pixels either way. */
void sg_draw_shaky(SgPlane image, int frame, int first, int end)
{
    const uint32_t jolt = sg_noise_at(frame, 7);
    draw_tile(image, frame ? (int)(jolt % 25) - 12 : 0, frame ? (int)(jolt / 25 % 25) - 12 : 0,
              100 - frame % 3, first, end);
}
