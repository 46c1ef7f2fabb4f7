/* Works out what `when`, `every` and empty tables hold back: the nodes that need the values of
 * those that have them, and the copies that only such nodes need. */
#include <stdlib.h>

#include "core/plan/gates.h"

static bool can_do_without(const SgPlanNode *node, int input)
{
    return node->spec.ports.inputs[input].flags & SG_PORT_MAY_BE_HELD_BACK && !node->spec.bound &&
           !node->is_view && !node->formula;
}

static int gate_of_input(const SgPlan *plan, const SgPlanNode *node, int input)
{
    const int value = sg_input_value(plan, node, input);
    return value == SG_NONE ? SG_ALWAYS : sg_value_gate(plan, value);
}

/* Such a sink is called for every frame, and gets all its values or none. */
static void gate_values_of_sink(SgPlan *plan, SgPlanNode *sink)
{
    const SgPorts *ports = &sink->spec.ports;
    int values = sink->gate;
    for (int i = 0; i < ports->n_inputs; i++)
        if (!(ports->inputs[i].flags & SG_PORT_CONDITION))
            values = sg_gate_both(plan, values, sink->in_gate[i]);
    if (!sg_needs_held_back_values(&sink->spec))
        values = sg_gate_both(plan, values, sink->when_gate);
    for (int i = 0; i < ports->n_inputs; i++)
        sink->in_gate[i] =
            ports->inputs[i].flags & SG_PORT_CONDITION ? gate_of_input(plan, sink, i) : values;
    sink->gate = SG_ALWAYS;
}

static int find_rows_gate(SgPlan *plan, const SgPlanNode *node)
{
    const int rows = sg_rows_value(plan, node), first = sg_input_value(plan, node, 0);
    if (rows != SG_NONE)
        return sg_gate_when(plan, rows);
    return first != SG_NONE && plan->values[first].shape.tensor.per_row
               ? plan->nodes[plan->values[first].node].rows_gate
               : SG_ALWAYS;
}

static void gate_node(SgPlan *plan, SgPlanNode *node)
{
    const SgNodeSpec *spec = &node->spec;
    const int when = sg_input_value(plan, node, SG_WHEN);
    const bool hears_every_frame = sg_is_sink(spec->type) && can_do_without(node, 0);
    node->gate = sg_gate_every(plan, spec->every);
    node->when_gate = when == SG_NONE ? SG_ALWAYS : sg_gate_when(plan, when);
    node->rows_gate = find_rows_gate(plan, node);
    if (sg_rows_value(plan, node) != SG_NONE)
        node->gate = sg_gate_both(plan, node->gate, node->rows_gate);
    for (int i = 0; i < spec->ports.n_inputs; i++) {
        if (hears_every_frame || can_do_without(node, i))
            node->in_gate[i] = gate_of_input(plan, node, i);
        else
            node->gate = sg_gate_both(plan, node->gate, gate_of_input(plan, node, i));
    }
    if (hears_every_frame)
        gate_values_of_sink(plan, node);
    else if (!sg_is_told_of_condition(spec))
        node->gate = sg_gate_both(plan, node->gate, node->when_gate);
    for (int i = 0; i < spec->ports.n_inputs; i++) {
        if (spec->from[i].node == SG_NONE || sg_gate_implies(plan, node->gate, node->in_gate[i]))
            node->in_gate[i] = SG_ALWAYS;
        node->may_lack_inputs |= node->in_gate[i] != SG_ALWAYS;
    }
}

SgStatus sg_plan_gate_nodes(SgPlan *plan, SgError *error)
{
    SgPlanNode *const end = plan->nodes + plan->n_nodes;
    /* An adapter has its reader's `when`, which is wrong for a sink that keeps other frames too. */
    for (const SgPlanNode *node = plan->nodes; node < end; node++) {
        if (!sg_needs_held_back_values(&node->spec))
            continue;
        SgNodeSpec *from = &plan->nodes[node->spec.from[0].node].spec;
        if (from->is_adapter)
            from->from[SG_WHEN].node = SG_NONE;
    }
    for (SgPlanNode *node = plan->nodes; node < end; node++)
        gate_node(plan, node);
    return plan->lacks_gates ? sg_out_of_memory(error) : SG_OK;
}

/* The gates of the frames on which later steps read a buffer, or SG_NONE if none does. */
typedef struct Readers {
    int any;
    int on_devices;
} Readers;

static void widen(SgPlan *plan, int *gate, int other)
{
    *gate = *gate == SG_NONE ? other : sg_gate_either(plan, *gate, other);
}

static void note_read(SgPlan *plan, Readers *readers, int buffer, int device, int gate)
{
    Readers *of_whole = &readers[plan->buffers[buffer].whole];
    widen(plan, &of_whole->any, gate);
    if (device != SG_HOST)
        widen(plan, &of_whole->on_devices, gate);
}

static void gate_node_step(SgPlan *plan, SgStep *step, Readers *readers)
{
    const SgPlanNode *node = &plan->nodes[step->node];
    /* A source has begun its frame by now, and has to finish it. */
    step->gate = sg_is_source(node->spec.type) ? SG_ALWAYS : node->gate;
    for (int i = 0; i < node->spec.ports.n_inputs && !node->is_view; i++)
        if (node->in[i] != SG_NONE)
            note_read(plan, readers, node->in[i], step->device,
                      sg_gate_both(plan, node->gate, node->in_gate[i]));
}

/* Of a copy, a check or a test. */
static void gate_buffer_step(SgPlan *plan, SgStep *step, Readers *readers)
{
    const bool is_copy = step->kind == SG_STEP_COPY || step->kind == SG_STEP_STAGE;
    int wanted = SG_NONE;
    if (is_copy && step->route == SG_ROUTE_ARGUMENT)
        wanted = readers[step->to].on_devices;
    else if (is_copy && step->route == SG_ROUTE_TRANSFER && !plan->buffers[step->to].watched)
        wanted = readers[step->to].any;
    step->gate = wanted == SG_NONE ? sg_value_gate(plan, plan->buffers[step->from].value) : wanted;
    if (step->route == SG_ROUTE_TRANSFER)
        note_read(plan, readers, step->from, step->device, step->gate);
}

SgStatus sg_plan_gate_steps(SgPlan *plan, SgError *error)
{
    if (!plan->n_gates)
        return SG_OK;
    Readers *readers = calloc((size_t)plan->n_buffers, sizeof(*readers));
    if (!readers)
        return sg_out_of_memory(error);
    for (int i = 0; i < plan->n_buffers; i++)
        readers[i] = (Readers){ SG_NONE, SG_NONE };
    for (int i = plan->n_steps - 1; i >= 0; i--) {
        SgStep *step = &plan->steps[i];
        if (step->kind == SG_STEP_NODE)
            gate_node_step(plan, step, readers);
        else if (step->kind != SG_STEP_WAIT)
            gate_buffer_step(plan, step, readers);
    }
    free(readers);
    return plan->lacks_gates ? sg_out_of_memory(error) : SG_OK;
}
