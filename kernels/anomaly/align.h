/* Finds how a picture lies against the master.
 *
 * For each angle, a team slides the coarse copies over each other. The angles that do well are
 * improved on the middle copies by Gauss-Newton steps, and the best of those on the fine ones.
 * Costs are summed over the whole picture, so moving a flaw out of sight gains nothing. */
#ifndef SG_KERNELS_ALIGN_H
#define SG_KERNELS_ALIGN_H

#include "kernels/angles.h"
#include "kernels/anomaly/anomaly.h"
#include "kernels/team.h"

enum {
    SLIDE_SHARE = 3, /* a part may be off by a third of the picture */
    CANVAS_SIDE = SG_ANOMALY_COARSE_SIDE + 2 * (SG_ANOMALY_COARSE_SIDE / SLIDE_SHARE),
};

typedef struct Copy {
    int start, width, height, shrink;
} Copy;

typedef struct Point {
    float x, y;
} Point;

SG_INLINE Copy copy_of(const SgSheetSize *size, SgCopy which)
{
    Copy copy = { 0, 0, 0, 0 };
    for (int i = 0; i <= (int)which; i++) {
        copy.start += copy.width * copy.height;
        copy.shrink = size->shrink << i;
        copy.width = sg_max(size->width / copy.shrink, 1);
        copy.height = sg_max(size->height / copy.shrink, 1);
    }
    return copy;
}

SG_INLINE Point placed(SgPlacing placing, float x, float y)
{
    const Point point = { placing.cos * x - placing.sin * y + placing.x,
                          placing.sin * x + placing.cos * y + placing.y };
    return point;
}

SG_INLINE SgPlacing undoing(SgPlacing placing)
{
    const SgPlacing turn = { placing.cos, -placing.sin, 0, 0 };
    const Point origin = placed(turn, -placing.x, -placing.y);
    const SgPlacing back = { turn.cos, turn.sin, origin.x, origin.y };
    return back;
}

/* The four pixels around a point, and its way between them in 256ths. The edge repeats. */
typedef struct Corners {
    int left, top, right, bottom;
    uint32_t across, down;
} Corners;

SG_INLINE Corners corners_around(Point point, int width, int height)
{
    const int x = sg_clamp((int)(point.x * 256) - 128, 0, (width - 1) * 256),
              y = sg_clamp((int)(point.y * 256) - 128, 0, (height - 1) * 256);
    const Corners corners = {
        x >> 8, y >> 8, (x + 255) >> 8, (y + 255) >> 8, (uint32_t)x & 255, (uint32_t)y & 255
    };
    return corners;
}

SG_INLINE uint32_t mix_pixels(uint32_t a, uint32_t b, uint32_t way)
{
    const uint32_t outer = (a & 0xff00ff) * (256 - way) + (b & 0xff00ff) * way + 0x800080,
                   inner = (a & 0xff00) * (256 - way) + (b & 0xff00) * way + 0x8000;
    return ((outer & 0xff00ff00) | (inner & 0xff0000)) >> 8;
}

SG_INLINE int channel_of(uint32_t pixel, int channel)
{
    return (int)(pixel >> 8 * channel & 255);
}

/* The master's colour under a pixel of the picture's copy, which may be outside it. */
SG_INLINE uint32_t master_under(const SgAnomaly *args, Copy copy, SgPlacing placing, int x, int y)
{
    placing.x /= (float)copy.shrink, placing.y /= (float)copy.shrink;
    const Corners at =
        corners_around(placed(placing, (float)x + 0.5F, (float)y + 0.5F), copy.width, copy.height);
    const uint32_t *upper = args->master + copy.start + at.top * copy.width,
                   *lower = args->master + copy.start + at.bottom * copy.width;
    return mix_pixels(mix_pixels(upper[at.left], upper[at.right], at.across),
                      mix_pixels(lower[at.left], lower[at.right], at.across), at.down);
}

SG_INLINE uint32_t pixels_apart(const uint32_t *a, const uint32_t *b, int count)
{
    int sum = 0;
#ifdef __CUDA_ARCH__
    for (int i = 0; i < count; i++)
        sum += __vsadu4(a[i], b[i]);
#else
    for (int i = 0; i < 4 * count; i++)
        sum += abs(((const uint8_t *)a)[i] - ((const uint8_t *)b)[i]);
#endif
    return (uint32_t)sum;
}

SG_INLINE uint32_t lit(int l, int a, int b, int gain)
{
    return (uint32_t)(sg_min((l * gain + 128) >> 8, 255) | a << 8 | b << 16);
}

TEAMWORK float mean_lightness(SgPlane lab)
{
    int sum[1] = { 0 };
    TEAM_FOR (i, lab.width * lab.height)
        sum[0] += lab.data[3 * i];
    TEAM_COMBINE(sum, TEAM_SUM);
    return (float)sum[0] / (float)(lab.width * lab.height);
}

/* The mean of a square from (left, top). With `tent`, the weights fall off towards its sides. */
TEAMWORK_APART uint32_t mean_of_square(SgPlane from, int pixel_bytes, int left, int top, int side,
                                       bool tent, int gain)
{
    int sums[3] = { 0, 0, 0 }, total = 0;
    for (int v = 0; v < side; v++) {
        const uint8_t *row = sg_plane_row(from, sg_clamp(top + v, 0, from.height - 1));
        for (int u = 0; u < side; u++) {
            const uint8_t *pixel = row + sg_clamp(left + u, 0, from.width - 1) * pixel_bytes;
            const int weight = tent ? sg_min(u + 1, side - u) * sg_min(v + 1, side - v) : 1;
            sums[0] += weight * pixel[0], sums[1] += weight * pixel[1],
                sums[2] += weight * pixel[2];
            total += weight;
        }
    }
    const float share = 1 / (float)total;
    return lit((int)((float)sums[0] * share + 0.5F), (int)((float)sums[1] * share + 0.5F),
               (int)((float)sums[2] * share + 0.5F), gain);
}

/* The halved copies are soft. Sharp ones would fit best at quarter turns, where pixels coincide. */
TEAMWORK_APART void make_copies(const SgAnomaly *args, int gain)
{
    SgPlane from = args->lab;
    ROLLED
    for (int which = 0; which < SG_COPIES; which++) {
        const Copy copy = copy_of(&args->size, (SgCopy)which);
        TEAM_FOR (i, copy.width * copy.height) {
            const int x = i % copy.width, y = i / copy.width;
            args->copies[copy.start + i] =
                which ? mean_of_square(from, 4, 2 * x - 2, 2 * y - 2, 6, true, 256)
                      : mean_of_square(from, 3, x * copy.shrink, y * copy.shrink, copy.shrink,
                                       false, gain);
        }
        team_wait();
        const SgPlane made = { (uint8_t *)(args->copies + copy.start), 4 * copy.width, copy.width,
                               copy.height };
        from = made;
    }
}

/* A lamp's drift is evened out. More than that may be a flaw. */
TEAMWORK void prepare_picture(const SgAnomaly *args)
{
    const int gain = sg_clamp(
        (int)(256 * (args->lightness + 1) / (mean_lightness(args->lab) + 1) + 0.5F), 224, 292);
    make_copies(args, gain);
    const Copy coarse = copy_of(&args->size, SG_COPY_COARSE);
    uint32_t steps[1] = { 0 };
    TEAM_FOR (i, coarse.width * (coarse.height - 1)) {
        const uint32_t *at = args->copies + coarse.start + i;
        steps[0] += pixels_apart(at, at + 1, 1) + pixels_apart(at, at + coarse.width, 1);
    }
    TEAM_COMBINE(steps, TEAM_SUM);
    if (!TEAM_RANK)
        args->alignment->gain = gain, args->alignment->slack = steps[0] / 2;
}

/* Of places that are about as good, the one that moves the picture least wins. `motion` is 1 for
 * half a turn, or for the furthest slide. */
SG_INLINE uint32_t with_toll(uint32_t cost, float motion)
{
    return cost + (uint32_t)((float)(cost + 256) * motion / 32);
}

SG_INLINE float turn_of(int angle)
{
    return (float)sg_min(angle, SG_ANOMALY_ANGLES - angle) * (2.0F / SG_ANOMALY_ANGLES);
}

/* `canvas` has room for CANVAS_SIDE squared. */
TEAMWORK void slide_at_angle(const SgAnomaly *args, int angle, uint32_t *canvas)
{
    const Copy copy = copy_of(&args->size, SG_COPY_COARSE);
    const SgSpin spin = sg_spin_by(2 * M_PI / SG_ANOMALY_ANGLES *
                                   (angle - (angle > SG_ANOMALY_ANGLES / 2) * SG_ANOMALY_ANGLES));
    const Point centre = { (float)args->size.width / 2, (float)args->size.height / 2 };
    SgPlacing turn = { (float)spin.cos, (float)spin.sin, centre.x, centre.y };
    const Point origin = placed(turn, -centre.x, -centre.y);
    turn.x = origin.x, turn.y = origin.y;

    const int reach_x = copy.width / SLIDE_SHARE, reach_y = copy.height / SLIDE_SHARE,
              pitch = copy.width + 2 * reach_x, across = 2 * reach_x + 1;
    TEAM_FOR (i, pitch * (copy.height + 2 * reach_y))
        canvas[i] = master_under(args, copy, turn, i % pitch - reach_x, i / pitch - reach_y);
    team_wait();
    long long best[1] = { INT64_MIN };
    TEAM_FOR (slide, across * (2 * reach_y + 1)) {
        const int left = slide % across, top = slide / across;
        uint32_t cost = 0;
        for (int y = 0; y < copy.height && -((long long)cost << 16) >= best[0]; y++)
            cost += pixels_apart(args->copies + copy.start + y * copy.width,
                                 canvas + (top + y) * pitch + left, copy.width);
        const float motion =
            (float)(abs(left - reach_x) + abs(top - reach_y)) / (float)(reach_x + reach_y + 1);
        const long long key = -((long long)with_toll(cost, motion) << 16 | slide);
        best[0] = key > best[0] ? key : best[0];
    }
    TEAM_COMBINE(best, TEAM_MAX);
    const int slide = (int)(-best[0] & 0xffff), dx = (slide % across - reach_x) * copy.shrink,
              dy = (slide / across - reach_y) * copy.shrink;
    const Point moved = placed(turn, (float)dx, (float)dy);
    turn.x = moved.x, turn.y = moved.y;
    if (!TEAM_RANK) {
        args->alignment->tried[angle] = turn;
        args->alignment->coarse_costs[angle] = (uint32_t)(-best[0] >> 16);
    }
}

/* Sums over a copy. X, Y and A are how the picture changes as it moves across, down and around its
 * centre, and E is its error. */
enum {
    XX,
    XY,
    XA,
    YY,
    YA,
    AA,
    XE,
    YE,
    AE,
    COST,
    FIT_SUMS
};

SG_INLINE void add_to_fit(long long *sums, const SgAnomaly *args, Copy copy, SgPlacing placing,
                          int x, int y)
{
    const uint32_t *at = args->copies + copy.start + y * copy.width + x,
                   under = master_under(args, copy, placing, x, y);
    const int up = y ? copy.width : 0, down = y + 1 < copy.height ? copy.width : 0;
    int xx = 0, xy = 0, yy = 0, xe = 0, ye = 0;
    for (int c = 0; c < 3; c++) {
        const int dx = channel_of(at[x + 1 < copy.width], c) - channel_of(at[-(x > 0)], c),
                  dy = channel_of(at[down], c) - channel_of(at[-up], c),
                  error = channel_of(under, c) - channel_of(*at, c);
        xx += dx * dx, xy += dx * dy, yy += dy * dy, xe += dx * error, ye += dy * error;
        sums[COST] += error * error;
    }
    const long long u = 2 * x + 1 - copy.width, v = 2 * y + 1 - copy.height, xa = u * xy - v * xx,
                    ya = u * yy - v * xy;
    sums[XX] += xx, sums[XY] += xy, sums[YY] += yy, sums[XE] += xe, sums[YE] += ye;
    sums[XA] += xa, sums[YA] += ya, sums[AA] += u * ya - v * xa, sums[AE] += u * ye - v * xe;
}

SG_INLINE float at_most(double value, double limit)
{
    return (float)(value > limit ? limit : value < -limit ? -limit : value);
}

/* It is damped, so that a round part does not spin, nor a straight edge slip. */
SG_INLINE SgPlacing after_step(SgPlacing placing, const long long *sums, Copy copy)
{
    const double side = sg_max(copy.width, copy.height),
                 damping = (double)(sums[XX] + sums[YY]) / 128 + 1;
    const double xx = (double)sums[XX] + damping, yy = (double)sums[YY] + damping,
                 aa = (double)sums[AA] + damping * side * side / 8, xy = (double)sums[XY],
                 xa = (double)sums[XA], ya = (double)sums[YA];
    /* Gaussian elimination. The slopes and the arms were both summed at twice their size. */
    const double yy2 = yy - xy * xy / xx, ya2 = ya - xy * xa / xx,
                 ye2 = (double)sums[YE] - xy * (double)sums[XE] / xx;
    const double a = ((double)sums[AE] - xa * (double)sums[XE] / xx - ya2 * ye2 / yy2) /
                     (aa - xa * xa / xx - ya2 * ya2 / yy2),
                 y = (ye2 - ya2 * a) / yy2, x = ((double)sums[XE] - xy * y - xa * a) / xx;

    const float tangent = at_most(4 * a, 4 / side),
                cos = 1 / __builtin_sqrtf(1 + tangent * tangent), shrink = (float)copy.shrink;
    const Point centre = { (float)copy.width * shrink / 2, (float)copy.height * shrink / 2 };
    const SgPlacing back = { cos, -tangent * cos, centre.x, centre.y };
    const Point origin = placed(back, -centre.x - at_most(2 * x, 2) * shrink,
                                -centre.y - at_most(2 * y, 2) * shrink),
                moved = placed(placing, origin.x, origin.y);
    const SgPlacing both = { placing.cos * back.cos - placing.sin * back.sin,
                             placing.sin * back.cos + placing.cos * back.sin, moved.x, moved.y };
    return both;
}

/* Takes steps for as long as they pay, and returns the cost. One that does not is chasing a flaw.
 */
TEAMWORK_APART uint32_t improve(const SgAnomaly *args, SgCopy which, SgPlacing *placing)
{
    const Copy copy = copy_of(&args->size, which);
    const int rounds = which == SG_COPY_FINE ? 4 : 5;
    uint32_t cost = UINT32_MAX;
    SgPlacing next = *placing;
    ROLLED
    for (int round = 0; round < rounds; round++) {
        long long sums[FIT_SUMS] = { 0 };
        TEAM_FOR (i, copy.width * copy.height)
            add_to_fit(sums, args, copy, next, i % copy.width, i / copy.width);
        TEAM_COMBINE(sums, TEAM_SUM);
        if (sums[COST] >= cost - cost / 128)
            break;
        cost = (uint32_t)sums[COST], *placing = next;
        next = after_step(next, sums, copy);
    }
    return cost;
}

SG_INLINE int cheapest(const uint32_t *costs)
{
    int best = 0;
    ROLLED
    for (int angle = 1; angle < SG_ANOMALY_ANGLES; angle++)
        best = costs[angle] < costs[best] ? angle : best;
    return best;
}

TEAMWORK void refine_at_angle(const SgAnomaly *args, int angle)
{
    SgAlignment *alignment = args->alignment;
    SgPlacing placing = alignment->tried[angle];
    const uint32_t least = alignment->coarse_costs[cheapest(alignment->coarse_costs)];
    const uint32_t cost = alignment->coarse_costs[angle] <= least + least / 8 + alignment->slack
                              ? with_toll(improve(args, SG_COPY_MIDDLE, &placing), turn_of(angle))
                              : UINT32_MAX;
    team_wait();
    if (!TEAM_RANK)
        alignment->tried[angle] = placing, alignment->costs[angle] = cost;
}

TEAMWORK void settle(const SgAnomaly *args)
{
    SgPlacing placing = args->alignment->tried[cheapest(args->alignment->costs)];
    improve(args, SG_COPY_FINE, &placing);
    if (!TEAM_RANK)
        args->alignment->best = placing;
}

#endif
