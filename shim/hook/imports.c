#include "shim/hook/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/array.h"
#include "shim/entry/stack.h"
#include "shim/hook/libc.h"
#include "shim/hook/lookup.h"
#include "shim/hook/module.h"
#include "shim/hook/trampoline.h"
#include "shim/intercept.h"
#include "shim/memory/dirty_pages.h"
#include "shim/session/sites.h"

enum import_kind {
    IMPORT_DEEP, /* it should be bound to our function; the others are, perhaps wrongly */
    IMPORT_VARIABLE,
    IMPORT_WEAK,
    IMPORT_DEFINED, /* by the driver that imports it */
};

struct import {
    const char *module;
    const char *name;
    uint64_t slot;
    bool is_protected; /* the loader made its page read-only */
    enum import_kind kind;
};

struct search {
    uint64_t loads_before; /* only later modules count */
    const void *only;      /* or only the module with this address, unless it is NULL */
    bool is_deep;
    bool is_driver;     /* or another library that a call loads */
    uint64_t remaining; /* modules, from the one that is being visited */
    const struct dl_phdr_info *module;
    ARRAY(struct import) found;
    struct arena arena;
};

/* What this thread has asked of dlopen since the last correction. */
static _Thread_local uint64_t loads_before;
static _Thread_local bool wants_deep;

static int count_loads(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

void *dlopen_handler(unsigned index, void **args, const void *caller)
{
    (void)index, (void)caller;
    static struct libc_function hidden = {.name = "dlopen"};
    void *next = libc_next(&hidden);
    uint64_t flags = word_from_pointer(args[1]);
    if (stack_is_inside_call() || (flags & RTLD_NOLOAD))
        return next;
    sites_may_be_stale = true;
    wants_deep |= (flags & RTLD_DEEPBIND) != 0;
    if (!loads_before)
        dl_iterate_phdr(count_loads, &loads_before);
    return next;
}

/* Finding the imports, under the loader's lock */

static struct range segment(const struct dl_phdr_info *module, ElfW(Word) type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == type)
            return range_at(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr,
                            module->dlpi_phdr[i].p_memsz);
    }
    return (struct range){0};
}

static uint64_t dynamic_value(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entries = word_to_pointer(segment(module, PT_DYNAMIC).start);
    return entries ? word_from_pointer(libc_dynamic_entry(entries, tag)) : 0;
}

/* The loader relocates these only in a dynamic section that it can write. */
static const void *dynamic_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    uint64_t address = dynamic_value(module, tag);
    return word_to_pointer(address && address < module->dlpi_addr ? module->dlpi_addr + address
                                                                  : address);
}

static void *our_function(const char *name)
{
    static const struct {
        const char *name;
        void *address;
    } ours[] = {{"dlsym", dlsym},
                {"dlvsym", dlvsym},
                {"dlopen", dlopen},
                {"sigaction", sigaction},
                {"signal", signal}};
    for (size_t i = 0; i < LENGTH_OF(ours); i++) {
        if (strcmp(name, ours[i].name) == 0)
            return ours[i].address;
    }
    return NULL;
}

static void add_import(struct search *search, const char *name, uint64_t slot,
                       enum import_kind kind)
{
    const char *path = search->module->dlpi_name;
    struct range relro = segment(search->module, PT_GNU_RELRO);
    ARRAY_PUSH(&search->found,
               (struct import){
                   .module = arena_copy(&search->arena, path, strlen(path)),
                   .name = arena_copy(&search->arena, name, strlen(name)),
                   .slot = slot,
                   .is_protected = slot >= relro.start && slot < pages_within(relro).end,
                   .kind = kind,
               });
}

static const struct function *wrapped_function(const char *name)
{
    const struct function *function =
        function_name_has_api_prefix(name) ? function_find(name) : NULL;
    return lookup_is_exported(function) ? function : NULL;
}

static void consider_for_driver(struct search *search, const ElfW(Sym) * symbol, const char *name,
                                uint64_t slot)
{
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    const struct function *function = wrapped_function(name);
    if (function && function->api == API_CL)
        add_import(search, name, slot, IMPORT_DEFINED);
}

static void consider(struct search *search, const ElfW(Sym) * symbol, const char *name,
                     uint64_t slot)
{
    bool is_variable = ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
    bool is_undefined = symbol->st_shndx == SHN_UNDEF;
    bool is_weak = is_undefined && ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
    bool is_deep = search->is_deep && is_undefined && !is_variable;
    if (!is_variable && !is_weak && !is_deep)
        return;
    const struct function *function = wrapped_function(name);
    void *ours = function ? wrappers[function->id] : is_deep ? our_function(name) : NULL;
    bool is_interposed = ours && *(void **)word_to_pointer(slot) == ours;
    if (ours && !is_interposed && is_deep)
        add_import(search, name, slot, IMPORT_DEEP);
    else if (is_interposed && function && (is_variable || is_weak))
        add_import(search, name, slot, is_variable ? IMPORT_VARIABLE : IMPORT_WEAK);
}

static void search_table(struct search *search, ElfW(Sxword) tag, uint64_t first, uint64_t size)
{
    const ElfW(Rela) *table = dynamic_table(search->module, tag);
    const ElfW(Sym) *symbols = dynamic_table(search->module, DT_SYMTAB);
    const char *names = dynamic_table(search->module, DT_STRTAB);
    for (uint64_t i = first; table && i < size / sizeof *table; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
            (type == R_X86_64_64 && !table[i].r_addend))
            (search->is_driver ? consider_for_driver
                               : consider)(search, symbol, names + symbol->st_name,
                                           search->module->dlpi_addr + table[i].r_offset);
    }
}

static void search_module(void *argument)
{
    struct search *search = argument;
    const struct dl_phdr_info *module = search->module;
    /* Code with relocations of its own is not writable any more. */
    if (lookup_is_front_library(module->dlpi_name) ||
        (dynamic_value(module, DT_FLAGS) & DF_TEXTREL))
        return;
    search_table(search, DT_RELA, dynamic_value(module, DT_RELACOUNT),
                 dynamic_value(module, DT_RELASZ));
    if (search->is_deep || search->is_driver)
        search_table(search, DT_JMPREL, 0, dynamic_value(module, DT_PLTRELSZ));
}

static int count_module(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(uint64_t *)count;
    return 0;
}

/* Modules come oldest first. */
static int visit_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (search->only) {
        search->module = info;
        if (!module_holds(info, search->only))
            return 0;
        memory_recovery_call(search_module, search);
        return 1;
    }
    if (!search->module)
        dl_iterate_phdr(count_module, &search->remaining);
    search->module = info;
    return search->remaining-- <= info->dlpi_adds - search->loads_before &&
           !memory_recovery_call(search_module, search);
}

/* Correcting the imports */

static void write_slot(const struct import *import, void *address)
{
    void *page = word_to_pointer(import->slot & ~(page_size() - 1));
    if (import->is_protected && mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0)
        return;
    *(void *volatile *)word_to_pointer(import->slot) = address;
    if (import->is_protected)
        mprotect(page, page_size(), PROT_READ);
}

static void restore_native(const struct import *import, void *handle)
{
    void *native = libc_dlsym()(RTLD_NEXT, import->name);
    /* Our function stands for the loader's, and a deep binding has neither. */
    if (native && import->kind == IMPORT_DEFINED)
        return;
    if (!native && *import->module)
        native = libc_dlsym()(handle, import->name);
    if (import->kind == IMPORT_WEAK ? native == NULL : native != NULL)
        write_slot(import, native);
}

static void interpose(const struct import *import, void *handle)
{
    void *real = libc_dlsym()(handle, import->name);
    void *ours = our_function(import->name);
    if (!ours && real)
        ours = lookup_filter_dlsym(handle, import->name, real, NULL);
    if (ours && ours != real)
        write_slot(import, ours);
}

static void correct(struct search search)
{
    int program_errno = errno;
    dl_iterate_phdr(visit_module, &search);
    ARRAY_FOREACH (import, &search.found) {
        /* This also waits for a module that another thread is still loading. */
        void *handle = dlopen(*import->module ? import->module : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle)
            continue;
        (import->kind == IMPORT_DEEP ? interpose : restore_native)(import, handle);
        dlclose(handle);
    }
    if (search.found.count)
        dlerror();
    ARRAY_FREE(&search.found);
    arena_release(&search.arena);
    errno = program_errno;
}

/* A sanitizer in our own build is not ready for the modules that start before it. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
static bool can_run;
#else
static bool can_run = true;
#endif

/* glibc's start-up code in each module calls this function of gprof's, if anything defines it, once
 * the module is relocated and before its constructors. A profiled program's own comes before ours.
 */
EXPORT void before_constructors(void) __asm__("__gmon_start__");

__attribute__((no_sanitize("address", "thread", "undefined"))) void before_constructors(void)
{
    if (can_run)
        correct((struct search){.only = __builtin_return_address(0),
                                .is_deep = wants_deep,
                                .is_driver = stack_is_inside_call()});
}

void imports_correct_all(void)
{
    can_run = true;
    correct((struct search){0});
}

void imports_correct_opened(void)
{
    uint64_t before = loads_before;
    bool is_deep = wants_deep;
    loads_before = 0;
    wants_deep = false;
    if (before)
        correct((struct search){.loads_before = before, .is_deep = is_deep});
}
