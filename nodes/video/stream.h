/* A source's coded video on its way to the sinks that record it. The reader's tap (tap.c) makes
 * packets of it, and each recorder (recorder.c) has an inbox that gets them all. */
#ifndef SG_VIDEO_STREAM_H
#define SG_VIDEO_STREAM_H

#include <stdatomic.h>

#include "nodes/video/picture_start.h"
#include "nodes/video/video.h"

/* One coded picture, as a muxer takes it. It is counted, and never changes once it is sent.
 *
 * Packets come in the order of decoding. An anchor is shown after all that came before it, and
 * forms a group with the B-frames that follow, which are shown between it and the last anchor. */
typedef struct SgPacket {
    GstBuffer *buffer; /* NULL marks a break, after which the video does not follow on */
    GstCaps *caps;
    gint64 time, duration; /* in nanoseconds, on a line that runs on through breaks */
    gint64 arrived_us;     /* by the monotonic clock */
    double utc;            /* or 0 unless it is live */
    bool is_anchor, has_own_time;
    SgPictureStart start;
} SgPacket;

void sg_packet_unref(gpointer packet);

static inline gsize sg_packet_bytes(const SgPacket *packet)
{
    /* Tiny pictures cost more in bookkeeping than in data. */
    return 512 + (packet->buffer ? gst_buffer_get_size(packet->buffer) : 0);
}

/* It starts as zeros. Past a limit it gives up its oldest packets. */
typedef struct SgInbox {
    GQueue packets;
    gsize bytes;
    guint64 lost;
} SgInbox;

typedef struct SgVideoStream {
    GMutex lock; /* for all of this, and for the inboxes */
    GSList *inboxes;
    SgInbox unread;      /* for sinks that open after the source */
    bool is_read;        /* so no more of those can come */
    bool is_at_end;      /* of a recording, and nothing is left out there */
    atomic_bool is_live; /* it comes at its own pace */
    gint64 next_time;    /* after all packets so far */
    gint64 latest_us;    /* when the last one came, or 0 */
} SgVideoStream;

/* For a source's open(). NULL if nothing reads its stream. */
SgVideoStream *sg_stream_of_source(SgNode *source);

/* Takes over the packet's buffer and caps. */
void sg_stream_send(SgVideoStream *stream, SgPacket packet);
void sg_stream_set_read(SgVideoStream *stream, bool is_read);
void sg_stream_note_end(SgVideoStream *stream);
/* When a reader stops. */
void sg_stream_break(SgVideoStream *stream);

void sg_stream_add_inbox(SgVideoStream *stream, SgInbox *inbox);
void sg_stream_remove_inbox(SgVideoStream *stream, SgInbox *inbox);
/* Leaves the inbox empty. The caller unrefs the packets and frees their list. */
SgInbox sg_stream_collect(SgVideoStream *stream, SgInbox *inbox, bool *is_at_end);

/* packet_times.c. Times that rise, from stamps that may be missing, repeat or jump. It starts as
 * zeros but for `anchor`, which is where they are to go on. */
typedef struct SgPacketTimes {
    bool has_begun, has_shift;
    gint64 shift;
    gint64 anchor, earlier_anchor; /* their times */
    GstClockTime anchor_stamp;
    gint64 anchor_arrived_us;
    gint64 period;
} SgPacketTimes;

/* Fills in the times of a packet that has its `arrived_us`, `utc` and `start`, and the `duration`
 * that its stream states, or 0. */
void sg_packet_times_advance(SgPacketTimes *times, SgPacket *packet, GstClockTime stamp);

/* tap.c. Turns the coded pictures of one reader's pipeline into packets. */
typedef struct SgTap SgTap;

SgTap *sg_tap_new(SgVideoStream *stream);
/* Before the first picture. */
void sg_tap_set_live(SgTap *tap, bool is_live);
/* Whether these are whole pictures of a kind that can be recorded. */
bool sg_tap_takes(const GstCaps *caps);
/* From one thread at a time. Returns whether there has been a key frame. */
bool sg_tap_feed(SgTap *tap, GstCaps *caps, GstBuffer *buffer);
/* For each frame that is taken, with the number before it that were dropped: the time of its
 * packet. Returns false if the tap has had no video. */
bool sg_tap_find_frame(SgTap *tap, GstClockTime stamp, guint64 dropped, int64_t *time);
/* Once the pipeline has stopped. */
void sg_tap_free(SgTap *tap);

#endif
