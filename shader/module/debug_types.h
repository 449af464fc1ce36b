/* The types of the source, from a module's OpenCL.DebugInfo.100 instructions. */
#pragma once

#include "generated/analysis.pb-c.h"
#include "shader/module/module.h"

/* NULL unless the instruction describes a function. */
const char *debug_function_name(const struct module *module, const struct instruction *at);

/* The type of a parameter, or of what it points to, without typedefs and qualifiers. NULL unless
 * it is described and made of numbers alone. The caller frees it as a message. */
Pb__DataType *debug_parameter_type(const struct module *module, const struct instruction *function,
                                   size_t index);
