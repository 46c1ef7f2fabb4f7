#include "core/base/placing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/path.h"

bool sg_file_name_for_try(char name[PATH_MAX], const char *path, SgSuffix suffix, unsigned nth)
{
    const char *dot = strrchr(path + sg_path_folder_length(path), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    const bool partial = suffix == SG_SUFFIX_PARTIAL;
    return sg_path_fits(!nth ? snprintf(name, PATH_MAX, "%s", path)
                             : snprintf(name, PATH_MAX, "%.*s%s%.0u%s", stem, path,
                                        partial ? ".partial" : "-", partial ? nth - 1 : nth + 1,
                                        path + stem));
}

static bool rename_if_free(const char *from, const char *to)
{
    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
        return true;
    /* Some network file systems cannot do it in one step. */
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    if (lstat(to, &(struct stat){ 0 }))
        return !rename(from, to);
    errno = EEXIST;
    return false;
}

bool sg_file_take_free_name(const char *from, const char *path, SgSuffix suffix,
                            char name[PATH_MAX])
{
    for (unsigned nth = 0; sg_file_name_for_try(name, path, suffix, nth); nth++) {
        if (rename_if_free(from, name))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

static bool sync_path(const char *path, int (*sync)(int descriptor))
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* Some file systems have no way to sync a folder. */
    const bool synced = !sync(descriptor) || errno == EINVAL;
    close(descriptor);
    return synced;
}

bool sg_file_replace(const char *from, const char *path)
{
    if (!sg_file_is_locked(path))
        return sync_path(from, fdatasync) && !rename(from, path);
    errno = EBUSY;
    return false;
}

bool sg_file_sync_name(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%.*s", sg_path_folder_length(path), path);
    return sync_path(folder, fsync);
}

/* These locks belong to a descriptor, so they also keep two runs of one process apart. A file
 * system that has none is no reason to refuse a file. */
bool sg_file_lock(int descriptor)
{
    if (!fcntl(descriptor, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) ||
        (errno != EAGAIN && errno != EACCES))
        return true;
    errno = EBUSY;
    return false;
}

void sg_file_unlock(int descriptor)
{
    (void)fcntl(descriptor, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
}

bool sg_file_is_locked(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock lock = { .l_type = F_RDLCK };
    const bool locked = !fcntl(descriptor, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

const char *sg_file_failure(void)
{
    return errno == EBUSY ? "another run is writing it; stop that one, or choose another path"
                          : strerror(errno);
}
