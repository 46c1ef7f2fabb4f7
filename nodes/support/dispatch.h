/* Runs a kernel on a job's device: as a launch on CUDA, and elsewhere in ranges that threads share.
 */
#ifndef SG_SUPPORT_DISPATCH_H
#define SG_SUPPORT_DISPATCH_H

#include <streamgraph/node.h>

#include "kernels/kernel.h"

static inline bool sg_is_cuda(const SgJob *job)
{
    return job->device.kind == SG_DEVICE_CUDA;
}

/* The sim device runs the scalar kernels, so comparing it with the CPU checks the vector ones. */
static inline SgIsa sg_isa_of(const SgJob *job)
{
    return job->device.kind == SG_DEVICE_SIM ? SG_ISA_SCALAR : sg_isa_best();
}

/* Calls a CUDA launcher, which adds its kernels to the job's replay if one is being built, and
 * checks its result. A build without CUDA compiles the call, but has nothing to link. */
#define LAUNCH(job, call) (sg_launch_begin(job), sg_launch_end(job, SG_HAVE_CUDA ? (call) : 0))
void sg_launch_begin(const SgJob *job);
SgStatus sg_launch_end(const SgJob *job, int cuda_error);

/* Runs `name`_cuda, or the job's version of `name`_rows on each row of `plane`. */
#define RUN_KERNEL(job, name, args, plane)                           \
    (sg_is_cuda(job) ? LAUNCH(job, name##_cuda(args, (job)->stream)) \
                     : sg_dispatch_rows(job, SG_PICK(sg_isa_of(job), name##_rows), args, plane))

/* Runs a host kernel on each row of `plane`. It cannot fail, and returns SG_OK for a run function
 * to pass on. */
SgStatus sg_dispatch_rows(const SgJob *job, SgRowKernel *kernel, const void *args, SgPlane plane);

/* The same for `count` items of any kind, at least `grain` of them to a range. */
SgStatus sg_dispatch_ranges(const SgJob *job, SgRowKernel *kernel, const void *args, int count,
                            int grain);

/* Shares an image's rows in the same way, for a node that does the work itself. */
void sg_split_rows(const SgJob *job, const SgView *image, SgRangeFunction *function, void *context);

/* For configure(): gives each range of a host kernel at least `bytes` of scratch, which the kernel
 * finds with sg_range_scratch(). Of several calls, the largest counts. On CUDA it does nothing. */
void sg_ask_range_scratch(SgSetup *setup, size_t bytes);

#endif
