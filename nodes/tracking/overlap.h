/* How boxes lie to each other. */
#ifndef SG_TRACKING_OVERLAP_H
#define SG_TRACKING_OVERLAP_H

#include "nodes/support/boxes.h"

/* Unlike fmin() and fmax(), these need no call. */
static inline double sg_lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double sg_greater(double a, double b)
{
    return a > b ? a : b;
}

static inline double sg_box_area(SgBox box)
{
    return box.width * box.height;
}

static inline double sg_shared_area(SgBox a, SgBox b)
{
    const double width = sg_lesser(a.x + a.width, b.x + b.width) - sg_greater(a.x, b.x),
                 height = sg_lesser(a.y + a.height, b.y + b.height) - sg_greater(a.y, b.y);
    return width > 0 && height > 0 ? width * height : 0;
}

/* Intersection over union. */
static inline double sg_overlap(SgBox a, SgBox b)
{
    const double shared = sg_shared_area(a, b);
    return shared > 0 ? shared / (sg_box_area(a) + sg_box_area(b) - shared) : 0;
}

/* The overlap that they would have in one place. */
static inline double sg_likeness(SgBox a, SgBox b)
{
    return sg_overlap(a, (SgBox){ a.x, a.y, b.width, b.height });
}

static inline SgBox sg_box_padded(SgBox box, double across, double down)
{
    return (SgBox){ box.x - across, box.y - down, box.width + 2 * across, box.height + 2 * down };
}

#endif
