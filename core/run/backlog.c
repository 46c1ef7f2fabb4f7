#include "core/run/backlog.h"

#include <stdlib.h>

static const int64_t LATE_NS = 2000000000;

enum {
    /* Images that are late are dropped, but for a few, which may be all that `when` let through. */
    LATE_IMAGES_KEPT = 16,
    MOST_IMAGE_BYTES = 256 << 20,
    MOST_OTHER_BYTES = 16 << 20,
    MOST_SPARE = 8,
    ALIGNMENT = 64,
};

static bool is_unwanted(const SgRunNode *sink, const SgJob *job)
{
    return (job->held_back || !job->in[0]->data[0]) && sink->node->ignores_held_back;
}

/* Lays the call's data out behind it, and returns the bytes of both. `call` may be NULL. */
static size_t lay_out(SgCall *call, const SgRunNode *sink, const SgSlot *slot, const SgStep *step)
{
    const SgJob *job = &slot->jobs[step->node].job;
    size_t used = sg_round_up(sizeof(SgCall), ALIGNMENT);
    if (call && job->scratch)
        call->job.job.scratch = (uint8_t *)call + used;
    used += sg_round_up(slot->plan->plan.nodes[step->node].scratch_bytes, ALIGNMENT);
    for (int port = 0; port < SG_MAX_PORTS; port++) {
        const SgView *view = job->in[port];
        if (!view)
            continue;
        const bool needed =
            view->data[0] && (!is_unwanted(sink, job) || !sg_format_is_image(view->shape.format));
        const size_t bytes =
            sg_view_lay_out(call ? &call->views[port] : NULL, &view->shape, view->device,
                            call && needed ? (uint8_t *)call + used : NULL);
        used += needed ? sg_round_up(bytes, ALIGNMENT) : 0;
    }
    return used;
}

/* A spare that does not fit makes way, so that none of an earlier size stays for ever. */
static SgCall *take_memory(SgBacklog *backlog, size_t bytes)
{
    SgCall **link = &backlog->spare;
    while (*link && (*link)->bytes != bytes && (*link)->next)
        link = &(*link)->next;
    SgCall *call = *link;
    if (call && (call->bytes == bytes || backlog->n_spare == MOST_SPARE)) {
        *link = call->next;
        backlog->n_spare--;
        if (call->bytes == bytes)
            return call;
        free(call);
    }
    void *memory;
    return posix_memalign(&memory, ALIGNMENT, bytes) ? NULL : memory;
}

SgCall *sg_backlog_make_call(SgBacklog *backlog, SgRunNode *sink, const SgSlot *slot,
                             const SgStep *step)
{
    const size_t bytes = slot ? lay_out(NULL, sink, slot, step) : sizeof(SgCall);
    SgCall *call = take_memory(backlog, bytes);
    if (call)
        *call = (SgCall){ .bytes = bytes, .sink = sink };
    return call;
}

void sg_call_fill(SgCall *call, const SgSlot *slot, const SgStep *step)
{
    const SgJob *job = &slot->jobs[step->node].job;
    SgJob *copy = &call->job.job;
    call->job = slot->jobs[step->node];
    call->equipment = sg_equipment_ref(slot->plan->equipment[step->node]);
    call->sequence = slot->sequence;
    call->run = step->run;
    call->is_wanted = !is_unwanted(call->sink, job);
    call->has_image =
        call->is_wanted && job->in[0]->data[0] && sg_format_is_image(job->in[0]->shape.format);
    copy->input_name = memcpy(call->name, job->input_name, strlen(job->input_name) + 1);
    lay_out(call, call->sink, slot, step);
    if (copy->scratch)
        memset(copy->scratch, 0, slot->plan->plan.nodes[step->node].scratch_bytes);
    for (int port = 0; port < SG_MAX_PORTS; port++) {
        copy->in[port] = job->in[port] ? &call->views[port] : NULL;
        if (call->views[port].data[0])
            sg_view_copy_slice(&call->views[port], job->in[port], 0, 1);
    }
}

void sg_backlog_add(SgBacklog *backlog, SgCall *call)
{
    call->queued_ns = sg_now_ns();
    *(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = call;
    backlog->newest = call;
    backlog->bytes += call->bytes;
    backlog->n_images += call->has_image;
}

bool sg_backlog_is_late(const SgBacklog *backlog)
{
    return backlog->oldest && backlog->newest->queued_ns - backlog->oldest->queued_ns > LATE_NS;
}

bool sg_backlog_is_overfull(const SgBacklog *backlog)
{
    const size_t most = backlog->n_images ? MOST_IMAGE_BYTES : MOST_OTHER_BYTES;
    return backlog->oldest && backlog->oldest != backlog->newest &&
           (backlog->bytes > most ||
            (backlog->n_images > LATE_IMAGES_KEPT && sg_backlog_is_late(backlog)));
}

SgCall *sg_backlog_take(SgBacklog *backlog)
{
    SgCall *call = backlog->oldest;
    backlog->oldest = call->next;
    backlog->bytes -= call->bytes;
    backlog->n_images -= call->has_image;
    return call;
}

void sg_backlog_recycle(SgBacklog *backlog, SgCall *call)
{
    sg_equipment_unref(&call->equipment);
    if (backlog->n_spare == MOST_SPARE) {
        free(call);
        return;
    }
    call->next = backlog->spare;
    backlog->spare = call;
    backlog->n_spare++;
}

void sg_backlog_release(SgBacklog *backlog)
{
    for (SgCall *call; (call = backlog->spare); free(call))
        backlog->spare = call->next;
    backlog->n_spare = 0;
}
