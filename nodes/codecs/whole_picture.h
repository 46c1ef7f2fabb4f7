/* Pictures that a node reads for itself when it opens. Each has one plane, whose rows have no
 * padding. The caller frees its data, after a failure too. */
#ifndef SG_CODECS_WHOLE_PICTURE_H
#define SG_CODECS_WHOLE_PICTURE_H

#include "nodes/support/nodes.h"

SgStatus sg_picture_allocate(SgView *picture, SgShape shape, SgError *error);

/* The file's first page, as a source would give it. */
SgStatus sg_picture_read(SgView *picture, const char *path, SgError *error);

/* A frame of one of a source's patterns, at 640x360. */
SgStatus sg_picture_draw(SgView *picture, const char *pattern, int frame, SgError *error);

/* The factor that keeps the top 8 of the bits that it uses. */
float sg_picture_narrowing(const SgView *picture);

#endif
