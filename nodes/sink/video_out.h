/* A sink's video. Each file, or the GStreamer description, gets a writer from the video module. */
#ifndef SG_SINK_VIDEO_OUT_H
#define SG_SINK_VIDEO_OUT_H

#include "nodes/sink/series.h"
#include "nodes/support/module.h"

/* It starts as zeros. */
typedef struct SgVideoOut {
    SgSeries *series;
    SgInnerNode writer;
    char path[PATH_MAX]; /* of the current file */
    int width, height;
    int64_t held_back;
    int64_t left_out; /* frames that its one rate had no room for */
} SgVideoOut;

/* `series` and `gst` have to last. No file is touched until the first frame. */
SgStatus sg_video_out_open(SgVideoOut *video, SgSeries *series, const char *gst, SgError *error);
SgStatus sg_video_out_write(SgVideoOut *video, const SgJob *job);
/* The next frame starts another. */
SgStatus sg_video_out_end_clip(SgVideoOut *video, SgError *error);
/* Accepts one that was never opened. */
SgStatus sg_video_out_close(SgVideoOut *video, bool run_failed, SgError *error);

#endif
