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

SgStatus sg_gpu_prepare(SgPreparation *preparation)
{
    return refuse(preparation->error);
}

void sg_gpu_release(void *prepared)
{
    (void)prepared;
}

SgStatus sg_gpu_run(const SgJob *job)
{
    return refuse(job->error);
}
