#include "shader/bytecode/passes/updates.h"

struct update update_of(struct formulas *formulas, uint32_t stored, uint32_t base, unsigned size)
{
    struct operation operation = formula_of(formulas, stored)->operation;
    const uint32_t *operands = operation.operands;
    struct update update = {operation.code, .flags = operation.flags};
    if (operation.size != size || operation.flags & OP_NO_SIGNED_WRAP)
        return (struct update){0};
    struct operation term = {.size = operation.size, .line = operation.line};
    switch (operation.code) {
    case OP_ADD:
    case OP_AND ... OP_XOR:
    case OP_MIN ... OP_MAX_SIGNED:
    case OP_FLOAT_ADD:
    case OP_FLOAT_MIN:
    case OP_FLOAT_MAX:
        update.term = operands[0] == base ? operands[1] : operands[1] == base ? operands[0] : 0;
        return update;
    case OP_SUBTRACT:
        update.term = operands[0] == base ? operands[1] : 0;
        return update;
    case OP_FLOAT_SUBTRACT:
        term.code = operands[0] == base ? OP_FLOAT_NEGATE : OP_NOTHING;
        term.operands[0] = operands[1];
        break;
    case OP_MATH:
        term.code =
            operation.variant == MATH_FMA && operands[2] == base ? OP_FLOAT_MULTIPLY : OP_NOTHING;
        memcpy(term.operands, operands, 2 * sizeof *operands);
        break;
    default:
        break;
    }
    return (struct update){
        OP_FLOAT_ADD, term.code ? formulas_find(formulas, (struct formula){.operation = term}) : 0,
        update.flags};
}

struct ranking ranking_of(const struct operation *test, bool holds)
{
    unsigned relations = test->code == OP_FLOAT_COMPARE ? test->variant : RELATION_LESS;
    relations = (holds ? relations : ~relations) & (RELATION_LESS | RELATION_GREATER);
    if (relations != RELATION_LESS && relations != RELATION_GREATER)
        return (struct ranking){0};
    bool is_signed = test->code == OP_LESS_SIGNED;
    bool is_float = test->code == OP_FLOAT_COMPARE;
    return (struct ranking){
        test->operands[relations == RELATION_GREATER], test->operands[relations == RELATION_LESS],
        is_float ? OP_FLOAT_MIN : OP_MIN + is_signed, is_float ? OP_FLOAT_MAX : OP_MAX + is_signed};
}

struct update ranked_update(struct ranking ranking, uint32_t stored, uint32_t base)
{
    uint32_t other = base == ranking.lesser    ? ranking.greater
                     : base == ranking.greater ? ranking.lesser
                                               : 0;
    if (stored != base && stored != other)
        return (struct update){0};
    return (struct update){stored == ranking.greater ? ranking.maximum : ranking.minimum,
                           .term = other};
}
