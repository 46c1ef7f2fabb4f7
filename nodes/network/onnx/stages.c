/* A share's stages. A replay is tied to one size of batch, so there are a few sizes, and a batch
 * takes the smallest that holds it. Each has a session of its own, since cuDNN takes seconds to
 * choose its kernels for a size, and a session remembers only the last. A thread builds the larger
 * ones while frames already pass through the first. It begins with the largest, which carries the
 * most. */
#include <stdlib.h>
#include <string.h>

#include "kernels/kernel.h"
#include "nodes/network/onnx/stage.h"
#include "nodes/support/now.h"

enum {
    SIZE_RATIO = 3,
    MOST_LARGER = 4, /* which SG_MAX_BATCH takes at that ratio */
};

typedef struct Larger {
    int room;
    SgModel *twin;
    SgStage stage;
    /* The share's lock guards these. */
    bool is_ready;
    SgError news; /* from the builder, which has no node to tell */
} Larger;

typedef struct SgStages {
    SgStage first;
    Larger larger[MOST_LARGER]; /* the largest first */
    int n_larger;
    char *path;
    pthread_t builder;
    bool has_builder;
    atomic_bool is_closing;
    /* The share's lock guards the rest. */
    cudaEvent_t inputs_made; /* recorded on a job's stream, and so in the run's context */
    double queued_at;
} SgStages;

static SgStatus build_larger(Larger *larger, const SgShare *share, SgError *why_slow,
                             SgError *error)
{
    const SgCallShapes shapes = sg_share_shapes(share, larger->room);
    SG_TRY(sg_model_open_twin(&larger->twin, share->model, share->stages->path, error));
    SG_TRY(sg_model_check_independence(larger->twin, &shapes, error));
    return sg_stage_build(&larger->stage, larger->twin, share, &shapes, why_slow, error);
}

static void release_larger(Larger *larger)
{
    sg_stage_release(&larger->stage);
    sg_model_close(&larger->twin);
}

/* A size that fails, as for want of memory, leaves the smaller ones to be tried. */
static void *run_builder(void *argument)
{
    SgShare *share = argument;
    SgStages *stages = share->stages;
    for (int i = 0; i < stages->n_larger && !stages->is_closing; i++) {
        Larger *larger = &stages->larger[i];
        SgError news = { 0 }, cause;
        const SgStatus status = build_larger(larger, share, &news, &cause);
        if (status) {
            release_larger(larger);
            sg_error_set(&news, status, SG_UNBATCHED_NOTICE, cause.message);
        }
        pthread_mutex_lock(&share->lock);
        larger->is_ready = !status;
        larger->news = news;
        pthread_mutex_unlock(&share->lock);
    }
    return NULL;
}

/* It inherits a worker's mask, and so gets no signals. */
static SgStatus start_builder(SgShare *share, SgError *error)
{
    SgStages *stages = share->stages;
    for (int room = share->most_items; room > stages->first.room;
         room = sg_div_up(room, SIZE_RATIO))
        stages->larger[stages->n_larger++].room = room;
    if (!stages->n_larger)
        return SG_OK;
    if (!(stages->path = strdup(share->params.model)))
        return sg_infer_no_memory(error);
    stages->has_builder = !pthread_create(&stages->builder, NULL, run_builder, share);
    return stages->has_builder ? SG_OK
                               : sg_error_set(error, SG_ERROR_MEMORY, "cannot start a thread");
}

SgStatus sg_gpu_equip(SgShare *share, SgNode *node, SgError *error)
{
    SgError why_slow = { 0 };
    SgStages *stages = share->stages = calloc(1, sizeof(*stages));
    if (!stages)
        return sg_infer_no_memory(error);
    SG_TRY(CUDA(cudaEventCreateWithFlags, &stages->inputs_made, cudaEventDisableTiming));
    /* The builder checks the sizes of a free batch. */
    if (share->least.room > 1)
        sg_share_check_batches(share, node);
    SG_TRY(sg_stage_build(&stages->first, share->model, share, &share->least, &why_slow, error));
    if (why_slow.status)
        sg_node_report(node, SG_NOTICE_WARNING, 1, "%s", why_slow.message);
    return start_builder(share, error);
}

void sg_gpu_unequip(SgShare *share)
{
    SgStages *stages = share->stages;
    SgError *const error = NULL;
    stages->is_closing = true;
    if (stages->has_builder)
        pthread_join(stages->builder, NULL);
    for (int i = 0; i < stages->n_larger; i++)
        release_larger(&stages->larger[i]);
    sg_stage_release(&stages->first);
    if (stages->inputs_made)
        CUDA(cudaEventDestroy, stages->inputs_made);
    free(stages->path);
    free(stages);
}

/* The smallest that holds so many items, or else the largest. */
static SgStage *choose_stage(SgStages *stages, int items)
{
    SgStage *chosen = &stages->first;
    for (int i = stages->n_larger - 1; i >= 0 && chosen->room < items; i--)
        if (stages->larger[i].is_ready)
            chosen = &stages->larger[i].stage;
    return chosen;
}

/* A model that is not replayed keeps its caller until it is done, and any other its stream. */
static SgStatus queue_and_add_load(SgShare *share, SgItems items, SgError *error)
{
    SgStages *stages = share->stages;
    const cudaError_t earlier = cudaEventQuery(stages->first.outputs_made);
    if (earlier != cudaErrorNotReady)
        SG_TRY(sg_infer_check_cuda(earlier, "cudaEventQuery", error));
    const double busy_from = earlier == cudaErrorNotReady ? stages->queued_at : sg_seconds_now();
    SG_TRY(sg_stage_queue(&stages->first, items, stages->inputs_made, error));
    stages->queued_at = sg_seconds_now();
    sg_share_add_load(share, items.job, stages->queued_at - busy_from);
    return SG_OK;
}

/* A wait takes an event as it is at the call, so jobs can share them while they hold the lock. */
static SgStatus queue_jobs(SgShare *share, const SgJob *first, SgError *error)
{
    SgStages *stages = share->stages;
    SG_TRY(CUDA(cudaEventRecord, stages->inputs_made, first->stream));
    for (SgItems rest = sg_items_of_batch(first); rest.count;) {
        SgStage *stage = choose_stage(stages, share->most_items > 1 ? rest.count : 1);
        const SgItems items = sg_items_take(&rest, share->most_items > 1 ? stage->room : 1);
        SG_TRY(((const SgInferParams *)items.job->params)->wants_batches
                   ? queue_and_add_load(share, items, error)
                   : sg_stage_queue(stage, items, stages->inputs_made, error));
        SG_TRY(CUDA(cudaStreamWaitEvent, first->stream, stage->outputs_made, 0));
    }
    for (const SgJob *job = first; job; job = job->next_in_batch)
        for (int i = 0; i < share->model->out.count; i++) {
            const SgBytes spare = sg_spare_bytes(job, i);
            if (spare.count)
                SG_TRY(CUDA(cudaMemsetAsync, spare.data, 0, spare.count, first->stream));
        }
    return SG_OK;
}

static void tell_news(SgStages *stages, SgNode *node)
{
    for (Larger *larger = stages->larger; larger < stages->larger + stages->n_larger; larger++) {
        if (larger->news.status)
            sg_node_report(node, SG_NOTICE_WARNING, 1, "in batches of %d, %s", larger->room,
                           larger->news.message);
        larger->news.status = SG_OK;
    }
}

SgStatus sg_gpu_run(const SgJob *job)
{
    SgShare *share = job->prepared;
    pthread_mutex_lock(&share->lock);
    tell_news(share->stages, ((SgInferState *)job->state)->node);
    const SgStatus status = queue_jobs(share, job, job->error);
    pthread_mutex_unlock(&share->lock);
    return status;
}
