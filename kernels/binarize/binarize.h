/* 255 where a pixel is above the level and 0 elsewhere, or the reverse. */
#ifndef SG_KERNELS_BINARIZE_H
#define SG_KERNELS_BINARIZE_H

#include "kernels/level/level.h"

typedef struct SgBinarize {
    SgPlane image, mask;
    int32_t level; /* any value: below 0 every pixel is above it */
    bool invert;
    bool empty_is_white;
    SgSample sample; /* 8 or 16 bits */
} SgBinarize;

SG_INLINE int32_t sg_empty_level(SgSample sample)
{
    return sample == SG_SAMPLE_U16 ? SG_LEVEL16_EMPTY : SG_LEVEL_EMPTY;
}

/* The args for a level that threshold gave, which may say that the scene is empty. */
SG_INLINE SgBinarize sg_binarize_at(SgBinarize args, int32_t level)
{
    args.level = level;
    args.invert = level == sg_empty_level(args.sample) ? args.empty_is_white : args.invert;
    return args;
}

SG_VERSIONS(SgRowKernel, sg_binarize_rows);
SG_VERSIONS(SgRowKernel, sg_binarize16_rows);

/* For both sizes of sample. `device_level`, unless NULL, takes the place of args->level. */
SG_KERNEL int sg_binarize_cuda(const SgBinarize *args, const int32_t *device_level, void *stream);

#endif
