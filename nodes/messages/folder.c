#include "nodes/messages/folder.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "nodes/messages/common.h"

enum {
    VERSION = 1,
    HASH_DIGITS = 8,
    NUMBER_DIGITS = 20,
    MOST_TRIES = 100,
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
};

static const char VERSION_FILE[] = "version", SEGMENT_ENDING[] = ".messages";

SgSegmentName sg_segment_name(uint64_t first)
{
    SgSegmentName name;
    snprintf(name.text, sizeof(name.text), "%0*" PRIu64 "%s", NUMBER_DIGITS, first, SEGMENT_ENDING);
    return name;
}

int sg_is_segment(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return *name == '0' && strspn(name, "0123456789") == NUMBER_DIGITS &&
           !strcmp(name + NUMBER_DIGITS, SEGMENT_ENDING);
}

void sg_free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    if (count >= 0)
        free((void *)entries);
}

SgStatus sg_folder_init(SgFolder *folder, const char *sink, const SgDestination *destination,
                        SgError *error)
{
    const char *given = destination->params->spool;
    *folder = (SgFolder){ .parent_path = *given ? given : "spool",
                          .is_default = !*given,
                          .parent = -1,
                          .descriptor = -1 };
    char *end = folder->name;
    for (; *sink; sink++) {
        if (end + sizeof("%00.") + HASH_DIGITS > folder->name + sizeof(folder->name))
            return sg_error_set(error, SG_ERROR_GRAPH, "its name is too long for a spool's folder");
        const uint8_t c = (uint8_t)*sink;
        if (c < 0x80 && (isalnum(c) || c == '-' || c == '_'))
            *end++ = *sink;
        else
            end += snprintf(end, sizeof("%00"), "%%%02X", c);
    }
    if (folder->is_default)
        snprintf(end, HASH_DIGITS + 2, ".%0*" PRIx32, HASH_DIGITS,
                 sg_destination_hash(destination));
    if (snprintf(folder->path, PATH_MAX, "%s/%s", folder->parent_path, folder->name) >= PATH_MAX)
        return sg_error_set(error, SG_ERROR_GRAPH, "the path of spool is too long");
    return strstr(given, "://")
               ? sg_error_set(error, SG_ERROR_GRAPH, "spool is a folder's path, and not a URL")
               : SG_OK;
}

static void sync_holder_of(const char *made)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/..", made);
    int holder = open(path, FOLDER_FLAGS);
    if (holder >= 0)
        fsync(holder);
    sg_close_descriptor(&holder);
}

static bool make_folders(const char *whole, bool sync)
{
    char path[PATH_MAX];
    for (const char *end = whole; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(path, sizeof(path), "%.*s", (int)(end - whole), whole);
        const bool made = !mkdir(path, 0700);
        if (!made && errno != EEXIST)
            return false;
        if (made && sync)
            sync_holder_of(path);
    }
    return true;
}

/* It fails with ENOENT if another run has just removed a folder on the way. */
static bool make_and_lock(SgFolder *folder, bool sync)
{
    sg_folder_close(folder, false);
    struct stat held, named;
    if (!make_folders(folder->path, sync) ||
        (folder->parent = open(folder->parent_path, FOLDER_FLAGS)) < 0 ||
        (folder->descriptor = openat(folder->parent, folder->name, FOLDER_FLAGS | O_NOFOLLOW)) <
            0 ||
        flock(folder->descriptor, LOCK_EX | LOCK_NB) || fstat(folder->descriptor, &held) ||
        fstatat(folder->parent, folder->name, &named, 0))
        return false;
    errno = ENOENT;
    return held.st_ino == named.st_ino;
}

static int is_foreign(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return !sg_is_segment(entry) && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
           strcmp(name, SG_ASIDE_FOLDER) != 0;
}

static bool holds_any(int parent, const char *name, int (*filter)(const struct dirent *))
{
    struct dirent **entries;
    const int count = scandirat(parent, name, &entries, filter, NULL);
    sg_free_entries(entries, count);
    return count > 0;
}

static SgStatus refuse_foreign(const SgFolder *folder, SgError *error)
{
    return sg_error_set(error, SG_ERROR_FILE,
                        "%s: this folder holds other files, and is no spool; name another in spool",
                        folder->path);
}

/* A power cut may have left the file empty. */
static SgStatus settle_version(const SgFolder *folder, SgError *error)
{
    if (faccessat(folder->descriptor, VERSION_FILE, F_OK, 0) &&
        holds_any(folder->descriptor, ".", is_foreign))
        return refuse_foreign(folder, error);
    int file =
        openat(folder->descriptor, VERSION_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    char text[16] = "", *end;
    const bool is_read = file >= 0 && pread(file, text, sizeof(text) - 1, 0) >= 0;
    const long version = strtol(text, &end, 10);
    SgStatus status = SG_OK;
    if (!is_read || (!*text && dprintf(file, "%d\n", VERSION) < 0))
        status = sg_spool_error(error, folder->path, "write");
    else if (*text && (version < VERSION || strcmp(end, "\n") != 0))
        status = refuse_foreign(folder, error);
    else if (version > VERSION)
        status = sg_error_set(error, SG_ERROR_FILE,
                              "%s: this spool has version %ld, from a newer streamgraph; let that "
                              "deliver it, or name another in spool",
                              folder->path, version);
    sg_close_descriptor(&file);
    return status;
}

SgStatus sg_folder_open(SgFolder *folder, bool sync, SgError *error)
{
    for (int tries = 1; !make_and_lock(folder, sync); tries++) {
        if (errno == EWOULDBLOCK)
            return sg_error_set(error, SG_ERROR_FILE,
                                "%s: another run is using this spool; give each its own in spool",
                                folder->path);
        if (errno != ENOENT || tries == MOST_TRIES)
            return sg_spool_error(error, folder->path, "make");
    }
    return settle_version(folder, error);
}

void sg_folder_close(SgFolder *folder, bool is_spent)
{
    if (is_spent) {
        unlinkat(folder->descriptor, VERSION_FILE, 0);
        unlinkat(folder->parent, folder->name, AT_REMOVEDIR);
    }
    /* The working directory may have changed. A folder that the user has named stays. */
    struct stat held, named;
    if (is_spent && folder->is_default && !fstat(folder->parent, &held) &&
        !stat(folder->parent_path, &named) && held.st_ino == named.st_ino &&
        held.st_dev == named.st_dev)
        rmdir(folder->parent_path);
    /* A child of the program may share the descriptor. */
    if (folder->descriptor >= 0)
        flock(folder->descriptor, LOCK_UN);
    sg_close_descriptor(&folder->descriptor);
    sg_close_descriptor(&folder->parent);
}

/* The folder of a run at work counts too, since a try at its lock could turn such a run away. */
void sg_folder_report_strays(const SgFolder *folder, SgNode *node)
{
    const size_t length = strcspn(folder->name, ".");
    struct dirent **entries;
    const int count = scandirat(folder->parent, ".", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcspn(name, ".") == length && !strncmp(name, folder->name, length) &&
            strcmp(name, folder->name) != 0 && holds_any(folder->parent, name, sg_is_segment))
            sg_node_report(node, SG_NOTICE_WARNING, 1,
                           "%s/%s holds messages for another address, which this run does not "
                           "send; to have them sent here, rename it to %s between two runs",
                           folder->parent_path, name, folder->name);
    }
    sg_free_entries(entries, count);
}
