#include <streamgraph/graph.h>

#include "nodes/each_type.h" /* made from the list in nodes/meson.build */

#define DECLARE(type) extern const SgNodeType type;
#define ADDRESS(type) &(type),

EACH_NODE_TYPE(DECLARE)

const SgNodeType *const *sg_types_builtin(void)
{
    static const SgNodeType *const types[] = { EACH_NODE_TYPE(ADDRESS) NULL };
    return types;
}
