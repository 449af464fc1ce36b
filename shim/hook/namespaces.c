#include "shim/hook/namespaces.h"

#include <dlfcn.h>
#include <errno.h>

#include "shim/hook/libc.h"
#include "shim/hook/lookup.h"
#include "shim/hook/trampoline.h"
#include "shim/session/session.h"

/* The loader's list for debuggers, from version 2 on. Headers before glibc 2.35 lack it. */
struct namespace_list {
    struct r_debug modules;
    const struct namespace_list *next;
};

bool namespace_is_foreign(void *handle)
{
    Lmid_t id;
    return handle != RTLD_DEFAULT && dlinfo(handle, RTLD_DI_LMID, &id) == 0 && id != LM_ID_BASE;
}

static const struct namespace_list *other_namespaces(void)
{
    /* The symbol may be the program's copy, which is never updated. */
    const struct namespace_list *own = libc_dynamic_entry(_r_debug.r_map->l_ld, DT_DEBUG);
    return own && own->modules.r_version >= 2 ? own->next : NULL;
}

/* A callback of dl_iterate_phdr(), for the sake of the lock that it holds. */
static int has_front_library(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    for (const struct namespace_list *list = other_namespaces(); list; list = list->next) {
        for (const struct link_map *at = list->modules.r_map; at; at = at->l_next) {
            if (lookup_is_front_library(at->l_name))
                return 1;
        }
    }
    return -1;
}

static void mark_gap(void *unused)
{
    (void)unused;
    if (session_is_active())
        recorder_gap("dlmopen", "loaded a private copy of OpenGL or OpenCL, whose calls reach the "
                                "driver but not the trace; open the module with dlopen");
}

void namespaces_report(void)
{
    if (!other_namespaces() || stack_is_inside_call() ||
        dl_iterate_phdr(has_front_library, NULL) < 0)
        return;
    int program_errno = errno;
    stack_run(mark_gap, NULL);
    errno = program_errno;
}

void *dlclose_handler(unsigned index, void **args, const void *caller)
{
    (void)index, (void)args, (void)caller;
    static struct libc_function hidden = {.name = "dlclose"};
    namespaces_report();
    return libc_next(&hidden);
}
