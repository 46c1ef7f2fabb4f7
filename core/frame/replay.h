/* Replaying kernels as a CUDA graph, which costs the host half as much as one launch. A stretch is
 * a series of steps with one device and one gate that can be replayed as one. */
#ifndef SG_CORE_REPLAY_H
#define SG_CORE_REPLAY_H

#include "core/frame/state.h"

/* Fills in the traits that are about replays. */
void sg_replay_find_stretches(SgRunPlan *plan, const SgDevices *devices);

/* Runs the steps of the stretch that starts at `first`, by a replay if the slot has one. */
SgStatus sg_replay_run(SgSlot *slot, int first);

void sg_replay_forget_all(SgSlot *slot);

/* Before the slot takes up a plan of the same layout. */
void sg_replay_forget_changed(SgSlot *slot, const SgRunPlan *next);

#endif
