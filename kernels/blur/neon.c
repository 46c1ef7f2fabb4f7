#include <arm_neon.h>
#include <stdlib.h>

#include "kernels/blur/blur.h"

/* Eight results from sums in sixteenths. */
SG_SPECIALISED uint8x8_t blur_narrow(const uint16_t *sums, int channels, const uint16_t *weight,
                                     int radius)
{
    uint16x8_t sum = vmulq_n_u16(vld1q_u16(sums), weight[0]);
    for (int i = 1; i <= radius; i++)
        sum = vmlaq_n_u16(sum, vld1q_u16(sums - i * channels) + vld1q_u16(sums + i * channels),
                          weight[i]);
    return vrshrn_n_u16(sum, 8);
}

/* And from sums in 256ths. */
SG_SPECIALISED uint8x8_t blur_wide(const uint16_t *sums, int channels, const uint16_t *weight,
                                   int radius)
{
    uint32x4_t low = vdupq_n_u32(0), high = low;
    for (int i = -radius; i <= radius; i++) {
        const uint16x8_t columns = vld1q_u16(sums + i * channels);
        low = vmlal_n_u16(low, vget_low_u16(columns), weight[abs(i)]);
        high = vmlal_high_n_u16(high, columns, weight[abs(i)]);
    }
    return vmovn_u16(vrshrn_high_n_u32(vrshrn_n_u32(low, 16), high, 16));
}

/* Inlined for each small radius, so that the loops over the taps unroll. */
SG_SPECIALISED void blur_row(uint8_t *restrict out, const uint8_t *const *rows,
                             uint16_t *restrict sums, int width, int channels, const SgTaps *taps,
                             int radius, bool narrow)
{
    /* With copies, the compiler knows that no store changes these. */
    const uint8_t *window[SG_BLUR_MAX_SIZE];
    uint16_t weight[SG_BLUR_MAX_RADIUS + 1];
    for (int i = -radius; i <= radius; i++)
        window[radius + i] = rows[i];
    for (int i = 0; i <= radius; i++)
        weight[i] = (uint16_t)(taps->weight[i] / (narrow ? 16 : 1));
    for (int x = 0; x < width; x = next_vector(x, 16, width)) {
        uint16x8_t low = vdupq_n_u16(0), high = low;
        for (int i = -radius; i <= radius; i++) {
            const uint8x16_t pixels = vld1q_u8(window[radius + i] + x),
                             factor = vdupq_n_u8((uint8_t)weight[abs(i)]);
            low = vmlal_u8(low, vget_low_u8(pixels), vget_low_u8(factor));
            high = vmlal_high_u8(high, pixels, factor);
        }
        vst1q_u16(sums + x, low);
        vst1q_u16(sums + x + 8, high);
    }
    sg_blur_reflect_sums(sums, width, channels, radius);
    for (int x = 0; x < width; x = next_vector(x, 16, width)) {
        const uint16_t *left = sums + x, *right = left + 8;
        vst1q_u8(out + x, narrow ? vcombine_u8(blur_narrow(left, channels, weight, radius),
                                               blur_narrow(right, channels, weight, radius))
                                 : vcombine_u8(blur_wide(left, channels, weight, radius),
                                               blur_wide(right, channels, weight, radius)));
    }
}

void sg_blur_row_neon(uint8_t *out, const uint8_t *const *rows, uint16_t *sums, int width,
                      int channels, const SgTaps *taps)
{
    const int radius = taps->radius;
    if (width < 16)
        sg_blur_row_scalar(out, rows, sums, width, channels, taps);
    else if (radius == 1 && sg_taps_in_sixteenths(taps))
        blur_row(out, rows, sums, width, channels, taps, 1, true);
    else if (radius == 2 && sg_taps_in_sixteenths(taps))
        blur_row(out, rows, sums, width, channels, taps, 2, true);
    else if (radius == 1)
        blur_row(out, rows, sums, width, channels, taps, 1, false);
    else if (radius == 2)
        blur_row(out, rows, sums, width, channels, taps, 2, false);
    else if (radius == 3)
        blur_row(out, rows, sums, width, channels, taps, 3, false);
    else
        blur_row(out, rows, sums, width, channels, taps, radius, false);
}
