#include "core/frame/step.h"

#include "core/plan/condition.h"
#include "core/plan/gates.h"

#if SG_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

void sg_step_push_range(const SgPlan *plan, const SgStep *step)
{
#if SG_HAVE_NVTX
    nvtxRangePushA(step->kind == SG_STEP_NODE ? plan->nodes[step->node].spec.name
                                              : sg_step_kind_name(step->kind));
#else
    (void)plan, (void)step;
#endif
}

void sg_step_pop_range(void)
{
#if SG_HAVE_NVTX
    nvtxRangePop();
#endif
}

bool sg_step_delivers(const SgSlot *slot, const SgStep *step)
{
    if (step->kind != SG_STEP_NODE || step->run)
        return false;
    const SgPlanNode *node = &slot->plan->plan.nodes[step->node];
    return sg_is_sink(node->spec.type) &&
           sg_parcel_is_lent(&slot->lent[slot->context->number_of[node->id]]);
}

static SgStatus deliver(SgSlot *slot, int outlet)
{
    SgParcel *parcel = &slot->lent[outlet];
    sg_split_copy(slot->context->executor, &parcel->loan.view, &slot->results[outlet]->view);
    SgBuffer *lent;
    SG_TRY(
        sg_pool_wrap(slot->context->devices->pools[SG_HOST], &parcel->loan, &lent, &slot->error));
    parcel->loan = (SgLoan){ 0 };
    sg_buffer_unref(&slot->results[outlet]);
    slot->results[outlet] = lent;
    return SG_OK;
}

static SgStatus launch_in_turn(SgSlot *slot, const SgStep *step, const SgJob *job)
{
    SgQueue *queue = slot->queues[step->device];
    const SgDriver *driver = queue->backend->driver;
    SgTurn *turn = &slot->context->turns[step->enter_turn];
    if (turn->event)
        SG_TRY(driver->await(queue, turn->event, &slot->error));
    SG_TRY(driver->launch(queue, step->run, job));
    turn->backend = queue->backend;
    return driver->record(queue, &turn->event, false, &slot->error);
}

/* Hides from the job the bytes that an earlier frame has left in place of a held-back input. */
static void choose_inputs(SgSlot *slot, const SgPlanNode *node, SgJob *job)
{
    for (int port = 0; port < node->spec.ports.n_inputs; port++) {
        const SgView *views = slot->is_shut[node->in_gate[port]] ? slot->blanks : slot->views;
        if (node->in[port] != SG_NONE)
            job->in[port] = &views[node->in[port]];
    }
}

void sg_step_stamp_jobs(SgSlot *slot, const SgStep *step)
{
    const SgPlanNode *nodes = slot->plan->plan.nodes;
    for (int node = step->node; node != SG_NONE; node = nodes[node].next_fused) {
        const SgStamp *stamp = &sg_slot_origin(slot, &nodes[node])->stamp;
        SgJob *job = &slot->jobs[node].job;
        job->frame = slot->frame;
        job->frame_rate = stamp->frame_rate;
        job->has_time = stamp->has_time;
        job->time = stamp->time;
        job->utc = stamp->utc;
        job->breaks = stamp->breaks;
        job->held_back = slot->is_shut[nodes[node].when_gate];
        job->rows = slot->rows[nodes[node].rows_gate];
        if (nodes[node].may_lack_inputs)
            choose_inputs(slot, &nodes[node], job);
    }
}

static SgStatus run_node(SgSlot *slot, const SgStep *step)
{
    const SgPlanNode *nodes = slot->plan->plan.nodes;
    SgJob *job = &slot->jobs[step->node].job;
    if (slot->batch.role == SG_BATCH_SERVED)
        return SG_OK;
    if (!step->run)
        return sg_step_delivers(slot, step)
                   ? deliver(slot, slot->context->number_of[nodes[step->node].id])
                   : SG_OK;
    sg_step_stamp_jobs(slot, step);
    if (job->kept && nodes[step->node].spec.ordered) {
        SgKept *kept = slot->plan->equipment[step->node]->kept;
        job->kept_is_new = !kept->seen;
        kept->seen = true;
    }
    if (step->device == SG_HOST) {
        SgFrameContext *context = slot->context;
        return sg_is_sink(nodes[step->node].spec.type)
                   ? context->run_sink(context->sinks, slot, step)
                   : step->run(job);
    }
    if (step->enter_turn != SG_NONE)
        return launch_in_turn(slot, step, job);
    SgQueue *queue = slot->queues[step->device];
    return queue->backend->driver->launch(queue, step->run, job);
}

static SgStatus run_copy(SgSlot *slot, const SgStep *step)
{
    const SgView *to = &slot->views[step->to], *from = &slot->views[step->from];
    SgQueue *queue = slot->queues[step->device];
    if (step->route != SG_ROUTE_TRANSFER)
        return SG_OK;
    if (queue)
        return queue->backend->driver->copy(queue, to, from, &slot->error);
    sg_split_copy(slot->context->executor, to, from);
    return SG_OK;
}

static SgStatus run_check(SgSlot *slot, const SgStep *step)
{
    const SgPlan *plan = &slot->plan->plan;
    const int value = plan->buffers[step->from].value;
    const SgPort *port = sg_value_port(plan, value);
    const SgView *table = &slot->views[step->from];
    SG_TRY(sg_table_check(table, &slot->error));
    return port->check
               ? port->check(slot->jobs[plan->values[value].node].job.params, table, &slot->error)
               : SG_OK;
}

static SgStatus run_test(SgSlot *slot, const SgStep *step)
{
    const SgView *value = &slot->views[step->from];
    slot->rows[step->tested] = sg_view_rows(value).count;
    if (!sg_condition_holds(value))
        sg_gates_shut(&slot->plan->plan, slot->is_shut, step->tested);
    return SG_OK;
}

SgStatus sg_step_run(SgSlot *slot, const SgStep *step)
{
    const SgPlan *plan = &slot->plan->plan;
    sg_error_blank(&slot->error);
    sg_step_push_range(plan, step);
    SgStatus status = step->kind == SG_STEP_NODE    ? run_node(slot, step)
                      : step->kind == SG_STEP_CHECK ? run_check(slot, step)
                      : step->kind == SG_STEP_TEST  ? run_test(slot, step)
                                                    : run_copy(slot, step);
    sg_step_pop_range();
    if (status == SG_SKIP && sg_is_source(plan->nodes[step->node].spec.type)) {
        slot->skipped = !slot->context->is_pushed_to;
        if (slot->skipped)
            sg_journal_add(slot->context->journal, SG_NOTICE_SKIPPED, 1, slot->error.message);
        status = slot->skipped ? SG_OK : SG_ERROR_FILE;
    }
    if (!status)
        return SG_OK;
    sg_error_complete(&slot->error, status, "failed without saying why");
    const int checked = step->kind == SG_STEP_CHECK ? plan->buffers[step->from].value : SG_NONE;
    if (checked != SG_NONE && sg_value_port(plan, checked)->check)
        return sg_error_prefix(&slot->error, "node \"%s\"", plan->values[checked].node_name);
    return sg_error_prefix(&slot->error, "%s \"%s\"", step->kind == SG_STEP_NODE ? "node" : "step",
                           sg_step_label(plan, step).text);
}
