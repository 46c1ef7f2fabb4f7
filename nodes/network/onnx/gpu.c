#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/inputs.h"
#include "nodes/network/onnx/stage.h"

/* ONNX Runtime works in a GPU's primary context, and leaves that current. A run may have another,
 * such as GStreamer's, so each use of a model puts back the context that it found. */
static CUresult (*get_context)(CUcontext *context);
static CUresult (*set_context)(CUcontext context);

static void find_driver_calls(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    const void *get = driver ? dlsym(driver, "cuCtxGetCurrent") : NULL,
               *set = driver ? dlsym(driver, "cuCtxSetCurrent") : NULL;
    memcpy((void *)&get_context, (const void *)&get, sizeof(get_context));
    memcpy((void *)&set_context, (const void *)&set, sizeof(set_context));
}

SgStatus sg_infer_check_cuda(cudaError_t result, const char *call, SgError *error)
{
    if (result == cudaSuccess)
        return SG_OK;
    (void)cudaGetLastError();
    const SgStatus status = result == cudaErrorMemoryAllocation ? SG_ERROR_MEMORY : SG_ERROR_DEVICE;
    sg_error_set(error, status, "%s failed: %s (%s)", call, cudaGetErrorString(result),
                 cudaGetErrorName(result));
    return status;
}

static SgStatus enter(const SgModel *model, CUcontext *earlier, SgError *error)
{
    SG_TRY(sg_infer_check_cuda((cudaError_t)get_context(earlier), "cuCtxGetCurrent", error));
    return CUDA(cudaSetDevice, model->request.gpu_index);
}

/* Returns `status` if that is a failure already. */
static SgStatus leave(CUcontext earlier, SgStatus status, SgError *error)
{
    const cudaError_t result = (cudaError_t)set_context(earlier);
    return status ? status : sg_infer_check_cuda(result, "cuCtxSetCurrent", error);
}

SgStatus sg_gpu_open_session(SgModel *model, const SgModelRequest *request, SgError *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_driver_calls);
    if (!get_context || !set_context)
        return sg_error_set(error, SG_ERROR_DEVICE, "no NVIDIA driver is installed");
    CUcontext earlier;
    SG_TRY(enter(model, &earlier, error));
    cudaStream_t stream = NULL;
    const SgStatus status = CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    model->stream = stream;
    return leave(earlier, status ? status : sg_model_make_session(model, request, error), error);
}

void sg_gpu_close_session(SgModel *model)
{
    SgError *const error = NULL;
    CUcontext earlier;
    if (enter(model, &earlier, error))
        return;
    CUDA(cudaStreamSynchronize, model->stream);
    if (model->session)
        sg_ort.ReleaseSession(model->session);
    leave(earlier, CUDA(cudaStreamDestroy, model->stream), error);
}

/* A replay works in memory that the session takes to be free, and a call may copy into that from
 * outside the stream. Hence the first wait. */
SgStatus sg_stage_call(SgModel *model, SgCall *call, SgError *error)
{
    SG_TRY(CUDA(cudaStreamSynchronize, model->stream));
    SG_TRY(sg_call_run(call, model, NULL, error));
    return CUDA(cudaStreamSynchronize, model->stream);
}

SgStatus sg_gpu_run_call(SgModel *model, SgCall *call, SgError *error)
{
    CUcontext earlier;
    SG_TRY(enter(model, &earlier, error));
    return leave(earlier, sg_stage_call(model, call, error), error);
}

static SgStatus add_buffer(SgStage *stage, bool input, int index, SgShape shape, SgError *error)
{
    const SgModelSide *side = input ? &stage->model->in : &stage->model->out;
    SgStageBuffer *buffer = input ? &stage->in[index] : &stage->out[index];
    buffer->shape = shape;
    SG_TRY(CUDA(cudaMalloc, &buffer->items, sg_stage_bytes(buffer)));
    return sg_arguments_add(input ? &stage->call.in : &stage->call.out, side->names[index], &shape,
                            buffer->items, stage->memory, error);
}

static SgStatus supply(SgStage *stage, const SgInferParams *params, int index, SgError *error)
{
    SgStageBuffer *buffer = &stage->in[index];
    void *items = malloc(sg_stage_bytes(buffer));
    if (!items)
        return sg_infer_no_memory(error);
    buffer->is_supplied = true;
    sg_input_supply(stage->model, params->taken, index, items);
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

static SgStatus build_stage(SgStage *stage, const SgPreparation *preparation, SgError *error)
{
    SG_TRY(CUDA(cudaEventCreateWithFlags, &stage->outputs_made, cudaEventDisableTiming));
    SG_TRY(ORT(CreateMemoryInfo("Cuda", ORT_DEVICE_ALLOCATOR, stage->model->request.gpu_index,
                                ORT_MEMORY_DEFAULT, &stage->memory)));
    const SgInferParams *params = preparation->params;
    for (int i = 0; i < stage->model->in.count; i++) {
        SG_TRY(add_buffer(stage, true, i, params->taken[i], error));
        if (!preparation->in[i])
            SG_TRY(supply(stage, params, i, error));
    }
    if (params->pads)
        return SG_OK;
    for (int i = 0; i < stage->model->out.count; i++)
        if (preparation->out[i])
            SG_TRY(add_buffer(stage, false, i, sg_whole_output(params, i, preparation->out[i]),
                              error));
    SgError why;
    SgNode *node = ((SgInferState *)preparation->state)->node;
    /* During a capture, cudaDeviceSynchronize() fails on every thread of the process. */
    const bool may_capture =
        params->replay == SG_REPLAY_AUTO ? node->alone_on_gpu : params->replay == SG_REPLAY_YES;
    if (may_capture && is_worth_capturing(stage->model) && sg_stage_capture(stage, &why))
        sg_node_report(node, SG_NOTICE_WARNING, 1,
                       "the model is launched kernel by kernel, which is slower, because it cannot "
                       "be replayed as a CUDA graph: %s; set replay to false to skip the attempt",
                       why.message);
    return SG_OK;
}

static SgStatus equip(SgStage *stage, const SgPreparation *preparation, SgError *error)
{
    CUcontext earlier;
    SG_TRY(CUDA(cudaEventCreateWithFlags, &stage->inputs_made, cudaEventDisableTiming));
    SG_TRY(enter(stage->model, &earlier, error));
    pthread_mutex_lock(&stage->model->lock);
    SgStatus status = build_stage(stage, preparation, error);
    /* The rest of a batch stays blank. */
    if (!status)
        status = sg_stage_fill_inputs(stage, NULL, error);
    pthread_mutex_unlock(&stage->model->lock);
    return leave(earlier, status, error);
}

SgStatus sg_gpu_prepare(SgPreparation *preparation)
{
    SgStage *stage = calloc(1, sizeof(*stage));
    if (!stage)
        return sg_infer_no_memory(preparation->error);
    stage->model = ((SgInferState *)preparation->state)->model;
    const SgStatus status = equip(stage, preparation, preparation->error);
    if (status)
        sg_gpu_release(stage);
    else
        preparation->prepared = stage;
    return status;
}

void sg_gpu_release(void *prepared)
{
    SgStage *stage = prepared;
    SgError *const error = NULL;
    if (stage->inputs_made)
        CUDA(cudaEventDestroy, stage->inputs_made);
    sg_call_release(&stage->call);
    if (stage->memory)
        sg_ort.ReleaseMemoryInfo(stage->memory);
    CUcontext earlier;
    if (!enter(stage->model, &earlier, error)) {
        if (stage->replay)
            CUDA(cudaGraphExecDestroy, stage->replay);
        if (stage->outputs_made)
            CUDA(cudaEventDestroy, stage->outputs_made);
        for (int i = 0; i < SG_MAX_PORTS; i++) {
            CUDA(cudaFree, stage->in[i].items);
            CUDA(cudaFree, stage->out[i].items);
        }
        leave(earlier, CUDA(cudaFree, stage->constants), error);
    }
    free(stage);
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

static SgStatus queue_on_model_stream(SgStage *stage, const SgJob *job, SgError *error)
{
    cudaStream_t stream = stage->model->stream;
    SG_TRY(CUDA(cudaStreamWaitEvent, stream, stage->inputs_made, 0));
    for (int i = 0; i < SG_MAX_PORTS; i++)
        if (job->in[i])
            SG_TRY(CUDA(cudaMemcpyAsync, stage->in[i].items, job->in[i]->data[0],
                        sg_shape_bytes(&job->in[i]->shape), cudaMemcpyDefault, stream));
    SG_TRY(stage->replay ? CUDA(cudaGraphLaunch, stage->replay, stream)
           : ((const SgInferParams *)job->params)->pads
               ? call_and_pad(stage, job, error)
               : sg_stage_call(stage->model, &stage->call, error));
    for (int i = 0; i < SG_MAX_PORTS; i++)
        if (stage->out[i].items)
            SG_TRY(CUDA(cudaMemcpyAsync, job->out[i]->data[0], stage->out[i].items,
                        sg_shape_bytes(&job->out[i]->shape), cudaMemcpyDefault, stream));
    return CUDA(cudaEventRecord, stage->outputs_made, stream);
}

/* A wait takes an event as it is at the call, so frames can share the two while they hold the lock.
 */
static SgStatus queue_frame(SgStage *stage, const SgJob *job, SgError *error)
{
    CUcontext earlier;
    SG_TRY(CUDA(cudaEventRecord, stage->inputs_made, job->stream));
    SG_TRY(enter(stage->model, &earlier, error));
    const SgStatus status = queue_on_model_stream(stage, job, error);
    /* The run is about to take the frame's memory back, and knows nothing of this stream. */
    if (status)
        sg_infer_check_cuda(cudaStreamSynchronize(stage->model->stream), "", NULL);
    SG_TRY(leave(earlier, status, error));
    return CUDA(cudaStreamWaitEvent, job->stream, stage->outputs_made, 0);
}

SgStatus sg_gpu_run(const SgJob *job)
{
    SgStage *stage = job->prepared;
    pthread_mutex_lock(&stage->model->lock);
    const SgStatus status = queue_frame(stage, job, job->error);
    pthread_mutex_unlock(&stage->model->lock);
    return status;
}
