#include "shader/bytecode/passes/formulas.h"

#include "base/hash.h"
#include "shader/bytecode/passes/passes.h"

void formulas_free(struct formulas *formulas)
{
    map_free(&formulas->by_register, NULL);
    map_free(&formulas->by_hash, NULL);
    arena_release(&formulas->arena);
}

const struct formula *formula_of(const struct formulas *formulas, uint32_t value)
{
    static const struct formula none;
    return map_get(&formulas->by_register, value) ?: &none;
}

uint32_t formulas_add(struct formulas *formulas, struct formula formula)
{
    formula.depends_on_read = formula.is_read;
    OPERAND_FOREACH (operand, &formula.operation)
        formula.depends_on_read |= formula_of(formulas, *operand)->depends_on_read;
    for (int i = 0; i < TEXEL_COORDINATES; i++)
        formula.depends_on_read |= formula_of(formulas, formula.coordinates[i])->depends_on_read;
    formula.operation.result = registers_add(formulas->registers);
    struct formula *kept = arena_alloc(&formulas->arena, sizeof *kept);
    *kept = formula;
    map_put(&formulas->by_register, formula.operation.result, kept);
    return formula.operation.result;
}

/* What equal formulas have in common. It has no padding. */
struct formula_key {
    struct operation operation;
    uint32_t coordinates[TEXEL_COORDINATES];
};

static struct formula_key key_of(const struct formula *formula)
{
    struct formula_key key = {.operation = formula->operation};
    key.operation.result = key.operation.line = 0;
    memcpy(key.coordinates, formula->coordinates, sizeof key.coordinates);
    return key;
}

uint32_t formulas_find(struct formulas *formulas, struct formula formula)
{
    registers_fold(formulas->registers, &formula.operation);
    if (formula.operation.code == OP_MOVE)
        return formula.operation.operands[0];
    struct formula_key key = key_of(&formula);
    uint64_t hash = hash_bytes(&key, sizeof key, 0).low;
    uint32_t value = (uintptr_t)map_get(&formulas->by_hash, hash);
    struct formula_key known = key_of(formula_of(formulas, value));
    if (memcmp(&key, &known, sizeof key) != 0) {
        value = formulas_add(formulas, formula);
        map_put(&formulas->by_hash, hash, (void *)(uintptr_t)value);
    }
    return value;
}

void formula_emit(struct formulas *formulas, uint32_t value)
{
    struct formula *formula = map_get(&formulas->by_register, value);
    if (!formula || formula->is_emitted)
        return;
    formula->is_emitted = true;
    struct operation operation = formula->operation;
    for (int i = 0; i < TEXEL_COORDINATES && operation.code == OP_TEXEL_ADDRESS; i++)
        ARRAY_PUSH(&formulas->bytecode->operations,
                   (struct operation){OP_MOVE, sizeof(uint32_t), .result = STAGED_COORDINATE + i,
                                      .operands = {formula->coordinates[i]}});
    if (operation.code == OP_FENCE)
        operation.result = NO_REGISTER;
    ARRAY_PUSH(&formulas->bytecode->operations, operation);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the code that the pass followed is long
uint32_t formula_recompute(struct formulas *formulas, uint32_t value, uint32_t read)
{
    struct formula *formula = map_get(&formulas->by_register, value);
    if (!formula || (formula->is_emitted && !formula->depends_on_read))
        return value;
    if (formula->is_read)
        return read;
    if (!formula->recomputed) {
        struct formula copy = {.operation = formula->operation};
        OPERAND_FOREACH (operand, &copy.operation)
            *operand = formula_recompute(formulas, *operand, read);
        for (int i = 0; i < TEXEL_COORDINATES; i++)
            copy.coordinates[i] = formula_recompute(formulas, formula->coordinates[i], read);
        formula->recomputed = formulas_add(formulas, copy);
        formula_emit(formulas, formula->recomputed);
    }
    return formula->recomputed;
}
