/* Modules keep heavy libraries out of this one. A module is built and installed with the library,
 * and loaded only when a graph needs it. It exports one const table of functions. Those get the
 * run's own SgNode, and so can do all that a node can. */
#ifndef SG_SUPPORT_MODULE_H
#define SG_SUPPORT_MODULE_H

#include <sys/types.h>

#include <streamgraph/node.h>

typedef struct SgModule {
    const char *name;        /* of its file, without ".so" */
    const char *library;     /* what it brings, for messages */
    const char *package;     /* the Debian package that holds it */
    _Atomic pid_t loaded_by; /* or 0 */
    bool has_no_threads;     /* so it survives a fork */
} SgModule;

typedef struct SgModuleExport {
    const char *version; /* has to equal sg_version() */
    const void *table;
} SgModuleExport;

/* Stands once in each module. */
#define SG_MODULE(table)                   \
    SG_API const SgModuleExport sg_module; \
    const SgModuleExport sg_module = { SG_VERSION, &(table) }

/* Gives the module's table, or NULL after setting `error`. */
const void *sg_module_load(SgModule *module, SgError *error);

/* The load() of a node type whose module's table is an SgNodeType, with all from `state_size` on.
 */
SgStatus sg_module_load_type(SgModule *module, SgNodeType *type, SgError *error);

#endif
