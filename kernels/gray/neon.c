#include <arm_neon.h>

#include "kernels/gray/gray.h"

static inline uint8x8_t stretch(uint8x8_t luma)
{
    const int16x8_t doubled = vreinterpretq_s16_u16(vshll_n_u8(vqsub_u8(luma, vdup_n_u8(16)), 1));
    return vqmovun_s16(vqrdmulhq_n_s16(doubled, SG_GRAY_STRETCH));
}

static inline uint8x16_t luma_of_sixteen(const uint8_t *pixels, SgGrayLayout layout)
{
    const uint8x16_t luma = layout.pixel_bytes == 1 ? vld1q_u8(pixels)
                            : layout.first_byte     ? vld2q_u8(pixels).val[1]
                                                    : vld2q_u8(pixels).val[0];
    return layout.limited ? vcombine_u8(stretch(vget_low_u8(luma)), stretch(vget_high_u8(luma)))
                          : luma;
}

/* With d = R - G and e = B - G, the weighted sum is 32768 G + red d + blue e, because the weights
 * add up to 32768. This gives eight grays less their G, with two products where the plain sum takes
 * three. */
static inline uint8x16_t beyond_green(uint16x8_t first, uint16x8_t last, bool bgr)
{
    const int16x8_t d = (int16x8_t)first, e = (int16x8_t)last;
    const int16_t of_d = bgr ? SG_GRAY_BLUE : SG_GRAY_RED, of_e = bgr ? SG_GRAY_RED : SG_GRAY_BLUE;
    const int32x4_t low = vmlal_n_s16(vmull_n_s16(vget_low_s16(d), of_d), vget_low_s16(e), of_e);
    const int32x4_t high = vmlal_high_n_s16(vmull_high_n_s16(d, of_d), e, of_e);
    return (uint8x16_t)vrshrn_high_n_s32(vrshrn_n_s32(low, 15), high, 15);
}

static inline uint8x16_t mix(uint8x16_t first, uint8x16_t green, uint8x16_t last, bool bgr)
{
    const uint8x16_t low = beyond_green(vsubl_u8(vget_low_u8(first), vget_low_u8(green)),
                                        vsubl_u8(vget_low_u8(last), vget_low_u8(green)), bgr);
    const uint8x16_t high =
        beyond_green(vsubl_high_u8(first, green), vsubl_high_u8(last, green), bgr);
    return green + vuzp1q_u8(low, high);
}

static inline uint8x16_t gray_of_sixteen(const uint8_t *pixels, SgGrayLayout layout)
{
    if (layout.pixel_bytes == 3) {
        const uint8x16x3_t in = vld3q_u8(pixels);
        return mix(in.val[0], in.val[1], in.val[2], layout.bgr);
    }
    if (layout.pixel_bytes == 4) {
        const uint8x16x4_t in = vld4q_u8(pixels);
        return layout.first_byte ? mix(in.val[1], in.val[2], in.val[3], layout.bgr)
                                 : mix(in.val[0], in.val[1], in.val[2], layout.bgr);
    }
    return luma_of_sixteen(pixels, layout);
}

void sg_gray_row_neon(uint8_t *gray, const uint8_t *pixels, int width, SgGrayLayout layout)
{
    if (width < 16) {
        sg_gray_row_scalar(gray, pixels, width, layout);
        return;
    }
    for (int x = 0; x < width; x = next_vector(x, 16, width))
        vst1q_u8(gray + x, gray_of_sixteen(pixels + x * layout.pixel_bytes, layout));
}
