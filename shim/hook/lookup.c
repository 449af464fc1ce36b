#include "shim/hook/lookup.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/memory.h"
#include "shim/entry/stack.h"
#include "shim/hook/libc.h"
#include "shim/hook/module.h"
#include "shim/hook/unknown.h"
#include "shim/intercept.h"

void *_Atomic lookup_cache[FUNCTION_COUNT];

/* The libraries that programs call. Behind them are the drivers, which have the same names. */
static const struct {
    const char *soname;
    const char *prefix; /* of any version, or of a copy that a package has renamed */
    enum api api;
} front_libraries[] = {
    {"libGL.so.1", "libGL.so", API_GL},         {"libOpenGL.so.0", "libOpenGL", API_GL},
    {"libGLESv2.so.2", "libGLESv2.so", API_GL}, {"libGLESv1_CM.so.1", "libGLESv1_CM.so", API_GL},
    {"libEGL.so.1", "libEGL.so", API_EGL},      {"libGL.so.1", "libGL.so", API_GLX},
    {"libGLX.so.0", "libGLX.so", API_GLX},      {"libOpenCL.so.1", "libOpenCL", API_CL},
};

bool lookup_is_front_library(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (size_t i = 0; i < LENGTH_OF(front_libraries); i++) {
        if (strncmp(name, front_libraries[i].prefix, strlen(front_libraries[i].prefix)) == 0)
            return true;
    }
    return false;
}

static bool lies_in_front_library(const void *address)
{
    struct module module;
    return module_find(address, &module) && lookup_is_front_library(module.path);
}

static bool is_ours(const void *address)
{
    struct module ours;
    struct module module;
    return module_find(address, &module) && module_find(wrappers, &ours) &&
           module.bias == ours.bias;
}

/* Opens a library and never closes it, since the program may close it while we still hold its
 * functions. */
static void *pin(const char *path, int flags)
{
    return dlopen(path, RTLD_LAZY | flags);
}

static void *find_in_library(const char *path, int flags, const char *name)
{
    void *library = pin(path, flags);
    void *address = library ? libc_dlsym()(library, name) : NULL;
    return is_ours(address) ? NULL : address;
}

/* Returns the address that the function has from now on. */
static void *remember(enum function_id id, void *address)
{
    void *earlier = NULL;
    if (!atomic_compare_exchange_strong(&lookup_cache[id], &earlier, address))
        return earlier;
    struct module module;
    if (module_find(address, &module) && *module.path)
        pin(module.path, RTLD_NOLOAD);
    return address;
}

static void *find_in_front_libraries(const struct function *function, int flags)
{
    void *address = NULL;
    for (size_t i = 0; i < LENGTH_OF(front_libraries) && !address; i++) {
        if (front_libraries[i].api == function->api)
            address = find_in_library(front_libraries[i].soname, flags, function->name);
    }
    return address;
}

/* A program's own copy of a library, under another name, is known only by its other functions. */
static void *find_beside_known(const struct function *function)
{
    struct module module;
    for (size_t id = 0; id < FUNCTION_COUNT; id++) {
        if (functions[id].api == function->api && lookup_cache[id] &&
            module_find(lookup_cache[id], &module) && lookup_is_front_library(module.path))
            return find_in_library(module.path, RTLD_NOLOAD, function->name);
    }
    return NULL;
}

static void *find_by_proc_address(const struct function *function)
{
    static const enum function_id getters[] = {FN_eglGetProcAddress, FN_glXGetProcAddressARB};
    for (size_t i = 0; i < LENGTH_OF(getters) && function->api != API_CL; i++) {
        void *getter = lookup_cache[getters[i]];
        if (!getter)
            getter = find_in_front_libraries(&functions[getters[i]], RTLD_NOLOAD);
        void *address = getter ? ((void *(*)(const char *))getter)(function->name) : NULL;
        if (address && !is_ours(address))
            return address;
    }
    return NULL;
}

/* What the caller's own dependencies would have given it. */
static void *find_for_caller(const char *name, const void *caller)
{
    struct module module;
    if (!module_find(caller, &module) || !*module.path)
        return NULL;
    void *library = dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD);
    void *address = library ? libc_dlsym()(library, name) : NULL;
    if (library)
        dlclose(library);
    return is_ours(address) ? NULL : address;
}

void *lookup_resolve(enum function_id id, const void *caller)
{
    const struct function *function = &functions[id];
    void *address = libc_dlsym()(RTLD_NEXT, function->name);
    if (!address)
        address = find_for_caller(function->name, caller);
    if (!address)
        address = find_beside_known(function);
    if (!address)
        address = find_in_front_libraries(function, RTLD_NOLOAD);
    if (!address)
        address = find_by_proc_address(function);
    if (!address)
        address = find_in_front_libraries(function, 0);
    address = address ? remember(id, address) : NULL;
    dlerror();
    return address;
}

bool lookup_is_exported(const struct function *function)
{
    return function && wrappers[function->id] && !(function->flags & FUNCTION_EXPANDED);
}

void *lookup_wrap(const struct function *function, void *address)
{
    /* Each OpenCL platform has its own extension functions, and a wrapper stands for only one. */
    bool differs = remember(function->id, address) != address;
    if (differs && function->api == API_CL && !lies_in_front_library(address))
        return unknown_stub(function->name, address);
    return wrappers[function->id];
}

void *lookup_substitute(const char *name, void *address)
{
    if (!address || !name || is_ours(address))
        return address;
    const struct function *function = function_find(name);
    return lookup_is_exported(function) ? lookup_wrap(function, address)
                                        : unknown_stub(name, address);
}

static bool is_front_handle(void *handle)
{
    struct link_map *library;
    return handle != RTLD_DEFAULT && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 &&
           lookup_is_front_library(library->l_name);
}

void *lookup_filter_dlsym(void *handle, const char *name, void *address, const void *caller)
{
    if (is_ours(address)) {
        void *local = handle == RTLD_DEFAULT ? find_for_caller(name, caller) : NULL;
        return local || libc_dlsym()(RTLD_NEXT, name) ? address : NULL;
    }
    if (stack_is_inside_call() || lies_in_front_library(caller))
        return address;
    if (!lies_in_front_library(address) && !is_front_handle(handle))
        return address;
    return lookup_substitute(name, address);
}
