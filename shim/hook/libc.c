#include "shim/hook/libc.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/word.h"

/* The strcmp of a sanitizer that is starting up would come back here. */
static bool is_same(const char *left, const char *right)
{
    for (; *left && *left == *right; left++)
        right++;
    return *left == *right;
}

const void *libc_dynamic_entry(const ElfW(Dyn) * entries, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return word_to_pointer(entry->d_un.d_ptr);
    }
    return NULL;
}

static bool is_c_library(const struct link_map *library)
{
    const char *name = library->l_name;
    for (const char *at = name; *at; at++)
        name = *at == '/' ? at + 1 : name;
    return is_same(name, "libc.so.6") || is_same(name, "libdl.so.2");
}

/* Looks in the library's GNU hash table. */
static void *find_in(const struct link_map *library, const char *name)
{
    const uint32_t *table = libc_dynamic_entry(library->l_ld, DT_GNU_HASH);
    const ElfW(Sym) *symbols = libc_dynamic_entry(library->l_ld, DT_SYMTAB);
    const char *names = libc_dynamic_entry(library->l_ld, DT_STRTAB);
    if (!table || !symbols || !names)
        return NULL;
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *chain = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t index = buckets[hash % bucket_count]; index >= first_hashed; index++) {
        if (is_same(names + symbols[index].st_name, name))
            return word_to_pointer(library->l_addr + symbols[index].st_value);
        if (chain[index - first_hashed] & 1)
            break;
    }
    return NULL;
}

dlsym_function libc_dlsym(void)
{
    static void *_Atomic cache;
    for (const struct link_map *at = _r_debug.r_map; at && !cache; at = at->l_next) {
        void *found = is_c_library(at) ? find_in(at, "dlsym") : NULL;
        if (found)
            cache = found;
    }
    return (dlsym_function)cache;
}

void *libc_next(struct libc_function *function)
{
    if (!function->address)
        function->address = libc_dlsym()(RTLD_NEXT, function->name);
    return function->address;
}

void libc_find_all(struct libc_function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        libc_next(&functions[i]);
}
