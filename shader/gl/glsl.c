#include "shader/gl/glsl.h"

#include "shader/compile/compile.h"
#include "shader/spirv/uses.h"

Pb__SourceFacts *glsl_facts(const Pb__Source *source)
{
    Pb__Compiled *compiled = source_compile(source);
    ProtobufCBinaryData spirv = compiled->spirv;
    Pb__SourceFacts *facts =
        spirv.len ? spirv_facts((const uint32_t *)spirv.data, spirv.len / sizeof(uint32_t), source)
                  : NULL;
    pb__compiled__free_unpacked(compiled, NULL);
    return facts;
}
