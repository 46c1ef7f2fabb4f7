/* Takes the profile along a caliper's line, and marks its edges. Places and blurs count samples. */
#ifndef SG_KERNELS_CALIPER_PROFILE_H
#define SG_KERNELS_CALIPER_PROFILE_H

#include "kernels/caliper/caliper.h"
#include "kernels/floats.h"
#include "kernels/samples.h"
#include "kernels/team.h"

enum {
    FINEST_SCALE = SG_CALIPER_DENSITY,
    COARSEST_SCALE = 4 * SG_CALIPER_DENSITY,
    WIDEST_BLUR = 14 * SG_CALIPER_DENSITY,
    SIGNIFICANT = 6, /* times the noise */
    CLEAR = 30,
};

typedef struct Profile {
    SgCaliperSample *samples;
    int count;
    double start;   /* the first sample's distance along the line, in pixels */
    int first, end; /* the samples between the line's ends */
    float noise;    /* the deviation of a pixel's worth of it */
} Profile;

TEAMWORK double held_within(double value, double low, double high)
{
    return value < low ? low : value < high ? value : high;
}

TEAMWORK float level_of_pixel(const SgCaliper *caliper, int x, int y)
{
    const uint8_t *row = sg_plane_row(caliper->image, y);
    if (caliper->sample == SG_SAMPLE_U8)
        return sg_gray_pixel(row + x * caliper->layout.pixel_bytes, caliper->layout);
    const float level = sg_sample_at(row, x, caliper->sample);
    return fabsf(level) < 1e15F ? level : 0;
}

TEAMWORK_APART float level_at(const SgCaliper *caliper, double x, double y)
{
    const SgPlane image = caliper->image;
    x = held_within(x, 0, image.width - 1), y = held_within(y, 0, image.height - 1);
    const int left = (int)x, top = (int)y, right = sg_min(left + 1, image.width - 1);
    const float across = (float)(x - left), down = (float)(y - top);
    float rows[2];
    ROLLED
    for (int i = 0; i < 2; i++) {
        const int row = sg_min(top + i, image.height - 1);
        const float level = level_of_pixel(caliper, left, row);
        rows[i] = level + (level_of_pixel(caliper, right, row) - level) * across;
    }
    return rows[0] + (rows[1] - rows[0]) * down;
}

/* Narrows `span` to the distances t at which from + t * along lies on one of `size` pixels. */
TEAMWORK void clip_span(double span[2], double from, double along, int size)
{
    along = fabs(along) < 1e-9 ? 1e-9 : along;
    const double low = (-0.5 - from) / along, high = (size - 0.5 - from) / along;
    span[0] = held_within(along > 0 ? low : high, span[0], span[1]);
    span[1] = held_within(along > 0 ? high : low, span[0], span[1]);
}

/* It ends where the line leaves the image. */
TEAMWORK Profile take_profile(const SgCaliper *caliper, SgAffine map)
{
    const double u = caliper->along_x, v = caliper->along_y;
    const double x = map.x + caliper->from_x * map.xu + caliper->from_y * map.xv,
                 y = map.y + caliper->from_x * map.yu + caliper->from_y * map.yv;
    const double along_x = u * map.xu + v * map.xv, along_y = u * map.yu + v * map.yv,
                 across_x = u * map.xv - v * map.xu, across_y = u * map.yv - v * map.yu;
    double span[2] = { -SG_CALIPER_OVERRUN, caliper->length + SG_CALIPER_OVERRUN };
    clip_span(span, x, along_x, caliper->image.width);
    clip_span(span, y, along_y, caliper->image.height);
    const int count = (int)((span[1] - span[0]) * SG_CALIPER_DENSITY);
    const Profile profile = { caliper->samples,
                              count,
                              span[0],
                              sg_max((int)(-span[0] * SG_CALIPER_DENSITY), 0),
                              sg_min((int)((caliper->length - span[0]) * SG_CALIPER_DENSITY) + 1,
                                     count),
                              0 };
    ROLLED
    TEAM_FOR (i, count) {
        const double distance = span[0] + (double)i / SG_CALIPER_DENSITY;
        double sum = 0;
        ROLLED
        for (int line = 0; line < caliper->width; line++) {
            const double aside = line - (caliper->width - 1) * 0.5;
            sum += (double)level_at(caliper, x + distance * along_x + aside * across_x,
                                    y + distance * along_y + aside * across_y);
        }
        profile.samples[i].level = (float)(sum / caliper->width);
    }
    team_wait();
    return profile;
}

TEAMWORK float level_near(const Profile *profile, int i)
{
    return profile->samples[sg_clamp(i, 0, profile->count - 1)].level;
}

/* Of the sizes of the samples' slopes, found a bit at a time. */
TEAMWORK_APART float median_slope(const Profile *profile)
{
    uint32_t median = 0;
    team_wait();
    for (uint32_t bit = 1U << 30; bit >= 1U << 18; bit >>= 1) {
        int below[1] = { 0 };
        ROLLED
        TEAM_FOR (i, profile->count)
            below[0] += fabsf(profile->samples[i].slope) < sg_float_of(median | bit);
        TEAM_COMBINE(below, TEAM_SUM);
        median |= 2 * below[0] <= profile->count ? bit : 0;
    }
    return sg_float_of(median);
}

/* After interpolation, the median of white noise's second differences is about its deviation. */
TEAMWORK float noise_of(const Profile *profile)
{
    ROLLED
    TEAM_FOR (i, profile->count)
        profile->samples[i].slope = level_near(profile, i - SG_CALIPER_DENSITY) -
                                    2 * level_near(profile, i) +
                                    level_near(profile, i + SG_CALIPER_DENSITY);
    return median_slope(profile);
}

/* The team's greatest of some numbers that are not negative. */
TEAMWORK_APART float greatest(float own)
{
    uint32_t bits[1] = { sg_bits_of(own) };
    TEAM_COMBINE(bits, TEAM_MAX);
    return sg_float_of(bits[0]);
}

/* Smooths with nearly a Gaussian of this sigma, and returns the steepest slope on the line. */
TEAMWORK float find_slopes(const Profile *profile, int scale)
{
    float steepest = 0;
    team_wait();
    ROLLED
    TEAM_FOR (i, profile->count) {
        float rise = 0, run = 0;
        ROLLED
        for (int reach = 1; reach < 3 * scale; reach++) {
            const float arch = 1 - (float)(reach * reach) / (float)(9 * scale * scale),
                        weight = (float)reach * arch * arch;
            rise += weight * (level_near(profile, i + reach) - level_near(profile, i - reach));
            run += weight * (float)(2 * reach);
        }
        const float slope = profile->samples[i].slope = rise / run;
        if (i >= profile->first && i < profile->end && fabsf(slope) > steepest)
            steepest = fabsf(slope);
    }
    team_wait();
    return greatest(steepest);
}

/* What white noise adds to such slopes. */
TEAMWORK float slope_noise(const Profile *profile, int scale)
{
    return 0.53F * profile->noise / ((float)scale * sqrtf((float)scale));
}

/* How far the slope goes on from a peak before it falls to 0.6 of that, which for a Gaussian is its
 * sigma. Returns 0 if it rises higher first, or does not fall, as in uneven light. */
TEAMWORK_APART float flank_of(const Profile *profile, int peak, int way)
{
    const float top = profile->samples[peak].slope;
    float before = 1;
    for (int step = 1, i = peak + way; step <= WIDEST_BLUR && i >= 0 && i < profile->count;
         step++, i += way) {
        const float share = profile->samples[i].slope / top;
        if (share > 1 || (share == 1 && way < 0))
            return 0;
        if (share < 0.6F)
            return (float)step - (0.6F - share) / (before - share);
        before = share;
    }
    return 0;
}

/* Sets each sample's height and blur, at the finest scale that the noise allows, and returns the
 * greatest height on the line. */
TEAMWORK float mark_edges(const Profile *profile)
{
    int scale = FINEST_SCALE;
    while (find_slopes(profile, scale) < CLEAR * slope_noise(profile, scale) &&
           scale < COARSEST_SCALE)
        scale *= 2;
    /* A surface's grain is coarser than noise. But most of a line may be edges, so this has a
     * limit. */
    const double noise = (double)slope_noise(profile, scale);
    const float grain = (float)held_within(1.5 * (double)median_slope(profile), noise, 2.5 * noise);
    float tallest = 0;
    ROLLED
    TEAM_FOR (i, profile->count) {
        SgCaliperSample *sample = &profile->samples[i];
        const bool stands_out = fabsf(sample->slope) > SIGNIFICANT * grain;
        const float before = stands_out ? flank_of(profile, i, -1) : 0,
                    after = before > 0 ? flank_of(profile, i, 1) : 0;
        const float spread = after > 0 ? (before + after) / 2 : 0,
                    own = spread * spread - (float)(scale * scale);
        sample->height = 2.5F * spread * sample->slope;
        sample->blur = own > 2 ? sqrtf(own) : 1.4F;
        if (i >= profile->first && i < profile->end && fabsf(sample->height) > tallest)
            tallest = fabsf(sample->height);
    }
    team_wait();
    return greatest(tallest);
}

/* Going one way from `from` and stopping before `end`, the first edge of that height, or else -1.
 */
TEAMWORK_APART int next_edge(const Profile *profile, int from, int end, int way, float least_height)
{
    const int count = (end - from) * way;
    int to_spare[1] = { 0 };
    ROLLED
    TEAM_FOR (step, count)
        if (fabsf(profile->samples[from + step * way].height) > least_height)
            to_spare[0] = sg_max(to_spare[0], count - step);
    TEAM_COMBINE(to_spare, TEAM_MAX);
    return to_spare[0] ? end - to_spare[0] * way : -1;
}

#endif
