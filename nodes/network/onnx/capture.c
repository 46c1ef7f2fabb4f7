/* Captures one call of a model as a CUDA graph. ONNX Runtime does not promise that this works, so
 * the graph is inspected, and then has to give the same bytes as a plain call. */
#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/inputs.h"
#include "nodes/network/onnx/stage.h"

enum {
    /* The first call chooses algorithms, and the second settles where its memory lies. */
    CALLS_TO_WARM_UP = 2,
    CONSTANT_ALIGNMENT = 256,
    /* Another thread spoils a capture if it waits for the whole GPU, as a new decoder does. */
    MOST_CAPTURES = 16,
};

/* Host memory for the check. */
typedef struct Check {
    uint8_t *input;              /* as large as the largest */
    uint8_t *expected, *results; /* each has all the outputs */
    size_t output_bytes;
} Check;

SgStatus sg_stage_fill_inputs(const SgStage *stage, uint8_t *noise, SgError *error)
{
    cudaStream_t stream = stage->model->stream;
    for (const SgStageBuffer *in = stage->in; in < stage->in + stage->model->in.count; in++) {
        const size_t bytes = sg_stage_bytes(in);
        if (in->is_supplied)
            continue;
        if (noise)
            sg_input_fill_with_noise(noise, bytes, sg_tensor_type(&in->shape)->item, false);
        SG_TRY(noise ? CUDA(cudaMemcpyAsync, in->items, noise, bytes, cudaMemcpyDefault, stream)
                     : CUDA(cudaMemsetAsync, in->items, 0, bytes, stream));
        SG_TRY(CUDA(cudaStreamSynchronize, stream));
    }
    return SG_OK;
}

static SgStatus read_outputs(const SgStage *stage, uint8_t *to, SgError *error)
{
    for (const SgStageBuffer *out = stage->out; out < stage->out + SG_MAX_PORTS; out++) {
        if (!out->items)
            continue;
        SG_TRY(CUDA(cudaMemcpyAsync, to, out->items, sg_stage_bytes(out), cudaMemcpyDefault,
                    stage->model->stream));
        to += sg_stage_bytes(out);
    }
    return CUDA(cudaStreamSynchronize, stage->model->stream);
}

/* The relaxed mode leaves other threads free to allocate and to use their own streams. */
static SgStatus capture_call(SgStage *stage, OrtRunOptions *options, cudaGraph_t *graph,
                             SgError *error)
{
    SG_TRY(ORT(AddRunConfigEntry(options, "disable_synchronize_execution_providers", "1")));
    SG_TRY(CUDA(cudaStreamBeginCapture, stage->model->stream, cudaStreamCaptureModeRelaxed));
    const SgStatus status = sg_call_run(&stage->call, stage->model, options, error);
    const SgStatus ended = sg_infer_check_cuda(cudaStreamEndCapture(stage->model->stream, graph),
                                               "cudaStreamEndCapture", status ? NULL : error);
    return status ? status : ended;
}

static SgStatus record(SgStage *stage, cudaGraph_t *graph, SgError *error)
{
    OrtRunOptions *options;
    SG_TRY(ORT(CreateRunOptions(&options)));
    sg_models_lock();
    const SgStatus status = capture_call(stage, options, graph, error);
    sg_models_unlock();
    sg_ort.ReleaseRunOptions(options);
    /* An error may linger in ONNX Runtime's own CUDA runtime, and would fail the first frame. */
    if (status)
        sg_stage_call(stage->model, &stage->call, NULL);
    return status;
}

static SgStatus is_on_gpu(const void *pointer, bool *on_gpu, SgError *error)
{
    struct cudaPointerAttributes attributes;
    SG_TRY(CUDA(cudaPointerGetAttributes, &attributes, pointer));
    *on_gpu = attributes.type == cudaMemoryTypeDevice;
    return SG_OK;
}

typedef struct Upload {
    void *to;
    const void *from;
    size_t bytes; /* 0 for any other node */
} Upload;

static SgStatus inspect(cudaGraphNode_t node, Upload *upload, SgError *error)
{
    enum cudaGraphNodeType type;
    *upload = (Upload){ 0 };
    SG_TRY(CUDA(cudaGraphNodeGetType, node, &type));
    if (type == cudaGraphNodeTypeHost)
        return sg_error_set(error, SG_ERROR_NODE, "it calls back to the host");
    if (type != cudaGraphNodeTypeMemcpy)
        return SG_OK;
    struct cudaMemcpy3DParms copy;
    bool from_gpu, to_gpu;
    SG_TRY(CUDA(cudaGraphMemcpyNodeGetParams, node, &copy));
    SG_TRY(is_on_gpu(copy.srcPtr.ptr, &from_gpu, error));
    SG_TRY(is_on_gpu(copy.dstPtr.ptr, &to_gpu, error));
    if (!to_gpu || (!from_gpu && (copy.extent.height > 1 || copy.extent.depth > 1)))
        return sg_error_set(error, SG_ERROR_NODE, "it passes data through host memory");
    if (!from_gpu)
        *upload = (Upload){ (uint8_t *)copy.dstPtr.ptr + copy.dstPos.x,
                            (const uint8_t *)copy.srcPtr.ptr + copy.srcPos.x, copy.extent.width };
    return SG_OK;
}

static size_t room_for(Upload upload)
{
    return (upload.bytes + CONSTANT_ALIGNMENT - 1) / CONSTANT_ALIGNMENT * CONSTANT_ALIGNMENT;
}

/* Operators such as Concat upload small tables at each call, from host memory that the next call
 * frees. So the graph gets copies of its own, on the GPU. */
static SgStatus keep_uploads(SgStage *stage, cudaGraphNode_t *nodes, size_t count, SgError *error)
{
    Upload upload;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        SG_TRY(inspect(nodes[i], &upload, error));
        total += room_for(upload);
    }
    void *constants = NULL;
    if (total)
        SG_TRY(CUDA(cudaMalloc, &constants, total));
    stage->constants = constants;
    for (size_t i = 0, used = 0; used < total; i++, used += room_for(upload)) {
        SG_TRY(inspect(nodes[i], &upload, error));
        if (!upload.bytes)
            continue;
        SG_TRY(CUDA(cudaMemcpyAsync, stage->constants + used, upload.from, upload.bytes,
                    cudaMemcpyHostToDevice, stage->model->stream));
        SG_TRY(CUDA(cudaGraphMemcpyNodeSetParams1D, nodes[i], upload.to, stage->constants + used,
                    upload.bytes, cudaMemcpyDeviceToDevice));
    }
    return CUDA(cudaStreamSynchronize, stage->model->stream);
}

static SgStatus instantiate(SgStage *stage, cudaGraph_t graph, SgError *error)
{
    size_t count = 0;
    SG_TRY(CUDA(cudaGraphGetNodes, graph, NULL, &count));
    cudaGraphNode_t *nodes = (cudaGraphNode_t *)calloc(count + 1, sizeof(cudaGraphNode_t));
    if (!nodes)
        return sg_infer_no_memory(error);
    SgStatus status = count ? CUDA(cudaGraphGetNodes, graph, nodes, &count) : SG_OK;
    if (!status)
        status = keep_uploads(stage, nodes, count, error);
    free((void *)nodes);
    return status ? status : CUDA(cudaGraphInstantiateWithFlags, &stage->replay, graph, 0);
}

static SgStatus make_replay(SgStage *stage, SgError *error)
{
    cudaGraph_t graph = NULL;
    SgStatus status = record(stage, &graph, error);
    for (int i = 1; i < MOST_CAPTURES && status && !graph; i++)
        status = record(stage, &graph, error);
    if (!status)
        status = instantiate(stage, graph, error);
    if (graph)
        sg_infer_check_cuda(cudaGraphDestroy(graph), "", NULL);
    return status;
}

/* The replay is tried after a call with other inputs, so that nothing left over can make it right.
 */
static SgStatus capture_and_check(SgStage *stage, Check check, SgError *error)
{
    SG_TRY(sg_stage_fill_inputs(stage, check.input, error));
    for (int i = 0; i < CALLS_TO_WARM_UP; i++)
        SG_TRY(sg_stage_call(stage->model, &stage->call, error));
    SG_TRY(read_outputs(stage, check.expected, error));
    SG_TRY(sg_stage_fill_inputs(stage, NULL, error));
    SG_TRY(make_replay(stage, error));
    SG_TRY(sg_stage_call(stage->model, &stage->call, error));
    SG_TRY(sg_stage_fill_inputs(stage, check.input, error));
    SG_TRY(CUDA(cudaGraphLaunch, stage->replay, stage->model->stream));
    SG_TRY(read_outputs(stage, check.results, error));
    return memcmp(check.results, check.expected, check.output_bytes)
               ? sg_error_set(error, SG_ERROR_NODE, "a replay gave other results than a call")
               : SG_OK;
}

SgStatus sg_stage_capture(SgStage *stage, SgError *error)
{
    size_t input_bytes = 1, output_bytes = 0;
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        if (stage->in[i].items && sg_stage_bytes(&stage->in[i]) > input_bytes)
            input_bytes = sg_stage_bytes(&stage->in[i]);
        output_bytes += stage->out[i].items ? sg_stage_bytes(&stage->out[i]) : 0;
    }
    uint8_t *memory = malloc(input_bytes + 2 * output_bytes);
    if (!memory)
        return sg_infer_no_memory(error);
    const Check check = { memory, memory + input_bytes, memory + input_bytes + output_bytes,
                          output_bytes };
    const SgStatus status = capture_and_check(stage, check, error);
    free(memory);
    if (status && stage->replay) {
        sg_infer_check_cuda(cudaGraphExecDestroy(stage->replay), "", NULL);
        stage->replay = NULL;
    }
    return status;
}
