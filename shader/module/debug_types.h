/* The types of the source, from a module's OpenCL.DebugInfo.100 instructions. */
#pragma once

#include "shader/module/module.h"

enum debug_kind { DEBUG_OTHER, DEBUG_NUMBER, DEBUG_POINTER, DEBUG_VECTOR };

struct debug_type {
    enum debug_kind kind;
    const char *name; /* of a number, as in OpenCL C: "uint" */
    uint32_t element; /* of a pointer or a vector */
    uint64_t length;  /* of a vector */
};

/* Looks through typedefs and qualifiers. Takes any id. */
struct debug_type debug_type_of(const struct module *module, uint32_t id);

/* NULL unless the instruction describes a function. */
const char *debug_function_name(const struct module *module, const struct instruction *at);

/* Zero if it is not described. */
uint32_t debug_parameter_type(const struct module *module, const struct instruction *function,
                              size_t index);
