#include <stdlib.h>

#include "kernels/avx2.h"
#include "kernels/blur/blur.h"

/* Adds the same pixel of two rows, times a weight. Wide sums take the pixels less 128, which keeps
 * the pair from saturating and suits the row pass, where words are signed. */
SG_SPECIALISED __m256i add_pair(__m256i sum, __m256i pair, __m256i weight, bool narrow)
{
    const __m256i centred = _mm256_xor_si256(pair, _mm256_set1_epi8(INT8_MIN));
    return _mm256_add_epi16(sum, narrow ? _mm256_maddubs_epi16(pair, weight)
                                        : _mm256_maddubs_epi16(weight, centred));
}

SG_SPECIALISED void sum_columns(const uint8_t *out, uint16_t *sums, const uint8_t *const *rows,
                                int width, const SgTaps *taps, int radius, bool narrow)
{
    const uint8_t *above[SG_BLUR_MAX_RADIUS + 1], *below[SG_BLUR_MAX_RADIUS + 1];
    __m256i weight[SG_BLUR_MAX_RADIUS + 1];
    for (int i = 0; i <= radius; i++) {
        above[i] = rows[-i];
        below[i] = rows[i];
        /* The centre row pairs with itself, at half its weight, which is always even. */
        weight[i] = _mm256_set1_epi8((char)(taps->weight[i] / (narrow ? 16 : 1) / (i ? 1 : 2)));
    }
    /* In sixteenths it pairs with 8 instead, which the row pass makes the rounding term of 128. */
    if (narrow)
        weight[0] = _mm256_set1_epi16((short)(1 << 8 | taps->weight[0] / 16));
    for (int x = 0; x < width; x = next_vector(x, 32, width)) {
        /* The row pass would otherwise wait for each line that it writes. */
        __builtin_prefetch(out + x, 1);
        __m256i low = _mm256_setzero_si256(), high = low;
#pragma GCC unroll 4
        for (int i = 0; i <= radius; i++) {
            const __m256i a = load32(above[i] + x);
            const __m256i b = narrow && !i ? _mm256_set1_epi8(8) : load32(below[i] + x);
            low = add_pair(low, _mm256_unpacklo_epi8(a, b), weight[i], narrow);
            high = add_pair(high, _mm256_unpackhi_epi8(a, b), weight[i], narrow);
        }
        store32(sums + x, _mm256_permute2x128_si256(low, high, 0x20));
        store32(sums + x + 16, _mm256_permute2x128_si256(low, high, 0x31));
    }
}

/* Sixteen results, one to a word, from sums in sixteenths. */
SG_SPECIALISED __m256i blur_narrow(const uint16_t *sums, int channels, const __m256i *weight,
                                   int radius)
{
    __m256i sum = _mm256_mullo_epi16(load32(sums), weight[0]);
#pragma GCC unroll 4
    for (int i = 1; i <= radius; i++) {
        const __m256i pair =
            _mm256_add_epi16(load32(sums - i * channels), load32(sums + i * channels));
        sum = _mm256_add_epi16(sum, _mm256_mullo_epi16(pair, weight[i]));
    }
    return _mm256_srli_epi16(sum, 8);
}

/* Sixteen results from sums that are in 256ths, less 32768. Each multiply-add applies two
 * neighbouring taps. */
SG_SPECIALISED __m256i blur_wide(const uint16_t *sums, const __m256i *pairs, int radius)
{
    __m256i even = _mm256_set1_epi32(32768 * 256 + 32768), odd = even;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i <= radius; i++) {
        /* The even pixels meet the taps from the left, and the odd ones from the right. */
        even =
            _mm256_add_epi32(even, _mm256_madd_epi16(load32(sums - radius + 2 * i), pairs[2 * i]));
        odd = _mm256_add_epi32(odd,
                               _mm256_madd_epi16(load32(sums + radius - 2 * i), pairs[2 * i + 1]));
    }
    return _mm256_blend_epi16(_mm256_srli_epi32(even, 16), odd, 0xaa);
}

/* For interleaved channels, where neighbouring taps are not side by side. Each multiply-add takes
 * the two taps that share a weight. */
SG_SPECIALISED __m256i blur_apart(const uint16_t *sums, int channels, const __m256i *weight,
                                  int radius)
{
    __m256i low = _mm256_set1_epi32(32768 * 256 + 32768), high = low;
#pragma GCC unroll 4
    for (int i = 0; i <= radius; i++) {
        const __m256i left = load32(sums - i * channels), right = load32(sums + i * channels);
        low =
            _mm256_add_epi32(low, _mm256_madd_epi16(_mm256_unpacklo_epi16(left, right), weight[i]));
        high = _mm256_add_epi32(high,
                                _mm256_madd_epi16(_mm256_unpackhi_epi16(left, right), weight[i]));
    }
    return _mm256_packus_epi32(_mm256_srli_epi32(low, 16), _mm256_srli_epi32(high, 16));
}

SG_SPECIALISED __m256i blur_sixteen(const uint16_t *sums, int channels, const __m256i *weight,
                                    int radius, bool narrow)
{
    return narrow         ? blur_narrow(sums, channels, weight, radius)
           : channels > 1 ? blur_apart(sums, channels, weight, radius)
                          : blur_wide(sums, weight, radius);
}

SG_SPECIALISED void blur_row(uint8_t *out, const uint8_t *const *rows, uint16_t *sums, int width,
                             int channels, const SgTaps *taps, int radius, bool narrow)
{
    sum_columns(out, sums, rows, width, taps, radius, narrow);
    sg_blur_reflect_sums(sums, width, channels, radius);

    __m256i weight[2 * (SG_BLUR_MAX_RADIUS + 1)];
    for (int i = 0; i <= radius; i++) {
        const int outer = taps->weight[abs(2 * i - radius)];
        const int inner = i < radius ? taps->weight[abs(2 * i + 1 - radius)] : 0;
        if (narrow) {
            weight[i] = _mm256_set1_epi16((short)(taps->weight[i] / 16));
        } else if (channels > 1) {
            weight[i] = _mm256_set1_epi16((short)(taps->weight[i] / (i ? 1 : 2)));
        } else {
            weight[2 * (ptrdiff_t)i] = _mm256_set1_epi32(inner << 16 | outer);
            weight[2 * i + 1] = _mm256_set1_epi32(outer << 16 | inner);
        }
    }
    for (int x = 0; x < width; x = next_vector(x, 32, width)) {
        const __m256i left = blur_sixteen(sums + x, channels, weight, radius, narrow);
        const __m256i right = blur_sixteen(sums + x + 16, channels, weight, radius, narrow);
        store32(out + x, _mm256_permute4x64_epi64(_mm256_packus_epi16(left, right), 0xd8));
    }
}

SG_SPECIALISED void blur_row_wide(uint8_t *out, const uint8_t *const *rows, uint16_t *sums,
                                  int width, int channels, const SgTaps *taps)
{
    if (taps->radius == 1)
        blur_row(out, rows, sums, width, channels, taps, 1, false);
    else if (taps->radius == 2)
        blur_row(out, rows, sums, width, channels, taps, 2, false);
    else if (taps->radius == 3)
        blur_row(out, rows, sums, width, channels, taps, 3, false);
    else
        blur_row(out, rows, sums, width, channels, taps, taps->radius, false);
}

void sg_blur_row_avx2(uint8_t *out, const uint8_t *const *rows, uint16_t *sums, int width,
                      int channels, const SgTaps *taps)
{
    const int radius = taps->radius;
    if (width < 32)
        sg_blur_row_scalar(out, rows, sums, width, channels, taps);
    else if (radius == 1 && sg_taps_in_sixteenths(taps))
        blur_row(out, rows, sums, width, channels, taps, 1, true);
    else if (radius == 2 && channels == 1 && sg_taps_in_sixteenths(taps))
        blur_row(out, rows, sums, width, 1, taps, 2, true);
    else if (radius == 2 && sg_taps_in_sixteenths(taps))
        blur_row(out, rows, sums, width, channels, taps, 2, true);
    else if (channels == 1)
        blur_row_wide(out, rows, sums, width, 1, taps);
    else
        blur_row_wide(out, rows, sums, width, sg_max(channels, 2), taps);
}
