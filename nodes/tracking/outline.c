#include "nodes/tracking/outline.h"

#include <math.h>

/* Positive if `point` is to the left of the way from a to b, with y pointing down. */
static double side_of(SgPoint a, SgPoint b, SgPoint point)
{
    return (point.x - a.x) * (b.y - a.y) - (point.y - a.y) * (b.x - a.x);
}

static double squared_distance(SgPoint a, SgPoint b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

static double squared_distance_to_edge(SgPoint a, SgPoint b, SgPoint point)
{
    const double along = (point.x - a.x) * (b.x - a.x) + (point.y - a.y) * (b.y - a.y),
                 squared_length = squared_distance(a, b), side = side_of(a, b, point);
    return along <= 0                ? squared_distance(a, point)
           : along >= squared_length ? squared_distance(b, point)
                                     : side * side / squared_length;
}

static double distance_to(SgOutline outline, SgPoint point)
{
    double least = INFINITY;
    for (int i = 0; i < sg_outline_edges(outline); i++)
        least = fmin(least, squared_distance_to_edge(sg_outline_point(outline, i),
                                                     sg_outline_point(outline, i + 1), point));
    return sqrt(least);
}

bool sg_outline_is_near(SgOutline outline, SgPoint point, double distance)
{
    return distance_to(outline, point) <= distance;
}

bool sg_outline_holds(SgOutline outline, SgPoint point)
{
    if (sg_outline_is_line(outline))
        return side_of(sg_outline_point(outline, 0), sg_outline_point(outline, 1), point) >= 0;
    /* From inside, a ray to the left meets an odd number of edges. */
    bool inside = false;
    for (int i = 0; i < outline.n_points; i++) {
        const SgPoint a = sg_outline_point(outline, i), b = sg_outline_point(outline, i + 1);
        if ((a.y > point.y) != (b.y > point.y))
            inside ^= (side_of(a, b, point) > 0) == (b.y > a.y);
    }
    return inside || sg_outline_is_near(outline, point, 0);
}

double sg_outline_depth(SgOutline outline, SgPoint point)
{
    const SgPoint a = sg_outline_point(outline, 0), b = sg_outline_point(outline, 1);
    if (sg_outline_is_line(outline))
        return side_of(a, b, point) / sqrt(squared_distance(a, b));
    return (sg_outline_holds(outline, point) ? 1 : -1) * distance_to(outline, point);
}

bool sg_outline_is_bypassed(SgOutline outline, SgPoint from, SgPoint to, double distance)
{
    const double first = side_of(from, to, sg_outline_point(outline, 0)),
                 second = side_of(from, to, sg_outline_point(outline, 1));
    return sg_outline_is_line(outline) && first * second > 0 &&
           fmin(fabs(first), fabs(second)) > distance * sqrt(squared_distance(from, to));
}
