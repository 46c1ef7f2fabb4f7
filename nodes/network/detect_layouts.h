/* How each family of detectors lays out its boxes and scores. */
#ifndef SG_NETWORK_DETECT_LAYOUTS_H
#define SG_NETWORK_DETECT_LAYOUTS_H

#include "kernels/detect/detect.h"
#include "nodes/network/presets.h"
#include "nodes/support/nodes.h"

/* What a detector gives. */
typedef struct SgDetectorOutput {
    const SgTensorType *boxes, *scores, *classes; /* the last two may be NULL */
    const SgPlace *place;
    bool softmax;
} SgDetectorOutput;

/* Sets where the kernel finds the candidates, and how it decodes them into the image's pixels. A
 * layout of auto becomes the model's. */
SgStatus sg_detect_layout_apply(SgDetect *args, SgDetectLayout *layout,
                                const SgDetectorOutput *output, SgError *error);

#endif
