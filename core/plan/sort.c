/* Orders the nodes so that a frame changes device, and so waits, as seldom as it can. Sinks come
 * last: a frame that fails writes nothing, and the records of one frame stay together. */
#include <stdlib.h>

#include "core/plan/plan.h"

/* The changes of device on the longest way to a node. */
static int phase_of(const SgPlan *plan, const int *phases, const SgPlanNode *node)
{
    if (sg_is_sink(node->spec.type))
        return plan->n_nodes + node->spec.ordered;
    int phase = 0;
    for (int i = 0; i < SG_MAX_WIRES; i++) {
        const int from = node->spec.from[i].node;
        if (from == SG_NONE)
            continue;
        const int device = plan->nodes[from].device;
        const int after =
            phases[from] + (device != node->device || device != sg_input_device(node, i));
        phase = after > phase ? after : phase;
    }
    return phase;
}

SgStatus sg_plan_sort(SgPlan *plan, SgError *error)
{
    const int count = plan->n_nodes, n_phases = count + 2;
    int *order = calloc(2 * (size_t)count + (size_t)n_phases + 1, sizeof(*order));
    if (!order)
        return sg_out_of_memory(error);
    /* A counting sort is stable, which keeps each node after its inputs. */
    int *phases = order + count, *starts = phases + count;
    for (int i = 0; i < count; i++) {
        phases[i] = phase_of(plan, phases, &plan->nodes[i]);
        starts[phases[i] + 1]++;
    }
    for (int phase = 1; phase < n_phases; phase++)
        starts[phase] += starts[phase - 1];
    for (int i = 0; i < count; i++)
        order[starts[phases[i]]++] = i;
    const SgStatus status = sg_plan_keep_nodes(plan, order, count, error);
    free(order);
    return status;
}
