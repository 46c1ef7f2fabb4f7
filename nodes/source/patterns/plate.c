/* A drilled plate, and copies of it that lie a little askew. Every third copy has a stain. */
#include "kernels/angles.h"
#include "nodes/source/patterns/patterns.h"

enum {
    CELL = 100, /* in the drawing's own units, of which the picture is 1600 wide */
    HALF_WIDTH = 6 * CELL,
    HALF_HEIGHT = 3 * CELL,
};

/* Each cell of a grid has a round hole, a slot, or neither. */
static bool is_metal(int u, int v)
{
    if (u < 0 || v < 0 || u >= 2 * HALF_WIDTH || v >= 2 * HALF_HEIGHT)
        return false;
    const uint32_t seed = sg_noise_at(u / CELL, v / CELL + 3);
    const int size = 10 + (int)(seed >> 4 & 15);
    const int dx = abs(u % CELL - 35 - (int)(seed >> 8 & 31)),
              dy = abs(v % CELL - 35 - (int)(seed >> 16 & 31));
    return seed % 4 == 0 ||
           (seed % 4 == 1 ? dx > 30 || 2 * dy > size : dx * dx + dy * dy > size * size);
}

static void draw(SgPlane image, int copy, int first, int end)
{
    const uint32_t jolt = copy ? sg_noise_at(copy, 5) : 0;
    const double unit = 1600.0 / image.width;
    const SgSpin turn = sg_spin_by(copy ? ((int)(jolt % 17) - 8) * SG_RADIANS_A_DEGREE : 0);
    for (int y = first; y < end; y++) {
        for (int x = 0; x < image.width; x++) {
            int light = 40 + (int)(sg_noise_at(x + copy, y) & 7);
            for (int i = 0; i < 4; i++) {
                const SgSpin at = sg_spin_times(
                    turn, (SgSpin){ (x + (i & 1 ? 0.75 : 0.25) - image.width / 2.0) * unit +
                                        (jolt >> 8 & 31),
                                    (y + (i & 2 ? 0.75 : 0.25) - image.height / 2.0) * unit });
                const int u = (int)(at.cos + HALF_WIDTH), v = (int)(at.sin + HALF_HEIGHT);
                const bool stained = copy % 3 == 0 && copy && abs(u - 800) + abs(v - 200) < 18;
                light += stained ? 20 : is_metal(u, v) ? 40 : 0;
            }
            sg_plane_row(image, y)[x] = (uint8_t)light;
        }
    }
}

void sg_draw_plate(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    draw(image, 0, first, end);
}

void sg_draw_plates(SgPlane image, int frame, int first, int end)
{
    draw(image, frame + 3, first, end);
}

void sg_draw_clean_plates(SgPlane image, int frame, int first, int end)
{
    draw(image, 3 * frame + 100, first, end);
}
