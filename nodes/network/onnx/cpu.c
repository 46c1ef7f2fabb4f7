#include "nodes/network/onnx/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/kernel.h"
#include "nodes/network/onnx/inputs.h"
#include "nodes/support/now.h"

/* The scratch that an input takes on the host, unless the model reads it where it lies. */
static size_t room_for_input(const SgInferParams *params, int index, const SgShape *wired)
{
    const size_t bytes = sg_shape_bytes(&params->taken[index]);
    return wired && sg_shape_bytes(wired) == bytes ? 0 : sg_whole_lines(bytes);
}

size_t sg_cpu_scratch_bytes(const SgModel *model, const SgSetup *setup)
{
    size_t bytes = 0;
    for (int i = 0; i < model->in.count; i++)
        bytes += room_for_input(setup->params, i, setup->in[i]);
    return bytes;
}

/* The rest of a batch stays as the scratch starts, which is zeros. */
static SgStatus add_inputs(SgCall *call, const SgModel *model, const SgJob *job)
{
    const SgInferParams *params = job->params;
    size_t used = 0;
    for (int i = 0; i < model->in.count; i++) {
        const SgView *in = job->in[i];
        const size_t room = room_for_input(params, i, in ? &in->shape : NULL);
        uint8_t *items = room || !in ? (uint8_t *)job->scratch + used : in->data[0];
        used += room;
        if (!in)
            sg_input_supply(model, params->taken, i, items);
        else if (room)
            memcpy(items, in->data[0], sg_shape_bytes(&in->shape));
        SG_TRY(sg_arguments_add(&call->in, model->in.names[i], &params->taken[i], items,
                                sg_ort.host_memory, job->error));
    }
    return SG_OK;
}

static SgStatus run_and_copy(SgCall *call, const SgModel *model, const SgJob *job)
{
    const SgInferParams *params = job->params;
    sg_call_ask_for(call, model, job->out);
    SG_TRY(sg_call_run(call, model, NULL, job->error));
    for (int i = 0, nth = 0; i < model->out.count; i++) {
        const SgView *out = job->out[i];
        void *items;
        size_t bytes;
        if (!out)
            continue;
        SG_TRY(sg_call_find_rows(call, nth++, params->is_batched[i], &out->shape, &items, &bytes,
                                 job->error));
        memset(out->data[0], 0, sg_shape_bytes(&out->shape));
        if (bytes)
            memcpy(out->data[0], items, bytes);
    }
    return SG_OK;
}

static SgStatus call_on_views(SgCall *call, const SgJob *job)
{
    const SgModel *model = ((const SgInferState *)job->state)->model;
    const SgInferParams *params = job->params;
    SG_TRY(add_inputs(call, model, job));
    if (params->pads || params->fixed_batch > 1)
        return run_and_copy(call, model, job);
    for (int i = 0; i < model->out.count; i++)
        if (job->out[i])
            SG_TRY(sg_arguments_add(&call->out, model->out.names[i], &job->out[i]->shape,
                                    job->out[i]->data[0], sg_ort.host_memory, job->error));
    return sg_call_run(call, model, NULL, job->error);
}

static size_t room_for(const SgShape *shape)
{
    return shape->format ? sg_whole_lines(sg_shape_bytes(shape)) : 0;
}

SgStatus sg_cpu_equip(SgShare *share, SgNode *node, SgError *error)
{
    const SgCallShapes shapes = sg_share_shapes(share, share->most_items);
    sg_share_check_batches(share, node);
    if (share->most_items == 1 && !share->params.places)
        return SG_OK;
    size_t bytes = 0;
    for (int i = 0; i < SG_MAX_PORTS; i++)
        bytes += room_for(&shapes.in[i]) + room_for(&shapes.out[i]);
    return (share->memory = calloc(1, bytes)) ? SG_OK : sg_infer_no_memory(error);
}

/* Copies between the items and their places in a batch. */
static void copy_items(SgItems items, bool input, int port, uint8_t *batched)
{
    while (items.count) {
        const SgBytes own = sg_items_take_bytes(&items, input, port);
        memcpy(input ? batched : own.data, input ? own.data : batched, own.count);
        batched += own.count;
    }
}

/* Needs the share's lock. */
static SgStatus call_on_items(SgCall *call, SgShare *share, SgItems items, SgError *error)
{
    const SgModel *model = share->model;
    const SgCallShapes shapes = sg_share_shapes(share, items.count);
    uint8_t *at = share->memory;
    for (int i = 0; i < model->in.count; at += room_for(&shapes.in[i++])) {
        if (shapes.is_supplied[i])
            sg_input_supply(model, shapes.in, i, at);
        else
            copy_items(items, true, i, at);
        SG_TRY(sg_arguments_add(&call->in, model->in.names[i], &shapes.in[i], at,
                                sg_ort.host_memory, error));
    }
    uint8_t *results = at;
    for (int i = 0; i < model->out.count; at += room_for(&shapes.out[i++]))
        if (shapes.out[i].format)
            SG_TRY(sg_arguments_add(&call->out, model->out.names[i], &shapes.out[i], at,
                                    sg_ort.host_memory, error));
    SG_TRY(sg_call_run(call, model, NULL, error));
    for (int i = 0; i < model->out.count; results += room_for(&shapes.out[i++]))
        if (shapes.out[i].format)
            copy_items(items, false, i, results);
    return SG_OK;
}

static SgStatus run_batch(SgShare *share, const SgJob *first)
{
    SgStatus status = SG_OK;
    for (SgItems rest = sg_items_of_batch(first); rest.count && !status;) {
        SgCall call = { 0 };
        pthread_mutex_lock(&share->lock);
        status = call_on_items(&call, share, sg_items_take(&rest, share->most_items), first->error);
        pthread_mutex_unlock(&share->lock);
        sg_call_release(&call);
    }
    for (const SgJob *job = first; job; job = job->next_in_batch)
        for (int i = 0; i < share->model->out.count; i++) {
            const SgBytes spare = sg_spare_bytes(job, i);
            if (spare.count)
                memset(spare.data, 0, spare.count);
        }
    return status;
}

static SgStatus run_alone(SgShare *share, const SgJob *job)
{
    SgCall call = { 0 };
    const double began = sg_seconds_now();
    const SgStatus status = call_on_views(&call, job);
    sg_call_release(&call);
    if (((const SgInferParams *)job->params)->wants_batches) {
        const double seconds = sg_seconds_now() - began;
        pthread_mutex_lock(&share->lock);
        sg_share_add_load(share, job, seconds / share->model->request.threads);
        pthread_mutex_unlock(&share->lock);
    }
    return status;
}

SgStatus sg_cpu_run(const SgJob *first)
{
    SgShare *share = first->prepared;
    if ((first->next_in_batch || share->params.places) && share->memory)
        return run_batch(share, first);
    for (const SgJob *job = first; job; job = job->next_in_batch)
        SG_TRY(run_alone(share, job));
    return SG_OK;
}
