/* Where a path leads, also when the file or some of its folders do not exist yet. */
#ifndef SG_CORE_PATH_H
#define SG_CORE_PATH_H

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

typedef struct SgRealPath {
    char path[PATH_MAX]; /* absolute, with no links, "." or ".." */
    /* The open descriptor that it names, as /dev/stdout names 1, or else -1. `path` is then the
     * descriptor's link in /proc. */
    int descriptor;
} SgRealPath;

/* Returns false and sets errno if the path is empty or too long, or its links form a loop. */
bool sg_real_path_find(SgRealPath *real, const char *path);

/* The length of an absolute path's folder, with its slash. */
static inline int sg_path_folder_length(const char *path)
{
    return (int)(strrchr(path, '/') + 1 - path);
}

/* For the result of snprintf() into PATH_MAX bytes. Sets errno if it was cut. */
static inline bool sg_path_fits(int length)
{
    if (length >= PATH_MAX)
        errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

#endif
