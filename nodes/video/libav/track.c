/* Finding a recording's video, and reading its packets. */
#include "nodes/video/libav/recording.h"

enum {
    INPUT_BYTES = 1 << 16,
    /* ffmpeg's weights, beside a track's area */
    HAS_PACKETS = 100000000,
    IS_DEFAULT = 5000000,
};

static const AVRational NANOSECOND = { 1, GST_SECOND };

static int read_bytes(void *opaque, uint8_t *to, int count)
{
    SgTrack *track = opaque;
    const gssize got = track->bytes->read(track->bytes, (guint64)track->offset, to, (gsize)count);
    track->offset += MAX(got, 0);
    return got > 0 ? (int)got : got ? AVERROR(EIO) : AVERROR_EOF;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    SgTrack *track = opaque;
    if (whence == AVSEEK_SIZE)
        return track->bytes->size;
    return whence == SEEK_SET && offset >= 0 ? track->offset = offset : AVERROR(EINVAL);
}

static int open_container(SgTrack *track)
{
    uint8_t *room = av_malloc(INPUT_BYTES);
    track->input =
        room ? avio_alloc_context(room, INPUT_BYTES, 0, track, read_bytes, NULL, seek_bytes) : NULL;
    if (!track->input)
        av_free(room);
    if (!track->input || !(track->format = avformat_alloc_context()))
        return AVERROR(ENOMEM);
    track->format->pb = track->input;
    /* It would fetch the end first. */
    track->format->skip_estimate_duration_from_pts = 1;
    /* With no name it goes by the content alone, and with no protocol a recording cannot have it
     * open other files or URLs. */
    AVDictionary *options = NULL;
    AV_TRY(av_dict_set(&options, "protocol_whitelist", "none", 0));
    const int opened = avformat_open_input(&track->format, "", NULL, &options);
    av_dict_free(&options);
    return opened < 0 ? opened : avformat_find_stream_info(track->format, NULL);
}

static int64_t merit_of(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (codec->codec_type != AVMEDIA_TYPE_VIDEO ||
        stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return -1;
    return (int64_t)codec->width * codec->height +
           (stream->event_flags & AVSTREAM_EVENT_FLAG_NEW_PACKETS ? HAS_PACKETS : 0) +
           (stream->disposition & AV_DISPOSITION_DEFAULT ? IS_DEFAULT : 0);
}

static int choose_stream(SgTrack *track)
{
    int64_t best = -1;
    for (unsigned i = 0; i < track->format->nb_streams; i++) {
        AVStream *stream = track->format->streams[i];
        stream->discard = AVDISCARD_ALL;
        if (merit_of(stream) > best)
            best = merit_of(track->stream = stream);
    }
    if (!track->stream)
        return AVERROR_STREAM_NOT_FOUND;
    track->stream->discard = AVDISCARD_DEFAULT;
    return 0;
}

static void read_ahead(SgTrack *track)
{
    while (track->n_ahead < SG_TRACK_AHEAD && !track->end_status) {
        AVPacket *packet = track->ahead[track->n_ahead];
        av_packet_unref(packet);
        const int status = av_read_frame(track->format, packet);
        /* Some demuxers stumble over the last bytes. The reader finds a file that is cut short. */
        if (status < 0 && status != AVERROR(EAGAIN))
            track->end_status =
                status == AVERROR_INVALIDDATA && avio_feof(track->input) ? AVERROR_EOF : status;
        if (status < 0)
            continue;
        const AVStream *stream = track->format->streams[packet->stream_index];
        track->n_ahead += stream == track->stream && packet->size;
        track->has_later_video |=
            (unsigned)stream->index >= track->n_streams && merit_of(stream) >= 0;
    }
}

static int advance(SgTrack *track)
{
    if (!track->n_ahead)
        return track->end_status;
    FFSWAP(AVPacket *, track->packet, track->ahead[0]);
    FFSWAP(AVPacket *, track->ahead[0], track->ahead[1]);
    track->n_ahead--;
    read_ahead(track);
    return 0;
}

int sg_track_open(SgTrack *track, SgBytes *bytes)
{
    *track = (SgTrack){ .bytes = bytes,
                        .packet = av_packet_alloc(),
                        .ahead = { av_packet_alloc(), av_packet_alloc() },
                        .next_dts = AV_NOPTS_VALUE };
    if (!track->packet || !track->ahead[0] || !track->ahead[1])
        return AVERROR(ENOMEM);
    AV_TRY(open_container(track));
    AV_TRY(choose_stream(track));
    track->n_streams = track->format->nb_streams;
    int unusable = 0;
    for (read_ahead(track); track->n_ahead && !(track->ahead[0]->flags & AV_PKT_FLAG_KEY);
         unusable++)
        advance(track);
    return track->n_ahead ? unusable : track->end_status;
}

static int64_t shifted(const SgTrack *track, int64_t stamp)
{
    return stamp == AV_NOPTS_VALUE ? stamp : av_sat_add64(stamp, track->shift);
}

/* Where recordings were joined, the clock may start over. */
static void shift_times(SgTrack *track, AVPacket *packet)
{
    const int64_t dts = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    if (dts == AV_NOPTS_VALUE)
        return;
    if (track->next_dts == AV_NOPTS_VALUE)
        track->shift = av_sat_sub64(0, dts);
    else if (track->format->iformat->flags & AVFMT_TS_DISCONT && packet->flags & AV_PKT_FLAG_KEY &&
             shifted(track, dts) < av_sat_sub64(track->next_dts, packet->duration))
        track->shift = av_sat_sub64(track->next_dts, dts);
    track->next_dts = av_sat_add64(shifted(track, dts), packet->duration);
    packet->pts = shifted(track, packet->pts);
    packet->dts = shifted(track, packet->dts);
}

int sg_track_read(SgTrack *track)
{
    AV_TRY(advance(track));
    shift_times(track, track->packet);
    return 0;
}

/* The mark comes a packet early. The last before a join of two recordings has it too, and a key
 * frame follows that. */
bool sg_track_next_has_hole(const SgTrack *track)
{
    return track->packet->flags & AV_PKT_FLAG_CORRUPT && track->n_ahead == SG_TRACK_AHEAD &&
           !(track->ahead[1]->flags & AV_PKT_FLAG_KEY);
}

int sg_track_seek(SgTrack *track, GstClockTime time)
{
    const int64_t stamp = av_rescale_q((int64_t)time, NANOSECOND, track->stream->time_base);
    AV_TRY(av_seek_frame(track->format, track->stream->index, av_sat_sub64(stamp, track->shift),
                         AVSEEK_FLAG_BACKWARD));
    track->n_ahead = track->end_status = 0;
    read_ahead(track);
    return 0;
}

GstClockTime sg_track_time(const SgTrack *track, int64_t stamp)
{
    const int64_t time = stamp < 0 ? -1 : av_rescale_q(stamp, track->stream->time_base, NANOSECOND);
    return time < 0 ? GST_CLOCK_TIME_NONE : (GstClockTime)time;
}

void sg_track_close(SgTrack *track)
{
    av_packet_free(&track->packet);
    av_packet_free(&track->ahead[0]);
    av_packet_free(&track->ahead[1]);
    avformat_close_input(&track->format);
    if (track->input)
        av_freep(&track->input->buffer);
    avio_context_free(&track->input);
    track->stream = NULL;
}
