/* Joins chains of nodes into single steps, by the fusions that their types offer. A chain takes the
 * place of its first node, which is safe because the others read nothing from outside it. */
#include "core/plan/plan.h"

/* Whether a node can follow the one that it reads, in any fusion. */
static bool can_follow(const SgPlan *plan, const SgPlanNode *node)
{
    const SgNodeSpec *spec = &node->spec;
    if (spec->ports.n_inputs != 1 || sg_is_sink(spec->type) || spec->from[0].port != 0)
        return false;
    const SgPlanNode *from = &plan->nodes[spec->from[0].node];
    return node->device == from->device && node->gate == from->gate && !node->may_lack_inputs &&
           !spec->ordered && !from->spec.ordered && !node->is_view && !from->is_view &&
           !node->max_batch && !from->max_batch && !sg_is_source(from->spec.type);
}

static int fusion_length(const SgFusion *fusion)
{
    int length = 1;
    while (length < SG_MAX_FUSED && fusion->then[length - 1])
        length++;
    return length;
}

/* Follows the wires back from `last`. Returns the fusion of that length whose chain they are. */
static const SgFusion *match(const SgPlan *plan, int last, int length, int chain[SG_MAX_FUSED])
{
    const SgPlanNode *nodes = plan->nodes;
    chain[length - 1] = last;
    for (int i = length - 1; i > 0; i--) {
        if (!can_follow(plan, &nodes[chain[i]]))
            return NULL;
        chain[i - 1] = nodes[chain[i]].spec.from[0].node;
    }
    for (int i = 0; i < length; i++)
        if (nodes[chain[i]].fusion || nodes[chain[i]].absorbed)
            return NULL;

    const SgNodeType *type = nodes[chain[0]].spec.type;
    for (int nth = 0; nth < type->n_fusions; nth++) {
        const SgFusion *fusion = &type->fusions[nth];
        bool fits = fusion_length(fusion) == length &&
                    SG_RUN_FOR(fusion, plan->devices[plan->nodes[last].device].id.kind);
        for (int i = 1; i < length && fits; i++)
            fits = nodes[chain[i]].spec.type ==
                   sg_types_meant_by(&plan->graph->types, type, fusion->then[i - 1]);
        if (fits)
            return fusion;
    }
    return NULL;
}

void sg_plan_fuse(SgPlan *plan)
{
    for (int length = SG_MAX_FUSED; length > 1; length--) {
        for (int i = 0; i < plan->n_nodes; i++) {
            int chain[SG_MAX_FUSED];
            const SgFusion *fusion = match(plan, i, length, chain);
            if (!fusion)
                continue;
            plan->nodes[chain[0]].fusion = fusion;
            for (int link = 1; link < length; link++) {
                plan->nodes[chain[link - 1]].next_fused = chain[link];
                plan->nodes[chain[link]].absorbed = true;
            }
        }
    }
}
