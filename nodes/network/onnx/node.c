/* The infer node. Its params and its help are in nodes/network/infer.c, which loads this module. */
#include <stdio.h>
#include <string.h>

#include "nodes/network/onnx/family.h"
#include "nodes/network/onnx/gpu.h"
#include "nodes/network/onnx/inputs.h"
#include "nodes/support/module.h"

enum {
    USUAL_MAX_ROWS = 1000
};

static SgStatus open_on_gpu(SgNode *node, SgProvider provider, SgError *error)
{
    const SgInferParams *params = node->params;
    SgInferState *state = node->state;
    const bool tensorrt = provider == SG_PROVIDER_TENSORRT;
    const char *name = tensorrt ? "TensorRT" : "CUDA";
    SG_TRY(sg_runtime_load(error));
    if (!sg_runtime_has_provider(tensorrt ? "TensorrtExecutionProvider" : "CUDAExecutionProvider"))
        return sg_error_set(error, SG_ERROR_DEVICE,
                            "this ONNX Runtime %s has no %s provider; run tools/add-onnxruntime "
                            "--gpu, or name a build that has one in SG_ONNXRUNTIME",
                            sg_ort.version, name);
    if (node->device.kind != SG_DEVICE_CUDA)
        return sg_error_set(error, SG_ERROR_DEVICE,
                            "the %s provider needs a CUDA device, and this node has none; choose "
                            "the device cuda, or the provider auto",
                            name);
    const SgModelRequest request = { params->model,     params->cache,      provider,
                                     params->precision, node->device.index, node->threads };
    SG_TRY(sg_model_open(&state->model, &request, error));
    snprintf(state->why, sizeof(state->why), "ONNX Runtime's %s provider%s", name,
             state->model->is_split ? "; some operators fall back to the CPU" : "");
    return SG_OK;
}

static SgStatus open_on_cpu(SgNode *node, const char *why, SgError *error)
{
    const SgInferParams *params = node->params;
    SgInferState *state = node->state;
    const SgModelRequest request = { .path = params->model,
                                     .provider = SG_PROVIDER_CPU,
                                     .threads = node->threads };
    node->device = (SgDevice){ 0 };
    snprintf(state->why, sizeof(state->why), "%s", why);
    return sg_model_open(&state->model, &request, error);
}

/* ONNX Runtime loads cuDNN only at the first convolution. Any other failure may be due to a size
 * that had to be guessed, so it is left for the first frame. */
static SgStatus try_on_gpu(SgInferState *state, SgError *error)
{
    SgProbe probe;
    const SgStatus status = sg_model_try(state->model, &state->model->wishes[0], &probe, error);
    bool was_guessed = false;
    for (int i = 0; i < state->model->in.count; i++) {
        SgTensorType one_item = state->model->wishes[i];
        one_item.dims[0] = 1;
        was_guessed |= !sg_type_is_fixed(&one_item);
    }
    if (!status || (was_guessed && !strcasestr(error->message, "cudnn")))
        return SG_OK;
    sg_model_close(&state->model);
    return status;
}

static SgStatus open_model(SgNode *node, SgError *error)
{
    const SgInferParams *params = node->params;
    if (params->provider > SG_PROVIDER_CPU)
        return open_on_gpu(node, params->provider, error);
    if (params->provider == SG_PROVIDER_CPU || node->device.kind != SG_DEVICE_CUDA)
        return open_on_cpu(node, "ONNX Runtime's CPU provider", error);
    SgError cause;
    if (!open_on_gpu(node, SG_PROVIDER_CUDA, &cause) && !try_on_gpu(node->state, &cause))
        return SG_OK;
    SG_TRY(open_on_cpu(node, "falls back to the CPU, as ONNX Runtime cannot use CUDA", error));
    sg_node_report(node, SG_NOTICE_WARNING, 1, "the model falls back to the CPU: %s",
                   cause.message);
    return SG_OK;
}

static SgStatus open_infer(SgNode *node, SgError *error)
{
    const SgInferParams *params = node->params;
    SgInferState *state = node->state;
    if (!*params->model)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "it needs a model; set %s.model to an .onnx file, and see "
                            "docs/networks.md for where to get one",
                            node->name);
    state->node = node;
    SG_TRY(sg_node_claim_file(node, params->model, SG_FILE_READ, error));
    SG_TRY(open_model(node, error));
    SG_TRY(sg_family_settle(state, params, error));
    memcpy(state->inputs, state->model->in.ports, sizeof(state->inputs));
    state->inputs[0].wish = &state->wish;
    node->inputs = state->inputs;
    node->n_inputs = state->model->in.count;
    node->outputs = state->model->out.ports;
    node->n_outputs = state->model->out.count;
    node->why = state->why;
    return SG_OK;
}

static SgStatus close_infer(SgNode *node, SgError *error)
{
    (void)error;
    sg_model_close(&((SgInferState *)node->state)->model);
    return SG_OK;
}

/* Makes room for the most rows, if this is an output whose length may depend on the picture. The
 * rows are its first free dimension but for a batch. */
static bool make_room(SgTensorType *probed, const SgTensorType *declared, int max_rows)
{
    for (int i = 0; i < probed->rank; i++) {
        const bool is_free = !declared->rank || declared->dims[i] < 1,
                   is_batch = !i && probed->rank > 2 && probed->dims[i] == 1;
        if (is_free && !is_batch && (max_rows || !probed->dims[i])) {
            probed->dims[i] = max_rows ? max_rows : USUAL_MAX_ROWS;
            return true;
        }
        if (probed->dims[i] != 1)
            break;
    }
    return false;
}

static SgStatus shape_output(const SgModel *model, int index, SgTensorType type, SgSetup *setup)
{
    const char *name = model->out.names[index];
    if (!type.item)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the model's output \"%s\" is not a tensor of plain numbers; read another", name);
    SgInferParams *params = setup->params;
    params->is_batched[index] = params->batch > 1 && type.rank > 1 && type.dims[0] == params->batch;
    if (params->is_batched[index])
        type.dims[0] = 1;
    sg_family_describe(setup->state, &type);
    /* YOLO-NAS's lone list has a row for each object, even if it sees some in a blank picture. */
    const bool is_list =
        model->out.count == 1 && sg_layout_named(type.layout) == SG_LAYOUT_YOLO_NAS;
    params->pads |= make_room(&type, &model->out.types[index],
                              !params->max_rows && is_list ? USUAL_MAX_ROWS : params->max_rows);
    return sg_tensor_shape(&setup->out[index], &type, setup->error)
               ? sg_error_prefix(setup->error, "the model's output \"%s\"", name)
               : SG_OK;
}

/* The scratch that an input takes on the host, unless the model reads it where it lies. */
static size_t room_for_input(const SgInferParams *params, int index, const SgShape *wired)
{
    const size_t bytes = sg_shape_bytes(&params->taken[index]);
    return wired && sg_shape_bytes(wired) == bytes ? 0 : sg_whole_lines(bytes);
}

static SgStatus configure(SgSetup *setup)
{
    const SgInferParams *params = setup->params;
    SgModel *model = ((const SgInferState *)setup->state)->model;
    if (!model)
        return sg_error_set(setup->error, SG_ERROR_USAGE, "its model has been closed");
    SG_TRY(sg_family_check_input(setup->state, sg_tensor_type(setup->in[0]), setup->error));
    SG_TRY(sg_inputs_configure(model, setup));
    for (int i = 0; i < model->in.count && setup->device.kind != SG_DEVICE_CUDA; i++)
        setup->scratch_bytes += room_for_input(params, i, setup->in[i]);
    bool known = true;
    for (int i = 0; i < model->out.count; i++)
        known &= !setup->wanted[i] || sg_type_is_fixed(&model->out.types[i]);
    SgProbe probe;
    SgError cause;
    if (!known && sg_model_probe(model, params->taken, &probe, &cause))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "with %s, %s; many models need a width and a height that are multiples "
                            "of 32",
                            sg_tensor_text(sg_tensor_type(setup->in[0])).text, cause.message);
    for (int i = 0; i < model->out.count; i++)
        if (setup->wanted[i])
            SG_TRY(shape_output(model, i, (known ? model->out.types : probe.out)[i], setup));
    return SG_OK;
}

static SgStatus prepare(SgPreparation *preparation)
{
    return preparation->device.kind == SG_DEVICE_CUDA ? sg_gpu_prepare(preparation) : SG_OK;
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
    if (params->pads || params->batch > 1)
        return run_and_copy(call, model, job);
    for (int i = 0; i < model->out.count; i++)
        if (job->out[i])
            SG_TRY(sg_arguments_add(&call->out, model->out.names[i], &job->out[i]->shape,
                                    job->out[i]->data[0], sg_ort.host_memory, job->error));
    return sg_call_run(call, model, NULL, job->error);
}

static SgStatus run_cpu(const SgJob *job)
{
    SgCall call = { 0 };
    const SgStatus status = call_on_views(&call, job);
    sg_call_release(&call);
    return status;
}

static const SgNodeType type = {
    .state_size = sizeof(SgInferState),
    .open = open_infer,
    .close = close_infer,
    .configure = configure,
    .prepare = prepare,
    .release = sg_gpu_release,
    .run_cpu = run_cpu,
    .run_cuda = sg_gpu_run,
};

SG_MODULE(type);
