/* The element. It gives decoded frames, or packets where hardware is to decode them. */
#include <gst/base/base.h>

#include "nodes/video/damage.h"
#include "nodes/video/libav/recording.h"

typedef struct SgRecording {
    GstPushSrc parent;
    SgRecordingParams params;
    SgTrack track;
    GstCaps *packet_caps; /* or NULL */
    bool has_read;
    AVCodecContext *decoder; /* NULL if it gives packets */
    AVFrame *frame;
    SgConversion conversion;
    bool started;
    GstClockTime latest; /* the time of the last frame or packet that it gave */
    bool spoilt_packets; /* from damage up to the next key frame */
    bool spoilt_frames;  /* the same, for damage that the decoder has found */
    int64_t key_stamp;   /* of the latest key frame's packet */
} SgRecording;

typedef GstPushSrcClass SgRecordingClass;

enum {
    MOST_HEADER_BYTES = 128 /* that a bare stream may end with, and that are no frame */
};

static GstElementClass *parent_class;

static void say(SgRecording *self, const char *words)
{
    GST_ELEMENT_WARNING(self, STREAM, DECODE, ("%s", words), (SG_NOTICE_DETAILS));
}

static int open_decoder(SgRecording *self)
{
    const AVStream *stream = self->track.stream;
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    if (!codec)
        return AVERROR_DECODER_NOT_FOUND;
    if (!(self->decoder = avcodec_alloc_context3(codec)) || !(self->frame = av_frame_alloc()))
        return AVERROR(ENOMEM);
    AV_TRY(avcodec_parameters_to_context(self->decoder, stream->codecpar));
    self->decoder->pkt_timebase = stream->time_base;
    self->decoder->thread_count = 0;
    return avcodec_open2(self->decoder, codec, NULL);
}

static int open_recording(SgRecording *self)
{
    const int unusable = sg_track_open(&self->track, self->params.bytes);
    AV_TRY(unusable);
    GstTagList *tags =
        gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, sg_orientation_of(&self->track), NULL);
    /* gst_element_send_event() takes a lock that a thread which stops us may hold. */
    parent_class->send_event(GST_ELEMENT(self), gst_event_new_tag(tags));
    GstCaps *caps = self->packet_caps = sg_caps_of_packets(&self->track);
    if (caps && (self->params.is_never_decoded(caps, self->params.opaque) ||
                 (!sg_needs_libavcodec(&self->track, caps) &&
                  self->params.is_decoded_later(caps, self->params.opaque))))
        gst_base_src_set_caps(GST_BASE_SRC(self), caps);
    else
        AV_TRY(open_decoder(self));
    g_autofree char *words = g_strdup_printf(
        "its first %d frames are left out, since they come before any key frame", unusable);
    if (unusable)
        say(self, words);
    return 0;
}

static GstBuffer *copy_packet(const SgRecording *self)
{
    const AVPacket *packet = self->track.packet;
    const AVCodecParameters *codec = self->track.stream->codecpar;
    GstBuffer *buffer = gst_buffer_new_memdup(packet->data, (gsize)packet->size);
    /* Headers that the container holds, with start codes, belong in front of the stream. */
    if (!self->has_read && codec->extradata_size && !codec->extradata[0])
        buffer = gst_buffer_append(
            gst_buffer_new_memdup(codec->extradata, (gsize)codec->extradata_size), buffer);
    const bool in_order = packet->pts == AV_NOPTS_VALUE && !codec->video_delay;
    GST_BUFFER_PTS(buffer) = sg_track_time(&self->track, in_order ? packet->dts : packet->pts);
    GST_BUFFER_FLAG_SET(
        buffer, (packet->flags & AV_PKT_FLAG_KEY ? 0 : GST_BUFFER_FLAG_DELTA_UNIT) |
                    (packet->flags & AV_PKT_FLAG_DISCARD ? GST_BUFFER_FLAG_DECODE_ONLY : 0));
    return buffer;
}

/* `copy` may be NULL. */
static int read_good_packet(SgRecording *self, GstBuffer **copy)
{
    SgTrack *track = &self->track;
    do {
        const bool has_hole = sg_track_next_has_hole(track);
        AV_TRY(sg_track_read(track));
        const AVPacket *packet = track->packet;
        const enum AVCodecID codec = track->stream->codecpar->codec_id;
        if (packet->flags & AV_PKT_FLAG_KEY) {
            self->spoilt_packets = false;
            self->key_stamp = packet->pts;
        }
        if (has_hole || ((codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC) &&
                         sg_damage_is_zeroed(packet->data, (gsize)packet->size))) {
            sg_damage_post(GST_ELEMENT(self), sg_track_time(track, packet->dts));
            self->spoilt_packets = true;
        }
    } while (self->spoilt_packets);
    const bool is_watched = self->params.on_packet && self->packet_caps;
    g_autoptr(GstBuffer) buffer = copy || is_watched ? copy_packet(self) : NULL;
    self->has_read = true;
    if (is_watched)
        self->params.on_packet(self->packet_caps, buffer, self->params.opaque);
    if (copy)
        *copy = g_steal_pointer(&buffer);
    return 0;
}

/* A recorder that is switched off stops within a frame. Where the container states its end, the
 * reader finds that it is cut short. */
static void note_spoilt_frame(SgRecording *self, bool is_last)
{
    if (!is_last)
        sg_damage_post(GST_ELEMENT(self), self->latest + self->started);
    else if (self->track.packet->size > MOST_HEADER_BYTES)
        say(self, "its last frame is left out, since it is not whole");
    self->spoilt_frames = true;
}

/* A stream that refreshes a stripe at a time has no picture that needs no other. */
static bool is_key(const SgRecording *self, const AVFrame *frame)
{
    return frame->pict_type == AV_PICTURE_TYPE_I ||
           (frame->pts != AV_NOPTS_VALUE && frame->pts == self->key_stamp);
}

/* Returns AVERROR(EAGAIN) until the decoder has given a good frame. */
static int decode_some(SgRecording *self)
{
    const SgTrack *track = &self->track;
    const AVFrame *frame = self->frame;
    int status = avcodec_receive_frame(self->decoder, self->frame);
    if (status == AVERROR_EOF)
        return track->end_status ? track->end_status : status;
    const bool has_frame = !status;
    if (status == AVERROR(EAGAIN))
        status =
            avcodec_send_packet(self->decoder, read_good_packet(self, NULL) ? NULL : track->packet);
    if (status == AVERROR(ENOMEM))
        return status;
    if (status < 0 || frame->decode_error_flags)
        note_spoilt_frame(self,
                          !track->n_ahead && (!has_frame || frame->pts == track->packet->pts));
    else if (has_frame && is_key(self, frame))
        self->spoilt_frames = false;
    return has_frame && !self->spoilt_frames ? 0 : AVERROR(EAGAIN);
}

static int give_frame(SgRecording *self, GstBuffer **buffer)
{
    int decoded;
    do
        decoded = decode_some(self);
    while (decoded == AVERROR(EAGAIN));
    AV_TRY(decoded);
    const GstClockTime time = sg_track_time(&self->track, self->frame->best_effort_timestamp);
    AV_TRY(sg_conversion_apply(&self->conversion, self->frame));
    g_autoptr(GstCaps) caps = sg_caps_of_frame(&self->track, self->frame);
    gst_base_src_set_caps(GST_BASE_SRC(self), caps);
    if (!(*buffer = sg_buffer_of_frame(self->frame)))
        return AVERROR(ENOMEM);
    GST_BUFFER_PTS(*buffer) = time;
    return 0;
}

static GstFlowReturn explain(SgRecording *self, int status)
{
    if (status == AVERROR_STREAM_NOT_FOUND)
        GST_ELEMENT_ERROR(self, CORE, PAD, ("there is no video in it"), (NULL));
    else if (status == AVERROR_FILTER_NOT_FOUND)
        GST_ELEMENT_ERROR(self, CORE, MISSING_PLUGIN,
                          ("it is HDR, which needs an FFmpeg with the filter zscale"), (NULL));
    else if (!self->started)
        GST_ELEMENT_ERROR(self, STREAM, WRONG_TYPE, ("%s", av_err2str(status)), (NULL));
    else if (status == AVERROR_INVALIDDATA)
        sg_damage_post(GST_ELEMENT(self), self->latest + 1);
    else if (status != AVERROR_EOF)
        GST_ELEMENT_ERROR(self, RESOURCE, READ, ("%s", av_err2str(status)), (NULL));
    if (self->track.has_later_video)
        GST_ELEMENT_ERROR(self, STREAM, DEMUX,
                          ("another video track starts within it, and is not read"), (NULL));
    return self->started ? GST_FLOW_EOS : GST_FLOW_FLUSHING;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **buffer)
{
    SgRecording *self = (SgRecording *)source;
    int status = self->started ? 0 : open_recording(self);
    if (!status)
        status = self->decoder ? give_frame(self, buffer) : read_good_packet(self, buffer);
    if (status)
        return explain(self, status);
    self->started = true;
    self->latest = GST_BUFFER_PTS_IS_VALID(*buffer) ? GST_BUFFER_PTS(*buffer) : self->latest;
    return GST_FLOW_OK;
}

static gboolean is_seekable(GstBaseSrc *source)
{
    (void)source;
    return TRUE;
}

/* Frames between the key frame and the target keep their times, and the reader leaves them out. */
static gboolean seek(GstBaseSrc *source, GstSegment *segment)
{
    SgRecording *self = (SgRecording *)source;
    if (self->started && !sg_track_seek(&self->track, segment->start) && self->decoder)
        avcodec_flush_buffers(self->decoder);
    segment->start = segment->time = segment->position = 0;
    return TRUE;
}

static void finalize(GObject *object)
{
    SgRecording *self = (SgRecording *)object;
    gst_clear_caps(&self->packet_caps);
    sg_conversion_clear(&self->conversion);
    av_frame_free(&self->frame);
    avcodec_free_context(&self->decoder);
    sg_track_close(&self->track);
    G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void class_init(gpointer klass, gpointer data)
{
    (void)data;
    static GstStaticPadTemplate output =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
    parent_class = g_type_class_peek_parent(klass);
    gst_element_class_add_static_pad_template(klass, &output);
    G_OBJECT_CLASS(klass)->finalize = finalize;
    GST_BASE_SRC_CLASS(klass)->is_seekable = is_seekable;
    GST_BASE_SRC_CLASS(klass)->do_seek = seek;
    GST_PUSH_SRC_CLASS(klass)->create = create;
}

static gpointer register_type(gpointer unused)
{
    (void)unused;
    /* It would print on stderr. */
    av_log_set_level(AV_LOG_QUIET);
    return GSIZE_TO_POINTER(g_type_register_static_simple(GST_TYPE_PUSH_SRC, "SgRecording",
                                                          sizeof(SgRecordingClass), class_init,
                                                          sizeof(SgRecording), NULL, 0));
}

GstElement *sg_recording_new(const SgRecordingParams *params)
{
    static GOnce once = G_ONCE_INIT;
    SgRecording *self = g_object_new(GPOINTER_TO_SIZE(g_once(&once, register_type, NULL)), NULL);
    self->params = *params;
    gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
    return GST_ELEMENT(self);
}
