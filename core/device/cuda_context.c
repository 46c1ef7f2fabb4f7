#include "core/device/cuda_context.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/device/cuda_archs.h"

SgStatus sg_cuda_check(cudaError_t result, const char *what, SgError *error)
{
    if (result == cudaSuccess)
        return SG_OK;
    /* Otherwise this thread's next launch would report the error as its own. */
    (void)cudaGetLastError();
    return sg_error_set(
        error, result == cudaErrorMemoryAllocation ? SG_ERROR_MEMORY : SG_ERROR_DEVICE,
        "CUDA failed to %s: %s (%s)", what, cudaGetErrorString(result), cudaGetErrorName(result));
}

SgStatus sg_job_check_cuda(const SgJob *job, int cuda_error)
{
    return sg_cuda_check((cudaError_t)cuda_error, "launch", job->error);
}

/* Whether sg_cuda_enter() had to push our context, so that sg_cuda_leave() has to pop it. */
static _Thread_local bool pushed;

/* A CUresult can be cast to a cudaError_t, since the two number their errors alike. */
cudaError_t sg_cuda_enter(SgBackend *backend)
{
    const SgCudaBackend *cuda = (SgCudaBackend *)backend;
    CUcontext current = NULL;
    const CUresult result = cuda->call.get_current(&current);
    pushed = current != cuda->context;
    return (cudaError_t)(!result && pushed ? cuda->call.push(cuda->context) : result);
}

SgStatus sg_cuda_leave(SgBackend *backend, cudaError_t result, const char *what, SgError *error)
{
    CUcontext ours;
    const cudaError_t popped =
        pushed ? (cudaError_t)((SgCudaBackend *)backend)->call.pop(&ours) : cudaSuccess;
    return sg_cuda_check(result ? result : popped, what, error);
}

SgStatus sg_cuda_find_calls(const SgDriverCall *calls, int count, SgError *error)
{
    /* The runtime has loaded the driver by now, and keeps it loaded. */
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    SgStatus status = SG_OK;
    for (int i = 0; i < count && !status; i++) {
        void *symbol = driver ? dlsym(driver, calls[i].name) : NULL;
        memcpy(calls[i].pointer, &symbol, sizeof(symbol));
        if (!symbol)
            status = sg_error_set(error, SG_ERROR_DEVICE, "the NVIDIA driver lacks %s; update it",
                                  calls[i].name);
    }
    if (driver)
        dlclose(driver);
    return status;
}

static SgStatus find_driver_calls(SgCudaBackend *cuda, SgError *error)
{
    const SgDriverCall calls[] = {
        { "cuDeviceGet", &cuda->call.device_get },
        { "cuDevicePrimaryCtxRetain", &cuda->call.retain_primary },
        { "cuDevicePrimaryCtxRelease_v2", &cuda->call.release_primary },
        { "cuCtxGetCurrent", &cuda->call.get_current },
        { "cuCtxGetDevice", &cuda->call.context_device },
        { "cuCtxPushCurrent_v2", &cuda->call.push },
        { "cuCtxPopCurrent_v2", &cuda->call.pop },
        { "cuStreamWriteValue32_v2", &cuda->call.write_value },
        { "cuGraphAddKernelNode", &cuda->call.add_kernel },
        { "cuGraphExecKernelNodeSetParams", &cuda->call.replace_kernel },
    };
    return sg_cuda_find_calls(calls, SG_COUNT(calls), error);
}

static SgStatus check_present(int index, SgError *error)
{
    int version = 0, count = 0;
    SG_TRY(sg_cuda_check(cudaDriverGetVersion(&version), "find the driver", error));
    if (!version)
        return sg_error_set(error, SG_ERROR_DEVICE, "no NVIDIA driver is installed");
    static _Atomic pid_t first_user;
    pid_t earlier = 0;
    if (!atomic_compare_exchange_strong(&first_user, &earlier, getpid()) && earlier != getpid())
        return sg_error_set(error, SG_ERROR_DEVICE,
                            "CUDA was in use before this process was forked, and does not survive "
                            "that; start workers with spawn");
    SG_TRY(sg_cuda_check(cudaGetDeviceCount(&count), "find a GPU", error));
    if (index >= count)
        return sg_error_set(error, SG_ERROR_DEVICE, "this machine has %d CUDA device%s", count,
                            count == 1 ? "" : "s");
    return SG_OK;
}

/* Otherwise the first launch would fail, too late for "auto" to choose the CPU. */
static SgStatus check_new_enough(int index, SgError *error)
{
    static const int built[] = { SG_CUDA_ARCHS };
    int major = 0, minor = 0;
    SG_TRY(sg_cuda_check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index),
                         "describe the GPU", error));
    SG_TRY(sg_cuda_check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index),
                         "describe the GPU", error));
    return sg_cuda_check_sm(10 * major + minor, built, SG_COUNT(built), error);
}

/* A Jetson's GPU shares the host's memory. Up to the TX2, which cannot register memory, the CPU
 * does not cache what they share. On Xavier and Orin the GPU does not. On Thor both do. */
static SgStatus choose_mapping(SgCudaBackend *cuda, int index, SgError *error)
{
    int integrated = 0, registers = 0, same_pointers = 0, coherent = 0;
    const struct {
        enum cudaDeviceAttr attribute;
        int *value;
    } questions[] = {
        { cudaDevAttrIntegrated, &integrated },
        { cudaDevAttrHostRegisterSupported, &registers },
        { cudaDevAttrCanUseHostPointerForRegisteredMem, &same_pointers },
        { cudaDevAttrPageableMemoryAccess, &coherent },
    };
    for (int i = 0; i < SG_COUNT(questions); i++)
        SG_TRY(
            sg_cuda_check(cudaDeviceGetAttribute(questions[i].value, questions[i].attribute, index),
                          "describe the GPU", error));
    cuda->can_register = registers && same_pointers;
    cuda->base.mapping = !integrated || !registers ? SG_MAP_NEVER
                         : coherent                ? SG_MAP_ALWAYS
                                                   : SG_MAP_SINGLE_USE;
    return SG_OK;
}

static SgStatus attach(SgCudaBackend *cuda, int index, CUcontext offered, SgError *error)
{
    SG_TRY(check_present(index, error));
    SG_TRY(check_new_enough(index, error));
    SG_TRY(find_driver_calls(cuda, error));
    SG_TRY(choose_mapping(cuda, index, error));
    SG_TRY(sg_cuda_check((cudaError_t)cuda->call.device_get(&cuda->device, index), "find the GPU",
                         error));
    if (offered) {
        CUdevice its_device = -1;
        cuda->context = offered;
        SG_TRY(SG_CUDA_CALL(&cuda->base, "use the given context", error,
                            (cudaError_t)cuda->call.context_device(&its_device)));
        cuda->borrowed = its_device == cuda->device;
    }
    if (cuda->borrowed)
        return SG_OK;
    return sg_cuda_check((cudaError_t)cuda->call.retain_primary(&cuda->context, cuda->device),
                         "make a context", error);
}

SgStatus sg_cuda_open(SgBackend **backend, int index, void *context, SgError *error)
{
    SgCudaBackend *cuda = calloc(1, sizeof(*cuda));
    if (!cuda)
        return sg_out_of_memory(error);
    const SgStatus status = attach(cuda, index, context, error);
    cuda->base.context = cuda->context;
    if (status)
        free(cuda);
    else
        *backend = &cuda->base;
    return status;
}

void sg_cuda_close(SgBackend *backend)
{
    SgCudaBackend *cuda = (SgCudaBackend *)backend;
    if (!cuda->borrowed)
        sg_cuda_check((cudaError_t)cuda->call.release_primary(cuda->device), "leave the context",
                      NULL);
    free(cuda);
}
