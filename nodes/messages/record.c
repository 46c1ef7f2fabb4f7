#include "nodes/messages/record.h"

#include <stdlib.h>
#include <sys/uio.h>
#include <zlib.h>

#include "nodes/messages/common.h"

/* Neither UTF-8 nor the coded data of a JPEG can hold these bytes. */
static const uint8_t MARK[] = { 0xff, 'S', 'G', 'M' };

typedef struct Head {
    uint8_t mark[sizeof(MARK)];
    uint32_t checksum; /* of the rest, and of the message */
    uint64_t number;
    uint32_t size, kind;
} Head;

_Static_assert(sizeof(Head) == SG_RECORD_HEAD_BYTES, "a head has no padding");

static uint32_t checksum_of(const Head *head, const char *bytes)
{
    const size_t first = offsetof(Head, number);
    const uLong start = crc32_z(0, (const Bytef *)head + first, sizeof(*head) - first);
    return (uint32_t)crc32_z(start, (const Bytef *)bytes, head->size);
}

bool sg_record_put(int file, uint64_t offset, uint64_t number, const SgMessage *message)
{
    Head head = { .number = number, .size = (uint32_t)message->size, .kind = message->kind };
    memcpy(head.mark, MARK, sizeof(MARK));
    head.checksum = checksum_of(&head, message->bytes);
    struct iovec parts[] = { { &head, sizeof(head) }, { message->bytes, message->size } };
    while (parts[1].iov_len) {
        const ssize_t written = pwritev(file, parts, SG_COUNT(parts), (off_t)offset);
        if (written < 0 && errno != EINTR)
            return false;
        size_t rest = written < 0 ? 0 : (size_t)written;
        offset += rest;
        for (struct iovec *part = parts; part < parts + SG_COUNT(parts); part++) {
            const size_t done = rest < part->iov_len ? rest : part->iov_len;
            *part = (struct iovec){ (char *)part->iov_base + done, part->iov_len - done };
            rest -= done;
        }
    }
    return true;
}

/* A bad sector is damage like any other, and must not hold up the rest. */
static SgStatus read_exactly(int file, void *bytes, size_t size, uint64_t offset)
{
    const ssize_t got = pread(file, bytes, size, (off_t)offset);
    return got == (ssize_t)size ? SG_OK : got >= 0 || errno == EIO ? SG_SKIP : SG_ERROR_FILE;
}

/* Returns SG_SKIP if no sound record starts there. */
static SgStatus read_at(SgRecord *record, int file, uint64_t offset, uint64_t size)
{
    Head head;
    SG_TRY(read_exactly(file, &head, sizeof(head), offset));
    const uint64_t end = offset + sizeof(head) + head.size;
    if (memcmp(head.mark, MARK, sizeof(MARK)) != 0 || end > size || !head.size ||
        head.size > SG_MOST_MESSAGE_BYTES ||
        (head.kind != SG_MESSAGE_JSON && head.kind != SG_MESSAGE_JPEG))
        return SG_SKIP;
    if (head.size > record->room) {
        char *larger = realloc(record->message.bytes, head.size);
        if (!larger)
            return SG_ERROR_FILE;
        record->message.bytes = larger;
        record->room = head.size;
    }
    SG_TRY(read_exactly(file, record->message.bytes, head.size, offset + sizeof(head)));
    if (checksum_of(&head, record->message.bytes) != head.checksum)
        return SG_SKIP;
    record->number = head.number;
    record->start = offset;
    record->end = end;
    record->message.kind = (SgMessageKind)head.kind;
    record->message.size = head.size;
    return SG_OK;
}

/* The next offset that is worth a look. */
static uint64_t pass_damage(int file, uint64_t offset)
{
    uint8_t block[4096];
    const ssize_t got = pread(file, block, sizeof(block), (off_t)offset);
    const uint8_t *mark = got > 0 ? memmem(block, (size_t)got, MARK, sizeof(MARK)) : NULL;
    return offset + (mark ? (size_t)(mark - block) : sizeof(block) - sizeof(MARK));
}

SgStatus sg_record_find(SgRecord *record, int file, uint64_t offset, uint64_t size)
{
    for (; offset + sizeof(Head) < size; offset = pass_damage(file, offset + 1)) {
        const SgStatus status = read_at(record, file, offset, size);
        if (status != SG_SKIP)
            return status;
    }
    return SG_END;
}
