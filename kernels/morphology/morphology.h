/* The least or the greatest of each channel within a square. As in OpenCV, what lies outside the
 * image does not count, and a square of even size reaches further up and to the left. */
#ifndef SG_KERNELS_MORPHOLOGY_H
#define SG_KERNELS_MORPHOLOGY_H

#include "kernels/border.h"

enum {
    SG_MORPHOLOGY_MAX_SIZE = 255
};

typedef struct SgMorphology {
    SgPlane image, result;
    int pixel_bytes;
    int size; /* 2 or more */
    bool dilate;
    SgSample sample; /* 8 or 16 bits */
} SgMorphology;

/* A row with its borders, and room for a last vector. */
static inline size_t sg_morphology_line_bytes(int width, int pixel_bytes, int size)
{
    return sg_whole_lines((size_t)(width + size) * (size_t)pixel_bytes) + 64;
}

static inline size_t sg_morphology_scratch_bytes(int width, int pixel_bytes, int size)
{
    return (size_t)(size + 4) * sg_morphology_line_bytes(width, pixel_bytes, size);
}

SG_VERSIONS(SgRowKernel, sg_morphology_rows);
SG_KERNEL int sg_morphology_cuda(const SgMorphology *args, void *stream);

#endif
