/* How each family of detectors lays out its boxes and scores. */
#ifndef SG_NETWORK_DETECT_LAYOUTS_H
#define SG_NETWORK_DETECT_LAYOUTS_H

#include "kernels/detect/detect.h"
#include "nodes/support/nodes.h"

typedef enum SgDetectLayout {
    SG_LAYOUT_AUTO,
    SG_LAYOUT_YOLOV5,
    SG_LAYOUT_YOLOV8,
    SG_LAYOUT_YOLOX,
    SG_LAYOUT_ROWS,
    SG_LAYOUT_DETR,
    SG_LAYOUT_BOXES_SCORES,
    SG_LAYOUT_COUNT,
} SgDetectLayout;

extern const char *const sg_detect_layout_names[SG_LAYOUT_COUNT + 1];

/* What a detector gives. */
typedef struct SgDetectorOutput {
    const SgTensorType *boxes, *scores; /* `scores` is NULL if the first tensor has them too */
    const SgPlace *place;
    bool softmax;
} SgDetectorOutput;

/* Sets where the kernel finds the candidates, and how it decodes them into the image's pixels. */
SgStatus sg_detect_layout_apply(SgDetect *args, SgDetectLayout layout,
                                const SgDetectorOutput *output, SgError *error);

#endif
