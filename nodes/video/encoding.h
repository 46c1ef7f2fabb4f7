/* Which encoder and muxer make a kind of video file on this machine. */
#ifndef SG_VIDEO_ENCODING_H
#define SG_VIDEO_ENCODING_H

#include "nodes/video/video.h"

typedef enum SgContainerKind {
    SG_CONTAINER_TIMED, /* each frame has a time of its own */
    SG_CONTAINER_AVI,   /* these two have one rate */
    SG_CONTAINER_Y4M,
} SgContainerKind;

typedef struct SgContainer {
    const char *extension, *muxer;
    SgContainerKind kind;
} SgContainer;

typedef struct SgEncoding {
    const SgContainer *container;
    const struct SgEncoder *encoder;
    GstVideoInfo stored; /* the frames as the file holds them */
} SgEncoding;

/* Fails if the path is no kind of video. */
SgStatus sg_encoding_init(SgEncoding *encoding, const char *path, SgError *error);
SgStatus sg_encoding_check_installed(const SgEncoding *encoding, const char *path, SgError *error);

/* The elements that take packets of these caps, for gst_parse_launch(). Free it. */
char *sg_encoding_describe_muxer(const SgEncoding *encoding, const GstCaps *caps);

/* Picks the best encoder that works for frames like `first`, and fills in `stored`. */
SgStatus sg_encoding_choose(SgEncoding *encoding, const GstVideoInfo *first, const char *path,
                            SgError *error);

/* Some encoders take only even sizes, and then a frame of an odd size is padded. */
bool sg_encoding_holds_size(const SgEncoding *encoding, int width, int height);

/* The elements from videoconvert's output to the muxer, for gst_parse_launch(). Free it. */
char *sg_encoding_describe(const SgEncoding *encoding);

/* Call it on the pipeline that was made of those, before it plays. */
void sg_encoding_prepare(const SgEncoding *encoding, GstElement *bin);

#endif
