/* Finding and deleting the files that a sink's path could have made. The folders before the path's
 * first field are as the user has typed them. From there on, no symbolic link is followed. */
#ifndef SG_SINK_OLD_FILES_H
#define SG_SINK_OLD_FILES_H

#include <streamgraph/node.h>

typedef struct SgOldFile {
    char *path;
    double changed; /* in seconds since 1970 */
    double bytes;
    bool is_newest; /* of all */
} SgOldFile;

/* Fill in the first four, and leave the rest as zeros. */
typedef struct SgOldFiles {
    SgNode *node;
    const char *path;          /* with its fields */
    const SgRowType *row_type; /* of the columns among those, or NULL */
    double run_began;

    double bytes;      /* of them all */
    SgOldFile *oldest; /* only so many are listed, which keeps memory flat */
    int count, first;  /* those before `first` have been dealt with */
} SgOldFiles;

/* Read-only files are left out. Returns false with errno set if it may have missed some. */
bool sg_old_files_list(SgOldFiles *files);

/* NULL at the end of the list. It lasts until the next listing. */
static inline const SgOldFile *sg_old_files_oldest(const SgOldFiles *files)
{
    return files->first < files->count ? &files->oldest[files->first] : NULL;
}

typedef enum SgDeletion {
    SG_DELETION_DONE,
    SG_DELETION_SPARED, /* it is in use, or has changed since the listing */
    SG_DELETION_FAILED, /* errno says why */
} SgDeletion;

/* The list moves on in any case. */
SgDeletion sg_old_files_delete_oldest(SgOldFiles *files);

void sg_old_files_release(SgOldFiles *files);

#endif
