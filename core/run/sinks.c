#include "core/run/sinks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/graph/settings.h"
#include "core/run/backlog.h"

enum {
    MOST_LANE_THREADS = 16
};

/* The executor's lock guards it. */
typedef struct SgLane {
    SgSinks *sinks;
    SgRunNode *first; /* of its sinks, which stands for them all in notices */
    int calls;        /* that threads are in, with that of closing */

    SgBacklog backlog;
    pthread_cond_t work_came;
    pthread_t threads[MOST_LANE_THREADS];
    int n_threads, most_threads, idle_threads;
    bool has_failed, is_closing;
    bool is_behind;  /* and has said so */
    int64_t dropped; /* since it last said how many */
} SgLane;

static SgExecutor *executor_of(const SgSinks *sinks)
{
    return sinks->flight->context.executor;
}

static void drop_oldest(SgLane *lane)
{
    SgCall *call = sg_backlog_take(&lane->backlog);
    lane->dropped += call->is_wanted;
    lane->sinks->flight->figures.dropped_by_sinks += call->is_wanted;
    sg_backlog_recycle(&lane->backlog, call);
}

/* It lets go of the lock for a while. */
static void say_dropped(SgLane *lane)
{
    const int64_t dropped = lane->dropped;
    lane->dropped = 0;
    lane->is_behind = false;
    if (!dropped)
        return;
    sg_executor_unlock(executor_of(lane->sinks));
    sg_journal_warn(lane->sinks->flight->context.journal,
                    "node \"%s\": it has dropped %" PRId64 " frame%s", lane->first->spec.name,
                    dropped, dropped == 1 ? "" : "s");
    sg_executor_lock(executor_of(lane->sinks));
}

/* It lets go of the lock for a while. */
static void close_lane(SgLane *lane, bool run_failed)
{
    const SgSinks *sinks = lane->sinks;
    lane->calls++;
    say_dropped(lane);
    sg_executor_unlock(executor_of(sinks));
    for (int id = 0; id < sinks->n_nodes; id++)
        if (sinks->lane_of[id] == lane)
            sg_run_node_close(sinks->nodes[id], run_failed);
    sg_executor_lock(executor_of(sinks));
    lane->calls--;
}

static SgStatus blame(const SgRunNode *sink, SgStatus status, SgError *error)
{
    if (!status)
        return SG_OK;
    sg_error_complete(error, status, "failed without saying why");
    return sg_error_prefix(error, "node \"%s\"", sink->spec.name);
}

static SgStatus tell_lull(const SgRunNode *sink, bool stalled, SgError *error)
{
    return blame(sink, sink->spec.type->lull(sink->node, stalled, sg_error_blank(error)), error);
}

static void make_oldest_call(SgLane *lane)
{
    SgFlight *flight = lane->sinks->flight;
    SgCall *call = sg_backlog_take(&lane->backlog);
    SgError error;
    call->job.job.error = sg_error_blank(&error);
    lane->calls++;
    sg_executor_unlock(flight->context.executor);
    const SgStatus status = call->run ? blame(call->sink, call->run(&call->job.job), &error)
                                      : tell_lull(call->sink, call->stalled, &error);
    sg_executor_lock(flight->context.executor);
    lane->calls--;
    if (status) {
        lane->has_failed = true;
        sg_frames_fail(&flight->context, call->sequence, &error);
        /* It was counted when it ended, but the very first has not gone through after all. */
        flight->figures.frames = call->sequence ? flight->figures.frames : 0;
        lane->sinks->on_change(lane->sinks->opaque);
    }
    sg_backlog_recycle(&lane->backlog, call);
}

static void *serve_lane(void *argument)
{
    SgLane *lane = argument;
    SgSinks *sinks = lane->sinks;
    SgExecutor *executor = executor_of(sinks);
    sg_executor_lock(executor);
    while (lane->backlog.oldest || !lane->is_closing) {
        if (lane->backlog.oldest && (lane->has_failed || sg_now_ns() > sinks->deadline_ns)) {
            drop_oldest(lane);
        } else if (lane->backlog.oldest) {
            make_oldest_call(lane);
        } else if (lane->is_behind && !lane->calls) {
            say_dropped(lane);
        } else {
            if (!lane->calls)
                sinks->on_change(sinks->opaque);
            lane->idle_threads++;
            sg_executor_wait(executor, &lane->work_came, SG_NEVER, 0);
            lane->idle_threads--;
        }
    }
    /* With several threads, it is the one whose call ends last that finds this. */
    if (!lane->calls)
        close_lane(lane, sinks->run_failed || lane->has_failed);
    sg_executor_unlock(executor);
    return NULL;
}

/* Needs the lock, and lets go of it. */
static SgStatus queue_call(SgLane *lane, SgCall *call, SgError *error)
{
    const bool needs_thread =
        (!lane->idle_threads || lane->backlog.oldest) && lane->n_threads < lane->most_threads;
    SgStatus status = SG_OK;
    if (needs_thread)
        status =
            sg_thread_start(&lane->threads[lane->n_threads], "sg-sink", serve_lane, lane, error);
    lane->n_threads += needs_thread && !status;
    if (status)
        sg_backlog_recycle(&lane->backlog, call);
    else
        sg_backlog_add(&lane->backlog, call);
    const bool falls_behind = !lane->is_behind && (sg_backlog_is_late(&lane->backlog) ||
                                                   sg_backlog_is_overfull(&lane->backlog));
    lane->is_behind |= falls_behind;
    while (sg_backlog_is_overfull(&lane->backlog))
        drop_oldest(lane);
    pthread_cond_signal(&lane->work_came);
    sg_executor_unlock(executor_of(lane->sinks));
    if (falls_behind)
        sg_journal_warn(lane->sinks->flight->context.journal,
                        "node \"%s\": it is blocked or too slow, and drops frames rather than hold "
                        "up the others",
                        lane->first->spec.name);
    return status;
}

/* What prepare() gives lasts only as long as the frames that use it. */
static bool is_queued(const SgSinks *sinks, const SgRunNode *sink)
{
    return sinks->is_live && sinks->lane_of[sink->id] && !sink->spec.type->prepare;
}

static SgStatus run_sink(void *opaque, SgSlot *slot, const SgStep *step)
{
    SgSinks *sinks = opaque;
    SgExecutor *executor = executor_of(sinks);
    SgRunNode *sink = sinks->nodes[slot->plan->plan.nodes[step->node].id];
    SgLane *lane = sinks->lane_of[sink->id];
    const SgJob *job = &slot->jobs[step->node].job;
    if (!lane)
        return step->run(job);
    sg_executor_lock(executor);
    if (is_queued(sinks, sink)) {
        SgCall *call = sg_backlog_make_call(&lane->backlog, sink, slot, step);
        sg_executor_unlock(executor);
        if (!call)
            return sg_out_of_memory(job->error);
        sg_call_fill(call, slot, step);
        sg_executor_lock(executor);
        return queue_call(lane, call, job->error);
    }
    /* Once frames are abandoned, the sink may have been closed. */
    const bool abandoned = sg_slot_is_abandoned(slot);
    SgStatus status = sg_executor_enter_sink(executor, job->error);
    lane->calls++;
    sg_executor_unlock(executor);
    if (!status && !abandoned)
        status = step->run(job);
    sg_executor_lock(executor);
    lane->calls--;
    sg_executor_leave_sink(executor);
    sg_executor_unlock(executor);
    return status;
}

static SgStatus pass_lull_on(SgSinks *sinks, SgRunNode *sink, bool stalled, SgError *error)
{
    SgExecutor *executor = executor_of(sinks);
    SgLane *lane = sinks->lane_of[sink->id];
    if (!lane)
        return tell_lull(sink, stalled, error);
    sg_executor_lock(executor);
    if (is_queued(sinks, sink)) {
        SgCall *call = sg_backlog_make_call(&lane->backlog, sink, NULL, NULL);
        if (!call) {
            sg_executor_unlock(executor);
            return sg_out_of_memory(error);
        }
        call->sequence = sinks->flight->started;
        call->stalled = stalled;
        return queue_call(lane, call, error);
    }
    lane->calls++;
    sg_executor_unlock(executor);
    const SgStatus status = sink->is_open ? tell_lull(sink, stalled, error) : SG_OK;
    sg_executor_lock(executor);
    lane->calls--;
    sg_executor_unlock(executor);
    return status;
}

SgStatus sg_sinks_tell_lull(SgSinks *sinks, bool stalled, SgError *error)
{
    for (int id = 0; id < sinks->n_nodes; id++)
        if (sinks->nodes[id]->node->hears_lulls)
            SG_TRY(pass_lull_on(sinks, sinks->nodes[id], stalled, error));
    return SG_OK;
}

static bool may_block(const SgRunNode *node)
{
    const SgNodeType *type = node->spec.type;
    return sg_is_sink(type) && !node->spec.bound && !(type->flags & SG_NODE_QUICK) &&
           !node->node->never_blocks;
}

static bool share_a_file(const SgRunNode *a, const SgRunNode *b)
{
    return (a->file_owner && a->file_owner == b->file_owner) ||
           (sg_node_writes_stdout(a->described) && sg_node_writes_stdout(b->described));
}

static void assign_lane(SgSinks *sinks, SgRunNode *sink)
{
    for (int id = 0; id < sink->id; id++) {
        SgLane *shared = sinks->lane_of[id];
        if (shared && share_a_file(sinks->nodes[id], sink)) {
            sinks->lane_of[sink->id] = shared;
            shared->most_threads = 1;
            return;
        }
    }
    SgLane *lane = sinks->lane_of[sink->id] = &sinks->lanes[sinks->n_lanes++];
    const int threads = sink->node->ordered || sink->node->hears_lulls ? 1 : sink->node->threads;
    *lane = (SgLane){ sinks, sink,
                      .most_threads = threads < MOST_LANE_THREADS ? threads : MOST_LANE_THREADS };
    sg_condition_init(&lane->work_came);
}

SgStatus sg_sinks_init(SgSinks *sinks, SgFlight *flight, SgRunNode *const *nodes, int n_nodes,
                       SgError *error)
{
    *sinks = (SgSinks){ flight, nodes, n_nodes, .deadline_ns = SG_NEVER };
    sinks->lane_of = calloc((size_t)n_nodes, sizeof(SgLane *));
    sinks->lanes = calloc((size_t)n_nodes, sizeof(SgLane));
    if (!sinks->lanes || !sinks->lane_of)
        return sg_out_of_memory(error);
    for (int id = 0; id < n_nodes; id++)
        if (may_block(nodes[id]))
            assign_lane(sinks, nodes[id]);
    flight->context.run_sink = run_sink;
    flight->context.sinks = sinks;
    return SG_OK;
}

void sg_sinks_release(SgSinks *sinks)
{
    for (int i = 0; i < sinks->n_lanes; i++)
        pthread_cond_destroy(&sinks->lanes[i].work_came);
    free((void *)sinks->lane_of);
    free(sinks->lanes);
}

void sg_sinks_begin(SgSinks *sinks, bool is_live)
{
    sinks->is_live = is_live;
    for (int i = 0; i < sinks->n_lanes; i++)
        sinks->lanes[i].has_failed = sinks->lanes[i].is_closing = false;
    for (int id = 0; id < sinks->n_nodes; id++) {
        SgNodeSpec *spec = &sinks->nodes[id]->spec;
        if (is_queued(sinks, sinks->nodes[id]) && !spec->why)
            spec->why = "writes a copy on its own thread, as the source is live";
    }
}

static bool is_busy(const SgLane *lane)
{
    return lane->calls || lane->backlog.oldest;
}

bool sg_sinks_are_idle(const SgSinks *sinks)
{
    for (int i = 0; i < sinks->n_lanes; i++)
        if (is_busy(&sinks->lanes[i]))
            return false;
    return true;
}

void sg_sinks_begin_closing(SgSinks *sinks, bool run_failed, bool spare_busy)
{
    sg_executor_lock(executor_of(sinks));
    sinks->run_failed = run_failed;
    for (SgLane *lane = sinks->lanes; lane < sinks->lanes + sinks->n_lanes; lane++) {
        lane->is_closing = !spare_busy || !is_busy(lane);
        pthread_cond_broadcast(&lane->work_came);
    }
    sg_executor_unlock(executor_of(sinks));
}

void sg_sinks_finish_closing(SgSinks *sinks)
{
    SgExecutor *executor = executor_of(sinks);
    SgLane *const end = sinks->lanes + sinks->n_lanes;
    sg_executor_lock(executor);
    for (SgLane *lane = sinks->lanes; lane < end; lane++)
        if (!lane->n_threads)
            close_lane(lane, sinks->run_failed);
    for (SgLane *lane = sinks->lanes; lane < end; lane++) {
        if (!lane->is_closing)
            continue;
        sg_executor_unlock(executor);
        for (int i = 0; i < lane->n_threads; i++)
            pthread_join(lane->threads[i], NULL);
        sg_executor_lock(executor);
        lane->n_threads = 0;
        sg_backlog_release(&lane->backlog);
    }
    sg_executor_unlock(executor);
}

bool sg_sinks_give_up(SgSinks *sinks, bool run_failed)
{
    bool any_is_stuck = false;
    sg_executor_lock(executor_of(sinks));
    sinks->deadline_ns = 0;
    for (SgLane *lane = sinks->lanes; lane < sinks->lanes + sinks->n_lanes; lane++) {
        while (lane->backlog.oldest)
            drop_oldest(lane);
        if (!lane->calls) {
            close_lane(lane, run_failed);
            continue;
        }
        any_is_stuck = true;
        say_dropped(lane);
        sg_executor_unlock(executor_of(sinks));
        sg_journal_warn(sinks->flight->context.journal,
                        "node \"%s\": it is stuck, and is left unfinished", lane->first->spec.name);
        sg_executor_lock(executor_of(sinks));
    }
    sg_executor_unlock(executor_of(sinks));
    return any_is_stuck;
}
