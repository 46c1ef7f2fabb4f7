/* One vector register of pixels, and the operations on it that C has no operator for. Each is given
 * in plain C, which defines it, and then for AVX2 and NEON. Only strips.c includes this. */
#ifndef SG_CORE_LANES_H
#define SG_CORE_LANES_H

#include <math.h>

#include "core/formula/code.h"

#if !defined(SG_VECTOR_BUILD)
#define LANES 4
#define RETURN_LANES(type, plain, avx2, neon) \
    type result = { 0 };                      \
    for (int i = 0; i < LANES; i++)           \
        result[i] = (plain);                  \
    return result
#elif defined(__x86_64__)
#include <immintrin.h>
#define LANES 8
#define RETURN_LANES(type, plain, avx2, neon) return (type)(avx2)
#else
#include <arm_neon.h>
#define LANES 4
#define RETURN_LANES(type, plain, avx2, neon) return (type)(neon)
#endif

/* A strip stays in registers only if every loop over its vectors is unrolled. The plain version
 * leaves it in memory, and unrolls only what would otherwise become a slow string instruction.
 * With a sanitizer's checks in each copy, clang would take many minutes to compile them. */
#if defined(SG_SANITIZED)
#define UNROLLED
#define UNROLLED_IF_VECTOR
#elif defined(SG_VECTOR_BUILD)
#define UNROLLED _Pragma("GCC unroll 32")
#define UNROLLED_IF_VECTOR UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#define UNROLLED_IF_VECTOR _Pragma("GCC unroll 2")
#endif

/* Forces inlining, so that each call with constant arguments gets code compiled for them. */
#define SPECIALISED static inline __attribute__((always_inline))

enum {
    VECTORS = SG_STRIP / LANES /* in a strip */
};

/* A cast between these keeps the bits. A comparison gives Wholes with all bits set, or none. */
typedef float Reals __attribute__((vector_size(4 * LANES)));
typedef int32_t Wholes __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
/* The same in memory of any type and alignment. */
typedef int32_t Stored __attribute__((vector_size(4 * LANES), aligned(1), may_alias));

SPECIALISED Wholes all_wholes(int32_t value)
{
    return (Wholes){ 0 } + value;
}

SPECIALISED Reals all_reals(float value)
{
    return (Reals)all_wholes((int32_t)sg_bits_of(value));
}

SPECIALISED Wholes lane_numbers(void)
{
    RETURN_LANES(Wholes, i, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), ((Wholes){ 0, 1, 2, 3 }));
}

SPECIALISED Reals as_reals(Wholes a)
{
    return __builtin_convertvector(a, Reals);
}

SPECIALISED Wholes lesser_whole(Wholes a, Wholes b)
{
    RETURN_LANES(Wholes, a[i] < b[i] ? a[i] : b[i], _mm256_min_epi32((__m256i)a, (__m256i)b),
                 vminq_s32(a, b));
}

SPECIALISED Wholes greater_whole(Wholes a, Wholes b)
{
    RETURN_LANES(Wholes, a[i] > b[i] ? a[i] : b[i], _mm256_max_epi32((__m256i)a, (__m256i)b),
                 vmaxq_s32(a, b));
}

/* These two give b if either is NaN, or if both are zeros. */
SPECIALISED Reals lesser(Reals a, Reals b)
{
    RETURN_LANES(Reals, a[i] < b[i] ? a[i] : b[i], _mm256_min_ps(a, b),
                 vbslq_f32(vcltq_f32(a, b), a, b));
}

SPECIALISED Reals greater(Reals a, Reals b)
{
    RETURN_LANES(Reals, a[i] > b[i] ? a[i] : b[i], _mm256_max_ps(a, b),
                 vbslq_f32(vcgtq_f32(a, b), a, b));
}

SPECIALISED Reals nan_or(Reals a, Reals b)
{
    RETURN_LANES(Reals, isnan(a[i]) ? a[i] : b[i],
                 _mm256_blendv_ps(b, a, _mm256_cmp_ps(a, a, _CMP_UNORD_Q)),
                 vbslq_f32(vceqq_f32(a, a), b, a));
}

SPECIALISED Reals multiply_add(Reals a, Reals b, Reals c)
{
    RETURN_LANES(Reals, fmaf(a[i], b[i], c[i]), _mm256_fmadd_ps(a, b, c), vfmaq_f32(c, a, b));
}

SPECIALISED Reals rounded_down(Reals a)
{
    RETURN_LANES(Reals, floorf(a[i]), _mm256_floor_ps(a), vrndmq_f32(a));
}

SPECIALISED Reals rounded(Reals a)
{
    RETURN_LANES(Reals, nearbyintf(a[i]), _mm256_round_ps(a, _MM_FROUND_NEARBYINT), vrndiq_f32(a));
}

SPECIALISED Reals square_root(Reals a)
{
    RETURN_LANES(Reals, sqrtf(a[i]), _mm256_sqrt_ps(a), vsqrtq_f32(a));
}

/* The nearest whole number from 0 to `most`, and 0 for NaN. From 2^23 on a float holds only whole
 * numbers, so the sum is rounded to one. */
SPECIALISED Wholes saturated(Reals a, Wholes most)
{
    __attribute__((unused)) const Reals bounded = lesser(greater(a, all_reals(0)), as_reals(most));
    RETURN_LANES(Wholes, (int32_t)(bounded[i] + 0x1p23F - 0x1p23F), _mm256_cvtps_epi32(bounded),
                 vminq_u32(vcvtnq_u32_f32(a), (uint32x4_t)most));
}

#endif
