#include "shim/hook/module.h"

#include <link.h>
#include <string.h>

#include "base/hash.h"
#include "proto/word.h"

struct search {
    uintptr_t address;
    struct module *module;
};

static size_t aligned(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(const ElfW(Phdr) * segment, struct module *module)
{
    const uint8_t *notes = word_to_pointer(module->bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t contents = aligned(at + sizeof *note + note->n_namesz, alignment);
        at = aligned(contents + note->n_descsz, alignment);
        if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof "GNU" && memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            module->build_id = notes + contents;
            module->build_id_size = note->n_descsz;
        }
    }
}

/* ELF lists the loaded segments in order of address. */
static struct range loaded_range(const struct dl_phdr_info *info)
{
    struct range range = {0};
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        if (at->p_type != PT_LOAD)
            continue;
        if (range.end == 0)
            range.start = info->dlpi_addr + at->p_vaddr;
        range.end = info->dlpi_addr + at->p_vaddr + at->p_memsz;
    }
    return range;
}

bool module_holds(const struct dl_phdr_info *info, const void *address)
{
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        if (at->p_type == PT_LOAD &&
            (uintptr_t)address - info->dlpi_addr - at->p_vaddr < at->p_memsz)
            return true;
    }
    return false;
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (!module_holds(info, word_to_pointer(search->address)))
        return 0;
    *search->module = (struct module){.path = info->dlpi_name, .bias = info->dlpi_addr};
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        if (at->p_type == PT_NOTE)
            find_build_id(at, search->module);
        else if (at->p_type == PT_GNU_EH_FRAME)
            search->module->unwind_index = word_to_pointer(info->dlpi_addr + at->p_vaddr);
    }
    struct module *module = search->module;
    module->addresses = loaded_range(info);
    module->identity = hash_bytes(module->path, strlen(module->path), 0).low;
    if (module->build_id)
        module->identity ^= hash_bytes(module->build_id, module->build_id_size, 0).low;
    return 1;
}

bool module_find(const void *address, struct module *module)
{
    return dl_iterate_phdr(visit, &(struct search){(uintptr_t)address, module}) != 0;
}

static int has_name(struct dl_phdr_info *info, size_t size, void *name)
{
    (void)size;
    return strncmp(basename(info->dlpi_name), name, strlen(name)) == 0;
}

bool module_is_loaded(const char *name)
{
    return dl_iterate_phdr(has_name, (void *)name) != 0;
}
