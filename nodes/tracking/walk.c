/* A detector's jitter is in pixels, and far from the camera one of those is metres. So places are
 * measured along the ways that the picture's two axes take on the ground at the newest foot, and
 * each is fitted by itself. */
#include "nodes/tracking/walk.h"

#include <math.h>

/* Frames that come within this many seconds make one stride. */
static const double STRIDE_SECONDS = 0.09;
/* A fit spans at least so many seconds, and each next one this many times as long. */
static const double SHORTEST_SPAN = 0.95, SPAN_RATIO = 1.5;
/* Until strides show their own, the jitter is this share of a box's size, and worth that many. */
static const double USUAL_JITTER = 0.02, USUAL_JITTERS_WORTH = 6;
/* These count standard deviations: how far a longer fit may be from a shorter one, how far a place
 * may be off before it weighs less, and how far from 0 the speed of something that moves is. */
static const double SAME_PACE = 6, ODD_PLACE = 3, MOVING = 5;
/* A box may also drift by this share of its size while its object stands. */
static const double LEAST_WAY = 0.15;
/* Before the shortest span, a speed is given if its standard deviation is below this share. */
static const double SURE_SHARE = 0.008;

/* `doubt` is its standard deviation, in jitters. */
typedef struct Place {
    double time, value, doubt;
} Place;

typedef struct Line {
    double value, slope; /* at the time 0, which is now */
    double doubt;        /* of the slope */
    double seconds;      /* that it spans */
} Line;

void sg_walk_add(SgWalk *walk, SgBox box, double time)
{
    SgStride *newest = walk->strides;
    if (!walk->count || time - walk->stride_began >= STRIDE_SECONDS) {
        memmove(newest + 1, newest, (SG_MOST_STRIDES - 1) * sizeof(*newest));
        *newest = (SgStride){ 0 };
        walk->count += walk->count < SG_MOST_STRIDES;
        walk->stride_began = time;
    }
    const SgPoint foot = sg_foot_of(box);
    const float frames = ++newest->frames;
    newest->time += (time - newest->time) / (double)frames;
    newest->x += ((float)foot.x - newest->x) / frames;
    newest->y += ((float)foot.y - newest->y) / frames;
    newest->width += ((float)box.width - newest->width) / frames;
    newest->height += ((float)box.height - newest->height) / frames;
}

/* From how far each place is off the way between its neighbours, which a change of pace hardly
 * moves. It has a floor, so that exact boxes do not make rounding look like motion. */
static double jitter_of(const Place *places, int count)
{
    const double deviations_per_mean = 1.2533;
    double sum = USUAL_JITTER * USUAL_JITTERS_WORTH;
    for (const Place *place = places + 1; place < places + count - 1; place++) {
        const Place a = place[-1], b = place[1];
        const double of_b = (place->time - a.time) / (b.time - a.time), of_a = 1 - of_b,
                     off = place->value - of_a * a.value - of_b * b.value;
        sum += deviations_per_mean * fabs(off) /
               sqrt(place->doubt * place->doubt + of_a * of_a * a.doubt * a.doubt +
                    of_b * of_b * b.doubt * b.doubt);
    }
    return sum / (USUAL_JITTERS_WORTH + count - 2);
}

/* Least squares, repeated with less weight for what is far off, as the box of someone half hidden.
 */
static Line fit_line(const Place *places, int count, double jitter)
{
    Line line = { 0 };
    for (int round = 0; round < 3; round++) {
        double total = 0, t = 0, v = 0, tt = 0, tv = 0;
        for (const Place *place = places; place < places + count; place++) {
            const double deviation = jitter * place->doubt,
                         off = (place->value - line.value - line.slope * place->time) /
                               (ODD_PLACE * deviation),
                         weight =
                             1 / (deviation * deviation * (round && off * off > 1 ? off * off : 1));
            total += weight, t += weight * place->time, v += weight * place->value;
            tt += weight * place->time * place->time, tv += weight * place->time * place->value;
        }
        const double spread = tt - t * t / total, slope = (tv - t * v / total) / spread;
        line = (Line){ (v - slope * t) / total, slope, 1 / sqrt(spread), -places[count - 1].time };
    }
    return line;
}

/* Fits grow while they agree with all the shorter ones, so a steady pace gets every stride. If one
 * does not, the one before it may already reach into the earlier pace. */
static Line fit_pace(const Place *places, int count)
{
    const double jitter = jitter_of(places, count);
    double span = SHORTEST_SPAN, least = -(double)INFINITY, most = (double)INFINITY;
    Line longest = { 0 }, before = { 0 };
    for (int used = 2; used <= count; used++) {
        if (-places[used - 1].time < span && used < count)
            continue;
        const Line line = fit_line(places, used, jitter);
        if (line.slope < least || line.slope > most)
            return before;
        before = longest.seconds > 0 ? longest : line;
        longest = line;
        least = fmax(least, line.slope - SAME_PACE * line.doubt);
        most = fmin(most, line.slope + SAME_PACE * line.doubt);
        span = line.seconds * SPAN_RATIO;
    }
    return longest;
}

static double cross(SgPoint a, SgPoint b)
{
    return a.x * b.y - a.y * b.x;
}

static double length_of(double x, double y)
{
    return sqrt(x * x + y * y);
}

/* How far a stride has come along `axis`, in lengths of that, whatever it has done along `other`.
 */
static Place place_of(const SgStride *stride, SgFooting footing, SgPoint axis, SgPoint other,
                      double now)
{
    const double unit = cross(axis, other),
                 doubt = length_of(cross(footing.across, other) * (double)stride->width,
                                   cross(footing.down, other) * (double)stride->height);
    return (Place){ stride->time - now, cross(footing.point, other) / unit,
                    doubt / fabs(unit) / sqrt((double)stride->frames) };
}

double sg_walk_speed(const SgWalk *walk, const SgMapping *mapping)
{
    Place sideways[SG_MOST_STRIDES], onwards[SG_MOST_STRIDES];
    SgFooting newest = { 0 }, footing;
    int count = 0;
    for (const SgStride *stride = walk->strides; stride < walk->strides + walk->count; stride++) {
        if (!sg_mapping_apply(mapping, (SgPoint){ (double)stride->x, (double)stride->y }, &footing))
            break;
        newest = count ? newest : footing;
        sideways[count] =
            place_of(stride, footing, newest.across, newest.down, walk->strides->time);
        onwards[count++] =
            place_of(stride, footing, newest.down, newest.across, walk->strides->time);
    }
    if (count < 2)
        return (double)NAN;
    const Line a = fit_pace(sideways, count), b = fit_pace(onwards, count);
    const SgPoint way = { a.slope * newest.across.x + b.slope * newest.down.x,
                          a.slope * newest.across.y + b.slope * newest.down.y };
    const double speed = length_of(way.x, way.y),
                 doubt = length_of(a.doubt * (way.x * newest.across.x + way.y * newest.across.y),
                                   b.doubt * (way.x * newest.down.x + way.y * newest.down.y)) /
                         speed;
    if (-sideways[count - 1].time < SHORTEST_SPAN && !(doubt < SURE_SHARE * speed))
        return (double)NAN;
    /* Few strides tell the jitter only roughly. */
    const bool moves =
        length_of(a.slope / a.doubt, b.slope / b.doubt) > MOVING * (1 + 4.0 / count) &&
        length_of(a.slope * a.seconds / (double)walk->strides->width,
                  b.slope * b.seconds / (double)walk->strides->height) > LEAST_WAY;
    return moves ? speed : 0;
}
