/* When each frame is shown in the video that a writer makes. */
#ifndef SG_VIDEO_PACE_H
#define SG_VIDEO_PACE_H

#include "nodes/support/sink_frame.h"
#include "nodes/video/formats.h"

/* Fill in the first four, and leave the rest as zeros. */
typedef struct SgPace {
    GstClockTime period_n, period_d; /* the nominal time from frame to frame, as a fraction */
    bool by_time;                    /* or else by the frames' numbers */
    bool one_rate;                   /* frames can start only at whole periods */

    bool started;
    double origin; /* the frames' time, or number, at the video's start */
    double latest; /* seconds into the video */
    guint64 next_slot;
    gint64 held_back; /* frames since the start that are not in the video */
} SgPace;

/* Sets the buffer's time and duration. Returns false if a video with one rate has no room. */
bool sg_pace_stamp(SgPace *pace, const SgSinkFrame *frame, GstBuffer *buffer);

#endif
