/* Computes with the constants that conditions are made of. */
#include <math.h>

#include "shader/uses/flow.h"

unsigned type_width(const struct module *module, uint32_t type)
{
    const struct instruction *definition = module_definition(module, type);
    uint32_t bits = instruction_operand(definition, 0);
    if (definition->op == SpvOpTypeInt || definition->op == SpvOpTypeFloat)
        return bits <= 64 ? bits : 0;
    return definition->op == SpvOpTypePointer ? 64 : definition->op == SpvOpTypeBool;
}

bool is_computation(SpvOp op)
{
    return (op >= SpvOpVectorExtractDynamic && op <= SpvOpCopyObject) ||
           (op >= SpvOpConvertFToU && op <= SpvOpSMod) ||
           (op >= SpvOpLogicalEqual && op <= SpvOpNot) ||
           (op >= SpvOpPtrEqual && op <= SpvOpPtrDiff);
}

static int64_t sign_extended(uint64_t bits, unsigned width)
{
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* NaN also for a subnormal number, which a device may take for zero. */
static double real_of(uint64_t bits, unsigned width)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    if (width == 32 && isnormal(narrow.value))
        return narrow.value;
    return width == 64 && isnormal(wide.value) ? wide.value : bits ? NAN : 0;
}

static struct abstract_value compare_reals(SpvOp op, double a, double b)
{
    if (isnan(a) || isnan(b))
        return unknown_value();
    /* Each has an ordered form and then an unordered form. */
    bool outcomes[] = {a == b, a != b, (a < b), (a > b), a <= b, a >= b};
    return known_value(outcomes[(op - SpvOpFOrdEqual) / 2]);
}

/* `width` is that of the first operand. The caller cuts the result to its own. */
static struct abstract_value compute(SpvOp op, uint64_t a, uint64_t b, unsigned width)
{
    int64_t signed_a = sign_extended(a, width);
    int64_t signed_b = sign_extended(b, width);
    bool is_divisible = signed_a >= 0 && signed_b > 0; /* then the signed forms agree */
    switch (op) {
    case SpvOpCopyObject:
    case SpvOpUConvert:
    case SpvOpBitcast:
        return known_value(a);
    case SpvOpSConvert:
        return known_value((uint64_t)signed_a);
    case SpvOpConvertSToF ... SpvOpConvertUToF:
    case SpvOpFConvert:
    case SpvOpConvertPtrToU:
    case SpvOpPtrCastToGeneric ... SpvOpGenericCastToPtr:
        return a ? unknown_value() : known_value(0);
    case SpvOpIAdd:
        return known_value(a + b);
    case SpvOpISub:
        return known_value(a - b);
    case SpvOpIMul:
        return known_value(a * b);
    case SpvOpUDiv ... SpvOpSDiv:
        return is_divisible ? known_value(a / b) : unknown_value();
    case SpvOpUMod ... SpvOpSMod:
        return is_divisible ? known_value(a % b) : unknown_value();
    case SpvOpShiftRightLogical:
        return b < width ? known_value(a >> b) : unknown_value();
    case SpvOpShiftRightArithmetic:
        return b < width ? known_value((uint64_t)(signed_a >> b)) : unknown_value();
    case SpvOpShiftLeftLogical:
        return b < width ? known_value(a << b) : unknown_value();
    case SpvOpLogicalOr:
    case SpvOpBitwiseOr:
        return known_value(a | b);
    case SpvOpLogicalAnd:
    case SpvOpBitwiseAnd:
        return known_value(a & b);
    case SpvOpBitwiseXor:
        return known_value(a ^ b);
    case SpvOpLogicalNot:
    case SpvOpNot:
        return known_value(~a);
    case SpvOpLogicalEqual:
    case SpvOpIEqual:
    case SpvOpPtrEqual:
        return known_value(a == b);
    case SpvOpLogicalNotEqual:
    case SpvOpINotEqual:
    case SpvOpPtrNotEqual:
        return known_value(a != b);
    case SpvOpUGreaterThan ... SpvOpSLessThanEqual: {
        bool outcomes[] = {(a > b), (signed_a > signed_b), a >= b, signed_a >= signed_b,
                           (a < b), (signed_a < signed_b), a <= b, signed_a <= signed_b};
        return known_value(outcomes[op - SpvOpUGreaterThan]);
    }
    case SpvOpFOrdEqual ... SpvOpFUnordGreaterThanEqual:
        return compare_reals(op, real_of(a, width), real_of(b, width));
    default:
        return unknown_value();
    }
}

static bool is_junction(SpvOp op)
{
    return op == SpvOpLogicalOr || op == SpvOpLogicalAnd || op == SpvOpBitwiseAnd;
}

/* Whether the operand gives the result, whatever the other is. */
static bool decides(SpvOp op, struct abstract_value operand)
{
    return is_junction(op) && operand.is_known && operand.bits == (op == SpvOpLogicalOr);
}

struct abstract_value fold(const struct flow *flow, const struct instruction *computation)
{
    const struct module *module = flow->module;
    SpvOp op = computation->op;
    struct abstract_value a = flow_operand(flow, computation, 0)->value;
    struct abstract_value b =
        computation->count > 1 ? flow_operand(flow, computation, 1)->value : a;
    unsigned width = type_width(module, computation->type);
    struct abstract_value result = unknown_value();
    if (width && (decides(op, a) || decides(op, b))) {
        result = known_value(op == SpvOpLogicalOr);
    } else if (width && a.is_known && b.is_known) {
        unsigned from =
            type_width(module, module_type_of(module, instruction_operand(computation, 0))->result);
        bool is_saturated = module->is_kernel && op <= SpvOpSConvert &&
                            module_decoration(module, computation->result, NO_MEMBER,
                                              SpvDecorationSaturatedConversion, NULL);
        result = from && !is_saturated ? compute(op, a.bits, b.bits, from) : result;
        result.bits &= UINT64_MAX >> (64 - width);
    }
    if (is_junction(op) || ((a.is_known || a.switches) && (b.is_known || b.switches)))
        result.switches = a.switches | b.switches;
    struct operand_range range = value_operands(module, computation);
    for (uint32_t i = range.first; width != 1 && i < range.end; i++) {
        result.targets |= flow_operand(flow, computation, i)->value.targets;
        result.is_mixed |= flow_operand(flow, computation, i)->value.is_mixed;
    }
    return result;
}
