#include "nodes/video/stream.h"

enum {
    MOST_INBOX_BYTES = 64 << 20
};

static void clear_packet(gpointer data)
{
    SgPacket *packet = data;
    gst_clear_buffer(&packet->buffer);
    gst_clear_caps(&packet->caps);
}

void sg_packet_unref(gpointer packet)
{
    g_atomic_rc_box_release_full(packet, clear_packet);
}

static void put(gpointer packet, gpointer data)
{
    SgInbox *inbox = data;
    g_queue_push_tail(&inbox->packets, g_atomic_rc_box_acquire(packet));
    inbox->bytes += sg_packet_bytes(packet);
    while (inbox->bytes > MOST_INBOX_BYTES) {
        SgPacket *oldest = g_queue_pop_head(&inbox->packets);
        inbox->bytes -= sg_packet_bytes(oldest);
        inbox->lost++;
        sg_packet_unref(oldest);
    }
}

static void empty(SgInbox *inbox)
{
    g_queue_clear_full(&inbox->packets, sg_packet_unref);
    *inbox = (SgInbox){ 0 };
}

static void free_stream(void *shared)
{
    SgVideoStream *stream = shared;
    empty(&stream->unread);
    g_mutex_clear(&stream->lock);
    g_free(stream);
}

SgVideoStream *sg_stream_of_source(SgNode *source)
{
    if (source->stream && !source->stream->shared) {
        SgVideoStream *stream = g_new0(SgVideoStream, 1);
        g_mutex_init(&stream->lock);
        *source->stream = (SgStream){ stream, free_stream };
    }
    return source->stream ? source->stream->shared : NULL;
}

static void send_locked(SgVideoStream *stream, SgPacket *packet)
{
    SgPacket *counted = g_atomic_rc_box_dup(sizeof(*packet), packet);
    for (const GSList *each = stream->inboxes; each; each = each->next)
        put(counted, each->data);
    if (!stream->is_read)
        put(counted, &stream->unread);
    sg_packet_unref(counted);
}

void sg_stream_send(SgVideoStream *stream, SgPacket packet)
{
    g_mutex_lock(&stream->lock);
    send_locked(stream, &packet);
    stream->next_time = MAX(stream->next_time, packet.time + packet.duration);
    stream->latest_us = packet.arrived_us;
    stream->is_at_end = false;
    g_mutex_unlock(&stream->lock);
}

void sg_stream_set_read(SgVideoStream *stream, bool is_read)
{
    g_mutex_lock(&stream->lock);
    stream->is_read = is_read;
    empty(&stream->unread);
    g_mutex_unlock(&stream->lock);
}

void sg_stream_note_end(SgVideoStream *stream)
{
    g_mutex_lock(&stream->lock);
    stream->is_at_end = true;
    g_mutex_unlock(&stream->lock);
}

/* A recording that loops follows on from its own end. */
void sg_stream_break(SgVideoStream *stream)
{
    g_mutex_lock(&stream->lock);
    if (!stream->is_at_end)
        send_locked(stream, &(SgPacket){ .time = stream->next_time++, .is_anchor = true });
    g_mutex_unlock(&stream->lock);
}

void sg_stream_add_inbox(SgVideoStream *stream, SgInbox *inbox)
{
    g_mutex_lock(&stream->lock);
    g_queue_foreach(&stream->unread.packets, put, inbox);
    stream->inboxes = g_slist_prepend(stream->inboxes, inbox);
    g_mutex_unlock(&stream->lock);
}

void sg_stream_remove_inbox(SgVideoStream *stream, SgInbox *inbox)
{
    g_mutex_lock(&stream->lock);
    stream->inboxes = g_slist_remove(stream->inboxes, inbox);
    g_mutex_unlock(&stream->lock);
    empty(inbox);
}

SgInbox sg_stream_collect(SgVideoStream *stream, SgInbox *inbox, bool *is_at_end)
{
    g_mutex_lock(&stream->lock);
    const SgInbox collected = *inbox;
    *inbox = (SgInbox){ 0 };
    *is_at_end = stream->is_at_end;
    g_mutex_unlock(&stream->lock);
    return collected;
}
