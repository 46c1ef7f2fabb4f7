/* A corner of a room with two balls in it, as a depth camera sees it: fifths of a millimetre, with
 * a focal length of 0.82 of the image's width. */
#include <math.h>

#include "nodes/source/patterns/patterns.h"

typedef struct Vector {
    double x, y, z;
} Vector;

static double dot(Vector a, Vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

typedef struct Hit {
    double depth;
    int surface; /* three walls, and then the balls */
} Hit;

static void keep_nearer(Hit *hit, double depth, int surface)
{
    if (depth < hit->depth)
        *hit = (Hit){ depth, surface };
}

static Hit hit_at(SgPlane image, int x, int y)
{
    static const struct {
        Vector at; /* a wall's normal, or a ball's centre */
        double size;
    } walls[] = { { { 0, 0.94, 0.34 }, 0.75 },
                  { { 0.66, -0.26, 0.7 }, 1.25 },
                  { { -0.75, -0.22, 0.62 }, 1.2 } },
      balls[] = { { { -0.2, 0.1, 1.15 }, 0.26 }, { { 0.27, 0.26, 1.05 }, 0.15 } };
    /* Rays have z = 1, so the distance along one is the depth. */
    const double focal_length = image.width * 525.0 / 640;
    const Vector ray = { (x - (image.width - 1) / 2.0) / focal_length,
                         (y - (image.height - 1) / 2.0) / focal_length, 1 };
    Hit hit = { 13, 0 };
    for (int i = 0; i < SG_COUNT(walls); i++)
        if (dot(walls[i].at, ray) > 0)
            keep_nearer(&hit, walls[i].size / dot(walls[i].at, ray), i);
    for (int i = 0; i < SG_COUNT(balls); i++) {
        const double along = dot(balls[i].at, ray);
        const double inside = along * along - dot(ray, ray) * (dot(balls[i].at, balls[i].at) -
                                                               balls[i].size * balls[i].size);
        if (inside >= 0)
            keep_nearer(&hit, (along - sqrt(inside)) / dot(ray, ray), SG_COUNT(walls) + i);
    }
    return hit;
}

void sg_draw_room(SgPlane image, int frame, int first, int end)
{
    (void)frame;
    for (int y = first; y < end; y++) {
        uint16_t *row = (uint16_t *)sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++)
            row[x] = (uint16_t)(hit_at(image, x, y).depth * 5000 + 0.5);
    }
}

/* As a cheap camera gives it: with noise, in steps of 6 mm, and with holes. */
void sg_draw_rough_room(SgPlane image, int frame, int first, int end)
{
    sg_draw_room(image, frame, first, end);
    for (int y = first; y < end; y++) {
        uint16_t *row = (uint16_t *)sg_plane_row(image, y);
        for (int x = 0; x < image.width; x++) {
            const bool hole = sg_noise_at(x / 6 + 1, y / 4 + 1) % 300 == 0;
            row[x] = hole ? 0 : (uint16_t)((row[x] + sg_noise_at(x, y) % 30) / 30 * 30);
        }
    }
}

void sg_draw_room_colors(SgPlane image, int frame, int first, int end)
{
    static const uint8_t paints[][3] = {
        { 150, 110, 70 }, { 225, 220, 200 }, { 170, 200, 215 }, { 205, 50, 45 }, { 240, 200, 40 }
    };
    (void)frame;
    for (int y = first; y < end; y++)
        for (int x = 0; x < image.width; x++)
            memcpy(sg_plane_row(image, y) + 3 * x, paints[hit_at(image, x, y).surface], 3);
}
