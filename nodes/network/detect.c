#include <stdio.h>

#include "nodes/network/detect_layouts.h"
#include "nodes/network/labels.h"
#include "nodes/network/places.h"

typedef enum Across {
    ACROSS_AUTO,
    ACROSS_YES,
    ACROSS_NO,
} Across;

typedef struct Params {
    SgDetectLayout layout;
    double min_score, overlap;
    int max_boxes;
    const char *labels;
    Across across_classes;
    bool clip, softmax;
    SgDetect args; /* all but its pointers */
} Params;

enum {
    BOXES,
    SCORES,
    CLASSES,
};

enum {
    SOFTMAX = 7 /* among the params */
};

_Static_assert(SG_DETECT_FLAWED == SG_TABLE_MAY_LACK_ROWS, "readers on the GPU count no rows");

static const SgColumn columns[] = {
    { "x", SG_COLUMN_FLOAT, .offset = offsetof(SgDetection, x) },
    { "y", SG_COLUMN_FLOAT, .offset = offsetof(SgDetection, y) },
    { "width", SG_COLUMN_FLOAT, .offset = offsetof(SgDetection, width) },
    { "height", SG_COLUMN_FLOAT, .offset = offsetof(SgDetection, height) },
    { "score", SG_COLUMN_FLOAT, .offset = offsetof(SgDetection, score) },
    { "class", SG_COLUMN_INT32, .offset = offsetof(SgDetection, class_number) },
};
static const SgRowType row = { columns, SG_COUNT(columns), .bytes = sizeof(SgDetection) };

static SgStatus open_detect(SgNode *node, SgError *error)
{
    return sg_labels_open(node, ((const Params *)node->params)->labels, error);
}

static SgStatus settle_softmax(Params *params, const SgSetup *setup)
{
    const SgScores scores = sg_tensor_type(setup->in[BOXES])->scores;
    const bool needs_it = scores == SG_SCORES_FOR_SOFTMAX;
    if (!setup->in[SCORES] || !(needs_it || scores == SG_SCORES_FOR_SIGMOID))
        return SG_OK;
    if (sg_is_given(setup, SOFTMAX) && params->softmax != needs_it)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the model's logits are for a %s; leave softmax to the model",
                            needs_it ? "softmax" : "sigmoid");
    params->softmax = needs_it;
    return SG_OK;
}

static const SgTensorType *type_if_wired(const SgShape *shape)
{
    return shape ? sg_tensor_type(shape) : NULL;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    SgDetect *args = &params->args;
    SG_TRY(sg_refuse_crops(setup));
    SG_TRY(settle_softmax(params, setup));
    const SgDetectorOutput output = { sg_tensor_type(setup->in[BOXES]),
                                      type_if_wired(setup->in[SCORES]),
                                      type_if_wired(setup->in[CLASSES]), setup->in_place[BOXES],
                                      params->softmax };
    SG_TRY(sg_detect_layout_apply(args, &params->layout, &output, setup->error));
    if (params->clip) {
        args->clip_width = (float)output.place->width;
        args->clip_height = (float)output.place->height;
    }
    args->min_score = (float)params->min_score;
    args->overlap = (float)params->overlap;
    if (params->across_classes)
        args->across_classes = params->across_classes == ACROSS_YES;
    args->most_rows = setup->out[0].height = params->max_boxes;
    setup->scratch_bytes = sg_detect_scratch_bytes(args->candidates);
    const SgClasses classes = { args->score_coding == SG_SCORE_AND_CLASS ? 0 : args->classes,
                                args->first_class, output.boxes->labels };
    return sg_labels_attach(setup, &row, classes);
}

static SgStatus run(const SgJob *job)
{
    SgDetect args = ((const Params *)job->params)->args;
    args.boxes.floats.items = job->in[BOXES]->data[0];
    args.scores.floats.items = job->in[job->in[SCORES] ? SCORES : BOXES]->data[0];
    args.class_numbers.floats.items = job->in[job->in[CLASSES] ? CLASSES : BOXES]->data[0];
    args.table = (SgTableCounts *)job->out[0]->data[0];
    if (sg_is_cuda(job))
        return LAUNCH(job, sg_find_boxes_cuda(&args, job->scratch, job->stream));
    SG_PICK(sg_isa_of(job), sg_find_boxes)(&args, job->scratch);
    return SG_OK;
}

static SgStatus check(const void *opaque, const SgView *table, SgError *error)
{
    const Params *params = opaque;
    const SgTableHeader *header = (const SgTableHeader *)table->data[0];
    if (header->found != SG_DETECT_FLAWED)
        return SG_OK;
    const SgCandidate *flawed = (const SgCandidate *)(header + 1);
    char flaw[100];
    if (flawed->class_number == SG_FLAW_BOX)
        snprintf(flaw, sizeof(flaw), "a box of [%.4g, %.4g, %.4g, %.4g]", (double)flawed->left,
                 (double)flawed->top, (double)flawed->right, (double)flawed->bottom);
    else
        snprintf(flaw, sizeof(flaw), "a %s of %.4g",
                 flawed->class_number == SG_FLAW_CLASS ? "class" : "score", (double)flawed->score);
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "the model gives %s, which cannot be in the layout %s; check the model's "
                        "preset, or its layout and input",
                        flaw, sg_detect_layout_names[params->layout]);
}

static const SgPort inputs[] = {
    [BOXES] = { .name = "boxes", .formats = FORMAT(TENSOR), .help = "A detector's output" },
    [SCORES] = { .name = "scores",
                 .formats = FORMAT(TENSOR),
                 .flags = SG_PORT_OPTIONAL,
                 .help = "Its other output, if it gives the scores apart from the boxes" },
    [CLASSES] = { .name = "classes",
                  .formats = FORMAT(TENSOR),
                  .flags = SG_PORT_OPTIONAL,
                  .help = "A third, if it gives one score and one class for each box" },
};
static const SgPort outputs[] = {
    { .name = "boxes",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_OVERFLOW,
      .help = "x, y, width, height, score and class, best first, in the pixels of the image that "
              "the tensor node read",
      .check = check },
};
static const char *const acrosses[] = {
    [ACROSS_AUTO] = "auto", [ACROSS_YES] = "true", [ACROSS_NO] = "false", NULL
};
static const SgParam params[] = {
    { PARAM("layout", CHOICE, layout), .flags = SG_PARAM_FIXED, .initial = "auto",
      .choices = sg_detect_layout_names,
      .help = "How the model lays out its boxes; auto needs its metadata or a preset to say" },
    { PARAM("min-score", FLOAT, min_score), .initial = "0.25", .min = 0, .max = 1,
      .help = "Boxes that score less are left out" },
    { PARAM("overlap", FLOAT, overlap), .initial = "0.45", .min = 0, .max = 1,
      .help = "A box is left out if its intersection over union with a better one is more; rows "
              "and detr need no such step" },
    { PARAM("max-boxes", INT, max_boxes), .initial = "300", .min = 1, .max = 1 << 16,
      .help = "Room in the table; past it, the best are kept and the run says so" },
    { PARAM("labels", STRING, labels), .initial = "",
      .help =
          "A text file with a line for each class; without one, the model's own names are used" },
    { PARAM("across-classes", CHOICE, across_classes), .initial = "auto", .choices = acrosses,
      .help = "Whether a box also hides those of other classes; auto is true only for yolox, as in "
              "each family's own demo" },
    { PARAM("clip", BOOL, clip), .initial = "true",
      .help = "Cuts boxes at the edges of the image" },
    [SOFTMAX] = { PARAM("softmax", BOOL, softmax), .flags = SG_PARAM_FIXED, .initial = "false",
                  .help =
                      "For detr: the logits end with one for no object, as the original DETR's do; "
                      "otherwise each goes through a sigmoid. A preset sets it" },
};

const SgNodeType sg_node_detect = {
    NODE_PORTS,
    NODE_PARAMS,
    NODE_RUNS_ANYWHERE,
    .name = "detect",
    .help = "Turns a detector's output into a table of boxes",
    .flags = NODE_OF_KERNELS,
    .state_size = sizeof(SgLabelFile),
    .open = open_detect,
    .close = sg_labels_close,
    .configure = configure,
};
