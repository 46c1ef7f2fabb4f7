/* Finding nodes by name. A node of an included graph has that graph's name and a dot before its
 * own, so the nodes of one included graph lie side by side. */
#ifndef SG_CORE_NAMES_H
#define SG_CORE_NAMES_H

#include "core/graph/graph.h"

/* What a text such as "find.mask.level" starts with: one node, or an included graph. */
typedef struct SgTarget {
    int first, end; /* the node, or the graph's nodes */
    bool is_graph;
    int length;       /* of its full name, with which the name of `first` starts */
    const char *rest; /* the text after it and a dot, or NULL */
} SgTarget;

/* Where a node of this name is, or would be put. */
int sg_graph_position_of(const SgGraph *graph, const char *name);

/* Takes a full name. */
SgStatus sg_graph_find_node(const SgGraph *graph, const char *name, int *node, SgError *error);

/* In these three, `scope` says whose names the text uses: "" for the graph's own, or "find." for
 * those of an included file. */

/* Takes a name that is known to be there. */
SgTarget sg_graph_target_named(const SgGraph *graph, const char *scope, const char *name);
/* Takes "node" or "node.port", and gives a node. */
SgStatus sg_graph_find_output(const SgGraph *graph, const char *scope, const char *text,
                              SgTarget *target, SgError *error);
/* Takes "node.key", and gives the key as `rest`. For a graph, that is "device", "every", "tap" or
 * an input. */
SgStatus sg_graph_find_key(const SgGraph *graph, const char *scope, const char *text,
                           SgTarget *target, SgError *error);

/* Whether a key is "in" or "in.port". `input` gets the port, or NULL. */
static inline bool sg_key_is_input(const char *key, const char **input)
{
    *input = strncmp(key, "in.", 3) ? NULL : key + 3;
    return *input || !strcmp(key, "in");
}

#endif
