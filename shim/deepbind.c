#include "shim/deepbind.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "proto/array.h"
#include "shim/dirty_pages.h"
#include "shim/libc.h"
#include "shim/lookup.h"
#include "shim/threads.h"
#include "shim/trampoline.h"

struct loaded {
    char *path;
    struct range read_only; /* the pages that the loader protects once it has relocated them */
};

struct census {
    ARRAY(struct loaded) modules; /* oldest first */
    uint64_t loads;
};

/* How many modules had ever been loaded when this thread asked for deep binding, or 0. */
static _Thread_local uint64_t loads_before;

static int count_loads(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

void *dlopen_handler(unsigned index, void **args, const void *caller)
{
    (void)index, (void)caller;
    static void *_Atomic next;
    if (!next)
        next = libc_dlsym()(RTLD_NEXT, "dlopen");
    if ((word_from_pointer(args[1]) & RTLD_DEEPBIND) && !loads_before && this_thread.depth == 0)
        dl_iterate_phdr(count_loads, &loads_before);
    return next;
}

struct visit {
    struct census *census;
    const struct dl_phdr_info *info;
};

static void add_module(void *argument)
{
    const struct visit *visit = argument;
    const struct dl_phdr_info *info = visit->info;
    struct loaded module = {.path = memory_printf("%s", info->dlpi_name)};
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        uint64_t start = info->dlpi_addr + at->p_vaddr;
        uint64_t mask = ~(page_size() - 1);
        if (at->p_type == PT_GNU_RELRO)
            module.read_only = (struct range){start & mask, (start + at->p_memsz) & mask};
    }
    visit->census->loads = info->dlpi_adds;
    ARRAY_PUSH(&visit->census->modules, module);
}

static int list_module(struct dl_phdr_info *info, size_t size, void *census)
{
    (void)size;
    return !memory_guard_call(add_module, &(struct visit){census, info});
}

/* NULL to leave the import as it is. */
static void *replacement(void *handle, const char *name)
{
    if (strcmp(name, "dlsym") == 0)
        return (void *)dlsym;
    if (strcmp(name, "dlvsym") == 0)
        return (void *)dlvsym;
    void *real = function_find(name) ? libc_dlsym()(handle, name) : NULL;
    void *ours = real ? lookup_filter_dlsym(handle, name, real, NULL) : NULL;
    return ours == real ? NULL : ours;
}

static void store(const struct loaded *module, uint64_t slot, void *address)
{
    bool is_protected = range_covers(module->read_only, range_at(slot, sizeof address));
    void *page = word_to_pointer(slot & ~(page_size() - 1));
    if (is_protected && mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0)
        return;
    *(void *_Atomic *)word_to_pointer(slot) = address;
    if (is_protected)
        mprotect(page, page_size(), PROT_READ);
}

static void redirect_table(const struct loaded *module, void *handle, const struct link_map *map,
                           ElfW(Sxword) table_tag, ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *table = libc_dynamic_entry(map, table_tag);
    const ElfW(Sym) *symbols = libc_dynamic_entry(map, DT_SYMTAB);
    const char *names = libc_dynamic_entry(map, DT_STRTAB);
    size_t count = word_from_pointer(libc_dynamic_entry(map, size_tag)) / sizeof *table;
    for (size_t i = 0; table && i < count; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            symbol->st_shndx != SHN_UNDEF)
            continue;
        void *address = replacement(handle, names + symbol->st_name);
        if (address)
            store(module, map->l_addr + table[i].r_offset, address);
    }
}

static void redirect(const struct loaded *module)
{
    struct link_map *map;
    if (!strchr(module->path, '/') || lookup_is_front_library(module->path))
        return;
    void *handle = dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0) {
        redirect_table(module, handle, map, DT_JMPREL, DT_PLTRELSZ);
        redirect_table(module, handle, map, DT_RELA, DT_RELASZ);
    }
    dlclose(handle);
}

void deepbind_redirect(void)
{
    uint64_t before = loads_before;
    if (!before)
        return;
    loads_before = 0;
    int program_errno = errno;
    struct census census = {0};
    bool is_whole = dl_iterate_phdr(list_module, &census) == 0;
    for (size_t i = 0; i < census.modules.count; i++) {
        if (is_whole && census.modules.count - i <= census.loads - before)
            redirect(&census.modules.items[i]);
        free(census.modules.items[i].path);
    }
    ARRAY_FREE(&census.modules);
    errno = program_errno;
}
