/* Models on a GPU.
 *
 * A session is tied to one stream, and a captured CUDA graph to one set of addresses, while each
 * frame in flight has its own of both. So a model works on a stage: buffers on the GPU that stay
 * where they are. Frames' tensors are copied in and out on the model's stream, and two events order
 * that with the job's stream. The host waits for none of it. */
#ifndef SG_ONNX_GPU_H
#define SG_ONNX_GPU_H

#include "nodes/network/onnx/share.h"

/* Makes the model's stream and its session. After a failure too, a stream needs closing. */
SgStatus sg_gpu_open_session(SgModel *model, const SgModelRequest *request, SgError *error);
void sg_gpu_close_session(SgModel *model);

/* Runs a call and waits for it. The caller holds the model's lock. */
SgStatus sg_gpu_run_call(SgModel *model, SgCall *call, SgError *error);

/* The current CUcontext. */
SgStatus sg_gpu_find_context(void **context, SgError *error);

/* In stages.c. Unequip after a failure too, if the share has `stages`. */
SgStatus sg_gpu_equip(SgShare *share, SgNode *node, SgError *error);
void sg_gpu_unequip(SgShare *share);
SgStatus sg_gpu_run(const SgJob *job);

#endif
