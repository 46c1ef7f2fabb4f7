/* Woven cloth with a stray fibre on it, which has less contrast than the weave itself. */
#include <stdlib.h>

#include "nodes/source/patterns/patterns.h"

/* A smooth wave from -256 to 256, made of parabolas. Its period is 512. */
static int wave(int phase)
{
    const int within = phase & 255, height = within * (256 - within) / 64;
    return phase & 256 ? -height : height;
}

void sg_draw_weave(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    for (int y = first; y < end; y++) {
        uint8_t *row = sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++) {
            const int cloth = 128 + wave(x * 19 + y) * wave(y * 19 - x) / 800;
            const int along = x - image.width / 2;
            const int course = image.height / 2 + along / 3 + wave(along * 2) / 16;
            const bool fibre = abs(along) < image.width / 6 && y == course;
            row[x] = (uint8_t)(cloth + (fibre ? 80 : 0) + (int)(sg_noise_at(x, y) & 3));
        }
    }
}
