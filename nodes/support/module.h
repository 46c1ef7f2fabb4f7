/* Modules keep heavy libraries out of this one. A module is a plugin that is built and installed
 * with the library, and loaded only when a graph needs it. Besides sg_plugin_types, it exports
 * `const char sg_module_version[]`, which has to equal sg_version().
 *
 * A built-in node uses one of a module's types as an inner node, and calls it in the run's place.
 * The sg_node_ functions take an inner node for its outer one. It may not call sg_job_split(). */
#ifndef SG_SUPPORT_MODULE_H
#define SG_SUPPORT_MODULE_H

#include <sys/types.h>

#include <streamgraph/node.h>

typedef struct SgModule {
    const char *name;         /* of its file, without ".so" */
    const char *build_folder; /* where the build leaves that file */
    const char *library;      /* what it brings, for messages */
    const char *package;      /* the Debian package that holds it */
    _Atomic pid_t loaded_by;  /* or 0 */
} SgModule;

extern SgModule sg_module_video, sg_module_infer;

/* Loads the module and finds one of its types, for a built-in node that passes each call on to it.
 * Returns NULL after setting `error`. */
const SgNodeType *sg_module_type(SgModule *module, const char *name, SgError *error);

/* Only needed to tell a missing module from a node that fails to open. */
SgStatus sg_module_load(SgModule *module, SgError *error);

/* A value for an inner node's param, in the member that suits the param's type. A list of them ends
 * with one that has no name. */
typedef struct SgInnerParam {
    const char *name;
    const char *string; /* has to last until the node is closed */
    double number;      /* also for an int or a bool */
} SgInnerParam;

/* All zeros while it is closed. */
typedef struct SgInnerNode {
    const SgNodeType *type;
    SgNode node;
    void *params;
} SgInnerNode;

/* Loads the module and opens a node of its type `name`, in the place of `outer`. Params that are
 * not in `params` are 0 or
 * "". After a failure the node is closed. */
SgStatus sg_inner_open(SgInnerNode *inner, SgNode *outer, SgModule *module, const char *name,
                       const SgInnerParam *params, SgError *error);

/* Calls run_cpu with the outer node's inputs and outputs. */
SgStatus sg_inner_run(const SgInnerNode *inner, const SgJob *outer);

/* Accepts a closed node. `error` may be NULL. */
SgStatus sg_inner_close(SgInnerNode *inner, SgError *error);

#endif
