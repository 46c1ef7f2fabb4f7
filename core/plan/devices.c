/* Chooses each node's device. */
#include <stdlib.h>

#include "core/plan/plan.h"

static void choose_device(SgPlanNode *node, const SgPlanRequest *request)
{
    const SgNodeSpec *spec = &node->spec;
    const bool asked = spec->asked_device != SG_NONE;
    node->device = asked ? spec->asked_device : request->default_device;
    node->reason = asked ? "its device key" : request->default_reason;
    if (sg_is_source(spec->type) && spec->input.lent) {
        node->device = spec->input.device;
        node->reason = spec->bound ? "pushed by the program" : "its frames arrive there";
    } else if (spec->bound) {
        node->device = spec->bound_device;
        node->reason = "pulled by the program";
    } else if (spec->keeps_to_host || sg_is_told_of_condition(spec) ||
               (!(spec->type->flags & SG_NODE_VIEW) && !spec->type->describe &&
                !SG_RUN_FOR(spec->type, request->devices[node->device].id.kind))) {
        node->device = SG_HOST;
        node->reason = "runs only on the host";
    }
    if (spec->why)
        node->reason = spec->why;
}

/* That of the first input, unless it only loops and another does not. */
static int origin_of(const SgPlan *plan, const SgNodeSpec *spec)
{
    for (int i = 0; i < spec->ports.n_inputs; i++) {
        if (spec->from[i].node == SG_NONE)
            continue;
        const int origin = plan->nodes[spec->from[i].node].origin;
        if (!plan->nodes[plan->index_of[origin]].spec.loops)
            return origin;
    }
    return plan->nodes[spec->from[0].node].origin;
}

void sg_plan_choose_devices(SgPlan *plan, const SgPlanRequest *request)
{
    for (SgPlanNode *node = plan->nodes; node < plan->nodes + plan->n_nodes; node++) {
        choose_device(node, request);
        node->origin = sg_is_source(node->spec.type) ? node->id : origin_of(plan, &node->spec);
    }
}

/* A view is taken where its input is made, so that only its rectangle travels. If the whole goes to
 * the view's device anyway, it is taken there. An adapter, too, goes to its input. */
SgStatus sg_plan_choose_view_devices(SgPlan *plan, SgError *error)
{
    SgPlanNode *const end = plan->nodes + plan->n_nodes;
    unsigned *read_on = calloc((size_t)plan->n_values + 1, sizeof(*read_on));
    if (!read_on)
        return sg_out_of_memory(error);
    for (const SgPlanNode *node = plan->nodes; node < end; node++)
        for (int i = 0; i < node->spec.ports.n_inputs; i++)
            if (node->spec.from[i].node != SG_NONE && !node->is_view && !node->spec.is_adapter)
                read_on[sg_input_value(plan, node, i)] |= 1U << node->device;
    for (SgPlanNode *node = plan->nodes; node < end; node++) {
        if (node->spec.is_adapter) {
            node->device = plan->nodes[node->spec.from[0].node].device;
            node->reason = "its reader's format, made where the image is";
            continue;
        }
        if (!node->is_view || node->spec.asked_device != SG_NONE)
            continue;
        node->reason = "a view; no pixels move";
        if (!(read_on[sg_input_value(plan, node, 0)] & read_on[node->first_value] &
              1U << node->device))
            node->device = plan->nodes[node->spec.from[0].node].device;
    }
    free(read_on);
    return SG_OK;
}
