#include "nodes/network/onnx/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

SgRuntime sg_ort;

static _Thread_local bool has_split;

static const int onnx_types[] = {
    [SG_ITEM_F32] = 1,  [SG_ITEM_U8] = 2,   [SG_ITEM_I8] = 3,   [SG_ITEM_U16] = 4,
    [SG_ITEM_I16] = 5,  [SG_ITEM_I32] = 6,  [SG_ITEM_I64] = 7,  [SG_ITEM_BOOL] = 9,
    [SG_ITEM_F16] = 10, [SG_ITEM_F64] = 11, [SG_ITEM_U32] = 12, [SG_ITEM_U64] = 13,
};

/* Without a logger ONNX Runtime prints. Its errors also come back from the calls. */
static void hear(void *opaque, int severity, const char *category, const char *id,
                 const char *location, const char *message)
{
    (void)opaque, (void)severity, (void)category, (void)id, (void)location;
    has_split |= strstr(message, "Memcpy nodes are added") != NULL;
}

bool sg_runtime_has_split_a_model(void)
{
    const bool split = has_split;
    has_split = false;
    return split;
}

/* Where tools/add-onnxruntime puts it. The link is followed, because the library looks for its
 * providers beside the path that it was loaded by. */
static bool find_added_library(char path[PATH_MAX])
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    const bool has_data = data && *data;
    char link[PATH_MAX];
    snprintf(link, sizeof(link), "%s%s/streamgraph/onnxruntime/libonnxruntime.so",
             has_data ? data
             : home   ? home
                      : "",
             has_data ? "" : "/.local/share");
    return realpath(link, path);
}

static SgStatus open_library(void **library, SgError *error)
{
    /* The makers' builds send telemetry unless this is set before they load. */
    const char *disabled = getenv("ORT_DISABLE_TELEMETRY");
    if ((!disabled || strcmp(disabled, "1") != 0) && setenv("ORT_DISABLE_TELEMETRY", "1", 1))
        return sg_infer_no_memory(error);
    const int mode = RTLD_NOW | RTLD_LOCAL;
    const char *path = getenv("SG_ONNXRUNTIME");
    char added[PATH_MAX];
    if (!path || !*path) {
        *library = dlopen("libonnxruntime.so.1", mode);
        if (*library || (*library = dlopen("libonnxruntime.so", mode)))
            return SG_OK;
        if (!find_added_library(added))
            return sg_error_set(error, SG_ERROR_FILE,
                                "it needs ONNX Runtime, and there is no libonnxruntime.so; run "
                                "tools/add-onnxruntime (installed as streamgraph-add-onnxruntime), "
                                "or name the library in SG_ONNXRUNTIME");
        path = added;
    }
    *library = dlopen(path, mode);
    return *library ? SG_OK
                    : sg_error_set(error, SG_ERROR_FILE,
                                   "cannot load ONNX Runtime: %s; run tools/add-onnxruntime, or "
                                   "name a working libonnxruntime.so in SG_ONNXRUNTIME",
                                   dlerror());
}

static SgStatus find_functions(void *library, SgError *error)
{
    const OrtApiBase *(*get_base)(void);
    const void *symbol = dlsym(library, "OrtGetApiBase");
    memcpy((void *)&get_base, (const void *)&symbol, sizeof(get_base));
    void *const *table = symbol ? get_base()->GetApi(ORT_API_VERSION) : NULL;
    sg_ort.version = symbol ? get_base()->GetVersionString() : "another library";
    if (!table)
        return sg_error_set(error, SG_ERROR_FILE,
                            "it needs ONNX Runtime 1.%d or later, but found %s; name a newer "
                            "libonnxruntime.so in SG_ONNXRUNTIME",
                            ORT_API_VERSION, sg_ort.version);
#define TAKE(index, Result, name, ...) \
    memcpy((void *)&sg_ort.name, (const void *)&table[index], sizeof(sg_ort.name));
    ORT_FUNCTIONS(TAKE)
    return SG_OK;
}

static SgStatus load(SgError *error)
{
    void *library = NULL;
    SG_TRY(open_library(&library, error));
    SG_TRY(find_functions(library, error));
    SG_TRY(ORT(CreateEnvWithCustomLogger(hear, NULL, ORT_LOG_WARNING, "streamgraph", &sg_ort.env)));
    SG_TRY(ORT(DisableTelemetryEvents(sg_ort.env)));
    SG_TRY(ORT(GetAllocatorWithDefaultOptions(&sg_ort.allocator)));
    return ORT(
        CreateMemoryInfo("Cpu", ORT_DEVICE_ALLOCATOR, 0, ORT_MEMORY_DEFAULT, &sg_ort.host_memory));
}

SgStatus sg_runtime_load(SgError *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const SgStatus status = sg_ort.host_memory ? SG_OK : load(error);
    pthread_mutex_unlock(&lock);
    return status;
}

SgStatus sg_ort_check(OrtStatus *result, SgError *error)
{
    if (!result)
        return SG_OK;
    /* It leaves room for our advice after it, on the same line. */
    char text[600];
    snprintf(text, sizeof(text), "%s", sg_ort.GetErrorMessage(result));
    sg_ort.ReleaseStatus(result);
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    for (char *end = text + strlen(text); end > text && strchr(". ", end[-1]);)
        *--end = '\0';
    sg_error_set(error, SG_ERROR_NODE, "%s", text);
    return SG_ERROR_NODE;
}

void sg_ort_free(char *text)
{
    if (text)
        sg_ort_check(sg_ort.AllocatorFree(sg_ort.allocator, text), NULL);
}

bool sg_runtime_has_provider(const char *name)
{
    char **names;
    int count;
    if (sg_ort_check(sg_ort.GetAvailableProviders(&names, &count), NULL))
        return false;
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= !strcmp(names[i], name);
    sg_ort_check(sg_ort.ReleaseAvailableProviders(names, count), NULL);
    return found;
}

int sg_onnx_type_of(SgItemType item)
{
    return onnx_types[item];
}

SgStatus sg_ort_read_type(const OrtTensorInfo *info, SgTensorType *type, SgError *error)
{
    int onnx_type;
    size_t rank;
    *type = (SgTensorType){ 0 };
    SG_TRY(ORT(GetTensorElementType(info, &onnx_type)));
    SG_TRY(ORT(GetDimensionsCount(info, &rank)));
    if (rank > SG_MAX_RANK)
        return SG_OK;
    for (int item = SG_ITEM_F32; item < SG_COUNT(onnx_types); item++)
        if (onnx_types[item] == onnx_type)
            type->item = (SgItemType)item;
    type->rank = (int)rank;
    return ORT(GetDimensions(info, type->dims, rank));
}
