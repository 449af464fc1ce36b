#include "shader/bytecode/passes/passes.h"

/* Each round can see through one more level of pointers that were passed to functions. */
enum { MAX_ROUNDS = 6, MAX_PROMOTED_SIZE = 1024, MAX_TYPE_PUNS = 16 };

/* The scalar of a private variable that starts at one of its bytes. */
struct slot {
    uint8_t size;
    bool is_inside; /* a scalar that starts earlier */
    uint32_t number;
    struct operation last_store;
};

/* The private variable that a constant points into, or 0. */
static uint32_t variable_at(const struct bytecode *bytecode, const struct registers *registers,
                            uint32_t number, uint64_t *offset)
{
    uint64_t pointer;
    if (!registers_known(registers, number, &pointer))
        return 0;
    uint32_t index = pointer_variable(pointer);
    *offset = pointer_offset(pointer);
    return index < bytecode->variables.count &&
                   bytecode->variables.items[index].space == SPACE_PRIVATE
               ? index
               : 0;
}

static bool is_plain_access(const struct operation *operation)
{
    return operation->code == OP_LOAD || operation->code == OP_STORE;
}

/* False if the access is not wholly in the variable, or overlaps a different scalar. */
static bool claim_slot(struct slot *slots, uint64_t variable_size, uint64_t offset,
                       const struct operation *access)
{
    if (offset > variable_size || offset % access->variant ||
        offset + access->number + access->size > variable_size)
        return false;
    struct slot *slot = &slots[offset + access->number];
    if (slot->size || slot->is_inside)
        return slot->size == access->size;
    slot->size = access->size;
    for (unsigned i = 1; i < access->size; i++) {
        if (slot[i].size)
            return false;
        slot[i].is_inside = true;
    }
    return true;
}

/* For each variable, its slots if it can live in registers. */
static struct slot **find_slots(const struct bytecode *bytecode, const struct registers *registers,
                                struct arena *arena)
{
    const struct variable *variables = bytecode->variables.items;
    struct slot **slots = arena_alloc(arena, bytecode->variables.count * sizeof *slots);
    for (size_t i = 1; i < bytecode->variables.count; i++) {
        if (variables[i].space == SPACE_PRIVATE && !variables[i].is_in_registers &&
            variables[i].type->size <= MAX_PROMOTED_SIZE)
            slots[i] = arena_alloc(arena, variables[i].type->size * sizeof **slots);
    }
    ARRAY_FOREACH (operation, &bytecode->operations) {
        OPERAND_FOREACH (operand, operation) {
            uint64_t offset = 0;
            uint32_t index = variable_at(bytecode, registers, *operand, &offset);
            if (slots[index] && !(operation->code == OP_SHOW && operand == operation->operands) &&
                !(operand == operation->operands && is_plain_access(operation) &&
                  claim_slot(slots[index], variables[index].type->size, offset, operation)))
                slots[index] = NULL;
        }
    }
    return slots;
}

static uint32_t slot_register(struct slot *slot, struct registers *registers)
{
    return slot->number = slot->number ? slot->number : registers_add(registers);
}

/* The access becomes a move, so this is the last chance to see its type. */
static void note_type(struct bytecode *bytecode, struct slot *slot, uint32_t variable,
                      uint64_t offset, struct operation access)
{
    if (access.code == OP_STORE)
        slot->last_store = access;
    else if (((access.flags ^ slot->last_store.flags) & OP_TYPED) == OP_TYPED &&
             bytecode->type_puns.count < MAX_TYPE_PUNS)
        ARRAY_PUSH(&bytecode->type_puns,
                   (struct type_pun){variable, offset, slot->last_store, access});
}

static void promote_operation(struct bytecode *bytecode, struct registers *registers,
                              struct slot **slots, struct operation operation)
{
    uint64_t offset = 0;
    uint32_t index = operation.code == OP_FORGET ? operation.number
                     : is_plain_access(&operation)
                         ? variable_at(bytecode, registers, operation.operands[0], &offset)
                         : 0;
    if (!slots[index]) {
        ARRAY_PUSH(&bytecode->operations, operation);
    } else if (operation.code == OP_FORGET) {
        struct variable *variable = &bytecode->variables.items[index];
        variable->is_in_registers = true;
        for (struct slot *slot = slots[index]; slot < slots[index] + variable->type->size; slot++) {
            if (slot->size)
                ARRAY_PUSH(&bytecode->operations,
                           (struct operation){OP_UNDEFINE, slot->size, .number = index,
                                              .result = slot_register(slot, registers)});
        }
    } else {
        struct slot *slot = &slots[index][offset + operation.number];
        note_type(bytecode, slot, index, offset + operation.number, operation);
        uint32_t held = slot_register(slot, registers);
        bool loads = operation.code == OP_LOAD;
        ARRAY_PUSH(&bytecode->operations,
                   (struct operation){OP_MOVE, operation.size,
                                      .result = loads ? operation.result : held,
                                      .operands = {loads ? held : operation.operands[1]}});
    }
}

/* Returns whether any variable moved to registers. */
static bool promote_variables(struct bytecode *bytecode, struct registers *registers)
{
    struct arena arena = {0};
    struct slot **slots = find_slots(bytecode, registers, &arena);
    size_t register_count = registers->all.count;
    struct operation *before = bytecode->operations.items;
    size_t count = bytecode->operations.count;
    bytecode->operations = (__typeof__(bytecode->operations)){0};
    ARRAY_RESERVE(&bytecode->operations, count + 1);
    ARRAY_FOREACH (block, &bytecode->blocks) {
        uint32_t first = bytecode->operations.count;
        for (uint32_t i = block->first; i < block->end; i++)
            promote_operation(bytecode, registers, slots, before[i]);
        block->first = first;
        block->end = bytecode->operations.count;
    }
    free(before);
    arena_release(&arena);
    return registers->all.count > register_count;
}

/* What is known of a register on a walk through the code. Positions count operations from 1. */
struct knowledge {
    uint32_t writes;
    uint32_t reads;
    uint32_t written_at;
    uint32_t read_at;
    uint32_t copy_of; /* by the write at `written_at` */
};

static struct knowledge *count_uses(const struct bytecode *bytecode, size_t register_count)
{
    struct knowledge *known = memory_zeroed(register_count * sizeof *known);
    ARRAY_FOREACH (operation, &bytecode->operations) {
        known[operation->result].writes++;
        OPERAND_FOREACH (operand, operation)
            known[*operand].reads++;
    }
    ARRAY_FOREACH (block, &bytecode->blocks)
        known[block->condition].reads++;
    return known;
}

/* Removes each write that the same block overwrites unread. */
static void remove_overwritten(struct bytecode *bytecode, const struct registers *registers)
{
    struct knowledge *known = memory_zeroed(registers->all.count * sizeof *known);
    struct operation *operations = bytecode->operations.items;
    ARRAY_FOREACH (block, &bytecode->blocks) {
        for (uint32_t i = block->first; i < block->end; i++) {
            OPERAND_FOREACH (operand, &operations[i])
                known[*operand].read_at = i + 1;
            struct knowledge *result = &known[operations[i].result];
            if (operations[i].result >= STAGED_END && result->written_at > block->first &&
                result->read_at <= result->written_at)
                operations[result->written_at - 1] = (struct operation){0};
            result->written_at = i + 1;
        }
    }
    free(known);
}

/* A register that is written once is written before each of its reads, so a copy of one such in
 * another holds everywhere. Any other copy holds only within its block. */
static uint32_t original_of(const struct knowledge *known, uint32_t number,
                            const struct block *block)
{
    const struct knowledge *copy = &known[number];
    const struct knowledge *original = &known[copy->copy_of];
    bool holds = (copy->writes == 1 && original->writes <= 1) ||
                 (copy->written_at > block->first && original->written_at < copy->written_at);
    return copy->copy_of && holds ? copy->copy_of : number;
}

/* Clang stores to one component of a vector by loading the vector and storing all of it back. The
 * other components would look like accesses that the source does not make. */
static bool stores_what_it_loaded(const struct bytecode *bytecode, const struct knowledge *known,
                                  const struct operation *store, uint32_t unchanged_since)
{
    uint32_t loaded_at = known[store->operands[1]].written_at;
    const struct operation *load = &bytecode->operations.items[loaded_at - (loaded_at > 0)];
    return loaded_at > unchanged_since && load->code == OP_LOAD && !(store->flags & OP_VOLATILE) &&
           load->operands[0] == store->operands[0] && load->number == store->number &&
           load->size == store->size && known[load->operands[0]].written_at < loaded_at;
}

static void forward_copies(struct bytecode *bytecode, struct registers *registers)
{
    /* Folding adds at most one constant for each operation. */
    struct knowledge *known =
        count_uses(bytecode, registers->all.count + bytecode->operations.count);
    ARRAY_FOREACH (block, &bytecode->blocks) {
        uint32_t unchanged_since = block->first;
        struct operation last_store = {0};
        uint32_t last_store_at = 0;
        for (uint32_t i = block->first; i < block->end; i++) {
            struct operation *operation = &bytecode->operations.items[i];
            OPERAND_FOREACH (operand, operation)
                *operand = original_of(known, *operand, block);
            registers_fold(registers, operation);
            if (operation->code == OP_STORE) {
                bool continues = operation->operands[0] == last_store.operands[0] &&
                                 operation->number >= last_store.number + last_store.size;
                if (last_store.code && !continues)
                    unchanged_since = last_store_at;
                last_store = *operation;
                last_store_at = i + 1;
                if (stores_what_it_loaded(bytecode, known, operation, unchanged_since))
                    *operation = (struct operation){0};
            } else if (operation_has_effect(operation) && operation->code != OP_CHECK_INDEX) {
                unchanged_since = i + 1;
                last_store.code = OP_NOTHING;
            }
            bool copies = operation->code == OP_MOVE && operation->result >= STAGED_END &&
                          operation->operands[0] >= STAGED_END;
            known[operation->result].written_at = i + 1;
            known[operation->result].copy_of = copies ? operation->operands[0] : 0;
        }
        block->condition = original_of(known, block->condition, block);
    }
    free(known);
}

static void remove_unused(struct bytecode *bytecode, const struct registers *registers)
{
    struct knowledge *known = count_uses(bytecode, registers->all.count);
    struct operation *operations = bytecode->operations.items;
    for (size_t i = bytecode->operations.count; i-- > 0;) {
        struct operation *operation = &operations[i];
        if (operation_has_effect(operation) || operation->result < STAGED_END ||
            known[operation->result].reads)
            continue;
        OPERAND_FOREACH (operand, operation)
            known[*operand].reads--;
        operation->code = OP_NOTHING;
    }
    free(known);
    uint32_t kept = 0;
    ARRAY_FOREACH (block, &bytecode->blocks) {
        uint32_t first = kept;
        for (uint32_t i = block->first; i < block->end; i++) {
            if (operations[i].code != OP_NOTHING)
                operations[kept++] = operations[i];
        }
        block->first = first;
        block->end = kept;
    }
    bytecode->operations.count = kept;
}

void simplify(struct bytecode *bytecode, struct registers *registers)
{
    bool has_changed = true;
    for (int round = 0; round < MAX_ROUNDS && has_changed; round++) {
        has_changed = promote_variables(bytecode, registers) || !round;
        remove_overwritten(bytecode, registers);
        forward_copies(bytecode, registers);
        remove_unused(bytecode, registers);
    }
}
