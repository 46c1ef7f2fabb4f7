/* A segmenter's output to a mask of the image's size. Scores are interpolated before they are
 * compared, so that edges are smooth. */
#ifndef SG_KERNELS_SEGMENT_H
#define SG_KERNELS_SEGMENT_H

#include "kernels/floats.h"

/* The centre of the mask's pixel `i` lies at start + i * step in a map of `length` pixels. */
typedef struct SgMapAxis {
    float start, step;
    int length;
} SgMapAxis;

typedef struct SgSegment {
    SgFloats map;
    int class_bytes; /* if not 0, the map holds a whole number of this size for each pixel instead
                      */
    int classes, next_class, next_pixel;
    SgMapAxis x, y;
    int wanted;      /* the class to mark, or -1 for any but 0 */
    float min_score; /* of the best class */
    bool softmax;    /* that score is its share of the exponentials */
    SgPlane mask;
} SgSegment;

/* The extremes of one class's scores. If there is a NaN, one of them is NaN. */
typedef struct SgScoreRange {
    int32_t class_number;
    float low, high;
} SgScoreRange;

/* Between a float's bits and an integer of the same order, either way. NaN lies beyond infinity. */
SG_INLINE int32_t sg_ordered_bits(int32_t bits)
{
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* Widens `low` and `high`, which are ordered bits. */
SG_INLINE void sg_widen_range(int32_t *low, int32_t *high, SgFloats map, ptrdiff_t first,
                              ptrdiff_t end, ptrdiff_t step)
{
    int32_t least = *low, most = *high;
    for (ptrdiff_t at = first; at < end; at += step) {
        const int32_t bits = sg_ordered_bits((int32_t)sg_bits_of(sg_float_at(map, at)));
        least = sg_min(least, bits);
        most = sg_max(most, bits);
    }
    *low = least, *high = most;
}

SG_INLINE void sg_range_store(SgTableCounts *table, int number, int32_t low, int32_t high)
{
    const SgScoreRange range = { number, sg_float_of((uint32_t)sg_ordered_bits(low)),
                                 sg_float_of((uint32_t)sg_ordered_bits(high)) };
    ((SgScoreRange *)(table + 1))[number] = range;
}

/* A map of whole numbers has no scores. */
SG_INLINE int sg_scored_classes(const SgSegment *args)
{
    return args->class_bytes ? 0 : args->classes;
}

typedef struct SgMapTaps {
    int first, last, nearest;
    float part;  /* of the way to `last` */
    bool inside; /* the network saw this pixel */
} SgMapTaps;

SG_INLINE SgMapTaps sg_map_taps(SgMapAxis axis, int index)
{
    const float at = axis.start + (float)index * axis.step, end = (float)axis.length;
    float between = at - 0.5F;
    between = between > 0 ? between : 0;
    between = between < end - 1 ? between : end - 1;
    const int first = sg_min((int)between, axis.length - 1),
              last = sg_min(first + 1, axis.length - 1);
    const float part = between - (float)first;
    const SgMapTaps taps = { first, last, part < 0.5F ? first : last, part, at >= 0 && at <= end };
    return taps;
}

SG_INLINE float sg_mix(float a, float b, float part)
{
    return a * (1 - part) + b * part;
}

SG_INLINE float sg_score_across(const SgSegment *args, int number, int row, SgMapTaps column)
{
    const int start = number * args->next_class + row * args->x.length * args->next_pixel;
    return sg_mix(sg_float_at(args->map, start + column.first * args->next_pixel),
                  sg_float_at(args->map, start + column.last * args->next_pixel), column.part);
}

SG_INLINE int sg_class_at(const SgSegment *args, SgMapTaps column, SgMapTaps row)
{
    const ptrdiff_t pixel = row.nearest * args->x.length + column.nearest;
    return args->class_bytes == 1
               ? ((const uint8_t *)args->map.items)[pixel]
               : ((const int32_t *)args->map.items)[pixel * args->class_bytes / 4];
}

SG_INLINE bool sg_class_is_wanted(int wanted, int number)
{
    return wanted < 0 ? number != 0 : number == wanted;
}

/* For each column: its taps, the best score and class, their sum, and two rows of each class. */
static inline size_t sg_segment_scratch_bytes(int width, int classes)
{
    return sg_whole_lines((size_t)width *
                          (sizeof(SgMapTaps) + sizeof(float) * (3 + 2 * (size_t)classes)));
}

SG_VERSIONS(SgRowKernel, sg_segment_rows);
SG_KERNEL int sg_segment_cuda(const SgSegment *args, void *stream);

/* Fills a table with an SgScoreRange for each class. */
typedef void SgRangesFunction(const SgSegment *args, SgTableCounts *table);
SG_VERSIONS(SgRangesFunction, sg_find_ranges);
SG_KERNEL int sg_find_ranges_cuda(const SgSegment *args, SgTableCounts *table, void *stream);

#endif
