/* The C library's own dlsym, which ours hides. It can be asked for before any constructor has run,
 * and finding it takes no lock and no memory. */
#pragma once

#include <link.h>

typedef void *(*dlsym_function)(void *handle, const char *name);
typedef void *(*dlvsym_function)(void *handle, const char *name, const char *version);

dlsym_function libc_dlsym(void);

/* The value of a tag in a loaded module's dynamic section, or NULL. */
const void *libc_dynamic_entry(const ElfW(Dyn) * entries, ElfW(Sxword) tag);
