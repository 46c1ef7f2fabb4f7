/* The first row of a table of poses, as the way from a template's pixels to an image's. */
#ifndef SG_KERNELS_POSES_H
#define SG_KERNELS_POSES_H

#include "kernels/angles.h"

/* Takes (u, v) to (x + u * xu + v * xv, y + u * yu + v * yv). A first pixel's centre is (0, 0). */
typedef struct SgAffine {
    double xu, xv, x, yu, yv, y;
} SgAffine;

typedef struct SgPoses {
    const SgTableCounts *table;                /* in the device's memory */
    uint32_t x_offset, y_offset, angle_offset; /* of floats in a row */
    double scale_x, scale_y, shift_x, shift_y; /* from the table's pixels to the image's */
} SgPoses;

/* Returns false, and leaves `map` as it is, if there is no row or its numbers make no sense. */
SG_INLINE bool sg_first_pose(const SgPoses *poses, SgAffine *map)
{
    if (!poses->table || !poses->table->count)
        return false;
    const uint8_t *row = (const uint8_t *)(poses->table + 1);
    const double x = (double)*(const float *)(row + poses->x_offset),
                 y = (double)*(const float *)(row + poses->y_offset),
                 degrees = (double)*(const float *)(row + poses->angle_offset);
    if (!(fabs(x) + fabs(y) + fabs(degrees) < 1e9))
        return false;
    const SgSpin turn =
        sg_spin_by((degrees - 360 * __builtin_rint(degrees / 360)) * SG_RADIANS_A_DEGREE);
    const double across = poses->scale_x, down = poses->scale_y;
    const SgAffine found = { across * turn.cos, across * turn.sin, across * x + poses->shift_x,
                             -down * turn.sin,  down * turn.cos,   down * y + poses->shift_y };
    *map = found;
    return true;
}

#endif
