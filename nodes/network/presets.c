#include "nodes/network/presets.h"

const char *const sg_detect_layout_names[SG_LAYOUT_COUNT + 1] = {
    [SG_LAYOUT_AUTO] = "auto",
    [SG_LAYOUT_YOLOV5] = "yolov5",
    [SG_LAYOUT_YOLOV8] = "yolov8",
    [SG_LAYOUT_YOLOX] = "yolox",
    [SG_LAYOUT_ROWS] = "rows",
    [SG_LAYOUT_DETR] = "detr",
    [SG_LAYOUT_BOXES_SCORES] = "boxes-scores",
    [SG_LAYOUT_YOLO_NAS] = "yolo-nas",
};

const char *const sg_preset_names[SG_PRESET_COUNT + 1] = {
    [SG_PRESET_AUTO] = "auto",
    [SG_PRESET_YOLOX] = "yolox",
    [SG_PRESET_YOLOV5] = "yolov5",
    [SG_PRESET_YOLOV8] = "yolov8",
    [SG_PRESET_YOLOV10] = "yolov10",
    [SG_PRESET_YOLO_NAS] = "yolo-nas",
    [SG_PRESET_RT_DETR] = "rt-detr",
    [SG_PRESET_RF_DETR] = "rf-detr",
    [SG_PRESET_DETR] = "detr",
    [SG_PRESET_IMAGENET] = "imagenet",
    [SG_PRESET_YOLO_CLS] = "yolo-cls",
    [SG_PRESET_PADDLE_TEXT] = "paddle-text",
    [SG_PRESET_PADDLE_REC] = "paddle-rec",
};

static const double zero = 0, one = 1, middle = 127.5;
static const double imagenet_mean[] = { 123.675, 116.28, 103.53 },
                    imagenet_std[] = { 58.395, 57.12, 57.375 };

#define TIMES(factor) .scale = (factor), .mean = { &zero, 1, 0 }, .std = { &one, 1, 0 }
#define AS_IMAGENET .scale = 1, .mean = { imagenet_mean, 3, 0 }, .std = { imagenet_std, 3, 0 }
#define AS_PADDLE \
    .order = SG_TENSOR_BGR, .scale = 1, .mean = { &middle, 1, 0 }, .std = { &middle, 1, 0 }

static const SgRecipe yolox = { SG_FIT_LETTERBOX, SG_ALIGN_TOP_LEFT, 114, SG_TENSOR_BGR, TIMES(1) };
static const SgRecipe yolo = { SG_FIT_LETTERBOX, .pad = 114, TIMES(1.0 / 255) };
static const SgRecipe rt_detr = { SG_FIT_STRETCH, TIMES(1.0 / 255) };
static const SgRecipe detr = { SG_FIT_STRETCH, AS_IMAGENET };
static const SgRecipe imagenet = { SG_FIT_CROP, AS_IMAGENET };
static const SgRecipe yolo_cls = { SG_FIT_CROP, TIMES(1.0 / 255) };
static const SgRecipe paddle = { SG_FIT_STRETCH, AS_PADDLE };
static const SgRecipe paddle_line = { SG_FIT_HEIGHT, SG_ALIGN_TOP_LEFT, 128, AS_PADDLE };

/* clang-format off */
const SgPreset sg_presets[SG_PRESET_COUNT] = {
    [SG_PRESET_YOLOX] =    { &yolox,   640, 640, SG_SCORES_UNKNOWN, SG_LAYOUT_YOLOX,  SG_IN_ONE },
    [SG_PRESET_YOLOV5] =   { &yolo,    640, 640, SG_SCORES_UNKNOWN, SG_LAYOUT_YOLOV5, SG_IN_ONE },
    [SG_PRESET_YOLOV8] =   { &yolo,    640, 640, SG_SCORES_UNKNOWN, SG_LAYOUT_YOLOV8, SG_IN_ONE },
    [SG_PRESET_YOLOV10] =  { &yolo,    640, 640, SG_SCORES_UNKNOWN, SG_LAYOUT_ROWS,   SG_IN_ONE },
    [SG_PRESET_YOLO_NAS] = { &yolo,    640, 640, SG_SCORES_UNKNOWN, SG_LAYOUT_YOLO_NAS,
                             SG_IN_ONE | SG_IN_TWO | SG_IN_THREE },
    [SG_PRESET_RT_DETR] =  { &rt_detr, 640, 640, SG_SCORES_FOR_SIGMOID, SG_LAYOUT_DETR,
                             SG_IN_ONE | SG_IN_TWO | SG_IN_THREE },
    [SG_PRESET_RF_DETR] =  { &detr, 0, 0, SG_SCORES_FOR_SIGMOID, SG_LAYOUT_DETR, SG_IN_TWO },
    [SG_PRESET_DETR] =     { &detr, 0, 0, SG_SCORES_FOR_SOFTMAX, SG_LAYOUT_DETR, SG_IN_TWO },
    [SG_PRESET_IMAGENET] =    { &imagenet, 224, 224, .scores = SG_SCORES_FOR_SOFTMAX },
    [SG_PRESET_YOLO_CLS] =    { &yolo_cls, 224, 224, .scores = SG_SCORES_PROBABILITIES },
    [SG_PRESET_PADDLE_TEXT] = { &paddle,   960, 544, .scores = SG_SCORES_PROBABILITIES },
    [SG_PRESET_PADDLE_REC] =  { &paddle_line, 0, 48, .scores = SG_SCORES_PROBABILITIES },
};
/* clang-format on */

static int index_of(const char *const *names, const char *name)
{
    for (int i = 0; name && names[i]; i++)
        if (!strcmp(name, names[i]))
            return i;
    return 0;
}

SgDetectLayout sg_layout_named(const char *name)
{
    return (SgDetectLayout)index_of(sg_detect_layout_names, name);
}

SgPresetId sg_preset_named(const char *name)
{
    return (SgPresetId)index_of(sg_preset_names, name);
}
