/* Gives each buffer its place in a slot's memory. A buffer takes over the block of one that is
 * done with, so a long chain needs no more memory than a short one. */
#include <stdlib.h>

#include "core/plan/plan.h"

enum {
    BLOCK_ALIGNMENT = 256,
    CANDIDATES = 16, /* free blocks looked at, which keeps planning linear */
};

typedef struct Life {
    int last_step;
    int next_ending; /* another buffer with the same last step */
    int next_free;
    size_t block_bytes;
} Life;

typedef struct Assigner {
    SgPlan *plan;
    Life *lives;
    int *ending;              /* for each step, the first buffer whose life it ends */
    int free[SG_MAX_DEVICES]; /* buffers whose blocks are free, the latest first */
} Assigner;

/* Finds the last step that needs each buffer. If a device uses a buffer in another's memory, that
 * use is known to be over only at the device's next wait. */
static void measure_lives(Assigner *assigner)
{
    SgPlan *plan = assigner->plan;
    int next_wait[SG_MAX_DEVICES] = { 0 };
    for (int index = plan->n_steps - 1; index >= 0; index--) {
        const SgStep *step = &plan->steps[index];
        if (step->kind == SG_STEP_WAIT)
            next_wait[step->device] = index;
        assigner->ending[index] = SG_NONE;
        SgAccess accesses[SG_MAX_ACCESSES];
        for (int i = sg_step_accesses(plan, step, accesses) - 1; i >= 0; i--) {
            SgPlanBuffer *buffer = &plan->buffers[accesses[i].buffer];
            Life *life = &assigner->lives[accesses[i].buffer];
            const bool foreign = accesses[i].device != buffer->device;
            const int over = foreign ? next_wait[accesses[i].device] : index;
            buffer->shared |= foreign;
            life->last_step = over > life->last_step ? over : life->last_step;
        }
    }
    for (int buffer = 0; buffer < plan->n_buffers; buffer++) {
        Life *life = &assigner->lives[buffer];
        if (plan->buffers[buffer].role == SG_BUFFER_OWN && !plan->buffers[buffer].watched) {
            life->next_ending = assigner->ending[life->last_step];
            assigner->ending[life->last_step] = buffer;
        }
    }
}

static void give_new_block(Assigner *assigner, int index)
{
    SgPlan *plan = assigner->plan;
    SgPlanBuffer *buffer = &plan->buffers[index];
    buffer->block = plan->n_blocks++;
    buffer->offset = 0;
    if (buffer->role == SG_BUFFER_INPUT || buffer->role == SG_BUFFER_OUTPUT)
        return;
    buffer->offset = plan->slot_bytes[buffer->device];
    assigner->lives[index].block_bytes = sg_round_up(buffer->bytes, BLOCK_ALIGNMENT);
    plan->slot_bytes[buffer->device] += assigner->lives[index].block_bytes;
}

static void give_block(Assigner *assigner, int index)
{
    SgPlanBuffer *buffer = &assigner->plan->buffers[index];
    Life *lives = assigner->lives;
    int *best = NULL, *link = &assigner->free[buffer->device];
    for (int tried = 0; tried < CANDIDATES && *link != SG_NONE;
         tried++, link = &lives[*link].next_free) {
        /* A histogram would waste an image's block. */
        const size_t bytes = lives[*link].block_bytes;
        const bool fits = bytes >= buffer->bytes && bytes <= 16 * buffer->bytes + BLOCK_ALIGNMENT;
        if (fits && (!best || bytes < lives[*best].block_bytes))
            best = link;
    }
    if (!best || buffer->role != SG_BUFFER_OWN) {
        give_new_block(assigner, index);
        return;
    }
    buffer->block = assigner->plan->buffers[*best].block;
    buffer->offset = assigner->plan->buffers[*best].offset;
    lives[index].block_bytes = lives[*best].block_bytes;
    *best = lives[*best].next_free;
}

static void assign(Assigner *assigner)
{
    const SgPlan *plan = assigner->plan;
    measure_lives(assigner);
    for (int device = 0; device < SG_MAX_DEVICES; device++)
        assigner->free[device] = SG_NONE;
    for (int index = 0; index < plan->n_steps; index++) {
        SgAccess accesses[SG_MAX_ACCESSES];
        for (int i = 0, count = sg_step_accesses(plan, &plan->steps[index], accesses); i < count;
             i++)
            if (accesses[i].writes)
                give_block(assigner, accesses[i].buffer);
        for (int buffer = assigner->ending[index]; buffer != SG_NONE;
             buffer = assigner->lives[buffer].next_ending) {
            int *free = &assigner->free[plan->buffers[buffer].device];
            assigner->lives[buffer].next_free = *free;
            *free = buffer;
        }
    }
    for (int buffer = 0; buffer < plan->n_buffers; buffer++)
        if (plan->buffers[buffer].role == SG_BUFFER_SCRATCH)
            give_new_block(assigner, buffer);
}

SgStatus sg_plan_assign(SgPlan *plan, SgError *error)
{
    Assigner assigner = {
        .plan = plan,
        .lives = calloc((size_t)plan->n_buffers, sizeof(Life)),
        .ending = calloc((size_t)plan->n_steps, sizeof(int)),
    };
    const SgStatus status = assigner.lives && assigner.ending ? SG_OK : sg_out_of_memory(error);
    if (!status)
        assign(&assigner);
    free(assigner.ending);
    free(assigner.lives);
    return status;
}
