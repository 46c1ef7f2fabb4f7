#include "nodes/support/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <streamgraph/graph.h>

#include "nodes/support/nodes.h"

SgModule sg_module_video = { "video", "nodes/video", "GStreamer", "gstreamer1.0-streamgraph", 0 };
SgModule sg_module_infer = { "infer", "nodes/network/onnx", "ONNX Runtime", "libstreamgraph1", 0 };

/* Looks beside this library: where modules are installed, and then where the build leaves them. */
static bool locate(const SgModule *module, char path[PATH_MAX])
{
    const char *const folders[] = { "streamgraph", module->build_folder };
    Dl_info library;
    const char *slash = dladdr(&sg_module_video, &library) ? strrchr(library.dli_fname, '/') : NULL;
    for (int i = 0; slash && i < SG_COUNT(folders); i++) {
        snprintf(path, PATH_MAX, "%.*s/%s/%s.so", (int)(slash - library.dli_fname),
                 library.dli_fname, folders[i], module->name);
        if (!access(path, F_OK))
            return true;
    }
    return false;
}

/* Gives the module's types, or NULL after setting `error`. */
static const SgNodeType *const *load(SgModule *module, SgError *error)
{
    char path[PATH_MAX];
    /* The library would hand work to threads that a forked process does not have. */
    if (module->loaded_by && module->loaded_by != getpid()) {
        sg_error_set(error, SG_ERROR_USAGE,
                     "%s was in use before this process was forked, and does not survive that; "
                     "start workers with spawn",
                     module->library);
        return NULL;
    }
    if (!locate(module, path)) {
        sg_error_set(error, SG_ERROR_FILE,
                     "%s needs streamgraph's %s module, which is not installed; install %s",
                     module->name, module->library, module->package);
        return NULL;
    }
    /* It is never closed, because libraries such as GLib cannot be unloaded. */
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        sg_error_set(error, SG_ERROR_FILE, "%s needs %s: %s", module->name, module->library,
                     dlerror());
        return NULL;
    }
    module->loaded_by = getpid();
    const char *version = dlsym(handle, "sg_module_version");
    const SgNodeType *const *types = dlsym(handle, "sg_plugin_types");
    if (types && version && !strcmp(version, sg_version()))
        return types;
    sg_error_set(error, SG_ERROR_FILE, "%s is not from this streamgraph, %s; reinstall %s", path,
                 sg_version(), module->package);
    return NULL;
}

SgStatus sg_module_load(SgModule *module, SgError *error)
{
    return load(module, error) ? SG_OK : error->status;
}

static void store_param(void *field, const SgParam *param, const SgInnerParam *values)
{
    while (values->name && strcmp(values->name, param->name) != 0)
        values++;
    if (param->type == SG_PARAM_STRING)
        *(const char **)field = values->string ? values->string : "";
    else if (param->type == SG_PARAM_FLOAT)
        *(double *)field = values->number;
    else if (param->type == SG_PARAM_BOOL)
        *(bool *)field = values->number != 0;
    else if (param->type == SG_PARAM_INT || param->type == SG_PARAM_CHOICE)
        *(int *)field = (int)values->number;
}

static SgStatus open_node(SgInnerNode *inner, SgNode *outer, const SgNodeType *type,
                          const SgInnerParam *params, SgError *error)
{
    inner->params = calloc(1, type->params_size);
    inner->node = (SgNode){ .name = type->name,
                            .params = inner->params,
                            .state = calloc(1, type->state_size),
                            .ordered = type->flags & SG_NODE_ORDERED,
                            .read_on = outer->read_on,
                            .cuda_context = outer->cuda_context,
                            .outer = outer };
    if (!inner->params || !inner->node.state)
        return sg_no_memory(error);
    for (const SgParam *param = type->params; param < type->params + type->n_params; param++)
        store_param((char *)inner->params + param->offset, param, params);
    inner->type = type;
    return type->open ? type->open(&inner->node, error) : SG_OK;
}

const SgNodeType *sg_module_type(SgModule *module, const char *name, SgError *error)
{
    const SgNodeType *const *types = load(module, error);
    if (!types)
        return NULL;
    while (*types && strcmp((*types)->name, name) != 0)
        types++;
    if (!*types)
        sg_error_set(error, SG_ERROR_FILE, "the %s module has no %s; reinstall %s", module->name,
                     name, module->package);
    return *types;
}

SgStatus sg_inner_open(SgInnerNode *inner, SgNode *outer, SgModule *module, const char *name,
                       const SgInnerParam *params, SgError *error)
{
    const SgNodeType *type = sg_module_type(module, name, error);
    if (!type)
        return error->status;
    const SgStatus status = open_node(inner, outer, type, params, error);
    if (status)
        sg_inner_close(inner, NULL);
    return status;
}

SgStatus sg_inner_run(const SgInnerNode *inner, const SgJob *outer)
{
    SgJob job = *outer;
    job.params = inner->params;
    job.state = inner->node.state;
    return inner->type->run_cpu(&job);
}

SgStatus sg_inner_close(SgInnerNode *inner, SgError *error)
{
    const SgStatus status =
        inner->type && inner->type->close ? inner->type->close(&inner->node, error) : SG_OK;
    free(inner->params);
    free(inner->node.state);
    *inner = (SgInnerNode){ 0 };
    return status;
}
