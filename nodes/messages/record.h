/* One message in a file of the spool. docs/messages.md gives the bytes. */
#ifndef SG_MESSAGES_RECORD_H
#define SG_MESSAGES_RECORD_H

#include "nodes/messages/module.h"

enum {
    SG_RECORD_HEAD_BYTES = 24,
    SG_MOST_MESSAGE_BYTES = 1 << 30,
};

typedef struct SgRecord {
    uint64_t number;
    uint64_t start, end; /* in its file */
    SgMessage message;   /* whose bytes are kept for the next record; free them at last */
    size_t room;         /* there */
} SgRecord;

/* Returns false with errno set, perhaps after writing a part. */
bool sg_record_put(int file, uint64_t offset, uint64_t number, const SgMessage *message);

/* Reads the first sound record from `offset` on, in a file of `size` bytes. Returns SG_END if there
 * is none, and SG_ERROR_FILE with errno set if another try might find one. */
SgStatus sg_record_find(SgRecord *record, int file, uint64_t offset, uint64_t size);

#endif
