#include "nodes/network/onnx/share.h"

#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/cpu.h"
#include "nodes/network/onnx/gpu.h"
#include "nodes/support/now.h"

/* A model that is taken up for this share of so many seconds does not keep up. */
static const double FULL_LOAD = 0.8, LOAD_SECONDS = 2;

static SgShare *shares;
static pthread_mutex_t shares_lock = PTHREAD_MUTEX_INITIALIZER;

/* Leaves out what the shape points at, which may not last. */
static SgShape plain(const SgShape *shape)
{
    SgShape bare = *shape;
    bare.tensor = (SgTensorType){ shape->tensor.item, shape->tensor.rank, .dims = { 0 } };
    memcpy(bare.tensor.dims, shape->tensor.dims, sizeof(bare.tensor.dims));
    return bare;
}

static SgCallShapes least_shapes(const SgModel *model, const SgPreparation *preparation)
{
    const SgInferParams *params = preparation->params;
    SgCallShapes shapes = { .room = params->fixed_batch };
    for (int i = 0; i < model->in.count; i++) {
        shapes.in[i] = plain(&params->taken[i]);
        shapes.is_supplied[i] = !preparation->in[i];
    }
    for (int i = 0; i < model->out.count; i++) {
        if (!preparation->out[i])
            continue;
        shapes.out[i] = plain(preparation->out[i]);
        if (params->is_batched[i] || params->places)
            shapes.out[i].tensor.dims[0] = params->fixed_batch;
    }
    return shapes;
}

SgCallShapes sg_share_shapes(const SgShare *share, int items)
{
    SgCallShapes shapes = share->least;
    if (items <= shapes.room)
        return shapes;
    shapes.room = items;
    for (int i = 0; i < SG_MAX_PORTS; i++)
        shapes.in[i].tensor.dims[0] = shapes.out[i].tensor.dims[0] = items;
    return shapes;
}

void sg_share_check_batches(SgShare *share, SgNode *node)
{
    SgError why;
    const SgCallShapes shapes = sg_share_shapes(share, share->most_items);
    if (share->most_items > 1 && sg_model_check_independence(share->model, &shapes, &why)) {
        share->most_items = 1;
        sg_node_report(node, SG_NOTICE_WARNING, 1, SG_UNBATCHED_NOTICE, why.message);
    }
}

static bool are_alike(const SgShape *a, const SgShape *b)
{
    return a->format == b->format && a->tensor.item == b->tensor.item &&
           a->tensor.rank == b->tensor.rank &&
           !memcmp(a->tensor.dims, b->tensor.dims, (size_t)a->tensor.rank * sizeof(int64_t));
}

/* The CPU runs calls side by side, so there each share has only the nodes that fill one batch. */
static bool can_join(const SgShare *share, const SgShare *wanted)
{
    bool alike = share->model == wanted->model && share->context == wanted->context &&
                 share->captures == wanted->captures && share->params.pads == wanted->params.pads &&
                 share->params.most_items == wanted->params.most_items &&
                 !share->params.places == !wanted->params.places;
    for (int i = 0; i < SG_MAX_PORTS; i++)
        alike &= are_alike(&share->least.in[i], &wanted->least.in[i]) &&
                 are_alike(&share->least.out[i], &wanted->least.out[i]) &&
                 share->least.is_supplied[i] == wanted->least.is_supplied[i];
    return alike && (share->context || share->params.most_items == 1 ||
                     share->users < share->params.most_items);
}

static void destroy(SgShare *share)
{
    if (share->stages)
        sg_gpu_unequip(share);
    free(share->memory);
    pthread_mutex_destroy(&share->lock);
    free(share);
}

/* Needs the list's lock, so that the other nodes wait for this one rather than do the same. */
static SgStatus create(SgShare **created, const SgShare *wanted, SgNode *node, SgError *error)
{
    SgShare *share = malloc(sizeof(*share));
    if (!share)
        return sg_infer_no_memory(error);
    *share = *wanted;
    pthread_mutex_init(&share->lock, NULL);
    const SgStatus status = (share->context ? sg_gpu_equip : sg_cpu_equip)(share, node, error);
    if (status) {
        destroy(share);
        return status;
    }
    share->next = shares;
    *created = shares = share;
    return SG_OK;
}

SgStatus sg_share_prepare(SgPreparation *preparation)
{
    const SgInferState *state = preparation->state;
    const SgInferParams *params = preparation->params;
    SgShare wanted = { .model = state->model,
                       .params = *params,
                       .least = least_shapes(state->model, preparation),
                       .most_items = params->most_items };
    /* During a capture, cudaDeviceSynchronize() fails on every thread of the process. */
    wanted.captures = params->replay == SG_REPLAY_AUTO ? state->node->alone_on_gpu
                                                       : params->replay == SG_REPLAY_YES;
    if (preparation->device.kind == SG_DEVICE_CUDA)
        SG_TRY(sg_gpu_find_context(&wanted.context, preparation->error));

    pthread_mutex_lock(&shares_lock);
    SgShare *share = shares;
    while (share && !can_join(share, &wanted))
        share = share->next;
    const SgStatus status =
        share ? SG_OK : create(&share, &wanted, state->node, preparation->error);
    /* The run releases a result only once, however often it is given. */
    if (share && share != preparation->earlier)
        share->users++;
    pthread_mutex_unlock(&shares_lock);
    preparation->prepared = share;
    return status;
}

void sg_share_release(void *prepared)
{
    SgShare *share = prepared, **link = &shares;
    pthread_mutex_lock(&shares_lock);
    const bool is_last = !--share->users;
    while (*link != share)
        link = &(*link)->next;
    if (is_last)
        *link = share->next;
    pthread_mutex_unlock(&shares_lock);
    if (is_last)
        destroy(share);
}

void sg_share_add_load(SgShare *share, const SgJob *job, double seconds)
{
    const double now = sg_seconds_now(), length = now - share->load_from;
    share->load += seconds;
    if (length < LOAD_SECONDS)
        return;
    SgNode *node = ((SgInferState *)job->state)->node;
    if (share->load > FULL_LOAD * length && !share->is_said_slow && sg_node_is_endless(node)) {
        share->is_said_slow = true;
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "the model cannot keep up, and takes only one frame at a time; export it "
                       "with a free batch dimension, or run tools/free-batch (installed as "
                       "streamgraph-free-batch) on it. Or set every, to run it on fewer frames");
    }
    share->load_from = now;
    share->load = 0;
}
