/* A GStreamer source that reads a recording with FFmpeg's libraries, and so gives the track, the
 * frames, the times and the colours that ffmpeg does. Those libraries are large, so it is a library
 * of its own, which the video module loads for a recording. */
#ifndef SG_VIDEO_LIBAV_H
#define SG_VIDEO_LIBAV_H

#include "nodes/video/bytes.h"
#include "nodes/video/formats.h"

typedef struct SgRecordingParams {
    SgBytes *bytes; /* has to last as long as the element runs */
    /* Whether to give a track with these caps as it is, to a decoder that follows. */
    bool (*is_decoded_later)(const GstCaps *caps, const void *opaque);
    bool (*is_never_decoded)(const GstCaps *caps, void *opaque);
    /* Optional. It sees each packet of a kind that has caps, however the track is given. */
    void (*on_packet)(GstCaps *caps, GstBuffer *packet, void *opaque);
    void *opaque;
} SgRecordingParams;

/* Bytes of a kind that it does not know give the error GST_STREAM_ERROR_WRONG_TYPE. */
typedef GstElement *SgRecordingFunction(const SgRecordingParams *params);
SG_API SgRecordingFunction sg_recording_new;

#endif
