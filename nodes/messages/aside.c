#include "nodes/messages/aside.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "nodes/messages/common.h"

enum {
    MOST_FILES = 1000,
    DIGITS = 12,
};

static int is_ours(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return strspn(name, "0123456789") == DIGITS &&
           (!strcmp(name + DIGITS, ".json") || !strcmp(name + DIGITS, ".jpg"));
}

/* Leaves the newest that fit in `room`, and returns the number for the next. */
static uint64_t make_room(int folder, uint64_t room)
{
    struct dirent **entries;
    const int count = scandirat(folder, ".", &entries, is_ours, alphasort);
    uint64_t bytes = 0;
    for (int i = count - 1; i >= 0; i--) {
        struct stat file;
        if (!fstatat(folder, entries[i]->d_name, &file, AT_SYMLINK_NOFOLLOW))
            bytes += (uint64_t)file.st_size;
        if (bytes > room || count - i >= MOST_FILES)
            unlinkat(folder, entries[i]->d_name, 0);
    }
    const uint64_t next = count > 0 ? strtoull(entries[count - 1]->d_name, NULL, 10) + 1 : 0;
    sg_free_entries(entries, count);
    return next;
}

bool sg_set_aside(const SgFolder *folder, const SgMessage *message, uint64_t most_bytes)
{
    if (message->size > most_bytes)
        return false;
    mkdirat(folder->descriptor, SG_ASIDE_FOLDER, 0700);
    int aside = openat(folder->descriptor, SG_ASIDE_FOLDER,
                       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (aside < 0)
        return false;
    char name[32];
    snprintf(name, sizeof(name), "%0*" PRIu64 "%s", DIGITS,
             make_room(aside, most_bytes - message->size),
             message->kind == SG_MESSAGE_JPEG ? ".jpg" : ".json");
    int file = openat(aside, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool kept =
        file >= 0 && write(file, message->bytes, message->size) == (ssize_t)message->size;
    if (file >= 0 && !kept)
        unlinkat(aside, name, 0);
    sg_close_descriptor(&file);
    sg_close_descriptor(&aside);
    return kept;
}
