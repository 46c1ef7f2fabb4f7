/* A sim queue: a thread that works through tasks in order, now and then after a delay. */
#include <stdlib.h>

#include "core/device/sim.h"

enum {
    CAPACITY = 64,
    LONGEST_DELAY_NS = 200000,
};

typedef struct SimQueue SimQueue;

struct SgEvent {
    const SimQueue *queue;
    uint64_t position; /* the tasks that come before it, and its own */
    int64_t passed_ns;
};

typedef struct Task {
    enum {
        COPY,
        LAUNCH,
        FILL,
        RECORD,
        AWAIT,
    } kind;
    const SgView *to, *from;
    SgRunFunction *function;
    const SgJob *job;
    void *memory;
    const void *data;
    size_t bytes;
    SgEvent *event, awaited;
} Task;

struct SimQueue {
    SgQueue base;
    SgSimBackend *sim;
    pthread_t thread;
    pthread_cond_t queued_more;
    Task tasks[CAPACITY];
    uint64_t queued, marked, done;
    uint64_t random;
    bool closing;
    SgError failure; /* the first since the last wait; later copies and launches are skipped */
};

static SgStatus resolve_view(SgView *resolved, const SgView *view, SgError *error)
{
    *resolved = *view;
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        resolved->data[plane] = sg_sim_resolve(view->data[plane], view->device);
        if (!resolved->data[plane])
            return sg_error_set(error, SG_ERROR_DEVICE, "illegal address: not in %s memory",
                                sg_memory_label(view->device).text);
    }
    return SG_OK;
}

static SgStatus resolve_ports(const SgView **ports, SgView *storage, SgDevice device,
                              SgError *error)
{
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        /* An input that is held back has no data. */
        if (!ports[i] || !ports[i]->data[0])
            continue;
        if (ports[i]->device.kind != SG_DEVICE_CPU && !sg_device_equal(ports[i]->device, device))
            return sg_error_set(error, SG_ERROR_DEVICE, "illegal address: another device's memory");
        SG_TRY(resolve_view(&storage[i], ports[i], error));
        ports[i] = &storage[i];
    }
    return SG_OK;
}

/* A job and its views, with addresses that this thread can use. */
typedef struct Resolved {
    SgJob job;
    SgView in[SG_MAX_PORTS], out[SG_MAX_PORTS];
} Resolved;

/* A job is part of a fusion or of a batch, and never of both. */
static SgStatus launch(const Task *task, SgError *error)
{
    Resolved all[SG_MAX_BATCH], *each = all;
    for (const SgJob *original = task->job; original;
         original = original->next ? original->next : original->next_in_batch, each++) {
        SgJob *job = &each->job;
        *job = *original;
        job->next = original->next ? &each[1].job : NULL;
        job->next_in_batch = original->next_in_batch ? &each[1].job : NULL;
        job->error = error;
        job->scratch = sg_sim_resolve(job->scratch, job->device);
        job->kept = sg_sim_resolve(job->kept, job->device);
        SG_TRY(resolve_ports(job->in, each->in, job->device, error));
        SG_TRY(resolve_ports(job->out, each->out, job->device, error));
    }
    return task->function(&all->job);
}

static SgStatus perform(const SimQueue *queue, const Task *task, SgError *error)
{
    if (task->kind == LAUNCH)
        return launch(task, error);
    if (task->kind == COPY) {
        SgView to, from;
        SG_TRY(resolve_view(&to, task->to, error));
        SG_TRY(resolve_view(&from, task->from, error));
        sg_view_copy_slice(&to, &from, 0, 1);
    } else if (task->kind == FILL) {
        void *memory = sg_sim_resolve(task->memory, queue->sim->base.id);
        if (!memory)
            return sg_error_set(error, SG_ERROR_DEVICE, "illegal address in a fill");
        if (task->data)
            memcpy(memory, task->data, task->bytes);
        else
            memset(memory, 0, task->bytes);
    }
    return SG_OK;
}

static void dawdle(SimQueue *queue)
{
    queue->random = queue->random * 6364136223846793005U + 1442695040888963407U;
    if (queue->random >> 62 == 0)
        nanosleep(&(struct timespec){ .tv_nsec = (long)(queue->random >> 32) % LONGEST_DELAY_NS },
                  NULL);
}

static void *work(void *argument)
{
    SimQueue *queue = argument;
    SgSimBackend *sim = queue->sim;
    pthread_mutex_lock(&sim->lock);
    while (queue->done < queue->queued || !queue->closing) {
        if (queue->done == queue->queued) {
            pthread_cond_wait(&queue->queued_more, &sim->lock);
            continue;
        }
        const Task *task = &queue->tasks[queue->done % CAPACITY];
        if (task->kind == RECORD) {
            task->event->passed_ns = sg_now_ns();
        } else if (task->kind == AWAIT) {
            while (task->awaited.queue->done < task->awaited.position)
                pthread_cond_wait(&sim->progress, &sim->lock);
        } else if (!queue->failure.status) {
            SgError error;
            pthread_mutex_unlock(&sim->lock);
            dawdle(queue);
            const SgStatus status = perform(queue, task, sg_error_blank(&error));
            pthread_mutex_lock(&sim->lock);
            if (status && sg_error_complete(&error, status, "failed without saying why"))
                queue->failure = error;
        }
        queue->done++;
        pthread_cond_broadcast(&sim->progress);
    }
    pthread_mutex_unlock(&sim->lock);
    return NULL;
}

SgStatus sg_sim_queue_create(SgBackend *backend, SgQueue **out, SgError *error)
{
    SimQueue *queue = calloc(1, sizeof(*queue));
    if (!queue)
        return sg_out_of_memory(error);
    queue->base.backend = backend;
    queue->sim = (SgSimBackend *)backend;
    pthread_mutex_lock(&queue->sim->lock);
    queue->random = queue->sim->seed++ * 0x9e3779b97f4a7c15U;
    pthread_mutex_unlock(&queue->sim->lock);
    pthread_cond_init(&queue->queued_more, NULL);
    if (pthread_create(&queue->thread, NULL, work, queue)) {
        pthread_cond_destroy(&queue->queued_more);
        free(queue);
        return sg_error_set(error, SG_ERROR_MEMORY, "cannot start a thread");
    }
    *out = &queue->base;
    return SG_OK;
}

void sg_sim_queue_destroy(SgQueue *base)
{
    SimQueue *queue = (SimQueue *)base;
    pthread_mutex_lock(&queue->sim->lock);
    queue->closing = true;
    pthread_cond_signal(&queue->queued_more);
    pthread_mutex_unlock(&queue->sim->lock);
    pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->queued_more);
    free(queue);
}

static SgStatus enqueue(SgQueue *base, Task task)
{
    SimQueue *queue = (SimQueue *)base;
    pthread_mutex_lock(&queue->sim->lock);
    while (queue->queued - queue->done == CAPACITY)
        pthread_cond_wait(&queue->sim->progress, &queue->sim->lock);
    if (task.kind == AWAIT)
        task.awaited = *task.event;
    queue->tasks[queue->queued++ % CAPACITY] = task;
    if (task.kind == RECORD)
        *task.event = (SgEvent){ queue, queue->queued, 0 };
    pthread_cond_signal(&queue->queued_more);
    pthread_mutex_unlock(&queue->sim->lock);
    return SG_OK;
}

SgStatus sg_sim_copy(SgQueue *queue, const SgView *to, const SgView *from, SgError *error)
{
    (void)error;
    return enqueue(queue, (Task){ .kind = COPY, .to = to, .from = from });
}

SgStatus sg_sim_launch(SgQueue *queue, SgRunFunction *function, const SgJob *job)
{
    return enqueue(queue, (Task){ .kind = LAUNCH, .function = function, .job = job });
}

SgStatus sg_sim_fill(SgQueue *queue, void *memory, const void *data, size_t bytes, SgError *error)
{
    (void)error;
    return enqueue(queue, (Task){ .kind = FILL, .memory = memory, .data = data, .bytes = bytes });
}

SgStatus sg_sim_mark(SgQueue *base, SgError *error)
{
    (void)error;
    SimQueue *queue = (SimQueue *)base;
    queue->marked = queue->queued;
    return SG_OK;
}

static SgStatus outcome(SimQueue *queue, bool wait, SgError *error)
{
    pthread_mutex_lock(&queue->sim->lock);
    while (wait && queue->done < queue->marked)
        pthread_cond_wait(&queue->sim->progress, &queue->sim->lock);
    const SgStatus status = queue->done < queue->marked ? SG_AGAIN : queue->failure.status;
    if (status < 0) {
        if (error)
            *error = queue->failure;
        queue->failure.status = SG_OK;
    }
    pthread_mutex_unlock(&queue->sim->lock);
    return status;
}

SgStatus sg_sim_poll(SgQueue *queue, SgError *error)
{
    return outcome((SimQueue *)queue, false, error);
}

SgStatus sg_sim_finish(SgQueue *queue, SgError *error)
{
    SG_TRY(sg_sim_mark(queue, error));
    return outcome((SimQueue *)queue, true, error);
}

SgStatus sg_sim_record(SgQueue *queue, SgEvent **event, bool timed, SgError *error)
{
    (void)timed;
    if (!*event)
        *event = calloc(1, sizeof(**event));
    if (!*event)
        return sg_out_of_memory(error);
    return enqueue(queue, (Task){ .kind = RECORD, .event = *event });
}

SgStatus sg_sim_await(SgQueue *queue, SgEvent *event, SgError *error)
{
    (void)error;
    return enqueue(queue, (Task){ .kind = AWAIT, .event = event });
}

SgStatus sg_sim_elapsed(SgBackend *backend, SgEvent *from, SgEvent *to, int64_t *ns, SgError *error)
{
    (void)backend, (void)error;
    *ns = to->passed_ns - from->passed_ns;
    return SG_OK;
}

void sg_sim_event_destroy(SgBackend *backend, SgEvent *event)
{
    (void)backend;
    free(event);
}
