/* libtiff on a stdio stream, with its complaints kept for the caller. */
#ifndef SG_CODECS_TIFF_STREAM_H
#define SG_CODECS_TIFF_STREAM_H

#include <stdio.h>
#include <tiffio.h>

#include "nodes/support/nodes.h"

typedef struct SgTiff {
    TIFF *tiff;
    FILE *file;
    uint64_t page; /* the offset of the directory to open, or 0 for the first */
    bool big_endian;
    int offset_bytes;
    char complaint[256]; /* libtiff's first message */
    bool cut_short; /* a read has met the file's end, which libtiff may take for the last page's */
    struct SgTiff *outer; /* the one that this thread had open before */
} SgTiff;

/* TIFFClose() leaves the stream open. Call it on the same thread, and for the latest first. */
SgStatus sg_tiff_open(SgTiff *tiff, FILE *file, uint64_t page, const char *mode, SgError *error);
SgStatus sg_tiff_fail(const SgTiff *tiff, SgError *error);

#endif
