#include "nodes/network/onnx/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nodes/network/onnx/gpu.h"
#include "nodes/network/onnx/inputs.h"

static SgModel *models;
static pthread_mutex_t models_lock = PTHREAD_MUTEX_INITIALIZER;

void sg_models_lock(void)
{
    pthread_mutex_lock(&models_lock);
}

void sg_models_unlock(void)
{
    pthread_mutex_unlock(&models_lock);
}

bool sg_type_is_fixed(const SgTensorType *declared)
{
    for (int i = 0; i < declared->rank; i++)
        if (declared->dims[i] < 1)
            return false;
    return declared->rank;
}

static SgStatus describe_port(SgModel *model, bool input, size_t index, SgError *error)
{
    SgModelSide *side = input ? &model->in : &model->out;
    OrtTypeInfo *info;
    SG_TRY(sg_ort_check((input ? sg_ort.SessionGetInputName : sg_ort.SessionGetOutputName)(
                            model->session, index, sg_ort.allocator, &side->names[index]),
                        error));
    SG_TRY(sg_ort_check((input ? sg_ort.SessionGetInputTypeInfo
                               : sg_ort.SessionGetOutputTypeInfo)(model->session, index, &info),
                        error));
    const OrtTensorInfo *tensor = NULL;
    SgStatus status = ORT(CastTypeInfoToTensorInfo(info, &tensor));
    if (!status && tensor)
        status = sg_ort_read_type(tensor, &side->types[index], error);
    sg_ort.ReleaseTypeInfo(info);
    side->ports[index] =
        (SgPort){ .name = side->names[index],
                  .formats = SG_FORMAT_BIT(SG_FORMAT_TENSOR),
                  .flags = input && !sg_input_is_supplied(model, (int)index) ? 0 : SG_PORT_OPTIONAL,
                  .wish = input ? &model->wishes[index] : NULL };
    side->count++;
    return status;
}

static SgStatus describe(SgModel *model, const char *path, SgError *error)
{
    size_t inputs, outputs;
    SG_TRY(ORT(SessionGetInputCount(model->session, &inputs)));
    SG_TRY(ORT(SessionGetOutputCount(model->session, &outputs)));
    if (!inputs || inputs > SG_MAX_PORTS || !outputs)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s has %zu inputs and %zu outputs; export it with 1 to %d inputs, and "
                            "an output",
                            path, inputs, outputs, SG_MAX_PORTS);
    for (size_t i = 0; i < inputs; i++)
        SG_TRY(describe_port(model, true, i, error));
    for (size_t i = 0; i < outputs && i < SG_MAX_PORTS; i++)
        SG_TRY(describe_port(model, false, i, error));
    memcpy(model->wishes, model->in.types, sizeof(model->wishes));
    sg_model_find_roles(model);
    return sg_model_read_metadata(model, error);
}

static void destroy(SgModel *model)
{
    if (model->stream)
        sg_gpu_close_session(model);
    else if (model->session)
        sg_ort.ReleaseSession(model->session);
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        sg_ort_free(model->in.names[i]);
        sg_ort_free(model->out.names[i]);
    }
    free(model->labels);
    pthread_mutex_destroy(&model->lock);
    free(model);
}

static SgStatus load(SgModel **loaded, const SgModelRequest *request, const struct stat *file,
                     SgError *error)
{
    SgModel *model = calloc(1, sizeof(*model));
    if (!model)
        return sg_infer_no_memory(error);
    model->request = *request;
    model->request.path = model->request.cache = NULL;
    model->file = *file;
    pthread_mutex_init(&model->lock, NULL);
    SgStatus status = request->provider == SG_PROVIDER_CPU
                          ? sg_model_make_session(model, request, error)
                          : sg_gpu_open_session(model, request, error);
    if (!status)
        status = describe(model, request->path, error);
    if (status) {
        destroy(model);
        return status;
    }
    *loaded = model;
    return SG_OK;
}

static bool serves(const SgModel *model, const SgModelRequest *request, const struct stat *file)
{
    return model->file.st_dev == file->st_dev && model->file.st_ino == file->st_ino &&
           model->file.st_size == file->st_size &&
           !memcmp(&model->file.st_mtim, &file->st_mtim, sizeof(file->st_mtim)) &&
           model->request.provider == request->provider &&
           model->request.precision == request->precision &&
           model->request.gpu_index == request->gpu_index;
}

SgStatus sg_model_open(SgModel **model, const SgModelRequest *request, SgError *error)
{
    struct stat file;
    if (access(request->path, R_OK) || stat(request->path, &file))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s: cannot read the model: %s; set model to the path of an .onnx file",
                            request->path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s is not a regular file; set model to the path of an .onnx file",
                            request->path);
    SG_TRY(sg_runtime_load(error));
    sg_models_lock();
    for (*model = models; *model && !serves(*model, request, &file);)
        *model = (*model)->next;
    const SgStatus status = *model ? SG_OK : load(model, request, &file, error);
    if (*model && !(*model)->users) {
        (*model)->next = models;
        models = *model;
    }
    if (*model && ++(*model)->users > (*model)->most_users)
        (*model)->most_users++;
    sg_models_unlock();
    return status;
}

SgStatus sg_model_open_twin(SgModel **twin, const SgModel *model, const char *path, SgError *error)
{
    struct stat file;
    SgModelRequest request = model->request;
    request.path = path;
    request.threads = model->is_split ? request.threads : 1;
    if (stat(path, &file) || !serves(model, &request, &file))
        return sg_error_set(error, SG_ERROR_FILE, "%s has changed since it was loaded", path);
    sg_models_lock();
    const SgStatus status = load(twin, &request, &file, error);
    if (!status)
        (*twin)->users = 1;
    sg_models_unlock();
    return status;
}

void sg_model_close(SgModel **model)
{
    sg_models_lock();
    if (*model && !--(*model)->users) {
        SgModel **link = &models;
        while (*link && *link != *model)
            link = &(*link)->next;
        if (*link)
            *link = (*model)->next;
        destroy(*model);
    }
    sg_models_unlock();
    *model = NULL;
}
