#include "nodes/expr/language.h"

typedef struct Params {
    SgStrings value;
    int format; /* an index into `formats` */
} Params;

enum {
    MOST_VALUES = 4
};

static const SgFormat formats[] = { SG_FORMAT_NONE, SG_FORMAT_GRAY8, SG_FORMAT_GRAY16,
                                    SG_FORMAT_F32,  SG_FORMAT_RGB,   SG_FORMAT_BGR,
                                    SG_FORMAT_RGBA, SG_FORMAT_BGRA,  SG_FORMAT_ARGB,
                                    SG_FORMAT_ABGR, SG_FORMAT_F32X3, SG_FORMAT_LAB,
                                    SG_FORMAT_HSV };
static const char *const format_names[SG_COUNT(formats) + 1] = { "auto", "gray8", "gray16", "f32",
                                                                 "rgb",  "bgr",   "rgba",   "bgra",
                                                                 "argb", "abgr",  "f32x3",  "lab",
                                                                 "hsv" };

static const SgColumn column = { "value", SG_COLUMN_DOUBLE, .offset = 0 };
static const SgRowType record = { &column, 1, .bytes = sizeof(double) };

static int channels_of(SgFormat format)
{
    return sg_format_info(format)->n_channels;
}

static SgStatus open_expr(SgNode *node, SgError *error)
{
    (void)error;
    const SgStrings value = ((const Params *)node->params)->value;
    for (int i = 0; i < value.count; i++)
        node->ordered |= sg_text_uses_history(value.items[i], node->wired);
    sg_name_inputs(node, SG_ANY_IMAGE | SG_READABLE, SG_ANY_IMAGE | SG_READABLE);
    return SG_OK;
}

/* What the format of the result depends on. */
typedef struct Traits {
    bool is_truth;
    const char *result_at;
    /* The first input that is read a channel at a time and has several, or SG_MAX_PORTS. */
    int turning;
} Traits;

static SgStatus parse_all(Traits *traits, SgSetup *setup, const SgScope *scope)
{
    const SgStrings value = ((const Params *)setup->params)->value;
    *traits = (Traits){ .turning = SG_MAX_PORTS };
    SgStatus status = SG_OK;
    for (int i = 0; i < value.count && !status; i++) {
        SgTree *tree;
        status = sg_tree_parse(&tree, value.items[i], scope, &setup->error_at, setup->error);
        for (int nth = 0; !status && nth < tree->count; nth++) {
            const SgItem *item = &tree->items[nth];
            if (item->kind == SG_ITEM_SAMPLE && item->input >= 0 &&
                item->channel == SG_EACH_CHANNEL && channels_of(setup->in[item->input]->format) > 1)
                traits->turning = sg_min(traits->turning, item->input);
            traits->is_truth = item->is_truth;
            traits->result_at = item->at;
        }
        free(tree);
    }
    return status;
}

static SgFormat gray_like(SgFormat format)
{
    const SgSampleType type = sg_format_info(format)->sample_type;
    return type == SG_SAMPLE_TYPE_F32   ? SG_FORMAT_F32
           : type == SG_SAMPLE_TYPE_U16 ? SG_FORMAT_GRAY16
                                        : SG_FORMAT_GRAY8;
}

/* The format that is most like an input's and has this many channels. */
static SgFormat format_like(SgFormat format, int channels)
{
    if (channels == channels_of(format) && !(SG_FORMAT_BIT(format) & YUV))
        return format;
    return channels == 1                          ? gray_like(format)
           : channels == 4                        ? SG_FORMAT_RGBA
           : gray_like(format) == SG_FORMAT_GRAY8 ? SG_FORMAT_RGB
                                                  : SG_FORMAT_F32X3;
}

static SgStatus choose_format(SgSetup *setup, const SgScope *scope, const Traits *traits)
{
    const Params *params = setup->params;
    const bool is_list = params->value.count > 1, turns = traits->turning < SG_MAX_PORTS;
    const SgShape *model = turns ? setup->in[traits->turning] : scope->image;
    const int channels = is_list ? params->value.count : turns ? channels_of(model->format) : 1;
    const SgFormat asked = formats[params->format];
    const SgFormat format = asked                          ? asked
                            : traits->is_truth && !is_list ? SG_FORMAT_GRAY8
                                                           : format_like(model->format, channels);
    setup->out[0] = (SgShape){ .format = format,
                               .width = model->width,
                               .height = model->height,
                               .x_density = model->x_density,
                               .y_density = model->y_density,
                               .flags = model->flags & SG_SHAPE_DPI };
    if (is_list && channels != channels_of(format))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "value lists %d channels, but %s has %d; give one value for each",
                            channels, sg_format_name(format), channels_of(format));
    if (channels == 1 || channels_of(format) > 1)
        return SG_OK;
    const char *name = scope->inputs[traits->turning].name;
    setup->error_at = traits->result_at;
    return sg_error_set(
        setup->error, SG_ERROR_GRAPH,
        "%s is %s, so this has a result for each channel, but %s has only one; name "
        "a channel after a point, convert %s to gray8, or set \"format: %s\"",
        name, sg_format_name(model->format), asked ? sg_format_name(asked) : "a mask", name,
        sg_format_name(format_like(model->format, channels)));
}

static SgStatus check_sizes(const SgSetup *setup, const SgScope *scope)
{
    for (int i = 0; i < scope->n_inputs; i++) {
        const SgShape *in = setup->in[i];
        if (SG_FORMAT_BIT(in->format) & SG_ANY_IMAGE &&
            (in->width != scope->image->width || in->height != scope->image->height))
            return sg_error_set(setup->error, SG_ERROR_GRAPH,
                                "%s is %dx%d, but the first image is %dx%d; resize or crop one to "
                                "be like the other",
                                scope->inputs[i].name, in->width, in->height, scope->image->width,
                                scope->image->height);
    }
    return SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    const Params *params = setup->params;
    const int count = params->value.count;
    SgScope scope = sg_scope_of(setup->state, setup->in);
    if (!scope.image && (count > 1 || params->format))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "with no image among its inputs it gives one number, so it takes no "
                            "format and no list of values");
    if (count < 1 || count == 2 || count > MOST_VALUES)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "value needs an expression, or a list of 3 or 4, and has %d", count);
    Traits traits;
    SG_TRY(parse_all(&traits, setup, &scope));
    if (!scope.image) {
        setup->out[0] = (SgShape){ .format = SG_FORMAT_RECORD, .row = &record };
        setup->kept_bytes = scope.has_previous ? sizeof(double) : 0;
        return SG_OK;
    }
    SG_TRY(check_sizes(setup, &scope));
    SG_TRY(choose_format(setup, &scope, &traits));
    /* Only now can the channels of `previous` be checked. */
    scope.previous = &setup->out[0];
    return scope.has_previous ? parse_all(&traits, setup, &scope) : SG_OK;
}

/* Where one expression gives four channels but reads no alpha, the result is opaque. */
static void store(SgFormula *formula, const SgTree *tree, const SgScope *scope, int first, int end)
{
    SgTerm terms[SG_MAX_EXPRESSION_ITEMS] = { 0 };
    for (int channel = first; channel < end; channel++)
        sg_formula_store(formula, 0, channel,
                         channel - first == 3 && !sg_tree_reads_alpha(tree, scope)
                             ? sg_formula_whole(formula, 255)
                             : sg_tree_lower(tree, scope, channel, terms, formula));
}

static SgStatus describe(const SgSetup *setup, SgFormula *formula)
{
    const SgStrings value = ((const Params *)setup->params)->value;
    SgScope scope = sg_scope_of(setup->state, setup->in);
    scope.previous = &setup->out[0];
    SgStatus status = SG_OK;
    for (int i = 0; i < value.count && scope.image && !status; i++) {
        SgTree *tree;
        const char *unused;
        status = sg_tree_parse(&tree, value.items[i], &scope, &unused, setup->error);
        if (!status)
            store(formula, tree, &scope, i,
                  value.count > 1 ? i + 1 : channels_of(setup->out[0].format));
        free(tree);
    }
    return status;
}

static SgStatus prepare(SgPreparation *preparation)
{
    const SgScope scope = sg_scope_of(preparation->state, preparation->in);
    return sg_tree_prepare(preparation, ((const Params *)preparation->params)->value.items[0],
                           &scope);
}

static SgStatus run_rule(const SgJob *job)
{
    double values[SG_MAX_EXPRESSION_ITEMS], *kept = job->kept;
    const double value = sg_tree_evaluate(job->prepared, job, 0, kept ? *kept : 0, values);
    memcpy(job->out[0]->data[0], &value, sizeof(value));
    if (kept)
        *kept = value;
    return SG_OK;
}

static SgAlphaUse alpha_use(const void *opaque)
{
    const SgStrings value = ((const Params *)opaque)->value;
    bool alpha = false, colour = false;
    for (int i = 0; i < value.count; i++) {
        alpha |= sg_text_names_channel(value.items[i], "a");
        colour |= sg_text_names_channel(value.items[i], "rgb");
    }
    return alpha ? SG_ALPHA_READ : colour ? SG_ALPHA_IGNORED : SG_ALPHA_PASSED_ON;
}

static bool reads_when(const void *params)
{
    return sg_texts_name_when(((const Params *)params)->value);
}

static const SgPort inputs[] = {
    { .name = "in",
      .formats = SG_ANY_IMAGE | SG_READABLE,
      .help = "Or up to 16, under names of your own, as in \"in: {raw: photo, white: card}\"" },
};
static const SgPort outputs[] = {
    { .name = "result",
      .formats = (SG_ANY_IMAGE & ~YUV) | FORMAT(RECORD),
      .help = "An image; or, with no image among the inputs, a record with the column value" },
};
static const SgParam params[] = {
    { PARAM("value", STRINGS, value),
      .help = "An expression such as \"in.r - in.g > 40\", or a list with one for each channel" },
    { PARAM("format", CHOICE, format), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = format_names,
      .help = "Of the image; auto is like the first input, or a gray8 mask for a comparison" },
};

const SgNodeType sg_node_expr = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "expr",
    .help = "Works out an expression for each pixel, or once for each frame",
    .flags = SG_NODE_PURE | SG_NODE_QUICK | SG_NODE_OWN_PORTS | SG_NODE_NEEDS_FORMULA,
    .state_size = sizeof(SgNamedInputs),
    .open = open_expr,
    .configure = configure,
    .describe = describe,
    .alpha_use = alpha_use,
    .reads_when = reads_when,
    .prepare = prepare,
    .release = free,
    .run_cpu = run_rule,
};
