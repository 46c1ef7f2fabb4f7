/* OpenCV's 8-bit Gaussian: of each channel, or with gray conversion in the same pass, and then
 * counting the result on request. Its 16-bit Gaussian has finer weights, and kernels of its own. */
#ifndef SG_KERNELS_BLUR_H
#define SG_KERNELS_BLUR_H

#include "kernels/border.h"
#include "kernels/gray/gray.h"
#include "kernels/histogram/histogram.h"

enum {
    SG_BLUR_MAX_RADIUS = 15,
    SG_BLUR_MAX_SIZE = 2 * SG_BLUR_MAX_RADIUS + 1,
};

/* Weights in 256ths, by distance from the centre. The outermost is never 0, so with a radius of 1
 * or more each fits a byte. */
typedef struct SgTaps {
    int radius;
    uint16_t weight[SG_BLUR_MAX_RADIUS + 1];
} SgTaps;

/* `size` is odd. A sigma of 0 follows from the size. */
SG_KERNEL SgTaps sg_gaussian_taps(int size, double sigma);

/* The default weights of sizes 3 and 5 are whole sixteenths, and both passes then fit 16 bits. */
static inline bool sg_taps_in_sixteenths(const SgTaps *taps)
{
    int bits = 0;
    for (int i = 0; i <= taps->radius; i++)
        bits |= taps->weight[i];
    return bits % 16 == 0;
}

typedef struct SgBlurGray {
    SgPlane image, gray;
    SgGrayLayout layout;
    SgTaps taps;
} SgBlurGray;

/* Writes the range's rows, and counts them in `tally` unless that is NULL. */
SG_KERNEL void sg_blur_gray_rows(const SgBlurGray *args, SgRange range, SgTally *tally);
SG_KERNEL size_t sg_blur_gray_scratch_bytes(int width, int radius);

/* `counting` may be NULL. */
SG_KERNEL int sg_blur_gray_cuda(const SgBlurGray *args, const SgCounting *counting, void *stream);

typedef struct SgBlur {
    SgPlane image, blurred;
    int channels;
    SgTaps taps; /* with a radius of 1 or more */
} SgBlur;

SG_KERNEL SgRowKernel sg_blur_rows;
SG_KERNEL size_t sg_blur_scratch_bytes(int width, int channels);
SG_KERNEL int sg_blur_cuda(const SgBlur *args, void *stream);

/* As SgTaps, in 65536ths. */
typedef struct SgTaps16 {
    int radius;
    uint32_t weight[SG_BLUR_MAX_RADIUS + 1];
} SgTaps16;

SG_KERNEL SgTaps16 sg_gaussian_taps16(int size, double sigma);

/* A column's sum fits 32 bits and a row's sum of those 64, so only the result is rounded. */
typedef struct SgBlur16 {
    SgPlane image, blurred;
    SgTaps16 taps;
} SgBlur16;

SG_VERSIONS(SgRowKernel, sg_blur16_rows);
SG_KERNEL int sg_blur16_cuda(const SgBlur16 *args, void *stream);

/* A row of totals, and one of sums with the reflected pixels. */
static inline size_t sg_blur16_scratch_bytes(int width)
{
    return sg_whole_lines((size_t)width * sizeof(uint64_t) +
                          (size_t)(width + 2 * SG_BLUR_MAX_RADIUS) * sizeof(uint32_t));
}

SG_INLINE uint16_t sg_blur16_round(uint64_t total)
{
    return (uint16_t)((total + (1U << 31)) >> 32);
}

/* One row of `width` bytes, for a radius of 1 or more. rows[-radius] to rows[radius] are its
 * inputs. `sums` is working space, with room for `radius` more pixels on either side. */
typedef void SgBlurRow(uint8_t *out, const uint8_t *const *rows, uint16_t *sums, int width,
                       int channels, const SgTaps *taps);
SG_VERSIONS(SgBlurRow, sg_blur_row);

static inline void sg_blur_reflect_sums(uint16_t *sums, int width, int channels, int radius)
{
    const int pixels = width / channels;
    for (int i = 1; i <= radius; i++) {
        for (int c = 0; c < channels; c++) {
            sums[-i * channels + c] =
                sums[sg_border_index(-i, pixels, SG_BORDER_REFLECT) * channels + c];
            sums[width + (i - 1) * channels + c] =
                sums[sg_border_index(pixels - 1 + i, pixels, SG_BORDER_REFLECT) * channels + c];
        }
    }
}

#endif
