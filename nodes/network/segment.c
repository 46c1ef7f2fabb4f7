#include <math.h>

#include "kernels/segment/segment.h"
#include "nodes/network/places.h"
#include "nodes/network/presets.h"

typedef enum Layout {
    LAYOUT_AUTO,
    LAYOUT_NCHW,
    LAYOUT_NHWC,
} Layout;

typedef struct Params {
    int wanted;
    double min_score;
    bool logits;
    Layout layout;
    SgSegment args; /* all but its pointers */
    bool needs_probabilities;
} Params;

enum {
    MASK,
    RANGES,
};

static const SgColumn columns[] = {
    { "class", SG_COLUMN_INT32, .offset = offsetof(SgScoreRange, class_number) },
    { "low", SG_COLUMN_FLOAT, .offset = offsetof(SgScoreRange, low) },
    { "high", SG_COLUMN_FLOAT, .offset = offsetof(SgScoreRange, high) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgScoreRange) };

/* Whether a map of this size has the proportions of the network's input, give or take a pixel. */
static bool has_proportions(const SgPlace *place, int64_t height, int64_t width)
{
    return height > 1 && width > 1 &&
           llabs(width * place->fitted_height - height * place->fitted_width) <
               place->fitted_width + place->fitted_height;
}

/* `dims` are the last three, after the batch. */
static SgStatus find_layout(Params *params, const int64_t dims[3], const SgSetup *setup)
{
    const bool nchw = has_proportions(setup->in_place[0], dims[1], dims[2]),
               nhwc = has_proportions(setup->in_place[0], dims[0], dims[1]);
    if (!params->layout && nchw && nhwc)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the classes of %s could come first or last; set layout to nchw or nhwc",
            sg_tensor_text(sg_tensor_type(setup->in[0])).text);
    if (!params->layout)
        params->layout = nhwc ? LAYOUT_NHWC : LAYOUT_NCHW;
    return SG_OK;
}

static SgStatus read_map(Params *params, const SgSetup *setup)
{
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    const bool scores = type->item == SG_ITEM_F32 || type->item == SG_ITEM_F16;
    const int item_bytes = sg_item_info(type->item)->bytes;
    int64_t dims[4] = { 1, 1, 1, 1 };
    if (type->rank <= 4)
        memcpy(dims + 4 - type->rank, type->dims, sizeof(*dims) * (size_t)type->rank);
    SG_TRY(find_layout(params, dims + 1, setup));
    const bool nhwc = params->layout == LAYOUT_NHWC;
    const int classes = (int)dims[nhwc ? 3 : 1], height = (int)dims[nhwc ? 1 : 2],
              width = (int)dims[nhwc ? 2 : 3];
    const bool numbers = classes == 1 && item_bytes != 2 && type->item != SG_ITEM_F64;
    if (type->rank < 3 || type->rank > 4 || dims[0] != 1 || !(scores || numbers))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "it needs scores of f32 or f16 [1, classes, height, width], or classes "
                            "of u8, i32 or i64 [1, height, width], but the model gives %s; wire a "
                            "segmenter's output",
                            sg_tensor_text(type).text);
    params->args = (SgSegment){ .map.half = type->item == SG_ITEM_F16,
                                .class_bytes = scores ? 0 : item_bytes,
                                .classes = classes,
                                .next_class = nhwc ? 1 : width * height,
                                .next_pixel = nhwc ? classes : 1,
                                .x.length = width,
                                .y.length = height };
    return SG_OK;
}

static SgStatus choose_rule(Params *params, SgError *error)
{
    SgSegment *args = &params->args;
    if (!args->class_bytes && params->wanted >= args->classes)
        return sg_error_set(error, SG_ERROR_GRAPH, "class is %d, but the model's last is %d",
                            params->wanted, args->classes - 1);
    if (args->classes == 1 && !args->class_bytes) {
        const double least = params->min_score > 0 ? params->min_score : 0.5;
        args->min_score = (float)(params->logits ? log(least / (1 - least)) : least);
        return SG_OK;
    }
    args->wanted = params->wanted;
    args->min_score = params->min_score > 0 ? (float)params->min_score : -INFINITY;
    args->softmax = params->logits && params->min_score > 0;
    return SG_OK;
}

/* The image's point is `offset + scale * u` for the point u of an input of `fitted` pixels. */
static void place_axis(SgMapAxis *axis, int fitted, double offset, double scale)
{
    const double step = axis->length / (scale * fitted);
    axis->start = (float)((0.5 - offset) * step);
    axis->step = (float)step;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    SgSegment *args = &params->args;
    const SgTensorType *type = sg_tensor_type(setup->in[0]);
    SG_TRY(sg_refuse_crops(setup));
    if (sg_layout_named(type->layout) && !type->is_assumed)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the model gives boxes, and no map of the whole picture; use detect");
    if (params->logits && type->scores == SG_SCORES_PROBABILITIES)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the model gives probabilities already; leave logits to the model");
    params->needs_probabilities =
        type->scores == SG_SCORES_PROBABILITIES || (params->min_score > 0 && !params->logits);
    SG_TRY(read_map(params, setup));
    SG_TRY(choose_rule(params, setup->error));
    SgPlace place = *setup->in_place[0];
    if (!place.width)
        sg_place_derive(&place, args->x.length, args->y.length, (SgTransform){ 0, 0, 1, 1 });
    place_axis(&args->x, place.fitted_width, place.from_fitted.x, place.from_fitted.scale_x);
    place_axis(&args->y, place.fitted_height, place.from_fitted.y, place.from_fitted.scale_y);
    setup->out[RANGES] =
        (SgShape){ .format = SG_FORMAT_TABLE, .height = args->classes, .row = &row };
    setup->out[MASK] =
        (SgShape){ .format = SG_FORMAT_GRAY8, .width = place.width, .height = place.height };
    sg_ask_range_scratch(setup, sg_segment_scratch_bytes(place.width, args->classes));
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    SgSegment args = ((const Params *)job->params)->args;
    args.map.items = job->in[0]->data[0];
    args.mask = sg_plane_of(job->out[MASK]);
    SgTableCounts *ranges = (SgTableCounts *)job->out[RANGES]->data[0];
    if (sg_is_cuda(job))
        SG_TRY(LAUNCH(job, sg_find_ranges_cuda(&args, ranges, job->stream)));
    else
        SG_PICK(sg_isa_of(job), sg_find_ranges)(&args, ranges);
    return RUN_KERNEL(job, sg_segment, &args, args.mask);
}

static SgStatus check(const void *opaque, const SgView *table, SgError *error)
{
    const Params *params = opaque;
    const SgRows rows = sg_view_rows(table);
    const SgScoreRange *ranges = (const SgScoreRange *)rows.data;
    for (const SgScoreRange *range = ranges; range < ranges + rows.count; range++) {
        if (isnan(range->low) || !(range->high < INFINITY))
            return sg_error_set(
                error, SG_ERROR_GRAPH,
                "the model gives a score that is not a number; check its preset, or its input");
        if (params->needs_probabilities &&
            !(sg_is_probability(range->low) && sg_is_probability(range->high)))
            return sg_error_set(error, SG_ERROR_GRAPH,
                                "the model gives scores from %.4g to %.4g, which are no "
                                "probabilities; set logits, or check its preset",
                                (double)range->low, (double)range->high);
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "scores",
      .formats = FORMAT(TENSOR),
      .help = "A segmenter's output: a map of scores for each class, or one map of classes" },
};
static const SgPort outputs[] = {
    [MASK] = { .name = "mask",
               .formats = FORMAT(GRAY8),
               .help = "255 or 0, at the size of the image that the tensor node read" },
    [RANGES] = { .name = "ranges",
                 .formats = FORMAT(TABLE),
                 .flags = SG_PORT_STORED_ONCE,
                 .help = "class, low and high: the extremes of the model's scores for each class",
                 .check = check },
};
static const char *const layouts[] = {
    [LAYOUT_AUTO] = "auto", [LAYOUT_NCHW] = "nchw", [LAYOUT_NHWC] = "nhwc", NULL
};
static const SgParam params[] = {
    { PARAM("class", INT, wanted), .initial = "-1", .min = -1, .max = INT32_MAX,
      .help = "Marks the pixels where this class is the best; -1 is any but class 0" },
    { PARAM("min-score", FLOAT, min_score), .initial = "0", .min = 0, .max = 1,
      .help = "What it has to score there as well; 0 means 0.5 if the model has only one class" },
    { PARAM("logits", BOOL, logits), .initial = "false",
      .help = "The scores need a sigmoid or a softmax before they are compared with min-score" },
    { PARAM("layout", CHOICE, layout), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = layouts,
      .help = "The order of the dimensions; auto goes by the proportions of the model's input" },
};

const SgNodeType sg_node_segment = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "segment",
    .help = "Turns a segmenter's output into a mask",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
};
