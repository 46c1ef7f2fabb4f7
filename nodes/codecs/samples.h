/* Numbers in a file that no image format holds as they are. */
#ifndef SG_CODECS_SAMPLES_H
#define SG_CODECS_SAMPLES_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* The letters are NumPy's. */
typedef enum SgNumberKind {
    SG_NUMBER_UNSIGNED = 'u',
    SG_NUMBER_SIGNED = 'i',
    SG_NUMBER_FLOAT = 'f',
} SgNumberKind;

static inline float sg_half_to_float(uint16_t half)
{
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                            : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                           : ldexpf((float)fraction, -24);
    return half >> 15 ? -magnitude : magnitude;
}

/* The nearest float to a number of 1, 2, 4 or 8 bytes in native order. A float has at least 2. */
static inline float sg_number_to_float(const uint8_t *number, SgNumberKind kind, size_t bytes)
{
    union {
        uint64_t whole;
        uint16_t half;
        float single;
        double wide;
    } value = { 0 };
    memcpy(&value, number, bytes);
    if (kind == SG_NUMBER_FLOAT)
        return bytes == 2   ? sg_half_to_float(value.half)
               : bytes == 4 ? value.single
                            : (float)value.wide;
    const size_t unused_bits = 64 - 8 * bytes;
    return kind == SG_NUMBER_SIGNED ? (float)((int64_t)(value.whole << unused_bits) >> unused_bits)
                                    : (float)value.whole;
}

#endif
