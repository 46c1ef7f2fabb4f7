/* The inside of the source for recordings. What returns an int returns libav's status. */
#ifndef SG_VIDEO_LIBAV_RECORDING_H
#define SG_VIDEO_LIBAV_RECORDING_H

#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavformat/avformat.h>

#include "nodes/video/libav/libav.h"

#define AV_TRY(call)               \
    do {                           \
        const int status = (call); \
        if (status < 0)            \
            return status;         \
    } while (0)

enum {
    SG_TRACK_AHEAD = 2
};

/* track.c. The packets of a recording's video, with times that start near 0. */
typedef struct SgTrack {
    SgBytes *bytes;
    AVIOContext *input;
    int64_t offset; /* of the next byte for `input` */
    AVFormatContext *format;
    AVStream *stream;

    AVPacket *packet;                /* that was read last */
    AVPacket *ahead[SG_TRACK_AHEAD]; /* and those after it */
    int n_ahead, end_status;
    unsigned n_streams; /* at the start */
    bool has_later_video;
    int64_t shift, next_dts; /* in the stream's time base */
} SgTrack;

/* Reads up to the first key frame, and gives the number of frames before it, which cannot be
 * decoded. Close the track after a failure too. */
int sg_track_open(SgTrack *track, SgBytes *bytes);
int sg_track_read(SgTrack *track);
/* Whether the demuxer has missed a part of the packet after the latest. */
bool sg_track_next_has_hole(const SgTrack *track);
/* Goes to a key frame at or before this time. */
int sg_track_seek(SgTrack *track, GstClockTime time);
GstClockTime sg_track_time(const SgTrack *track, int64_t stamp);
void sg_track_close(SgTrack *track);

/* caps.c. What GStreamer needs to be told. */
/* NULL unless hardware may know the codec. */
GstCaps *sg_caps_of_packets(const SgTrack *track);
bool sg_needs_libavcodec(const SgTrack *track, const GstCaps *caps_of_packets);
GstCaps *sg_caps_of_frame(const SgTrack *track, AVFrame *frame);
/* A value of GST_TAG_IMAGE_ORIENTATION. */
const char *sg_orientation_of(const SgTrack *track);

/* pictures.c. From a decoded frame to one that the run takes. */
typedef struct SgConversion {
    char *description; /* of `filters` */
    AVFilterGraph *filters;
    AVFilterContext *in, *out;
} SgConversion;

bool sg_is_hdr(enum AVColorTransferCharacteristic transfer);
GstVideoFormat sg_video_format_of(enum AVPixelFormat format);
/* Replaces the frame if it has another format, or is HDR. */
int sg_conversion_apply(SgConversion *conversion, AVFrame *frame);
void sg_conversion_clear(SgConversion *conversion);
/* The buffer shares the frame's pixels. NULL if there is no memory. */
GstBuffer *sg_buffer_of_frame(const AVFrame *frame);

#endif
