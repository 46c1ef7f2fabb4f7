/* A plan as JSON. */
#include "core/base/json.h"
#include "core/plan/gates.h"
#include "core/plan/group.h"

static void add_step(SgJson *json, json_object *entry, const SgPlan *plan, const SgStep *step)
{
    static const char *const routes[] = { "transfer", "direct", "argument" };
    sg_json_add_text(json, entry, "kind", sg_step_kind_name(step->kind));
    if (step->kind == SG_STEP_NODE) {
        json_object *nodes = sg_json_add(json, entry, "nodes", json_object_new_array());
        const SgGroup *group = plan->nodes[step->node].group;
        for (int i = 0; group && i < group->n_members; i++)
            sg_json_add_text(json, nodes, NULL, group->names[i]);
        for (int node = step->node; !group && node != SG_NONE; node = plan->nodes[node].next_fused)
            sg_json_add_text(json, nodes, NULL, plan->nodes[node].spec.name);
        if (plan->nodes[step->node].max_batch)
            sg_json_add_int(json, entry, "max_batch", plan->nodes[step->node].max_batch);
    }
    if (step->kind != SG_STEP_NODE && step->kind != SG_STEP_WAIT)
        sg_json_add_text(json, entry, "value",
                         sg_value_label(plan, plan->buffers[step->from].value).text);
    if (step->kind != SG_STEP_COPY && step->kind != SG_STEP_STAGE) {
        sg_json_add_text(json, entry, "device",
                         sg_device_label(plan->devices[step->device].id).text);
    } else {
        sg_json_add_text(json, entry, "from",
                         sg_memory_label(plan->devices[step->from_device].id).text);
        sg_json_add_text(json, entry, "to",
                         sg_memory_label(plan->devices[step->to_device].id).text);
        sg_json_add_int(json, entry, "bytes", (int64_t)sg_step_bytes(plan, step));
        sg_json_add_text(json, entry, "route", routes[step->route]);
    }
    sg_json_add_text(json, entry, "reason", step->reason);
    if (step->gate != SG_ALWAYS)
        sg_json_add_text(json, entry, "only", sg_gate_label(plan, step->gate).text);
}

static void add_buffer(SgJson *json, json_object *entry, const SgPlan *plan,
                       const SgPlanBuffer *buffer)
{
    static const char *const roles[] = { "own", "scratch", "input", "output", "view" };
    sg_json_add_text(json, entry, "role", roles[buffer->role]);
    if (buffer->role == SG_BUFFER_SCRATCH) {
        sg_json_add_text(json, entry, "node", plan->nodes[buffer->node].spec.name);
    } else {
        sg_json_add_text(json, entry, "value", sg_value_label(plan, buffer->value).text);
        sg_json_add_text(json, entry, "shape",
                         sg_shape_label(&plan->values[buffer->value].shape).text);
    }
    sg_json_add_text(json, entry, "memory", sg_memory_label(plan->devices[buffer->device].id).text);
    sg_json_add_int(json, entry, "bytes", (int64_t)buffer->bytes);
}

/* Parts count from 1, as in the text. */
static json_object *add_entry(SgJson *json, json_object *list, int part, int count)
{
    json_object *entry = sg_json_add(json, list, NULL, json_object_new_object());
    if (count > 1)
        sg_json_add_int(json, entry, "part", part + 1);
    return entry;
}

SgStatus sg_plans_write_json(const SgPlan *const *plans, int count, FILE *to, SgError *error)
{
    SgJson json = sg_json_begin();
    json_object *steps = sg_json_add(&json, json.root, "steps", json_object_new_array());
    json_object *buffers = sg_json_add(&json, json.root, "buffers", json_object_new_array());
    json_object *memory = sg_json_add(&json, json.root, "slot_bytes", json_object_new_object());
    json_object *unread = sg_json_add(&json, json.root, "not_run", json_object_new_array());
    size_t slot_bytes[SG_MAX_DEVICES] = { 0 };
    for (int part = 0; part < count; part++) {
        const SgPlan *plan = plans[part];
        for (int i = 0; i < plan->n_steps; i++)
            add_step(&json, add_entry(&json, steps, part, count), plan, &plan->steps[i]);
        for (int i = 0; i < plan->n_buffers; i++)
            add_buffer(&json, add_entry(&json, buffers, part, count), plan, &plan->buffers[i]);
        for (int i = plan->n_nodes; i < plan->n_requested; i++)
            if (sg_is_worth_naming(&plan->nodes[i]))
                sg_json_add_text(&json, unread, NULL, plan->nodes[i].spec.name);
        for (int device = 0; device < plan->n_devices; device++)
            slot_bytes[device] += plan->slot_bytes[device];
    }
    for (int i = 0; i < plans[0]->graph->n_left_out; i++)
        sg_json_add_text(&json, unread, NULL, plans[0]->graph->left_out[i]);
    SgLabel keys[SG_MAX_DEVICES];
    for (int device = 0; device < plans[0]->n_devices; device++) {
        keys[device] = sg_memory_label(plans[0]->devices[device].id);
        sg_json_add_int(&json, memory, keys[device].text, (int64_t)slot_bytes[device]);
    }
    return sg_json_finish(&json, to, true, error);
}
