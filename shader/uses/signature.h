/* How a kernel's arguments are declared. SPIR-V's own types have neither signs nor qualifiers, so
 * these come from what llvm-spirv keeps beside them. */
#pragma once

#include "shader/facts.h"
#include "shader/module/module.h"

struct signatures {
    const struct module *module;
    struct map by_name; /* llvm-spirv's lists, and the functions' debug types */
};

struct signatures signatures_find(const struct module *module);
void signatures_release(struct signatures *signatures);

/* Adds an argument for each parameter of `function`, with all but its uses. */
void signatures_declare(const struct signatures *signatures, const struct instruction *function,
                        Pb__Kernel *kernel);
