/* Keeping spoilt frames out. Most frames are coded as changes to earlier ones, so after a join or a
 * loss none is right until a key frame. A gate stands around a decoder, and is closed until then.
 * It also closes on a decoder that is behind, since that is the only way to spare it work. */
#include "nodes/video/reader.h"

typedef struct Gate {
    SgWithheld *withheld;
    SgFreshness freshness;
    GstPadChainFunction decode;
    SgLag lag;
    gint64 idle_from_us; /* when a frame last came or was done with */
    bool is_catching_up; /* that is why it is closed */
    SgUnitFormat format;
    bool is_open, has_opened;
    GstClockTime holed_until; /* the time of a picture that lacks a packet, or none */
    GstClockTime opened_at;   /* earlier pictures refer to what came before it; or none */
    /* Some streams have no key frames that say so, only pictures that need no other. */
    bool has_declared_keys, has_had_intra;
    /* Others refresh a stripe at a time. A decoder may fail at its first picture, since what that
     * refers to is missing, so only the sweep after that one is sure to leave nothing stale. */
    bool awaits_sweep;
    int sweep_left;                  /* pictures */
    _Atomic GstClockTime fresh_from; /* none while it is not known */
} Gate;

static void note_event(Gate *gate, GstEvent *event)
{
    GstCaps *caps;
    GstClockTime until;
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
        gst_event_parse_caps(event, &caps);
        gate->format = sg_unit_format_of(caps);
    } else if (gst_event_has_name(event, SG_LOSS_EVENT) &&
               gst_structure_get_uint64(gst_event_get_structure(event), "until", &until)) {
        gate->is_open = false;
        gate->holed_until = until;
    }
}

static void drain_decoder(const Gate *gate, GstPad *pad)
{
    if (gate->format.is_h264 || gate->format.is_h265)
        gst_pad_send_event(pad, gst_video_event_new_still_frame(TRUE));
}

static void try_to_open(Gate *gate, GstPad *pad, GstBuffer *buffer)
{
    const SgPictureStart start = sg_picture_start_of(buffer, gate->format);
    const bool may_be_key = !gate->has_declared_keys && gate->has_had_intra;
    gate->has_declared_keys |= start.is_key;
    gate->has_had_intra = true;
    if (gate->is_open && gate->awaits_sweep) {
        gate->awaits_sweep = false;
        gate->sweep_left = start.refresh_frames;
    }
    if (gate->is_open || !start.is_whole || !(start.is_key || may_be_key))
        return;
    /* It would mix the frames that it holds with the new. */
    if (gate->has_opened && !start.is_closed)
        drain_decoder(gate, pad);
    gate->is_open = gate->has_opened = true;
    gate->is_catching_up = false;
    gate->opened_at = start.is_closed ? GST_CLOCK_TIME_NONE : GST_BUFFER_PTS(buffer);
    gate->awaits_sweep = start.refresh_frames > 0;
    gate->sweep_left = 0;
    gate->fresh_from = gate->awaits_sweep ? GST_CLOCK_TIME_NONE : 0;
}

static double seconds_since(gint64 then_us)
{
    return then_us ? (double)(g_get_monotonic_time() - then_us) / G_USEC_PER_SEC : 0;
}

static bool is_late(Gate *gate, const GstBuffer *buffer)
{
    const GstClockTime time = GST_BUFFER_DTS_OR_PTS(buffer);
    if (!gate->freshness.first_packet_us)
        return false;
    /* Packets have been queueing since the first, while the decoder was found and loaded. */
    if (!gate->lag.has_begun)
        gate->lag.behind = seconds_since(*gate->freshness.first_packet_us);
    const double idle = seconds_since(gate->idle_from_us);
    gate->idle_from_us = g_get_monotonic_time();
    return sg_lag_note_frame(&gate->lag,
                             GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND
                                                           : gate->lag.latest,
                             idle, !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT)) &&
           GST_CLOCK_TIME_IS_VALID(time);
}

/* A probe cannot tell how long a decoder takes, so this stands in for its pad's function. */
static GstFlowReturn time_decoder(GstPad *pad, GstObject *decoder, GstBuffer *buffer)
{
    Gate *gate = pad->chaindata;
    SgTurnstile *turnstile = gate->freshness.turnstile;
    if (turnstile)
        sg_turnstile_enter(turnstile, gate->lag.behind);
    const GstFlowReturn result = gate->decode(pad, decoder, buffer);
    if (turnstile)
        sg_turnstile_leave(turnstile);
    gate->lag.behind += seconds_since(gate->idle_from_us);
    gate->idle_from_us = g_get_monotonic_time();
    return result;
}

/* The frames that a decoder holds for reordering would come out only at the next key frame. */
static void begin_skipping(Gate *gate, GstPad *pad)
{
    gate->is_open = false;
    gate->is_catching_up = true;
    gate->withheld->has_fallen_behind |= gate->lag.has_caught_up;
    drain_decoder(gate, pad);
}

static bool passes(Gate *gate, GstPad *pad, GstBuffer *buffer)
{
    const GstClockTime time = GST_BUFFER_PTS(buffer);
    if (is_late(gate, buffer) && gate->has_opened) {
        if (gate->is_open)
            begin_skipping(gate, pad);
        return false;
    }
    if (GST_CLOCK_TIME_IS_VALID(gate->holed_until) && time <= gate->holed_until)
        return false;
    gate->holed_until = GST_CLOCK_TIME_NONE;
    gate->is_open &= !GST_BUFFER_IS_DISCONT(buffer);
    if (!GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT))
        try_to_open(gate, pad, buffer);
    if (GST_CLOCK_TIME_IS_VALID(gate->opened_at) && time < gate->opened_at)
        return false;
    if (time != gate->opened_at)
        gate->opened_at = GST_CLOCK_TIME_NONE;
    if (gate->is_open && !GST_CLOCK_TIME_IS_VALID(gate->fresh_from) && !gate->awaits_sweep &&
        !gate->sweep_left--)
        gate->fresh_from = GST_CLOCK_TIME_IS_VALID(time) ? time : 0;
    return gate->is_open;
}

static GstPadProbeReturn watch_input(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Gate *gate = data;
    if (info->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM)
        note_event(gate, info->data);
    if (!(info->type & GST_PAD_PROBE_TYPE_BUFFER) || passes(gate, pad, info->data))
        return GST_PAD_PROBE_OK;
    atomic_fetch_add(gate->is_catching_up ? &gate->withheld->late : &gate->withheld->spoilt, 1);
    return GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn watch_output(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    (void)pad;
    Gate *gate = data;
    const GstClockTime fresh_from = gate->fresh_from;
    if (GST_CLOCK_TIME_IS_VALID(fresh_from) && GST_BUFFER_PTS(info->data) >= fresh_from &&
        !GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_CORRUPTED))
        return GST_PAD_PROBE_OK;
    gate->withheld->spoilt++;
    return GST_PAD_PROBE_DROP;
}

void sg_gate_add(GstPad *input, GstPad *output, SgWithheld *withheld, SgFreshness freshness)
{
    Gate *gate = g_new(Gate, 1);
    *gate = (Gate){ .withheld = withheld,
                    .freshness = freshness,
                    .decode = GST_PAD_CHAINFUNC(input),
                    .holed_until = GST_CLOCK_TIME_NONE,
                    .opened_at = GST_CLOCK_TIME_NONE };
    gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      watch_input, gate, g_free);
    if (freshness.first_packet_us && gate->decode && !input->chaindata)
        gst_pad_set_chain_function_full(input, time_decoder, gate, NULL);
    if (output)
        gst_pad_add_probe(output, GST_PAD_PROBE_TYPE_BUFFER, watch_output, gate, NULL);
}
