/* The keys of a node, whether a file gives them or sg_graph_set(). */
#ifndef SG_CORE_SETTINGS_H
#define SG_CORE_SETTINGS_H

#include "core/graph/names.h"

/* Gives a node of this type its default params, and no wires. The name has to last. */
SgStatus sg_graph_init_node(SgGraphNode *node, const char *name, const SgNodeType *type,
                            SgMark mark, SgError *error);

/* Fails also if setting the param could have no effect. */
SgStatus sg_graph_find_param(const SgGraphNode *node, const char *name, const SgParam **param,
                             SgError *error);

/* Whether the target's `rest` is "device", "every" or "enabled", and not a param. */
bool sg_key_is_general(const SgGraph *graph, SgTarget target);
/* Whether it is "tap" or "port.tap". */
bool sg_key_is_tap(const SgGraph *graph, SgTarget target);

/* Sets the target's `rest`, unless that is an input, from text that need not last. inputs.h
 * explains the `level`. */
SgStatus sg_graph_assign(SgGraph *graph, SgTarget target, const char *text, int level,
                         SgError *error);

/* Makes these nodes run only on demand; see SgGraphNode. */
void sg_graph_mute(SgGraph *graph, int first, int end);

bool sg_node_writes_stdout(const SgGraphNode *node);
/* The name of a param with SG_PARAM_UNBOUND that is not 0, or NULL. */
const char *sg_node_find_unbound_param(const SgGraphNode *node);

#endif
