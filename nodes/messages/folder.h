/* The folder that holds one sink's spool: its name, its lock and its version. */
#ifndef SG_MESSAGES_FOLDER_H
#define SG_MESSAGES_FOLDER_H

#include <dirent.h>
#include <limits.h>

#include "nodes/messages/destination.h"

#define SG_ASIDE_FOLDER "refused"

typedef struct SgFolder {
    const char *parent_path;
    bool is_default;
    char name[NAME_MAX + 1], path[PATH_MAX];
    int parent, descriptor; /* or -1 */
} SgFolder;

/* Only chooses the name. */
SgStatus sg_folder_init(SgFolder *folder, const char *sink, const SgDestination *destination,
                        SgError *error);

/* Makes the folder if need be, and locks it. */
SgStatus sg_folder_open(SgFolder *folder, bool sync, SgError *error);

/* If `is_spent`, it removes the folder too, unless something else is in there. */
void sg_folder_close(SgFolder *folder, bool is_spent);

/* Says which messages of a sink with this name wait for another address. */
void sg_folder_report_strays(const SgFolder *folder, SgNode *node);

/* A file of messages is named by the number of its first. */
typedef struct SgSegmentName {
    char text[32];
} SgSegmentName;

SgSegmentName sg_segment_name(uint64_t first);

/* A filter for scandir(). */
int sg_is_segment(const struct dirent *entry);

/* Frees what scandir() gave, if that did not fail. */
void sg_free_entries(struct dirent **entries, int count);

#endif
