/* Which instructions leave a driver a choice of results. */
#include <spirv/unified1/OpenCL.std.h>

#include "shader/uses/flow.h"

static bool has_reals(const struct module *module, uint32_t id)
{
    const struct instruction *type = module_type_of(module, id);
    if (type->op == SpvOpTypeMatrix)
        type = module_definition(module, instruction_operand(type, 0));
    if (type->op == SpvOpTypeVector)
        type = module_definition(module, instruction_operand(type, 0));
    return type->op == SpvOpTypeFloat;
}

static bool is_exact_builtin(uint32_t number)
{
    switch (number) {
    case OpenCLstd_Ceil ... OpenCLstd_Copysign:
    case OpenCLstd_Fabs:
    case OpenCLstd_Floor ... OpenCLstd_Fmin:
    case OpenCLstd_Rint:
    case OpenCLstd_Round:
    case OpenCLstd_Trunc:
    case OpenCLstd_FClamp:
    case OpenCLstd_FMax_common ... OpenCLstd_FMin_common:
    case OpenCLstd_Vloadn ... OpenCLstd_Select:
        return true;
    default:
        return false;
    }
}

/* OpenCL C rounds a lone sum, product or conversion correctly, and clang turns those that may be
 * fused into `mad`. GLSL lets a driver choose how even a sum rounds, and fuse it with a product. */
bool is_inexact(const struct flow *flow, const struct instruction *at)
{
    const struct module *module = flow->module;
    switch (at->op) {
    case SpvOpConvertSToF ... SpvOpFConvert:
    case SpvOpIAdd ... SpvOpFMul:
    case SpvOpVectorTimesScalar:
        return (!module->is_kernel || flow->has_relaxed_math) && has_reals(module, at->result);
    case SpvOpImageSampleImplicitLod ... SpvOpImageSampleProjDrefExplicitLod:
        return has_reals(module, at->result) ||
               (module->is_kernel && has_reals(module, instruction_operand(at, 1)));
    case SpvOpImageRead:
        return module->is_kernel && has_reals(module, at->result);
    case SpvOpImageWrite:
        return module->is_kernel && has_reals(module, instruction_operand(at, 2));
    case SpvOpExtInst:
        if (module->is_kernel && !flow->has_relaxed_math &&
            is_exact_builtin(instruction_operand(at, 1)))
            return false;
        return has_reals(module, at->result);
    case SpvOpFDiv ... SpvOpFMod:
    case SpvOpMatrixTimesScalar ... SpvOpDot:
    case SpvOpDPdx ... SpvOpFwidthCoarse:
    case SpvOpAtomicFAddEXT:
    case SpvOpGroupFAdd:
    case SpvOpGroupNonUniformFAdd:
    case SpvOpGroupNonUniformFMul:
    case SpvOpAsmCallINTEL:
        return has_reals(module, at->result);
    default:
        return false;
    }
}
