/* The wires of a graph: making them, checking them, and the order that they imply. */
#ifndef SG_CORE_WIRES_H
#define SG_CORE_WIRES_H

#include "core/graph/names.h"

/* Points a wire at "node" or "node.port". See names.h for `scope`. */
SgStatus sg_graph_make_wire(SgGraph *graph, const char *scope, const char *from, SgWire *wire,
                            SgError *error);

/* Wires an input, or the first if `input` is NULL. An empty `from` takes the wire away. The inputs
 * of an included graph are its sources. */
SgStatus sg_graph_connect(SgGraph *graph, SgTarget target, const char *input, const char *scope,
                          const char *from, SgMark mark, SgError *error);

/* Stands for the `when` of a node that has no port for it. */
extern const SgPort sg_when_port;

/* Sets each wire's `is_when`. */
void sg_graph_mark_whens(SgGraph *graph);

/* Fills in the graph's `order`. */
SgStatus sg_graph_sort(SgGraph *graph, SgError *error);

/* Checks the wires of a sorted graph, as far as the types tell their ports. */
SgStatus sg_graph_check_wires(const SgGraph *graph, SgError *error);

/* Gives a node's wires by port and checks them, now that `ports` has those of every node. The wire
 * of a port with SG_PORT_CONDITION is at SG_WHEN as well. */
SgStatus sg_graph_resolve_wires(const SgGraph *graph, int node, const SgPorts *ports,
                                SgWire wires[SG_MAX_WIRES], SgError *error);

typedef struct SgWireEnd {
    const char *node;
    const SgPort *port;
} SgWireEnd;

/* Fails, with advice, unless the input takes one of `formats`. */
SgStatus sg_graph_check_wire(const SgGraph *graph, SgWireEnd from, SgWireEnd to, uint64_t formats,
                             SgMark mark, SgError *error);

#endif
