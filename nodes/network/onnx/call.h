/* Running a model on memory that we own. */
#ifndef SG_ONNX_CALL_H
#define SG_ONNX_CALL_H

#include "nodes/network/onnx/model.h"

typedef struct SgArguments {
    size_t count;
    const char *names[SG_MAX_PORTS];
    OrtValue *values[SG_MAX_PORTS];
} SgArguments;

/* It starts as zeros, and needs sg_call_release() also after a failure. */
typedef struct SgCall {
    SgArguments in, out;
} SgCall;

/* Adds a tensor that lies at `items`, without copying it. */
SgStatus sg_arguments_add(SgArguments *arguments, const char *name, const SgShape *shape,
                          void *items, const OrtMemoryInfo *memory, SgError *error);

/* Leaves it to ONNX Runtime to make the outputs that are not NULL in `views`, in host memory. */
void sg_call_ask_for(SgCall *call, const SgModel *model, const SgView *const *views);

/* After the run: the items of the nth such output, which fill the start of a tensor of `shape`. Of
 * a batch, only the first's count. */
SgStatus sg_call_find_rows(const SgCall *call, int nth, bool is_batched, const SgShape *shape,
                           void **items, size_t *bytes, SgError *error);

/* `options` may be NULL. */
SgStatus sg_call_run(SgCall *call, const SgModel *model, const OrtRunOptions *options,
                     SgError *error);
/* The same on any device, and it waits. On a GPU, the caller holds the model's lock. */
SgStatus sg_model_call(SgModel *model, SgCall *call, SgError *error);

void sg_arguments_release(SgArguments *arguments);
void sg_call_release(SgCall *call);

/* Finds the types of the outputs for inputs of these shapes, by running the model on zeros. It
 * remembers the last few answers. */
SgStatus sg_model_probe(SgModel *model, const SgShape *in, SgProbe *probe, SgError *error);

/* The same before any shape is known but for the first input's, which may have free dimensions. */
SgStatus sg_model_try(SgModel *model, const SgTensorType *image, SgProbe *probe, SgError *error);

#endif
