#include "nodes/source/video.h"

#include <ctype.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "nodes/source/pace.h"

static const double DEFAULT_TIMEOUT = 10;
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

/* HTTP serves both recordings and cameras, and before the first answer only the name can tell. */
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

bool sg_video_takes(const char *path)
{
    return is_url(path) || is_camera(path) || sg_file_may_be_video(path);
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

static SgStatus open_reader(SgVideo *video, SgError *error)
{
    const SgVideoSettings *settings = &video->settings;
    const SgInnerParam params[] = {
        { "path", .string = settings->path },
        { "gst", .string = settings->gst },
        { "live", .number = video->live_path },
        { "drop", .number = settings->drop && (*settings->gst || video->live_path) },
        { "start", .number = video->lost && video->has_given ? 0 : settings->start },
        { "timeout", .number = settings->timeout },
        { "decoder", .number = settings->decoder },
        { "give-jpeg", .number = SG_HAVE_JPEG && settings->decoder == SG_DECODER_GPU },
        { 0 },
    };
    return sg_inner_open(&video->reader, video->source, &sg_module_video, "video-reader", params,
                         error);
}

/* The pause starts short, so that a brief outage costs few frames, and grows with the outage. */
static SgStatus lose(SgVideo *video, const SgError *reason)
{
    sg_inner_close(&video->reader, NULL);
    const double now = sg_seconds_now();
    if (!video->lost) {
        sg_node_report(video->source, SG_NOTICE_LOST, 1, "%s; trying again", reason->message);
        video->lost_at = now;
    } else if (strcmp(reason->message, video->reason.message) != 0) {
        sg_node_report(video->source, SG_NOTICE_WARNING, 1, "%s; still trying", reason->message);
    }
    video->lost = true;
    video->reason = *reason;
    video->retry_at = now + fmin(0.25 + (now - video->lost_at) / 30, 10);
    return SG_AGAIN;
}

/* Returns SG_AGAIN if the source goes on after this error or damage from the reader. A wrong
 * password or a missing decoder fails the run at once, but not after frames have come: a camera
 * that is starting up may answer in any way. */
static SgStatus cope(SgVideo *video, SgStatus status, SgError *error)
{
    const bool may_pass = status == SG_ERROR_FILE || status == SG_SKIP;
    if (video->reconnects && (may_pass || (status == SG_ERROR_NODE && video->has_given)))
        return lose(video, error);
    if (may_pass && video->settings.skip_damage && !video->source->live) {
        sg_node_report(video->source, SG_NOTICE_SKIPPED, 1, "%s", error->message);
        video->over = status != SG_SKIP;
        return SG_AGAIN;
    }
    return error->status = may_pass || status == SG_ERROR_NODE ? SG_ERROR_FILE : status;
}

static SgStatus start_reading(SgVideo *video, SgError *error)
{
    const SgStatus status = open_reader(video, error);
    return status && cope(video, status, error) < 0 ? error->status : SG_OK;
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

SgStatus sg_video_open(SgVideo *video, SgNode *source, const SgVideoSettings *settings,
                       SgError *error)
{
    *video = (SgVideo){ .source = source, .settings = *settings, .frame_at = sg_seconds_now() };
    const char *path = video->settings.path = *settings->gst ? "" : settings->path;
    if (starts_with(path, "file://")) {
        unescape(video->file, path + strlen("file://"));
        path = video->settings.path = video->file;
    }
    const bool asked = settings->reconnect == SG_RECONNECT_YES;
    video->live_path = is_camera(path) || (is_url(path) && (asked || !names_a_recording(path)));
    video->reconnects =
        video->live_path ? settings->reconnect != SG_RECONNECT_NO : *settings->gst && asked;
    if (settings->timeout < 0)
        video->settings.timeout = video->live_path ? DEFAULT_TIMEOUT : 0;
    source->live = video->live_path || video->reconnects;
    if (video->reconnects)
        make_no_more_arenas();

    SG_TRY(sg_node_claim_file(source, path, SG_FILE_READ, error));
    if (sg_module_load(&sg_module_video, error))
        return *path && !source->live && error->status == SG_ERROR_FILE
                   ? sg_error_prefix(error, "%s: not an image", path)
                   : error->status;
    SG_TRY(start_reading(video, error));
    source->live |= video->reader.node.live;
    return SG_OK;
}

static void note_frame(SgVideo *video, const SgArrival *arrival)
{
    const double now = sg_seconds_now();
    if (video->lost)
        sg_node_report(video->source, SG_NOTICE_BACK, 1, "frames are coming, after %.1f s without",
                       now - video->frame_at);
    if (arrival->dropped && !video->settings.drop && !video->has_dropped)
        sg_node_report(video->source, SG_NOTICE_WARNING, 1,
                       "the graph is slower than the camera, so frames are late and some are "
                       "dropped; set overrun: drop to get the newest");
    video->lost = false;
    video->frame_at = now;
    video->has_given = true;
    video->has_dropped |= arrival->dropped > 0;
}

SgPage sg_video_page(const SgVideo *video, const uint64_t cookie[2])
{
    const SgVideoSettings *settings = &video->settings;
    return (SgPage){ .path = *settings->gst ? settings->gst : settings->path,
                     .jpeg = (void *)(uintptr_t)cookie[0],
                     .jpeg_bytes = (uint32_t)cookie[1],
                     .plain_jpeg_bytes = cookie[1] >> 32 };
}

static SgStatus find_jpeg_shape(const SgVideo *video, SgArrival *arrival, SgError *error)
{
    SgImageFacts facts;
    if (sg_image_file_read(sg_video_page(video, arrival->cookie), &facts, NULL, error)) {
        arrival->loan.release(arrival->loan.opaque);
        *arrival = (SgArrival){ 0 };
        return SG_SKIP;
    }
    arrival->loan.view.shape = facts.shape;
    arrival->cookie[1] |= facts.plain_jpeg_bytes << 32;
    return SG_OK;
}

SgStatus sg_video_next(SgVideo *video, SgArrival *arrival, SgError *error)
{
    if (video->over)
        return SG_END;
    if (!video->reader.type) {
        if (sg_wait_until(video->retry_at))
            SG_TRY(start_reading(video, error));
        return SG_AGAIN;
    }
    SgStatus status = video->reader.type->next(&video->reader.node, arrival, error);
    if (status == SG_END && video->reconnects && !video->live_path)
        status = sg_error_set(error, SG_ERROR_FILE, "the stream has ended");
    if (status == SG_OK && !arrival->loan.view.data[0])
        status = find_jpeg_shape(video, arrival, error);
    if (status == SG_OK)
        note_frame(video, arrival);
    return status < 0 || status == SG_SKIP ? cope(video, status, error) : status;
}

/* Opening a video again works for every kind of file and stream, and seeking does not. */
SgStatus sg_video_rewind(SgVideo *video, SgError *error)
{
    sg_inner_close(&video->reader, NULL);
    video->over = false;
    return start_reading(video, error);
}

void sg_video_close(SgVideo *video)
{
    sg_inner_close(&video->reader, NULL);
}
