/* The file at the end of a writer's pipeline. Unlike filesink, it is an SgOutput: each frame is
 * flushed as it leaves the muxer, an earlier file is safe, and an error has the system's reason. */
#ifndef SG_VIDEO_FILE_SINK_H
#define SG_VIDEO_FILE_SINK_H

#include "nodes/video/encoding.h"

/* The end of the pipeline's description. */
#define SG_FILE_SINK "fakesink name=file-sink signal-handoffs=true enable-last-sample=false"

typedef struct SgFileSinkParams {
    SgNode *node;
    const char *path;
    const SgEncoding *encoding;
    SgOutputParams output;
    bool fill_gaps; /* in a container with one rate, where a frame is late by whole periods */
} SgFileSinkParams;

/* It starts as zeros. While the pipeline plays, it belongs to that one's threads. */
typedef struct SgFileSink {
    SgFileSinkParams params;
    SgOutput *output;
    bool seekable;
    guint64 position, length; /* in bytes */
    GstClockTime next_flush;  /* with SG_OUTPUT_SYNC */
    GstClockTime next_frame;  /* the time at which there is no gap */
    GstBuffer *previous;      /* of a .y4m file */
    SgError error;            /* read it once the pipeline has stopped */
} SgFileSink;

SgStatus sg_file_sink_open(SgFileSink *file, SgFileSinkParams params, GstElement *bin,
                           SgError *error);

/* Stop the pipeline first. Accepts one that was never opened. */
SgStatus sg_file_sink_close(SgFileSink *file, bool keep, SgError *error);

#endif
