/* One stage, which serves one size of batch; see gpu.h. */
#ifndef SG_ONNX_STAGE_H
#define SG_ONNX_STAGE_H

#include <cuda_runtime_api.h>

#include "nodes/network/onnx/gpu.h"

typedef struct SgStageBuffer {
    SgShape shape;
    void *items;      /* NULL for a port that is not used */
    bool is_supplied; /* see inputs.h */
} SgStageBuffer;

typedef struct SgStage {
    SgModel *model;
    int room; /* for items */
    SgStageBuffer in[SG_MAX_PORTS], out[SG_MAX_PORTS];
    OrtMemoryInfo *memory;
    SgCall call;
    cudaEvent_t outputs_made; /* recorded on the model's stream */
    cudaGraphExec_t replay;   /* NULL if the model has to be called for each frame */
    uint8_t *constants;       /* on the GPU: what the captured call took from host memory */
} SgStage;

static inline size_t sg_stage_bytes(const SgStageBuffer *buffer)
{
    return sg_shape_bytes(&buffer->shape);
}

SgStatus sg_infer_check_cuda(cudaError_t result, const char *call, SgError *error);
#define CUDA(function, ...) sg_infer_check_cuda(function(__VA_ARGS__), #function, error)

/* Makes the model's context current, and puts the earlier one back. The second returns `status` if
 * that is a failure already. */
SgStatus sg_gpu_enter(const SgModel *model, void **earlier, SgError *error);
SgStatus sg_gpu_leave(void *earlier, SgStatus status, SgError *error);

/* For a stage of zeros. Release it after a failure too. If it works but cannot be replayed, that is
 * left in `why_slow`. */
SgStatus sg_stage_build(SgStage *stage, SgModel *model, const SgShare *share,
                        const SgCallShapes *shapes, SgError *why_slow, SgError *error);
void sg_stage_release(SgStage *stage);

/* Queues the work for the items, behind `inputs_made` and before `outputs_made`. */
SgStatus sg_stage_queue(SgStage *stage, SgItems items, cudaEvent_t inputs_made, SgError *error);

/* The three that follow need the model's lock, and its context current. */

/* Calls the model once its stream is idle, and waits for it. */
SgStatus sg_stage_call(SgModel *model, SgCall *call, SgError *error);

/* Fills the inputs that are not supplied with noise, made in that memory, or with NULL with zeros.
 */
SgStatus sg_stage_fill_inputs(const SgStage *stage, uint8_t *noise, SgError *error);

/* Sets `replay`, or says why the model cannot be replayed. The stage still works after a failure.
 */
SgStatus sg_stage_capture(SgStage *stage, SgError *error);

#endif
