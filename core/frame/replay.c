/* A slot has one replay for each stretch. A step whose work varies from frame to frame, as with the
 * program's addresses, runs again before each replay, and its launches then only replace the
 * arguments of its kernels. That costs a tenth of a launch. */
#include "core/frame/replay.h"

#include <stdlib.h>

#include "core/frame/step.h"

/* Building takes as long as 15 launches, so a plan has to show first that it will last. */
enum {
    RUNS_BEFORE_BUILDING = 2,
    MOST_BUILDS = 8, /* of a stretch whose steps keep changing their number of kernels */
};

/* A slot has one for each step. */
typedef struct SgReplayedStep {
    int first_kernel, end_kernel; /* its own, in the replay of its stretch */

    /* These are for the stretch that it starts. */
    SgReplay *replay;
    int plain_runs, builds;
} SgReplayedStep;

static bool has_flags(const SgPlan *plan, const SgStep *step, uint32_t flags)
{
    for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused)
        if ((plan->nodes[node].spec.type->flags & flags) != flags)
            return false;
    return true;
}

/* Of a node that runs. What the host reads becomes a kernel's argument, as addresses do. */
static bool varies(const SgPlan *plan, const SgStep *step)
{
    SgAccess accesses[SG_MAX_ACCESSES];
    for (int i = sg_step_accesses(plan, step, accesses) - 1; i >= 0; i--) {
        const SgBufferRole role = plan->buffers[accesses[i].buffer].role;
        if (accesses[i].device == SG_HOST || role == SG_BUFFER_INPUT || role == SG_BUFFER_OUTPUT)
            return true;
    }
    return !has_flags(plan, step, SG_NODE_REPLAYABLE);
}

static bool is_replayable(const SgPlan *plan, const SgStep *step)
{
    if (step->kind != SG_STEP_NODE)
        return step->kind == SG_STEP_COPY && step->route != SG_ROUTE_TRANSFER;
    /* Its kernels come and go with its inputs. */
    if (plan->nodes[step->node].may_lack_inputs)
        return false;
    if (step->enter_turn != SG_NONE || !step->run)
        return step->enter_turn == SG_NONE && plan->nodes[step->node].is_view;
    for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused)
        if (plan->nodes[node].spec.type->flags & SG_NODE_BLOCKS || plan->nodes[node].max_batch)
            return false;
    return has_flags(plan, step, SG_NODE_BUILDS_REPLAY) &&
           (has_flags(plan, step, SG_NODE_UPDATES_REPLAY) || !varies(plan, step));
}

/* Whether the device gets no more work from step `from` until the frame waits for it. */
static bool wait_is_next(const SgRunPlan *run_plan, int from, int device)
{
    for (int i = from; i < run_plan->plan.n_steps; i++) {
        const SgStep *step = &run_plan->plan.steps[i];
        if (step->device == device &&
            (step->kind == SG_STEP_WAIT || run_plan->traits[i].queues_work))
            return step->kind == SG_STEP_WAIT;
    }
    return false;
}

void sg_replay_find_stretches(SgRunPlan *run_plan, const SgDevices *devices)
{
    const SgPlan *plan = &run_plan->plan;
    SgStepTraits *traits = run_plan->traits;
    for (int first = 0, end = 0; first<plan->n_steps; first = end> first ? end : first + 1) {
        const SgStep *steps = plan->steps;
        const int device = steps[first].device;
        if (!steps[first].run || !devices->backends[device]->driver->replay)
            continue;
        for (end = first; end < plan->n_steps && steps[end].device == device &&
                          steps[end].gate == steps[first].gate && is_replayable(plan, &steps[end]);
             end++)
            traits[end].varies = steps[end].run && varies(plan, &steps[end]);
        traits[first].replay_end = end > first ? end : 0;
        traits[first].replay_marks = end > first && wait_is_next(run_plan, end, device);
    }
}

static void give_jobs_builder(SgSlot *slot, const SgStep *step, SgReplayBuilder *builder)
{
    const SgPlanNode *nodes = slot->plan->plan.nodes;
    for (int node = step->node; step->run && node != SG_NONE; node = nodes[node].next_fused)
        slot->jobs[node].job.builder = builder;
}

/* Runs a step with its launches going to the replay. */
static SgStatus run_into(SgReplay *replay, SgSlot *slot, int index)
{
    const SgStep *step = &slot->plan->plan.steps[index];
    give_jobs_builder(slot, step, &replay->builder);
    const SgStatus status = sg_step_run(slot, step);
    give_jobs_builder(slot, step, NULL);
    return status;
}

static bool build(SgSlot *slot, SgQueue *queue, int first)
{
    const SgDriver *driver = queue->backend->driver;
    const SgStepTraits *traits = &slot->plan->traits[first];
    if (driver->replay_create(queue, &slot->replayed[first].replay, NULL))
        return false;
    SgReplay *replay = slot->replayed[first].replay;
    for (int i = first; i < traits->replay_end; i++) {
        slot->replayed[i].first_kernel = replay->next_kernel;
        if (run_into(replay, slot, i))
            return false;
        slot->replayed[i].end_kernel = replay->next_kernel;
    }
    return !driver->replay_complete(replay, traits->replay_marks, NULL);
}

static bool update(SgSlot *slot, int first)
{
    const SgStepTraits *traits = slot->plan->traits;
    SgReplay *replay = slot->replayed[first].replay;
    for (int i = first; i < traits[first].replay_end; i++) {
        replay->next_kernel = slot->replayed[i].first_kernel;
        if (traits[i].varies &&
            (run_into(replay, slot, i) || replay->next_kernel != slot->replayed[i].end_kernel))
            return false;
    }
    return true;
}

static void discard_replay(SgReplayedStep *stretch)
{
    if (stretch->replay)
        stretch->replay->queue->backend->driver->replay_destroy(stretch->replay);
    stretch->replay = NULL;
    stretch->plain_runs = 0;
}

/* Gives NULL if there is none for this frame. Plain launches then go on, and meet any real error.
 */
static SgReplay *make_ready(SgSlot *slot, SgQueue *queue, int first)
{
    SgReplayedStep *stretch = &slot->replayed[first];
    if (stretch->replay) {
        if (!update(slot, first))
            discard_replay(stretch);
    } else if (stretch->builds < MOST_BUILDS && ++stretch->plain_runs > RUNS_BEFORE_BUILDING) {
        stretch->builds++;
        if (!build(slot, queue, first))
            discard_replay(stretch);
    }
    return stretch->replay;
}

SgStatus sg_replay_run(SgSlot *slot, int first)
{
    const SgPlan *plan = &slot->plan->plan;
    const SgStep *step = &plan->steps[first];
    const SgStepTraits *traits = &slot->plan->traits[first];
    SgQueue *queue = slot->queues[step->device];
    if (!slot->replayed)
        slot->replayed = calloc((size_t)plan->n_steps, sizeof(*slot->replayed));
    if (!slot->replayed)
        return sg_out_of_memory(&slot->error);
    SgReplay *replay = make_ready(slot, queue, first);
    if (!replay) {
        for (int i = first; i < traits->replay_end; i++)
            SG_TRY(sg_step_run(slot, &plan->steps[i]));
        return SG_OK;
    }

    sg_step_push_range(plan, step);
    const SgStatus status = queue->backend->driver->replay(replay, &slot->error);
    sg_step_pop_range();
    slot->marked[step->device] = traits->replay_marks;
    return status ? sg_error_prefix(&slot->error, "node \"%s\"", sg_step_label(plan, step).text)
                  : SG_OK;
}

void sg_replay_forget_all(SgSlot *slot)
{
    for (int i = 0; slot->replayed && i < slot->plan->plan.n_steps; i++)
        discard_replay(&slot->replayed[i]);
    free(slot->replayed);
    slot->replayed = NULL;
}

static bool is_same_stretch(const SgRunPlan *a, const SgRunPlan *b, int first)
{
    const SgPlan *plan = &a->plan;
    for (int i = first; i < a->traits[first].replay_end; i++)
        for (int node = plan->steps[i].run ? plan->steps[i].node : SG_NONE; node != SG_NONE;
             node = plan->nodes[node].next_fused)
            if (a->equipment[node] != b->equipment[node])
                return false;
    return a->traits[first].replay_end == b->traits[first].replay_end;
}

void sg_replay_forget_changed(SgSlot *slot, const SgRunPlan *next)
{
    for (int i = 0; slot->replayed && i < next->plan.n_steps; i++) {
        if (!is_same_stretch(slot->plan, next, i)) {
            discard_replay(&slot->replayed[i]);
            slot->replayed[i].builds = 0;
        }
    }
}
