/* A typed page that has had a hard life: uneven light, grain, fading ink and a coffee ring. */
#include <stdlib.h>

#include "nodes/source/patterns/patterns.h"

/* The page is laid out on a grid of dots. Positions are in 256ths of a dot. */
enum {
    PAGE_DOTS_X = 320,
    PAGE_DOTS_Y = 180,
    MARGIN = 22,
    CELL_WIDTH = 6,
    CELL_HEIGHT = 12,
    LINE_DOTS = 512,
    CUP_X = 245,
    CUP_Y = 118,
    CUP_REACH = 44,
};

/* A to Z and the full stop, as five columns of seven dots; the lowest bit is the top. */
static const uint8_t font[27][5] = {
    { 124, 18, 17, 18, 124 }, { 127, 73, 73, 73, 54 },  { 62, 65, 65, 65, 34 },
    { 127, 65, 65, 34, 28 },  { 127, 73, 73, 73, 65 },  { 127, 9, 9, 9, 1 },
    { 62, 65, 73, 73, 58 },   { 127, 8, 8, 8, 127 },    { 0, 65, 127, 65, 0 },
    { 48, 64, 64, 65, 63 },   { 127, 8, 20, 34, 65 },   { 127, 64, 64, 64, 64 },
    { 127, 2, 12, 2, 127 },   { 127, 4, 8, 16, 127 },   { 62, 65, 65, 65, 62 },
    { 127, 9, 9, 9, 6 },      { 62, 65, 81, 33, 94 },   { 127, 9, 25, 41, 70 },
    { 38, 73, 73, 73, 50 },   { 1, 1, 127, 1, 1 },      { 63, 64, 64, 64, 63 },
    { 15, 48, 64, 48, 15 },   { 127, 32, 24, 32, 127 }, { 99, 20, 8, 20, 99 },
    { 3, 4, 120, 4, 3 },      { 97, 81, 73, 69, 67 },   { 0, 96, 96, 0, 0 },
};

static const char text[][48] = {
    "STREAMGRAPH",
    "",
    "THIS PAGE WAS DRAWN BY THE SOURCE NODE. IT HAS",
    "GRAIN AND FADING INK AND A SHADOW ON ONE SIDE.",
    "SOMEBODY ALSO PUT A CUP OF COFFEE DOWN ON IT.",
    "",
    "THE GRAPH TURNS IT GRAY AND BLURS THE GRAIN.",
    "IT COUNTS THE PIXELS AND PICKS THE LEVEL THAT",
    "BEST DIVIDES INK FROM PAPER. WHAT IS LEFT IS",
    "JUST BLACK AND WHITE.",
    "",
    "GIVE THE SOURCE A PATH TO TRY YOUR OWN SCANS.",
};

/* The ink of each dot in a row of dots, 0 to 255. Every letter is struck with its own force. */
static void strike_row(int dots[LINE_DOTS], int y)
{
    const int line = (y - MARGIN) / CELL_HEIGHT, row = (y - MARGIN) % CELL_HEIGHT;
    for (int x = 0; x < LINE_DOTS; x++)
        dots[x] = 0;
    for (int cell = 0; y >= MARGIN && line < SG_COUNT(text) && text[line][cell]; cell++) {
        const char letter = text[line][cell];
        for (int column = 0; column < 5 && letter != ' '; column++)
            if (font[letter == '.' ? 26 : letter - 'A'][column] >> row & 1)
                dots[MARGIN + cell * CELL_WIDTH + column] =
                    215 + (int)(sg_noise_at(cell, line) % 41);
    }
}

/* How much the cup has darkened the paper, in 256ths. */
static int stain_at(int u, int v)
{
    const int dx = (u >> 4) - CUP_X * 16, dy = (v >> 4) - CUP_Y * 16;
    const int from_rim = (dx * dx + dy * dy - 640 * 640) >> 10;
    return sg_max(56 - abs(from_rim), from_rim < 0 ? 18 : 0);
}

/* A steep ramp on the blended dots joins them into strokes. */
static int ink_between(const int *dots, int fraction)
{
    return sg_clamp((dots[0] * (256 - fraction) + dots[1] * fraction - 70 * 256) >> 6, 0, 200);
}

static inline void paint(uint8_t *pixel, int light, int ink, int stain)
{
    const int shade = light * (256 - ink) >> 8;
    pixel[0] = (uint8_t)(shade * (256 - stain / 2) >> 8);
    pixel[1] = (uint8_t)(shade * (244 - stain) >> 8);
    pixel[2] = (uint8_t)((shade * (212 - stain - stain / 2) >> 8) + (ink >> 3));
}

void sg_draw_page(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    const int64_t step_x = ((int64_t)PAGE_DOTS_X << 24) / image.width,
                  step_y = ((int64_t)PAGE_DOTS_Y << 24) / image.height;
    for (int y = first; y < end; y++) {
        const int v = (int)(y * step_y >> 16);
        int dots[LINE_DOTS], below[LINE_DOTS];
        strike_row(dots, v >> 8);
        strike_row(below, (v >> 8) + 1);
        for (int i = 0; i <= PAGE_DOTS_X; i++)
            dots[i] += (below[i] - dots[i]) * (v & 255) / 256;

        uint8_t *pixel = sg_plane_row(image, y);
        const bool by_the_cup = abs((v >> 8) - CUP_Y) <= CUP_REACH;
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = (int)(x * step_x >> 16), *dot = &dots[u >> 8];
            const int light = 240 - (u >> 11) - (v >> 12) + (int)(sg_noise_at(x, y) & 31) - 16;
            const int stain = by_the_cup && abs((u >> 8) - CUP_X) <= CUP_REACH ? stain_at(u, v) : 0;
            /* Most of the page is bare paper, which skips this work. */
            if (dot[0] | dot[1] | stain)
                paint(pixel, light, ink_between(dot, u & 255), stain);
            else
                paint(pixel, light, 0, 0);
        }
    }
}

/* Two pools that are darker than ink is elsewhere. */
static void flood(SgPlane image, int first, int end)
{
    static const int pools[][3] = { { 300, 330, 260 }, { 740, 120, 190 } };
    for (int y = first; y < end; y++) {
        uint8_t *pixel = sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++, pixel += 3) {
            const int u = x * 1000 / image.width, v = y * 560 / image.height;
            int wet = 0;
            for (int i = 0; i < SG_COUNT(pools); i++) {
                const int dx = u - pools[i][0], dy = v - pools[i][1],
                          reach = pools[i][2] * pools[i][2];
                wet += sg_clamp((reach - dx * dx - 2 * dy * dy - dx * dy) * 200 / reach, 0, 130);
            }
            for (int i = 0; i < 3; i++)
                pixel[i] = (uint8_t)(pixel[i] * (256 - sg_min(wet, 130) * (7 + i) / 8) >> 8);
        }
    }
}

void sg_draw_stained_page(SgPlane image, int frame, int first, int end)
{
    sg_draw_page(image, frame, first, end);
    flood(image, first, end);
}

/* Before its flood, this page has lost all but a fifth of its contrast. */
void sg_draw_faded_page(SgPlane image, int frame, int first, int end)
{
    sg_draw_page(image, frame, first, end);
    for (int y = first; y < end; y++) {
        uint8_t *samples = sg_plane_row(image, y);
        for (int i = 0; i < 3 * image.width; i++)
            samples[i] = (uint8_t)(180 - i % 3 * 14 + samples[i] / 5);
    }
    flood(image, first, end);
}
