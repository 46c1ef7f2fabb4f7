/* An image's rows, in a format that a kind of file can hold. */
#ifndef SG_CODECS_PICTURE_H
#define SG_CODECS_PICTURE_H

#include "nodes/support/nodes.h"

typedef struct SgPicture {
    const SgView *view;
    SgFormat format;
    int channels, sample_bytes;
    size_t row_bytes;
    uint8_t *spare; /* room for one row; free it */
} SgPicture;

/* The formats that are a plain array of samples, with any colours in the order RGBA. */
#define SG_ARRAY_FORMATS \
    (FORMAT(GRAY8) | FORMAT(GRAY16) | FORMAT(RGB) | FORMAT(RGBA) | FORMAT(F32) | FORMAT(F32X3))

/* Picks the nearest of `formats`, which has gray8 or rgb and may have gray16, rgba, f32 and f32x3.
 */
SgStatus sg_picture_begin(SgPicture *picture, const SgView *view, uint64_t formats, SgError *error);

/* Returns row `y` in the chosen format. It is valid until the next call. */
const uint8_t *sg_picture_row(const SgPicture *picture, int y);

/* Returns a writable copy of the row, for an encoder that changes its input. */
uint8_t *sg_picture_copy_row(const SgPicture *picture, int y);

#endif
