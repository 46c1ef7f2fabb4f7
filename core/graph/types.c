#include "core/graph/types.h"

#include <stdlib.h>

#include "core/base/hint.h"
#include "core/graph/params.h"

static bool ports_are_sound(const SgPort *ports, int count)
{
    if (count < 0 || count > SG_MAX_PORTS || (count && !ports))
        return false;
    for (int i = 0; i < count; i++)
        if (!ports[i].name || !ports[i].formats)
            return false;
    return true;
}

static bool params_are_sound(const SgNodeType *type)
{
    if (type->n_params < 0 || type->n_params > SG_MAX_PARAMS || (type->n_params && !type->params))
        return false;
    for (int i = 0; i < type->n_params; i++) {
        const SgParam *param = &type->params[i];
        if (!param->name || (param->type == SG_PARAM_CHOICE && !param->choices) ||
            !sg_param_bytes(param) || param->offset + sg_param_bytes(param) > type->params_size)
            return false;
    }
    return true;
}

const char *sg_ports_find_flaw(SgPorts ports)
{
    if (!ports_are_sound(ports.inputs, ports.n_inputs) ||
        !ports_are_sound(ports.outputs, ports.n_outputs))
        return "each port needs a name and formats, and there are at most 16 on a side";
    if (!ports.n_inputs && ports.n_outputs != 1 + sg_has_stream(ports))
        return "a source needs next() and exactly one output, beside any stream";
    if (ports.n_inputs && ports.inputs[0].flags & SG_PORT_OPTIONAL)
        return "the first input cannot be optional";
    for (int i = 0, conditions = 0, tables = 0; i < ports.n_inputs; i++) {
        const SgPort *port = &ports.inputs[i];
        if (port->flags & SG_PORT_CONDITION && (!i || ports.n_outputs || conditions++))
            return "only a sink can have a condition, in one input after its first";
        if (port->flags & SG_PORT_ROWS &&
            (!i || port->formats != SG_FORMAT_BIT(SG_FORMAT_TABLE) || tables++))
            return "only one input after the first can give rows, and it takes only tables";
    }
    return NULL;
}

static const char *find_flaw(const SgNodeType *type)
{
    if (!params_are_sound(type))
        return "each param needs a name, a type and a place within params_size";
    if (!type->run_cpu && !type->describe && !type->load && !(type->flags & SG_NODE_VIEW))
        return "run_cpu is required";
    if (sg_is_source(type) && !type->next && !type->load)
        return "a source needs next() and exactly one output";
    return sg_ports_find_flaw(sg_type_ports(type));
}

static SgStatus check_type(const SgNodeType *type, SgError *error)
{
    if (type->abi != SG_NODE_ABI)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a node type was built for node ABI %u, but this library has ABI %d; "
                            "rebuild it against the installed headers",
                            type->abi, SG_NODE_ABI);
    const char *flaw = type->name ? find_flaw(type) : "it needs a name";
    if (flaw)
        return sg_error_set(error, SG_ERROR_GRAPH, "node type \"%s\": %s",
                            type->name ? type->name : "", flaw);
    return SG_OK;
}

/* The index in `visible` of the type with this name, or of the NULL at its end. */
static int find_visible(const SgTypes *types, const char *name)
{
    int index = 0;
    while (types->visible[index] && strcmp(types->visible[index]->name, name) != 0)
        index++;
    return index;
}

SgStatus sg_types_add(SgTypes *types, const SgNodeType *const *list, SgError *error)
{
    int count = 0;
    for (; list && list[count]; count++)
        SG_TRY(check_type(list[count], error));
    if (!count)
        return SG_OK;
    const size_t total = (size_t)types->count + (size_t)count;
    SgTypeEntry *entries = realloc(types->entries, total * sizeof(*entries));
    types->entries = entries ? entries : types->entries;
    const SgNodeType **visible = entries ? calloc(total + 1, sizeof(SgNodeType *)) : NULL;
    if (!visible)
        return sg_out_of_memory(error);
    for (int i = 0; i < count; i++)
        entries[types->count++] = (SgTypeEntry){ list[i], (int)total };
    free((void *)types->visible);
    types->visible = visible;
    for (int i = 0; i < types->count; i++)
        visible[find_visible(types, entries[i].type->name)] = entries[i].type;
    return SG_OK;
}

void sg_types_release(SgTypes *types)
{
    free((void *)types->visible);
    free(types->entries);
}

SgStatus sg_types_find(const SgTypes *types, const char *name, const SgNodeType **type,
                       SgError *error)
{
    *type = types->visible[find_visible(types, name)];
    if (*type || !strcmp(name, "graph"))
        return SG_OK;
    SgHint hint = { .unknown = name };
    for (int i = 0; types->visible[i]; i++)
        sg_hint_offer(&hint, types->visible[i]->name);
    sg_hint_offer(&hint, "graph");
    sg_error_set(error, SG_ERROR_GRAPH, "unknown type \"%s\"; %s", name, sg_hint_text(&hint));
    return SG_ERROR_GRAPH;
}

const SgNodeType *sg_types_meant_by(const SgTypes *types, const SgNodeType *speaker,
                                    const char *name)
{
    int known = 0;
    for (int i = 0; i < types->count; i++)
        known = types->entries[i].type == speaker && !known ? types->entries[i].list_end : known;
    for (int i = known - 1; i >= 0; i--)
        if (!strcmp(types->entries[i].type->name, name))
            return types->entries[i].type;
    return types->visible[find_visible(types, name)];
}
