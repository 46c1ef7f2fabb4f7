#include <math.h>

#include "nodes/network/places.h"
#include "nodes/network/recipe.h"
#include "nodes/pixel/to_8bit.h"
#include "nodes/support/pixels.h"

enum {
    IMAGE,
    TABLE,
};

enum {
    LONGEST_RESIZED = 1 << 30
};

typedef enum Layout {
    LAYOUT_AUTO,
    LAYOUT_NCHW,
    LAYOUT_NHWC,
} Layout;

typedef enum Dtype {
    DTYPE_AUTO,
    DTYPE_F32,
    DTYPE_F16,
    DTYPE_U8,
} Dtype;

/* configure() fills in whatever was left to the model. */
typedef struct Params {
    int width, height;
    SgRecipe recipe;
    Layout layout;
    Dtype dtype;
    int max_rows;
    SgFigures boxes;
} Params;

static bool is_channel_count(int64_t dim)
{
    return dim == 1 || dim == 3;
}

static SgStatus follow_model(Params *params, const SgSetup *setup)
{
    const SgTensorType *wish = setup->wish[0];
    if (!params->dtype)
        params->dtype = wish && wish->item == SG_ITEM_F16  ? DTYPE_F16
                        : wish && wish->item == SG_ITEM_U8 ? DTYPE_U8
                                                           : DTYPE_F32;
    const int64_t *dims = wish && wish->rank == 4 ? wish->dims : (const int64_t[4]){ 0 };
    if (!params->layout)
        params->layout =
            is_channel_count(dims[3]) && !is_channel_count(dims[1]) ? LAYOUT_NHWC : LAYOUT_NCHW;
    const int64_t *size = dims + (params->layout == LAYOUT_NHWC ? 1 : 2);
    if (!params->height && size[0] > 0 && size[0] <= SG_MAX_IMAGE_SIDE)
        params->height = (int)size[0];
    if (!params->width && size[1] > 0 && size[1] <= SG_MAX_IMAGE_SIDE)
        params->width = (int)size[1];
    return sg_recipe_settle(&params->recipe, dims[params->layout == LAYOUT_NHWC ? 3 : 1], setup);
}

static int scaled(int length, double ratio)
{
    return (int)fmin(fmax(1, rint(length * ratio)), LONGEST_RESIZED);
}

static SgCrop fit_area(const Params *params, SgRectangle area)
{
    SgCrop crop = { area.left,     area.top,      area.right - area.left, area.bottom - area.top,
                    params->width, params->height };
    const double across = (double)params->width / crop.width,
                 down = (double)params->height / crop.height;
    const SgFit fit = params->recipe.fit;
    if (fit == SG_FIT_HEIGHT) {
        crop.resized_width =
            (int)fmin(ceil(params->height * ((double)crop.width / crop.height)), params->width);
    } else if (fit != SG_FIT_STRETCH) {
        const double ratio = fit == SG_FIT_CROP ? fmax(across, down) : fmin(across, down);
        crop.resized_width = scaled(crop.width, ratio);
        crop.resized_height = scaled(crop.height, ratio);
    }
    return crop;
}

static void aim_at_image(SgTensor *args, const Params *params, const SgShape *image)
{
    sg_tensor_aim(args, fit_area(params, (SgRectangle){ 0, 0, image->width, image->height }),
                  params->recipe.align == SG_ALIGN_CENTER);
}

/* An image keeps its proportions. Boxes all get the least width, which is PaddleOCR's. */
static int width_of_line(const Params *params, const SgSetup *setup)
{
    const SgShape *image = setup->in[IMAGE];
    const double least = params->height * 20.0 / 3,
                 own = params->height * ((double)image->width / image->height);
    return (int)fmin(ceil(setup->in[TABLE] ? least : fmax(own, least)), SG_MAX_IMAGE_SIDE);
}

static SgStatus settle_size(Params *params, const SgSetup *setup)
{
    if (!params->width && params->recipe.fit == SG_FIT_HEIGHT)
        params->width = width_of_line(params, setup);
    if (!params->width != !params->height)
        return sg_error_set(setup->error, SG_ERROR_GRAPH, "set both width and height, or neither");
    if (!params->width && setup->in[TABLE])
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "all boxes get one size, and no model says which; set width and height");
    if (!params->width)
        params->width = setup->in[IMAGE]->width, params->height = setup->in[IMAGE]->height;
    return SG_OK;
}

static SgStatus place_image(const SgSetup *setup)
{
    const Params *params = setup->params;
    const SgShape *image = setup->in[IMAGE];
    SgTensor fitted = { .width = params->width, .height = params->height };
    aim_at_image(&fitted, params, image);
    if (sg_max(fitted.x.to, fitted.y.to) == LONGEST_RESIZED)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "an image of %dx%d is too narrow to crop; use fit: letterbox",
                            image->width, image->height);
    const double scale_x = (double)image->width / fitted.x.to,
                 scale_y = (double)image->height / fitted.y.to;
    SgPlace *place = setup->out_place[0];
    place->fitted_width = params->width;
    place->fitted_height = params->height;
    place->from_fitted =
        (SgTransform){ -fitted.left * scale_x, -fitted.top * scale_y, scale_x, scale_y };
    return SG_OK;
}

static SgStatus check_normalising(const Params *params, int channels, SgError *error)
{
    if ((params->recipe.mean.count != 1 && params->recipe.mean.count != channels) ||
        (params->recipe.std.count != 1 && params->recipe.std.count != channels))
        return sg_error_set(error, SG_ERROR_GRAPH, "mean and std each take one number%s",
                            channels == 1 ? " with order: gray" : ", or three");
    for (int i = 0; i < params->recipe.std.count; i++)
        if ((float)params->recipe.std.items[i] == 0)
            return sg_error_set(error, SG_ERROR_GRAPH, "std divides, so it cannot be 0");
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    static const SgItemType items[] = {
        [DTYPE_F32] = SG_ITEM_F32, [DTYPE_F16] = SG_ITEM_F16, [DTYPE_U8] = SG_ITEM_U8
    };
    Params *params = setup->params;
    const SgShape *image = setup->in[IMAGE], *table = setup->in[TABLE];
    SG_TRY(follow_model(params, setup));
    const int channels = params->recipe.order == SG_TENSOR_GRAY ? 1 : 3;
    SG_TRY(settle_size(params, setup));
    SG_TRY(table ? sg_figures_of_boxes(&params->boxes, setup, TABLE) : place_image(setup));
    SG_TRY(check_normalising(params, channels, setup->error));
    const bool nhwc = params->layout == LAYOUT_NHWC;
    SgTensorType type = { .item = items[params->dtype], .rank = 4, .per_row = table };
    type.dims[0] = table ? sg_min(params->max_rows, sg_max(table->height, 1)) : 1;
    type.preset = setup->wish[0] ? setup->wish[0]->preset : NULL;
    type.dims[nhwc ? 3 : 1] = channels;
    type.dims[nhwc ? 1 : 2] = params->height;
    type.dims[nhwc ? 2 : 3] = params->width;
    SG_TRY(sg_tensor_shape(&setup->out[0], &type, setup->error));
    sg_ask_range_scratch(setup, sg_tensor_scratch_bytes(params->width));
    if (image->format == SG_FORMAT_LAB) {
        setup->kept_bytes = sizeof(SgLabTables);
        setup->kept_data = sg_lab_tables();
    }
    return SG_OK;
}

static void describe_image(SgTensor *args, const SgView *image)
{
    const SgFormatInfo *info = sg_format_info(image->shape.format);
    const SgPixels pixels = sg_layout_of(&image->shape);
    for (int i = 0; i < 3; i++) {
        const SgChannelInfo channel = info->channels[i < info->n_channels ? i : 0];
        args->from[i] =
            (SgTensorChannel){ sg_bytes_at(image, channel.plane),
                               channel.offset * info->sample_bytes,
                               channel.step * info->sample_bytes, i ? info->chroma_shift_x : 0,
                               i ? info->chroma_shift_y : 0 };
    }
    args->kind = pixels.kind;
    args->sample = pixels.sample;
    args->yuv = pixels.yuv.to_rgb;
    /* Unit vectors are the only wide samples that the adapter lets through. */
    args->byte_scale = args->byte_offset = 127.5F;
}

static SgStatus run_crops(const SgJob *job, const SgTensor *first)
{
    const Params *params = job->params;
    const SgShape *image = &job->in[IMAGE]->shape, *tensor = &job->out[0]->shape;
    const SgFigures boxes = sg_figures_in(params->boxes, job->in[TABLE]);
    const uint32_t rows = sg_figures_count(&boxes);
    SgCrops args = { .first = *first,
                     .centred = params->recipe.align == SG_ALIGN_CENTER,
                     .count = (int)tensor->tensor.dims[0] };
    args.bytes_each = sg_shape_bytes(tensor) / (size_t)args.count;
    for (int place = 0; place < args.count && (uint32_t)place < rows; place++) {
        const SgRectangle area =
            sg_pixels_under(sg_figures_edges(&boxes, sg_row_at_place(job, rows, args.count, place)),
                            image->width, image->height);
        if (area.right)
            args.crops[place] = fit_area(params, area);
    }
    return sg_is_cuda(job) ? LAUNCH(job, sg_crops_cuda(&args, job->stream))
                           : sg_dispatch_ranges(job, SG_PICK(sg_isa_of(job), sg_crops_rows), &args,
                                                args.count, 1);
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    SgTensor args = {
        .lab = job->kept,
        .items = job->out[0]->data[0],
        .width = params->width,
        .height = params->height,
        .item = params->dtype == DTYPE_F32   ? SG_TENSOR_F32
                : params->dtype == DTYPE_F16 ? SG_TENSOR_F16
                                             : SG_TENSOR_U8,
        .order = params->recipe.order,
        .interleaved = params->layout == LAYOUT_NHWC,
        .pad = params->recipe.pad,
        .scale = (float)params->recipe.scale,
    };
    describe_image(&args, job->in[0]);
    for (int i = 0; i < 3; i++) {
        args.mean[i] = (float)params->recipe.mean.items[i % params->recipe.mean.count];
        args.std[i] = (float)params->recipe.std.items[i % params->recipe.std.count];
    }
    if (job->in[TABLE])
        return run_crops(job, &args);
    aim_at_image(&args, params, &job->in[IMAGE]->shape);
    return RUN_KERNEL(job, sg_tensor, &args,
                      ((SgPlane){ .width = args.width, .height = args.height }));
}

static const SgPort inputs[] = {
    [IMAGE] = { .name = "image",
                .formats = SG_ANY_IMAGE,
                .help = "Read as rgb; gray16 and floats give the top 8 of the bits that they use" },
    [TABLE] = { .name = "table",
                .formats = FORMAT(TABLE),
                .flags = SG_PORT_OPTIONAL | SG_PORT_ROWS,
                .help = "Boxes to read in place of the whole image; an empty table holds the "
                        "tensor back" },
};
static const SgPort outputs[] = {
    { .name = "tensor",
      .formats = FORMAT(TENSOR),
      .help = "(pixel * scale - mean) / std, as a batch of one, or with a place for each row" },
};
static const char *const layouts[] = {
    [LAYOUT_AUTO] = "auto", [LAYOUT_NCHW] = "nchw", [LAYOUT_NHWC] = "nhwc", NULL
};
static const char *const dtypes[] = {
    [DTYPE_AUTO] = "auto", [DTYPE_F32] = "f32", [DTYPE_F16] = "f16", [DTYPE_U8] = "u8", NULL
};
static const SgParam params[] = {
    { PARAM("width", INT, width), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 is the model's, or else the image's" },
    { PARAM("height", INT, height), .flags = SG_PARAM_FIXED, .initial = "0", .min = 0,
      .max = SG_MAX_IMAGE_SIDE, .help = "0 is the model's, or else the image's" },
    [SG_KEY_FIT] = { PARAM("fit", CHOICE, recipe.fit), .initial = "stretch",
                     .choices = sg_fit_names,
                     .help = "letterbox keeps the proportions and pads, crop keeps them and cuts, "
                             "and height fills the height and pads or squeezes the width" },
    [SG_KEY_ALIGN] = { PARAM("align", CHOICE, recipe.align), .initial = "center",
                       .choices = sg_align_names,
                       .help = "Where the image lies when it is padded or cut" },
    [SG_KEY_PAD] = { PARAM("pad", INT, recipe.pad), .initial = "0", .min = 0, .max = 255,
                     .help = "The pixel value of the padding" },
    [SG_KEY_ORDER] = { PARAM("order", CHOICE, recipe.order), .flags = SG_PARAM_FIXED,
                       .initial = "rgb", .choices = sg_order_names,
                       .help = "The tensor's channels" },
    [SG_KEY_SCALE] = { PARAM("scale", FLOAT, recipe.scale), .initial = "1", .min = -1e6, .max = 1e6,
                       .help = "Multiplies each pixel; 0.00392156863 is 1/255" },
    [SG_KEY_MEAN] = { PARAM("mean", NUMBERS, recipe.mean), .initial = "0", .min = -1e6, .max = 1e6,
                      .help = "Subtracted next: one number, or one for each channel in the "
                              "tensor's order" },
    [SG_KEY_STD] = { PARAM("std", NUMBERS, recipe.std), .initial = "1", .min = -1e6, .max = 1e6,
                     .help = "Divides last: one number, or one for each channel" },
    { PARAM("layout", CHOICE, layout), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = layouts,
      .help = "The order of the dimensions; auto is the model's, or else nchw" },
    { PARAM("dtype", CHOICE, dtype), .flags = SG_PARAM_FIXED, .initial = "auto", .choices = dtypes,
      .help = "The type of the items; auto is the model's, or else f32" },
    { PARAM("max-rows", INT, max_rows), .flags = SG_PARAM_FIXED, .initial = "32", .min = 1,
      .max = SG_MOST_CROPS, .help = "With a table, the most boxes of one frame; more take turns" },
};

const SgNodeType sg_node_tensor = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_ADAPTS_DEEP_IMAGES,
    NODE_RUNS_ANYWHERE,
    .name = "tensor",
    .help = "Resizes and normalises an image for a neural network, in one pass. The model's preset "
            "replaces the defaults from fit to std",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    .alpha_use = sg_ignores_alpha,
};
