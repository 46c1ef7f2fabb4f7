#include <math.h>

#include "kernels/blur/blur.h"

/* OpenCV has fixed weights for the small sizes. These are in 256ths. */
static const uint16_t small_weights[][5] = {
    { 256 }, { 128, 64 }, { 96, 64, 16 }, { 72, 56, 28, 8 }, { 60, 51, 30, 13, 4 },
};

/* Weights that add up to `whole`, a multiple of 256. */
static SgTaps16 taps_of(int size, double sigma, uint32_t whole)
{
    const int radius = size / 2;
    if (sigma <= 0 && (size_t)radius < sizeof(small_weights) / sizeof(*small_weights)) {
        SgTaps16 taps = { .radius = radius };
        for (int i = 0; i <= radius; i++)
            taps.weight[i] = small_weights[radius][i] * (whole / 256);
        return taps;
    }
    if (sigma <= 0)
        sigma = 0.3 * (radius - 1) + 0.8;

    double bell[SG_BLUR_MAX_RADIUS + 1], total = 1;
    for (int i = radius; i > 0; i--) {
        bell[i] = exp(-0.5 * i * i / (sigma * sigma));
        total += 2 * bell[i];
    }

    /* The weights are rounded from the outside in, each passing its error to the next. The centre
     * gets what is left. */
    SgTaps16 taps = { .weight = { whole } };
    double carried = 0;
    for (int i = radius; i > 0; i--) {
        const double exact = whole * bell[i] / total + carried, rounded = nearbyint(exact);
        carried = exact - rounded;
        taps.weight[i] = (uint32_t)rounded;
        taps.weight[0] -= 2 * taps.weight[i];
        if (taps.weight[i] && !taps.radius)
            taps.radius = i;
    }
    return taps;
}

SgTaps sg_gaussian_taps(int size, double sigma)
{
    const SgTaps16 wide = taps_of(size, sigma, 256);
    SgTaps taps = { .radius = wide.radius };
    for (int i = 0; i <= wide.radius; i++)
        taps.weight[i] = (uint16_t)wide.weight[i];
    return taps;
}

SgTaps16 sg_gaussian_taps16(int size, double sigma)
{
    return taps_of(size, sigma, 65536);
}
