/* The inside of the video module: a reader, a writer, the GStreamer pipeline that each runs, and a
 * recorder. */
#ifndef SG_VIDEO_VIDEO_H
#define SG_VIDEO_VIDEO_H

#include <gst/app/app.h>

#include "nodes/video/formats.h"
#include "nodes/video/module.h"

/* See SgVideoModule. */
SgStatus sg_video_reader_open(SgVideoReader **reader, SgNode *source, SgVideoReaderParams params,
                              SgError *error);
SgLiveness sg_video_reader_liveness(const SgVideoReader *reader);
SgStatus sg_video_reader_read(SgVideoReader *reader, SgArrival *arrival, SgError *error);
void sg_video_reader_close(SgVideoReader **reader);
SgStatus sg_video_writer_open(SgVideoWriter **writer, SgNode *sink, SgVideoWriterParams params,
                              SgError *error);
SgStatus sg_video_writer_write(SgVideoWriter *writer, const SgSinkFrame *frame, SgError *error);
SgStatus sg_video_writer_close(SgVideoWriter **writer, bool keep, SgError *error);
SgRecorder *sg_recorder_open(SgNode *sink, SgRecorderParams params);
SgStatus sg_recorder_write(SgRecorder *recorder, const SgSinkFrame *frame, SgError *error);
SgStatus sg_recorder_lull(SgRecorder *recorder, bool stalled, SgError *error);
SgStatus sg_recorder_finish(SgRecorder *recorder, bool keep, SgError *error);
void sg_recorder_free(SgRecorder *recorder);

/* For a writer that `copies`. It takes over the buffer. The first caps hold for the whole file. */
SgStatus sg_video_writer_copy(SgVideoWriter *writer, const GstCaps *caps, GstBuffer *buffer,
                              SgError *error);

typedef struct SgPipeline {
    GstElement *bin;
    char *label; /* the file or the description, for messages */
    bool ended, failed;
} SgPipeline;

/* Builds the pipeline that `text` describes. `description` is the part of it that the user wrote,
 * or "" to set `path` on the element named "file", which spares quoting it. Clear the pipeline
 * after a failure too. */
SgStatus sg_pipeline_parse(SgPipeline *pipeline, const char *text, const char *path,
                           const char *description, SgError *error);
/* Tells the run of the files that the elements of a description name. */
SgStatus sg_pipeline_claim_files(const SgPipeline *pipeline, SgNode *node, SgError *error);
/* Gives the label, and then GStreamer's own words, which may repeat a secret that the label has. */
SgStatus sg_pipeline_fail(const SgPipeline *pipeline, SgStatus status, const char *words,
                          SgError *error);
SgStatus sg_pipeline_play(SgPipeline *pipeline, SgError *error);
/* Reads the bus, waiting up to `timeout` for the first message. */
SgStatus sg_pipeline_check(SgPipeline *pipeline, GstClockTime timeout, SgError *error);
void sg_pipeline_clear(SgPipeline *pipeline);

SgStatus sg_video_init(SgError *error);

#endif
