/* A row of the map is stretched once, and then serves every row of the mask that lies next to it.
 */
#include "kernels/segment/segment.h"

typedef struct Work {
    const SgSegment *args;
    int width;
    SgMapTaps *columns;
    int first_inside, end_inside;
    float *best, *sums;
    int *numbers;
    float *lines[2]; /* each class in turn, for an even and an odd row of the map */
} Work;

static Work lay_out(const SgSegment *args, void *memory)
{
    const ptrdiff_t width = args->mask.width;
    Work work = { .args = args, .width = args->mask.width, .columns = memory };
    work.numbers = (int *)(work.columns + width);
    work.best = (float *)(work.numbers + width);
    work.sums = work.best + width;
    work.lines[0] = work.sums + width;
    work.lines[1] = work.lines[0] + width * args->classes;
    for (int x = 0; x < width; x++) {
        work.columns[x] = sg_map_taps(args->x, x);
        if (work.columns[x].inside && !work.end_inside)
            work.first_inside = x;
        if (work.columns[x].inside)
            work.end_inside = x + 1;
    }
    return work;
}

static void stretch_row(const Work *work, int row)
{
    const SgSegment args = *work->args;
    float *line = work->lines[row % 2];
    for (int number = 0; number < args.classes; number++)
        for (int x = 0; x < work->width; x++)
            *line++ = sg_score_across(&args, number, row, work->columns[x]);
}

static void raise_best(float *restrict best, int *restrict numbers, const float *upper,
                       const float *lower, float part, int number, int width)
{
    for (int x = 0; x < width; x++) {
        const float score = sg_mix(upper[x], lower[x], part);
        const bool better = score > best[x];
        numbers[x] += (number - numbers[x]) & -(int)better;
        best[x] = better ? score : best[x];
    }
}

static void add_exponentials(float *restrict sums, const float *best, const float *upper,
                             const float *lower, float part, int width)
{
    for (int x = 0; x < width; x++)
        sums[x] += sg_exp(sg_mix(upper[x], lower[x], part) - best[x]);
}

static void mark_scores(uint8_t *restrict mask, const Work *work, SgMapTaps row)
{
    const SgSegment args = *work->args;
    const int width = work->width;
    const float *upper = work->lines[row.first % 2], *lower = work->lines[row.last % 2];
    float *best = work->best, *sums = work->sums;
    int *numbers = work->numbers;
    for (int x = 0; x < width; x++)
        best[x] = -__builtin_inff(), sums[x] = 0, numbers[x] = 0;
    for (ptrdiff_t i = 0; i < args.classes; i++)
        raise_best(best, numbers, upper + i * width, lower + i * width, row.part, (int)i, width);
    for (ptrdiff_t i = 0; args.softmax && i < args.classes; i++)
        add_exponentials(sums, best, upper + i * width, lower + i * width, row.part, width);
    for (int x = 0; args.softmax && x < width; x++)
        best[x] = 1 / sums[x];
    for (int x = work->first_inside, end = work->end_inside; x < end; x++)
        mask[x] =
            (sg_class_is_wanted(args.wanted, numbers[x]) & (best[x] >= args.min_score)) ? 255 : 0;
}

void SG_THIS_VERSION(sg_segment_rows)(const void *opaque, SgRange range)
{
    const SgSegment *args = opaque;
    const Work work = lay_out(
        args, sg_range_scratch(range, sg_segment_scratch_bytes(args->mask.width, args->classes)));
    int held[2] = { -1, -1 };
    for (int y = range.first; y < range.end; y++) {
        const SgMapTaps row = sg_map_taps(args->y, y);
        uint8_t *mask = memset(sg_plane_row(args->mask, y), 0, (size_t)work.width);
        if (row.inside && args->class_bytes) {
            for (int x = work.first_inside; x < work.end_inside; x++)
                if (sg_class_is_wanted(args->wanted, sg_class_at(args, work.columns[x], row)))
                    mask[x] = 255;
        } else if (row.inside) {
            for (int i = row.first; i <= row.last; i++)
                if (held[i % 2] != i)
                    stretch_row(&work, held[i % 2] = i);
            mark_scores(mask, &work, row);
        }
    }
}

void SG_THIS_VERSION(sg_find_ranges)(const SgSegment *args, SgTableCounts *table)
{
    const ptrdiff_t span = (ptrdiff_t)args->x.length * args->y.length * args->next_pixel;
    table->count = table->found = (uint32_t)sg_scored_classes(args);
    for (int number = 0; number < sg_scored_classes(args); number++) {
        const ptrdiff_t first = (ptrdiff_t)number * args->next_class;
        int32_t low = INT32_MAX, high = INT32_MIN;
        /* The usual case is spelt out, so that it is vectorised. */
        if (args->next_pixel == 1 && !args->map.half)
            sg_widen_range(&low, &high, (SgFloats){ args->map.items, false }, first, first + span,
                           1);
        else
            sg_widen_range(&low, &high, args->map, first, first + span, args->next_pixel);
        sg_range_store(table, number, low, high);
    }
}
