#include "kernels/caliper/steps.h"

void sg_caliper(const SgCaliper *caliper)
{
    StepFit fit;
    *caliper->result = measure(caliper, &fit);
}
