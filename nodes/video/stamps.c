/* The time of each frame, from a stream whose timestamps may be missing or repeat. */
#include "nodes/video/reader.h"

static const GstClockTime ROUNDING = 10 * GST_USECOND;

static GstClockTime monotonic_now(void)
{
    return (GstClockTime)g_get_monotonic_time() * GST_USECOND;
}

void sg_stamps_note_arrival(GstBuffer *buffer)
{
    GST_BUFFER_OFFSET_END(buffer) = monotonic_now();
}

GstClockTime sg_stamp_of(GstSample *sample, bool is_file)
{
    const GstClockTime pts = GST_BUFFER_PTS(gst_sample_get_buffer(sample));
    const GstSegment *segment = gst_sample_get_segment(sample);
    if (segment->format != GST_FORMAT_TIME)
        return GST_CLOCK_TIME_NONE;
    return is_file ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME, pts)
                   : gst_segment_to_running_time(segment, GST_FORMAT_TIME, pts);
}

static GstClockTime duration_of(const GstBuffer *buffer, const GstVideoInfo *info)
{
    if (GST_BUFFER_DURATION_IS_VALID(buffer) && buffer->duration)
        return buffer->duration;
    return info->fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info->fps_d, info->fps_n)
                           : GST_SECOND / 30;
}

/* A recording's time never stands still or goes back, but its stamps may: in a GIF, or where
 * B-frames are packed with others. A live stream's clock may start over. */
static bool is_usable(const SgStamps *stamps, GstClockTime stamp, bool is_file)
{
    return GST_CLOCK_TIME_IS_VALID(stamp) &&
           (!stamps->started || stamps->has_sought ||
            (is_file ? stamp > stamps->time + ROUNDING : stamp != stamps->stated));
}

/* One stamp that was too late would otherwise delay all that follow. */
static bool is_catching_up(const SgStamps *stamps, GstClockTime stamp)
{
    return GST_CLOCK_TIME_IS_VALID(stamp) && stamp > stamps->greatest + ROUNDING;
}

/* A frame with no usable timestamp follows the one before. */
void sg_stamps_advance(SgStamps *stamps, GstSample *sample, const GstVideoInfo *info, bool is_file,
                       bool live)
{
    const GstBuffer *buffer = gst_sample_get_buffer(sample);
    const GstClockTime stamp = sg_stamp_of(sample, is_file);
    stamps->arrival = GST_BUFFER_OFFSET_END(buffer);
    if (!stamps->started)
        stamps->first_arrival = stamps->arrival;
    if (is_usable(stamps, stamp, is_file))
        stamps->time = stamp;
    else if (live)
        stamps->time = stamps->first_time + stamps->arrival - stamps->first_arrival;
    else
        stamps->time += is_catching_up(stamps, stamp) ? stamps->duration * 4 / 5 : stamps->duration;
    if (!stamps->started)
        stamps->first_time = stamps->time;
    stamps->started = true;
    stamps->has_sought = false;
    stamps->stated = stamp;
    stamps->greatest =
        GST_CLOCK_TIME_IS_VALID(stamp) ? MAX(stamp, stamps->greatest) : stamps->greatest;
    stamps->duration = duration_of(buffer, info);
}

int64_t sg_stamps_waited_ns(const SgStamps *stamps)
{
    return (int64_t)(monotonic_now() - stamps->arrival);
}

/* A live element stamps a frame with the pipeline's clock as it comes in. Other streams have clocks
 * of their own, and for them the frame's arrival at the sink has to do. */
double sg_stamps_utc(const SgStamps *stamps, GstClockTime running_time)
{
    const bool on_our_clock =
        GST_CLOCK_TIME_IS_VALID(running_time) && stamps->stated <= running_time;
    const GstClockTime age =
        on_our_clock ? running_time - stamps->stated : monotonic_now() - stamps->arrival;
    return (double)g_get_real_time() / G_USEC_PER_SEC - (double)age / GST_SECOND;
}
