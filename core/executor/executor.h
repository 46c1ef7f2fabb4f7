/* The executor: worker threads, and the one lock under which its clients decide what runs next. It
 * knows nothing of graphs or frames. docs/architecture.md says who holds the lock and wakes whom.
 */
#ifndef SG_CORE_EXECUTOR_H
#define SG_CORE_EXECUTOR_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include <streamgraph/run.h>

#include "core/base/base.h"
#include "core/base/thread.h"
#include "core/executor/polling.h"

/* Who is doing a piece of work: 0 for any of the program's threads, and from 1 for the workers. */
typedef int SgThreadId;

enum {
    SG_CALLER = 0
};

/* What a client needs from threads. */
enum {
    SG_WANTS_ANY_THREAD = 1 << 0, /* quick work, such as a launch */
    SG_WANTS_WORKER = 1 << 1,     /* work that is too slow for a caller */
    SG_WANTS_POLL = 1 << 2,       /* something waits for a device */
    SG_WANTS_ANYTHING = SG_WANTS_ANY_THREAD | SG_WANTS_WORKER | SG_WANTS_POLL,
    SG_MAY_WANT = 1 << 3, /* nothing yet, but that changes without sg_executor_notify() */
};

/* A source of work. Both functions are called with the lock. */
typedef struct SgClient {
    unsigned (*wants)(const struct SgClient *client);
    /* Does one piece of work, without the lock for the most part. Returns false, having kept the
     * lock throughout, if there was nothing that this thread could do. */
    bool (*work)(struct SgClient *client, SgThreadId thread, bool poll);
    SgPolling polling;

    int workers_inside;
    bool is_attached, is_listed;
    TAILQ_ENTRY(SgClient) place;
} SgClient;

struct SgExecutor {
    atomic_int references;
    struct SgWorker *workers;
    int n_threads; /* as many as were asked for, and the most that share one step */
    bool grows;    /* it gets more, so that it has a worker for each client */

    pthread_mutex_t lock; /* for what follows, and for the state of every client */
    pthread_cond_t work_came, work_ended;
    /* Only the clients that may want something, so that a hundred resting cameras cost nothing. The
     * one that was served last is at the end. */
    TAILQ_HEAD(, SgClient) listed;
    struct SgSplit *splits;
    int n_clients, n_workers, idle_workers, in_sinks;
    bool is_waking;   /* a worker has been woken, and has yet to take the lock */
    int64_t watch_ns; /* when an idle worker will look at the devices, or SG_NEVER */
    bool halting;
};

/* Replaces 0 with the default number of threads, and checks any other. */
SgStatus sg_executor_count_threads(int *threads, SgError *error);

/* An executor with a lock but no threads yet. sg_executor_destroy() drops a reference. */
SgStatus sg_executor_make(SgExecutor **executor, SgError *error);
SgExecutor *sg_executor_ref(SgExecutor *executor);

/* Neither may be called with the lock. With 0 `threads`, it gets the default number, and grows.
 * Halting ends the threads, and may be repeated. */
SgStatus sg_executor_launch(SgExecutor *executor, int threads, SgError *error);
void sg_executor_halt(SgExecutor *executor);

static inline void sg_executor_lock(SgExecutor *executor)
{
    pthread_mutex_lock(&executor->lock);
}

static inline void sg_executor_unlock(SgExecutor *executor)
{
    pthread_mutex_unlock(&executor->lock);
}

/* The rest need the lock. */

/* Detach it after a failure too. */
SgStatus sg_executor_attach(SgExecutor *executor, SgClient *client, SgError *error);
/* Waits until no worker is inside the client. One that is not attached is left alone. */
void sg_executor_detach(SgExecutor *executor, SgClient *client);

/* Around a worker's call of a sink, which may block for ever. Leave after a failure too. */
SgStatus sg_executor_enter_sink(SgExecutor *executor, SgError *error);

static inline void sg_executor_leave_sink(SgExecutor *executor)
{
    executor->in_sinks--;
}

/* After a change that may make the client want something. It wakes nobody. */
void sg_executor_notify(SgExecutor *executor, SgClient *client);

/* Wakes a worker if a client wants one of these things. A thread calls it before it leaves work
 * undone, be it to run a step or to return to the program. */
void sg_executor_wake(SgExecutor *executor, unsigned wants);

/* Lets go of the lock until the condition is signalled or `until_ns` comes. With a time that is not
 * after `now`, it only lets other threads in. */
void sg_executor_wait(SgExecutor *executor, pthread_cond_t *condition, int64_t until_ns,
                      int64_t now);

#endif
