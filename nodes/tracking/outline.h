/* The outline of a zone, which is a closed polygon or a line between two points. */
#ifndef SG_TRACKING_OUTLINE_H
#define SG_TRACKING_OUTLINE_H

#include <stdbool.h>

typedef struct SgPoint {
    double x, y;
} SgPoint;

typedef struct SgOutline {
    const double *numbers; /* x and y of each point */
    int n_points;
} SgOutline;

static inline bool sg_outline_is_line(SgOutline outline)
{
    return outline.n_points == 2;
}

static inline int sg_outline_edges(SgOutline outline)
{
    return sg_outline_is_line(outline) ? 1 : outline.n_points;
}

/* Edge n goes from point n to point n + 1. */
static inline SgPoint sg_outline_point(SgOutline outline, int index)
{
    const double *pair = outline.numbers + 2 * (index % outline.n_points);
    return (SgPoint){ pair[0], pair[1] };
}

/* The inside of a line is to the left of someone who walks along it in the picture. A point on the
 * outline itself is inside. */
bool sg_outline_holds(SgOutline outline, SgPoint point);

bool sg_outline_is_near(SgOutline outline, SgPoint point, double distance);

/* How far inside the point is, which is below 0 outside. For this a line has no ends. */
double sg_outline_depth(SgOutline outline, SgPoint point);

/* For a step from one side to the other: whether it passed an end of a line by more than
 * `distance`. */
bool sg_outline_is_bypassed(SgOutline outline, SgPoint from, SgPoint to, double distance);

#endif
