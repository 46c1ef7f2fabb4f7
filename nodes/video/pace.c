#include "nodes/video/pace.h"

/* Matroska counts in milliseconds, and two frames must not share one. */
static const double LEAST_STEP = 1e-3;
/* How many periods a frame may be off before a video with one rate makes up for it. The two are
 * more than one apart, so that a camera's jitter does not cause gaps and losses in turn. */
static const double MOST_LATE = 0.75, MOST_EARLY = 1.25;

static double period_of(const SgPace *pace)
{
    return (double)pace->period_n / (double)pace->period_d / GST_SECOND;
}

static double seconds_into_video(SgPace *pace, const SgSinkFrame *frame)
{
    if (!pace->started)
        return 0;
    /* A program's frames may have no time, or go back as after a seek. They follow on. */
    const double seconds = frame->time - pace->origin, next = pace->latest + period_of(pace);
    if (!frame->has_time)
        return next;
    if (seconds > pace->latest - period_of(pace))
        return MAX(seconds, pace->latest + MIN(LEAST_STEP, period_of(pace) / 2));
    pace->origin = frame->time - next;
    return next;
}

static void put_in_slot(SgPace *pace, guint64 slot, GstBuffer *buffer)
{
    GST_BUFFER_PTS(buffer) = gst_util_uint64_scale(slot, pace->period_n, pace->period_d);
    GST_BUFFER_DURATION(buffer) =
        gst_util_uint64_scale(slot + 1, pace->period_n, pace->period_d) - GST_BUFFER_PTS(buffer);
    pace->next_slot = slot + 1;
}

bool sg_pace_stamp(SgPace *pace, const SgSinkFrame *frame, GstBuffer *buffer)
{
    if (!pace->started)
        pace->origin = pace->by_time ? frame->time : (double)frame->number;
    if (pace->by_time)
        pace->latest = seconds_into_video(pace, frame);
    pace->started = true;

    const double late = pace->latest / period_of(pace) - (double)pace->next_slot;
    if (!pace->by_time) {
        put_in_slot(pace, (guint64)((double)(frame->number - pace->held_back) - pace->origin),
                    buffer);
    } else if (!pace->one_rate) {
        GST_BUFFER_PTS(buffer) = (GstClockTime)(pace->latest * GST_SECOND + 0.5);
        GST_BUFFER_DURATION(buffer) = pace->period_n / pace->period_d;
    } else if (late >= -MOST_EARLY) {
        put_in_slot(pace, pace->next_slot + (late > MOST_LATE ? (guint64)(late + 0.5) : 0), buffer);
    } else {
        return false;
    }
    return true;
}
