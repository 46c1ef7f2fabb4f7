/* A shape's density, for a kind of file that stores it as two whole numbers. */
#ifndef SG_CODECS_DENSITY_H
#define SG_CODECS_DENSITY_H

#include <math.h>

#include "nodes/support/nodes.h"

typedef struct SgWholeDensity {
    uint32_t x, y; /* zeros if it is not known, or does not fit */
    bool has_unit; /* or else only their ratio has a meaning */
} SgWholeDensity;

/* The file's unit is `inches` long, and its numbers go up to `most`. */
static inline SgWholeDensity sg_whole_density(const SgShape *shape, double inches, uint32_t most)
{
    const double x = (double)shape->x_density, y = (double)shape->y_density;
    const bool has_unit = shape->flags & SG_SHAPE_DPI;
    if (!(x > 0 && y > 0))
        return (SgWholeDensity){ 0 };
    /* A ratio stays as it is if it can, and otherwise keeps four digits. */
    const bool whole = x == round(x) && y == round(y) && fmax(x, y) <= most;
    const double scale = has_unit ? inches : whole ? 1 : 10000 / fmax(x, y);
    const double across = round(x * scale), down = round(y * scale);
    if (fmin(across, down) < 1 || fmax(across, down) > most)
        return (SgWholeDensity){ 0 };
    return (SgWholeDensity){ (uint32_t)across, (uint32_t)down, has_unit };
}

#endif
