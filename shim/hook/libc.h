/* The C library's own dlsym, which ours hides. It can be asked for before any constructor has run,
 * and finding it takes no lock and no memory. */
#pragma once

#include <link.h>
#include <stddef.h>

typedef void *(*dlsym_function)(void *handle, const char *name);
typedef void *(*dlvsym_function)(void *handle, const char *name, const char *version);

dlsym_function libc_dlsym(void);

/* A function that one of our exports hides. */
struct libc_function {
    const char *name;
    void *_Atomic address;
};

#define LIBC_FUNCTION(function) {.name = #function},

/* Its next definition, which may be another preloaded library's. Async-signal-safe once found. */
void *libc_next(struct libc_function *function);
void libc_find_all(struct libc_function *functions, size_t count);

/* The value of a tag in a loaded module's dynamic section, or NULL. */
const void *libc_dynamic_entry(const ElfW(Dyn) * entries, ElfW(Sxword) tag);
