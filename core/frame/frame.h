/* Taking one frame through the steps of its plan. */
#ifndef SG_CORE_FRAME_H
#define SG_CORE_FRAME_H

#include "core/frame/state.h"

/* Runs steps, without the executor's lock, until the frame ends or has to wait. Returns its new
 * state. A frame that waits keeps no thread: any that is free later carries on with it. One that
 * awaits a batch has yet to join that. */
SgSlotState sg_frame_advance(SgSlot *slot, SgThreadId thread);

/* Needs the lock, and a frame that awaits a device. Makes it ready if that wait is over. */
void sg_frame_poll(SgSlot *slot);

/* Whether a frame that awaits its turn can go on. */
bool sg_frame_has_turn(const SgSlot *slot);

#endif
