/* Doing one step of one frame: a node's function, a launch or a copy. */
#ifndef SG_CORE_STEP_H
#define SG_CORE_STEP_H

#include "core/frame/state.h"

/* On failure, the slot's error names the step. */
SgStatus sg_step_run(SgSlot *slot, const SgStep *step);

/* Whether this is a bound sink's step that has to copy the result into lent memory. */
bool sg_step_delivers(const SgSlot *slot, const SgStep *step);

/* An NVTX range, for Nsight. */
void sg_step_push_range(const SgPlan *plan, const SgStep *step);
void sg_step_pop_range(void);

/* Gives the jobs of a node's step the number and the time of their frame, and tells them what is
 * held back. */
void sg_step_stamp_jobs(SgSlot *slot, const SgStep *step);

#endif
