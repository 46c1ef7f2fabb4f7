/* The ground's colour at a place, from the knots around it, and a pixel's distance from that. */
#ifndef SG_KERNELS_SURFACE_H
#define SG_KERNELS_SURFACE_H

#include "kernels/foreground/foreground.h"

enum {
    KNOTS = SG_GROUND_KNOTS
};

/* Of a difference in red, green and blue. It is in levels of lightness, as Lab has them around a
 * middle gray, but a change of colour counts 2.5 times, since shadows leave that alone. */
SG_INLINE float colour_distance(float red, float green, float blue)
{
    const float redder = red - green, bluer = blue - green,
                l = green + 0.22F * redder + 0.07F * bluer, a = redder + 0.4F * bluer,
                b = 0.35F * redder - 1.35F * bluer;
    return __builtin_sqrtf(l * l + a * a + b * b);
}

/* The first of the two knots that give the ground at this one of `count` pixels or spots. */
SG_INLINE int knot_before(int index, int count)
{
    return sg_clamp(((2 * index + 1) * KNOTS - count) / (2 * count), 0, KNOTS - 2);
}

/* The way from that knot to the next. Near the picture's edge it is below 0 or above 1. */
SG_INLINE float way_from(int knot, int index, int count)
{
    return ((float)index + 0.5F) * ((float)KNOTS / (float)count) - ((float)knot + 0.5F);
}

SG_INLINE float between(float from, float to, float way)
{
    return from + (to - from) * way;
}

/* The ground's colours where a row passes one knot's column and the next. */
typedef struct Ramp {
    float from[3], to[3];
} Ramp;

SG_INLINE Ramp ramp_at(const float (*knots)[KNOTS][3], int column, int y, int height)
{
    const int row = knot_before(y, height);
    const float way = way_from(row, y, height);
    Ramp ramp;
    for (int i = 0; i < 3; i++) {
        ramp.from[i] = between(knots[row][column][i], knots[row + 1][column][i], way);
        ramp.to[i] = between(knots[row][column + 1][i], knots[row + 1][column + 1][i], way);
    }
    return ramp;
}

SG_INLINE float off_ramp(const Ramp *ramp, const uint8_t *rgb, int channel, float way)
{
    return (float)rgb[channel] - between(ramp->from[channel], ramp->to[channel], way);
}

SG_INLINE uint8_t distance_from(const Ramp *ramp, const uint8_t *rgb, float way, float unit)
{
    const float distance = colour_distance(off_ramp(ramp, rgb, 0, way), off_ramp(ramp, rgb, 1, way),
                                           off_ramp(ramp, rgb, 2, way));
    return (uint8_t)sg_min((int)(distance * unit + 0.5F), 255);
}

#endif
