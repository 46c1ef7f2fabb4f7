/* Whether what was set up for one plan serves another. */
#include "core/plan/plan.h"

static bool same_node(const SgPlanNode *a, const SgPlanNode *b)
{
    return a->id == b->id && a->next_fused == b->next_fused && a->scratch == b->scratch &&
           !memcmp(a->in, b->in, sizeof(a->in)) && !memcmp(a->out, b->out, sizeof(a->out)) &&
           !memcmp(a->in_gate, b->in_gate, sizeof(a->in_gate));
}

static bool same_buffer(const SgPlanBuffer *a, const SgPlanBuffer *b)
{
    return a->role == b->role && a->value == b->value && a->device == b->device &&
           a->whole == b->whole && a->x == b->x && a->y == b->y && a->bytes == b->bytes &&
           a->offset == b->offset;
}

static bool same_step(const SgStep *a, const SgStep *b)
{
    return a->kind == b->kind && a->device == b->device && a->node == b->node && a->run == b->run &&
           a->route == b->route && a->from == b->from && a->to == b->to && a->gate == b->gate &&
           a->tested == b->tested;
}

bool sg_plan_same_layout(const SgPlan *a, const SgPlan *b)
{
    bool same = a->n_nodes == b->n_nodes && a->n_values == b->n_values &&
                a->n_buffers == b->n_buffers && a->n_steps == b->n_steps &&
                a->n_gates == b->n_gates;
    for (int i = 0; same && i < a->n_nodes; i++)
        same = same_node(&a->nodes[i], &b->nodes[i]);
    for (int i = 0; same && i < a->n_values; i++)
        same = sg_shape_equal(&a->values[i].shape, &b->values[i].shape);
    for (int i = 0; same && i < a->n_buffers; i++)
        same = same_buffer(&a->buffers[i], &b->buffers[i]);
    for (int i = 0; same && i < a->n_steps; i++)
        same = same_step(&a->steps[i], &b->steps[i]);
    return same;
}
