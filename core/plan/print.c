/* A plan as text for people, and the labels that all its forms share. */
#include "core/plan/gates.h"
#include "core/plan/group.h"

void sg_label_append(SgLabel *label, const char *separator, const char *text)
{
    const size_t used = strlen(label->text);
    snprintf(label->text + used, sizeof(label->text) - used, "%s%s", used ? separator : "", text);
}

const char *sg_step_kind_name(SgStepKind kind)
{
    static const char *const names[] = { "node", "copy", "stage", "wait", "check", "test" };
    return names[kind];
}

SgLabel sg_value_label(const SgPlan *plan, int index)
{
    const SgValue *value = &plan->values[index];
    SgLabel label = { "" };
    sg_label_append(&label, "", value->node_name);
    if (value->port_name)
        sg_label_append(&label, ".", value->port_name);
    return label;
}

SgLabel sg_type_label(const SgPlanNode *node)
{
    SgLabel label = { "" };
    for (int i = 0; i < (node->group ? node->group->n_members : 1); i++)
        sg_label_append(&label, " + ",
                        node->group ? node->group->type_names[i] : node->spec.type->name);
    return label;
}

SgLabel sg_step_label(const SgPlan *plan, const SgStep *step)
{
    SgLabel label = { "" };
    if (step->kind == SG_STEP_NODE) {
        for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused)
            sg_label_append(&label, " + ", plan->nodes[node].spec.name);
        return label;
    }
    sg_label_append(&label, "", sg_step_kind_name(step->kind));
    if (step->kind != SG_STEP_WAIT)
        sg_label_append(&label, " ", sg_value_label(plan, plan->buffers[step->from].value).text);
    return label;
}

SgLabel sg_bytes_label(size_t bytes)
{
    static const char *const units[] = { "kB", "MB", "GB", "TB" };
    SgLabel label;
    snprintf(label.text, sizeof(label.text), "%zu B", bytes);
    for (size_t unit = 0, scale = 1000; bytes >= scale && unit < SG_COUNT(units);
         unit++, scale *= 1000) {
        const size_t tenths = (bytes + scale / 20) / (scale / 10);
        snprintf(label.text, sizeof(label.text), "%zu.%zu %s", tenths / 10, tenths % 10,
                 units[unit]);
    }
    return label;
}

enum {
    WHAT,
    WHERE,
    DETAIL,
    CELLS,
};

static void describe_nodes(const SgPlan *plan, const SgStep *step, SgLabel *detail)
{
    for (int node = step->node; node != SG_NONE; node = plan->nodes[node].next_fused)
        sg_label_append(detail, " + ", sg_type_label(&plan->nodes[node]).text);
    if (sg_is_source(plan->nodes[step->node].spec.type))
        sg_label_append(
            detail, ", ",
            sg_shape_label(&plan->values[plan->nodes[step->node].first_value].shape).text);
    if (plan->nodes[step->node].max_batch) {
        SgLabel batch;
        snprintf(batch.text, sizeof(batch.text), "in batches of up to %d",
                 plan->nodes[step->node].max_batch);
        sg_label_append(detail, ", ", batch.text);
    }
}

static void describe_step(const SgPlan *plan, const SgStep *step, SgLabel cells[CELLS])
{
    cells[WHAT] = (SgLabel){ "" };
    cells[WHERE] = sg_device_label(plan->devices[step->device].id);
    cells[DETAIL] = (SgLabel){ "" };
    if (step->kind == SG_STEP_NODE) {
        describe_nodes(plan, step, &cells[DETAIL]);
    } else {
        sg_label_append(&cells[WHAT], "", "  ");
    }
    sg_label_append(&cells[WHAT], "", sg_step_label(plan, step).text);
    if (step->kind == SG_STEP_COPY || step->kind == SG_STEP_STAGE) {
        cells[WHERE] = sg_memory_label(plan->devices[step->from_device].id);
        sg_label_append(&cells[WHERE], " -> ",
                        sg_memory_label(plan->devices[step->to_device].id).text);
        cells[DETAIL] = sg_bytes_label(sg_step_bytes(plan, step));
    }
}

static void write_steps(const SgPlan *plan, FILE *to)
{
    SgLabel cells[CELLS];
    int widths[CELLS] = { 4, 5, 4 };
    for (int i = 0; i < plan->n_steps; i++) {
        describe_step(plan, &plan->steps[i], cells);
        for (int cell = 0; cell < CELLS; cell++)
            if ((int)strlen(cells[cell].text) > widths[cell])
                widths[cell] = (int)strlen(cells[cell].text);
    }
    fprintf(to, "     %-*s  %-*s  %-*s  why\n", widths[WHAT], "step", widths[WHERE], "where",
            widths[DETAIL], "what");
    for (int i = 0; i < plan->n_steps; i++) {
        describe_step(plan, &plan->steps[i], cells);
        const int gate = plan->steps[i].gate;
        fprintf(to, "%3d  %-*s  %-*s  %-*s  %s%s%s\n", i + 1, widths[WHAT], cells[WHAT].text,
                widths[WHERE], cells[WHERE].text, widths[DETAIL], cells[DETAIL].text,
                plan->steps[i].reason, gate == SG_ALWAYS ? "" : "; only ",
                sg_gate_label(plan, gate).text);
    }
}

static void write_memory(const SgPlan *plan, int device, FILE *to)
{
    static const char *const roles[] = { "", "", ", lent", ", for the program", ", a view" };
    bool first = true;
    for (const SgPlanBuffer *buffer = plan->buffers; buffer < plan->buffers + plan->n_buffers;
         buffer++) {
        if (buffer->device != device)
            continue;
        if (first)
            fprintf(to, "\n%s memory: %s for each frame in flight\n",
                    sg_memory_label(plan->devices[device].id).text,
                    sg_bytes_label(plan->slot_bytes[device]).text);
        first = false;
        const bool scratch = buffer->role == SG_BUFFER_SCRATCH;
        fprintf(to, "  %9s  %s: %s%s\n", sg_bytes_label(buffer->bytes).text,
                scratch ? plan->nodes[buffer->node].spec.name
                        : sg_value_label(plan, buffer->value).text,
                scratch ? "scratch" : sg_shape_label(&plan->values[buffer->value].shape).text,
                roles[buffer->role]);
    }
    for (int node = 0; node < plan->n_nodes; node++)
        if (plan->nodes[node].kept_bytes && plan->nodes[node].device == device)
            fprintf(to, "  %9s  %s: kept, once for all frames\n",
                    sg_bytes_label(plan->nodes[node].kept_bytes).text, plan->nodes[node].spec.name);
}

static void write_plan(const SgPlan *plan, const char *part, FILE *to)
{
    size_t copies = 0, bytes = 0;
    bool some_are_gated = false;
    for (const SgStep *step = plan->steps; step < plan->steps + plan->n_steps; step++) {
        copies += step->kind == SG_STEP_COPY;
        some_are_gated |= step->kind == SG_STEP_COPY && step->gate != SG_ALWAYS;
        bytes += step->kind == SG_STEP_COPY ? sg_step_bytes(plan, step) : 0;
    }
    if (copies)
        fprintf(to, "%s%s: %s%zu %s a frame, %s\n\n", plan->graph->label, part,
                some_are_gated ? "up to " : "", copies, copies == 1 ? "copy" : "copies",
                sg_bytes_label(bytes).text);
    else
        fprintf(to, "%s%s: no copies\n\n", plan->graph->label, part);
    write_steps(plan, to);
    for (int i = plan->n_nodes; i < plan->n_requested; i++)
        if (sg_is_worth_naming(&plan->nodes[i]))
            fprintf(to, "     %s does not run, as %s\n", plan->nodes[i].spec.name,
                    plan->nodes[i].bypassed ? "it would change nothing" : "nothing reads it");
    for (int device = 0; device < plan->n_devices; device++)
        write_memory(plan, device, to);
}

void sg_plans_write_text(const SgPlan *const *plans, int count, FILE *to)
{
    for (int i = 0; i < count; i++) {
        char part[48] = "";
        if (count > 1)
            snprintf(part, sizeof(part), ", part %d of %d", i + 1, count);
        fputs(i ? "\n" : "", to);
        write_plan(plans[i], part, to);
    }
    const SgGraph *graph = plans[0]->graph;
    for (int i = 0; i < graph->n_left_out; i++)
        fprintf(to, "%s%s",
                i ? ", " : "\nreplaced, switched off or not needed: ", graph->left_out[i]);
    fputs(graph->n_left_out ? "\n" : "", to);
}
