/* A writer is one way for a sink to put its frames. Each is a table in a file of its own, and a
 * line of nodes/meson.build. A sink gets the first in that list that takes its params. */
#ifndef SG_SINK_WRITER_H
#define SG_SINK_WRITER_H

#include "kernels/figures.h"
#include "nodes/codecs/codecs.h"
#include "nodes/sink/retention.h"
#include "nodes/support/sink_frame.h"

typedef struct SgSinkParams {
    const char *path, *gst;
    double fps, segment, before, after;
    int bits;
    bool sync, mark_empty;
    const char *keep, *max_size;
    const char *spool, *certificate;
    SgStrings header;
    bool retain;
    SgFigures boxes; /* of the table, as configure() finds them */
} SgSinkParams;

typedef struct SgSink {
    SgNode *node;
    const SgSinkParams *params;
    const SgCodec *codec; /* that the path names, for a writer with no `formats` of its own */
    bool has_condition, has_table;
    bool may_choose_stream; /* it is wired to the input `stream` */
    SgLimits limits;        /* from `keep` and `max-size` */
    const struct SgWriter *writer;
    void *state; /* the writer's, zeros at first */
} SgSink;

typedef struct SgWriter {
    bool (*takes)(const SgSinkParams *params);
    uint64_t formats;              /* or 0 for those of the path's codec */
    const char *const *extensions; /* with `formats`: for advice, as in SgCodec; or NULL */
    bool has_segments, has_series; /* it heeds `segment`; and `keep` and `max-size` */
    bool sends; /* to a server: it heeds `max-size` and the params from `spool` on */
    size_t state_size;

    /* All optional. close() follows every open(), also one that failed. The node is ordered unless
     * open() changes that. */
    SgStatus (*open)(SgSink *sink, SgError *error);
    SgStatus (*configure)(const SgSink *sink, SgSetup *setup); /* may refuse the inputs */
    SgStatus (*write)(SgSink *sink, const SgSinkFrame *frame, SgError *error);
    SgStatus (*lull)(SgSink *sink, bool stalled, SgError *error); /* see SgNodeType */
    SgStatus (*close)(SgSink *sink, bool keep, SgError *error);
    const SgNodeType *(*adapter)(const SgSinkParams *params); /* see SgNodeType */
} SgWriter;

extern const SgWriter *const sg_writers[]; /* ends with NULL */

/* Of a node of the type sink. */
static inline SgSink *sg_sink_of(const SgNode *node)
{
    return node->state;
}

/* The codec that writes what the path names, or NULL. */
static inline const SgCodec *sg_sink_codec(const SgSinkParams *params)
{
    const SgCodec *codec = sg_codec_named(strcmp(params->path, "-") ? params->path : ".jsonl");
    return codec && codec->formats ? codec : NULL;
}

#endif
