/* Apart from the passes, so that those can be linked without a compiler. */
#include "shader/compile/compile.h"
#include "shader/uses/uses.h"

/* Under macros that the driver may define otherwise, any use may be compiled out. */
static void allow_for_unknown_macros(Pb__SourceFacts *facts)
{
    for (size_t i = 0; i < facts->n_resources; i++) {
        Pb__Resource *resource = facts->resources[i];
        resource->always = 0;
        for (size_t j = 0; j < resource->n_elements; j++)
            resource->elements[j]->always = 0;
    }
}

Pb__SourceFacts *source_facts(const Pb__Source *source)
{
    Pb__Compiled *compiled = source_compile(source, DEBUG_TYPES);
    struct module *module = module_create(compiled->spirv.data, compiled->spirv.len);
    Pb__SourceFacts *facts = module_facts(module, source);
    module_destroy(module);
    if (facts && compiled->n_unknown_macros)
        allow_for_unknown_macros(facts);
    if (facts || !*compiled->error) {
        pb__compiled__free_unpacked(compiled, NULL);
    } else {
        facts = facts_create();
        facts->failure = compiled;
    }
    return facts;
}
