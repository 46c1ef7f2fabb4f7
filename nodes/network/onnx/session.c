/* Makes a model's session, with the options of its provider. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/model.h"

static SgStatus set_up_cuda(OrtCudaOptions *cuda, const SgModel *model, const char *device,
                            SgError *error)
{
    /* The default search has cuDNN compile kernels for seconds, for each size of batch. They gain
     * only a few percent. */
    const char *const keys[] = { "device_id", "cudnn_conv_algo_search", "use_tf32" },
                      *const values[] = { device, "HEURISTIC", "0" };
    /* Versions before 1.18 refuse the last key. */
    if (model->request.precision == SG_PRECISION_FAST ||
        sg_ort_check(sg_ort.UpdateCUDAProviderOptions(cuda, keys, values, 3), NULL))
        SG_TRY(ORT(UpdateCUDAProviderOptions(cuda, keys, values, 2)));
    return ORT(UpdateCUDAProviderOptionsWithValue(cuda, "user_compute_stream", model->stream));
}

static SgStatus add_cuda(OrtSessionOptions *options, const SgModel *model, const char *device,
                         SgError *error)
{
    OrtCudaOptions *cuda;
    SG_TRY(ORT(CreateCUDAProviderOptions(&cuda)));
    SgStatus status = set_up_cuda(cuda, model, device, error);
    if (!status)
        status = ORT(SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
    sg_ort.ReleaseCUDAProviderOptions(cuda);
    return status;
}

/* ONNX Runtime can take one model's engine for another's of the same name and structure, so each
 * version of a file has a folder of its own. */
static SgStatus make_engine_folder(char path[PATH_MAX], const SgModel *model, const char *cache,
                                   SgError *error)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_caches = caches && *caches;
    const char *base = *cache       ? cache
                       : has_caches ? caches
                       : home       ? home
                                    : ".",
               *below = *cache       ? ""
                        : has_caches ? "/streamgraph"
                                     : "/.cache/streamgraph";
    snprintf(path, PATH_MAX, "%s%s/engine-%lld-%lld.%09ld-%s/", base, below,
             (long long)model->file.st_size, (long long)model->file.st_mtim.tv_sec,
             model->file.st_mtim.tv_nsec, sg_ort.version);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) && errno != EEXIST)
            return sg_error_set(error, SG_ERROR_FILE,
                                "cannot make %s: %s; set cache to another folder", path,
                                strerror(errno));
    }
    return SG_OK;
}

static SgStatus add_tensorrt(OrtSessionOptions *options, const SgModel *model, const char *device,
                             const char *cache, SgError *error)
{
    char folder[PATH_MAX];
    SG_TRY(make_engine_folder(folder, model, cache, error));
    const char *const keys[] = { "device_id", "trt_engine_cache_enable", "trt_engine_cache_path",
                                 "trt_fp16_enable" };
    const char *const values[] = { device, "1", folder,
                                   model->request.precision == SG_PRECISION_FAST ? "1" : "0" };
    OrtTensorRtOptions *tensorrt;
    SG_TRY(ORT(CreateTensorRTProviderOptions(&tensorrt)));
    SgStatus status = ORT(UpdateTensorRTProviderOptions(tensorrt, keys, values, SG_COUNT(keys)));
    if (!status)
        status = ORT(
            UpdateTensorRTProviderOptionsWithValue(tensorrt, "user_compute_stream", model->stream));
    if (!status)
        status = ORT(SessionOptionsAppendExecutionProvider_TensorRT_V2(options, tensorrt));
    sg_ort.ReleaseTensorRTProviderOptions(tensorrt);
    return status;
}

static SgStatus add_gpu_providers(OrtSessionOptions *options, const SgModel *model,
                                  const char *cache, SgError *error)
{
    char device[16];
    snprintf(device, sizeof(device), "%d", model->request.gpu_index);
    /* CUDA takes the operators that TensorRT lacks. */
    const bool tensorrt = model->request.provider == SG_PROVIDER_TENSORRT;
    SgStatus status = tensorrt ? add_tensorrt(options, model, device, cache, error) : SG_OK;
    if (!status)
        status = add_cuda(options, model, device, error);
    if (status != SG_ERROR_NODE)
        return status;
    const SgError cause = *error;
    return sg_error_set(error, SG_ERROR_DEVICE,
                        "ONNX Runtime %s cannot start its %s provider: %s; put the CUDA, cuDNN%s "
                        "libraries that it was built for on the library path",
                        sg_ort.version, tensorrt ? "TensorRT" : "CUDA", cause.message,
                        tensorrt ? " and TensorRT" : " and cuBLAS");
}

static SgStatus create(SgModel *model, const SgModelRequest *request, OrtSessionOptions *options,
                       SgError *error)
{
    SG_TRY(ORT(SetIntraOpNumThreads(options, request->threads)));
    /* Its idle threads would otherwise spin, and take the processors from the run's own. */
    SG_TRY(ORT(AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0")));
    if (model->stream)
        SG_TRY(add_gpu_providers(options, model, request->cache, error));
    sg_runtime_has_split_a_model();
    SgError cause;
    if (sg_ort_check(sg_ort.CreateSession(sg_ort.env, request->path, options, &model->session),
                     &cause))
        return sg_error_set(error, SG_ERROR_FILE,
                            "%s is not a model that ONNX Runtime %s can load: %s; download it "
                            "again, or export it as ONNX",
                            request->path, sg_ort.version, cause.message);
    model->is_split = sg_runtime_has_split_a_model();
    return SG_OK;
}

SgStatus sg_model_make_session(SgModel *model, const SgModelRequest *request, SgError *error)
{
    OrtSessionOptions *options;
    SG_TRY(ORT(CreateSessionOptions(&options)));
    const SgStatus status = create(model, request, options, error);
    sg_ort.ReleaseSessionOptions(options);
    return status;
}
