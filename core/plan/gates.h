/* Gates say on which frames a step runs. Each node and each step has one, as an index into the
 * plan's list. A frame starts with all of them open, and shuts them as it learns what is held back.
 */
#ifndef SG_CORE_GATES_H
#define SG_CORE_GATES_H

#include "core/plan/plan.h"

/* Whether the frames that pass gate `a` are sure to pass `b`. It may miss that they are. */
bool sg_gate_implies(const SgPlan *plan, int a, int b);

/* Each gives the index of a gate, which is new only if the plan has none like it. If there is no
 * memory for that, they set the plan's `lacks_gates`. */
int sg_gate_every(SgPlan *plan, int every);
int sg_gate_when(SgPlan *plan, int value);
int sg_gate_both(SgPlan *plan, int a, int b);
int sg_gate_either(SgPlan *plan, int a, int b);

SgLabel sg_gate_label(const SgPlan *plan, int gate); /* "every 3 and when busy", or "" */

/* In these two, `is_shut` has an entry for each gate. */

/* `previous` is the number of the frame that started before this one, or -1. */
void sg_gates_start_frame(const SgPlan *plan, bool *is_shut, int64_t frame, int64_t previous);

/* Shuts the gate of a `when`, and those that depend on it. */
void sg_gates_shut(const SgPlan *plan, bool *is_shut, int gate);

#endif
