#include "core/frame/batch.h"

static int node_of(const SgSlot *slot)
{
    return slot->plan->plan.steps[slot->batch.step].node;
}

static SgJob *job_of(const SgSlot *slot)
{
    return &slot->jobs[node_of(slot)].job;
}

static bool are_alike(const SgSlot *a, const SgSlot *b)
{
    return a->batch.kind == b->batch.kind && sg_device_equal(job_of(a)->device, job_of(b)->device);
}

SgSlotState sg_batch_join(SgSlot *slot)
{
    slot->batch = (SgBatchPlace){ .role = SG_BATCH_LEADING, .step = slot->step };
    slot->batch.kind = job_of(slot)->prepared ? job_of(slot)->prepared : slot;
    SgSlot **link = &slot->context->batches->first;
    for (; *link; link = &(*link)->batch.next)
        if (are_alike(*link, slot))
            slot->batch.role = SG_BATCH_WAITING;
    *link = slot;
    return slot->batch.role == SG_BATCH_LEADING ? SG_SLOT_READY : SG_SLOT_AWAITS_BATCH;
}

/* The leader is the first of its kind in the list. */
void sg_batch_gather(SgSlot *leader)
{
    int room =
        leader->batch.goes_alone ? 0 : leader->plan->plan.nodes[node_of(leader)].max_batch - 1;
    SgJob *last = job_of(leader);
    for (SgSlot *slot = leader->batch.next; slot && room; slot = slot->batch.next) {
        if (!are_alike(slot, leader))
            continue;
        slot->batch.role = SG_BATCH_RIDING;
        last->next_in_batch = job_of(slot);
        last = job_of(slot);
        room--;
    }
}

static void make_ready(SgSlot *slot)
{
    slot->state = SG_SLOT_READY;
    sg_executor_notify(slot->context->executor, slot->context->client);
}

/* The next leader is readied before the riders, so that the device is not kept waiting for them. */
static void leave(SgSlot *leader)
{
    SgSlot *next = leader->batch.next;
    while (next && !(next->batch.role == SG_BATCH_WAITING && are_alike(next, leader)))
        next = next->batch.next;
    if (next) {
        next->batch.role = SG_BATCH_LEADING;
        make_ready(next);
    }
    leader->batch.role = SG_BATCH_OUTSIDE;
    for (SgSlot **link = &leader->context->batches->first, *slot; (slot = *link);) {
        if (slot->batch.role == SG_BATCH_SERVED)
            make_ready(slot);
        if (slot == leader || slot->batch.role == SG_BATCH_SERVED)
            *link = slot->batch.next;
        else
            link = &slot->batch.next;
    }
    sg_executor_wake(leader->context->executor, SG_WANTS_ANYTHING);
}

bool sg_batch_end(SgSlot *leader, bool done)
{
    int size = 1;
    job_of(leader)->next_in_batch = NULL;
    for (SgSlot *slot = leader->batch.next; slot; slot = slot->batch.next) {
        if (slot->batch.role != SG_BATCH_RIDING || !are_alike(slot, leader))
            continue;
        size++;
        job_of(slot)->next_in_batch = NULL;
        slot->batch.goes_alone = !done;
        slot->batch.role = done ? SG_BATCH_SERVED : SG_BATCH_WAITING;
    }
    leader->context->batches->by_size[size] += done;
    const bool tries_again = !done && size > 1 && !sg_slot_is_abandoned(leader);
    if (tries_again) {
        leader->batch.goes_alone = true;
        leader->step = leader->batch.step;
    } else {
        leave(leader);
    }
    return tries_again;
}
