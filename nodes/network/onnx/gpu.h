/* Models on a GPU.
 *
 * A session is tied to one stream, and a captured CUDA graph to one set of addresses, while each
 * frame in flight has its own of both. So a node has a stage: buffers on the GPU that the model
 * always works on. A frame's tensors are copied in and out on the model's stream, and two events
 * order that with the frame's stream. The host waits for none of it. */
#ifndef SG_ONNX_GPU_H
#define SG_ONNX_GPU_H

#include "nodes/network/onnx/call.h"

/* Makes the model's stream and its session. After a failure too, a stream needs closing. */
SgStatus sg_gpu_open_session(SgModel *model, const SgModelRequest *request, SgError *error);
void sg_gpu_close_session(SgModel *model);

/* Runs a call and waits for it. The caller holds the model's lock. */
SgStatus sg_gpu_run_call(SgModel *model, SgCall *call, SgError *error);

/* A node's prepare(), release() and run_cuda(). What they prepare is the stage. */
SgStatus sg_gpu_prepare(SgPreparation *preparation);
void sg_gpu_release(void *prepared);
SgStatus sg_gpu_run(const SgJob *job);

#endif
