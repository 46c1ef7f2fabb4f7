/* Settles which sinks get a source's stream; see SgStream. Only a frame shows that it has one. */
#include "core/plan/plan.h"

static bool is_stream(const SgPlan *plan, SgLink link)
{
    return link.node != SG_NONE && link.port == SG_STREAM_PORT &&
           sg_has_stream(plan->nodes[link.node].spec.ports);
}

static SgStatus check_link(const SgPlan *plan, SgNodeSpec *reader, int input, SgError *error)
{
    SgLink *link = &reader->from[input];
    const SgNodeSpec *source = &plan->nodes[link->node].spec;
    if (input && !(source->input.has_stream && reader->takes_stream))
        link->node = SG_NONE;
    if (input || (source->input.has_stream && !reader->bound))
        return SG_OK;
    if (reader->bound)
        sg_error_set(error, SG_ERROR_GRAPH, "a program cannot pull a stream; wire \"%s\" itself",
                     source->name);
    else
        sg_error_set(error, SG_ERROR_GRAPH,
                     "\"%s\" has no stream, as it does not read upright H.264, H.265 or Motion "
                     "JPEG; wire \"%s\" itself to have its frames encoded",
                     source->name, source->name);
    return sg_mark_blame(plan->graph->label, link->mark, reader->name, error);
}

SgStatus sg_plan_check_streams(SgPlan *plan, SgError *error)
{
    for (SgPlanNode *node = plan->nodes; node < plan->nodes + plan->n_nodes; node++)
        for (int input = 0; input < node->spec.ports.n_inputs; input++)
            if (is_stream(plan, node->spec.from[input]))
                SG_TRY(check_link(plan, &node->spec, input, error));
    return SG_OK;
}

void sg_plan_prefer_streams(SgPlan *plan)
{
    for (SgPlanNode *node = plan->nodes; node < plan->nodes + plan->n_nodes; node++) {
        SgLink *from = node->spec.from;
        for (int input = 1; input < node->spec.ports.n_inputs; input++) {
            if (!is_stream(plan, from[input]))
                continue;
            const SgNodeSpec *before = &plan->nodes[from[0].node].spec;
            if ((before->is_adapter ? before->from[0] : from[0]).node == from[input].node)
                from[0] = from[input];
            from[input].node = SG_NONE;
        }
        if (node->spec.takes_stream && is_stream(plan, from[0]))
            node->reason = "records the stream as it came";
    }
}
