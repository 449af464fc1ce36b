#include "shader/module/debug_types.h"

#include <spirv/unified1/OpenCLDebugInfo100.h>

enum { FIRST_ARGUMENT = 2, MAX_ALIASES = 64 };

static uint32_t argument(const struct instruction *at, size_t index)
{
    return instruction_operand(at, FIRST_ARGUMENT + index);
}

static uint32_t number_of(const struct module *module, const struct instruction *at)
{
    bool is_debug = at->op == SpvOpExtInst &&
                    strcmp(module_instruction_set(module, at), "OpenCL.DebugInfo.100") == 0;
    return is_debug ? instruction_operand(at, 1) : OpenCLDebugInfo100DebugInfoNone;
}

static struct debug_type number_type(const struct module *module, const struct instruction *at)
{
    static const char *const names[][4] = {
        [OpenCLDebugInfo100Float] = {NULL, "half", "float", "double"},
        [OpenCLDebugInfo100Signed] = {"char", "short", "int", "long"},
        [OpenCLDebugInfo100SignedChar] = {"char"},
        [OpenCLDebugInfo100Unsigned] = {"uchar", "ushort", "uint", "ulong"},
        [OpenCLDebugInfo100UnsignedChar] = {"uchar"},
    };
    uint64_t bits = 0;
    module_constant(module, argument(at, 1), &bits);
    uint32_t encoding = argument(at, 2);
    for (size_t i = 0; encoding < LENGTH_OF(names) && i < LENGTH_OF(*names); i++) {
        if (bits == 8U << i && names[encoding][i])
            return (struct debug_type){DEBUG_NUMBER, .name = names[encoding][i]};
    }
    return (struct debug_type){0};
}

struct debug_type debug_type_of(const struct module *module, uint32_t id)
{
    for (int i = 0; i < MAX_ALIASES; i++) {
        const struct instruction *at = module_definition(module, id);
        switch (number_of(module, at)) {
        case OpenCLDebugInfo100DebugTypedef:
            id = argument(at, 1);
            break;
        case OpenCLDebugInfo100DebugTypeQualifier:
            id = argument(at, 0);
            break;
        case OpenCLDebugInfo100DebugTypeBasic:
            return number_type(module, at);
        case OpenCLDebugInfo100DebugTypePointer:
            return (struct debug_type){DEBUG_POINTER, .element = argument(at, 0)};
        case OpenCLDebugInfo100DebugTypeVector:
            return (struct debug_type){DEBUG_VECTOR, .element = argument(at, 0), argument(at, 1)};
        default:
            return (struct debug_type){0};
        }
    }
    return (struct debug_type){0};
}

const char *debug_function_name(const struct module *module, const struct instruction *at)
{
    if (number_of(module, at) != OpenCLDebugInfo100DebugFunction)
        return NULL;
    return instruction_string(module_definition(module, argument(at, 0)), 0);
}

uint32_t debug_parameter_type(const struct module *module, const struct instruction *function,
                              size_t index)
{
    enum { FIRST_PARAMETER = 2 }; /* after the flags and the result's type */
    const struct instruction *type = module_definition(module, argument(function, 1));
    bool is_described = number_of(module, type) == OpenCLDebugInfo100DebugTypeFunction;
    return is_described ? argument(type, FIRST_PARAMETER + index) : 0;
}
