/* What all kernels share.
 *
 * A kernel's scalar version defines its result, and every other version gives the same bytes.
 * Kernels take any stride and alignment, and write nothing outside their rows. CUDA launchers take
 * a cudaStream_t, return the launch's cudaError_t and do not wait. */
#ifndef SG_KERNELS_KERNEL_H
#define SG_KERNELS_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __CUDACC__
#define SG_INLINE static __host__ __device__ __forceinline__
#define SG_ROUTINE static __host__ __device__ __noinline__ /* for a long one with many callers */
#else
#define SG_INLINE static inline
#define SG_ROUTINE static inline
#endif

/* Goes before a loop that would only grow if it were unrolled. */
#ifdef __CUDA_ARCH__
#define ROLLED _Pragma("unroll 1")
#elif !defined(__CUDACC__)
#define ROLLED _Pragma("GCC unroll 1")
#else
#define ROLLED
#endif

#ifdef __cplusplus
#define SG_KERNEL extern "C"
#else
#define SG_KERNEL extern
#endif

typedef enum SgIsa {
    SG_ISA_SCALAR,
    SG_ISA_VECTOR, /* AVX2 and FMA on x86-64, and NEON on AArch64 */
} SgIsa;

/* The version of `name` for an instruction set: name_scalar, name_avx2 or name_neon. */
#ifdef __x86_64__
#define SG_PICK(isa, name) ((isa) == SG_ISA_VECTOR ? name##_avx2 : name##_scalar)
#elif defined(__aarch64__)
#define SG_PICK(isa, name) ((isa) == SG_ISA_VECTOR ? name##_neon : name##_scalar)
#else
#define SG_PICK(isa, name) ((void)(isa), name##_scalar)
#endif

/* Declares every version of `name`, given its function type. */
#define SG_VERSIONS(Type, name) Type name##_scalar, name##_avx2, name##_neon

/* A kernel's cpu.c is built twice: as it is, and with SG_VECTOR_BUILD and the instruction set's
 * flags, for the compiler to vectorise. This names the version at hand. */
#ifndef SG_VECTOR_BUILD
#define SG_THIS_VERSION(name) name##_scalar
#elif defined(__x86_64__)
#define SG_THIS_VERSION(name) name##_avx2
#else
#define SG_THIS_VERSION(name) name##_neon
#endif

/* Forces inlining, so that each call with constant arguments gets a loop compiled for them. A
 * sanitizer takes minutes to instrument all those loops, and an unoptimised build gains nothing. */
#if defined(SG_SANITIZED) || !defined(__OPTIMIZE__)
#define SG_SPECIALISED static inline
#else
#define SG_SPECIALISED static inline __attribute__((always_inline))
#endif

static inline SgIsa sg_isa_best(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? SG_ISA_VECTOR
                                                                           : SG_ISA_SCALAR;
#elif defined(__aarch64__)
    return SG_ISA_VECTOR;
#else
    return SG_ISA_SCALAR;
#endif
}

/* One thread's share of a kernel's work. */
typedef struct SgRange {
    int first, end; /* the rows [first, end) */
    SgIsa isa;
    void *scratch; /* working memory for all ranges; see sg_range_scratch() */
    int index;     /* differs among the ranges that run at once */
} SgRange;

/* A kernel whose rows threads can share. `args` points to the kernel's own struct. */
typedef void SgRowKernel(const void *args, SgRange range);

/* This range's working memory, where each range needs `bytes`. */
static inline void *sg_range_scratch(SgRange range, size_t bytes)
{
    return (uint8_t *)range.scratch + bytes * (size_t)range.index;
}

typedef struct SgPlane {
    uint8_t *data;
    ptrdiff_t stride; /* bytes from one row to the next */
    int width, height;
} SgPlane;

SG_INLINE uint8_t *sg_plane_row(SgPlane plane, int y)
{
    return plane.data + y * plane.stride;
}

typedef enum SgSample {
    SG_SAMPLE_U8,
    SG_SAMPLE_U16,
    SG_SAMPLE_F32,
} SgSample;

SG_INLINE int sg_sample_bytes(SgSample sample)
{
    return 1 << sample;
}

/* Returns the same plane with a width that counts bytes. */
SG_INLINE SgPlane sg_plane_bytes(SgPlane plane, int pixel_bytes)
{
    plane.width *= pixel_bytes;
    return plane;
}

/* Copies the rows [first, end). The width of `to` counts bytes. Rows with no padding go in one long
 * copy, which is faster. */
static inline void sg_copy_rows(SgPlane to, SgPlane from, int first, int end)
{
    const int rows = to.stride == to.width && from.stride == to.width ? end - first : 1;
    for (int y = first; y < end; y += rows)
        memcpy(sg_plane_row(to, y), sg_plane_row(from, y), (size_t)to.width * (size_t)rows);
}

/* The start of a table. `count` rows follow; `found` is more if they did not all fit. */
typedef struct SgTableCounts {
    uint32_t count, found;
} SgTableCounts;

SG_INLINE size_t sg_whole_lines(size_t bytes)
{
    return (bytes + 63) / 64 * 64;
}

/* Hands out the next piece of `memory`, or only counts it if that is NULL. */
static inline void *sg_take_bytes(void *memory, size_t *used, size_t bytes)
{
    *used += sg_whole_lines(bytes);
    return memory ? (uint8_t *)memory + *used - sg_whole_lines(bytes) : NULL;
}

SG_INLINE int sg_min(int a, int b)
{
    return a < b ? a : b;
}

/* For a magnitude use abs(): nested sg_max(x, -x) gives wrong results with nvcc 13.0 on sm_90. */
SG_INLINE int sg_max(int a, int b)
{
    return a > b ? a : b;
}

SG_INLINE int sg_clamp(int value, int low, int high)
{
    return sg_min(sg_max(value, low), high);
}

SG_INLINE int sg_div_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Steps through a row of at least `step` items. The last step overlaps the one before it, so
 * there is no tail; it returns `count` after that. */
static inline int next_vector(int x, int step, int count)
{
    return x + step >= count ? count : sg_min(x + step, count - step);
}

#endif
