/* Half floats and exponentials. They are spelt out in plain operations, so that every processor
 * gives the same bits and the compiler can vectorise them. */
#ifndef SG_KERNELS_FLOATS_H
#define SG_KERNELS_FLOATS_H

#include "kernels/kernel.h"

SG_INLINE uint32_t sg_bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

SG_INLINE float sg_float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

SG_INLINE float sg_float_of_half(uint16_t half)
{
    const uint32_t moved = (uint32_t)(half & 0x7fff) << 13;
    const uint32_t magnitude = moved >= 0x7c00 << 13 ? moved | 0x7f800000
                               : moved >= 0x400 << 13
                                   ? moved + (112 << 23)
                                   : sg_bits_of((float)(half & 0x3ff) * (1.0F / (1 << 24)));
    return sg_float_of(magnitude | (uint32_t)(half & 0x8000) << 16);
}

/* To nearest, with ties to even. Adding a half leaves a small number's result in the low bits. */
SG_INLINE uint16_t sg_half_of(float value)
{
    const uint32_t bits = sg_bits_of(value) & 0x7fffffff;
    const uint32_t small = sg_bits_of(sg_float_of(bits) + 0.5F) - (126 << 23),
                   normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    const uint32_t magnitude = bits > 0x7f800000   ? 0x7e00
                               : bits >= 143 << 23 ? 0x7c00
                               : bits < 113 << 23  ? small
                                                   : normal;
    return (uint16_t)(magnitude | (sg_bits_of(value) >> 16 & 0x8000));
}

/* An array of floats or of half floats. */
typedef struct SgFloats {
    const void *items;
    bool half;
} SgFloats;

SG_INLINE float sg_float_at(SgFloats floats, ptrdiff_t index)
{
    return floats.half ? sg_float_of_half(((const uint16_t *)floats.items)[index])
                       : ((const float *)floats.items)[index];
}

/* A runtime's sigmoid, or a quantised model, may miss 0, 1 or a whole number by a little. */
#define SG_SLACK 0.01F

SG_INLINE bool sg_is_probability(float value)
{
    return value >= -SG_SLACK && value <= 1 + SG_SLACK;
}

/* Within 3 parts in ten million. The power is limited to 80 either way, and NaN counts as -80. */
SG_INLINE float sg_exp(float power)
{
    power = power > -80 ? power : -80;
    power = power < 80 ? power : 80;
    const float whole = __builtin_rintf(power * 1.44269504F);
    const float x = power - whole * 0.693359375F + whole * 2.12194440e-4F;
    const float series =
        1 + x * (1 + x * (1.0F / 2 +
                          x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720))))));
    return series * sg_float_of((uint32_t)((int)whole + 127) << 23);
}

SG_INLINE float sg_sigmoid(float logit)
{
    return 1 / (1 + sg_exp(-logit));
}

#endif
