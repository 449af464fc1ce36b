/* What one pass over a SPIR-V module shows about a kernel's use of memory. It needs no compiler,
 * so the recorder can ask. */
#pragma once

#include "shader/module/module.h"

struct kernel_traits {
    const char *name; /* the module's */
    /* Each of its global pointers is an argument, or lies in a structure that is one. */
    bool keeps_to_arguments;
    uint64_t read_only_arguments; /* a bit for each of the first 64 */
};

typedef ARRAY(struct kernel_traits) kernel_traits_array;

/* Of each entry point. The caller frees the array. */
kernel_traits_array module_kernel_traits(const struct module *module);
