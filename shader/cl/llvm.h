/* Follows pointers through the text of an LLVM module whose values are numbered, not named. It
 * relies on little of the syntax, so that it serves for any version, with typed pointers or not. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "shader/facts.h"

struct llvm_function {
    const char *name;
    const char *header; /* the line of its `define` */
    struct llvm_body *body;
};

struct llvm_module {
    ARRAY(struct llvm_function) functions; /* those that it defines */
    ARRAY(const char *) metadata;          /* what follows "!N = " at N, or NULL */
    struct arena arena;
};

/* Adds the functions of `text`, and cuts it into lines, which must outlive them. */
void llvm_module_read(struct llvm_module *module, char *text);
void llvm_module_drop_last(struct llvm_module *module); /* of its functions */
void llvm_module_release(struct llvm_module *module);

/* Sets what the function does with a parameter, of which `resource` has the kind and qualifiers. */
void llvm_follow_parameter(struct llvm_module *module, const struct llvm_function *function,
                           size_t parameter, Pb__Resource *resource);

/* Whether OpenCL C fixes every bit of what the function computes. */
bool llvm_is_exact(const struct llvm_module *module, const struct llvm_function *function);
