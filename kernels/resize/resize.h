/* Resizing, with the positions and weights of OpenCV's NEAREST_EXACT, LINEAR_EXACT and AREA. */
#ifndef SG_KERNELS_RESIZE_H
#define SG_KERNELS_RESIZE_H

#include "kernels/blend.h"
#include "kernels/border.h"
#include "kernels/samples.h"

typedef enum SgFilter {
    SG_FILTER_NEAREST,
    SG_FILTER_LINEAR,
    SG_FILTER_AREA,
} SgFilter;

typedef enum SgResizeMethod {
    SG_RESIZE_PICK,  /* copies one pixel, of any type */
    SG_RESIZE_BLEND, /* blends four 8-bit pixels, in integers */
    SG_RESIZE_WEIGH, /* weighs any number of pixels, in floats */
} SgResizeMethod;

typedef struct SgAxis {
    int from, to; /* lengths */
    SgFilter filter;
    bool two_taps; /* if either axis grows, OpenCV's area filter reads only two pixels */
    double growth, step;
    int64_t fixed_step; /* in 65536ths */
} SgAxis;

typedef struct SgResize {
    SgPlane image, resized;
    int channels;
    SgSample sample;
    SgResizeMethod method;
    SgAxis x, y;
} SgResize;

/* The input pixels that make up one of the output, along an axis. */
typedef struct SgSpan {
    int first, last;
    float head, body, tail; /* the weights of the first, of each between, and of the last */
    int part;               /* the tail in 256ths */
} SgSpan;

SG_INLINE SgSpan sg_span_between(int first, double fraction, int length)
{
    const bool inside = first >= 0 && first < length - 1;
    const float tail = inside ? (float)fraction : 0;
    first = sg_border_index(first, length, SG_BORDER_REPEAT);
    const SgSpan span = { first, first + inside, 1 - tail,
                          0,     tail,           inside ? (int)__builtin_rint(256 * fraction) : 0 };
    return span;
}

SG_INLINE SgSpan sg_span_at(const SgAxis *axis, int index)
{
    const int64_t from = axis->from, to = axis->to;
    if (axis->filter == SG_FILTER_NEAREST) {
        const int64_t step = axis->fixed_step;
        return sg_span_between((int)((step * index + step / 2 - from % 2) >> 16), 0, axis->from);
    }
    if (axis->filter == SG_FILTER_LINEAR) {
        const double at = axis->step * (index + 0.5) - 0.5, whole = __builtin_floor(at);
        return sg_span_between((int)whole, at - whole, axis->from);
    }
    if (axis->two_taps) {
        const int first = (int)(index * axis->step);
        const float beyond = (float)(index + 1 - (first + 1) * axis->growth);
        return sg_span_between(first, beyond > 0 ? (double)(beyond - __builtin_floorf(beyond)) : 0,
                               axis->from);
    }
    /* In units where an input pixel is `to` long, and so an output pixel `from`. */
    const int64_t start = index * from, end = start + from, first = start / to,
                  last = (end - 1) / to;
    const SgSpan span = { (int)first,
                          (int)last,
                          (float)((first + 1) * to - start) / (float)from,
                          (float)to / (float)from,
                          (float)(end - last * to) / (float)from,
                          0 };
    return span;
}

SG_INLINE float sg_span_weight(SgSpan span, int at)
{
    return at == span.first ? span.head : at == span.last ? span.tail : span.body;
}

SG_INLINE SgAxis sg_axis_of(int from, int to, SgFilter filter, bool two_taps)
{
    const double growth = (double)to / from;
    const SgAxis axis = {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): callers refuse a size of 0 */
        from, to, filter, two_taps, growth, 1 / growth, ((int64_t)from * 65536 + to / 2) / to
    };
    return axis;
}

static inline SgResize sg_resize_args(SgPlane image, SgPlane resized, int channels, SgSample sample,
                                      SgFilter filter)
{
    const bool grows = resized.width > image.width || resized.height > image.height;
    /* Halving by area is the same sum as by the linear filter, which is faster. */
    if (filter == SG_FILTER_AREA && image.width == 2 * resized.width &&
        image.height == 2 * resized.height)
        filter = SG_FILTER_LINEAR;
    const SgResize args = { image,
                            resized,
                            channels,
                            sample,
                            filter == SG_FILTER_NEAREST ? SG_RESIZE_PICK
                            : filter == SG_FILTER_LINEAR && sample == SG_SAMPLE_U8
                                ? SG_RESIZE_BLEND
                                : SG_RESIZE_WEIGH,
                            sg_axis_of(image.width, resized.width, filter, grows),
                            sg_axis_of(image.height, resized.height, filter, grows) };
    return args;
}

/* Enough for any method: for each byte of a result's row, a table entry and two sums. */
static inline size_t sg_resize_scratch_bytes(int from_width, int to_width, int pixel_bytes)
{
    return sg_whole_lines((size_t)(to_width + 16) * (size_t)pixel_bytes * 56 +
                          (size_t)from_width * (size_t)pixel_bytes * sizeof(float));
}

SG_VERSIONS(SgRowKernel, sg_resize_rows);
SG_KERNEL int sg_resize_cuda(const SgResize *args, void *stream);

#endif
