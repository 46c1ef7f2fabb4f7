/* A backlog holds the calls that wait for a sink of a live part, each with its own copy of the
 * inputs. It is bounded, and gives up the oldest first. The executor's lock guards it. */
#ifndef SG_CORE_BACKLOG_H
#define SG_CORE_BACKLOG_H

#include "core/frame/state.h"
#include "core/run/node.h"

typedef struct SgCall {
    struct SgCall *next;
    size_t bytes; /* of this struct and its data */
    int64_t queued_ns;
    SgRunNode *sink;
    int64_t sequence;   /* of the frame, or of the next one */
    SgRunFunction *run; /* NULL for a lull */
    bool stalled;       /* of a lull */
    bool is_wanted;     /* the sink would miss it */
    bool has_image;

    SgHostedJob job;
    SgEquipment *equipment;
    SgView views[SG_MAX_PORTS];
    char name[SG_NAME_BYTES];
} SgCall;

/* It starts as zeros. */
typedef struct SgBacklog {
    SgCall *oldest, *newest, *spare;
    size_t bytes;
    int n_images, n_spare;
} SgBacklog;

/* A call with room for what the step's sink needs of its job, or for a lull if `slot` is NULL.
 * Returns NULL if there is no memory. */
SgCall *sg_backlog_make_call(SgBacklog *backlog, SgRunNode *sink, const SgSlot *slot,
                             const SgStep *step);
/* Without the lock: makes the copy. */
void sg_call_fill(SgCall *call, const SgSlot *slot, const SgStep *step);
void sg_backlog_add(SgBacklog *backlog, SgCall *call);

/* Whether the oldest call has waited for long, and whether it has to go. */
bool sg_backlog_is_late(const SgBacklog *backlog);
bool sg_backlog_is_overfull(const SgBacklog *backlog);

/* Takes the oldest call out, to be recycled after its use. */
SgCall *sg_backlog_take(SgBacklog *backlog);
void sg_backlog_recycle(SgBacklog *backlog, SgCall *call);

/* Frees the spare memory of one that is empty. */
void sg_backlog_release(SgBacklog *backlog);

#endif
