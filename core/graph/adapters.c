#include "core/graph/adapters.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/graph/names.h"
#include "core/graph/needs.h"
#include "core/graph/wires.h"

/* It takes over the node's params, unless it fails. */
static SgStatus insert(SgGraph *graph, int position, const SgGraphNode *node, SgError *error)
{
    SgGraphNode *nodes = realloc(graph->nodes, ((size_t)graph->n_nodes + 1) * sizeof(*nodes));
    if (!nodes)
        return sg_out_of_memory(error);
    graph->nodes = nodes;
    memmove(nodes + position + 1, nodes + position,
            (size_t)(graph->n_nodes++ - position) * sizeof(*nodes));
    nodes[position] = *node;
    for (int i = 0; i < graph->n_nodes; i++)
        for (SgWire *wire = nodes[i].in; wire < nodes[i].in + SG_MAX_PORTS; wire++)
            wire->node += wire->node >= position;
    return SG_OK;
}

/* So that no format is made for a reader that is held back. */
static void share_conditions(SgGraphNode *adapter, const SgGraphNode *reader)
{
    const int condition = sg_condition_port(sg_type_ports(reader->type));
    const bool by_port = !(reader->type->flags & SG_NODE_OWN_PORTS);
    adapter->every = reader->every;
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        if ((by_port && i == condition) || reader->in[i].is_when) {
            adapter->in[1] = reader->in[i];
            adapter->in[1].input_name = sg_when_port.name;
            adapter->in[1].is_when = true;
        }
    }
}

/* No node of a file has a slash in its name, and this one sorts after its reader's. */
static SgStatus add_adapter(SgGraph *graph, int reader, const SgNodeType *type, SgError *error)
{
    char name[SG_MAX_FULL_NAME + sizeof("/format")];
    snprintf(name, sizeof(name), "%s/format", graph->nodes[reader].name);
    SgGraphNode adapter = { .name = sg_graph_keep_text(graph, name),
                            .type = type,
                            .mark = graph->nodes[reader].mark,
                            .params = sg_param_set_create(type),
                            .is_adapter = true,
                            .may_give_image = true };
    for (int port = 0; port < SG_MAX_PORTS; port++)
        adapter.in[port].node = -1;
    adapter.in[0] = graph->nodes[reader].in[0];
    adapter.in[0].input_name = NULL;
    share_conditions(&adapter, &graph->nodes[reader]);
    const int position = sg_graph_position_of(graph, name);
    const SgStatus status = adapter.name && adapter.params
                                ? insert(graph, position, &adapter, error)
                                : sg_out_of_memory(error);
    if (status) {
        sg_param_set_unref(&adapter.params);
        return status;
    }
    SgWire *wire = &graph->nodes[reader].in[0];
    *wire = (SgWire){ .node = position, .input_name = wire->input_name, .mark = wire->mark };
    return SG_OK;
}

/* If the wire seems to bring nothing that the node takes, only the plan can tell what it brings. */
static bool may_need_adapter(const SgGraph *graph, const SgGraphNode *node)
{
    const SgNodeType *type = node->type;
    if (!type->adapter || node->in[0].node < 0 || node->in[0].is_when ||
        sg_carries_stream(graph, node->in[0]))
        return false;
    const uint64_t given = sg_graph_formats_on(graph, node->in[0]) & type->inputs->formats;
    return !given || given & (type->adapted ? type->adapted : SG_ANY_IMAGE);
}

SgStatus sg_graph_add_adapters(SgGraph *graph, SgError *error)
{
    for (int i = 0; i < graph->n_nodes; i++) {
        const SgGraphNode *node = &graph->nodes[i];
        if (!may_need_adapter(graph, node))
            continue;
        const SgNodeType *type = node->type->adapter(node->params->values);
        if (type)
            SG_TRY(add_adapter(graph, i, type, error));
    }
    return SG_OK;
}

void sg_graph_bypass_adapter(SgGraph *graph, int sink)
{
    SgWire *wire = &graph->nodes[sink].in[0];
    if (wire->node < 0 || !graph->nodes[wire->node].is_adapter)
        return;
    const char *input_name = wire->input_name;
    *wire = graph->nodes[wire->node].in[0];
    wire->input_name = input_name;
}
