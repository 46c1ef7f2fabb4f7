/* What a node remembers of each id, in memory that does not grow. It starts as zeros. */
#ifndef SG_SUPPORT_ID_TABLE_H
#define SG_SUPPORT_ID_TABLE_H

#include "nodes/support/nodes.h"

/* The start of each entry. */
typedef struct SgIdEntry {
    uint64_t seen_in; /* the latest frame that had it, counting from 1 */
    int32_t id;
} SgIdEntry;

typedef struct SgIdTable {
    void *entries;
    size_t entry_bytes;
    uint32_t room;
    uint64_t first_frame; /* at least 1; ids that were last seen before it are forgotten */
} SgIdTable;

/* For small entries, and frames of up to that many rows. */
static inline uint32_t sg_id_room(int rows)
{
    return (uint32_t)sg_max(4 * rows, 4096);
}

static inline bool sg_id_is_in(SgIdTable table, const SgIdEntry *entry, int32_t id)
{
    return entry->seen_in >= table.first_frame && entry->id == id;
}

/* The id's entry. A new id gets that of one which has long been gone, for the caller to replace. */
static inline void *sg_id_place(SgIdTable table, int32_t id)
{
    const uint64_t first = (uint64_t)((uint32_t)id * 0x9e3779b9U) * table.room >> 32, tried = 16;
    SgIdEntry *stalest = NULL;
    for (uint64_t i = first; i < first + tried; i++) {
        SgIdEntry *entry =
            (SgIdEntry *)((uint8_t *)table.entries + i % table.room * table.entry_bytes);
        if (sg_id_is_in(table, entry, id))
            return entry;
        if (!stalest || entry->seen_in < stalest->seen_in)
            stalest = entry;
    }
    return stalest;
}

#endif
