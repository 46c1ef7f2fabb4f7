/* Only + - * / and square roots are used, so every processor gives the same mapping. */
#include "nodes/tracking/mapping.h"

#include <math.h>

enum {
    UNKNOWNS = 8
};

/* Points are on one line if they stray from it by less than this share of their length. */
static const double LEAST_WIDTH = 1e-3;
static const double LEAST_PIXELS = 0.5;
/* A point is wrong if the best mapping misses it by this share of the points' spread. */
static const double MOST_MISS = 0.08;

/* The spread is the root of the mean squared distance from the centre. */
typedef struct Cloud {
    SgPoint centre;
    double spread, width; /* the second is the same from the line that fits best */
} Cloud;

static SgPoint point_at(SgNumbers points, int index)
{
    return (SgPoint){ points.items[2 * index], points.items[2 * index + 1] };
}

/* Of the points that differ from `left_out`, which may be NaN. */
static Cloud cloud_of(SgNumbers points, SgPoint left_out)
{
    const SgPoint first = point_at(points, 0);
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (int i = 0; i < points.count / 2; i++) {
        const SgPoint point = point_at(points, i);
        if (point.x == left_out.x && point.y == left_out.y)
            continue;
        const double dx = point.x - first.x, dy = point.y - first.y;
        count++, x += dx, y += dy, xx += dx * dx, xy += dx * dy, yy += dy * dy;
    }
    count = fmax(count, 1), x /= count, y /= count;
    xx = xx / count - x * x, xy = xy / count - x * y, yy = yy / count - y * y;
    const double least = (xx + yy - sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2;
    return (Cloud){ { first.x + x, first.y + y }, sqrt(fmax(xx + yy, 0)), sqrt(fmax(least, 0)) };
}

/* Unless all but one lie on a line, there are four of which no three do. */
static SgStatus check_points(SgNumbers points, const char *name, double least_width, SgError *error)
{
    if (!sg_are_points(points) || points.count < 8 || points.count > 2 * SG_MOST_GROUND_POINTS)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s takes 4 to %d points, such as [[0, 20], [12, 20], [12, 0], [0, 0]]",
                            name, SG_MOST_GROUND_POINTS);
    for (int i = 0; i < points.count / 2; i++) {
        const Cloud rest = cloud_of(points, point_at(points, i));
        if (rest.width <= fmax(LEAST_WIDTH * rest.spread, least_width))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the points of %s give no mapping, as too many are the same or lie "
                                "on one line; take four with no three in line, such as the corners "
                                "of a rectangle on the ground",
                                name);
    }
    return SG_OK;
}

static SgPoint within(Cloud cloud, SgPoint point)
{
    return (SgPoint){ (point.x - cloud.centre.x) / cloud.spread,
                      (point.y - cloud.centre.y) / cloud.spread };
}

static void add_equation(double sums[UNKNOWNS][UNKNOWNS + 1], const double terms[UNKNOWNS + 1])
{
    for (int row = 0; row < UNKNOWNS; row++)
        for (int column = 0; column <= UNKNOWNS; column++)
            sums[row][column] += terms[row] * terms[column];
}

/* The sums are those of least squares, so they need no pivoting. */
static SgHomography solve(double sums[UNKNOWNS][UNKNOWNS + 1])
{
    for (int pivot = 0; pivot < UNKNOWNS; pivot++)
        for (int row = 0; row < UNKNOWNS; row++) {
            const double share = row == pivot ? 0 : sums[row][pivot] / sums[pivot][pivot];
            for (int column = pivot + 1; column <= UNKNOWNS; column++)
                sums[row][column] -= share * sums[pivot][column];
        }
    SgHomography solution = { .m[8] = 1 };
    for (int i = 0; i < UNKNOWNS; i++)
        solution.m[i] = sums[i][UNKNOWNS] / sums[i][i];
    return solution;
}

static double depth_at(const double m[9], SgPoint point)
{
    return m[6] * point.x + m[7] * point.y + m[8];
}

static SgPoint project(const double m[9], SgPoint point)
{
    const double depth = depth_at(m, point);
    return (SgPoint){ (m[0] * point.x + m[1] * point.y + m[2]) / depth,
                      (m[3] * point.x + m[4] * point.y + m[5]) / depth };
}

/* It is fitted from the ground to the picture, as the points' errors are in pixels. */
SgStatus sg_mapping_fit(SgMapping *mapping, SgNumbers image, SgNumbers world, SgError *error)
{
    SG_TRY(check_points(image, "image", LEAST_PIXELS, error));
    SG_TRY(check_points(world, "world", 0, error));
    if (image.count != world.count)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "image has %d points and world %d; give each point in both",
                            image.count / 2, world.count / 2);
    const SgPoint none = { (double)NAN, (double)NAN };
    const Cloud pixels = cloud_of(image, none), metres = cloud_of(world, none);
    double sums[UNKNOWNS][UNKNOWNS + 1] = { 0 };
    for (int i = 0; i < image.count / 2; i++) {
        const SgPoint a = within(metres, point_at(world, i)),
                      b = within(pixels, point_at(image, i));
        add_equation(sums, (double[]){ a.x, a.y, 1, 0, 0, 0, -b.x * a.x, -b.x * a.y, b.x });
        add_equation(sums, (double[]){ 0, 0, 0, a.x, a.y, 1, -b.y * a.x, -b.y * a.y, b.y });
    }
    const SgHomography to_image = solve(sums);
    bool agree = sg_homography_invert(&mapping->to_ground, to_image);
    for (int i = 0; i < image.count / 2; i++) {
        const SgPoint a = within(metres, point_at(world, i)),
                      b = within(pixels, point_at(image, i)), found = project(to_image.m, a);
        const double x = found.x - b.x, y = found.y - b.y;
        agree &= depth_at(to_image.m, a) > 0 && x * x + y * y < MOST_MISS * MOST_MISS;
    }
    if (!agree)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the points give no mapping, as no camera sees flat ground like that; "
                            "check that image and world list the same points in the same order");
    for (int row = 0; row < 3; row++) {
        double *m = mapping->to_ground.m + 3 * row;
        const double scale = row < 2 ? metres.spread : 1;
        m[0] *= scale / pixels.spread;
        m[1] *= scale / pixels.spread;
        m[2] = m[2] * scale - m[0] * pixels.centre.x - m[1] * pixels.centre.y;
    }
    mapping->origin = metres.centre;
    return SG_OK;
}

bool sg_mapping_apply(const SgMapping *mapping, SgPoint pixel, SgFooting *footing)
{
    const double *m = mapping->to_ground.m, depth = depth_at(m, pixel);
    const SgPoint point = project(m, pixel);
    *footing = (SgFooting){ point,
                            { (m[0] - m[6] * point.x) / depth, (m[3] - m[6] * point.y) / depth },
                            { (m[1] - m[7] * point.x) / depth, (m[4] - m[7] * point.y) / depth } };
    return depth > 0;
}
