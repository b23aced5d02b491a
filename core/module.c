/* The one loader of modules. They lie beside the library, and are never searched for elsewhere. */
#include "core/context.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool find_module(const char *name, char path[PATH_MAX]) {
    Dl_info library;
    if (strchr(name, '/') || !dladdr(&ph_cpu_backend, &library))
        return false;
    const char *slash = strrchr(library.dli_fname, '/');
    if (!slash)
        return false;
    const int length = snprintf(path, PATH_MAX, "%.*s/parhelion_%s.so",
                                (int)(slash - library.dli_fname), library.dli_fname, name);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

bool parhelion_module_exists(const char *name) {
    char path[PATH_MAX];
    return find_module(name, path);
}

parhelion_status parhelion_module_open(parhelion_context *context, const char *name,
                                       const void **table) {
    char path[PATH_MAX];
    if (!find_module(name, path))
        return PH_FAIL(&context->error, PARHELION_ERROR_DEVICE,
                       "this build has no %s module: install that library and build again", name);
    /* Modules start threads and register exit handlers, so they are never unloaded. */
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *table = module ? dlsym(module, "parhelion_module") : NULL;
    if (!*table)
        return PH_FAIL(&context->error, PARHELION_ERROR_DEVICE, "cannot load the %s module: %s",
                       name, dlerror());
    (void)dlclose(module);
    return PARHELION_OK;
}

parhelion_status ph_open_own_module(parhelion_context *context, const char *name,
                                    const void **table) {
    PH_TRY(parhelion_module_open(context, name, table));
    const char *version = *(const char *const *)*table;
    if (strcmp(version, PH_VERSION) != 0)
        return PH_FAIL(&context->error, PARHELION_ERROR_DEVICE,
                       "the %s module is of version %s, but the library is of version %s", name,
                       version, PH_VERSION);
    return PARHELION_OK;
}
