#include "nodes/messages/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "nodes/messages/common.h"

enum {
    MOST_SEGMENT_BYTES = 4 << 20,
    FEWEST_SEGMENTS = 16, /* in a full spool, so that little is dropped at a time */
    FILE_FLAGS = O_NOFOLLOW | O_CLOEXEC,
};

static const char POSITION_FILE[] = "position";

typedef struct Position {
    uint64_t oldest, inverse;
} Position;

static SgStatus fail(SgSpool *spool, const char *verb, SgError *error)
{
    spool->is_disk_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return sg_spool_error(error, spool->folder->path, verb);
}

static SgSegment *last_segment(const SgSpool *spool)
{
    return &spool->segments[spool->n_segments - 1];
}

static uint64_t end_of(const SgSpool *spool, size_t segment)
{
    return segment + 1 < spool->n_segments ? spool->segments[segment + 1].first : spool->next;
}

static bool list_segment(SgSpool *spool, SgSegment segment)
{
    if (spool->n_segments == spool->room) {
        const size_t room = 2 * spool->room + FEWEST_SEGMENTS;
        SgSegment *larger = realloc(spool->segments, room * sizeof(*larger));
        if (!larger)
            return false;
        spool->segments = larger;
        spool->room = room;
    }
    spool->segments[spool->n_segments++] = segment;
    spool->bytes += segment.bytes;
    return true;
}

/* The one that is being written stays, to spare the disk a new file for each message. */
static void delete_spent_segments(SgSpool *spool)
{
    const size_t most = spool->n_segments - (spool->writing >= 0);
    size_t spent = 0;
    for (; spent < most && end_of(spool, spent) <= spool->oldest; spent++) {
        const SgSegment segment = spool->segments[spent];
        if (segment.first == spool->reading_first)
            sg_close_descriptor(&spool->reading);
        unlinkat(spool->folder->descriptor, sg_segment_name(segment.first).text, 0);
        spool->bytes -= segment.bytes;
    }
    spool->n_segments -= spent;
    if (spent)
        memmove(spool->segments, spool->segments + spent, spool->n_segments * sizeof(SgSegment));
}

static bool list_segments(SgSpool *spool)
{
    const int folder = spool->folder->descriptor;
    struct dirent **entries;
    const int count = scandirat(folder, ".", &entries, sg_is_segment, alphasort);
    bool listed = count >= 0;
    for (int i = 0; listed && i < count; i++) {
        const char *name = entries[i]->d_name;
        struct stat file;
        listed =
            !fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) &&
            list_segment(spool, (SgSegment){ strtoull(name, NULL, 10), (uint64_t)file.st_size });
    }
    sg_free_entries(entries, count);
    return listed;
}

/* Goes on from the record that was read last, if that can lead to the number. */
static SgStatus read_in(SgSpool *spool, SgSegment segment, uint64_t number)
{
    SgRecord *record = &spool->record;
    if (spool->reading < 0 || spool->reading_first != segment.first) {
        sg_close_descriptor(&spool->reading);
        spool->reading_first = segment.first;
        spool->reading = openat(spool->folder->descriptor, sg_segment_name(segment.first).text,
                                O_RDONLY | FILE_FLAGS);
        record->end = 0;
        if (spool->reading < 0)
            return errno == ENOENT ? SG_END : SG_ERROR_FILE;
    }
    uint64_t offset = !record->end || record->number > number ? 0
                      : record->number == number              ? record->start
                                                              : record->end;
    for (;; offset = record->end) {
        SG_TRY(sg_record_find(record, spool->reading, offset, segment.bytes));
        if (record->number >= number)
            return SG_OK;
    }
}

/* Only the last segment has to be read for that. A torn end counts as one damaged message. */
static bool find_next_number(SgSpool *spool)
{
    const SgSegment last = *last_segment(spool);
    if (read_in(spool, last, UINT64_MAX) < 0)
        return false;
    const SgRecord *record = &spool->record;
    const bool has_record = record->end && record->number >= last.first;
    spool->next = (has_record ? record->number + 1 : last.first) +
                  ((has_record ? record->end : 0) < last.bytes);
    if (!last.bytes) {
        sg_close_descriptor(&spool->reading);
        unlinkat(spool->folder->descriptor, sg_segment_name(last.first).text, 0);
        spool->n_segments--;
    }
    return true;
}

/* If this fails or is lost, messages are only sent again. */
static bool save_position(const SgSpool *spool)
{
    const Position position = { spool->oldest, ~spool->oldest };
    return pwrite(spool->position_file, &position, sizeof(position), 0) == sizeof(position);
}

SgStatus sg_spool_open(SgSpool *spool, const SgFolder *folder, uint64_t most_bytes, bool sync,
                       SgError *error)
{
    *spool = (SgSpool){ folder, most_bytes, .writing = -1, .sync = sync, .reading = -1 };
    spool->position_file =
        openat(folder->descriptor, POSITION_FILE, O_RDWR | O_CREAT | FILE_FLAGS, 0600);
    if (spool->position_file < 0 || !list_segments(spool) ||
        (spool->n_segments && !find_next_number(spool)))
        return fail(spool, "read", error);
    Position position;
    const bool is_sound =
        pread(spool->position_file, &position, sizeof(position), 0) == sizeof(position) &&
        position.oldest == ~position.inverse && position.oldest <= INT64_MAX;
    spool->oldest = spool->n_segments ? spool->segments->first : spool->next;
    if (is_sound && position.oldest > spool->oldest)
        spool->oldest = position.oldest;
    /* A power cut may have kept the position, and lost delivered messages before it. */
    spool->next = spool->next > spool->oldest ? spool->next : spool->oldest;
    delete_spent_segments(spool);
    return SG_OK;
}

void sg_spool_close(SgSpool *spool, bool is_spent)
{
    sg_close_descriptor(&spool->writing);
    sg_close_descriptor(&spool->reading);
    sg_close_descriptor(&spool->position_file);
    if (is_spent) {
        delete_spent_segments(spool);
        unlinkat(spool->folder->descriptor, POSITION_FILE, 0);
    }
    free(spool->segments);
    free(spool->record.message.bytes);
}

static bool fits(uint64_t bytes, const SgMessage *message, uint64_t most)
{
    return bytes + SG_RECORD_HEAD_BYTES + message->size <= most;
}

bool sg_spool_has_room(const SgSpool *spool, const SgMessage *message)
{
    return !sg_spool_waiting(spool) || fits(spool->bytes, message, spool->most_bytes);
}

uint64_t sg_spool_drop_oldest(SgSpool *spool)
{
    const uint64_t before = spool->oldest;
    size_t segment = 0;
    while (segment + 1 < spool->n_segments && end_of(spool, segment) <= before)
        segment++;
    sg_spool_advance(spool, end_of(spool, segment));
    return spool->oldest - before;
}

SgStatus sg_spool_flush(SgSpool *spool, SgError *error)
{
    const bool needs_sync = spool->needs_sync;
    spool->needs_sync = false;
    return needs_sync && fdatasync(spool->writing) ? fail(spool, "write", error) : SG_OK;
}

static SgStatus begin_segment(SgSpool *spool, SgError *error)
{
    const int folder = spool->folder->descriptor;
    SG_TRY(sg_spool_flush(spool, error));
    sg_close_descriptor(&spool->writing);
    delete_spent_segments(spool);
    int file = openat(folder, sg_segment_name(spool->next).text,
                      O_WRONLY | O_CREAT | O_TRUNC | FILE_FLAGS, 0600);
    if (file < 0 || (spool->sync && fsync(folder)) ||
        !list_segment(spool, (SgSegment){ .first = spool->next })) {
        const SgStatus status = fail(spool, "write", error);
        sg_close_descriptor(&file);
        return status;
    }
    spool->writing = file;
    return SG_OK;
}

/* After a write has failed. The segment ends there, so that it can be deleted once delivered. */
static SgStatus take_back(SgSpool *spool, SgError *error)
{
    const SgStatus status = fail(spool, "write", error);
    const uint64_t bytes = last_segment(spool)->bytes;
    if (!ftruncate(spool->writing, (off_t)bytes) && bytes) {
        SG_TRY(sg_spool_flush(spool, error));
        sg_close_descriptor(&spool->writing);
    }
    return status;
}

SgStatus sg_spool_add(SgSpool *spool, const SgMessage *message, SgError *error)
{
    const uint64_t share = spool->most_bytes / FEWEST_SEGMENTS;
    const uint64_t most = share < MOST_SEGMENT_BYTES ? share : MOST_SEGMENT_BYTES;
    if (spool->writing < 0 ||
        (last_segment(spool)->bytes && !fits(last_segment(spool)->bytes, message, most)))
        SG_TRY(begin_segment(spool, error));
    SgSegment *last = last_segment(spool);
    if (!sg_record_put(spool->writing, last->bytes, spool->next, message))
        return take_back(spool, error);
    last->bytes += SG_RECORD_HEAD_BYTES + message->size;
    spool->bytes += SG_RECORD_HEAD_BYTES + message->size;
    spool->next++;
    spool->needs_sync = spool->sync;
    return SG_OK;
}

SgStatus sg_spool_read(SgSpool *spool, uint64_t number, SgError *error)
{
    for (size_t i = 0; i < spool->n_segments; i++) {
        const uint64_t end = end_of(spool, i);
        const SgStatus status = number < end ? read_in(spool, spool->segments[i], number) : SG_END;
        if (status < 0)
            return fail(spool, "read", error);
        if (!status && spool->record.number < end)
            return SG_OK;
    }
    return SG_END;
}

void sg_spool_advance(SgSpool *spool, uint64_t number)
{
    if (number <= spool->oldest)
        return;
    spool->oldest = number;
    save_position(spool);
    delete_spent_segments(spool);
}
