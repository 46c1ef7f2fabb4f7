/* Round counters, many of which touch, on a cloth that is lit from one side. */
#include "nodes/source/patterns/patterns.h"

enum {
    CLOTH = 640, /* wide, in the drawing's own units */
    FINE = 4,    /* parts of a unit */
};

/* The centre and the radius of each. */
static const int counters[][3] = {
    { 70, 70, 30 },   { 125, 88, 29 },  { 84, 126, 28 },  { 250, 60, 24 },  { 350, 90, 34 },
    { 405, 72, 25 },  { 540, 70, 30 },  { 572, 116, 27 }, { 200, 190, 32 }, { 258, 204, 29 },
    { 310, 226, 29 }, { 450, 200, 22 }, { 80, 280, 34 },  { 132, 304, 24 }, { 400, 300, 28 },
    { 520, 270, 31 }, { 574, 292, 29 },
};

/* `which` is set to the counter that lies there, if one does. */
static int shade_at(int u, int v, int *which)
{
    for (int i = 0; i < SG_COUNT(counters); i++) {
        const int dx = u - counters[i][0] * FINE, dy = v - counters[i][1] * FINE,
                  radius = counters[i][2] * FINE;
        if (abs(dx) < radius && abs(dy) < radius && dx * dx + dy * dy < radius * radius) {
            *which = i;
            return 115 - 25 * (dx * dx + dy * dy) / (radius * radius);
        }
    }
    return 20;
}

static void draw(SgPlane image, int first, int end, bool coloured)
{
    /* In sixteenths. The last is the cloth's. */
    static const int tints[][3] = {
        { 16, 2, 3 }, { 16, 2, 3 }, { 3, 14, 4 }, { 3, 6, 16 }, { 16, 15, 12 }
    };
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        const int v = (int)((int64_t)y * 360 * FINE / image.height);
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = (int)((int64_t)x * CLOTH * FINE / image.width);
            int which = -1;
            const int light =
                shade_at(u, v, &which) + 120 * u / (CLOTH * FINE) + (int)(sg_noise_at(x, y) & 7);
            for (int i = 0; i < 3; i++)
                pixel[i] = (uint8_t)(light * tints[coloured && which >= 0 ? which % 4 : 4][i] / 16);
        }
    }
}

void sg_draw_counters(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    draw(image, first, end, false);
}

void sg_draw_colored_counters(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    draw(image, first, end, true);
}
