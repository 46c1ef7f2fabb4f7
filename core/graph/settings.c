#include "core/graph/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/graph/inputs.h"
#include "core/graph/needs.h"
#include "core/graph/params.h"
#include "core/graph/wires.h"

SgStatus sg_graph_init_node(SgGraphNode *node, const char *name, const SgNodeType *type,
                            SgMark mark, SgError *error)
{
    const int level = sg_level_of_file(mark.inside);
    *node = (SgGraphNode){
        .name = name, .type = type, .mark = mark, .input_level = level, .drawing_level = level
    };
    for (int i = 0; i < SG_MAX_PORTS; i++)
        node->in[i].node = -1;
    node->params = sg_param_set_create(type);
    if (!node->params)
        return sg_out_of_memory(error);
    for (int i = 0; i < type->n_params; i++)
        if (type->params[i].initial)
            SG_TRY(sg_param_parse(&type->params[i], type->params[i].initial, node->params->values,
                                  error));
    return SG_OK;
}

/* Where a param keeps its text if it says where a sink writes, and otherwise NULL. */
static const char **destination_in(const SgGraphNode *node, const SgParam *param)
{
    return sg_is_sink(node->type) && param->flags & SG_PARAM_OUTPUT &&
                   param->type == SG_PARAM_STRING
               ? (const char **)(void *)(node->params->values + param->offset)
               : NULL;
}

bool sg_node_writes_stdout(const SgGraphNode *node)
{
    for (int i = 0; i < node->type->n_params; i++) {
        const char **text = destination_in(node, &node->type->params[i]);
        if (text && *text && !strcmp(*text, "-"))
            return true;
    }
    return false;
}

const char *sg_node_find_unbound_param(const SgGraphNode *node)
{
    for (const SgParam *param = node->type->params;
         param && param < node->type->params + node->type->n_params; param++) {
        const void *field = node->params->values + param->offset;
        if (param->flags & SG_PARAM_UNBOUND &&
            (param->type == SG_PARAM_FLOAT ? *(const double *)field != 0
                                           : *(const int *)field != 0))
            return param->name;
    }
    return NULL;
}

void sg_graph_mute(SgGraph *graph, int first, int end)
{
    for (int i = first; i < end; i++)
        graph->nodes[i].on_demand = true;
}

/* The sink forgets where its own file had it write, since that might go before what is given. */
static void unmute(SgGraphNode *sink)
{
    sink->on_demand = false;
    for (int i = 0; i < sink->type->n_params; i++) {
        const char **text = destination_in(sink, &sink->type->params[i]);
        if (text && *text)
            *text = "";
    }
}

static SgStatus check_not_replaced(const SgGraphNode *node, const char *name, SgError *error)
{
    if (sg_is_replaced(node))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a wire replaces \"%s\", so its %s would have no effect", node->name,
                            name);
    return SG_OK;
}

SgStatus sg_graph_find_param(const SgGraphNode *node, const char *name, const SgParam **param,
                             SgError *error)
{
    SG_TRY(sg_param_find(node->type, name, param, error));
    return check_not_replaced(node, name, error);
}

static SgStatus set_param(SgGraph *graph, SgGraphNode *node, const char *name, const char *text,
                          int level, SgError *error)
{
    const SgParam *param;
    SG_TRY(sg_graph_find_param(node, name, &param, error));
    const char *lasting = param->type == SG_PARAM_STRING ? sg_graph_keep_text(graph, text) : text;
    if (!lasting)
        return sg_out_of_memory(error);
    if (node->on_demand && destination_in(node, param))
        unmute(node);
    SG_TRY(sg_param_parse(param, lasting, node->params->values, error));
    sg_param_set_mark_given(node->params, param);
    if (param->flags & SG_PARAM_INPUT && *text)
        node->input_level = level;
    if (param->flags & SG_PARAM_DRAWING)
        node->drawing_level = level;
    return SG_OK;
}

/* A node follows the nearest one that names a device: itself, or else a graph that it is in. */
static SgStatus set_device(SgGraph *graph, SgTarget target, const char *text, SgError *error)
{
    SgDeviceChoice device;
    SG_TRY(sg_device_parse(text, &device, error));
    for (SgGraphNode *node = graph->nodes + target.first; node < graph->nodes + target.end;
         node++) {
        if (target.length >= node->device_nearness) {
            node->device = device;
            node->device_nearness = target.length;
        }
    }
    return SG_OK;
}

/* As with a device, the nearest counts. */
static SgStatus set_every(SgGraph *graph, SgTarget target, const char *text, SgError *error)
{
    const SgParam param = { .name = "every", .type = SG_PARAM_INT, .min = 1, .max = SG_MAX_EVERY };
    int every = 1;
    if (!target.is_graph)
        SG_TRY(check_not_replaced(&graph->nodes[target.first], param.name, error));
    SG_TRY(sg_param_parse(&param, text, &every, error));
    for (SgGraphNode *node = graph->nodes + target.first; node < graph->nodes + target.end;
         node++) {
        if (target.length >= node->every_nearness) {
            node->every = every;
            node->every_nearness = target.length;
        }
    }
    return SG_OK;
}

static SgStatus set_enabled(SgGraphNode *sink, const char *text, SgError *error)
{
    bool enabled = false;
    SG_TRY(sg_param_parse(&(SgParam){ .name = "enabled", .type = SG_PARAM_BOOL }, text, &enabled,
                          error));
    sink->disabled = !enabled;
    sink->on_demand &= !enabled;
    return SG_OK;
}

/* A type's own param goes before a key of ours, which may be newer than the type. */
static bool is_param(const SgGraph *graph, SgTarget target)
{
    const SgNodeType *type = graph->nodes[target.first].type;
    for (int i = 0; !target.is_graph && i < type->n_params; i++)
        if (!strcmp(type->params[i].name, target.rest))
            return true;
    return false;
}

bool sg_key_is_general(const SgGraph *graph, SgTarget target)
{
    return !strcmp(target.rest, "device") ||
           (!strcmp(target.rest, "every") && !is_param(graph, target)) ||
           (!strcmp(target.rest, "enabled") && sg_is_sink(graph->nodes[target.first].type) &&
            !is_param(graph, target));
}

SgStatus sg_graph_assign(SgGraph *graph, SgTarget target, const char *text, int level,
                         SgError *error)
{
    SgGraphNode *node = &graph->nodes[target.first];
    if (!sg_key_is_general(graph, target))
        return set_param(graph, node, target.rest, text, level, error);
    if (!strcmp(target.rest, "every"))
        return set_every(graph, target, text, error);
    return strcmp(target.rest, "device") ? set_enabled(node, text, error)
                                         : set_device(graph, target, text, error);
}

/* Takes the node's params, also after a failure. */
static SgStatus insert_node(SgGraph *graph, SgGraphNode node, int index, SgError *error)
{
    SgGraphNode *nodes = realloc(graph->nodes, ((size_t)graph->n_nodes + 1) * sizeof(*nodes));
    if (!nodes) {
        sg_param_set_unref(&node.params);
        return sg_out_of_memory(error);
    }
    graph->nodes = nodes;
    memmove(&nodes[index + 1], &nodes[index], (size_t)(graph->n_nodes++ - index) * sizeof(*nodes));
    nodes[index] = node;
    for (int i = 0; i < graph->n_nodes; i++)
        for (SgWire *wire = nodes[i].in; wire < nodes[i].in + SG_MAX_PORTS; wire++)
            wire->node += wire->node >= index;
    return SG_OK;
}

static SgStatus add_sink(SgGraph *graph, const char *name, const char *output, SgError *error)
{
    if (graph->n_nodes == SG_MAX_NODES)
        return sg_error_set(error, SG_ERROR_GRAPH, "the graph is at the limit of %d nodes",
                            SG_MAX_NODES);
    SgWire wire = { 0 };
    SG_TRY(sg_graph_make_wire(graph, "", output, &wire, error));
    wire.mark = graph->nodes[wire.node].mark;
    const SgNodeType *const *type = sg_types_builtin();
    while (strcmp((*type)->name, "sink") != 0)
        type++;
    SgGraphNode sink = { .name = sg_graph_keep_text(graph, name) };
    if (!sink.name || sg_graph_init_node(&sink, sink.name, *type, wire.mark, error)) {
        sg_param_set_unref(&sink.params);
        return sg_out_of_memory(error);
    }
    sink.in[0] = wire;
    return insert_node(graph, sink, sg_graph_position_of(graph, name), error);
}

bool sg_key_is_tap(const SgGraph *graph, SgTarget target)
{
    const char *dot = strrchr(target.rest, '.');
    return !strcmp(dot ? dot + 1 : target.rest, "tap") && !is_param(graph, target);
}

/* The key is also the sink's name. */
static SgStatus set_tap(SgGraph *graph, const char *key, const char *path, SgError *error)
{
    char output[SG_MAX_FULL_NAME], files[sizeof(output) + 16];
    if (strlen(key) > SG_MAX_FULL_NAME)
        return sg_error_set(error, SG_ERROR_GRAPH, "a tap's name is longer than %d bytes",
                            SG_MAX_FULL_NAME);
    snprintf(output, sizeof(output), "%.*s", (int)(strlen(key) - strlen(".tap")), key);
    const int index = sg_graph_position_of(graph, key);
    if (index == graph->n_nodes || strcmp(graph->nodes[index].name, key) != 0)
        SG_TRY(add_sink(graph, key, output, error));
    SgGraphNode *sink = &graph->nodes[index];
    const uint64_t formats = sg_graph_formats_on(graph, sink->in[0]);
    const bool is_tensor = formats == SG_FORMAT_BIT(SG_FORMAT_TENSOR);
    snprintf(files, sizeof(files), "%s-%%04d.%s", output, is_tensor ? "npy" : "png");
    if (!strcmp(path, "auto"))
        path = is_tensor || formats & SG_ANY_IMAGE ? files : "-";
    return set_param(graph, sink, "path", path, SG_LEVEL_OUTSIDE, error);
}

/* A cycle is left for sg_run_create() to report, as the next change may undo it. */
static SgStatus review_change(SgGraph *graph, SgError *error)
{
    return sg_graph_review(graph, &(SgError){ 0 }) == SG_ERROR_MEMORY ? sg_out_of_memory(error)
                                                                      : SG_OK;
}

SgStatus sg_graph_set(SgGraph *graph, const char *key, const char *value, SgError *error)
{
    SgTarget target;
    const char *input;
    SG_TRY(sg_graph_find_key(graph, "", key, &target, error));
    const SgGraphNode *node = &graph->nodes[target.first];
    if (sg_key_is_input(target.rest, &input) && !is_param(graph, target)) {
        SG_TRY(sg_graph_connect(graph, target, input, "", value, node->mark, error));
    } else if (sg_key_is_tap(graph, target)) {
        SG_TRY(set_tap(graph, key, value, error));
    } else {
        SG_TRY(sg_graph_assign(graph, target, value, SG_LEVEL_OUTSIDE, error));
        if (!sg_is_sink(node->type))
            return SG_OK;
    }
    return review_change(graph, error);
}

SgStatus sg_graph_mute_sinks(SgGraph *graph, SgError *error)
{
    sg_graph_mute(graph, 0, graph->n_nodes);
    return review_change(graph, error);
}
