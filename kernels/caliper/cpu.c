#include "kernels/caliper/steps.h"

void SG_THIS_VERSION(sg_caliper)(const SgCaliper *caliper)
{
    StepFit fit;
    *caliper->result = measure(caliper, &fit);
}
