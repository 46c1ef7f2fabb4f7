/* The part of ONNX Runtime's C API that we use. The makers' wheels, which are how most people get
 * the library, have no headers. Its API is a table of functions that only ever grows at the end, so
 * each function is listed here with its index there. */
#ifndef SG_ONNX_ONNXRUNTIME_H
#define SG_ONNX_ONNXRUNTIME_H

#include <stddef.h>
#include <stdint.h>

enum {
    ORT_API_VERSION = 16, /* that of ONNX Runtime 1.16 */
    ORT_LOG_WARNING = 2,
    ORT_DEVICE_ALLOCATOR = 0,
    ORT_MEMORY_DEFAULT = 0,
};

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtCudaOptions OrtCudaOptions;
typedef struct OrtEnv OrtEnv;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtModelMetadata OrtModelMetadata;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus; /* NULL means success */
typedef struct OrtTensorInfo OrtTensorInfo;
typedef struct OrtTensorRtOptions OrtTensorRtOptions;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef void OrtLogger(void *opaque, int severity, const char *category, const char *id,
                       const char *location, const char *message);

/* What the library's one entry point, OrtGetApiBase(), returns. */
typedef struct OrtApiBase {
    void *const *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} OrtApiBase;

/* clang-format off */
#define ORT_FUNCTIONS(X) \
    X(2, const char *, GetErrorMessage, const OrtStatus *) \
    X(4, OrtStatus *, CreateEnvWithCustomLogger, OrtLogger *, void *, int, const char *, OrtEnv **) \
    X(6, OrtStatus *, DisableTelemetryEvents, const OrtEnv *) \
    X(7, OrtStatus *, CreateSession, const OrtEnv *, const char *, const OrtSessionOptions *, OrtSession **) \
    X(9, OrtStatus *, Run, OrtSession *, const OrtRunOptions *, const char *const *, OrtValue *const *, size_t, const char *const *, size_t, OrtValue **) \
    X(10, OrtStatus *, CreateSessionOptions, OrtSessionOptions **) \
    X(24, OrtStatus *, SetIntraOpNumThreads, OrtSessionOptions *, int) \
    X(30, OrtStatus *, SessionGetInputCount, const OrtSession *, size_t *) \
    X(31, OrtStatus *, SessionGetOutputCount, const OrtSession *, size_t *) \
    X(33, OrtStatus *, SessionGetInputTypeInfo, const OrtSession *, size_t, OrtTypeInfo **) \
    X(34, OrtStatus *, SessionGetOutputTypeInfo, const OrtSession *, size_t, OrtTypeInfo **) \
    X(36, OrtStatus *, SessionGetInputName, const OrtSession *, size_t, OrtAllocator *, char **) \
    X(37, OrtStatus *, SessionGetOutputName, const OrtSession *, size_t, OrtAllocator *, char **) \
    X(39, OrtStatus *, CreateRunOptions, OrtRunOptions **) \
    X(49, OrtStatus *, CreateTensorWithDataAsOrtValue, const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, int, OrtValue **) \
    X(51, OrtStatus *, GetTensorMutableData, OrtValue *, void **) \
    X(55, OrtStatus *, CastTypeInfoToTensorInfo, const OrtTypeInfo *, const OrtTensorInfo **) \
    X(60, OrtStatus *, GetTensorElementType, const OrtTensorInfo *, int *) \
    X(61, OrtStatus *, GetDimensionsCount, const OrtTensorInfo *, size_t *) \
    X(62, OrtStatus *, GetDimensions, const OrtTensorInfo *, int64_t *, size_t) \
    X(65, OrtStatus *, GetTensorTypeAndShape, const OrtValue *, OrtTensorInfo **) \
    X(68, OrtStatus *, CreateMemoryInfo, const char *, int, int, int, OrtMemoryInfo **) \
    X(76, OrtStatus *, AllocatorFree, OrtAllocator *, void *) \
    X(78, OrtStatus *, GetAllocatorWithDefaultOptions, OrtAllocator **) \
    X(93, void, ReleaseStatus, OrtStatus *) \
    X(94, void, ReleaseMemoryInfo, OrtMemoryInfo *) \
    X(95, void, ReleaseSession, OrtSession *) \
    X(96, void, ReleaseValue, OrtValue *) \
    X(97, void, ReleaseRunOptions, OrtRunOptions *) \
    X(98, void, ReleaseTypeInfo, OrtTypeInfo *) \
    X(99, void, ReleaseTensorTypeAndShapeInfo, OrtTensorInfo *) \
    X(100, void, ReleaseSessionOptions, OrtSessionOptions *) \
    X(111, OrtStatus *, SessionGetModelMetadata, const OrtSession *, OrtModelMetadata **) \
    X(116, OrtStatus *, ModelMetadataLookupCustomMetadataMap, const OrtModelMetadata *, OrtAllocator *, const char *, char **) \
    X(118, void, ReleaseModelMetadata, OrtModelMetadata *) \
    X(125, OrtStatus *, GetAvailableProviders, char ***, int *) \
    X(126, OrtStatus *, ReleaseAvailableProviders, char **, int) \
    X(130, OrtStatus *, AddSessionConfigEntry, OrtSessionOptions *, const char *, const char *) \
    X(165, OrtStatus *, AddRunConfigEntry, OrtRunOptions *, const char *, const char *) \
    X(170, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2, OrtSessionOptions *, const OrtTensorRtOptions *) \
    X(171, OrtStatus *, CreateTensorRTProviderOptions, OrtTensorRtOptions **) \
    X(172, OrtStatus *, UpdateTensorRTProviderOptions, OrtTensorRtOptions *, const char *const *, const char *const *, size_t) \
    X(174, void, ReleaseTensorRTProviderOptions, OrtTensorRtOptions *) \
    X(204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtSessionOptions *, const OrtCudaOptions *) \
    X(205, OrtStatus *, CreateCUDAProviderOptions, OrtCudaOptions **) \
    X(206, OrtStatus *, UpdateCUDAProviderOptions, OrtCudaOptions *, const char *const *, const char *const *, size_t) \
    X(208, void, ReleaseCUDAProviderOptions, OrtCudaOptions *) \
    X(261, OrtStatus *, UpdateTensorRTProviderOptionsWithValue, OrtTensorRtOptions *, const char *, void *) \
    X(263, OrtStatus *, UpdateCUDAProviderOptionsWithValue, OrtCudaOptions *, const char *, void *)
/* clang-format on */

#endif
