/* A build without CUDA has no CUDA device, so no node comes here. */
#include "nodes/network/onnx/gpu.h"

static SgStatus refuse(SgError *error)
{
    return sg_error_set(error, SG_ERROR_DEVICE, "this streamgraph was built without CUDA");
}

SgStatus sg_gpu_open_session(SgModel *model, const SgModelRequest *request, SgError *error)
{
    (void)model, (void)request;
    return refuse(error);
}

void sg_gpu_close_session(SgModel *model)
{
    (void)model;
}

SgStatus sg_gpu_run_call(SgModel *model, SgCall *call, SgError *error)
{
    (void)model, (void)call;
    return refuse(error);
}

SgStatus sg_gpu_find_context(void **context, SgError *error)
{
    (void)context;
    return refuse(error);
}

SgStatus sg_gpu_equip(SgShare *share, SgNode *node, SgError *error)
{
    (void)share, (void)node;
    return refuse(error);
}

void sg_gpu_unequip(SgShare *share)
{
    (void)share;
}

SgStatus sg_gpu_run(const SgJob *job)
{
    return refuse(job->error);
}
