/* One block does it all, which saves bringing the image to the host. */
#include "kernels/caliper/steps.h"

constexpr int TEAM = 256;

static __global__ void __launch_bounds__(TEAM)
    measure_line(const __grid_constant__ SgCaliper caliper)
{
    __shared__ StepFit fit;
    const SgCaliperResult result = measure(&caliper, &fit);
    if (TEAM_RANK == 0)
        *caliper.result = result;
}

int sg_caliper_cuda(const SgCaliper *caliper, void *stream)
{
    return launch(measure_line, 1, TEAM, 0, stream, *caliper);
}
