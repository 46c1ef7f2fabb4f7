#include "nodes/network/onnx/stage.h"

#include <stdlib.h>

#include "nodes/network/onnx/inputs.h"

static SgStatus add_buffer(SgStage *stage, bool input, int index, SgShape shape, SgError *error)
{
    const SgModelSide *side = input ? &stage->model->in : &stage->model->out;
    SgStageBuffer *buffer = input ? &stage->in[index] : &stage->out[index];
    buffer->shape = shape;
    SG_TRY(CUDA(cudaMalloc, &buffer->items, sg_stage_bytes(buffer)));
    return sg_arguments_add(input ? &stage->call.in : &stage->call.out, side->names[index], &shape,
                            buffer->items, stage->memory, error);
}

static SgStatus supply(SgStage *stage, const SgCallShapes *shapes, int index, SgError *error)
{
    SgStageBuffer *buffer = &stage->in[index];
    void *items = malloc(sg_stage_bytes(buffer));
    if (!items)
        return sg_infer_no_memory(error);
    buffer->is_supplied = true;
    sg_input_supply(stage->model, shapes->in, index, items);
    SgStatus status = CUDA(cudaMemcpyAsync, buffer->items, items, sg_stage_bytes(buffer),
                           cudaMemcpyDefault, stage->model->stream);
    if (!status)
        status = CUDA(cudaStreamSynchronize, stage->model->stream);
    free(items);
    return status;
}

/* An engine of TensorRT is built anew when a size leaves its range, which ends any replay of it. */
static bool is_worth_capturing(const SgModel *model)
{
    for (int i = 0; i < model->in.count; i++)
        if (model->request.provider == SG_PROVIDER_TENSORRT &&
            !sg_type_is_fixed(&model->in.types[i]))
            return false;
    return !model->is_split;
}

static SgStatus build(SgStage *stage, const SgShare *share, const SgCallShapes *shapes,
                      SgError *why_slow, SgError *error)
{
    SG_TRY(CUDA(cudaEventCreateWithFlags, &stage->outputs_made, cudaEventDisableTiming));
    SG_TRY(ORT(CreateMemoryInfo("Cuda", ORT_DEVICE_ALLOCATOR, stage->model->request.gpu_index,
                                ORT_MEMORY_DEFAULT, &stage->memory)));
    for (int i = 0; i < stage->model->in.count; i++) {
        SG_TRY(add_buffer(stage, true, i, shapes->in[i], error));
        if (shapes->is_supplied[i])
            SG_TRY(supply(stage, shapes, i, error));
    }
    for (int i = 0; i < stage->model->out.count && !share->params.pads; i++)
        if (shapes->out[i].format)
            SG_TRY(add_buffer(stage, false, i, shapes->out[i], error));
    SgError cause;
    if (share->captures && !share->params.pads && is_worth_capturing(stage->model) &&
        sg_stage_capture(stage, &cause))
        sg_error_set(why_slow, cause.status,
                     "the model is launched kernel by kernel, which is slower, because it cannot "
                     "be replayed as a CUDA graph: %s; set replay to false to skip the attempt",
                     cause.message);
    /* The rest of a batch starts blank. */
    return sg_stage_fill_inputs(stage, NULL, error);
}

SgStatus sg_stage_build(SgStage *stage, SgModel *model, const SgShare *share,
                        const SgCallShapes *shapes, SgError *why_slow, SgError *error)
{
    void *earlier;
    stage->model = model;
    stage->room = shapes->room;
    SG_TRY(sg_gpu_enter(model, &earlier, error));
    pthread_mutex_lock(&model->lock);
    const SgStatus status = build(stage, share, shapes, why_slow, error);
    pthread_mutex_unlock(&model->lock);
    return sg_gpu_leave(earlier, status, error);
}

void sg_stage_release(SgStage *stage)
{
    SgError *const error = NULL;
    void *earlier;
    sg_call_release(&stage->call);
    if (stage->memory)
        sg_ort.ReleaseMemoryInfo(stage->memory);
    if (stage->model && !sg_gpu_enter(stage->model, &earlier, error)) {
        if (stage->replay)
            CUDA(cudaGraphExecDestroy, stage->replay);
        if (stage->outputs_made)
            CUDA(cudaEventDestroy, stage->outputs_made);
        for (int i = 0; i < SG_MAX_PORTS; i++) {
            CUDA(cudaFree, stage->in[i].items);
            CUDA(cudaFree, stage->out[i].items);
        }
        sg_gpu_leave(earlier, CUDA(cudaFree, stage->constants), error);
    }
    *stage = (SgStage){ 0 };
}

/* The host has to wait for outputs whose size depends on the data, so they pass through its memory.
 */
static SgStatus call_and_pad(SgStage *stage, const SgJob *job, SgError *error)
{
    cudaStream_t stream = stage->model->stream;
    const SgInferParams *params = job->params;
    sg_arguments_release(&stage->call.out);
    sg_call_ask_for(&stage->call, stage->model, job->out);
    SG_TRY(sg_stage_call(stage->model, &stage->call, error));
    for (int i = 0, nth = 0; i < stage->model->out.count; i++) {
        const SgView *out = job->out[i];
        void *items;
        size_t bytes;
        if (!out)
            continue;
        SG_TRY(sg_call_find_rows(&stage->call, nth++, params->is_batched[i], &out->shape, &items,
                                 &bytes, error));
        SG_TRY(CUDA(cudaMemsetAsync, out->data[0], 0, sg_shape_bytes(&out->shape), stream));
        if (bytes)
            SG_TRY(CUDA(cudaMemcpyAsync, out->data[0], items, bytes, cudaMemcpyDefault, stream));
    }
    return CUDA(cudaStreamSynchronize, stream);
}

/* Copies one side of the items to or from their places in the stage. */
static SgStatus copy_items(const SgStage *stage, bool inputs, SgItems items, SgError *error)
{
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        const SgStageBuffer *buffer = inputs ? &stage->in[i] : &stage->out[i];
        uint8_t *staged = buffer->is_supplied ? NULL : buffer->items;
        for (SgItems rest = items; staged && rest.count;) {
            const SgBytes own = sg_items_take_bytes(&rest, inputs, i);
            SG_TRY(CUDA(cudaMemcpyAsync, inputs ? staged : own.data, inputs ? own.data : staged,
                        own.count, cudaMemcpyDefault, stage->model->stream));
            staged += own.count;
        }
    }
    return SG_OK;
}

static SgStatus queue(SgStage *stage, SgItems items, cudaEvent_t inputs_made, SgError *error)
{
    cudaStream_t stream = stage->model->stream;
    SG_TRY(CUDA(cudaStreamWaitEvent, stream, inputs_made, 0));
    SG_TRY(copy_items(stage, true, items, error));
    SG_TRY(stage->replay ? CUDA(cudaGraphLaunch, stage->replay, stream)
           : ((const SgInferParams *)items.job->params)->pads
               ? call_and_pad(stage, items.job, error)
               : sg_stage_call(stage->model, &stage->call, error));
    SG_TRY(copy_items(stage, false, items, error));
    return CUDA(cudaEventRecord, stage->outputs_made, stream);
}

SgStatus sg_stage_queue(SgStage *stage, SgItems items, cudaEvent_t inputs_made, SgError *error)
{
    void *earlier;
    SG_TRY(sg_gpu_enter(stage->model, &earlier, error));
    pthread_mutex_lock(&stage->model->lock);
    const SgStatus status = queue(stage, items, inputs_made, error);
    /* The run is about to take the frames' memory back, and knows nothing of this stream. */
    if (status)
        sg_infer_check_cuda(cudaStreamSynchronize(stage->model->stream), "", NULL);
    pthread_mutex_unlock(&stage->model->lock);
    return sg_gpu_leave(earlier, status, error);
}
