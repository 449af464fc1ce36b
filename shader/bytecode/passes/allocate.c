/* Gives registers and variables their places. A linear scan serves, since each lane by itself runs
 * the code as ordinary sequential code. */
#include <sys/param.h>

#include "shader/bytecode/passes/passes.h"

/* Each lifetime walks out through the loops around it, which must not take quadratic time. */
enum { MAX_LOOP_DEPTH = 64 };

/* A block's operation i has the position i + the block's index, and its exit follows its last. */
struct lifetime {
    uint32_t start;
    uint32_t end; /* one past the last use, or 0 if there is none */
    uint32_t block;
    bool spans_blocks;
    uint32_t assigned;
    uint32_t next_starting; /* lists of the registers that start, or end, at one position */
    uint32_t next_ending;
};

static void note_use(struct lifetime *lifetime, uint32_t block, uint32_t position, bool writes)
{
    if (!lifetime->end)
        *lifetime = (struct lifetime){position, .block = block, .spans_blocks = !writes};
    lifetime->spans_blocks |= lifetime->block != block;
    lifetime->end = position + 1;
}

static void find_lifetimes(const struct bytecode *bytecode, struct lifetime *lifetimes)
{
    for (uint32_t index = 0; index < bytecode->blocks.count; index++) {
        const struct block *block = &bytecode->blocks.items[index];
        for (uint32_t i = block->first; i < block->end; i++) {
            const struct operation *operation = &bytecode->operations.items[i];
            OPERAND_FOREACH (operand, operation)
                note_use(&lifetimes[*operand], index, i + index, false);
            note_use(&lifetimes[operation->result], index, i + index, true);
        }
        note_use(&lifetimes[block->condition], index, block->end + index, false);
    }
}

/* A value that enters or leaves a loop must survive all of its rounds. */
static void extend_over_loops(const struct bytecode *bytecode, struct lifetime *lifetimes,
                              size_t count)
{
    struct loop {
        uint32_t start;
        uint32_t end;
        uint32_t outer;
        uint32_t depth;
    };
    const struct block *blocks = bytecode->blocks.items;
    size_t block_count = bytecode->blocks.count;
    uint32_t *innermost =
        memory_zeroed((bytecode->operations.count + block_count) * sizeof *innermost);
    ARRAY(struct loop) loops = {0};
    ARRAY_PUSH(&loops, (struct loop){.end = UINT32_MAX});
    bool shares_registers = bytecode->is_reducible;
    uint32_t open = 0;
    for (uint32_t index = block_count; index-- > 0;) {
        const struct block *block = &blocks[index];
        while (loops.items[open].start > block->end + index)
            open = loops.items[open].outer;
        for (unsigned i = 0; i < block_target_count(block); i++) {
            uint32_t target = block->targets[i];
            if (target > index)
                continue;
            struct loop inner = {blocks[target].first + target, block->end + index + 1, open,
                                 loops.items[open].depth + 1};
            ARRAY_PUSH(&loops, inner);
            shares_registers &= inner.depth <= MAX_LOOP_DEPTH;
            open = loops.count - 1;
        }
        for (uint32_t position = block->first + index; position <= block->end + index; position++)
            innermost[position] = open;
    }
    for (struct lifetime *lifetime = lifetimes; lifetime < lifetimes + count; lifetime++) {
        if (!lifetime->end || !lifetime->spans_blocks)
            continue;
        if (!shares_registers) {
            lifetime->start = 0;
            lifetime->end = bytecode->operations.count + block_count;
            continue;
        }
        struct lifetime before = *lifetime;
        for (const struct loop *loop = &loops.items[innermost[before.end - 1]];
             loop->start > before.start; loop = &loops.items[loop->outer])
            lifetime->end = loop->end;
        for (const struct loop *loop = &loops.items[innermost[before.start]];
             loop->end < before.end; loop = &loops.items[loop->outer])
            lifetime->start = loop->start;
    }
    ARRAY_FREE(&loops);
    free(innermost);
}

/* Registers within one block are written for all lanes, so they never share with the others. */
static void assign(struct bytecode *bytecode, const struct registers *registers,
                   struct lifetime *lifetimes)
{
    size_t position_count = bytecode->operations.count + bytecode->blocks.count + 1;
    uint32_t *starting = memory_zeroed(position_count * sizeof *starting);
    uint32_t *ending = memory_zeroed(position_count * sizeof *ending);
    ARRAY(uint32_t) unused[2] = {0};
    bytecode->register_count = STAGED_END;
    for (uint32_t i = 0; i < registers->all.count; i++) {
        struct lifetime *lifetime = &lifetimes[i];
        uint64_t value;
        if (i < STAGED_END) {
            *lifetime = (struct lifetime){.assigned = i};
        } else if (lifetime->end && registers_known(registers, i, &value)) {
            lifetime->assigned = bytecode->register_count++;
            ARRAY_PUSH(&bytecode->constants,
                       (struct constant_register){lifetime->assigned, .value = value});
        } else if (lifetime->end) {
            lifetime->next_starting = starting[lifetime->start];
            lifetime->next_ending = ending[lifetime->end];
            starting[lifetime->start] = ending[lifetime->end] = i;
        }
    }
    for (size_t position = 0; position < position_count; position++) {
        for (uint32_t i = ending[position]; i; i = lifetimes[i].next_ending)
            ARRAY_PUSH(&unused[lifetimes[i].spans_blocks], lifetimes[i].assigned);
        for (uint32_t i = starting[position]; i; i = lifetimes[i].next_starting) {
            __typeof__(*unused) *pool = &unused[lifetimes[i].spans_blocks];
            lifetimes[i].assigned =
                pool->count ? pool->items[--pool->count] : bytecode->register_count++;
        }
    }
    ARRAY_FREE(&unused[false]);
    ARRAY_FREE(&unused[true]);
    free(starting);
    free(ending);
}

void allocate_registers(struct bytecode *bytecode, const struct registers *registers)
{
    struct lifetime *lifetimes = memory_zeroed(registers->all.count * sizeof *lifetimes);
    find_lifetimes(bytecode, lifetimes);
    extend_over_loops(bytecode, lifetimes, registers->all.count);
    assign(bytecode, registers, lifetimes);
    ARRAY_FOREACH (operation, &bytecode->operations) {
        operation->flags |= lifetimes[operation->result].spans_blocks ? OP_MASKED : 0;
        operation->result = lifetimes[operation->result].assigned;
        OPERAND_FOREACH (operand, operation)
            *operand = lifetimes[*operand].assigned;
    }
    ARRAY_FOREACH (block, &bytecode->blocks)
        block->condition = lifetimes[block->condition].assigned;
    free(lifetimes);
}

static uint64_t end_of(const struct variable *variable)
{
    return variable->offset +
           (variable->is_in_registers ? 0 : roundup(variable->type->size, sizeof(uint64_t)));
}

char *place_variables(struct bytecode *bytecode)
{
    struct variable *variables = bytecode->variables.items;
    for (struct variable *variable = variables + 1;
         variable < variables + bytecode->variables.count; variable++) {
        if (variable->space == SPACE_PRIVATE) {
            variable->offset = variable->below ? end_of(&variables[variable->below]) : 0;
            bytecode->private_size = MAX(bytecode->private_size, end_of(variable));
        } else if (variable->space == SPACE_SHARED && !variable->is_resource) {
            variable->offset = bytecode->shared_size;
            bytecode->shared_size = end_of(variable);
        }
    }
    if (bytecode->private_size > MAX_PRIVATE_SIZE)
        return memory_printf("it has over %d bytes of private memory", MAX_PRIVATE_SIZE);
    if (bytecode->shared_size > MAX_SHARED_SIZE)
        return memory_printf("it has over %d bytes of shared memory", MAX_SHARED_SIZE);
    return NULL;
}
