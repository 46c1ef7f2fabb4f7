/* A chessboard through a wide lens. Its focal length is 25/32 of the width, and its k1 is -0.2. */
#include <math.h>

#include "nodes/source/patterns/patterns.h"

static bool is_white(double x, double y)
{
    double shrink = 1;
    for (int i = 0; i < 12; i++)
        shrink = fmax(1 - 0.2 * (x * x + y * y) / (shrink * shrink), 0.5);
    return ((int)(1000 + 10 * x / shrink) + (int)(1000 + 10 * y / shrink)) % 2;
}

void sg_draw_chessboard(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    const double focal_length = image.width * 25 / 32.0;
    for (int y = first; y < end; y++) {
        for (int x = 0; x < image.width; x++) {
            int light = 40 + (int)(sg_noise_at(x, y) & 7);
            for (int i = 0; i < 4; i++)
                light +=
                    45 * is_white((x + (i & 1 ? 0.75 : 0.25) - image.width / 2.0) / focal_length,
                                  (y + (i & 2 ? 0.75 : 0.25) - image.height / 2.0) / focal_length);
            sg_plane_row(image, y)[x] = (uint8_t)light;
        }
    }
}
