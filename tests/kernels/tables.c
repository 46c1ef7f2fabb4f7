/* The kernels that make or draw tables, and those that prepare a mask for one. */
#include "kernels/blobs/blobs.h"
#include "kernels/hysteresis/hysteresis.h"
#include "kernels/overlay/captions.h"
#include "kernels/split/split.h"
#include "kernels/stats/stats.h"
#include "tests/kernels/trial.h"

static void stats(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height); i++) {
        Trial trial = trial_begin(state);
        const SgSample sample = i % 5 ? SG_SAMPLE_U8 : SG_SAMPLE_U16;
        const int channels = sg_max(i % 5, 1);
        const SgPlane *in = trial_samples(&trial, width, height, channels, sample, false),
                      *zeros = trial_result(&trial, sizeof(SgPixelSums));
        const SgPlane *table =
            trial_result(&trial, sizeof(SgTableCounts) + 4 * sizeof(SgChannelStats));
        while (trial_next(&trial)) {
            const SgStatsOfPlane args = { *in,      channels,
                                          sample,   { 0, 1, 2, 3 },
                                          channels, (SgTableCounts *)table->data };
            if (trial.cuda) {
                ON_CUDA(sg_stats_cuda(&args, (SgPixelSums *)zeros->data, NULL));
                continue;
            }
            SgPixelSums sums = { 0 };
            EACH_RANGE(trial, height, NULL)
            SG_PICK(trial.isa, sg_sum_rows)(&args, range.first, range.end, &sums);
            for (int channel = 0; channel < channels; channel++)
                sg_stats_write(&args, channel, sums.channels[channel]);
        }
    }
}

/* Noise at any density, a checkerboard, all white, or teeth that join only in the last row. */
static void draw_mask(const SgPlane *mask, int style)
{
    const int density = random_between(5, 250);
    for (int y = 0; y < mask->height; y++) {
        uint8_t *row = sg_plane_row(*mask, y);
        for (int x = 0; x < mask->width; x++)
            row[x] = style == 0         ? (x + y) % 2
                     : style == 1       ? 255
                     : style == 2       ? x % 2 || y == mask->height - 1
                     : row[x] < density ? row[x] | 1
                                        : 0;
    }
}

static void blobs(void **state)
{
    for (int i = 0, width, height; trial_size(i / 3, &width, &height); i++) {
        Trial trial = trial_begin(state);
        SgBlobs args = { .mask = { .width = width, .height = height },
                         .min_area = (uint32_t)random_between(0, 4),
                         .max_area =
                             random_next() % 3 ? UINT32_MAX : (uint32_t)random_between(4, 40),
                         .capacity = i % 2 ? 5000 : (uint32_t)random_between(1, 20),
                         .shapes = random_next() % 2 };
        const SgPlane *mask = trial_input(&trial, width, height, 1),
                      *table = trial_result(&trial, sizeof(SgTableCounts) +
                                                        args.capacity * sizeof(SgShapedBlob));
        const size_t scratch_bytes =
            trial.version == VERSION_CUDA ? sg_blobs_cuda_scratch_bytes(&args) : 1;
        const SgPlane *scratch = trial_scratch(&trial, sg_blobs_scratch_bytes(&args)),
                      *cuda_scratch = trial_scratch(&trial, scratch_bytes);
        memset(cuda_scratch->data, 0x5a, scratch_bytes);
        draw_mask(mask, i % 3 ? 3 : i / 3 % 3);
        while (trial_next(&trial)) {
            args.mask = *mask;
            args.table = (SgTableCounts *)table->data;
            if (trial.cuda)
                ON_CUDA(sg_blobs_cuda(&args, cuda_scratch->data, NULL));
            else
                SG_PICK(trial.isa, sg_find_blobs)(&args, scratch->data);
        }
    }
}

static void hysteresis(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const SgPlane *weak = trial_input(&trial, width, height, 1),
                      *strong = trial_input(&trial, width, height, 1),
                      *mask = trial_output(&trial, width, height, 1),
                      *scratch = trial_scratch(&trial, sg_hysteresis_scratch_bytes(width, height)),
                      *cuda_scratch = trial_scratch(&trial, sg_forest_bytes(width, height));
        memset(cuda_scratch->data, 0x5a, (size_t)cuda_scratch->width);
        draw_mask(weak, i % 4 ? 3 : i / 4 % 3);
        for (int y = 0; y < height; y++)
            for (uint8_t *pixel = sg_plane_row(*strong, y), *end = pixel + width; pixel < end;
                 pixel++)
                *pixel = *pixel < 6 ? *pixel : 0;
        while (trial_next(&trial)) {
            const SgHysteresis args = { *weak, *strong, *mask };
            if (trial.cuda)
                ON_CUDA(sg_hysteresis_cuda(&args, cuda_scratch->data, NULL));
            else
                SG_PICK(trial.isa, sg_hysteresis)(&args, scratch->data);
        }
    }
}

static void draw_discs(const SgPlane *mask)
{
    for (int y = 0; y < mask->height; y++)
        memset(sg_plane_row(*mask, y), 0, (size_t)mask->width);
    const int most = sg_max(sg_min(mask->width, mask->height) / 8, 6);
    for (int left = mask->width * mask->height / (2 * most * most) + 2; left--;) {
        const int cx = random_between(0, mask->width), cy = random_between(0, mask->height),
                  radius = random_between(2, most);
        for (int y = sg_max(cy - radius, 0); y < sg_min(cy + radius, mask->height); y++)
            for (int x = sg_max(cx - radius, 0); x < sg_min(cx + radius, mask->width); x++)
                if ((x - cx) * (x - cx) + (y - cy) * (y - cy) < radius * radius)
                    sg_plane_row(*mask, y)[x] = 200;
    }
}

static void split(void **state)
{
    for (int i = 0, width, height; trial_size(i / 2, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const SgPlane *mask = trial_input(&trial, width, height, 1),
                      *result = trial_output(&trial, width, height, 1),
                      *scratch = trial_scratch(&trial, sg_basins_in(NULL, width, height).bytes);
        random_fill(scratch->data, (size_t)scratch->width);
        if (i % 2)
            draw_discs(mask);
        else
            draw_mask(mask, i / 2 % 5);
        const float neck = (float)random_between(5, 10) / 10, lobe = (float)(i % 3) * 0.4F;
        while (trial_next(&trial)) {
            const SgSplit args = { *mask, *result, neck, lobe };
            if (trial.cuda)
                ON_CUDA(sg_split_cuda(&args, scratch->data, NULL));
            else
                SG_PICK(trial.isa, sg_split_parts)(&args, scratch->data);
        }
    }
}

enum {
    FIGURES = 9
};

/* The planes of an image to draw on: three or four bytes to a pixel, or NV12. */
typedef struct Picture {
    const SgPlane *first, *chroma;
    int channels;
} Picture;

static Picture add_picture(Trial *trial, int width, int height, int style)
{
    Picture picture = { .channels = style == 2 ? 1 : 3 + style };
    picture.first = trial_samples(trial, width, height, picture.channels, SG_SAMPLE_U8, true);
    if (style == 2)
        picture.chroma =
            trial_samples(trial, (width + 1) / 2, (height + 1) / 2, 2, SG_SAMPLE_U8, true);
    return picture;
}

static SgCanvas canvas_of(Picture picture)
{
    const SgPlane *first = picture.first, *chroma = picture.chroma;
    SgCanvas canvas = { .n_channels = chroma ? 3 : picture.channels,
                        .width = first->width,
                        .height = first->height };
    for (int i = 0; i < canvas.n_channels; i++)
        canvas.channels[i] =
            i && chroma ? (SgCanvasChannel){ chroma->data + i - 1, chroma->stride, 2, 1, 1 }
                        : (SgCanvasChannel){ first->data + i, first->stride, picture.channels };
    return canvas;
}

/* The figures reach past every edge. */
static const SgPlane *add_figures(Trial *trial, int width, int height)
{
    const SgPlane *table = trial_result(trial, sizeof(SgTableCounts) + FIGURES * 16);
    *(SgTableCounts *)table->data = (SgTableCounts){ FIGURES, FIGURES };
    for (int cell = 0; cell < 4 * FIGURES; cell++)
        ((int32_t *)table->data)[2 + cell] = random_between(-9, (cell % 2 ? height : width) + 9);
    return table;
}

static SgFigures figures_of(const SgPlane *table, SgFigure figure, int variant)
{
    const double scale = variant % 4 ? 0.5 * (variant % 4) : 1, shift = variant % 4 * -1.25;
    return (SgFigures){ .figure = figure,
                        .table = (SgTableCounts *)table->data,
                        .capacity = FIGURES,
                        .row_bytes = 16,
                        .columns = { { "n", SG_COLUMN_INT32, 0 },
                                     { "n", SG_COLUMN_INT32, 4 },
                                     { "n", SG_COLUMN_INT32, 8 },
                                     { "n", SG_COLUMN_INT32, 12 } },
                        .scales = { scale, scale, scale, scale },
                        .shifts = { shift, shift },
                        .colour = 0x04030201U + figure,
                        .thickness = 1 + variant % 5 };
}

static void overlay(void **state)
{
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const Picture picture = add_picture(&trial, width, height, i / 3 % 3);
        const SgPlane *table = add_figures(&trial, width, height);
        while (trial_next(&trial)) {
            const SgOverlay args = { canvas_of(picture), figures_of(table, (SgFigure)(i % 3), i) };
            if (trial.cuda)
                ON_CUDA(sg_overlay_cuda(&args, NULL));
            else
                sg_overlay_host(&args);
        }
    }
}

/* The captions cover each other, and take their numbers from the boxes' own columns. */
static void captions(void **state)
{
    static const struct {
        uintptr_t starts[2];
        char text[16];
    } names = { { 116, 120 }, "car\0v\xc3\xa9lo" };
    for (int i = 0, width, height; trial_size(i, &width, &height) && width < 2000; i++) {
        Trial trial = trial_begin(state);
        const Picture picture = add_picture(&trial, width, height, i % 3);
        const SgPlane *table = add_figures(&trial, width, height),
                      *labels = trial_result(&trial, sizeof(names));
        memcpy(labels->data, &names, sizeof(names));
        while (trial_next(&trial)) {
            const SgCaptions args = {
                .canvas = canvas_of(picture),
                .dot = 1 + i / 3 % 3,
                .boxes = figures_of(table, SG_FIGURE_BOX, i),
                .id = { i % 2 ? "n" : NULL, SG_COLUMN_INT32, 0 },
                .kind = { i % 5 ? "n" : NULL, SG_COLUMN_INT32, 4 },
                .score = { "n", SG_COLUMN_INT32, 8 },
                .box_ink = 0x040302ff,
                .labels = labels->data,
                .labels_origin = 100,
                .n_labels = 2,
                .zone = figures_of(table, SG_FIGURE_EDGE, i),
                .record = table->data,
                .totals = { { "count", { "n", SG_COLUMN_INT32, 0 } },
                            { "x", { "n", SG_COLUMN_INT32, 8 } } },
                .n_totals = i % 4 ? 2 : 0,
                .zone_ink = 0x04030280,
            };
            if (trial.cuda)
                ON_CUDA(sg_captions_cuda(&args, NULL));
            else
                sg_captions_host(&args);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRIAL_TESTS(stats), TRIAL_TESTS(blobs),   TRIAL_TESTS(hysteresis),
        TRIAL_TESTS(split), TRIAL_TESTS(overlay), TRIAL_TESTS(captions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
