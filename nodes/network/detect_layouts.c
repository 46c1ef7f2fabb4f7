#include "nodes/network/detect_layouts.h"

#include <math.h>
#include <stdio.h>

const char *const sg_detect_layout_names[SG_LAYOUT_COUNT + 1] = {
    [SG_LAYOUT_AUTO] = "auto",
    [SG_LAYOUT_YOLOV5] = "yolov5",
    [SG_LAYOUT_YOLOV8] = "yolov8",
    [SG_LAYOUT_YOLOX] = "yolox",
    [SG_LAYOUT_ROWS] = "rows",
    [SG_LAYOUT_DETR] = "detr",
    [SG_LAYOUT_BOXES_SCORES] = "boxes-scores",
};

static const char *const needs[SG_LAYOUT_COUNT] = {
    [SG_LAYOUT_YOLOV5] = "[1, candidates, 5 + classes]",
    [SG_LAYOUT_YOLOV8] = "[1, 4 + classes, candidates]",
    [SG_LAYOUT_YOLOX] = "[1, cells, 5 + classes], with a cell for every 8, 16 and 32 pixels",
    [SG_LAYOUT_ROWS] = "[1, candidates, 6]",
    [SG_LAYOUT_DETR] = ("[1, candidates, 6 or 4 + classes], or boxes of [1, candidates, 4] and "
                        "scores of [1, candidates, classes]"),
    [SG_LAYOUT_BOXES_SCORES] =
        "boxes of [1, candidates, 4] and scores of [1, candidates, 1 + classes]",
};

/* A tensor's last two dimensions. It has no rows unless it is of floats and a batch of one. */
typedef struct Matrix {
    int rows, columns;
    bool half;
} Matrix;

static Matrix matrix_of(const SgTensorType *type)
{
    if (!type || type->rank < 2 || (type->item != SG_ITEM_F32 && type->item != SG_ITEM_F16))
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

/* The cells of the first few of YOLO's grids. */
static int64_t count_cells(const SgDetect *args, int grids)
{
    int64_t cells = 0;
    for (int cell = SG_FINEST_CELL; grids--; cell *= 2)
        cells += (int64_t)sg_div_up(args->input_width, cell) * sg_div_up(args->input_height, cell);
    return cells;
}

static bool fills_grids(const SgDetect *args, int64_t cells)
{
    return cells == count_cells(args, 3) || cells == count_cells(args, 4);
}

static bool read_one_tensor(SgDetect *args, SgDetectLayout layout, Matrix matrix)
{
    args->candidates = matrix.rows;
    args->boxes = in_rows(matrix, 0);
    args->scores = in_rows(matrix, 4);
    args->classes = matrix.columns - 4;
    args->box_coding = SG_BOX_CENTRE;
    switch (layout) {
    case SG_LAYOUT_YOLOV8:
        args->candidates = matrix.columns;
        args->boxes = in_columns(matrix, 0);
        args->scores = in_columns(matrix, 4);
        args->classes = matrix.rows - 4;
        return !fills_grids(args, matrix.rows) || fills_grids(args, matrix.columns);
    case SG_LAYOUT_YOLOX:
    case SG_LAYOUT_YOLOV5:
        args->scores.first++;
        args->classes--;
        args->score_coding = SG_SCORE_OBJECTNESS;
        args->box_coding = layout == SG_LAYOUT_YOLOX ? SG_BOX_CELL : SG_BOX_CENTRE;
        return layout == SG_LAYOUT_YOLOX ? fills_grids(args, matrix.rows) : true;
    case SG_LAYOUT_ROWS:
    case SG_LAYOUT_DETR:
        args->box_coding = layout == SG_LAYOUT_ROWS ? SG_BOX_CORNERS : SG_BOX_CENTRE;
        if (matrix.columns != 6)
            return layout == SG_LAYOUT_DETR;
        args->score_coding = SG_SCORE_AND_CLASS;
        args->classes = 1;
        return true;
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
    if (layout == SG_LAYOUT_DETR) {
        args->box_coding = SG_BOX_CENTRE;
        args->score_coding = output->softmax ? SG_SCORE_SOFTMAX : SG_SCORE_SIGMOID;
        args->classes -= output->softmax;
    } else {
        args->box_coding = SG_BOX_CORNERS;
        args->first_class = 1;
    }
    return (layout == SG_LAYOUT_DETR || layout == SG_LAYOUT_BOXES_SCORES) && boxes.columns == 4 &&
           boxes.rows == scores.rows;
}

/* Returns whether the tensors fit the layout. */
static bool read_as(SgDetect *args, SgDetectLayout layout, const SgDetectorOutput *output)
{
    const SgPlace *place = output->place;
    const Matrix first = matrix_of(output->boxes);
    *args = (SgDetect){ .input_width = place->fitted_width,
                        .input_height = place->fitted_height,
                        .scale_x = 1,
                        .scale_y = 1,
                        .suppresses = layout != SG_LAYOUT_ROWS && layout != SG_LAYOUT_DETR,
                        .across_classes = layout == SG_LAYOUT_YOLOX };
    if (place->width) {
        const bool relative = layout == SG_LAYOUT_DETR || layout == SG_LAYOUT_BOXES_SCORES;
        args->x = (float)place->from_fitted.x;
        args->y = (float)place->from_fitted.y;
        args->scale_x = (float)(place->from_fitted.scale_x * (relative ? place->fitted_width : 1));
        args->scale_y = (float)(place->from_fitted.scale_y * (relative ? place->fitted_height : 1));
    } else if (layout == SG_LAYOUT_YOLOX) {
        /* With no image, only a square input can be told: it has 21 cells for every 32x32. */
        args->input_width = args->input_height = 32 * (int)sqrt(first.rows / 21.0);
    }
    const bool fits = output->scores ? read_two_tensors(args, layout, output)
                                     : read_one_tensor(args, layout, first);
    return fits && args->candidates && args->classes > args->first_class;
}

typedef struct Text {
    char text[512];
} Text;

static Text describe(const SgDetectorOutput *output)
{
    Text given;
    const int used =
        snprintf(given.text, sizeof(given.text), "%s%s", output->scores ? "boxes of " : "",
                 sg_tensor_text(output->boxes).text);
    if (output->scores)
        snprintf(given.text + used, sizeof(given.text) - (size_t)used, " and scores of %s",
                 sg_tensor_text(output->scores).text);
    return given;
}

static Text advise(const SgDetectorOutput *output)
{
    Text advice = { "" };
    for (SgDetectLayout layout = SG_LAYOUT_YOLOV5; layout < SG_LAYOUT_COUNT; layout++) {
        SgDetect args;
        const size_t used = strlen(advice.text);
        if (read_as(&args, layout, output) && (args.candidates > args.classes || output->scores))
            snprintf(advice.text + used, sizeof(advice.text) - used, "%s%s",
                     used ? " or " : "set layout to the model's own, which could be ",
                     sg_detect_layout_names[layout]);
    }
    return *advice.text ? advice
                        : (Text){ "check the layout, and the outputs that are wired, such as in: "
                                  "{boxes: NODE.OUTPUT, scores: NODE.OUTPUT}" };
}

SgStatus sg_detect_layout_apply(SgDetect *args, SgDetectLayout layout,
                                const SgDetectorOutput *output, SgError *error)
{
    for (SgDetectLayout stated = SG_LAYOUT_YOLOV5; !layout && stated < SG_LAYOUT_COUNT; stated++)
        if (!strcmp(output->boxes->layout, sg_detect_layout_names[stated]))
            layout = stated;
    if (!layout)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "the model gives %s and does not state its layout; %s",
                            describe(output).text, advise(output).text);
    if (read_as(args, layout, output))
        return SG_OK;
    return sg_error_set(
        error, SG_ERROR_GRAPH, "layout %s needs f32 or f16 %s, but the model gives %s; %s",
        sg_detect_layout_names[layout], needs[layout], describe(output).text, advise(output).text);
}
