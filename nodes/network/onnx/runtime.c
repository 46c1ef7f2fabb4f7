#include "nodes/network/onnx/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static SgStatus find_functions(void *library, SgError *error)
{
    const OrtApiBase *(*get_base)(void);
    const void *symbol = dlsym(library, "OrtGetApiBase");
    memcpy((void *)&get_base, (const void *)&symbol, sizeof(get_base));
    void *const *table = symbol ? get_base()->GetApi(ORT_API_VERSION) : NULL;
    const char *version = symbol ? get_base()->GetVersionString() : "another library";
    if (!table)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "it needs ONNX Runtime 1.%d or later, but found %s; run "
                            "tools/add-onnxruntime, or name a newer "
                            "libonnxruntime.so in SG_ONNXRUNTIME",
                            ORT_API_VERSION, version);
    sg_ort.version = version;
#define TAKE(index, Result, name, ...) \
    memcpy((void *)&sg_ort.name, (const void *)&table[index], sizeof(sg_ort.name));
    ORT_FUNCTIONS(TAKE)
    return SG_OK;
}

/* After a failure, `sg_ort` is as it was. */
static SgStatus open_file(const char *path, SgError *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? find_functions(library, error)
                   : sg_error_set(error, SG_ERROR_GRAPH,
                                  "cannot load ONNX Runtime: %s; run tools/add-onnxruntime, or "
                                  "name a working libonnxruntime.so in SG_ONNXRUNTIME",
                                  dlerror());
}

/* Opens what tools/add-onnxruntime has put in a folder of data, if that is the first copy or the
 * first for a GPU. The link is followed, because the library looks for its providers beside the
 * path that it was loaded by. */
static void consider_added(const char *data, size_t length, const char *below, SgError *error)
{
    char link[PATH_MAX], path[PATH_MAX], provider[PATH_MAX + 40];
    snprintf(link, sizeof(link), "%.*s%s/streamgraph/onnxruntime/libonnxruntime.so", (int)length,
             data, below);
    if (*data != '/' || !realpath(link, path))
        return;
    snprintf(provider, sizeof(provider), "%.*s/libonnxruntime_providers_cuda.so",
             (int)(strrchr(path, '/') - path), path);
    if (!sg_ort.version ||
        (!access(provider, F_OK) && !sg_runtime_has_provider("CUDAExecutionProvider")))
        open_file(path, error);
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

/* Its errors are the graph's, since starting again would not help. */
static SgStatus open_library(SgError *error)
{
    /* The makers' builds send telemetry unless this is set before they load. */
    if (strcmp(variable_or("ORT_DISABLE_TELEMETRY", ""), "1") != 0 &&
        setenv("ORT_DISABLE_TELEMETRY", "1", 1))
        return sg_infer_no_memory(error);
    const char *named = variable_or("SG_ONNXRUNTIME", NULL);
    if (named)
        return open_file(named, error);
    sg_error_set(error, SG_ERROR_GRAPH,
                 "it needs ONNX Runtime, and there is no libonnxruntime.so; run "
                 "tools/add-onnxruntime (installed as streamgraph-add-onnxruntime), as root if "
                 "this is a service, "
                 "or name the library in SG_ONNXRUNTIME");
    void *system = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
    if (system || (system = dlopen("libonnxruntime.so", RTLD_NOW | RTLD_LOCAL)))
        find_functions(system, error);
    const char *own = variable_or("XDG_DATA_HOME", NULL),
               *base = own ? own : variable_or("HOME", "");
    consider_added(base, strlen(base), own ? "" : "/.local/share", error);
    for (const char *at = variable_or("XDG_DATA_DIRS", "/usr/local/share:/usr/share"); *at;
         at += *at == ':') {
        consider_added(at, strcspn(at, ":"), "", error);
        at += strcspn(at, ":");
    }
    return sg_ort.version ? SG_OK : SG_ERROR_GRAPH;
}

static SgStatus load(SgError *error)
{
    SG_TRY(open_library(error));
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
