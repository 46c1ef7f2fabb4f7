#include "nodes/network/onnx/call.h"

#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/gpu.h"
#include "nodes/network/onnx/inputs.h"

SgStatus sg_arguments_add(SgArguments *arguments, const char *name, const SgShape *shape,
                          void *items, const OrtMemoryInfo *memory, SgError *error)
{
    const SgTensorType *type = sg_tensor_type(shape);
    arguments->names[arguments->count] = name;
    return ORT(CreateTensorWithDataAsOrtValue(memory, items, sg_shape_bytes(shape), type->dims,
                                              (size_t)type->rank, sg_onnx_type_of(type->item),
                                              &arguments->values[arguments->count++]));
}

SgStatus sg_call_run(SgCall *call, const SgModel *model, const OrtRunOptions *options,
                     SgError *error)
{
    SgError cause;
    if (!sg_ort_check(sg_ort.Run(model->session, options, call->in.names, call->in.values,
                                 call->in.count, call->out.names, call->out.count,
                                 call->out.values),
                      &cause))
        return SG_OK;
    /* Versions of ONNX Runtime word this differently. */
    if (strstr(cause.message, "shape verification failed") ||
        strstr(cause.message, "pre-allocated"))
        return sg_error_set(
            error, SG_ERROR_NODE,
            "the size of an output of the model depends on the picture; set max-rows "
            "to the most rows that it may have");
    return sg_error_set(error, SG_ERROR_NODE, "the model failed: %s", cause.message);
}

SgStatus sg_model_call(SgModel *model, SgCall *call, SgError *error)
{
    return model->stream ? sg_gpu_run_call(model, call, error)
                         : sg_call_run(call, model, NULL, error);
}

void sg_arguments_release(SgArguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->values[i])
            sg_ort.ReleaseValue(arguments->values[i]);
    *arguments = (SgArguments){ 0 };
}

void sg_call_release(SgCall *call)
{
    sg_arguments_release(&call->in);
    sg_arguments_release(&call->out);
}

static SgStatus read_value_type(const OrtValue *value, SgTensorType *type, SgError *error)
{
    OrtTensorInfo *info;
    SG_TRY(ORT(GetTensorTypeAndShape(value, &info)));
    const SgStatus status = sg_ort_read_type(info, type, error);
    sg_ort.ReleaseTensorTypeAndShapeInfo(info);
    return status;
}

void sg_call_ask_for(SgCall *call, const SgModel *model, const SgView *const *views)
{
    for (int i = 0; i < model->out.count; i++)
        if (views[i])
            call->out.names[call->out.count++] = model->out.names[i];
}

SgStatus sg_call_find_rows(const SgCall *call, int nth, bool is_batched, const SgShape *shape,
                           void **items, size_t *bytes, SgError *error)
{
    const SgTensorType *room = sg_tensor_type(shape);
    SgTensorType type;
    SG_TRY(read_value_type(call->out.values[nth], &type, error));
    if (is_batched)
        type.dims[0] = 1;
    bool fits = type.item == room->item && type.rank == room->rank, has_rows = false;
    *bytes = (size_t)sg_item_info(room->item)->bytes;
    for (int i = 0; fits && i < type.rank; i++) {
        fits = has_rows ? type.dims[i] == room->dims[i] : type.dims[i] <= room->dims[i];
        has_rows |= room->dims[i] > 1;
        *bytes *= (size_t)type.dims[i];
    }
    if (!fits)
        return sg_error_set(error, SG_ERROR_NODE,
                            "the model's output \"%s\" is %s, but there is room for %s; raise "
                            "max-rows, or export the model with outputs of a fixed size",
                            call->out.names[nth], sg_tensor_text(&type).text,
                            sg_tensor_text(room).text);
    return ORT(GetTensorMutableData(call->out.values[nth], items));
}

static SgStatus run_on_zeros(SgModel *model, SgCall *call, const SgShape *in, void *zeros,
                             SgProbe *probe, SgError *error)
{
    for (int i = 0; i < model->in.count; i++)
        SG_TRY(sg_arguments_add(&call->in, model->in.names[i], &in[i], zeros, sg_ort.host_memory,
                                error));
    for (int i = 0; i < model->out.count; i++)
        call->out.names[call->out.count++] = model->out.names[i];
    SG_TRY(sg_model_call(model, call, error));
    for (int i = 0; i < model->out.count; i++)
        if (model->out.types[i].item)
            SG_TRY(read_value_type(call->out.values[i], &probe->out[i], error));
    void *items = NULL;
    if (probe->out[0].item)
        SG_TRY(ORT(GetTensorMutableData(call->out.values[0], &items)));
    probe->look = sg_look_of(&probe->out[0], items, &in[0].tensor);
    return SG_OK;
}

static SgStatus find_or_make_probe(SgModel *model, const SgShape *in, SgProbe *probe,
                                   SgError *error)
{
    size_t largest = 1;
    for (int i = 0; i < model->in.count; i++) {
        const size_t bytes = sg_shape_bytes(&in[i]);
        memcpy(probe->in_dims[i], in[i].tensor.dims, sizeof(probe->in_dims[i]));
        largest = bytes > largest ? bytes : largest;
    }
    for (int i = 0; i < model->n_probes; i++) {
        if (!memcmp(model->probes[i].in_dims, probe->in_dims, sizeof(probe->in_dims))) {
            *probe = model->probes[i];
            return SG_OK;
        }
    }
    SgCall call = { 0 };
    void *zeros = calloc(1, largest);
    const SgStatus status =
        zeros ? run_on_zeros(model, &call, in, zeros, probe, error) : sg_infer_no_memory(error);
    sg_call_release(&call);
    free(zeros);
    if (!status) {
        model->probes[model->next_probe] = *probe;
        model->next_probe = (model->next_probe + 1) % SG_COUNT(model->probes);
        model->n_probes += model->n_probes < SG_COUNT(model->probes);
    }
    return status;
}

SgStatus sg_model_probe(SgModel *model, const SgShape *in, SgProbe *probe, SgError *error)
{
    *probe = (SgProbe){ 0 };
    pthread_mutex_lock(&model->lock);
    const SgStatus status = find_or_make_probe(model, in, probe, error);
    pthread_mutex_unlock(&model->lock);
    return status;
}

SgStatus sg_model_try(SgModel *model, const SgTensorType *image, SgProbe *probe, SgError *error)
{
    SgShape in[SG_MAX_PORTS];
    SG_TRY(sg_inputs_guess(model, image, in, error));
    return sg_model_probe(model, in, probe, error);
}
