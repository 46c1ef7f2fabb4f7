/* ONNX Runtime itself, which is loaded once for the process and never unloaded. */
#ifndef SG_ONNX_RUNTIME_H
#define SG_ONNX_RUNTIME_H

#include <streamgraph/node.h>

#include "nodes/network/onnx/onnxruntime.h"

typedef struct SgRuntime {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define SG_DECLARE(index, Result, name, ...) Result (*name)(__VA_ARGS__);
    ORT_FUNCTIONS(SG_DECLARE)
#undef SG_DECLARE
    const char *version;
    OrtEnv *env;
    OrtAllocator *allocator;
    OrtMemoryInfo *host_memory;
} SgRuntime;

/* It is complete once sg_runtime_load() has succeeded. */
extern SgRuntime sg_ort;

SgStatus sg_runtime_load(SgError *error);

/* Takes over the result of a call. `error` may be NULL. */
SgStatus sg_ort_check(OrtStatus *result, SgError *error);
#define ORT(call) sg_ort_check(sg_ort.call, error)

/* Frees text that came from sg_ort.allocator, or NULL. */
void sg_ort_free(char *text);

bool sg_runtime_has_provider(const char *name);

/* Whether, since this thread last asked, it has made a session that has to move data between the
 * GPU and the CPU because the provider lacks some operators. */
bool sg_runtime_has_split_a_model(void);

/* ONNX's number for a type of item. */
int sg_onnx_type_of(SgItemType item);

/* Leaves the item as none if a tensor of ours cannot hold it. */
SgStatus sg_ort_read_type(const OrtTensorInfo *info, SgTensorType *type, SgError *error);

static inline SgStatus sg_infer_no_memory(SgError *error)
{
    sg_error_set(error, SG_ERROR_MEMORY, "out of memory");
    return SG_ERROR_MEMORY;
}

#endif
