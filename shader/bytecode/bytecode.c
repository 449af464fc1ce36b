#include "shader/bytecode/bytecode.h"

#include "shader/bytecode/lower/lowering.h"
#include "shader/bytecode/passes/passes.h"

static void find_group_uses(struct bytecode *bytecode)
{
    ARRAY_FOREACH (operation, &bytecode->operations) {
        SpvBuiltIn builtin = operation->code == OP_BUILTIN ? operation->number : SpvBuiltInWorkDim;
        bytecode->uses_subgroups |=
            operation->flags & OP_SUBGROUP || builtin_shows_subgroups(builtin);
        bytecode->uses_groups |= builtin_shows_groups(builtin) || operation->code == OP_COLLECTIVE;
    }
}

/* SPIR-V that was compiled with fast math says so at each operation. */
static bool has_fast_operations(const struct module *module)
{
    enum { ALLOWS_CONTRACTION = 0x10000 };
    ARRAY_FOREACH (decoration, &module->instructions) {
        if (decoration->op == SpvOpDecorate &&
            instruction_operand(decoration, 1) == SpvDecorationFPFastMathMode &&
            instruction_operand(decoration, 2) & ~ALLOWS_CONTRACTION)
            return true;
    }
    return false;
}

/* Only the types that the entry point uses are laid out. */
static bool has_float_type(const struct data_types *types)
{
    MAP_FOREACH (entry, &types->known) {
        if (((const struct data_type *)entry->value)->op == SpvOpTypeFloat)
            return true;
    }
    return false;
}

struct bytecode *bytecode_create(const struct module *module,
                                 const struct bytecode_options *options, char **error)
{
    struct bytecode *bytecode = memory_zeroed(sizeof *bytecode);
    bytecode->module = bytecode->types.module = module;
    bytecode->has_fast_math =
        options->fast_math || (module->is_kernel && has_fast_operations(module));
    bytecode->has_finite_math = options->finite_math;
    struct registers registers = {0};
    *error = lower_module(bytecode, &registers, options);
    if (!*error) {
        order_blocks(bytecode);
        simplify(bytecode, &registers);
        if (!options->shows_values && replace_retry_loops(bytecode, &registers)) {
            order_blocks(bytecode);
            simplify(bytecode, &registers);
        }
        find_memory_uses(bytecode, &registers);
        find_group_uses(bytecode);
        bytecode->has_floats = has_float_type(&bytecode->types);
        find_regroupings(bytecode, &registers);
        allocate_registers(bytecode, &registers);
        bound_folded_constants(bytecode);
        *error = place_variables(bytecode);
    }
    registers_free(&registers);
    if (!*error)
        return bytecode;
    bytecode_destroy(bytecode);
    return NULL;
}

void bytecode_destroy(struct bytecode *bytecode)
{
    if (!bytecode)
        return;
    ARRAY_FREE(&bytecode->operations);
    ARRAY_FREE(&bytecode->blocks);
    ARRAY_FREE(&bytecode->variables);
    ARRAY_FREE(&bytecode->lines);
    ARRAY_FREE(&bytecode->constants);
    ARRAY_FREE(&bytecode->type_puns);
    data_types_free(&bytecode->types);
    arena_release(&bytecode->arena);
    free(bytecode);
}
