/* From the keys of a node in a file to its wires and params. */
#include <stdlib.h>

#include "core/graph/inputs.h"
#include "core/graph/lists.h"
#include "core/graph/loader.h"
#include "core/graph/params.h"
#include "core/graph/settings.h"
#include "core/graph/wires.h"

/* In this file, `owner` is the full name of the node whose keys are being read, for messages. */

static SgStatus read_wire(SgLoader *loader, const char *owner, SgTarget target, const char *input,
                          const yaml_node_t *value)
{
    const SgMark mark = sg_loader_mark(loader, sg_document_mark(value));
    const char *from;
    SG_TRY(sg_document_scalar(&loader->document, value, input ? input : "in", &from));
    return sg_loader_at(
        loader, mark, owner,
        sg_graph_connect(loader->graph, target, input, loader->scope, from, mark, loader->error));
}

static int compare_positions(const void *a, const void *b)
{
    const SgMark first = ((const SgEntry *)a)->mark, second = ((const SgEntry *)b)->mark;
    return first.line != second.line ? first.line - second.line : first.column - second.column;
}

static SgStatus read_inputs(SgLoader *loader, const char *owner, SgTarget target, const char *input,
                            const yaml_node_t *value)
{
    if (input || value->type == YAML_SCALAR_NODE)
        return read_wire(loader, owner, target, input, value);
    SgMapping ports;
    SgStatus status =
        sg_document_mapping(&loader->document, value, "\"in\" with several inputs", &ports);
    /* A node that makes its own ports gets them in the order that they are written in. */
    if (!status && ports.count)
        qsort(ports.entries, (size_t)ports.count, sizeof(SgEntry), compare_positions);
    for (int i = 0; i < ports.count && !status; i++)
        status = read_wire(loader, owner, target, ports.entries[i].key, ports.entries[i].value);
    free(ports.entries);
    return status;
}

/* Writes a sequence the way that it would be given on a command line. */
static SgStatus join_items(SgLoader *loader, const SgEntry *entry, char *joined, size_t size)
{
    size_t used = (size_t)snprintf(joined, size, "[");
    const yaml_node_t *list = entry->value;
    for (const int *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top && used < size; item++) {
        const char *text;
        SG_TRY(sg_document_scalar(&loader->document,
                                  yaml_document_get_node(&loader->document.yaml, *item), entry->key,
                                  &text));
        used += (size_t)snprintf(joined + used, size - used, "%s%s", used > 1 ? ", " : "", text);
    }
    if (used < size)
        snprintf(joined + used, size - used, "]");
    return SG_OK;
}

static SgStatus read_key(SgLoader *loader, const char *owner, SgTarget target, const SgEntry *entry)
{
    const char *input;
    if (sg_key_is_input(target.rest, &input))
        return read_inputs(loader, owner, target, input, entry->value);
    if (sg_key_is_tap(loader->graph, target))
        return sg_document_fail(&loader->document, entry->mark,
                                "node \"%s\": a file has no taps; add a sink", owner);
    SgGraphNode *node = &loader->graph->nodes[target.first];
    const SgParam *param = NULL;
    if (!sg_key_is_general(loader->graph, target))
        SG_TRY(sg_loader_at(loader, entry->mark, owner,
                            sg_graph_find_param(node, target.rest, &param, loader->error)));

    const bool is_sequence = param && entry->value->type == YAML_SEQUENCE_NODE;
    if (is_sequence && sg_param_is_list(param)) {
        sg_param_set_mark_given(node->params, param);
        SG_TRY(sg_list_read(param, &loader->document, entry->value, node->params->values));
        return sg_list_mark(param, &loader->document, entry->value, node->params->values);
    }
    char joined[256];
    const char *text = joined;
    if (is_sequence && param->type == SG_PARAM_VECTOR3)
        SG_TRY(join_items(loader, entry, joined, sizeof(joined)));
    else
        SG_TRY(sg_document_scalar(&loader->document, entry->value, entry->key, &text));
    SG_TRY(sg_loader_at(loader, sg_document_mark(entry->value), owner,
                        sg_graph_assign(loader->graph, target, text,
                                        sg_level_of_file(loader->document.inside), loader->error)));
    return param ? sg_list_mark(param, &loader->document, entry->value, node->params->values)
                 : SG_OK;
}

/* A key of an included graph, such as "mask.level", means what it would on a command line. */
static SgStatus read_graph_key(SgLoader *loader, const char *owner, const SgEntry *entry)
{
    char key[2 * SG_MAX_FULL_NAME];
    SgTarget target;
    snprintf(key, sizeof(key), "%s.%s", owner + strlen(loader->scope), entry->key);
    SG_TRY(
        sg_loader_at(loader, entry->mark, owner,
                     sg_graph_find_key(loader->graph, loader->scope, key, &target, loader->error)));
    return read_key(loader, owner, target, entry);
}

static SgStatus read_entry(SgLoader *loader, const char *owner, SgTarget target,
                           const SgEntry *entry)
{
    /* Inside braces, "sigma: 1,5" ends at the comma and leaves "5" as a key. */
    if (*entry->key && !entry->key[strspn(entry->key, "0123456789")])
        return sg_document_fail(&loader->document, entry->mark,
                                "node \"%s\": stray \"%s\"; for a decimal comma, write a point",
                                owner, entry->key);
    /* Likewise the rest of a password, which must not be repeated. */
    if (strchr(entry->key, '@') && !target.is_graph)
        return sg_document_fail(
            &loader->document, entry->mark,
            "node \"%s\": a value ends at the comma before this; put it in quotes", owner);
    if (!strcmp(entry->key, "type") || (target.is_graph && !strcmp(entry->key, "path")))
        return SG_OK;
    target.rest = entry->key;
    return target.is_graph ? read_graph_key(loader, owner, entry)
                           : read_key(loader, owner, target, entry);
}

SgStatus sg_loader_read_keys(SgLoader *loader, int nth)
{
    SgGraph *graph = loader->graph;
    const SgMapping *body = &loader->bodies[nth];
    const SgTarget target =
        sg_graph_target_named(graph, loader->scope, loader->nodes.entries[nth].key);
    char owner[SG_MAX_FULL_NAME + 1];
    snprintf(owner, sizeof(owner), "%.*s", target.length, graph->nodes[target.first].name);
    if (target.is_graph)
        sg_graph_mute(graph, target.first, target.end);
    /* The wires come first, as they decide which sources still take params. */
    const SgEntry *wires = sg_mapping_find(body, "in");
    if (wires)
        SG_TRY(read_entry(loader, owner, target, wires));
    for (int i = 0; i < body->count; i++)
        if (&body->entries[i] != wires)
            SG_TRY(read_entry(loader, owner, target, &body->entries[i]));
    return SG_OK;
}
