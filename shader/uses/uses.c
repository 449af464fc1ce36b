#include "shader/uses/uses.h"

#include "shader/uses/flow.h"

Pb__SourceFacts *module_facts(const struct module *module, const Pb__Source *source)
{
    if (!module || !module->instructions.count ||
        module->instructions.items[module->instructions.count - 1].op != SpvOpFunctionEnd)
        return NULL;
    Pb__SourceFacts *facts =
        module->is_kernel ? kernels_describe(module, source) : shader_describe(module, source);
    if (facts)
        facts->compiled = true;
    return facts;
}
