/* A feed is one way for a source to get frames. Each is a table in a file of its own, and a line of
 * nodes/meson.build. A source gets the first in that list that takes it. */
#ifndef SG_SOURCE_FEED_H
#define SG_SOURCE_FEED_H

#include "nodes/codecs/reader.h"
#include "nodes/video/module.h"

typedef enum SgOverrun {
    SG_OVERRUN_WAIT,
    SG_OVERRUN_DROP,
} SgOverrun;

typedef enum SgOnError {
    SG_ON_ERROR_STOP,
    SG_ON_ERROR_SKIP,
} SgOnError;

typedef enum SgReconnect {
    SG_RECONNECT_AUTO,
    SG_RECONNECT_YES,
    SG_RECONNECT_NO,
} SgReconnect;

typedef enum SgArray {
    SG_ARRAY_AUTO,
    SG_ARRAY_IMAGE,
    SG_ARRAY_TENSOR,
} SgArray;

typedef struct SgSourceParams {
    const char *path, *gst, *certificate;
    int pattern, width, height, frames;
    bool loop;
    double fps;
    SgOverrun overrun;
    SgOnError on_error;
    const char *start;
    double timeout;
    SgReconnect reconnect;
    SgBackground background;
    SgArray array;
    SgDecoder decoder;
} SgSourceParams;

/* A source as its feed sees it. */
typedef struct SgFed {
    SgNode *node;
    const SgSourceParams *params;
    double start;     /* in seconds, for a feed that `has_times` */
    int64_t position; /* frames since the beginning, or since `loop` last went back to it */
    void *state;      /* the feed's, zeros at first */

    /* For the feed's open() to set, beside the node's `live`. */
    bool is_stream; /* its frames are not stored, and it drops them at a rate of its own */
    bool has_several_files;
} SgFed;

typedef struct SgFeed {
    bool (*takes)(const SgFed *source);
    bool has_times; /* it goes to `start` by itself */
    size_t state_size;

    /* As a source's open(), so SG_AGAIN has it called again. */
    SgStatus (*open)(SgFed *source, SgError *error);
    /* As a source's next(). SG_SKIP is a damaged frame, after which there may be more. */
    SgStatus (*next)(SgFed *source, SgArrival *arrival, SgError *error);

    /* The rest are optional. close() follows every open(), also one that failed. */
    SgStatus (*rewind)(SgFed *source, SgError *error);
    void (*close)(SgFed *source);

    /* A frame that is not lent is a page to decode, or else it is drawn. Any thread may call them.
     */
    SgPage (*page)(const SgFed *source, const uint64_t cookie[2]);
    void (*draw)(const SgFed *source, const uint64_t cookie[2], SgPlane image, int first_row,
                 int end_row);

    /* After the first frame: whether all are the same. */
    bool (*is_still)(const SgFed *source);
    /* Notes the place among the frames, and returns to it. */
    void (*mark)(SgFed *source);
    void (*go_to_mark)(SgFed *source);
    /* The files that it has not given in full, among the next `most_frames`. With `last_unused`,
     * the frame that it gave last counts as not given. */
    int64_t (*count_left)(SgFed *source, bool last_unused, int64_t most_frames);
} SgFeed;

extern const SgFeed *const sg_feeds[]; /* ends with NULL */

/* The count_left() of a feed with one file, where only reading on can tell. */
int64_t sg_feed_count_by_reading(SgFed *source, bool last_unused, int64_t most_frames);

#endif
