/* Frames of different parts that share one call of a node; see SgSetup.max_batch.
 *
 * Of the frames of one kind, the first to come leads. It runs the step in its own queue for all
 * that wait by then, and at the end of that makes the next one the leader. So a batch is as large
 * as the load, and waits for nobody. The other frames hold no thread, and one that is abandoned
 * still waits for its batch, which writes to its memory. All these functions need the executor's
 * lock. */
#ifndef SG_CORE_BATCH_H
#define SG_CORE_BATCH_H

#include "core/frame/state.h"

/* For a frame that has come to such a step. Returns its state. */
SgSlotState sg_batch_join(SgSlot *slot);

/* For a leader, before its step: links the jobs of those that ride with it to its own. */
void sg_batch_gather(SgSlot *leader);

/* For a leader whose work is over. If that was not `done` and it had riders, any of them may be the
 * cause. Each then has the step to do alone, and this returns true unless the leader is abandoned.
 */
bool sg_batch_end(SgSlot *leader, bool done);

#endif
