#include "shader/bytecode/registers.h"

void registers_free(struct registers *registers)
{
    ARRAY_FREE(&registers->all);
    map_free(&registers->constants, NULL);
}

uint32_t registers_add(struct registers *registers)
{
    do
        ARRAY_PUSH(&registers->all, (struct virtual_register){0});
    while (registers->all.count <= STAGED_END);
    return registers->all.count - 1;
}

uint32_t registers_constant(struct registers *registers, uint64_t value)
{
    uint32_t number = (uintptr_t)map_get(&registers->constants, value);
    if (!number) {
        number = registers_add(registers);
        registers->all.items[number] = (struct virtual_register){true, value};
        map_put(&registers->constants, value, (void *)(uintptr_t)number);
    }
    return number;
}

static void become_move(struct operation *operation, uint32_t from)
{
    *operation = (struct operation){OP_MOVE, operation->size, .result = operation->result,
                                    .operands = {from}, .line = operation->line};
}

/* False for what it does not know, and for an overflow that the interpreter must report. */
static bool evaluate(const struct operation *operation, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t x = sign_extend(a, operation->size);
    int64_t y = sign_extend(b, operation->size);
    int64_t wide;
    bool overflows = false;
    switch (operation->code) {
    case OP_ADD:
        overflows = __builtin_add_overflow(x, y, &wide);
        break;
    case OP_SUBTRACT:
        overflows = __builtin_sub_overflow(x, y, &wide);
        break;
    case OP_MULTIPLY:
        overflows = __builtin_mul_overflow(x, y, &wide);
        break;
    case OP_AND:
        wide = x & y;
        break;
    case OP_OR:
        wide = x | y;
        break;
    case OP_RESIZE:
        wide = (int64_t)a;
        break;
    case OP_RESIZE_SIGNED:
        wide = sign_extend(a, operation->variant);
        break;
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        wide = (a == b) == (operation->code == OP_EQUAL);
        break;
    case OP_LESS:
        wide = a < b;
        break;
    case OP_LESS_SIGNED:
        wide = x < y;
        break;
    default:
        return false;
    }
    *result = (uint64_t)wide & size_mask(operation->size);
    overflows |= sign_extend(*result, operation->size) != wide;
    return !(overflows && operation->flags & OP_NO_SIGNED_WRAP);
}

static void fold_second_operand(struct registers *registers, struct operation *operation,
                                uint64_t b)
{
    bool is_power_of_two = b && !(b & (b - 1));
    enum opcode code = operation->code;
    if ((code == OP_ADD && !b) || (code == OP_MULTIPLY && b == 1) || (code == OP_REQUIRE && b)) {
        become_move(operation, operation->operands[0]);
    } else if (code == OP_REMAINDER && is_power_of_two) {
        operation->code = OP_AND;
        operation->operands[1] = registers_constant(registers, b - 1);
    } else if ((code == OP_DIVIDE || code == OP_MULTIPLY) && is_power_of_two && !operation->flags) {
        operation->code = code == OP_DIVIDE ? OP_SHIFT_RIGHT : OP_SHIFT_LEFT;
        operation->operands[1] = registers_constant(registers, __builtin_ctzll(b));
    }
}

void registers_fold(struct registers *registers, struct operation *operation)
{
    const uint32_t *operands = operation->operands;
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t c = 0;
    bool knows_a = operands[0] && registers_known(registers, operands[0], &a);
    bool knows_b = operands[1] && registers_known(registers, operands[1], &b);
    bool knows_c = operands[2] && registers_known(registers, operands[2], &c);
    uint64_t result;
    if (knows_a && (knows_b || !operands[1]) && evaluate(operation, a, b, &result))
        become_move(operation, registers_constant(registers, result));
    else if (operation->code == OP_SELECT && knows_a)
        become_move(operation, operands[a ? 1 : 2]);
    else if (operation->code == OP_CHECK_INDEX && knows_b && knows_c && b < c)
        become_move(operation, operands[1]);
    else if (knows_b)
        fold_second_operand(registers, operation, b);
}
