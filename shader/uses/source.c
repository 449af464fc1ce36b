/* Apart from the passes, so that those can be linked without a compiler. */
#include "shader/compile/compile.h"
#include "shader/uses/uses.h"

Pb__SourceFacts *source_facts(const Pb__Source *source)
{
    Pb__Compiled *compiled = source_compile(source, DEBUG_TYPES);
    struct module *module = module_create(compiled->spirv.data, compiled->spirv.len);
    pb__compiled__free_unpacked(compiled, NULL);
    Pb__SourceFacts *facts = module_facts(module, source);
    module_destroy(module);
    return facts;
}
