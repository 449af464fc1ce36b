/* The C library's own dlsym and dlvsym, which ours hide. They can be asked for before any
 * constructor has run, and finding them takes no lock and no memory. */
#pragma once

typedef void *(*dlsym_function)(void *handle, const char *name);
typedef void *(*dlvsym_function)(void *handle, const char *name, const char *version);

dlsym_function libc_dlsym(void);
dlvsym_function libc_dlvsym(void);
