/* A column of the tensor blends two pixels of a row, its taps. Each row that is needed goes through
 * short loops that vectorise: pick the taps, turn them to RGB, and blend them across. */
#include "kernels/tensor/tensor.h"
#include "kernels/vector.h"

/* The taps of one channel that all lie in the same 16 bytes of a row. */
typedef struct Group {
    Bytes indexes;
    int from, to;
} Group;

typedef struct Work {
    const SgTensor *args;
    int first, count; /* the columns of the tensor that show the image */
    Group *groups[3], *groups_end[3];
    int *columns; /* of each tap */
    uint16_t *parts;
    uint8_t *taps[3];
    uint32_t *pixels;
    uint16_t *lines[2][3]; /* blended across, for an even and an odd row of the image */
    uint8_t *bytes[3];     /* a row of the tensor before it is normalised */
} Work;

/* Leaves room after each array, since vector stores run past its end. */
static void *take(uint8_t **memory, int count, size_t size)
{
    void *taken = *memory;
    *memory += sg_whole_lines((size_t)(count + 16) * size);
    return taken;
}

static Group *make_groups(Group *end, const SgTensorChannel *channel, const int *columns, int count)
{
    Group *group = NULL;
    for (int to = 0; to < count; to++) {
        const int from = sg_tensor_column(channel, columns[to]);
        if (!group || to - group->to == 16 || from < group->from || from >= group->from + 16) {
            group = end++;
            *group = (Group){ .from = sg_min(from, channel->plane.width - 16), .to = to };
        }
        group->indexes[to - group->to] = (uint8_t)(from - group->from);
    }
    return end;
}

static Work lay_out(const SgTensor *args, uint8_t *memory)
{
    const int first = sg_max(args->left, 0),
              count = sg_min(args->left + args->x.to, args->width) - first;
    Work work = { .args = args, .first = first, .count = count };
    work.columns = take(&memory, 2 * count, sizeof(int));
    work.parts = take(&memory, count, sizeof(uint16_t));
    work.pixels = take(&memory, 2 * count, sizeof(uint32_t));
    for (int x = 0; x < count; x++) {
        const SgSpan span = sg_span_at(&args->x, first - args->left + x);
        work.columns[2 * x] = args->from_x + span.first;
        work.columns[2 * x + 1] = args->from_x + span.last;
        work.parts[x] = (uint16_t)span.part;
    }
    for (int i = 0; i < 3; i++) {
        work.taps[i] = take(&memory, 2 * count, 1);
        work.lines[0][i] = take(&memory, count, sizeof(uint16_t));
        work.lines[1][i] = take(&memory, count, sizeof(uint16_t));
        work.bytes[i] = take(&memory, args->width, 1);
        if (!SG_IS_VECTOR_BUILD || args->sample != SG_SAMPLE_U8 || args->from[i].plane.width < 16)
            continue;
        work.groups[i] = take(&memory, 2 * count, sizeof(Group));
        work.groups_end[i] = make_groups(work.groups[i], &args->from[i], work.columns, 2 * count);
    }
    return work;
}

/* Rows are skipped, which the processor cannot foresee, so this also fetches the row `ahead`. */
static void pick_taps(const Work *work, int index, int y, int ahead)
{
    const SgTensor *args = work->args;
    const SgTensorChannel *channel = &args->from[index];
    const uint8_t *row = sg_tensor_row(channel, y), *later = sg_tensor_row(channel, ahead);
    uint8_t *taps = work->taps[index];
    const Group *const end = work->groups_end[index];
    for (const Group *group = work->groups[index]; group != end; group++) {
        __builtin_prefetch(later + group->from);
        store_bytes(taps + group->to, look_up(load_bytes(row + group->from), group->indexes));
    }
    for (int i = 0; !end && i < 2 * work->count; i++) {
        const uint8_t *sample = row + sg_tensor_column(channel, work->columns[i]);
        taps[i] = args->sample == SG_SAMPLE_U8 ? *sample : (uint8_t)sg_tensor_narrow(args, sample);
    }
}

SG_SPECIALISED void convert_taps(uint32_t *restrict pixels, const Work *work, SgPixelKind kind)
{
    const uint8_t *a = work->taps[0], *b = work->taps[1], *c = work->taps[2];
    const SgYuvFactors yuv = work->args->yuv;
    const SgLabTables *lab = work->args->lab;
    for (int i = 0, count = 2 * work->count; i < count; i++)
        pixels[i] = sg_tensor_rgb(a[i], b[i], c[i], kind, yuv, lab);
}

static void split_pixels(uint8_t *restrict red, uint8_t *restrict green, uint8_t *restrict blue,
                         const uint32_t *pixels, int count, SgTensorOrder order)
{
    if (order == SG_TENSOR_GRAY)
        for (int i = 0; i < count; i++)
            red[i] = (uint8_t)sg_tensor_gray(pixels[i]);
    else
        for (int i = 0; i < count; i++) {
            red[i] = (uint8_t)pixels[i];
            green[i] = (uint8_t)(pixels[i] >> 8);
            blue[i] = (uint8_t)(pixels[i] >> 16);
        }
}

/* Each word of `pairs` holds the two taps of a column. */
static void blend_across(uint16_t *restrict line, const uint16_t *pairs, const uint16_t *parts,
                         int count)
{
    for (int x = 0; x < count; x++)
        line[x] = (uint16_t)sg_blend(pairs[x] & 255, pairs[x] >> 8, parts[x]);
}

static void read_row(const Work *work, int y, int ahead)
{
    const SgTensor *args = work->args;
    for (int i = 0; i < 3; i++)
        pick_taps(work, i, args->from_y + y, args->from_y + ahead);
    if (args->kind > SG_PIXELS_RGB || args->order == SG_TENSOR_GRAY) {
        if (args->kind >= SG_PIXELS_NV12)
            convert_taps(work->pixels, work, SG_PIXELS_NV12);
        else
            convert_taps(work->pixels, work, args->kind);
        split_pixels(work->taps[0], work->taps[1], work->taps[2], work->pixels, 2 * work->count,
                     args->order);
    }
    for (int i = 0; i < sg_tensor_channels(args); i++)
        blend_across(work->lines[y % 2][i],
                     (const uint16_t *)work->taps[args->order == SG_TENSOR_BGR ? 2 - i : i],
                     work->parts, work->count);
}

static void blend_down(uint8_t *restrict bytes, const uint16_t *upper, const uint16_t *lower,
                       uint16_t part, int count)
{
    for (int x = 0; x < count; x++)
        bytes[x] = sg_blend_bytes_again(upper[x], lower[x], part);
}

SG_SPECIALISED void normalise(void *restrict items, const Work *work, int first, int channels,
                              SgTensorItem item, bool divides)
{
    const SgTensor args = *work->args;
    const uint8_t *const bytes[3] = { work->bytes[0], work->bytes[1], work->bytes[2] };
    for (ptrdiff_t x = 0; x < args.width; x++) {
#pragma GCC unroll 3
        for (int i = 0; i < channels; i++) {
            const float centred = (float)bytes[first + i][x] * args.scale - args.mean[first + i];
            sg_tensor_store(items, x * channels + i, item,
                            divides ? centred / args.std[first + i] : centred);
        }
    }
}

SG_SPECIALISED void write_row(const Work *work, int y, SgTensorItem item, ptrdiff_t item_bytes)
{
    const SgTensor *args = work->args;
    const ptrdiff_t row_bytes = args->width * item_bytes;
    uint8_t *items = args->items;
    if (args->interleaved && args->order != SG_TENSOR_GRAY) {
        normalise(items + 3 * row_bytes * y, work, 0, 3, item, true);
        return;
    }
    for (int i = 0; i < sg_tensor_channels(args); i++) {
        uint8_t *row = items + (i * args->height + y) * row_bytes;
        if (args->std[i] == 1)
            normalise(row, work, i, 1, item, false);
        else
            normalise(row, work, i, 1, item, true);
    }
}

void SG_THIS_VERSION(sg_tensor_rows)(const void *opaque, SgRange range)
{
    const SgTensor *args = opaque;
    const Work work = lay_out(args, sg_range_scratch(range, sg_tensor_scratch_bytes(args->width)));
    int held[2] = { -1, -1 };
    for (int y = range.first; y < range.end; y++) {
        for (int i = 0; i < 3; i++)
            memset(work.bytes[i], args->pad, (size_t)args->width);
        if (y >= args->top && y < args->top + args->y.to) {
            const SgSpan span = sg_span_at(&args->y, y - args->top),
                         next = sg_span_at(&args->y, y + 1 - args->top);
            const int last = span.part ? span.last : span.first;
            for (int row = span.first; row <= last; row++)
                if (held[row % 2] != row)
                    read_row(&work, held[row % 2] = row,
                             row == span.first ? next.first : next.last);
            for (int i = 0; i < sg_tensor_channels(args); i++)
                blend_down(work.bytes[i] + work.first, work.lines[span.first % 2][i],
                           work.lines[last % 2][i], (uint16_t)span.part, work.count);
        }
        if (args->item == SG_TENSOR_F32)
            write_row(&work, y, SG_TENSOR_F32, 4);
        else if (args->item == SG_TENSOR_F16)
            write_row(&work, y, SG_TENSOR_F16, 2);
        else
            write_row(&work, y, SG_TENSOR_U8, 1);
    }
}

void SG_THIS_VERSION(sg_crops_rows)(const void *opaque, SgRange range)
{
    const SgCrops *args = opaque;
    const SgRange whole = { 0, args->first.height, range.isa, range.scratch, range.index };
    for (int i = range.first; i < range.end; i++) {
        if (!args->crops[i].width) {
            memset(sg_crop_items(args, i), 0, args->bytes_each);
            continue;
        }
        const SgTensor one = sg_tensor_of_crop(args, i);
        SG_THIS_VERSION(sg_tensor_rows)(&one, whole);
    }
}
