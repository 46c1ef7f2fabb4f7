/* What the video module offers to the source's video feed and the sink's video writers. This is
 * the one header here that needs no GStreamer. */
#ifndef SG_VIDEO_MODULE_H
#define SG_VIDEO_MODULE_H

#include <limits.h>

#include "nodes/support/module.h"
#include "nodes/support/sink_frame.h"

/* The values of a source's `decoder`. */
typedef enum SgDecoder {
    SG_DECODER_AUTO, /* where the frames are read next */
    SG_DECODER_CPU,
    SG_DECODER_GPU,
} SgDecoder;

typedef enum SgOrigin {
    SG_ORIGIN_FILE,
    SG_ORIGIN_URL,
    SG_ORIGIN_CAMERA, /* a device of video4linux */
    SG_ORIGIN_DESCRIPTION,
} SgOrigin;

/* Whether frames come at their own pace. Of a URL, only the server's answer tells. */
typedef enum SgLiveness {
    SG_LIVENESS_UNKNOWN,
    SG_LIVENESS_LIVE,
    SG_LIVENESS_STORED,
} SgLiveness;

typedef struct SgVideoReaderParams {
    SgOrigin origin;
    const char *path, *gst; /* one of them is "" */
    const char *certificate;
    bool is_named_recording; /* a URL's name ends in a video file's extension */
    bool drop; /* keeps only the newest frame that has not been taken, unless it is a recording */
    /* A frame of Motion JPEG is not decoded: its arrival has no view, and the cookie holds the
     * address and the number of its bytes. */
    bool give_jpeg;
    SgDecoder decoder;
    double start;     /* seconds to leave out */
    double timeout;   /* as the source's */
    bool only_stream; /* is read, so a picture that can be recorded is not decoded */
} SgVideoReaderParams;

typedef struct SgVideoWriterParams {
    const char *path, *gst; /* one of them is "" */
    double fps;             /* as the sink's */
    SgOutputParams output;  /* for a file that grows */
    bool copies;            /* it gets packets, and not frames */
} SgVideoWriterParams;

/* How a recorder names its files. It calls these from one thread at a time, with a key frame. */
typedef struct SgVideoFiles {
    bool (*is_due)(void *opaque, const SgSinkFrame *frame);
    /* With `goes_on`, the file takes over from another with no pause. */
    SgStatus (*begin)(void *opaque, const SgSinkFrame *frame, bool goes_on, char path[PATH_MAX],
                      SgOutputParams *output, SgError *error);
    void *opaque;
} SgVideoFiles;

typedef struct SgRecorderParams {
    SgVideoFiles files;
    double before, after; /* as the sink's */
    bool has_condition;
    bool makes_clips; /* a file ends with its event */
} SgRecorderParams;

typedef struct SgVideoReader SgVideoReader;
typedef struct SgVideoWriter SgVideoWriter;
typedef struct SgRecorder SgRecorder; /* writes a source's stream into files, as it came */

/* Opening leaves NULL after a failure, and keeps the params' text. Closing accepts NULL, and clears
 * the pointer. */
typedef struct SgVideoModule {
    SgStatus (*open_reader)(SgVideoReader **reader, SgNode *source, SgVideoReaderParams params,
                            SgError *error);
    /* While it is unknown, read() gives no frame, and has to be called to find out. */
    SgLiveness (*liveness)(const SgVideoReader *reader);
    /* As a source's next(). SG_SKIP says that a file is damaged and that more of it can be read,
     * and SG_ERROR_NODE, here or from opening, that the error would come again on another try. */
    SgStatus (*read)(SgVideoReader *reader, SgArrival *arrival, SgError *error);
    void (*close_reader)(SgVideoReader **reader);

    /* No file is touched until the first frame. */
    SgStatus (*open_writer)(SgVideoWriter **writer, SgNode *sink, SgVideoWriterParams params,
                            SgError *error);
    SgStatus (*write)(SgVideoWriter *writer, const SgSinkFrame *frame, SgError *error);
    SgStatus (*close_writer)(SgVideoWriter **writer, bool keep, SgError *error);

    /* For a sink whose stream has its `shared`. No file is touched until the first frame. */
    SgRecorder *(*open_recorder)(SgNode *sink, SgRecorderParams params);
    /* For every frame, whose value is the stream. */
    SgStatus (*record)(SgRecorder *recorder, const SgSinkFrame *frame, SgError *error);
    SgStatus (*lull_recorder)(SgRecorder *recorder, bool stalled, SgError *error);
    /* Ends its file, and forgets the packets so far. It has to come before freeing. */
    SgStatus (*finish_recording)(SgRecorder *recorder, bool keep, SgError *error);
    void (*free_recorder)(SgRecorder *recorder);
} SgVideoModule;

extern SgModule sg_module_video;

#endif
