#include "core/run/part.h"

#include <stdlib.h>

void sg_part_update(SgPart *part)
{
    SgAdmission *admission = &part->admission;
    sg_admission_update(admission);
    if (admission->intake == SG_INTAKE_ENDED ||
        (admission->pairing.count && sg_admission_has_room(admission)))
        pthread_cond_signal(&part->room);
    if (sg_part_is_bound(part) || admission->intake == SG_INTAKE_ENDED)
        pthread_cond_broadcast(&part->services->changed);
}

static unsigned wants(const SgClient *client)
{
    const SgPart *part = (const SgPart *)client;
    return sg_flight_wants(&part->flight) | sg_admission_wants(&part->admission) |
           (sg_plans_have_unused(&part->plans) ? SG_WANTS_WORKER : 0);
}

/* Frames in flight come before new ones, which keeps latency and memory low. */
static bool work(SgClient *client, SgThreadId thread, bool poll)
{
    SgPart *part = (SgPart *)client;
    if (thread != SG_CALLER && sg_plans_have_unused(&part->plans))
        sg_plans_release_unused(&part->plans);
    else if (!sg_flight_work(&part->flight, thread, poll, &client->polling) &&
             !sg_admission_work(&part->admission, thread))
        return false;
    sg_part_update(part);
    return true;
}

void sg_part_init(SgPart *part, SgServices *services)
{
    *part = (SgPart){ .client = { .wants = wants, .work = work }, .services = services };
    sg_condition_init(&part->room);
    pthread_mutex_init(&part->nodes_lock, NULL);
}

static void survey_sources(SgPart *part)
{
    bool live = false, all_loop = true, any_ends = false;
    for (int id = 0; id < part->n_nodes; id++) {
        const SgRunNode *source = part->nodes[id];
        if (!sg_is_source(source->spec.type))
            continue;
        live |= source->node.live || source->is_bound_live;
        all_loop &= source->node.loops;
        any_ends |= source->node.stored && !source->node.loops;
    }
    part->is_endless = live || all_loop;
    part->is_sure_to_end = any_ends && !live;
}

SgStatus sg_part_build(SgPart *part, SgPlanRequest request, SgFlightParams params,
                       int64_t frame_limit, SgError *error)
{
    request.n_nodes = part->n_nodes;
    survey_sources(part);
    sg_lulls_init(&part->lulls, &part->admission, part->nodes, part->n_nodes);
    SG_TRY(
        sg_flight_init(&part->flight, part->services, part->nodes, part->n_nodes, params, error));
    SG_TRY(sg_plans_init(&part->plans, &part->flight, part->nodes, &request, error));
    return sg_admission_init(&part->admission, &part->flight, &part->plans, frame_limit, error);
}

void sg_part_release(SgPart *part)
{
    sg_admission_release(&part->admission);
    sg_flight_release(&part->flight);
    sg_plans_release(&part->plans);
    pthread_mutex_destroy(&part->nodes_lock);
    pthread_cond_destroy(&part->room);
    free((void *)part->nodes);
}

/* The first source that has given no frame, if it is not worth waiting for. */
static const SgRunNode *find_silent_source(const SgPairing *pairing, int64_t deadline_ns)
{
    for (const SgSource *source = pairing->sources;
         deadline_ns != SG_NEVER && source < pairing->sources + pairing->count; source++)
        if (source->state == SG_HEAD_EMPTY && !source->node->node.stored &&
            (source->node->is_lost || sg_now_ns() > deadline_ns))
            return source->node;
    return NULL;
}

SgStatus sg_part_peek(SgPart *part, int64_t deadline_ns, SgError *error)
{
    SgAdmission *admission = &part->admission;
    SgStatus status = admission->pairing.count ? SG_AGAIN : SG_OK;
    const SgRunNode *silent = NULL;
    sg_executor_lock(part->services->executor);
    while (status && !silent && admission->intake == SG_INTAKE_OPEN) {
        status = sg_admission_read(admission, false);
        sg_admission_update(admission);
        silent = status == SG_AGAIN ? find_silent_source(&admission->pairing, deadline_ns) : NULL;
    }
    for (int i = 0; !status && i < admission->pairing.count; i++) {
        const SgSource *source = &admission->pairing.sources[i];
        source->node->spec.input = sg_parcel_input(&source->head);
    }
    *error = part->flight.context.error;
    sg_executor_unlock(part->services->executor);
    if (silent)
        return sg_error_set(error, SG_AGAIN, "\"%s\"", silent->spec.name);
    return status > 0 ? sg_error_set(error, SG_ERROR_FILE, "there is no frame to plan for")
                      : status;
}

/* A stop may come just after the last frame, before the sources were asked for another. */
static bool sources_are_at_their_end(SgPart *part)
{
    return part->is_sure_to_end &&
           sg_pairing_read(&part->admission.pairing, &(int64_t){ 0 }, &(SgError){ 0 }) == SG_END;
}

static void close_nodes(SgPart *part, bool run_broke)
{
    SgExecutor *executor = part->services->executor;
    sg_executor_lock(executor);
    sg_executor_detach(executor, &part->client);
    const bool broke = run_broke || part->flight.context.error.status, abandoned = part->abandoned;
    const bool had_all_input = part->admission.exhausted || part->flight.context.is_pushed_to;
    sg_executor_unlock(executor);

    pthread_mutex_lock(&part->nodes_lock);
    if (!part->closed)
        part->is_whole = !broke && !abandoned && (had_all_input || sources_are_at_their_end(part));
    const bool failed = broke || (!part->is_whole && !part->is_endless);
    for (int i = 0; i < part->admission.pairing.count; i++)
        sg_source_discard_head(&part->admission.pairing.sources[i]);
    sg_plans_release_prepared(&part->plans);
    for (int id = 0; id < part->n_nodes; id++) {
        SgError error;
        if (sg_run_node_close(part->nodes[id], failed, &error) && !part->close_error.status)
            part->close_error = error;
    }
    part->closed = true;
    pthread_mutex_unlock(&part->nodes_lock);
}

/* The other parts may go on for months, so this one's files are finished and its failure is told
 * now. It begins with the lock. */
static void close_ahead_of_the_others(SgPart *part)
{
    SgServices *services = part->services;
    while (!sg_admission_is_idle(&part->admission))
        sg_executor_wait(services->executor, &part->room, SG_NEVER, 0);
    const SgError failure = part->flight.context.error;
    sg_executor_unlock(services->executor);
    close_nodes(part, false);
    const SgError *error = failure.status ? &failure : &part->close_error;
    if (error->status)
        sg_journal_add(&services->journal, SG_NOTICE_FAILED, 1, error->message);
}

static void *read_sources(void *argument)
{
    SgPart *part = argument;
    SgAdmission *admission = &part->admission;
    SgExecutor *executor = part->services->executor;
    sg_executor_lock(executor);
    while (admission->intake != SG_INTAKE_ENDED) {
        if (sg_lulls_tell(&part->lulls)) {
            sg_part_update(part);
            sg_executor_wake(executor, SG_WANTS_ANYTHING);
            continue;
        }
        if (!admission->pairing.count || !sg_admission_has_room(admission) ||
            sg_lulls_await_frames(&part->lulls)) {
            sg_executor_wait(executor, &part->room, sg_lulls_next_look(&part->lulls), 0);
            continue;
        }
        sg_admission_read(admission, true);
        sg_admission_update(admission);
        sg_executor_wake(executor, SG_WANTS_ANYTHING);
        /* A caller waits only for room to push, or for the end. */
        if (admission->intake == SG_INTAKE_ENDED || part->flight.context.is_pushed_to)
            pthread_cond_broadcast(&part->services->changed);
    }
    if (part->one_of_several && admission->pairing.count)
        close_ahead_of_the_others(part);
    else
        sg_executor_unlock(executor);
    return NULL;
}

SgStatus sg_part_start(SgPart *part, SgError *error)
{
    SG_TRY(sg_executor_attach(part->services->executor, &part->client, error));
    sg_admission_update(&part->admission);
    const bool needs_reader = part->admission.pairing.count || part->lulls.are_heard;
    if (needs_reader)
        SG_TRY(sg_thread_start(&part->reader, "sg-reader", read_sources, part, error));
    part->has_reader = needs_reader;
    return SG_OK;
}

void sg_part_close(SgPart *part, bool run_broke)
{
    if (part->has_reader)
        pthread_join(part->reader, NULL);
    part->has_reader = false;
    close_nodes(part, run_broke);
}
