/* The program and the libraries that are loaded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/range.h"

/* Its pointers last while the module stays loaded. */
struct module {
    const char *path; /* as the loader has it: empty for the program */
    uintptr_t bias;
    struct range addresses;  /* from its first segment to its last */
    const uint8_t *build_id; /* may be NULL */
    size_t build_id_size;
    uint64_t identity;           /* a hash of the path and the build id */
    const uint8_t *unwind_index; /* its .eh_frame_hdr, or NULL */
};

struct dl_phdr_info;

bool module_holds(const struct dl_phdr_info *info, const void *address);

/* False for an address outside any module. Safe under the recorder's lock. */
bool module_find(const void *address, struct module *module);

/* Whether some library's file name starts with `name`. */
bool module_is_loaded(const char *name);
