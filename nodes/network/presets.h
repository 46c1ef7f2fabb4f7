/* The families of models: the input that each was trained on, and what it gives. */
#ifndef SG_NETWORK_PRESETS_H
#define SG_NETWORK_PRESETS_H

#include <streamgraph/node.h>

#include "kernels/tensor/tensor.h"

typedef enum SgFit {
    SG_FIT_STRETCH,
    SG_FIT_LETTERBOX,
    SG_FIT_CROP,
    SG_FIT_HEIGHT,
} SgFit;

typedef enum SgAlign {
    SG_ALIGN_CENTER,
    SG_ALIGN_TOP_LEFT,
} SgAlign;

/* The params of the tensor node that a model's shape does not show. */
typedef struct SgRecipe {
    SgFit fit;
    SgAlign align;
    int pad;
    SgTensorOrder order;
    double scale;
    SgNumbers mean, std;
} SgRecipe;

typedef enum SgDetectLayout {
    SG_LAYOUT_AUTO,
    SG_LAYOUT_YOLOV5,
    SG_LAYOUT_YOLOV8,
    SG_LAYOUT_YOLOX,
    SG_LAYOUT_ROWS,
    SG_LAYOUT_DETR,
    SG_LAYOUT_BOXES_SCORES,
    SG_LAYOUT_YOLO_NAS,
    SG_LAYOUT_COUNT,
} SgDetectLayout;

typedef enum SgPresetId {
    SG_PRESET_AUTO,
    SG_PRESET_YOLOX,
    SG_PRESET_YOLOV5,
    SG_PRESET_YOLOV8,
    SG_PRESET_YOLOV10,
    SG_PRESET_YOLO_NAS,
    SG_PRESET_RT_DETR,
    SG_PRESET_RF_DETR,
    SG_PRESET_DETR,
    SG_PRESET_IMAGENET,
    SG_PRESET_YOLO_CLS,
    SG_PRESET_PADDLE_TEXT,
    SG_PRESET_PADDLE_REC,
    SG_PRESET_COUNT,
} SgPresetId;

/* How many tensors a detector gives its results in. */
enum {
    SG_IN_ONE = 1 << 1,
    SG_IN_TWO = 1 << 2,
    SG_IN_THREE = 1 << 3, /* boxes, scores and classes, which is always the layout `rows` */
};

typedef struct SgPreset {
    const SgRecipe *recipe; /* presets that take the same input share it */
    int width, height;      /* for a model that takes any size, or 0 */
    SgScores scores;
    SgDetectLayout layout; /* auto unless it is a detector */
    unsigned forms;
} SgPreset;

extern const char *const sg_detect_layout_names[SG_LAYOUT_COUNT + 1];
extern const char *const sg_preset_names[SG_PRESET_COUNT + 1];
extern const SgPreset sg_presets[SG_PRESET_COUNT];

/* Both give auto for NULL, or for any other name. */
SgDetectLayout sg_layout_named(const char *name);
SgPresetId sg_preset_named(const char *name);

#endif
