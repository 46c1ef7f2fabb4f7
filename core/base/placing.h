/* Giving a file its name without harm to another. These return false with errno set. */
#ifndef SG_CORE_PLACING_H
#define SG_CORE_PLACING_H

#include <limits.h>
#include <stdbool.h>

/* The names to fall back on when a path is taken. */
typedef enum SgSuffix {
    SG_SUFFIX_NUMBER,  /* NAME-2.EXT, NAME-3.EXT and so on */
    SG_SUFFIX_PARTIAL, /* NAME.partial.EXT, NAME.partial1.EXT and so on */
} SgSuffix;

/* The name for the nth try, where 0 is the path itself. */
bool sg_file_name_for_try(char name[PATH_MAX], const char *path, SgSuffix suffix, unsigned nth);

/* Renames `from` to the first name for `path` that is free, and gives that in `name`. */
bool sg_file_take_free_name(const char *from, const char *path, SgSuffix suffix,
                            char name[PATH_MAX]);

/* Renames `from` to `path` once its data is on the disk, so a power cut leaves one of the two. */
bool sg_file_replace(const char *from, const char *path);

/* A new name survives a power cut only once its folder is on the disk. */
bool sg_file_sync_name(const char *path);

/* Whoever writes a file holds its lock. Locking fails with EBUSY if another has it. */
bool sg_file_lock(int descriptor);
/* Closing is not enough, as a forked child may still have the descriptor. */
void sg_file_unlock(int descriptor);
bool sg_file_is_locked(const char *path);

/* The words for errno after any of these. */
const char *sg_file_failure(void);

#endif
