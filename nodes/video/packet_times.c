/* A muxer fails on a picture with no time, and gives one whose time goes back no length. */
#include "nodes/video/stream.h"

/* Matroska counts in milliseconds, and two pictures must not share one. */
static const gint64 LEAST_STEP = GST_MSECOND;
/* A stamp that is behind by no more than this is left to catch up. Otherwise the clock was set. */
static const gint64 LONGEST_DISORDER = GST_SECOND / 4;
/* So it was if a live stream's stamps leap ahead of their arrival by this. */
static const gint64 LONGEST_LEAP = 3 * GST_SECOND;
static const gint64 LONGEST_GROUP = 2 * GST_SECOND, USUAL_PERIOD = GST_SECOND / 30;

static gint64 place_anchor(SgPacketTimes *times, const SgPacket *packet, GstClockTime stamp)
{
    const gint64 waited = (packet->arrived_us - times->anchor_arrived_us) * GST_USECOND;
    const bool is_live = packet->utc > 0;
    const gint64 expected =
        times->anchor + (!times->has_begun ? 0 : MAX(is_live ? waited : times->period, LEAST_STEP));
    if (!packet->has_own_time)
        return expected;
    const gint64 step = (gint64)stamp + times->shift - times->anchor;
    if (times->has_shift && step > -LONGEST_DISORDER && (!is_live || step < waited + LONGEST_LEAP))
        return times->anchor + MAX(step, LEAST_STEP);
    times->shift = expected - (gint64)stamp;
    times->has_shift = true;
    return expected;
}

void sg_packet_times_advance(SgPacketTimes *times, SgPacket *packet, GstClockTime stamp)
{
    packet->has_own_time =
        stamp < G_MAXINT64 / 4 && !(times->has_begun && stamp == times->anchor_stamp);
    packet->time = packet->has_own_time ? (gint64)stamp + times->shift : 0;
    packet->is_anchor =
        !(packet->start.is_bidirectional && packet->has_own_time && times->has_shift &&
          packet->time < times->anchor && packet->time > times->earlier_anchor);
    const bool states_period = packet->duration >= LEAST_STEP;
    times->period = states_period ? packet->duration : times->period ? times->period : USUAL_PERIOD;
    if (packet->is_anchor) {
        packet->time = place_anchor(times, packet, stamp);
        times->earlier_anchor = times->has_begun ? times->anchor : packet->time - LONGEST_GROUP;
        times->anchor = packet->time;
        times->anchor_stamp = stamp;
        times->anchor_arrived_us = packet->arrived_us;
        times->has_begun = true;
    }
    packet->duration = times->period;
}
