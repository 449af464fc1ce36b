/* Finds where a driver's compiler may round otherwise than the code says. */
#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/bytecode/passes/passes.h"

enum { FOLDING_ULPS = 4, APPROXIMATED_ULPS = 8192 };

static bool may_regroup(const struct operation *operation)
{
    return (operation->code == OP_FLOAT_ADD || operation->code == OP_FLOAT_SUBTRACT) &&
           operation->variant != REGROUP_FORBIDDEN;
}

/* `sums` has, for each register, the sum that last gave it its value, or NULL. */
static void follow_sums(struct operation *operation, const struct registers *registers,
                        struct operation **sums)
{
    const uint32_t *operands = operation->operands;
    bool scales = operation->code == OP_FLOAT_MULTIPLY || operation->code == OP_FLOAT_DIVIDE;
    bool copies = operation->code == OP_MOVE || operation->code == OP_FLOAT_NEGATE ||
                  operation->code == OP_FLOAT_RELAX;
    for (int i = 0; i < 2; i++) {
        struct operation *inner = sums[operands[i]];
        uint64_t factor;
        if (inner && may_regroup(operation))
            operation->variant = MAX(operation->variant, REGROUP_OPERANDS);
        if (inner && (may_regroup(operation) ||
                      (scales && registers_known(registers, operands[1 - i], &factor))))
            inner->variant = REGROUP_RESULT;
    }
    struct operation *sum = may_regroup(operation) ? operation : copies ? sums[operands[0]] : NULL;
    if (!operation->result)
        return;
    sums[operation->result] = sum;
    /* An accumulator is its own operand in its loop's next round. */
    if (sum && (sum->operands[0] == operation->result || sum->operands[1] == operation->result))
        sum->variant = MAX(sum->variant, REGROUP_OPERANDS);
}

void find_regroupings(struct bytecode *bytecode, const struct registers *registers)
{
    if (!bytecode_has_loose_math(bytecode))
        return;
    struct operation **sums = memory_zeroed(registers->all.count * sizeof(struct operation *));
    ARRAY_FOREACH (operation, &bytecode->operations)
        follow_sums(operation, registers, sums);
    free((void *)sums);
}

void bound_folded_constants(struct bytecode *bytecode)
{
    const struct module *module = bytecode->module;
    struct map sizes = {0};
    uint32_t is_approximated = false;
    ARRAY_FOREACH (constant, &module->instructions) {
        uint64_t bits;
        if (constant->op == SpvOpConstant &&
            module_decoration(module, constant->result, NO_MEMBER, DECORATION_FOLDED,
                              &is_approximated) &&
            module_constant(module, constant->result, &bits))
            map_put(&sizes, bits, (void *)(constant->count * sizeof(uint32_t)));
    }
    ARRAY_FOREACH (constant, &bytecode->constants) {
        unsigned size = (uintptr_t)map_get(&sizes, constant->value);
        if (size)
            constant->bound = (is_approximated ? APPROXIMATED_ULPS : FOLDING_ULPS) * FLT_EPSILON *
                              fabs(float_decode(constant->value, size));
    }
    map_free(&sizes, NULL);
}
