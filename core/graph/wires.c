#include "core/graph/wires.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/hint.h"
#include "core/graph/advice.h"

const SgPort sg_when_port = {
    .name = "when",
    .formats = SG_FORMAT_BIT(SG_FORMAT_SCALAR) | SG_FORMAT_BIT(SG_FORMAT_RECORD),
    .flags = SG_PORT_OPTIONAL | SG_PORT_CONDITION,
};

static bool is_when(const char *input)
{
    return input && !strcmp(input, sg_when_port.name);
}

/* A port of that name goes before the `when` that every node has. Returns -1 if there is none. */
static int port_for_when(SgPorts ports)
{
    for (int port = 0; port < ports.n_inputs; port++)
        if (is_when(ports.inputs[port].name))
            return port;
    return sg_condition_port(ports);
}

static bool holds_back(const SgGraphNode *node, const SgWire *wire)
{
    const SgNodeType *type = node->type;
    int wires = 0;
    if (wire->node < 0 || !is_when(wire->input_name) || port_for_when(sg_type_ports(type)) >= 0)
        return false;
    for (int i = 0; i < SG_MAX_PORTS; i++)
        wires += node->in[i].node >= 0;
    return !type->reads_when || (wires > 1 && !type->reads_when(node->params->values));
}

void sg_graph_mark_whens(SgGraph *graph)
{
    for (SgGraphNode *node = graph->nodes; node < graph->nodes + graph->n_nodes; node++)
        for (SgWire *wire = node->in; wire < node->in + SG_MAX_PORTS; wire++)
            wire->is_when = holds_back(node, wire);
}

/* A `name` of NULL means the first port. */
static SgStatus find_port(const SgGraphNode *node, SgPorts all, bool input, const char *name,
                          int *port, SgError *error)
{
    const SgPort *ports = input ? all.inputs : all.outputs;
    const int count = input ? all.n_inputs : all.n_outputs;
    const char *side = input ? "input" : "output";
    if (!count)
        return sg_error_set(error, SG_ERROR_GRAPH, "\"%s\" is a %s, which has no %s", node->name,
                            node->type->name, side);
    for (*port = 0; *port < count; ++*port)
        if (!name || !strcmp(name, ports[*port].name))
            return SG_OK;
    SgHint hint = { .unknown = name };
    for (int i = 0; i < count; i++)
        sg_hint_offer(&hint, ports[i].name);
    if (input && port_for_when(all) < 0)
        sg_hint_offer(&hint, sg_when_port.name);
    return sg_error_set(error, SG_ERROR_GRAPH, "\"%s\" has no %s \"%s\"; %s", node->name, side,
                        name, sg_hint_text(&hint));
}

static bool makes_own_ports(const SgGraphNode *node)
{
    return node->type->flags & SG_NODE_OWN_PORTS;
}

/* Finds a port now if the node's type has them all, and otherwise keeps its name for later. */
static SgStatus find_or_keep_port(SgGraph *graph, const SgGraphNode *node, bool input,
                                  const char *name, int *port, const char **kept, SgError *error)
{
    const bool later = name && makes_own_ports(node);
    SG_TRY(find_port(node, sg_type_ports(node->type), input, later ? NULL : name, port, error));
    *kept = later ? sg_graph_keep_text(graph, name) : NULL;
    return later && !*kept ? sg_out_of_memory(error) : SG_OK;
}

SgStatus sg_graph_make_wire(SgGraph *graph, const char *scope, const char *from, SgWire *wire,
                            SgError *error)
{
    SgTarget output;
    SG_TRY(sg_graph_find_output(graph, scope, from, &output, error));
    wire->node = output.first;
    return find_or_keep_port(graph, &graph->nodes[wire->node], false, output.rest, &wire->port,
                             &wire->output_name, error);
}

/* The sources of an included graph that no wire within it replaces are its inputs. */
static SgStatus find_source(const SgGraph *graph, SgTarget within, const char *name, int *source,
                            SgError *error)
{
    SgHint hint = { .unknown = name ? name : "" };
    int matches = 0;
    for (int i = within.first; i < within.end; i++) {
        const SgGraphNode *node = &graph->nodes[i];
        const char *inner_name = node->name + within.length + 1;
        const int replacer = node->in[0].node;
        if (!sg_is_source(node->type) || (replacer >= within.first && replacer < within.end))
            continue;
        sg_hint_offer(&hint, inner_name);
        if (!name || !strcmp(name, inner_name)) {
            *source = i;
            matches++;
        }
    }
    if (matches == 1)
        return SG_OK;
    if (is_when(name))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a graph takes no \"when\"; give it to the first of its nodes that "
                            "should be held back, as in NODE.in.when");
    if (name)
        return sg_error_set(error, SG_ERROR_GRAPH, "the graph has no source \"%s\"; %s", name,
                            sg_hint_text(&hint));
    return sg_error_set(error, SG_ERROR_GRAPH,
                        "say which source to replace, as in in: {SOURCE: NODE}; the graph has %s",
                        matches ? hint.choices : "none");
}

/* For a node that makes its own ports: the input of that name, or else the first free one. */
static int find_named_input(const SgGraphNode *node, const char *name)
{
    int free_port = SG_MAX_PORTS;
    for (int port = SG_MAX_PORTS - 1; port >= 0; port--) {
        const SgWire *wire = &node->in[port];
        if (wire->node < 0)
            free_port = port;
        else if (!strcmp(name, wire->input_name ? wire->input_name : node->type->inputs[0].name))
            return port;
    }
    return free_port;
}

/* For one whose first wire is its `when`: the next, or else a free place. */
static int find_first_value(const SgGraphNode *node)
{
    for (int port = 1; port < SG_MAX_PORTS; port++)
        if (node->in[port].node >= 0)
            return port;
    return 1;
}

/* For a node whose type has all its ports. */
static int find_place_of_when(const SgGraphNode *node, SgWire *wire)
{
    const int port = port_for_when(sg_type_ports(node->type));
    wire->input_name = port < 0 ? sg_when_port.name : NULL;
    return port < 0 ? node->type->n_inputs : port;
}

SgStatus sg_graph_connect(SgGraph *graph, SgTarget target, const char *input, const char *scope,
                          const char *from, SgMark mark, SgError *error)
{
    SgWire wire = { .node = -1, .mark = mark };
    int index = target.first, port = 0;
    if (target.is_graph)
        SG_TRY(find_source(graph, target, input, &index, error));
    SgGraphNode *node = &graph->nodes[index];
    if (!target.is_graph && is_when(input) && !sg_is_source(node->type) && !makes_own_ports(node))
        port = find_place_of_when(node, &wire);
    else if (!target.is_graph)
        SG_TRY(find_or_keep_port(graph, node, true, input, &port, &wire.input_name, error));
    if (*from)
        SG_TRY(sg_graph_make_wire(graph, scope, from, &wire, error));
    if (wire.input_name && makes_own_ports(node))
        port = find_named_input(node, wire.input_name);
    if (port == SG_MAX_PORTS)
        return sg_error_set(error, SG_ERROR_GRAPH, "a node has at most %d inputs", SG_MAX_PORTS);
    if (!input && holds_back(node, &node->in[0]))
        port = find_first_value(node);
    if (!wire.input_name && node->in[port].node >= 0)
        wire.input_name = node->in[port].input_name;
    node->in[port] = wire;
    return SG_OK;
}

SgStatus sg_graph_check_wire(const SgGraph *graph, SgWireEnd from, SgWireEnd to, uint64_t formats,
                             SgMark mark, SgError *error)
{
    if (to.port->formats & formats)
        return SG_OK;
    sg_error_set(error, SG_ERROR_GRAPH, "%s.%s takes %s, but %s.%s gives %s%s", to.node,
                 to.port->name, sg_formats_label(to.port->formats).text, from.node, from.port->name,
                 sg_formats_label(formats).text, sg_advise_converter(formats, to.port).text);
    return sg_graph_blame(graph, mark, NULL, error);
}

/* `ports` has each node's, or is NULL while only the types' are known. */
static SgStatus check_inputs(const SgGraph *graph, int index, const SgPorts *ports,
                             const SgWire *wires, SgError *error)
{
    const SgGraphNode *node = &graph->nodes[index];
    const SgPorts own = ports ? ports[index] : sg_type_ports(node->type);
    for (int i = 0; i < own.n_inputs; i++) {
        const SgWire wire = wires[i];
        const SgPort *port = &own.inputs[i];
        if (wire.node < 0 && !(port->flags & SG_PORT_OPTIONAL)) {
            sg_error_set(error, SG_ERROR_GRAPH, "input \"%s\" is not wired; add in: {%s: NODE}",
                         port->name, port->name);
            return sg_graph_blame(graph, node->mark, node, error);
        }
        const SgGraphNode *from = wire.node < 0 ? NULL : &graph->nodes[wire.node];
        if (!from || sg_is_replaced(from) || (!ports && makes_own_ports(from)))
            continue;
        const SgPort *output = &(ports ? ports[wire.node].outputs : from->type->outputs)[wire.port];
        SG_TRY(sg_graph_check_wire(graph, (SgWireEnd){ from->name, output },
                                   (SgWireEnd){ node->name, port }, output->formats, wire.mark,
                                   error));
    }
    return SG_OK;
}

/* Returns -1 if no output has the role. */
static int find_role(SgPorts ports, const char *role)
{
    for (int port = 0; port < ports.n_outputs; port++)
        if (ports.outputs[port].role && !strcmp(ports.outputs[port].role, role))
            return port;
    return -1;
}

/* Lets a lone wire that names no output stand for several; see SgPort. */
static void wire_by_roles(SgWire wires[SG_MAX_PORTS], SgPorts own, const SgPorts *ports)
{
    const SgWire lone = wires[0];
    for (int i = 1; i < own.n_inputs; i++)
        if (wires[i].node >= 0)
            return;
    if (lone.node < 0 || lone.output_name || own.n_inputs < 2)
        return;
    if (find_role(ports[lone.node], own.inputs[0].name) < 0 ||
        find_role(ports[lone.node], own.inputs[1].name) < 0)
        return;
    for (int i = 0; i < own.n_inputs; i++) {
        const int port = find_role(ports[lone.node], own.inputs[i].name);
        if (port >= 0)
            wires[i] = (SgWire){ .node = lone.node, .port = port, .mark = lone.mark };
    }
}

SgStatus sg_graph_resolve_wires(const SgGraph *graph, int index, const SgPorts *ports,
                                SgWire wires[SG_MAX_WIRES], SgError *error)
{
    const SgGraphNode *node = &graph->nodes[index];
    for (int i = 0; i < SG_MAX_WIRES; i++)
        wires[i].node = -1;
    for (int i = 0; i < SG_MAX_PORTS; i++) {
        SgWire wire = node->in[i];
        int port = i;
        if (wire.node < 0)
            continue;
        if (wire.is_when)
            port = port_for_when(ports[index]) < 0 ? SG_WHEN : port_for_when(ports[index]);
        else if (!wire.input_name && makes_own_ports(node))
            port = 0;
        if ((wire.input_name && !wire.is_when &&
             find_port(node, ports[index], true, wire.input_name, &port, error)) ||
            (wire.output_name && find_port(&graph->nodes[wire.node], ports[wire.node], false,
                                           wire.output_name, &wire.port, error)))
            return sg_graph_blame(graph, wire.mark, node, error);
        wires[port] = wire;
    }
    wire_by_roles(wires, ports[index], ports);
    if (sg_condition_port(ports[index]) >= 0)
        wires[SG_WHEN] = wires[sg_condition_port(ports[index])];
    return check_inputs(graph, index, ports, wires, error);
}

/* Each node on `path` reads the next, and the last reads `first`, which is also on it. */
static SgStatus report_cycle(const SgGraph *graph, const int *path, int length, int first,
                             SgError *error)
{
    char names[700];
    size_t used = (size_t)snprintf(names, sizeof(names), "%s", graph->nodes[first].name);
    for (int i = length - 1; used < sizeof(names); i--) {
        used += (size_t)snprintf(names + used, sizeof(names) - used, " -> %s",
                                 graph->nodes[path[i]].name);
        if (path[i] == first)
            break;
    }
    sg_error_set(error, SG_ERROR_GRAPH, "the graph has a cycle: %s; rewire one of these inputs",
                 names);
    return sg_graph_blame(graph, graph->nodes[first].mark, NULL, error);
}

/* Depth first, on a stack of its own, since a chain may be thousands of nodes long. `progress` is
 * 0 for a node not seen yet, then one more than the inputs followed, and then -1. */
static SgStatus visit(SgGraph *graph, int root, int *path, int *progress, int *sorted,
                      SgError *error)
{
    path[0] = root;
    progress[root] = 1;
    for (int length = 1; length;) {
        const int index = path[length - 1];
        const SgGraphNode *node = &graph->nodes[index];
        if (progress[index] > SG_MAX_PORTS) {
            progress[index] = -1;
            graph->order[(*sorted)++] = index;
            length--;
            continue;
        }
        const int from = node->in[progress[index]++ - 1].node;
        if (from >= 0 && progress[from] > 0)
            return report_cycle(graph, path, length, from, error);
        if (from >= 0 && !progress[from]) {
            progress[from] = 1;
            path[length++] = from;
        }
    }
    return SG_OK;
}

SgStatus sg_graph_sort(SgGraph *graph, SgError *error)
{
    const size_t count = (size_t)graph->n_nodes;
    int *path = calloc(2 * count, sizeof(*path));
    free(graph->order);
    graph->order = calloc(count, sizeof(*graph->order));
    SgStatus status = path && graph->order ? SG_OK : sg_out_of_memory(error);
    for (int i = 0, sorted = 0; i < graph->n_nodes && !status; i++)
        if (!path[count + (size_t)i])
            status = visit(graph, i, path, path + count, &sorted, error);
    free(path);
    return status;
}

SgStatus sg_graph_check_wires(const SgGraph *graph, SgError *error)
{
    for (int i = 0; i < graph->n_nodes; i++) {
        const SgGraphNode *node = &graph->nodes[graph->order[i]];
        if (!makes_own_ports(node))
            SG_TRY(check_inputs(graph, graph->order[i], NULL, node->in, error));
    }
    return SG_OK;
}
