#include "nodes/support/colour_terms.h"
#include "nodes/support/pixels.h"

typedef enum Matrix {
    MATRIX_AUTO,
    MATRIX_BT601,
    MATRIX_BT709,
    MATRIX_BT2020,
} Matrix;

typedef enum Range {
    RANGE_AUTO,
    RANGE_LIMITED,
    RANGE_FULL,
} Range;

typedef struct Params {
    int format; /* counts from SG_FORMAT_GRAY8 */
    double scale;
    Matrix matrix;
    Range range;
    SgBayer bayer;
    float factor, offset;
    bool recode;
} Params;

/* Without a scale, values are mapped so that the picture looks the same in the new format. */
static void choose_scale(Params *params, const SgShape *in, const SgShape *out)
{
    const SgSample from = sg_sample_of(in), to = sg_sample_of(out);
    params->factor = params->scale != 0 ? (float)params->scale : 1;
    params->offset = 0;
    if (params->scale != 0)
        return;
    if (from == SG_SAMPLE_U8 && to == SG_SAMPLE_U16)
        params->factor = 257;
    else if (from == SG_SAMPLE_U16 && to == SG_SAMPLE_U8)
        params->factor = SG_HIGH_BYTE_SCALE, params->offset = SG_HIGH_BYTE_OFFSET;
    else if (in->flags & SG_SHAPE_UNIT_VECTORS && to == SG_SAMPLE_U8)
        params->factor = params->offset = 127.5F;
}

/* The matrix and range that the params ask for. What they leave open stays as in `flags`. */
static uint32_t chosen_space(const Params *params, uint32_t flags)
{
    static const uint32_t flag_of[] = {
        [MATRIX_BT709] = SG_SHAPE_BT709, [MATRIX_BT2020] = SG_SHAPE_BT2020
    };
    return (params->matrix ? flag_of[params->matrix] : flags & (SG_SHAPE_BT709 | SG_SHAPE_BT2020)) |
           (params->range == RANGE_FULL ? SG_SHAPE_FULL_RANGE
            : params->range             ? 0
                                        : flags & SG_SHAPE_FULL_RANGE);
}

static SgStatus check_mosaic(const SgShape *in, SgError *error)
{
    if (in->format != SG_FORMAT_GRAY8 && in->format != SG_FORMAT_GRAY16)
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "bayer is for a sensor's raw frames, which are gray8 or gray16, and this is %s; leave "
            "bayer out, or have the camera give its frames as gray",
            sg_format_name(in->format));
    if (in->width < 3 || in->height < 3)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "bayer needs at least 3x3 pixels, and this is %dx%d", in->width,
                            in->height);
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *in = setup->in[0];
    SgShape *out = &setup->out[0];
    *out = (SgShape){ .format = SG_FORMAT_GRAY8 + (SgFormat)params->format,
                      .width = in->width,
                      .height = in->height };
    if (params->bayer)
        SG_TRY(check_mosaic(in, setup->error));
    choose_scale(params, in, out);
    const SgColorModel from = sg_format_info(in->format)->model,
                       to = sg_format_info(out->format)->model;
    const uint32_t given =
        from == SG_COLOR_YUV ? in->flags & (SG_SHAPE_BT709 | SG_SHAPE_BT2020 | SG_SHAPE_FULL_RANGE)
                             : 0;
    if (to == SG_COLOR_YUV)
        out->flags = chosen_space(params, given);
    else if (params->matrix || params->range == RANGE_LIMITED)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "%s has no matrix or limited range; those are for nv12, i420 and yuy2",
                            sg_format_name(out->format));
    params->recode = from == SG_COLOR_YUV &&
                     (to == SG_COLOR_YUV ? out->flags != given : params->range == RANGE_FULL);
    setup->is_view = in->format == out->format && !params->recode && !params->bayer &&
                     (params->factor == 1 || sg_sample_of(in) == SG_SAMPLE_U8);
    if (setup->is_view)
        out->flags = in->flags;
    if (from == SG_COLOR_LAB || to == SG_COLOR_LAB) {
        setup->kept_bytes = sizeof(SgLabTables);
        setup->kept_data = sg_lab_tables();
    }
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgConvert args = { sg_pixels_of(job->in[0]),
                             sg_pixels_of(job->out[0]),
                             params->factor,
                             params->offset,
                             job->kept,
                             params->recode,
                             params->bayer };
    return RUN_KERNEL(job, sg_convert, &args, args.to.planes[0]);
}

static SgStatus describe(const SgSetup *setup, SgFormula *formula)
{
    const Params *params = setup->params;
    const SgConvert args = { .from = sg_layout_of(setup->in[0]),
                             .to = sg_layout_of(&setup->out[0]),
                             .scale = params->factor,
                             .offset = params->offset,
                             .recode = params->recode };
    /* Demosaicing has borders of its own kind. */
    if (!params->bayer)
        sg_describe_conversion(formula, setup->in[0], &setup->out[0], &args);
    return SG_OK;
}

static SgAlphaUse alpha_use(const void *opaque)
{
    const SgFormat format = SG_FORMAT_GRAY8 + (SgFormat)((const Params *)opaque)->format;
    return sg_format_info(format)->n_channels == 4 ? SG_ALPHA_PASSED_ON : SG_ALPHA_IGNORED;
}

static const SgPort inputs[] = {
    { .name = "image",
      .formats = SG_ANY_IMAGE,
      .help = "One that has the format already passes as it is, at no cost" },
};
static const SgPort outputs[] = {
    { .name = "image", .formats = SG_ANY_IMAGE, .help = "In the format asked for" },
};

/* The name of each image format, in the order of SgFormat, and then NULL. */
static const char *formats[SG_FORMAT_HISTOGRAM];

/* The priority puts this before the constructors of a program that links the library statically. */
__attribute__((constructor(101))) static void list_formats(void)
{
    for (SgFormat format = SG_FORMAT_GRAY8; format < SG_FORMAT_HISTOGRAM; format++)
        formats[format - SG_FORMAT_GRAY8] = sg_format_name(format);
}

static const char *const matrices[] = { [MATRIX_AUTO] = "auto",
                                        [MATRIX_BT601] = "bt601",
                                        [MATRIX_BT709] = "bt709",
                                        [MATRIX_BT2020] = "bt2020",
                                        NULL };
static const char *const ranges[] = {
    [RANGE_AUTO] = "auto", [RANGE_LIMITED] = "limited", [RANGE_FULL] = "full", NULL
};
static const char *const patterns[] = {
    [SG_BAYER_NONE] = "none", [SG_BAYER_RGGB] = "rggb", [SG_BAYER_GRBG] = "grbg",
    [SG_BAYER_GBRG] = "gbrg", [SG_BAYER_BGGR] = "bggr", NULL
};
static const SgParam params[] = {
    { PARAM("format", CHOICE, format), .flags = SG_PARAM_FIXED, .choices = formats,
      .help = "What to give" },
    { PARAM("scale", FLOAT, scale), .initial = "0", .min = -1e30, .max = 1e30,
      .help = "Multiplies the values, if either side is gray16 or float; 0 maps 8 bits to 16 and "
              "back, and leaves floats as they are" },
    { PARAM("matrix", CHOICE, matrix), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = matrices,
      .help = "Of a YUV result; auto keeps a YUV input's, and is otherwise bt601" },
    { PARAM("range", CHOICE, range), .flags = SG_PARAM_FIXED, .initial = "auto", .choices = ranges,
      .help = "Of a YUV result; auto keeps a YUV input's, and is otherwise limited. With full, "
              "YUV to gray gives the gray of its RGB, and not Y as it is stored" },
    { PARAM("bayer", CHOICE, bayer), .initial = "none", .choices = patterns,
      .help = "Takes a gray input as a colour sensor's mosaic, whose top left 2x2 pixels have "
              "these colours" },
};

const SgNodeType sg_node_convert = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "convert",
    .help = "Changes an image's format, as OpenCV's cvtColor and convertTo",
    .flags = NODE_OF_KERNELS,
    .configure = configure,
    .describe = describe,
    .alpha_use = alpha_use,
};
