/* An adapter is a node that another's type puts in front of its first input. See SgNodeType. */
#ifndef SG_CORE_ADAPTERS_H
#define SG_CORE_ADAPTERS_H

#include "core/graph/graph.h"

/* For a selection, which has to be sorted afterwards. */
SgStatus sg_graph_add_adapters(SgGraph *graph, SgError *error);

/* Has a sink read what its adapter reads, if it has one. */
void sg_graph_bypass_adapter(SgGraph *graph, int sink);

#endif
