/* Reads a camera's calibration from the YAML that OpenCV or ROS writes. */
#ifndef SG_CODECS_CALIBRATION_H
#define SG_CODECS_CALIBRATION_H

#include "kernels/warp/lens.h"
#include "nodes/support/nodes.h"

typedef enum SgLensModel {
    SG_LENS_UNSTATED,
    SG_LENS_PINHOLE,
    SG_LENS_FISHEYE,
} SgLensModel;

typedef struct SgCalibration {
    SgLensModel model;
    int width, height; /* of the images that it was made from, or 0 */
    SgHomography camera;
    int n_terms;
    double terms[SG_LENS_TERMS];
    /* The rectified view. If the file has none, these are the identity and `camera`. */
    SgHomography rotation, projection;
} SgCalibration;

SgStatus sg_calibration_read(SgCalibration *calibration, const char *path, SgError *error);

#endif
