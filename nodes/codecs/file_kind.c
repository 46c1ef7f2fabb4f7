/* Sorting files into those that a codec reads, videos and others, by first bytes and by name. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodes/codecs/codecs.h"

/* GIF, HEIF, AVIF, JPEG 2000, JPEG XL, OpenEXR and DICOM, whose files often have no extension. */
static bool starts_like_a_foreign_picture(int descriptor)
{
    char start[132] = "";
    return pread(descriptor, start, sizeof(start), 0) > 0 &&
           (SG_HAS(start, 0, "GIF8") || SG_HAS(start, 4, "ftyphei") ||
            SG_HAS(start, 4, "ftypmif1") || SG_HAS(start, 4, "ftypavif") ||
            SG_HAS(start, 4, "jP  ") || SG_HAS(start, 4, "JXL ") || SG_HAS(start, 0, "v/1\x01") ||
            SG_HAS(start, 128, "DICM"));
}

/* MP4 and its kin, Matroska, AVI, an MPEG program stream, and .y4m. */
static bool starts_like_a_video(int descriptor)
{
    char start[12] = "";
    return pread(descriptor, start, sizeof(start), 0) > 0 &&
           (SG_HAS(start, 4, "ftyp") || SG_HAS(start, 0, "\x1a\x45\xdf\xa3") ||
            SG_HAS(start, 8, "AVI ") || SG_HAS(start, 0, "\0\0\1\xba") ||
            SG_HAS(start, 0, "YUV4MPEG"));
}

static bool stands_beside_its_original(const char *path)
{
    const char *extension = strrchr(path, '.'),
               *mark = memrchr(path, '.', (size_t)(extension - path));
    if (!mark || strncmp(mark, ".partial", strlen(".partial")) != 0)
        return false;
    const char *number = mark + strlen(".partial");
    char original[PATH_MAX];
    snprintf(original, sizeof(original), "%.*s%s", (int)(mark - path), path, extension);
    return number + strspn(number, "0123456789") == extension && !access(original, F_OK);
}

int sg_open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

SgFileKind sg_file_kind(const char *path)
{
    /* Many of these start as a TIFF does, with only a preview where a TIFF has its picture. */
    static const char *const camera_raw[] = { ".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw",
                                              ".orf", ".raf", ".rw2", ".pef", ".srw", NULL };
    static const char *const foreign[] = { ".gif", ".heic", ".heif", ".avif", ".jxl",  ".jp2",
                                           ".j2k", ".jxr",  ".exr",  ".hdr",  ".pfm",  ".pam",
                                           ".tga", ".pcx",  ".qoi",  ".ico",  ".psd",  ".xcf",
                                           ".svg", ".pdf",  ".djvu", ".dcm",  ".fits", ".raw",
                                           ".npz", NULL };
    static const char *const videos[] = { ".mp4",  ".m4v", ".mov",  ".mkv",  ".webm", ".avi",
                                          ".y4m",  ".mpg", ".mpeg", ".ts",   ".mts",  ".m2ts",
                                          ".wmv",  ".asf", ".flv",  ".ogv",  ".3gp",  ".h264",
                                          ".h265", ".264", ".265",  ".hevc", ".dav",  NULL };
    struct stat info;
    if (!stat(path, &info) && !S_ISREG(info.st_mode))
        return SG_FILE_KIND_OTHER;
    const SgCodec *named = sg_codec_named(path);
    if (named && named->is_start)
        return stands_beside_its_original(path) ? SG_FILE_KIND_PARTIAL : SG_FILE_KIND_IMAGE;
    if (sg_has_extension(path, camera_raw))
        return SG_FILE_KIND_FOREIGN;
    SgFileKind kind = sg_has_extension(path, foreign)  ? SG_FILE_KIND_FOREIGN
                      : sg_has_extension(path, videos) ? SG_FILE_KIND_VIDEO
                                                       : SG_FILE_KIND_OTHER;
    const int descriptor = sg_open_for_reading(path);
    if (descriptor < 0)
        return kind;
    if (sg_codec_at(descriptor, 0))
        kind = SG_FILE_KIND_IMAGE;
    else if (starts_like_a_foreign_picture(descriptor))
        kind = SG_FILE_KIND_FOREIGN;
    else if (starts_like_a_video(descriptor))
        kind = SG_FILE_KIND_VIDEO;
    close(descriptor);
    return kind;
}

bool sg_file_may_be_video(const char *path)
{
    const SgFileKind kind = sg_file_kind(path);
    struct stat info;
    if (stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_size ||
        kind == SG_FILE_KIND_IMAGE || kind == SG_FILE_KIND_PARTIAL)
        return false;
    const int descriptor = sg_open_for_reading(path);
    if (descriptor < 0)
        return false;
    const bool is_camera_raw = sg_codec_at(descriptor, 0);
    close(descriptor);
    return !is_camera_raw;
}
