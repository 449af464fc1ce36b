#include "shader/uses/uses.h"

#include "shader/uses/flow.h"

/* The marks of literals_mark_others() follow the last function. */
static bool ends_with_function(const struct module *module)
{
    size_t end = module->instructions.count;
    while (end && module->instructions.items[end - 1].op == SpvOpDecorate)
        end--;
    return end && module->instructions.items[end - 1].op == SpvOpFunctionEnd;
}

Pb__SourceFacts *module_facts(const struct module *module, const Pb__Source *source)
{
    if (!module || !ends_with_function(module))
        return NULL;
    Pb__SourceFacts *facts =
        module->is_kernel ? kernels_describe(module, source) : shader_describe(module, source);
    if (facts)
        facts->compiled = true;
    return facts;
}
