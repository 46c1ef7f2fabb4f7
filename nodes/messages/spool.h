/* A queue of messages on disk. They are numbered, and lie in segments: files that only grow, and
 * that are deleted whole. One thread at a time may use it. */
#ifndef SG_MESSAGES_SPOOL_H
#define SG_MESSAGES_SPOOL_H

#include "nodes/messages/folder.h"
#include "nodes/messages/record.h"

typedef struct SgSegment {
    uint64_t first; /* its messages end where those of the next begin */
    uint64_t bytes;
} SgSegment;

typedef struct SgSpool {
    const SgFolder *folder;
    uint64_t most_bytes, bytes;
    uint64_t oldest, next; /* those from the one up to the other are waiting */
    SgSegment *segments;
    size_t n_segments, room;
    int position_file;

    int writing; /* the last segment, or -1 until this run has begun one */
    bool sync, needs_sync;
    bool is_disk_full; /* and that was the cause of the last failure */

    int reading; /* or -1 */
    uint64_t reading_first;
    SgRecord record; /* the last that was read there, if its `end` is not 0 */
} SgSpool;

/* sg_spool_close() has to follow, also after a failure. */
SgStatus sg_spool_open(SgSpool *spool, const SgFolder *folder, uint64_t most_bytes, bool sync,
                       SgError *error);

/* If `is_spent`, it leaves no file. */
void sg_spool_close(SgSpool *spool, bool is_spent);

static inline uint64_t sg_spool_waiting(const SgSpool *spool)
{
    return spool->next - spool->oldest;
}

/* There always is room while none is waiting. */
bool sg_spool_has_room(const SgSpool *spool, const SgMessage *message);

/* Gives up the oldest segment, and returns how many were waiting in it. */
uint64_t sg_spool_drop_oldest(SgSpool *spool);

SgStatus sg_spool_add(SgSpool *spool, const SgMessage *message, SgError *error);

/* With `sync`, waits until all that was added is on the disk. */
SgStatus sg_spool_flush(SgSpool *spool, SgError *error);

/* Reads the first sound message from that number on into `record`, or returns SG_END. */
SgStatus sg_spool_read(SgSpool *spool, uint64_t number, SgError *error);

/* Forgets the messages before that number. */
void sg_spool_advance(SgSpool *spool, uint64_t number);

#endif
