#include "core/plan/gates.h"

#include <stdlib.h>

enum {
    DEEPEST_SEARCH = 6 /* which keeps planning quick */
};

static bool implies(const SgGate *gates, int a, int b, int depth)
{
    if (a == b || b == SG_ALWAYS)
        return true;
    return depth && a > b && gates[a].kind != SG_GATE_EITHER &&
           (implies(gates, gates[a].first, b, depth - 1) ||
            implies(gates, gates[a].second, b, depth - 1));
}

bool sg_gate_implies(const SgPlan *plan, int a, int b)
{
    return implies(plan->gates, a, b, DEEPEST_SEARCH);
}

static int find_or_add(SgPlan *plan, SgGate gate)
{
    for (int i = 1; i < plan->n_gates; i++)
        if (!memcmp(&plan->gates[i], &gate, sizeof(gate)))
            return i;
    const int index = plan->n_gates ? plan->n_gates : SG_ALWAYS + 1;
    SgGate *gates = realloc(plan->gates, ((size_t)index + 1) * sizeof(*gates));
    if (!gates) {
        plan->lacks_gates = true;
        return SG_ALWAYS;
    }
    gates[SG_ALWAYS] = (SgGate){ 0 };
    gates[index] = gate;
    plan->gates = gates;
    plan->n_gates = index + 1;
    return index;
}

int sg_gate_every(SgPlan *plan, int every)
{
    return every > 1 ? find_or_add(plan, (SgGate){ .kind = SG_GATE_EVERY, .every = every })
                     : SG_ALWAYS;
}

int sg_gate_when(SgPlan *plan, int value)
{
    return find_or_add(
        plan,
        (SgGate){ .kind = SG_GATE_WHEN, .first = sg_value_gate(plan, value), .value = value });
}

static int pair(SgPlan *plan, SgGateKind kind, int a, int b)
{
    return find_or_add(plan,
                       (SgGate){ .kind = kind, .first = a < b ? a : b, .second = a < b ? b : a });
}

int sg_gate_both(SgPlan *plan, int a, int b)
{
    return sg_gate_implies(plan, a, b)   ? a
           : sg_gate_implies(plan, b, a) ? b
                                         : pair(plan, SG_GATE_BOTH, a, b);
}

int sg_gate_either(SgPlan *plan, int a, int b)
{
    return sg_gate_implies(plan, a, b)   ? b
           : sg_gate_implies(plan, b, a) ? a
                                         : pair(plan, SG_GATE_EITHER, a, b);
}

static void describe(const SgPlan *plan, int index, SgGateKind within, int depth, SgLabel *label)
{
    const SgGate *gate = &plan->gates[index];
    if (gate->kind == SG_GATE_EVERY) {
        char every[24];
        snprintf(every, sizeof(every), "every %d", gate->every);
        sg_label_append(label, "", every);
    } else if (gate->kind == SG_GATE_WHEN) {
        sg_label_append(label, "", "when ");
        sg_label_append(label, "", sg_value_label(plan, gate->value).text);
        if (plan->values[gate->value].shape.format == SG_FORMAT_TABLE)
            sg_label_append(label, "", " has rows");
    } else if (!depth) {
        sg_label_append(label, "", "...");
    } else {
        sg_label_append(label, "", gate->kind == within ? "" : "(");
        describe(plan, gate->first, gate->kind, depth - 1, label);
        sg_label_append(label, "", gate->kind == SG_GATE_BOTH ? " and " : " or ");
        describe(plan, gate->second, gate->kind, depth - 1, label);
        sg_label_append(label, "", gate->kind == within ? "" : ")");
    }
}

SgLabel sg_gate_label(const SgPlan *plan, int gate)
{
    SgLabel label = { "" };
    if (gate != SG_ALWAYS)
        describe(plan, gate, plan->gates[gate].kind, DEEPEST_SEARCH, &label);
    return label;
}

static bool is_shut_by_others(const SgGate *gate, const bool *is_shut)
{
    return gate->kind == SG_GATE_EITHER ? is_shut[gate->first] && is_shut[gate->second]
                                        : is_shut[gate->first] || is_shut[gate->second];
}

/* Of frames N to 2N - 1 the first to come passes, so no pattern of drops can starve a node. */
static bool is_due(int every, int64_t frame, int64_t previous)
{
    return previous < 0 || frame / every != previous / every;
}

void sg_gates_start_frame(const SgPlan *plan, bool *is_shut, int64_t frame, int64_t previous)
{
    for (int i = SG_ALWAYS + 1; i < plan->n_gates; i++) {
        const SgGate *gate = &plan->gates[i];
        is_shut[i] = gate->kind == SG_GATE_EVERY ? !is_due(gate->every, frame, previous)
                                                 : is_shut_by_others(gate, is_shut);
    }
}

void sg_gates_shut(const SgPlan *plan, bool *is_shut, int gate)
{
    is_shut[gate] = true;
    for (int i = gate + 1; i < plan->n_gates; i++)
        is_shut[i] |= is_shut_by_others(&plan->gates[i], is_shut);
}
