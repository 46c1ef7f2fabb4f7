/* Frames from a video file, a URL, a camera or a GStreamer description. The video module decodes
 * them. This decides what happens when it cannot. */
#include <ctype.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "nodes/codecs/codecs.h"
#include "nodes/source/feed.h"
#include "nodes/source/pace.h"

typedef struct Video {
    const SgVideoModule *module;
    SgVideoReaderParams params;
    char file[PATH_MAX];   /* that a file:// URL names */
    SgVideoReader *reader; /* NULL between two tries to reconnect */
    bool reconnects;
    double answer_by;
    SgError refusal;          /* in that answer; it fails only this part, at its first frame */
    bool has_given, was_live; /* a frame; and from a live stream */
    bool over;                /* damage has ended it early */

    bool lost;
    double frame_at; /* when the last frame came, or the video was opened */
    double lost_at, retry_at;
    SgError reason; /* as it was last reported */
} Video;

/* How long opening waits for a server to show whether it is live. */
static const double ANSWER_SECONDS = 3;
static const unsigned VIDEO_MAJOR = 81; /* Linux's number for the devices of video4linux */

static bool starts_with(const char *text, const char *start)
{
    return !strncasecmp(text, start, strlen(start));
}

static bool is_url(const char *path)
{
    const char *end = path;
    while (isalnum((unsigned char)*end) || (*end && strchr("+-.", *end)))
        end++;
    return isalpha((unsigned char)*path) && starts_with(end, "://");
}

/* A camera that is unplugged has no file, so it is also known by its name. */
static bool is_camera(const char *path)
{
    struct stat info;
    if (!stat(path, &info))
        return S_ISCHR(info.st_mode) && major(info.st_rdev) == VIDEO_MAJOR;
    return starts_with(path, "/dev/video") || starts_with(path, "/dev/v4l/");
}

/* A camera that does not answer is waited for, and a recording is not. Only the name tells which
 * it is meant to be. */
static bool names_a_recording(const char *url)
{
    static const char *const extensions[] = { ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi",
                                              ".y4m", ".ogv", ".mpg", ".gif", ".png" };
    const size_t length = strcspn(url, "?#");
    for (int i = 0; starts_with(url, "http") && i < SG_COUNT(extensions); i++) {
        const size_t wanted = strlen(extensions[i]);
        if (length > wanted && starts_with(url + length - wanted, extensions[i]))
            return true;
    }
    return false;
}

/* Bare Motion JPEG is otherwise read as a file of many pictures, which has no stream. */
static bool takes(const SgFed *source)
{
    static const char *const motion_jpeg[] = { ".mjpeg", ".mjpg", NULL };
    const char *path = source->params->path;
    return *source->params->gst || is_url(path) || is_camera(path) || sg_file_may_be_video(path) ||
           (source->node->stream && sg_has_extension(path, motion_jpeg) && !access(path, F_OK));
}

static void unescape(char to[PATH_MAX], const char *from)
{
    const char *const last = to + PATH_MAX - 1;
    for (; *from && to < last; to++) {
        const bool escaped =
            from[0] == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        *to = escaped ? (char)strtol((char[]){ from[1], from[2], '\0' }, NULL, 16) : *from;
        from += escaped ? 3 : 1;
    }
    *to = '\0';
}

/* The pause starts short, so that a brief outage costs few frames, and grows with the outage. */
static SgStatus lose(SgFed *source, const SgError *reason)
{
    Video *video = source->state;
    video->module->close_reader(&video->reader);
    const double now = sg_seconds_now();
    if (!video->lost) {
        sg_node_report(source->node, SG_NOTICE_LOST, 1, "%s; trying again", reason->message);
        video->lost_at = now;
    } else if (strcmp(reason->message, video->reason.message) != 0) {
        sg_node_report(source->node, SG_NOTICE_WARNING, 1, "%s; still trying", reason->message);
    }
    video->lost = true;
    video->reason = *reason;
    video->retry_at = now + fmin(0.25 + (now - video->lost_at) / 30, 10);
    return SG_AGAIN;
}

/* Returns SG_AGAIN if the source goes on after this error or damage from the reader. A wrong
 * password or a missing decoder fails the run at once, but not after frames have come: a camera
 * that is starting up may answer in any way. */
static SgStatus cope(SgFed *source, SgStatus status, SgError *error)
{
    Video *video = source->state;
    const bool may_pass = status == SG_ERROR_FILE || status == SG_SKIP;
    if (video->reconnects && (may_pass || (status == SG_ERROR_NODE && video->has_given)))
        return lose(source, error);
    if (may_pass && source->params->on_error == SG_ON_ERROR_SKIP && !source->node->live) {
        sg_node_report(source->node, SG_NOTICE_SKIPPED, 1, "%s", error->message);
        video->over = status != SG_SKIP;
        return SG_AGAIN;
    }
    error->is_final = !video->reconnects;
    return error->status = may_pass || status == SG_ERROR_NODE ? SG_ERROR_FILE : status;
}

static SgStatus start_reading(SgFed *source, SgError *error)
{
    Video *video = source->state;
    video->params.start = video->lost && video->has_given ? 0 : source->start;
    const SgStatus status =
        video->module->open_reader(&video->reader, source->node, video->params, error);
    return status && cope(source, status, error) < 0 ? error->status : SG_OK;
}

/* Each reconnection starts new threads, which glibc deals out to its arenas. An arena keeps freed
 * frames at its top, where malloc_trim() does not reach, so with many they would add up for weeks.
 */
static void make_no_more_arenas(void)
{
#ifdef M_ARENA_MAX
    if (!getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, 1);
#endif
}

static void settle_liveness(SgFed *source, bool live)
{
    Video *video = source->state;
    const SgSourceParams *params = source->params;
    const SgOrigin origin = video->params.origin;
    video->reconnects = params->reconnect == SG_RECONNECT_AUTO
                            ? live && origin != SG_ORIGIN_DESCRIPTION
                            : params->reconnect == SG_RECONNECT_YES && origin != SG_ORIGIN_FILE;
    source->node->live = live || video->reconnects;
    source->is_stream = source->node->live || *params->gst;
    if (video->reconnects)
        make_no_more_arenas();
}

static SgStatus begin_opening(SgFed *source, SgError *error)
{
    SgNode *node = source->node;
    const SgSourceParams *params = source->params;
    Video *video = source->state;
    const char *path = *params->gst ? "" : params->path;
    if (starts_with(path, "file://")) {
        unescape(video->file, path + strlen("file://"));
        path = video->file;
    }
    const SgOrigin origin = *params->gst      ? SG_ORIGIN_DESCRIPTION
                            : is_url(path)    ? SG_ORIGIN_URL
                            : is_camera(path) ? SG_ORIGIN_CAMERA
                                              : SG_ORIGIN_FILE;
    video->params = (SgVideoReaderParams){
        .origin = origin,
        .path = path,
        .gst = params->gst,
        .certificate = params->certificate,
        .is_named_recording = names_a_recording(path),
        .drop = params->overrun == SG_OVERRUN_DROP,
        .give_jpeg = SG_HAVE_JPEG && params->decoder == SG_DECODER_GPU,
        .decoder = params->decoder,
        .timeout = params->timeout,
        .only_stream = node->stream && node->image_is_unread,
    };
    settle_liveness(source, origin == SG_ORIGIN_CAMERA ||
                                (origin == SG_ORIGIN_URL && !video->params.is_named_recording));
    SG_TRY(sg_node_claim_file(node, path, SG_FILE_READ, error));
    SG_TRY(sg_node_claim_file(node, params->certificate, SG_FILE_READ, error));
    if (!(video->module = sg_module_load(&sg_module_video, error)))
        return *path && !node->live && error->status == SG_ERROR_FILE
                   ? sg_error_prefix(error, "%s: not an image", path)
                   : error->status;
    video->frame_at = sg_seconds_now();
    return start_reading(source, error);
}

static SgStatus open_video(SgFed *source, SgError *error)
{
    Video *video = source->state;
    if (!video->module) {
        SG_TRY(begin_opening(source, error));
        video->answer_by = sg_seconds_now() + ANSWER_SECONDS;
    }
    const SgLiveness liveness =
        video->reader ? video->module->liveness(video->reader) : SG_LIVENESS_UNKNOWN;
    if (liveness) {
        settle_liveness(source, liveness == SG_LIVENESS_LIVE);
    } else if (video->reader && sg_seconds_now() < video->answer_by) {
        if (video->module->read(video->reader, &(SgArrival){ 0 }, error) == SG_AGAIN)
            return SG_AGAIN;
        video->refusal = *error;
    }
    return SG_OK;
}

static void note_frame(SgFed *source)
{
    Video *video = source->state;
    const double now = sg_seconds_now();
    if (video->lost)
        sg_node_report(source->node, SG_NOTICE_BACK, 1, "frames are coming, after %.1f s without",
                       now - video->frame_at);
    video->lost = false;
    video->frame_at = now;
    video->has_given = true;
    /* A server that was down at the start may have a recording, which must not be read twice. And a
     * camera that is starting up may give a still, which is not its end. */
    video->was_live |= video->module->liveness(video->reader) == SG_LIVENESS_LIVE;
    video->reconnects &= video->was_live || source->params->reconnect == SG_RECONNECT_YES;
}

/* A frame that is not lent is a JPEG. */
static SgPage page_of(const SgFed *source, const uint64_t cookie[2])
{
    const SgVideoReaderParams *params = &((const Video *)source->state)->params;
    return (SgPage){ .path = *params->gst ? params->gst : params->path,
                     .jpeg = (void *)(uintptr_t)cookie[0],
                     .jpeg_bytes = (uint32_t)cookie[1],
                     .plain_jpeg_bytes = cookie[1] >> 32 };
}

static SgStatus find_jpeg_shape(const SgFed *source, SgArrival *arrival, SgError *error)
{
    SgImageFacts facts;
    if (sg_image_file_read(page_of(source, arrival->cookie), &facts, NULL, error)) {
        arrival->loan.release(arrival->loan.opaque);
        *arrival = (SgArrival){ 0 };
        return SG_SKIP;
    }
    arrival->loan.view.shape = facts.shape;
    arrival->cookie[1] |= facts.plain_jpeg_bytes << 32;
    return SG_OK;
}

static SgStatus next_frame(SgFed *source, SgArrival *arrival, SgError *error)
{
    Video *video = source->state;
    if (video->over)
        return SG_END;
    if (video->refusal.status) {
        *error = video->refusal;
        video->refusal.status = SG_OK;
        return cope(source, error->status, error);
    }
    if (!video->reader) {
        if (sg_wait_until(video->retry_at))
            SG_TRY(start_reading(source, error));
        return SG_AGAIN;
    }
    SgStatus status = video->module->read(video->reader, arrival, error);
    if (status == SG_END && video->reconnects &&
        (*video->params.gst ||
         (video->was_live && video->module->liveness(video->reader) == SG_LIVENESS_STORED)))
        status = sg_error_set(error, SG_ERROR_FILE, "the stream has ended");
    if (status == SG_OK && !arrival->loan.view.data[0])
        status = find_jpeg_shape(source, arrival, error);
    if (status == SG_OK)
        note_frame(source);
    return status < 0 || status == SG_SKIP ? cope(source, status, error) : status;
}

static void close_video(SgFed *source)
{
    Video *video = source->state;
    if (video->module)
        video->module->close_reader(&video->reader);
}

/* Opening a video again works for every kind of file and stream, and seeking does not. */
static SgStatus rewind_video(SgFed *source, SgError *error)
{
    close_video(source);
    ((Video *)source->state)->over = false;
    return start_reading(source, error);
}

const SgFeed sg_feed_video = {
    .takes = takes,
    .has_times = true,
    .state_size = sizeof(Video),
    .open = open_video,
    .next = next_frame,
    .rewind = rewind_video,
    .close = close_video,
    .page = page_of,
    .count_left = sg_feed_count_by_reading,
};
