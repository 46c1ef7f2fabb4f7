/* A codec is one kind of file. Each is a table in a file of its own, and a line of
 * nodes/meson.build. One that the build leaves out keeps its table, less the functions. */
#ifndef SG_CODECS_CODECS_H
#define SG_CODECS_CODECS_H

#include <string.h>

#include "nodes/codecs/reader.h"

enum {
    SG_SIGNATURE_BYTES = 20
};

/* Whether a file's first bytes have this text at this offset. */
#define SG_HAS(start, at, text) (!memcmp((start) + (at), text, sizeof(text) - 1))

typedef SgStatus SgReadFunction(SgReader *reader);
/* It leaves failures of the stream itself to its caller's ferror(). */
typedef SgStatus SgWriteFunction(FILE *file, const SgView *value, SgError *error);

typedef struct SgCodec {
    const char *title;
    const char *extensions[3]; /* in lower case with their dots, ending with NULL */

    /* NULL unless it holds pictures to read. `start` is padded with zeros, and ends with one. */
    bool (*is_start)(const char start[SG_SIGNATURE_BYTES]);
    SgReadFunction *read;
    SgReadFunction *read_tensor; /* optional */

    uint64_t formats; /* that it writes, with one of the next three */
    bool keeps_alpha;
    SgWriteFunction *write;
    const struct SgRecordFormat *records;
    /* Leaves out the points that are all zeros. `normals` and `colors` may be NULL. */
    void (*write_cloud)(FILE *file, const SgView *points, const SgView *normals,
                        const SgView *colors);
    SgWriteFunction *write_bilevel; /* optional; from a gray8 image that has only 0 and 255 */
} SgCodec;

extern const SgCodec *const sg_codecs[]; /* ends with NULL */

/* These give NULL if there is none. The second is for the picture that starts at `offset`. */
const SgCodec *sg_codec_named(const char *path);
const SgCodec *sg_codec_at(int descriptor, uint64_t offset);

/* `extensions` is as in SgCodec. */
bool sg_has_extension(const char *path, const char *const *extensions);

SgStatus sg_codec_left_out(const SgCodec *codec, SgError *error);

/* What is in another file than its codec's table. */
SgReadFunction sg_npy_read_tensor;
SgWriteFunction sg_npy_write, sg_jpeg_write, sg_png_write, sg_png_write_bilevel, sg_tiff_write,
    sg_tiff_write_bilevel;

/* A long comment takes several segments. */
SgStatus sg_jpeg_write_with_comment(FILE *file, const SgView *value, const char *comment,
                                    size_t length, SgError *error);

#endif
