#include "nodes/support/dispatch.h"

#include "kernels/launch.h"

/* A smaller range is not worth waking a thread for. */
enum {
    LEAST_RANGE_PIXELS = 200000,
    LEAST_RANGE_ROWS = 16,
};

typedef struct Call {
    SgRowKernel *kernel;
    const void *args;
} Call;

static void run_range(const SgJob *job, void *context, int first, int end, int index)
{
    const Call *call = context;
    call->kernel(call->args, (SgRange){ first, end, sg_isa_of(job), job->scratch, index });
}

SgStatus sg_dispatch_ranges(const SgJob *job, SgRowKernel *kernel, const void *args, int count,
                            int grain)
{
    sg_job_split(job, count, grain, run_range, &(Call){ kernel, args });
    return SG_OK;
}

static int least_rows(int width)
{
    return sg_max(sg_div_up(LEAST_RANGE_PIXELS, width), LEAST_RANGE_ROWS);
}

SgStatus sg_dispatch_rows(const SgJob *job, SgRowKernel *kernel, const void *args, SgPlane plane)
{
    return sg_dispatch_ranges(job, kernel, args, plane.height, least_rows(plane.width));
}

void sg_split_rows(const SgJob *job, const SgView *image, SgRangeFunction *function, void *context)
{
    sg_job_split(job, image->shape.height, least_rows(image->shape.width), function, context);
}

void sg_ask_range_scratch(SgSetup *setup, size_t bytes)
{
    const size_t total = bytes * (size_t)setup->threads;
    if (setup->device.kind != SG_DEVICE_CUDA && total > setup->scratch_bytes)
        setup->scratch_bytes = total;
}

void sg_launch_begin(const SgJob *job)
{
    if (job->builder)
        sg_launch_target = (SgLaunchTarget){ job->builder, job->builder->add_kernel };
}

SgStatus sg_launch_end(const SgJob *job, int cuda_error)
{
    sg_launch_target = (SgLaunchTarget){ 0 };
    return sg_job_check_cuda(job, cuda_error);
}
