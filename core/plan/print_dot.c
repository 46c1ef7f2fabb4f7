/* A plan for Graphviz: nodes coloured by device, fusions boxed, and copies in red. */
#include "core/plan/gates.h"
#include "core/plan/group.h"

static const char *const colours[SG_MAX_DEVICES] = {
    "#dbe7f6", "#c9e7a8", "#fbe3a6", "#e6d2f2", "#b9e8e2",
    "#f8d0dc", "#e3dccb", "#d2d6f7", "#e4e4e4",
};

static void write_escaped(const char *text, FILE *to)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', to);
        if (*text == '&')
            fputs("&amp;", to);
        else
            fputc(*text, to);
    }
}

/* Nodes and copies are numbered on from those of the earlier parts. */
typedef struct Drawing {
    FILE *to;
    const SgPlan *plan;
    int first_node, first_step;
} Drawing;

static void write_node_step(const Drawing *drawing, const SgStep *step)
{
    const SgPlan *plan = drawing->plan;
    FILE *to = drawing->to;
    const SgGroup *group = plan->nodes[step->node].group;
    const bool fused = plan->nodes[step->node].fusion || (group && group->n_members > 1);
    if (fused)
        fprintf(to, "  subgraph cluster_%d { label=\"fused\" style=\"dashed,rounded\"\n",
                drawing->first_node + step->node);
    for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused) {
        fprintf(to, "  n%d [fillcolor=\"%s\" label=\"", drawing->first_node + node,
                colours[step->device]);
        write_escaped(plan->nodes[node].spec.name, to);
        fputs("\\n", to);
        write_escaped(sg_type_label(&plan->nodes[node]).text, to);
        fprintf(to, "\\n%s%s", sg_device_label(plan->devices[step->device].id).text,
                step->gate == SG_ALWAYS ? "" : "\\nonly ");
        write_escaped(sg_gate_label(plan, step->gate).text, to);
        fputs("\"]\n", to);
    }
    if (fused)
        fputs("  }\n", to);
}

/* Draws the edge to `head` from whatever brought the value in `buffer` to `device`. */
static void write_edge(const Drawing *drawing, const SgStep *reader, int buffer, int device,
                       char head_kind, int head)
{
    const SgPlan *plan = drawing->plan;
    const SgValue *value = &plan->values[plan->buffers[buffer].value];
    const bool moved = plan->nodes[value->node].out[value->port] != buffer ||
                       plan->nodes[value->node].device != device;
    for (int i = (int)(reader - plan->steps) - 1; moved && i >= 0; i--) {
        const SgStep *step = &plan->steps[i];
        const bool is_copy = step->kind == SG_STEP_COPY || step->kind == SG_STEP_STAGE;
        if (is_copy && step->to == buffer &&
            (step->route != SG_ROUTE_ARGUMENT || step->to_device == device)) {
            fprintf(drawing->to, "  c%d -> %c%d [color=\"#c62828\"]\n", drawing->first_step + i,
                    head_kind, head);
            return;
        }
    }
    fprintf(drawing->to, "  n%d -> %c%d [label=\" %s\"]\n", drawing->first_node + value->node,
            head_kind, head, sg_shape_label(&value->shape).text);
}

/* For a `when` that is not among the node's ports. */
static void write_when(const Drawing *drawing, int index)
{
    const SgNodeSpec *spec = &drawing->plan->nodes[index].spec;
    if (spec->from[SG_WHEN].node != SG_NONE && sg_condition_port(spec->ports) == SG_NONE)
        fprintf(drawing->to, "  n%d -> n%d [style=dashed label=\" when\"]\n",
                drawing->first_node + spec->from[SG_WHEN].node, drawing->first_node + index);
}

static void write_step(const Drawing *drawing, int index)
{
    const SgPlan *plan = drawing->plan;
    const SgStep *step = &plan->steps[index];
    if (step->kind == SG_STEP_NODE) {
        write_node_step(drawing, step);
        write_when(drawing, step->node);
        for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused)
            for (int i = 0; i < SG_MAX_PORTS; i++)
                if (plan->nodes[node].in[i] != SG_NONE)
                    write_edge(drawing, step, plan->nodes[node].in[i], step->device, 'n',
                               drawing->first_node + node);
    } else if (step->kind == SG_STEP_COPY || step->kind == SG_STEP_STAGE) {
        fprintf(drawing->to,
                "  c%d [shape=hexagon style=filled color=\"#c62828\" fillcolor=\"#fde4e1\" "
                "fontsize=9 label=\"%s %s\\n%s to %s\"]\n",
                drawing->first_step + index, sg_step_kind_name(step->kind),
                sg_bytes_label(sg_step_bytes(plan, step)).text,
                sg_memory_label(plan->devices[step->from_device].id).text,
                sg_memory_label(plan->devices[step->to_device].id).text);
        write_edge(drawing, step, step->from, step->from_device, 'c', drawing->first_step + index);
    }
}

void sg_plans_write_dot(const SgPlan *const *plans, int count, FILE *to)
{
    fputs("digraph plan {\n"
          "  graph [fontname=Helvetica fontsize=10 ranksep=0.25]\n"
          "  node [fontname=Helvetica fontsize=11 shape=box style=\"filled,rounded\"]\n"
          "  edge [fontname=Helvetica fontsize=9]\n",
          to);
    Drawing drawing = { .to = to };
    for (int part = 0; part < count; part++) {
        drawing.plan = plans[part];
        for (int index = 0; index < drawing.plan->n_steps; index++)
            write_step(&drawing, index);
        drawing.first_node += drawing.plan->n_nodes;
        drawing.first_step += drawing.plan->n_steps;
    }
    fputs("}\n", to);
}
