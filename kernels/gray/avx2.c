#include "kernels/avx2.h"
#include "kernels/gray/gray.h"

static inline __m256i stretch_words(__m256i luma)
{
    const __m256i above_black = _mm256_subs_epu16(luma, _mm256_set1_epi16(16));
    return _mm256_mulhrs_epi16(_mm256_slli_epi16(above_black, 1),
                               _mm256_set1_epi16(SG_GRAY_STRETCH));
}

/* Sixteen lumas, one to a word. */
static inline __m256i luma_words(const uint8_t *pixels, SgGrayLayout layout)
{
    __m256i luma;
    if (layout.pixel_bytes == 1)
        luma = _mm256_cvtepu8_epi16(load16(pixels));
    else if (layout.first_byte == 1)
        luma = _mm256_srli_epi16(load32(pixels), 8);
    else
        luma = _mm256_and_si256(load32(pixels), _mm256_set1_epi16(255));
    return layout.limited ? stretch_words(luma) : luma;
}

static void luma_row(uint8_t *gray, const uint8_t *pixels, int width, SgGrayLayout layout)
{
    const ptrdiff_t step = layout.pixel_bytes;
    for (int x = 0; x < width; x = next_vector(x, 32, width)) {
        const __m256i packed = _mm256_packus_epi16(luma_words(pixels + x * step, layout),
                                                   luma_words(pixels + (x + 16) * step, layout));
        store32(gray + x, _mm256_permute4x64_epi64(packed, 0xd8));
    }
}

/* With d = R - G and e = B - G, the weighted sum is 32768 G + red d + blue e, because the weights
 * add up to 32768. That takes one multiply-add for a pixel where the plain sum takes two. */
typedef struct Mixer {
    __m256i order;   /* to the bytes first, G, G, last */
    __m256i weights; /* of first - G and G - last, doubled so that the result is the third byte */
} Mixer;

/* Eight grays, each in the third byte of a double word. The other bytes mean nothing. */
static inline __m256i mix(__m256i pixels, Mixer mixer)
{
    const __m256i ordered = _mm256_shuffle_epi8(pixels, mixer.order);
    const __m256i differences = _mm256_maddubs_epi16(ordered, _mm256_set1_epi16(1 - 256));
    /* G stays where the result will be, and the low word makes way for the rounding term. */
    const __m256i base = _mm256_blend_epi16(ordered, _mm256_set1_epi16(INT16_MIN), 0x55);
    return _mm256_add_epi32(_mm256_madd_epi16(differences, mixer.weights), base);
}

/* Pixels 0..3 and 16..19 from `pixels`, so that packing needs no step across the halves. The upper
 * half of three-byte pixels is loaded four bytes early, to stay inside the row. */
static inline __m256i load_eight(const uint8_t *pixels, ptrdiff_t step)
{
    return _mm256_set_m128i(load16(pixels + 20 * step - 16), load16(pixels));
}

/* Sixteen grays, in the first eight bytes of each half, and again in the last. */
static inline __m256i mix_sixteen(const uint8_t *pixels, ptrdiff_t step, Mixer mixer)
{
    const __m256i first = mix(load_eight(pixels, step), mixer);
    const __m256i second = mix(load_eight(pixels + 4 * step, step), mixer);
    const __m256i words = _mm256_blend_epi16(_mm256_srli_epi32(first, 16), second, 0xaa);
    return _mm256_shuffle_epi8(words, _mm256_set1_epi64x(0x0e0a06020c080400));
}

static inline void colour_row(uint8_t *gray, const uint8_t *pixels, int width, int step,
                              SgGrayLayout layout)
{
    const bool bgr = layout.bgr;
    const __m256i pixel_index = _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3);
    const __m256i starts = _mm256_add_epi8(
        _mm256_mullo_epi32(pixel_index, _mm256_set1_epi32(step * 0x01010101)),
        _mm256_set_m128i(_mm_set1_epi8((char)(16 - 4 * step)), _mm_setzero_si128()));
    const int first = 2 * (bgr ? SG_GRAY_BLUE : SG_GRAY_RED);
    const int last = -2 * (bgr ? SG_GRAY_RED : SG_GRAY_BLUE);
    const Mixer mixer = {
        .order =
            _mm256_add_epi8(starts, _mm256_set1_epi32(0x02010100 + layout.first_byte * 0x01010101)),
        .weights = _mm256_set1_epi32(last * 65536 + first),
    };
    for (int x = 0; x < width; x = next_vector(x, 32, width)) {
        const uint8_t *from = pixels + (ptrdiff_t)x * step;
        store32(gray + x,
                _mm256_blend_epi32(mix_sixteen(from, step, mixer),
                                   mix_sixteen(from + (ptrdiff_t)8 * step, step, mixer), 0xcc));
    }
}

void sg_gray_row_avx2(uint8_t *gray, const uint8_t *pixels, int width, SgGrayLayout layout)
{
    if (width < 32)
        sg_gray_row_scalar(gray, pixels, width, layout);
    else if (layout.pixel_bytes == 3)
        colour_row(gray, pixels, width, 3, layout);
    else if (layout.pixel_bytes == 4)
        colour_row(gray, pixels, width, 4, layout);
    else
        luma_row(gray, pixels, width, layout);
}
