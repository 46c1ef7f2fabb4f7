#include "core/run/node.h"

#include <stdarg.h>
#include <stdlib.h>

typedef struct SgStateBlock {
    struct SgStateBlock *next;
    max_align_t bytes[];
} SgStateBlock;

SgStatus sg_run_node_init(SgRunNode *node, const SgGraphNode *described, SgServices *services,
                          SgError *error)
{
    const SgNodeType *type = described->type->load ? &node->loaded : described->type;
    node->loaded = *described->type;
    node->services = services;
    node->first_params = sg_param_set_copy(described->params);
    if (!node->first_params)
        return sg_out_of_memory(error);
    for (int i = 0, count = 0; i < SG_MAX_PORTS; i++) {
        const SgWire *wire = &described->in[i];
        if (wire->node >= 0)
            node->wired[count++] = wire->input_name ? wire->input_name : type->inputs[i].name;
    }
    node->node = (SgNode){ .name = described->name,
                           .params = node->first_params->values,
                           .ordered = type->flags & SG_NODE_ORDERED,
                           .inputs = type->inputs,
                           .outputs = type->outputs,
                           .n_inputs = type->n_inputs,
                           .n_outputs = type->n_outputs,
                           .wired = node->wired };
    node->spec = (SgNodeSpec){ .name = described->name,
                               .type = type,
                               .mark = described->mark,
                               .ports = sg_type_ports(type),
                               .params = sg_param_set_ref(node->first_params),
                               .is_adapter = described->is_adapter,
                               .asked_device = SG_NONE };
    const SgStatus status = type->load ? type->load(&node->loaded, sg_error_blank(error)) : SG_OK;
    return status ? sg_error_complete(error, status, "cannot be loaded") : SG_OK;
}

void sg_run_node_release(SgRunNode *node)
{
    sg_param_set_unref(&node->spec.params);
    sg_param_set_unref(&node->first_params);
    for (SgStateBlock *block; (block = node->blocks); free(block))
        node->blocks = block->next;
}

static SgStatus adopt_ports(SgRunNode *node, SgError *error)
{
    const SgNode *opened = &node->node;
    const SgPorts ports = { opened->inputs, opened->outputs, opened->n_inputs, opened->n_outputs };
    const SgNodeType *type = node->spec.type;
    const bool same_role =
        !ports.n_inputs == sg_is_source(type) && !ports.n_outputs == sg_is_sink(type);
    const char *flaw = same_role ? sg_ports_find_flaw(ports)
                                 : "it needs ports on the same sides as its type has them";
    if (flaw)
        return sg_error_set(error, SG_ERROR_GRAPH, "%s", flaw);
    node->spec.ports = ports;
    return SG_OK;
}

SgStatus sg_run_node_open(SgRunNode *node, SgError *error)
{
    const SgNodeType *type = node->spec.type;
    if (type->state_size && !(node->node.state = sg_node_add_state(&node->node, type->state_size)))
        return sg_out_of_memory(error);
    node->opened = true;
    atomic_store(&node->last_frame_ns, sg_now_ns());
    const SgDeviceKind asked = node->node.device.kind;
    const SgStatus status = type->open ? type->open(&node->node, sg_error_blank(error)) : SG_OK;
    if (status)
        return sg_error_complete(error, status, "cannot be opened");
    node->spec.state = node->node.state;
    node->spec.ordered = node->node.ordered;
    node->spec.keeps_to_host = node->node.device.kind != asked;
    node->spec.why = node->node.why;
    node->spec.loops = node->node.loops;
    return type->flags & SG_NODE_OWN_PORTS ? adopt_ports(node, error) : SG_OK;
}

static void note_outage(SgRunNode *node, bool lost)
{
    SgJournal *journal = &node->services->journal;
    const bool changes = atomic_exchange(&node->is_lost, lost) != lost;
    if (lost)
        atomic_store(&node->was_lost, true);
    if (changes && lost) {
        sg_journal_begin_outage(journal, atomic_load(&node->last_frame_ns));
    } else if (changes) {
        sg_journal_end_outage(journal);
        atomic_store(&node->last_frame_ns, sg_now_ns());
    }
}

SgStatus sg_run_node_close(SgRunNode *node, bool run_failed, SgError *error)
{
    if (!node->opened)
        return SG_OK;
    const SgNodeType *type = node->spec.type;
    node->opened = false;
    node->node.run_failed = run_failed;
    const SgStatus status = type->close ? type->close(&node->node, sg_error_blank(error)) : SG_OK;
    note_outage(node, false);
    if (!status)
        return SG_OK;
    sg_error_complete(error, status, "cannot be closed");
    return sg_error_prefix(error, "node \"%s\"", node->spec.name);
}

void sg_specs_copy(SgNodeSpec *specs, SgRunNode *const *nodes, int count)
{
    for (int id = 0; id < count; id++) {
        specs[id] = nodes[id]->spec;
        sg_param_set_ref(specs[id].params);
    }
}

void sg_specs_release(SgNodeSpec *specs, int count)
{
    for (int id = 0; id < count; id++)
        sg_param_set_unref(&specs[id].params);
}

static SgRunNode *run_node_of(const SgNode *node)
{
    return (SgRunNode *)(uintptr_t)node;
}

void *sg_node_add_state(SgNode *owner, size_t bytes)
{
    SgRunNode *node = run_node_of(owner);
    SgStateBlock *block = calloc(1, sizeof(*block) + bytes);
    if (!block)
        return NULL;
    block->next = node->blocks;
    node->blocks = block;
    return block->bytes;
}

SgStatus sg_node_allocate(SgNode *node, const SgShape *shape, SgBuffer **buffer, SgError *error)
{
    return sg_devices_allocate(&run_node_of(node)->services->devices, shape, (SgDevice){ 0 },
                               buffer, error);
}

SgStatus sg_node_claim_file(SgNode *claimer, const char *path, SgFileUse use, SgError *error)
{
    SgRunNode *node = run_node_of(claimer);
    return sg_files_claim(&node->services->files, &node->node, path, use, error);
}

SgStatus sg_node_share_file(SgNode *sharer, const char *path, SgNode **owner, SgError *error)
{
    SgRunNode *node = run_node_of(sharer);
    *owner = &node->node;
    return sg_files_share(&node->services->files, owner, node->spec.type, path, error);
}

bool sg_node_is_endless(const SgNode *node)
{
    return run_node_of(node)->services->results.endless;
}

SgStatus sg_node_open_output(SgNode *node, const char *path, SgOutputParams params,
                             SgOutput **output, SgError *error)
{
    return sg_results_open(&run_node_of(node)->services->results, path, params, output, error);
}

void sg_node_report(SgNode *reporter, SgNotice notice, int64_t count, const char *format, ...)
{
    SgRunNode *node = run_node_of(reporter);
    SgError text = { 0 };
    va_list args;
    va_start(args, format);
    vsnprintf(text.message, sizeof(text.message), format, args);
    va_end(args);
    sg_error_prefix(&text, "node \"%s\"", node->spec.name);
    if (notice == SG_NOTICE_LOST || notice == SG_NOTICE_BACK)
        note_outage(node, notice == SG_NOTICE_LOST);
    if (notice == SG_NOTICE_LOST)
        atomic_fetch_add(&node->losses, count);
    sg_journal_add(&node->services->journal, notice, count, text.message);
}
