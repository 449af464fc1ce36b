/* Follows pointers to the variables that they may reach. */
#include <sys/param.h>

#include "shader/bytecode/passes/passes.h"

/* A flow that takes longer than this to settle is taken to reach everything. */
enum { MAX_ROUNDS = 16, WIDEST_GRANULE = 4 };

struct flow {
    const struct bytecode *bytecode;
    reach_set *registers;
    reach_set stored; /* by the pointers that lie in memory */
};

static reach_set reach_of_result(const struct flow *flow, const struct operation *operation)
{
    const uint32_t *operands = operation->operands;
    if (operation->size != sizeof(uint64_t) || operation_compares(operation))
        return 0;
    switch (operation->code) {
    case OP_ARGUMENT:
        return flow->bytecode->variables.items[operation->number].reach;
    case OP_LOAD:
    case OP_ATOMIC:
        /* GLSL has no pointers in memory. */
        return flow->bytecode->module->is_kernel ? flow->stored : 0;
    case OP_CHECK_INDEX:
    case OP_BYTES_LEFT:
        return 0;
    default:
        return flow->registers[operands[0]] | flow->registers[operands[1]] |
               flow->registers[operands[2]];
    }
}

static bool propagate(struct flow *flow)
{
    bool has_changed = false;
    ARRAY_FOREACH (operation, &flow->bytecode->operations) {
        reach_set *result = &flow->registers[operation->result];
        reach_set added = operation->result ? reach_of_result(flow, operation) & ~*result : 0;
        reach_set stored = operation->code == OP_STORE || operation->code == OP_ATOMIC
                               ? flow->registers[operation->operands[1]] & ~flow->stored
                               : 0;
        *result |= added;
        flow->stored |= stored;
        has_changed |= added || stored;
    }
    return has_changed;
}

static enum atomic_operation atomic_operation_of(unsigned variant)
{
    switch (variant) {
    case ATOMIC_LOAD:
        return 0;
    case OP_ADD:
    case OP_SUBTRACT:
        return ATOMIC_ADD;
    case OP_MIN:
    case OP_MIN_SIGNED:
        return ATOMIC_MIN;
    case OP_MAX:
    case OP_MAX_SIGNED:
        return ATOMIC_MAX;
    case OP_AND:
        return ATOMIC_AND;
    case OP_OR:
        return ATOMIC_OR;
    case OP_XOR:
        return ATOMIC_XOR;
    default:
        return ATOMIC_OTHER;
    }
}

/* What it does through its first operand, or through its second. */
static struct memory_use use_by(const struct operation *operation, bool is_first)
{
    struct memory_use use = {.granule = MIN(operation->size, WIDEST_GRANULE)};
    switch (operation->code) {
    case OP_LOAD:
    case OP_STORE:
        use.granule = MIN(use.granule, operation->variant);
        *(operation->code == OP_LOAD ? &use.reads : &use.writes) = is_first;
        break;
    case OP_ATOMIC:
        use.reads = is_first && operation->variant == ATOMIC_LOAD;
        use.atomics = is_first ? atomic_operation_of(operation->variant) : 0;
        use.has_float_atomics =
            operation->variant >= OP_FLOAT_ADD && operation->variant <= OP_FLOAT_MAX;
        break;
    case OP_COPY:
    case OP_ASYNC_COPY:
        use.writes = is_first;
        use.reads = !is_first;
        break;
    case OP_IMAGE_READ:
    case OP_IMAGE_SAMPLE:
        use.reads = is_first;
        break;
    case OP_IMAGE_WRITE:
        use.writes = is_first;
        break;
    default:
        break;
    }
    return use;
}

static void collect_uses(struct bytecode *bytecode, const struct flow *flow)
{
    struct memory_use uses[64] = {0};
    reach_set written_with[64] = {0};
    ARRAY_FOREACH (block, &bytecode->blocks) {
        for (uint32_t i = block->first; i < block->end; i++) {
            const struct operation *operation = &bytecode->operations.items[i];
            for (unsigned operand = 0; operand < 2; operand++) {
                struct memory_use use = use_by(operation, !operand);
                /* A pointer that was made from a plain number can only be the host's. */
                reach_set reach = flow->registers[operation->operands[operand]] ?: REACH_HOST;
                reach_set written = use.writes || use.atomics ? reach : 0;
                block->writes |= written;
                for (; reach && (use.reads || written); reach &= reach - 1) {
                    memory_use_add(&uses[__builtin_ctzll(reach)], use);
                    written_with[__builtin_ctzll(reach)] |= written;
                }
            }
        }
    }
    ARRAY_FOREACH (variable, &bytecode->variables) {
        if (!variable->reach)
            continue;
        variable->use = uses[__builtin_ctzll(variable->reach)];
        variable->written_with = written_with[__builtin_ctzll(variable->reach)];
    }
    bytecode->host_use = uses[__builtin_ctzll(REACH_HOST)];
}

static bool may_spin(const struct bytecode *bytecode)
{
    uint32_t loop_start = UINT32_MAX;
    for (size_t index = bytecode->blocks.count; index-- > 0;) {
        const struct block *block = &bytecode->blocks.items[index];
        if (block->exit == EXIT_JUMP && block->targets[0] <= index)
            loop_start = MIN(loop_start, block->targets[0]);
        for (uint32_t i = block->first; i < block->end && index >= loop_start; i++) {
            const struct operation *operation = &bytecode->operations.items[i];
            if (operation->code == OP_ATOMIC ||
                (operation->code == OP_LOAD && operation->flags & OP_VOLATILE))
                return true;
        }
    }
    return false;
}

void find_memory_uses(struct bytecode *bytecode, const struct registers *registers)
{
    struct flow flow = {bytecode, memory_zeroed(registers->all.count * sizeof(reach_set)),
                        REACH_HOST};
    for (size_t i = 0; i < registers->all.count; i++) {
        uint64_t value;
        if (registers_known(registers, i, &value) &&
            pointer_variable(value) < bytecode->variables.count)
            flow.registers[i] = bytecode->variables.items[pointer_variable(value)].reach;
    }
    ARRAY_FOREACH (variable, &bytecode->variables) {
        /* Another kernel of the program may have left a pointer to it in memory. */
        if (variable->is_program_scope || variable->space == SPACE_CONSTANT)
            flow.stored |= variable->argument < 0 ? variable->reach : 0;
    }
    int round = 0;
    while (round < MAX_ROUNDS && propagate(&flow))
        round++;
    if (round == MAX_ROUNDS)
        memset(flow.registers, 0xff, registers->all.count * sizeof(reach_set));
    collect_uses(bytecode, &flow);
    bytecode->may_spin = may_spin(bytecode);
    free(flow.registers);
}
