/* The infer node. Its params and its help are in nodes/network/infer.c, which loads this module. */
#include <stdio.h>
#include <string.h>

#include "nodes/network/onnx/gpu.h"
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

static SgStatus open_model(SgNode *node, SgError *error)
{
    const SgInferParams *params = node->params;
    if (params->provider > SG_PROVIDER_CPU)
        return open_on_gpu(node, params->provider, error);
    if (params->provider == SG_PROVIDER_CPU || node->device.kind != SG_DEVICE_CUDA)
        return open_on_cpu(node, "ONNX Runtime's CPU provider", error);
    SgError cause;
    if (!open_on_gpu(node, SG_PROVIDER_CUDA, &cause))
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
    node->inputs = state->model->in.ports;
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

static bool accepts(const SgTensorType *declared, const SgTensorType *given)
{
    bool fits = declared->item == given->item && (!declared->rank || declared->rank == given->rank);
    for (int i = 0; fits && i < declared->rank; i++)
        fits = declared->dims[i] < 0 || declared->dims[i] == given->dims[i];
    return fits;
}

static SgStatus check_input(const SgModel *model, int index, const SgSetup *setup)
{
    const SgTensorType *declared = &model->in.types[index],
                       *given = sg_tensor_type(setup->in[index]);
    if (accepts(declared, given))
        return SG_OK;
    return sg_error_set(setup->error, SG_ERROR_GRAPH,
                        "the model's input \"%s\" takes %s, but gets %s; make the tensor's width, "
                        "height, order, layout and dtype match, or leave them to the model",
                        model->in.names[index], sg_tensor_text(declared).text,
                        sg_tensor_text(given).text);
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
    params->pads |= make_room(&type, &model->out.types[index], params->max_rows);
    type.layout = model->layout;
    type.labels = model->labels;
    return sg_tensor_shape(&setup->out[index], &type, setup->error)
               ? sg_error_prefix(setup->error, "the model's output \"%s\"", name)
               : SG_OK;
}

static SgStatus configure(SgSetup *setup)
{
    SgModel *model = ((const SgInferState *)setup->state)->model;
    if (!model)
        return sg_error_set(setup->error, SG_ERROR_USAGE, "its model has been closed");
    for (int i = 0; i < model->in.count; i++)
        SG_TRY(check_input(model, i, setup));
    SgTensorType types[SG_MAX_PORTS];
    memcpy(types, model->out.types, sizeof(types));
    bool known = true;
    for (int i = 0; i < model->out.count; i++)
        known &= !setup->wanted[i] || sg_type_is_fixed(&types[i]);
    SgError cause;
    if (!known && sg_model_probe(model, setup->in, types, &cause))
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "with %s, %s; many models need a width and a height that are multiples "
                            "of 32",
                            sg_tensor_text(sg_tensor_type(setup->in[0])).text, cause.message);
    for (int i = 0; i < model->out.count; i++)
        if (setup->wanted[i])
            SG_TRY(shape_output(model, i, types[i], setup));
    return SG_OK;
}

static SgStatus prepare(SgPreparation *preparation)
{
    return preparation->device.kind == SG_DEVICE_CUDA ? sg_gpu_prepare(preparation) : SG_OK;
}

static SgStatus add_views(SgArguments *arguments, const SgModelSide *side,
                          const SgView *const *views, SgError *error)
{
    for (int i = 0; i < side->count; i++)
        if (views[i])
            SG_TRY(sg_arguments_add(arguments, side->names[i], &views[i]->shape, views[i]->data[0],
                                    sg_ort.host_memory, error));
    return SG_OK;
}

static SgStatus run_and_pad(SgCall *call, const SgModel *model, const SgJob *job)
{
    sg_call_ask_for(call, model, job->out);
    SG_TRY(sg_call_run(call, model, NULL, job->error));
    for (int i = 0, nth = 0; i < model->out.count; i++) {
        const SgView *out = job->out[i];
        void *items;
        size_t bytes;
        if (!out)
            continue;
        SG_TRY(sg_call_find_rows(call, nth++, &out->shape, &items, &bytes, job->error));
        memset(out->data[0], 0, sg_shape_bytes(&out->shape));
        if (bytes)
            memcpy(out->data[0], items, bytes);
    }
    return SG_OK;
}

static SgStatus call_on_views(SgCall *call, const SgJob *job)
{
    const SgModel *model = ((const SgInferState *)job->state)->model;
    SG_TRY(add_views(&call->in, &model->in, job->in, job->error));
    if (((const SgInferParams *)job->params)->pads)
        return run_and_pad(call, model, job);
    SG_TRY(add_views(&call->out, &model->out, job->out, job->error));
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
