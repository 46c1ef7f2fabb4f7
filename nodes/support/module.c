#include "nodes/support/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <streamgraph/graph.h>

static bool locate(const SgModule *module, char path[PATH_MAX])
{
    Dl_info library;
    const char *slash = dladdr(module, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (slash)
        snprintf(path, PATH_MAX, "%.*s/streamgraph/%s.so", (int)(slash - library.dli_fname),
                 library.dli_fname, module->name);
    return slash && !access(path, F_OK);
}

const void *sg_module_load(SgModule *module, SgError *error)
{
    char path[PATH_MAX];
    /* The library would hand work to threads that a forked process does not have. */
    if (!module->has_no_threads && module->loaded_by && module->loaded_by != getpid()) {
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
    const SgModuleExport *exported = dlsym(handle, "sg_module");
    if (exported && !strcmp(exported->version, sg_version()))
        return exported->table;
    sg_error_set(error, SG_ERROR_FILE, "%s is not from this streamgraph, %s; reinstall %s", path,
                 sg_version(), module->package);
    return NULL;
}

SgStatus sg_module_load_type(SgModule *module, SgNodeType *type, SgError *error)
{
    const char *loaded = sg_module_load(module, error);
    const size_t first = offsetof(SgNodeType, state_size);
    if (!loaded)
        return error->status;
    memcpy((char *)type + first, loaded + first, sizeof(*type) - first);
    return SG_OK;
}
