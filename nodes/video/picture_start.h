/* Whether decoding can start at a picture of H.264 or H.265. Parsers and containers mark more as
 * key frames than it can. A picture is a row of units, and their first few bytes tell. */
#ifndef SG_VIDEO_PICTURE_START_H
#define SG_VIDEO_PICTURE_START_H

#include <gst/gst.h>
#include <stdbool.h>

typedef struct SgUnitFormat {
    bool is_h264, is_h265;
    guint length_bytes; /* before each unit, or 0 for a start code */
} SgUnitFormat;

typedef struct SgPictureStart {
    bool is_whole;         /* its first slice is there */
    bool is_key;           /* the stream says that decoding can start here */
    bool is_closed;        /* no later picture refers to an earlier one */
    bool is_bidirectional; /* it is a B-frame, which may be shown before an earlier packet */
    int refresh_frames;    /* from here until all of the picture is right */
} SgPictureStart;

SgUnitFormat sg_unit_format_of(const GstCaps *caps);
SgPictureStart sg_picture_start_of(GstBuffer *buffer, SgUnitFormat format);

#endif
