/* dlsym and dlvsym. Every name that is not an API's goes on to the next definition by a jump. */
#include <dlfcn.h>
#include <errno.h>

#include "shim/hook/imports.h"
#include "shim/hook/libc.h"
#include "shim/hook/lookup.h"
#include "shim/hook/namespaces.h"
#include "shim/hook/trampoline.h"

static struct libc_function lookups[] = {{.name = "dlsym"}, {.name = "dlvsym"}};

static void *identity(void *value)
{
    return value;
}

void *dlsym_handler(unsigned is_versioned, void **args, const void *caller)
{
    void *handle = args[0];
    const char *name = args[1];
    void *next = libc_next(&lookups[is_versioned]);
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT) {
        imports_correct_opened();
        namespaces_report();
    }
    if (handle == RTLD_NEXT || !name || !function_name_has_api_prefix(name) ||
        (handle == RTLD_DEFAULT && !function_find(name)) || namespace_is_foreign(handle))
        return next;
    void *found = is_versioned ? ((dlvsym_function)next)(handle, name, args[2])
                               : ((dlsym_function)next)(handle, name);
    if (!found && handle == RTLD_DEFAULT)
        return next;
    int program_errno = errno;
    args[0] = found ? lookup_filter_dlsym(handle, name, found, caller) : NULL;
    errno = program_errno;
    return (void *)identity;
}
