#include "core/executor/split.h"

#include "core/base/shape.h"

/* One step, cut into ranges for several threads. It lives on the stack of the thread that asked. */
typedef struct SgSplit {
    struct SgSplit *next;
    const SgJob *job;
    SgRangeFunction *function;
    void *context;
    int count, ranges, taken, done;
} SgSplit;

static void run_range(SgExecutor *executor, SgSplit *split)
{
    const int range = split->taken++;
    if (split->taken == split->ranges) {
        SgSplit **link = &executor->splits;
        while (*link != split)
            link = &(*link)->next;
        *link = split->next;
    }
    sg_executor_unlock(executor);
    split->function(split->job, split->context,
                    (int)((int64_t)split->count * range / split->ranges),
                    (int)((int64_t)split->count * (range + 1) / split->ranges), range);
    sg_executor_lock(executor);
    if (++split->done == split->ranges)
        pthread_cond_broadcast(&executor->work_ended);
}

/* When frames in flight keep all workers busy, a step stays whole and costs nothing extra. */
static void share(SgExecutor *executor, const SgJob *job, int count, int grain,
                  SgRangeFunction *function, void *context)
{
    const int most = count / (grain > 0 ? grain : 1);
    if (!executor || most < 2) {
        function(job, context, 0, count, 0);
        return;
    }
    sg_executor_lock(executor);
    const int hands = executor->idle_workers < executor->n_threads ? executor->idle_workers + 1
                                                                   : executor->n_threads;
    SgSplit split = { executor->splits, job, function, context, count, most < hands ? most : hands,
                      .taken = 0 };
    executor->splits = &split;
    for (int i = 1; i < split.ranges; i++)
        pthread_cond_signal(&executor->work_came);
    while (split.taken < split.ranges)
        run_range(executor, &split);
    while (split.done < split.ranges)
        pthread_cond_wait(&executor->work_ended, &executor->lock);
    sg_executor_unlock(executor);
}

void sg_split_help(SgExecutor *executor)
{
    run_range(executor, executor->splits);
}

void sg_job_split(const SgJob *job, int count, int grain, SgRangeFunction *function, void *context)
{
    /* A job on another device may be a copy, which has no executor behind it. */
    const bool on_host = job->device.kind == SG_DEVICE_CPU;
    share(on_host ? ((const SgHostedJob *)job)->executor : NULL, job, count, grain, function,
          context);
}

typedef struct Copy {
    const SgView *to, *from;
    int slices;
} Copy;

static void copy_slices(const SgJob *job, void *context, int first, int end, int index)
{
    (void)job, (void)index;
    const Copy *copy = context;
    for (int slice = first; slice < end; slice++)
        sg_view_copy_slice(copy->to, copy->from, slice, copy->slices);
}

void sg_split_copy(SgExecutor *executor, const SgView *to, const SgView *from)
{
    Copy copy = { to, from, 1 + (int)(sg_shape_bytes(&from->shape) >> 20) };
    share(executor, NULL, copy.slices, 1, copy_slices, &copy);
}
