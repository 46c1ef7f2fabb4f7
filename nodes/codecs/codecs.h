/* The file formats. A writer leaves failures of the stream itself to its caller's ferror(). */
#ifndef SG_CODECS_CODECS_H
#define SG_CODECS_CODECS_H

#include "nodes/codecs/reader.h"

typedef SgStatus SgWriteFunction(FILE *file, const SgView *value, SgError *error);

SgReadFunction sg_png_read, sg_jpeg_read, sg_tiff_read, sg_bmp_read, sg_webp_read, sg_pnm_read,
    sg_npy_read, sg_npy_read_tensor;
SgWriteFunction sg_png_write, sg_jpeg_write, sg_tiff_write, sg_pgm_write, sg_ppm_write,
    sg_npy_write;

/* One bit a pixel, from a gray8 image that has only 0 and 255. */
SgWriteFunction sg_png_write_bilevel, sg_tiff_write_bilevel;

/* Leaves out the points that are all zeros. `normals` and `colors` may be NULL. */
void sg_ply_write(FILE *file, const SgView *points, const SgView *normals, const SgView *colors);

#endif
