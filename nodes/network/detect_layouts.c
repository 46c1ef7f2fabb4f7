#include "nodes/network/detect_layouts.h"

#include <math.h>
#include <stdio.h>

enum {
    /* No box lies this many inputs away, or within this many pixels of the input's corner. */
    MOST_REACH = 8,
    SPECK = 4,
    MOST_QUERIES = 2000, /* of any DETR; only for advice */
};

static const char *const needs[SG_LAYOUT_COUNT] = {
    [SG_LAYOUT_YOLOV5] = "[1, candidates, 5 + classes]",
    [SG_LAYOUT_YOLOV8] = "[1, 4 + classes, candidates]",
    [SG_LAYOUT_YOLOX] = "[1, cells, 5 + classes], with a cell for every 8, 16 and 32 pixels",
    [SG_LAYOUT_ROWS] =
        "[1, candidates, 6], or boxes of [1, candidates, 4] with a score and a class for each",
    [SG_LAYOUT_DETR] = ("[1, candidates, 6 or 4 + classes], or boxes of [1, candidates, 4] and "
                        "scores of [1, candidates, classes]"),
    [SG_LAYOUT_BOXES_SCORES] =
        "boxes of [1, candidates, 4] and scores of [1, candidates, 1 + classes]",
    [SG_LAYOUT_YOLO_NAS] =
        "boxes of [1, candidates, 4] and scores of [1, candidates, classes], or [candidates, 7]",
};

static bool has_floats(const SgTensorType *type)
{
    return type->item == SG_ITEM_F32 || type->item == SG_ITEM_F16;
}

/* A tensor's last two dimensions. It has no rows unless it is of floats and a batch of one. */
typedef struct Matrix {
    int rows, columns;
    bool half;
} Matrix;

static Matrix matrix_of(const SgTensorType *type)
{
    if (!type || type->rank < 2 || !has_floats(type))
        return (Matrix){ 0 };
    for (int i = 0; i < type->rank - 2; i++)
        if (type->dims[i] != 1)
            return (Matrix){ 0 };
    return (Matrix){ (int)type->dims[type->rank - 2], (int)type->dims[type->rank - 1],
                     type->item == SG_ITEM_F16 };
}

static SgCandidateNumbers in_rows(Matrix matrix, int first_column)
{
    return (SgCandidateNumbers){ { .half = matrix.half }, first_column, matrix.columns, 1 };
}

static SgCandidateNumbers in_columns(Matrix matrix, int first_row)
{
    return (SgCandidateNumbers){
        { .half = matrix.half }, first_row * matrix.columns, 1, matrix.columns
    };
}

static bool fills_grids(const SgDetect *args, int64_t cells)
{
    return sg_cells_fill_grids(cells, args->input_width, args->input_height);
}

static void read_score_and_class(SgDetect *args, Matrix matrix, int first_column)
{
    args->boxes = in_rows(matrix, first_column);
    args->scores = in_rows(matrix, first_column + 4);
    args->class_numbers = in_rows(matrix, first_column + 5);
    args->score_coding = SG_SCORE_AND_CLASS;
    args->classes = 1;
}

static bool read_one_tensor(SgDetect *args, SgDetectLayout layout, const SgTensorType *type)
{
    const Matrix matrix = matrix_of(type);
    const int columns = matrix.columns - type->extras;
    args->candidates = matrix.rows;
    args->boxes = in_rows(matrix, 0);
    args->scores = in_rows(matrix, 4);
    args->classes = columns - 4;
    switch (layout) {
    case SG_LAYOUT_YOLOV8:
        args->candidates = matrix.columns;
        args->boxes = in_columns(matrix, 0);
        args->scores = in_columns(matrix, 4);
        args->classes = matrix.rows - 4 - type->extras;
        return !fills_grids(args, matrix.rows) || fills_grids(args, matrix.columns);
    case SG_LAYOUT_YOLOX:
    case SG_LAYOUT_YOLOV5:
        args->scores.first++;
        args->classes--;
        args->score_coding = SG_SCORE_OBJECTNESS;
        return layout == SG_LAYOUT_YOLOX ? fills_grids(args, matrix.rows) : true;
    case SG_LAYOUT_ROWS:
        read_score_and_class(args, matrix, 0);
        return columns == 6;
    case SG_LAYOUT_DETR:
        if (columns == 6 && type->scores != SG_SCORES_PROBABILITIES)
            read_score_and_class(args, matrix, 0);
        return true;
    case SG_LAYOUT_YOLO_NAS:
        read_score_and_class(args, matrix, 1);
        args->names_image = true;
        return columns == 7 && type->rank == 2;
    default:
        return false;
    }
}

static bool read_two_tensors(SgDetect *args, SgDetectLayout layout, const SgDetectorOutput *output)
{
    const Matrix boxes = matrix_of(output->boxes), scores = matrix_of(output->scores);
    args->candidates = boxes.rows;
    args->boxes = in_rows(boxes, 0);
    args->scores = in_rows(scores, 0);
    args->classes = scores.columns;
    args->first_class = layout == SG_LAYOUT_BOXES_SCORES;
    if (layout == SG_LAYOUT_DETR) {
        args->score_coding = output->softmax ? SG_SCORE_SOFTMAX : SG_SCORE_SIGMOID;
        args->classes -= output->softmax;
    }
    return (layout == SG_LAYOUT_DETR || layout == SG_LAYOUT_BOXES_SCORES ||
            layout == SG_LAYOUT_YOLO_NAS) &&
           boxes.columns == 4 && boxes.rows == scores.rows;
}

/* Whether the tensor is a list of so many numbers. */
static bool is_list_of(const SgTensorType *type, int length)
{
    int64_t items = 1, longest = 1;
    for (int i = 0; i < type->rank; i++) {
        items *= type->dims[i];
        longest = type->dims[i] > longest ? type->dims[i] : longest;
    }
    return items == length && longest == length;
}

static bool read_three_tensors(SgDetect *args, SgDetectLayout layout,
                               const SgDetectorOutput *output)
{
    const Matrix boxes = matrix_of(output->boxes);
    const SgTensorType *scores = output->scores, *classes = output->classes;
    if (layout != SG_LAYOUT_ROWS || !scores)
        return false;
    read_score_and_class(args, boxes, 0);
    args->candidates = boxes.rows;
    args->scores = in_rows((Matrix){ boxes.rows, 1, scores->item == SG_ITEM_F16 }, 0);
    args->class_numbers = in_rows((Matrix){ boxes.rows, 1, classes->item == SG_ITEM_F16 }, 0);
    if (classes->item == SG_ITEM_I32 || classes->item == SG_ITEM_I64)
        args->class_bytes = sg_item_info(classes->item)->bytes;
    return boxes.columns == 4 && has_floats(scores) && is_list_of(scores, boxes.rows) &&
           (args->class_bytes || has_floats(classes)) && is_list_of(classes, boxes.rows);
}

static void place_boxes(SgDetect *args, SgDetectLayout layout, const SgDetectorOutput *output)
{
    const SgPlace *place = output->place;
    const bool relative = layout == SG_LAYOUT_DETR || layout == SG_LAYOUT_BOXES_SCORES;
    const int width = relative ? 1 : place->fitted_width,
              height = relative ? 1 : place->fitted_height;
    args->too_far = (float)(MOST_REACH * sg_max(width, height));
    args->too_near = place->width && !relative && layout != SG_LAYOUT_YOLOX ? SPECK : 0;
    if (place->width) {
        args->x = (float)place->from_fitted.x;
        args->y = (float)place->from_fitted.y;
        args->scale_x = (float)(place->from_fitted.scale_x * (relative ? place->fitted_width : 1));
        args->scale_y = (float)(place->from_fitted.scale_y * (relative ? place->fitted_height : 1));
    } else if (layout == SG_LAYOUT_YOLOX) {
        /* With no image, only a square input can be told: it has 21 cells for every 32x32. */
        args->input_width = args->input_height =
            32 * (int)sqrt(matrix_of(output->boxes).rows / 21.0);
    }
}

/* Returns whether the tensors fit the layout. */
static bool read_as(SgDetect *args, SgDetectLayout layout, const SgDetectorOutput *output)
{
    static const SgBoxCoding codings[SG_LAYOUT_COUNT] = { [SG_LAYOUT_YOLOV5] = SG_BOX_CENTRE,
                                                          [SG_LAYOUT_YOLOV8] = SG_BOX_CENTRE,
                                                          [SG_LAYOUT_YOLOX] = SG_BOX_CELL,
                                                          [SG_LAYOUT_DETR] = SG_BOX_CENTRE };
    *args = (SgDetect){ .box_coding = codings[layout],
                        .input_width = output->place->fitted_width,
                        .input_height = output->place->fitted_height,
                        .scale_x = 1,
                        .scale_y = 1,
                        .across_classes = layout == SG_LAYOUT_YOLOX };
    place_boxes(args, layout, output);
    const bool fits = output->classes  ? read_three_tensors(args, layout, output)
                      : output->scores ? read_two_tensors(args, layout, output)
                                       : read_one_tensor(args, layout, output->boxes);
    args->suppresses = layout != SG_LAYOUT_DETR && args->score_coding != SG_SCORE_AND_CLASS;
    return fits && args->candidates && args->classes > args->first_class;
}

typedef struct Text {
    char text[640];
} Text;

static void append(Text *text, const char *separator, const char *more)
{
    const size_t used = strlen(text->text);
    snprintf(text->text + used, sizeof(text->text) - used, "%s%s", separator, more);
}

static Text describe(const SgDetectorOutput *output)
{
    Text given = { "" };
    append(&given, output->scores ? "boxes of " : "", sg_tensor_text(output->boxes).text);
    if (output->scores)
        append(&given, " and scores of ", sg_tensor_text(output->scores).text);
    if (output->classes)
        append(&given, " and classes of ", sg_tensor_text(output->classes).text);
    return given;
}

static bool is_likely(SgDetectLayout layout, const SgDetectorOutput *output)
{
    SgDetect args;
    if (!read_as(&args, layout, output))
        return false;
    return (layout != SG_LAYOUT_DETR || args.candidates <= MOST_QUERIES) &&
           (args.candidates > args.classes || output->scores);
}

static Text advise(const SgDetectorOutput *output)
{
    const unsigned form = output->classes ? SG_IN_THREE : output->scores ? SG_IN_TWO : SG_IN_ONE;
    Text advice = { "" };
    for (int i = 0; i < SG_PRESET_COUNT; i++)
        if (sg_presets[i].forms & form &&
            is_likely(output->classes ? SG_LAYOUT_ROWS : sg_presets[i].layout, output))
            append(&advice,
                   *advice.text ? " or "
                                : "set the infer node's preset to the model's family, if that is ",
                   sg_preset_names[i]);
    const char *separator = "; or else set up the tensor node and set layout, which could be ";
    for (SgDetectLayout layout = SG_LAYOUT_YOLOV5; layout < SG_LAYOUT_COUNT; layout++) {
        if (is_likely(layout, output)) {
            append(&advice, separator, sg_detect_layout_names[layout]);
            separator = " or ";
        }
    }
    return *advice.text ? advice
                        : (Text){ "check the layout, and the outputs that are wired, such as in: "
                                  "{boxes: NODE.OUTPUT, scores: NODE.OUTPUT}" };
}

static SgStatus choose(SgDetectLayout *layout, const SgDetectorOutput *output, SgError *error)
{
    const SgTensorType *type = output->boxes;
    const SgDetectLayout stated = sg_layout_named(type->layout);
    if (*layout && (type->is_assumed || !*type->layout || *layout == stated))
        return SG_OK;
    if (*type->layout && !stated)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the model's task is %s, which detect cannot read; use a model for "
                            "detection, segmentation or pose",
                            type->layout);
    if (*layout)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "layout is %s, but the model's is %s; leave it to the model",
                            sg_detect_layout_names[*layout], type->layout);
    *layout = stated;
    return stated ? SG_OK
                  : sg_error_set(error, SG_ERROR_GRAPH,
                                 "the model gives %s and does not state its layout; %s",
                                 describe(output).text, advise(output).text);
}

SgStatus sg_detect_layout_apply(SgDetect *args, SgDetectLayout *layout,
                                const SgDetectorOutput *output, SgError *error)
{
    SG_TRY(choose(layout, output, error));
    if (read_as(args, *layout, output))
        return SG_OK;
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "layout %s needs f32 or f16 %s, but the model gives %s; %s",
                        sg_detect_layout_names[*layout], needs[*layout], describe(output).text,
                        advise(output).text);
}
