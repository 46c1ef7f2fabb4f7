#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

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

SgStatus sg_gpu_find_context(void **context, SgError *error)
{
    CUcontext current = NULL;
    const cudaError_t result = (cudaError_t)get_context(&current);
    *context = current;
    return sg_infer_check_cuda(result, "cuCtxGetCurrent", error);
}

SgStatus sg_gpu_enter(const SgModel *model, void **earlier, SgError *error)
{
    SG_TRY(sg_gpu_find_context(earlier, error));
    return CUDA(cudaSetDevice, model->request.gpu_index);
}

SgStatus sg_gpu_leave(void *earlier, SgStatus status, SgError *error)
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
    void *earlier;
    SG_TRY(sg_gpu_enter(model, &earlier, error));
    cudaStream_t stream = NULL;
    const SgStatus status = CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    model->stream = stream;
    return sg_gpu_leave(earlier, status ? status : sg_model_make_session(model, request, error),
                        error);
}

void sg_gpu_close_session(SgModel *model)
{
    SgError *const error = NULL;
    void *earlier;
    if (sg_gpu_enter(model, &earlier, error))
        return;
    CUDA(cudaStreamSynchronize, model->stream);
    if (model->session)
        sg_ort.ReleaseSession(model->session);
    sg_gpu_leave(earlier, CUDA(cudaStreamDestroy, model->stream), error);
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
    void *earlier;
    SG_TRY(sg_gpu_enter(model, &earlier, error));
    return sg_gpu_leave(earlier, sg_stage_call(model, call, error), error);
}
