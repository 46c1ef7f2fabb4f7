/* The node types that a graph can name: the built-in ones, the program's, and its plugins'. */
#ifndef SG_CORE_TYPES_H
#define SG_CORE_TYPES_H

#include "core/base/base.h"

enum {
    SG_MAX_PARAMS = 64
};

typedef struct SgTypeEntry {
    const SgNodeType *type;
    int list_end; /* the entry after the last that was added together with it */
} SgTypeEntry;

typedef struct SgTypes {
    SgTypeEntry *entries;
    int count;
    /* One for each name, and then NULL. The latest of a name hides the others, so that a new
     * built-in type never displaces a user's. */
    const SgNodeType **visible;
} SgTypes;

/* A node's ports: those of its type, or those that it made when it was opened. */
typedef struct SgPorts {
    const SgPort *inputs, *outputs;
    int n_inputs, n_outputs;
} SgPorts;

static inline bool sg_is_source(const SgNodeType *type)
{
    return type->n_inputs == 0;
}

static inline bool sg_is_sink(const SgNodeType *type)
{
    return type->n_outputs == 0;
}

static inline SgPorts sg_type_ports(const SgNodeType *type)
{
    return (SgPorts){ type->inputs, type->outputs, type->n_inputs, type->n_outputs };
}

enum {
    SG_STREAM_PORT = 1 /* among a source's outputs; see SgStream */
};

static inline bool sg_has_stream(SgPorts ports)
{
    return !ports.n_inputs && ports.n_outputs > SG_STREAM_PORT &&
           ports.outputs[SG_STREAM_PORT].formats == SG_FORMAT_BIT(SG_FORMAT_STREAM);
}

/* The input with SG_PORT_CONDITION, or -1. */
static inline int sg_condition_port(SgPorts ports)
{
    int port = ports.n_inputs - 1;
    while (port >= 0 && !(ports.inputs[port].flags & SG_PORT_CONDITION))
        port--;
    return port;
}

/* `list` ends with NULL, and may be NULL. */
SgStatus sg_types_add(SgTypes *types, const SgNodeType *const *list, SgError *error);
void sg_types_release(SgTypes *types);

/* Gives NULL for "graph", which stands for the nodes of another file. */
SgStatus sg_types_find(const SgTypes *types, const char *name, const SgNodeType **type,
                       SgError *error);

/* The type that `speaker` means when it names one in a fusion: the one that its author could know,
 * and not a later one that hides it. NULL if there is none. */
const SgNodeType *sg_types_meant_by(const SgTypes *types, const SgNodeType *speaker,
                                    const char *name);

/* What is wrong with these ports, or NULL. */
const char *sg_ports_find_flaw(SgPorts ports);

#endif
