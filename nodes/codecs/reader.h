/* Reading an image file. Its content decides the format, whatever its name. */
#ifndef SG_CODECS_READER_H
#define SG_CODECS_READER_H

#include <limits.h>
#include <stdio.h>

#include "nodes/support/nodes.h"

/* What shows through a transparent picture. */
typedef enum SgBackground {
    SG_BACKGROUND_NONE, /* the picture keeps its alpha */
    SG_BACKGROUND_WHITE,
    SG_BACKGROUND_BLACK,
    SG_BACKGROUND_CONTRASTING, /* white behind a dark picture, and black behind a bright one */
} SgBackground;

/* A page is one of a file's pictures, whatever its format calls them. */
typedef struct SgPage {
    const char *path;
    uint64_t place; /* 0 for the first, or an earlier `next_page` */
    int index;      /* from 0, for messages */
    SgBackground background;
    bool as_tensor; /* the file has to be .npy, and each array in it is a page */
    /* A frame of Motion JPEG, which is read in place of the file. It is not written to. */
    void *jpeg;
    size_t jpeg_bytes;
    uint64_t plain_jpeg_bytes; /* as its facts had it, or 0 */
} SgPage;

/* Gives the page's file at its start, or NULL with errno set. */
FILE *sg_page_open(const SgPage *page);

typedef struct SgImageFacts {
    SgShape shape;      /* after turning it upright */
    uint64_t next_page; /* 0 if there is none */
    /* Set with the first page: the file has no more than this, even if its pages form a ring. */
    int most_pages;
    /* Pictures that come with this page and cannot be read, and what they are. */
    int64_t passed_over;
    const char *passed_over_kind;
    /* The page's length if it is a plain JPEG: upright, gray or YCbCr, and whole in one scan of
     * Huffman codes. Otherwise 0. */
    uint64_t plain_jpeg_bytes;
} SgImageFacts;

/* With `into` NULL it reads only the header. Only then are the facts about other pages set, and
 * `next_page` may then be set after an error too. */
SgStatus sg_image_file_read(SgPage page, SgImageFacts *facts, const SgView *into, SgError *error);

typedef enum SgFileKind {
    SG_FILE_KIND_OTHER,
    SG_FILE_KIND_IMAGE,   /* or by its name it is meant to be one */
    SG_FILE_KIND_FOREIGN, /* a picture in a format that no codec here reads */
    SG_FILE_KIND_VIDEO,
    SG_FILE_KIND_PARTIAL, /* an unfinished run's picture, beside the one that it was to replace */
    SG_FILE_KINDS,
} SgFileKind;

SgFileKind sg_file_kind(const char *path);

/* Whether it is a file with something in it that is not an image. */
bool sg_file_may_be_video(const char *path);

/* The rest is for codecs. */

/* Pixels to a unit of length, as in SgShape. */
typedef struct SgDensity {
    float x, y;
    bool per_inch;
} SgDensity;

typedef enum SgAlpha {
    SG_ALPHA_NONE,
    SG_ALPHA_STRAIGHT,
    SG_ALPHA_PREMULTIPLIED,
} SgAlpha;

/* A picture as its file stores it. */
typedef struct SgStored {
    SgFormat format;
    /* Only with a background: each pixel has an alpha sample after those of `format`, which is
     * gray8, gray16 or rgb. */
    SgAlpha alpha;
    int64_t width, height;
    int orientation; /* as in EXIF; 0 is upright too */
    SgDensity density;
} SgStored;

typedef struct SgReader {
    FILE *file; /* at its start */
    uint64_t file_bytes, page;
    SgBackground background;
    SgImageFacts *facts;
    const SgView *into;
    SgError *error;
    SgStored stored;
    SgPlane pixels; /* where the codec puts the rows, as they are stored */
    size_t row_bytes;
} SgReader;

/* Not blocking, so that a pipe with no writer cannot hang the run. */
int sg_open_for_reading(const char *path);

/* Reports the header and checks the limits. SG_OK means that the pixels are wanted, and SG_END that
 * the facts about other pages are. The codec returns an error as it is. */
SgStatus sg_reader_header(SgReader *reader, SgStored stored);

/* Says that the picture ends at `end`. If files were joined, the next page is what follows it, and
 * its place is its offset. Returns SG_END. */
SgStatus sg_reader_ends_at(SgReader *reader, uint64_t end);

/* `kind` completes "passed over 3 ...". */
void sg_reader_pass_over(SgReader *reader, int64_t count, const char *kind);

/* Colour with or without alpha: rgb or rgba, or rgb and alpha if there is a background. */
void sg_stored_set_colour(SgStored *stored, bool has_alpha, SgBackground background);

SgStatus sg_reader_fail(const SgReader *reader, const char *why);

#endif
