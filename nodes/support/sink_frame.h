/* What a sink hands to its writer for one frame. */
#ifndef SG_SUPPORT_SINK_FRAME_H
#define SG_SUPPORT_SINK_FRAME_H

#include <streamgraph/node.h>

typedef struct SgSinkFrame {
    const char *sink; /* its name */
    bool mark_empty;  /* its param */
    const SgView *value;
    const SgView *normals, *colors; /* NULL unless they are wired */
    const SgRowType *row_type;      /* of the input `table`, or NULL */
    const uint8_t *row;             /* there, whose box the value is */
    bool in_event;                  /* as `when` says, whether or not the frame has a value */
    bool held_back; /* it is in no event or has no value; only the shapes are then of use */

    /* As in SgJob. */
    int64_t number;
    const char *name;
    double rate;
    bool has_time;
    double time, utc;
} SgSinkFrame;

/* The rate of a video of such frames. `fps` is the sink's. */
static inline double sg_sink_frame_rate(const SgSinkFrame *frame, double fps)
{
    return fps > 0 ? fps : frame->rate > 0 ? frame->rate : 30;
}

/* Frames with no time are spaced as they are in a video. */
static inline double sg_sink_frame_time(const SgSinkFrame *frame, double fps)
{
    return frame->has_time ? frame->time : (double)frame->number / sg_sink_frame_rate(frame, fps);
}

#endif
