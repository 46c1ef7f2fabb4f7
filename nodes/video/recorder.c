/* Which of a stream's packets a sink writes, and when. Frames say what is wanted, by their places
 * in the stream, so it does not matter how many of them are dropped. A camera that is recorded all
 * the time needs no frames for that, and a thread follows it however slow the graph is. */
#include "nodes/video/cutter.h"

enum {
    MOST_HELD_BYTES = 256 << 20
};

#define FOREVER (G_MAXINT64 / 2)

static const gint64 FOLLOWING_US = G_USEC_PER_SEC / 4, SILENCE_US = G_USEC_PER_SEC;
/* After this, a camera that has shown no B-frames is trusted to send none for its last picture. */
static const gint64 GROUP_PATIENCE_US = G_USEC_PER_SEC * 3 / 10;
/* A frame that is at the edge of an event but for the rounding of its time belongs to it. */
static const gint64 SLACK = GST_MSECOND / 10;

typedef struct SgRecorder {
    SgVideoStream *stream;
    SgInbox inbox;
    gint64 before, after;
    bool has_condition, makes_clips;

    GMutex lock; /* for the rest; it is held while writing */
    GCond stopped;
    GThread *follower;
    SgError failure; /* of that thread */
    atomic_bool follows;

    GPtrArray *held; /* packets that may yet be written */
    gsize held_bytes;
    guint breaks; /* among them */
    guint next;   /* the first that the current file has not had */
    bool is_live, is_at_end, is_said_cut;

    gint64 place; /* of the latest frame, or -1 */
    gint64 until; /* how far the latest event wants it */
    bool is_recording, needs_key;
    gint64 reached; /* the latest time that it has written since it began to */
    SgCutter cutter;
} Recorder;

static SgPacket *packet_at(const Recorder *recorder, guint index)
{
    return recorder->held->pdata[index];
}

static void drop_oldest(Recorder *recorder, guint count)
{
    for (guint i = 0; i < count; i++) {
        recorder->held_bytes -= sg_packet_bytes(packet_at(recorder, i));
        recorder->breaks -= !packet_at(recorder, i)->buffer;
    }
    g_ptr_array_remove_range(recorder->held, 0, count);
    recorder->needs_key |= count > recorder->next;
    recorder->next -= MIN(count, recorder->next);
}

static void hold(gpointer data, gpointer opaque)
{
    Recorder *recorder = opaque;
    SgPacket *packet = data;
    g_ptr_array_add(recorder->held, packet);
    recorder->held_bytes += sg_packet_bytes(packet);
    recorder->breaks += !packet->buffer;
    recorder->cutter.has_reordered |= !packet->is_anchor;
}

static void collect(Recorder *recorder)
{
    SgInbox inbox = sg_stream_collect(recorder->stream, &recorder->inbox, &recorder->is_at_end);
    if (inbox.lost && inbox.packets.length) {
        const SgPacket *first = inbox.packets.head->data;
        SgPacket gap = { .time = first->time - 1, .is_anchor = true };
        hold(g_atomic_rc_box_dup(sizeof(gap), &gap), recorder);
    }
    /* What comes before a recording's `start` is no loss. */
    if (inbox.lost && (recorder->place >= 0 || recorder->is_live))
        sg_node_report(recorder->cutter.node, SG_NOTICE_WARNING, 1,
                       "it was blocked or too slow, and has dropped %" G_GUINT64_FORMAT
                       " frames of the stream",
                       inbox.lost);
    g_queue_foreach(&inbox.packets, hold, recorder);
    g_queue_clear(&inbox.packets);
}

/* The last key frame up to this time and before any break, or else 0. */
static guint find_key(const Recorder *recorder, gint64 time)
{
    guint found = 0;
    for (guint i = 0; i < recorder->held->len; i++) {
        const SgPacket *packet = packet_at(recorder, i);
        if (!packet->buffer || (packet->is_anchor && packet->time > time + SLACK))
            break;
        found = packet->start.is_key ? i : found;
    }
    return found;
}

/* A file that is still open gets no picture twice. */
static void begin_at(Recorder *recorder, gint64 time)
{
    const guint key = find_key(recorder, time);
    if (!recorder->cutter.writer || key > recorder->next) {
        recorder->next = key;
        recorder->needs_key = true;
        recorder->reached = -1;
    }
    recorder->is_recording = true;
}

static bool is_complete(const Recorder *recorder, const SgPacket *anchor, guint length)
{
    return recorder->next + length < recorder->held->len ||
           (recorder->is_live && !recorder->cutter.has_reordered &&
            g_get_monotonic_time() - anchor->arrived_us > GROUP_PATIENCE_US);
}

/* Goes no further than a break. With `is_final` it takes the last group as it is. */
static SgStatus write_up_to(Recorder *recorder, gint64 time, bool is_final, SgError *error)
{
    while (recorder->is_recording && recorder->reached < time &&
           recorder->next < recorder->held->len && packet_at(recorder, recorder->next)->buffer) {
        SgPacket *const *packets = (SgPacket **)recorder->held->pdata + recorder->next;
        const guint count = recorder->held->len - recorder->next,
                    length = sg_group_length(packets, count);
        if (!is_final && !is_complete(recorder, *packets, length))
            break;
        if (!recorder->needs_key || packets[0]->start.is_key) {
            const SgStatus status = sg_cutter_write(&recorder->cutter, packets, count,
                                                    recorder->needs_key, is_final, error);
            if (status)
                return status == SG_AGAIN ? SG_OK : status;
            recorder->needs_key = false;
            recorder->reached = packets[0]->time;
        }
        recorder->next += length;
    }
    return SG_OK;
}

/* A recording's reader is ahead of its frames, and the run may never come to the rest. */
static SgStatus write_wanted(Recorder *recorder, bool is_final, SgError *error)
{
    const bool has_all = is_final && recorder->is_at_end && recorder->until >= recorder->place;
    const gint64 until = has_all             ? FOREVER
                         : recorder->is_live ? recorder->until
                                             : MIN(recorder->until, recorder->place);
    return write_up_to(recorder, until - SLACK, is_final, error);
}

static SgStatus stop_recording(Recorder *recorder, bool ends_file, SgError *error)
{
    SG_TRY(write_wanted(recorder, true, error));
    recorder->is_recording = false;
    return ends_file ? sg_cutter_end_file(&recorder->cutter, true, error) : SG_OK;
}

/* Finishes with all that lies before the breaks up to this time. */
static SgStatus pass_breaks(Recorder *recorder, gint64 time, SgError *error)
{
    while (recorder->breaks) {
        guint index = 0;
        while (packet_at(recorder, index)->buffer)
            index++;
        if (packet_at(recorder, index)->time >= time)
            break;
        if (recorder->until == FOREVER && !recorder->is_recording)
            begin_at(recorder, -FOREVER);
        SG_TRY(stop_recording(recorder, recorder->is_live, error));
        drop_oldest(recorder, index + 1);
    }
    return SG_OK;
}

static void drop_needless(Recorder *recorder)
{
    const guint key = recorder->has_condition
                          ? find_key(recorder, recorder->place - recorder->before)
                          : recorder->next;
    drop_oldest(recorder, recorder->is_recording ? MIN(key, recorder->next) : key);
    if (recorder->held_bytes <= MOST_HELD_BYTES)
        return;
    guint count = 1;
    while (count < recorder->held->len && packet_at(recorder, count)->buffer &&
           !packet_at(recorder, count)->start.is_key)
        count++;
    drop_oldest(recorder, count);
    if (!recorder->is_said_cut)
        sg_node_report(recorder->cutter.node, SG_NOTICE_WARNING, 1,
                       "before is cut short, as it fills 256 MiB from its key frame on");
    recorder->is_said_cut = true;
}

static SgStatus follow_once(Recorder *recorder, SgError *error)
{
    collect(recorder);
    SG_TRY(pass_breaks(recorder, FOREVER, error));
    if (!recorder->is_recording)
        begin_at(recorder, -FOREVER);
    SG_TRY(write_wanted(recorder, false, error));
    drop_needless(recorder);
    return SG_OK;
}

static gpointer follow(gpointer data)
{
    Recorder *recorder = data;
    g_mutex_lock(&recorder->lock);
    while (recorder->follows && !follow_once(recorder, &recorder->failure))
        g_cond_wait_until(&recorder->stopped, &recorder->lock,
                          g_get_monotonic_time() + FOLLOWING_US);
    recorder->follows = false;
    g_mutex_unlock(&recorder->lock);
    return NULL;
}

static SgStatus start_following(Recorder *recorder, SgError *error)
{
    recorder->until = FOREVER;
    recorder->follows = true;
    recorder->follower = g_thread_try_new("sg-recorder", follow, recorder, NULL);
    recorder->follows = recorder->follower;
    return recorder->follower ? SG_OK
                              : sg_error_set(error, SG_ERROR_MEMORY, "cannot start a thread");
}

static SgStatus take_frame(Recorder *recorder, const SgSinkFrame *frame, SgError *error)
{
    const int64_t place = *(const int64_t *)(const void *)frame->value->data[0];
    recorder->is_live = recorder->stream->is_live;
    if (!recorder->cutter.writer && !recorder->is_recording)
        recorder->cutter.to_frame_time = frame->time - (double)place / GST_SECOND;
    g_strlcpy(recorder->cutter.name, frame->name, sizeof(recorder->cutter.name));
    if (recorder->is_live && !recorder->has_condition)
        return start_following(recorder, error);
    collect(recorder);
    SG_TRY(pass_breaks(recorder, place, error));
    recorder->place = place;
    if (frame->in_event)
        recorder->until = place + recorder->after;
    if (!recorder->is_recording && place <= recorder->until + SLACK)
        begin_at(recorder, place - (frame->in_event ? recorder->before : 0));
    /* Until then, the margin of another event could touch this one's. */
    if (recorder->is_recording && place > recorder->until + recorder->before + SLACK)
        SG_TRY(stop_recording(recorder, recorder->makes_clips, error));
    SG_TRY(write_wanted(recorder, false, error));
    drop_needless(recorder);
    return SG_OK;
}

SgStatus sg_recorder_write(Recorder *recorder, const SgSinkFrame *frame, SgError *error)
{
    if (recorder->follows || !frame->value->data[0])
        return SG_OK;
    g_mutex_lock(&recorder->lock);
    if (!recorder->failure.status)
        take_frame(recorder, frame, &recorder->failure);
    const SgError failure = recorder->failure;
    g_mutex_unlock(&recorder->lock);
    if (failure.status)
        *error = failure;
    return failure.status;
}

SgStatus sg_recorder_lull(Recorder *recorder, bool stalled, SgError *error)
{
    if (recorder->follower || recorder->failure.status)
        return SG_OK;
    collect(recorder);
    /* If packets still come, only frames are being dropped, and the clip goes on. */
    const guint count = recorder->held->len;
    const bool flows =
        recorder->is_live && count &&
        g_get_monotonic_time() - packet_at(recorder, count - 1)->arrived_us < SILENCE_US;
    return stalled && !flows ? stop_recording(recorder, recorder->makes_clips, error)
                             : write_wanted(recorder, false, error);
}

SgStatus sg_recorder_finish(Recorder *recorder, bool keep, SgError *error)
{
    const bool has_followed = recorder->follower;
    g_mutex_lock(&recorder->lock);
    recorder->follows = false;
    g_cond_signal(&recorder->stopped);
    g_mutex_unlock(&recorder->lock);
    if (has_followed)
        g_thread_join(g_steal_pointer(&recorder->follower));
    SgError *failure = &recorder->failure;
    if (!failure->status && has_followed)
        follow_once(recorder, failure);
    else if (!failure->status)
        collect(recorder);
    if (!failure->status)
        stop_recording(recorder, false, failure);
    const SgStatus closed = sg_cutter_end_file(&recorder->cutter, keep && !failure->status, error);
    drop_oldest(recorder, recorder->held->len);
    recorder->is_recording = false;
    recorder->until = -FOREVER;
    if (failure->status && error)
        *error = *failure;
    return failure->status ? failure->status : closed;
}

SgRecorder *sg_recorder_open(SgNode *sink, SgRecorderParams params)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){ sink->stream->shared,
                            .before = (gint64)(params.before * GST_SECOND),
                            .after = (gint64)(params.after * GST_SECOND),
                            .has_condition = params.has_condition,
                            .makes_clips = params.makes_clips,
                            .held = g_ptr_array_new_with_free_func(sg_packet_unref),
                            .place = -1,
                            .until = -FOREVER,
                            .cutter = { .node = sink, .files = params.files } };
    g_mutex_init(&recorder->lock);
    g_cond_init(&recorder->stopped);
    sg_stream_add_inbox(recorder->stream, &recorder->inbox);
    return recorder;
}

void sg_recorder_free(Recorder *recorder)
{
    sg_stream_remove_inbox(recorder->stream, &recorder->inbox);
    g_ptr_array_unref(recorder->held);
    g_cond_clear(&recorder->stopped);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}
