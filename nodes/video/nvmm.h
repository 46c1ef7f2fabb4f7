/* Frames in NVMM, a Jetson's kind of buffer, which the GPU reads where they are. The work is in a
 * library of its own, nvmm/surfaces.c, which only the build option `nvmm` makes. */
#ifndef SG_VIDEO_NVMM_H
#define SG_VIDEO_NVMM_H

#include "nodes/video/formats.h"

#define SG_NVMM_FEATURE "memory:NVMM"
#define SG_NVMM_CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES(SG_NVMM_FEATURE, "{ NV12, RGBA }")

typedef struct SgNvmmReader {
    SgDevice device;
    void *context;    /* a CUcontext, or NULL for the device's primary one */
    GstObject *owner; /* of that context, or NULL if the context outlasts every buffer */
} SgNvmmReader;

/* Sets the pointers and strides of a view that has its shape. They hold while the buffer does. */
typedef SgStatus SgNvmmFunction(GstBuffer *buffer, const SgNvmmReader *reader, SgView *view,
                                SgError *error);

/* What that library exports. */
SG_API SgNvmmFunction sg_nvmm_find_planes;

bool sg_nvmm_is_available(void);
bool sg_caps_are_nvmm(const GstCaps *caps);

/* The view holds while the buffer does. */
SgStatus sg_nvmm_view(GstBuffer *buffer, const GstVideoInfo *info, const SgNvmmReader *reader,
                      SgView *view, SgError *error);

#endif
