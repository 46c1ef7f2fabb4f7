#include "core/executor/executor.h"

#include <sched.h>
#include <stdlib.h>

#include "core/executor/split.h"

enum {
    MOST_THREADS = 256,
    MOST_DEFAULT_THREADS = 16,
};

typedef struct SgWorker {
    SgExecutor *executor;
    SgThreadId id;
    pthread_t thread;
} SgWorker;

/* One worker is woken at a time, and wakes the next if work is left. A burst of short steps would
 * otherwise wake them all, only to queue for the lock. */
void sg_executor_wake(SgExecutor *executor, unsigned wants)
{
    if (executor->is_waking || !executor->idle_workers)
        return;
    if (executor->watch_ns != SG_NEVER)
        wants &= ~(unsigned)SG_WANTS_POLL;
    for (const SgClient *client = TAILQ_FIRST(&executor->listed); client;
         client = TAILQ_NEXT(client, place)) {
        if (client->wants(client) & wants) {
            executor->is_waking = true;
            pthread_cond_signal(&executor->work_came);
            return;
        }
    }
}

void sg_executor_wait(SgExecutor *executor, pthread_cond_t *condition, int64_t until_ns,
                      int64_t now)
{
    if (until_ns == SG_NEVER) {
        pthread_cond_wait(condition, &executor->lock);
    } else if (until_ns > now) {
        const struct timespec until = { until_ns / 1000000000, until_ns % 1000000000 };
        pthread_cond_timedwait(condition, &executor->lock, &until);
    } else {
        sg_executor_unlock(executor);
        sched_yield();
        sg_executor_lock(executor);
    }
}

void sg_executor_notify(SgExecutor *executor, SgClient *client)
{
    if (client->is_attached && !client->is_listed)
        TAILQ_INSERT_TAIL(&executor->listed, client, place);
    client->is_listed = client->is_attached;
}

static void strike_off(SgExecutor *executor, SgClient *client)
{
    if (client->is_listed)
        TAILQ_REMOVE(&executor->listed, client, place);
    client->is_listed = false;
}

void sg_executor_detach(SgExecutor *executor, SgClient *client)
{
    strike_off(executor, client);
    executor->n_clients -= client->is_attached;
    client->is_attached = false;
    while (client->workers_inside)
        pthread_cond_wait(&executor->work_ended, &executor->lock);
}

/* A client that was served goes to the end of the list, so that none starves another. */
static bool serve(SgExecutor *executor, SgClient *client, SgThreadId thread, int64_t now)
{
    client->workers_inside++;
    const bool worked =
        client->work(client, thread, !sg_polling_is_left_to_callers(&client->polling, now));
    client->workers_inside--;
    if (!worked)
        return false;
    strike_off(executor, client);
    sg_executor_notify(executor, client);
    if (!client->is_attached)
        pthread_cond_broadcast(&executor->work_ended);
    return true;
}

/* Does one piece of work, or else sleeps. That lasts until it is woken, unless no other worker will
 * look at the devices in time. */
static void serve_or_idle(SgExecutor *executor, SgThreadId thread)
{
    const int64_t now = sg_now_ns();
    int64_t until = SG_NEVER;
    for (SgClient *client = TAILQ_FIRST(&executor->listed), *next; client; client = next) {
        if (serve(executor, client, thread, now))
            return;
        const unsigned wants = client->wants(client);
        const int64_t look = sg_polling_next_watch(&client->polling, wants & SG_WANTS_POLL, now);
        until = look < until ? look : until;
        next = TAILQ_NEXT(client, place);
        if (!wants && look == SG_NEVER)
            strike_off(executor, client);
    }
    until = sg_polling_among(executor->n_clients, until, now);
    if (until < executor->watch_ns && executor->watch_ns > now)
        executor->watch_ns = until;
    else
        until = SG_NEVER;
    executor->idle_workers++;
    sg_executor_wait(executor, &executor->work_came, until, now);
    executor->idle_workers--;
    executor->is_waking = false;
    if (executor->watch_ns == until)
        executor->watch_ns = SG_NEVER;
}

static void *work(void *argument)
{
    const SgWorker *worker = argument;
    SgExecutor *executor = worker->executor;
    sg_executor_lock(executor);
    while (!executor->halting) {
        if (executor->splits) {
            sg_executor_wake(executor, SG_WANTS_ANYTHING);
            sg_split_help(executor);
        } else {
            serve_or_idle(executor, worker->id);
        }
    }
    sg_executor_unlock(executor);
    return NULL;
}

/* Needs the lock. A trace has no track for a worker that came later, so it shares one. */
static SgStatus add_worker(SgExecutor *executor, SgError *error)
{
    SgWorker *worker = &executor->workers[executor->n_workers];
    *worker =
        (SgWorker){ .executor = executor, .id = 1 + executor->n_workers % executor->n_threads };
    SG_TRY(sg_thread_start(&worker->thread, "sg-worker", work, worker, error));
    executor->n_workers++;
    return SG_OK;
}

/* A client whose sinks block must not keep the last worker from the others. */
static SgStatus keep_a_worker_free(SgExecutor *executor, SgError *error)
{
    return executor->n_clients > 1 && executor->in_sinks >= executor->n_workers &&
                   executor->n_workers < MOST_THREADS
               ? add_worker(executor, error)
               : SG_OK;
}

SgStatus sg_executor_attach(SgExecutor *executor, SgClient *client, SgError *error)
{
    client->is_attached = true;
    executor->n_clients++;
    sg_executor_notify(executor, client);
    return executor->grows && executor->n_workers < executor->n_clients &&
                   executor->n_workers < MOST_THREADS
               ? add_worker(executor, error)
               : keep_a_worker_free(executor, error);
}

SgStatus sg_executor_enter_sink(SgExecutor *executor, SgError *error)
{
    executor->in_sinks++;
    return keep_a_worker_free(executor, error);
}

SgStatus sg_executor_launch(SgExecutor *executor, int threads, SgError *error)
{
    executor->grows = !threads;
    SG_TRY(sg_executor_count_threads(&threads, error));
    executor->workers = calloc(MOST_THREADS, sizeof(*executor->workers));
    if (!executor->workers)
        return sg_out_of_memory(error);
    executor->n_threads = threads;
    SgStatus status = SG_OK;
    sg_executor_lock(executor);
    while (!status && executor->n_workers < threads)
        status = add_worker(executor, error);
    sg_executor_unlock(executor);
    return status;
}

void sg_executor_halt(SgExecutor *executor)
{
    sg_executor_lock(executor);
    executor->halting = true;
    pthread_cond_broadcast(&executor->work_came);
    sg_executor_unlock(executor);
    while (executor->n_workers)
        pthread_join(executor->workers[--executor->n_workers].thread, NULL);
}

SgStatus sg_executor_count_threads(int *threads, SgError *error)
{
    if (*threads < 0 || *threads > MOST_THREADS)
        return sg_error_set(error, SG_ERROR_USAGE, "use 1 to %d threads", MOST_THREADS);
    if (!*threads) {
        cpu_set_t allowed;
        const int processors =
            sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
        *threads = processors < MOST_DEFAULT_THREADS ? processors : MOST_DEFAULT_THREADS;
    }
    return SG_OK;
}

SgStatus sg_executor_make(SgExecutor **out, SgError *error)
{
    SgExecutor *executor = *out = calloc(1, sizeof(*executor));
    if (!executor)
        return sg_out_of_memory(error);
    atomic_init(&executor->references, 1);
    TAILQ_INIT(&executor->listed);
    executor->watch_ns = SG_NEVER;
    /* The lock is mostly held for bookkeeping, which is shorter than going to sleep on it. */
    pthread_mutexattr_t spinning;
    pthread_mutexattr_init(&spinning);
    pthread_mutexattr_settype(&spinning, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&executor->lock, &spinning);
    pthread_mutexattr_destroy(&spinning);
    sg_condition_init(&executor->work_came);
    sg_condition_init(&executor->work_ended);
    return SG_OK;
}

SgStatus sg_executor_create(SgExecutor **executor, int threads, SgError *error)
{
    SG_TRY(sg_executor_make(executor, error));
    const SgStatus status = sg_executor_launch(*executor, threads, error);
    if (status)
        sg_executor_destroy(executor);
    return status;
}

SgExecutor *sg_executor_ref(SgExecutor *executor)
{
    atomic_fetch_add(&executor->references, 1);
    return executor;
}

void sg_executor_destroy(SgExecutor **pointer)
{
    SgExecutor *executor = *pointer;
    *pointer = NULL;
    if (!executor || atomic_fetch_sub(&executor->references, 1) > 1)
        return;
    sg_executor_halt(executor);
    pthread_cond_destroy(&executor->work_ended);
    pthread_cond_destroy(&executor->work_came);
    pthread_mutex_destroy(&executor->lock);
    free(executor->workers);
    free(executor);
}
