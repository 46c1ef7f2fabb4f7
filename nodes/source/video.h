/* A source's frames when they come from a video file, a URL, a camera or a GStreamer description.
 * The video module decodes them. This decides what happens when it cannot. */
#ifndef SG_SOURCE_VIDEO_H
#define SG_SOURCE_VIDEO_H

#include <limits.h>

#include "nodes/codecs/reader.h"
#include "nodes/support/module.h"

typedef enum SgReconnect {
    SG_RECONNECT_AUTO,
    SG_RECONNECT_YES,
    SG_RECONNECT_NO,
} SgReconnect;

/* The video module numbers them in the same way. */
typedef enum SgDecoder {
    SG_DECODER_AUTO,
    SG_DECODER_CPU,
    SG_DECODER_GPU,
} SgDecoder;

typedef struct SgVideoSettings {
    const char *path, *gst;
    bool drop, skip_damage;
    double start;   /* in seconds */
    double timeout; /* in seconds; 0 is none, and a negative one is the default */
    SgReconnect reconnect;
    SgDecoder decoder;
} SgVideoSettings;

typedef struct SgVideo {
    SgNode *source; /* NULL unless the video is open */
    SgVideoSettings settings;
    char file[PATH_MAX]; /* that a file:// URL names */
    SgInnerNode reader;  /* closed between two tries to reconnect */
    bool live_path, reconnects;
    bool has_given, has_dropped;
    bool over; /* damage has ended it early */

    bool lost;
    double frame_at; /* when the last frame came, or the video was opened */
    double lost_at, retry_at;
    SgError reason; /* as it was last reported */
} SgVideo;

/* Whether `path` is for the video module, and not for the readers of still images. */
bool sg_video_takes(const char *path);

/* Sets the source's `live`. Close the video after a failure too. */
SgStatus sg_video_open(SgVideo *video, SgNode *source, const SgVideoSettings *settings,
                       SgError *error);
/* As a source's next(), but it reports damage that it skips, and never returns SG_SKIP. */
SgStatus sg_video_next(SgVideo *video, SgArrival *arrival, SgError *error);
/* A frame that is not lent is a JPEG, which the source has to decode. */
SgPage sg_video_page(const SgVideo *video, const uint64_t cookie[2]);
SgStatus sg_video_rewind(SgVideo *video, SgError *error);
void sg_video_close(SgVideo *video);

#endif
