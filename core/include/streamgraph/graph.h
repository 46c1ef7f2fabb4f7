/* A graph: the checked description that a YAML file holds.
 *
 * Any number of threads and runs may share a graph, but a call that changes it needs it to itself.
 */
#ifndef STREAMGRAPH_GRAPH_H
#define STREAMGRAPH_GRAPH_H

#include <streamgraph/node.h>

typedef struct SgGraph SgGraph;

/* The library's version, such as "1.0.0". */
SG_API const char *sg_version(void);

/* The built-in node types. The list ends with NULL. */
SG_API const SgNodeType *const *sg_types_builtin(void);

/* `types` adds the program's own node types, and ends with NULL; it may be NULL. The types must
 * outlive the graph and its runs. */
SG_API SgStatus sg_graph_load_file(SgGraph **graph, const char *path,
                                   const SgNodeType *const *types, SgError *error);
SG_API SgStatus sg_graph_load_string(SgGraph **graph, const char *yaml,
                                     const SgNodeType *const *types, SgError *error);

/* Writes the path of a graph that comes with the library, such as "binarize" or "binarize.yaml", to
 * `path`, which has room for `size` bytes. With a NULL name, it is the folder of those graphs. */
SG_API SgStatus sg_graph_find_installed(const char *name, char *path, size_t size, SgError *error);

/* Accepts a NULL graph, and clears the pointer. Runs made from the graph go on. */
SG_API void sg_graph_destroy(SgGraph **graph);

/* Changes the graph for runs made afterwards. A node of an included graph is "graph.node".
 *
 *   node.param, node.device, node.every,
 *   sink.enabled                            as in a file
 *   node.in, node.in.port                   rewires an input to the value, or unwires it with ""
 *   node.tap, node.port.tap                 adds a sink that reads that output. The key is its name
 *                                           and the value its path; "auto" picks one. */
SG_API SgStatus sg_graph_set(SgGraph *graph, const char *key, const char *value, SgError *error);

/* Treats the graph as if it were included: each sink that it has so far stays off until it is given
 * a path, and nodes that nothing needs do not run. */
SG_API SgStatus sg_graph_mute_sinks(SgGraph *graph, SgError *error);

/* The node types that a graph can name, with those of its plugins. The list ends with NULL. */
SG_API const SgNodeType *const *sg_graph_types(const SgGraph *graph);

/* A run has only the nodes that run, so no others can be bound. */
typedef enum SgActivity {
    SG_ACTIVITY_RUNS,
    SG_ACTIVITY_IDLE,     /* a sink that is off, or a node that nothing needs */
    SG_ACTIVITY_REPLACED, /* a source of an included graph, with a wire in its place */
} SgActivity;

typedef struct SgNodeInfo {
    size_t size; /* not read */
    const char *name;
    const SgNodeType *type;
    const void *params;     /* the type's struct, with the graph's values */
    uint64_t input_formats; /* those that its first input may receive */
    bool writes_stdout;     /* it is a sink whose SG_PARAM_OUTPUT is "-" */
    SgActivity activity;
    /* What its first input is wired to, or NULLs. A NULL port is that node's first. */
    const char *input_node, *input_port;
    const char *unbound_param; /* the name of one that keeps a sink from being bound, or NULL */
    int every;
} SgNodeInfo;

/* Describes the nodes in the order of their names. Returns false past the last. */
SG_API bool sg_graph_describe_node(const SgGraph *graph, int index, SgNodeInfo *info);

#endif
