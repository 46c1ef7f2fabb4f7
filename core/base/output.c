/* A file is written under a hidden name in its folder, and then renamed. One that grows is renamed
 * at its first flush, and once more at the end if it had to stand beside an earlier file. */
#include "core/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/base.h"
#include "core/base/path.h"
#include "core/base/placing.h"

enum {
    MOST_ATTEMPTS = 10000, /* to find a hidden name; each open output of a thread holds one */
    KNOWN_FLAGS = SG_OUTPUT_GROWS | SG_OUTPUT_SYNC | SG_OUTPUT_NEVER_REPLACES,
};

typedef enum Stage {
    STAGE_THROUGH, /* not a file of ours, so it is never renamed or cut */
    STAGE_HIDDEN,
    STAGE_BESIDE, /* an earlier file, which it is to replace */
    STAGE_IN_PLACE,
} Stage;

struct SgOutput {
    FILE *stream;
    SgOutputParams params;
    SgOutputOwner owner;
    Stage stage;
    int earlier;       /* holds the lock on the file that is to be replaced, or is -1 */
    off_t whole_bytes; /* at the last flush that succeeded */
    int failure;       /* the errno of the first that did not */
    SgRealPath target;
    char current[PATH_MAX]; /* the file's name for now */
    char label[];           /* the path as it was given */
};

static SgStatus cannot(const char *verb, const SgOutput *output, SgError *error)
{
    const SgStatus status =
        sg_error_set(error, errno == ENOMEM ? SG_ERROR_MEMORY : SG_ERROR_FILE, "%s: cannot %s: %s",
                     output->label, verb, sg_file_failure());
    /* What the process was started with, such as a pipe on stdout, cannot be opened again. */
    if (error)
        error->is_final = output->target.descriptor >= 0;
    return status;
}

static bool has_flag(const SgOutput *output, uint32_t flag)
{
    return output->params.flags & flag;
}

void sg_hold_standard_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        const int held = fcntl(number, F_GETFD) < 0
                             ? open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY)
                             : -1;
        if (held > STDERR_FILENO)
            close(held);
    }
}

static FILE *reserved_stdout;

FILE *sg_output_reserve_stdout(void)
{
    sg_hold_standard_descriptors();
    const int copy = reserved_stdout ? -1 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && (reserved_stdout = fdopen(copy, "w"))) {
        fflush(stdout);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    } else if (copy >= 0) {
        close(copy);
    }
    return reserved_stdout ? reserved_stdout : stdout;
}

/* The helpers from here on return false or -1 with errno set. */

static bool sync_name(const SgOutput *output, const char *path)
{
    return !has_flag(output, SG_OUTPUT_SYNC) || sg_file_sync_name(path);
}

static bool make_folders(const SgOutput *output)
{
    const char *path = output->target.path;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
        if (mkdir(folder, 0777) ? errno != EEXIST : !sync_name(output, folder))
            return false;
    }
    return true;
}

static int create_hidden(SgOutput *output, mode_t mode)
{
    const char *path = output->target.path;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (!sg_path_fits(snprintf(output->current, PATH_MAX, "%.*s.sg-%d-%d.part",
                                   sg_path_folder_length(path), path, gettid(), attempt)))
            break;
        const int descriptor = open(output->current, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

/* Only root may give a file away, others only its group, and some file systems have neither owners
 * nor permissions. So this does what it can. */
static void take_permissions(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid))
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    (void)fchmod(descriptor, (old->st_mode & 0777) | S_IWUSR);
}

/* `old` is the file at the path, or NULL. */
static int open_new(SgOutput *output, const struct stat *old)
{
    output->stage = STAGE_HIDDEN;
    int descriptor = create_hidden(output, old ? 0600 : 0666);
    if (descriptor < 0 && errno == ENOENT && make_folders(output))
        descriptor = create_hidden(output, 0666);
    if (descriptor >= 0 && old)
        take_permissions(descriptor, old);
    if (descriptor >= 0 && has_flag(output, SG_OUTPUT_GROWS))
        sg_file_lock(descriptor);
    return descriptor;
}

/* A file that nobody may write to is spared by root too. */
static bool may_write(const char *path, const struct stat *info)
{
    errno = EACCES;
    return S_ISREG(info->st_mode) && info->st_mode & 0222 &&
           !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS);
}

static int open_and_lock(const char *path, const struct stat *info)
{
    const int descriptor = may_write(path, info) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0 || sg_file_lock(descriptor))
        return descriptor;
    close(descriptor);
    return -1;
}

static void let_go(int *descriptor)
{
    if (*descriptor < 0)
        return;
    sg_file_unlock(*descriptor);
    close(*descriptor);
    *descriptor = -1;
}

static void note_name(const SgOutput *output)
{
    if (output->owner.note_name && strcmp(output->current, output->target.path) != 0)
        output->owner.note_name(output->owner.opaque, output->target.path, output->current);
}

/* Goes on in the first file with one of the path's names that suits, or else starts a new one. */
static int resume(SgOutput *output, const struct stat *old)
{
    const SgOutputParams *params = &output->params;
    struct stat info;
    for (unsigned nth = 0;
         sg_file_name_for_try(output->current, output->target.path, SG_SUFFIX_NUMBER, nth) &&
         !lstat(output->current, &info);
         nth++) {
        int descriptor = open_and_lock(output->current, &info);
        if (descriptor < 0 && errno == EBUSY)
            return -1;
        if (descriptor >= 0 && (!info.st_size || params->resume(params->opaque, descriptor))) {
            output->stage = STAGE_IN_PLACE;
            output->whole_bytes = lseek(descriptor, 0, SEEK_END);
            note_name(output);
            return descriptor;
        }
        let_go(&descriptor);
    }
    return open_new(output, old);
}

static int open_descriptor(SgOutput *output)
{
    const char *path = output->target.path;
    /* Opening it afresh would lose the place that the shell's > or >> has reached. */
    if (output->target.descriptor >= 0)
        return fcntl(output->target.descriptor, F_DUPFD_CLOEXEC, 0);
    struct stat old;
    if (stat(path, &old))
        return errno == ENOENT ? open_new(output, NULL) : -1;
    if (!S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (has_flag(output, SG_OUTPUT_NEVER_REPLACES))
        return output->params.resume ? resume(output, &old) : open_new(output, &old);
    if (!has_flag(output, SG_OUTPUT_GROWS))
        return may_write(path, &old) ? open_new(output, &old) : -1;
    const int earlier = open_and_lock(path, &old);
    if (earlier < 0)
        return -1;
    /* An empty file has nothing to lose, and someone may be following it already. */
    if (!fstat(earlier, &old) && !old.st_size) {
        output->stage = STAGE_IN_PLACE;
        memcpy(output->current, path, PATH_MAX);
        return earlier;
    }
    output->earlier = earlier;
    return open_new(output, &old);
}

static bool open_stream(SgOutput *output, const char *path)
{
    if (!strcmp(path, "-")) {
        output->target.descriptor = STDOUT_FILENO;
    } else if (*path && path[strlen(path) - 1] == '/') {
        errno = EISDIR;
        return false;
    } else if (!sg_real_path_find(&output->target, path)) {
        return false;
    }
    /* All who write to stdout share its stream, and so its order and its lock. */
    if (output->target.descriptor == STDOUT_FILENO) {
        output->stream = reserved_stdout ? reserved_stdout : stdout;
        return true;
    }
    const int descriptor = open_descriptor(output);
    if (descriptor < 0)
        return false;
    output->stream = fdopen(descriptor, output->stage == STAGE_THROUGH ? "w" : "w+");
    if (output->stream)
        return true;
    close(descriptor);
    if (output->stage == STAGE_HIDDEN)
        unlink(output->current);
    return false;
}

SgStatus sg_output_check_path(const char *path, SgError *error)
{
    const size_t first = strcspn(path, "/");
    if (first && path[first] && path[first - 1] == ':')
        return sg_error_set(error, SG_ERROR_USAGE,
                            "%s: this is a URL, or a mistyped one, where a file's path is needed",
                            path);
    return SG_OK;
}

SgStatus sg_output_create(SgOutput **out, const char *path, SgOutputParams params,
                          const SgOutputOwner *owner, SgError *error)
{
    *out = NULL;
    if (params.flags & ~(uint32_t)KNOWN_FLAGS)
        return sg_error_set(error, SG_ERROR_USAGE, "%s: unknown flags for an output", path);
    SG_TRY(sg_output_check_path(path, error));
    const char *label = strcmp(path, "-") ? path : "stdout";
    SgOutput *output = calloc(1, sizeof(*output) + strlen(label) + 1);
    if (!output)
        return sg_out_of_memory(error);
    memcpy(output->label, label, strlen(label) + 1);
    output->params = params;
    output->owner = owner ? *owner : (SgOutputOwner){ 0 };
    output->earlier = output->target.descriptor = -1;
    if (open_stream(output, path)) {
        *out = output;
        return SG_OK;
    }
    const SgStatus status = cannot("create", output, error);
    let_go(&output->earlier);
    free(output);
    return status;
}

SgStatus sg_output_open(SgOutput **output, const char *path, uint32_t flags, SgError *error)
{
    sg_hold_standard_descriptors();
    return sg_output_create(output, path, (SgOutputParams){ .flags = flags }, NULL, error);
}

FILE *sg_output_stream(const SgOutput *output)
{
    return output->stream;
}

static bool appear(SgOutput *output)
{
    const char *path = output->target.path;
    const bool replaces = !has_flag(output, SG_OUTPUT_NEVER_REPLACES);
    char name[PATH_MAX];
    if (!sg_file_take_free_name(output->current, path,
                                replaces ? SG_SUFFIX_PARTIAL : SG_SUFFIX_NUMBER, name))
        return false;
    memcpy(output->current, name, PATH_MAX);
    output->stage = replaces && strcmp(name, path) != 0 ? STAGE_BESIDE : STAGE_IN_PLACE;
    if (!replaces)
        note_name(output);
    return sync_name(output, name);
}

static bool write_out(SgOutput *output)
{
    FILE *stream = output->stream;
    /* A pipe cannot be synced, and says so with EINVAL. */
    if (!output->failure &&
        (fflush(stream) || ferror(stream) ||
         (has_flag(output, SG_OUTPUT_SYNC) && fdatasync(fileno(stream)) && errno != EINVAL)))
        output->failure = errno ? errno : EIO;
    if (output->stage != STAGE_THROUGH && output->failure) {
        __fpurge(stream);
        (void)!ftruncate(fileno(stream), output->whole_bytes);
    } else if (output->stage != STAGE_THROUGH) {
        /* The writer may have gone back to fill in a header. */
        const off_t reached = lseek(fileno(stream), 0, SEEK_CUR);
        if (reached > output->whole_bytes && output->params.on_growth)
            output->params.on_growth(output->params.watcher, reached - output->whole_bytes);
        output->whole_bytes = reached > output->whole_bytes ? reached : output->whole_bytes;
    }
    errno = output->failure;
    return !output->failure;
}

SgStatus sg_output_flush(SgOutput *output, SgError *error)
{
    if (!write_out(output))
        return cannot("write", output, error);
    if (output->stage == STAGE_HIDDEN && has_flag(output, SG_OUTPUT_GROWS) && !appear(output))
        return cannot("create", output, error);
    return SG_OK;
}

SgStatus sg_output_write(SgOutput *output, const char *bytes, size_t size, SgError *error)
{
    FILE *stream = output->stream;
    flockfile(stream);
    if (!output->failure && fflush(stream))
        output->failure = errno;
    for (size_t done = 0; done < size && !output->failure;) {
        const ssize_t written = write(fileno(stream), bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            output->failure = errno;
    }
    const SgStatus status = sg_output_flush(output, error);
    funlockfile(stream);
    return status;
}

/* For a file that is closed. */
static SgStatus settle(SgOutput *output, bool complete, SgError *error)
{
    const SgOutputOwner *owner = &output->owner;
    const char *path = output->target.path;
    if (complete && output->stage == STAGE_HIDDEN && !appear(output))
        return cannot("create", output, error);
    const bool beside = output->stage == STAGE_BESIDE;
    if (owner->take_over && (beside || (output->stage == STAGE_IN_PLACE && !complete)))
        return owner->take_over(owner->opaque, output->current, beside ? path : "", complete)
                   ? SG_OK
                   : sg_out_of_memory(error);
    if (beside && complete && !(sg_file_replace(output->current, path) && sync_name(output, path)))
        return cannot("replace", output, error);
    return SG_OK;
}

SgStatus sg_output_close(SgOutput **pointer, bool keep, SgError *error)
{
    SgOutput *output = *pointer;
    *pointer = NULL;
    if (!output)
        return SG_OK;
    SgStatus status = write_out(output) ? SG_OK : cannot("write", output, error);
    if (output->stage != STAGE_THROUGH)
        sg_file_unlock(fileno(output->stream));
    if (output->target.descriptor != STDOUT_FILENO && fclose(output->stream) && !status)
        status = cannot("write", output, error);
    let_go(&output->earlier);
    const SgStatus settled = settle(output, keep && !status, status ? NULL : error);
    if (output->stage == STAGE_HIDDEN)
        unlink(output->current);
    free(output);
    return status ? status : settled;
}
