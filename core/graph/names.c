#include "core/graph/names.h"

#include <stdio.h>

#include "core/base/hint.h"

/* It has room for any name, so one that is cut short matches none. */
typedef struct Name {
    char text[2 * SG_MAX_FULL_NAME];
} Name;

static Name compose(const char *scope, const char *text, size_t length, const char *ending)
{
    Name name;
    snprintf(name.text, sizeof(name.text), "%s%.*s%s", scope, (int)length, text, ending);
    return name;
}

int sg_graph_position_of(const SgGraph *graph, const char *name)
{
    int low = 0;
    for (int high = graph->n_nodes; low < high;) {
        const int middle = (low + high) / 2;
        if (strcmp(name, graph->nodes[middle].name) <= 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Changes `target` only if the first `length` bytes of `text` name something. */
static bool look_up(const SgGraph *graph, const char *scope, const char *text, size_t length,
                    SgTarget *target)
{
    const Name name = compose(scope, text, length, "");
    const int node = sg_graph_position_of(graph, name.text);
    SgTarget found = { node, node + 1, false, (int)strlen(name.text),
                       text[length] ? text + length + 1 : NULL };
    if (node == graph->n_nodes || strcmp(name.text, graph->nodes[node].name) != 0) {
        /* The slash is the character after the dot. */
        found.first = sg_graph_position_of(graph, compose(scope, text, length, ".").text);
        found.end = sg_graph_position_of(graph, compose(scope, text, length, "/").text);
        found.is_graph = true;
    }
    if (found.first < found.end)
        *target = found;
    return found.first < found.end;
}

static SgStatus report_unknown(const SgGraph *graph, const char *scope, const char *text,
                               size_t length, SgError *error)
{
    for (int i = 0; i < graph->n_left_out; i++) {
        const char *name = graph->left_out[i];
        const size_t bytes = strlen(name);
        if (!strncmp(text, name, bytes) && (!text[bytes] || text[bytes] == '.')) {
            sg_error_set(error, SG_ERROR_GRAPH,
                         "\"%s\" is not in this run, as it is replaced, switched off or not needed",
                         name);
            return SG_ERROR_GRAPH;
        }
    }
    const Name unknown = compose("", text, length, "");
    const char *dot = strrchr(unknown.text, '.');
    const Name within = compose(scope, text, dot ? (size_t)(dot + 1 - unknown.text) : 0, "");
    SgHint hint = { .unknown = unknown.text };
    for (int i = 0; i < graph->n_nodes; i++)
        if (!strncmp(graph->nodes[i].name, within.text, strlen(within.text)))
            sg_hint_offer(&hint, graph->nodes[i].name + strlen(scope));
    sg_error_set(error, SG_ERROR_GRAPH, "there is no node \"%s\"; %s", unknown.text,
                 sg_hint_text(&hint));
    return SG_ERROR_GRAPH;
}

SgStatus sg_graph_find_node(const SgGraph *graph, const char *name, int *node, SgError *error)
{
    *node = sg_graph_position_of(graph, name);
    if (*node < graph->n_nodes && !strcmp(name, graph->nodes[*node].name))
        return SG_OK;
    return report_unknown(graph, "", name, strlen(name), error);
}

SgTarget sg_graph_target_named(const SgGraph *graph, const char *scope, const char *name)
{
    SgTarget target = { 0 };
    look_up(graph, scope, name, strlen(name), &target);
    return target;
}

/* The length of `text` up to the end of the name that `rest` starts with. */
static size_t through(const char *text, const char *rest)
{
    return (size_t)(rest - text) + strcspn(rest, ".");
}

SgStatus sg_graph_find_output(const SgGraph *graph, const char *scope, const char *text,
                              SgTarget *target, SgError *error)
{
    *target = (SgTarget){ .is_graph = true, .rest = text };
    while (target->is_graph && target->rest)
        if (!look_up(graph, scope, text, through(text, target->rest), target))
            return report_unknown(graph, scope, text, through(text, target->rest), error);
    if (!target->is_graph)
        return SG_OK;
    SgHint hint = { .unknown = "" };
    for (int i = target->first; i < target->end; i++)
        if (!sg_is_sink(graph->nodes[i].type))
            sg_hint_offer(&hint, graph->nodes[i].name + strlen(scope));
    sg_error_set(error, SG_ERROR_GRAPH, "\"%s\" is a graph; read one of its nodes: %s", text,
                 hint.choices);
    return SG_ERROR_GRAPH;
}

SgStatus sg_graph_find_key(const SgGraph *graph, const char *scope, const char *text,
                           SgTarget *target, SgError *error)
{
    if (!look_up(graph, scope, text, through(text, text), target))
        return report_unknown(graph, scope, text, through(text, text), error);
    if (!target->rest || !*target->rest) {
        sg_error_set(error, SG_ERROR_USAGE, "\"%s\" names no param; write node.param", text);
        return SG_ERROR_USAGE;
    }
    /* The longest name wins, since a tap's starts with that of its node. */
    for (const char *dot = target->rest; (dot = strchr(dot, '.')); dot++)
        look_up(graph, scope, text, (size_t)(dot - text), target);
    const char *input;
    if (!target->is_graph || !strcmp(target->rest, "device") || !strcmp(target->rest, "every") ||
        sg_key_is_input(target->rest, &input) || !strcmp(target->rest, "tap"))
        return SG_OK;
    if (strchr(target->rest, '.'))
        return report_unknown(graph, scope, text, through(text, target->rest), error);
    const int length = (int)(target->rest - 1 - text);
    sg_error_set(error, SG_ERROR_GRAPH,
                 "\"%.*s\" is a graph, and \"%s\" cannot be set on it; name one of its nodes and a "
                 "param, as in %.*s.NODE.PARAM",
                 length, text, target->rest, length, text);
    return SG_ERROR_GRAPH;
}
