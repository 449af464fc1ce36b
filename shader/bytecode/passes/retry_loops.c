/* Replaces a loop that retries a compare-and-exchange by the one atomic that it amounts to, such as
 * a floating-point add. It follows each path from the block before the loop to the loop's end, with
 * each exchange both failing and succeeding, and proves that:
 *
 * - every exchange would combine one location with one term by one operation;
 * - a failed exchange does nothing but retry, with a value that it has read since;
 * - a path ends after one success, or after a read which shows that a minimum or maximum stands.
 *
 * The registers in which the paths differ become free. */
#include <sys/param.h>

#include "shader/bytecode/passes/passes.h"
#include "shader/bytecode/passes/updates.h"

/* With these, time and memory grow no faster than the code. */
enum {
    MAX_LEAD_IN = 256, /* operations before the loop */
    MAX_LEAD_OUT = 32,
    MAX_WRITTEN = 512,
    MAX_FORKS = 64,
    WORK_FOR_OPERATION = 64,
    MAX_NEW_REGISTERS = 1 << 18, /* for all loops together */
};

/* In the state that stands for all later failures, in place of a value. */
#define THE_EXPECTED UINT32_MAX
#define ANY_VALUE (UINT32_MAX - 1)

struct path {
    uint32_t block;
    uint32_t next;                /* operation */
    uint32_t values[MAX_WRITTEN]; /* by slot; zero for a register that it has not written */
    uint32_t failures;
    bool has_succeeded;
    uint32_t expected; /* by the last exchange */
    uint32_t found;
    bool is_swap;   /* see swap_update() */
    uint32_t taken; /* by a swap with zero, and not yet put back */
    struct ranking ranking;
};

/* A register that some path writes. */
struct slot {
    uint32_t number;
    bool differs; /* between the ends of two paths */
    bool ends_as_no_read;
};

typedef ARRAY(uint32_t) value_array;

struct proof {
    struct formulas formulas;
    const struct bytecode *bytecode;
    const uint32_t *predecessors; /* how many each block has */
    uint32_t lead_in;             /* the block before the loop's header */
    uint32_t latch;
    uint32_t start;   /* operation */
    uint32_t restart; /* past the last operation of `lead_in` that could not be followed */
    int64_t work_left;
    uint32_t forks;
    bool has_ranked;

    ARRAY(struct slot) slots;
    struct map slot_numbers;
    value_array steps; /* the values that the path at hand has computed, in their order */

    struct operation exchange; /* the first, with the location as its address */
    struct update update;
    value_array first_steps; /* up to that exchange */
    struct path retry;       /* covers each path just after its second or later failure */
    bool retry_has_changed;
    struct path first_end;
    struct path end_after_retry; /* there, what the loop returns was surely read */
};

/* The operations between which each register is read. */
struct read_span {
    uint32_t first;
    uint32_t end;
};

static uint32_t slot_value(const struct proof *proof, const struct path *path, size_t slot)
{
    return path->values[slot] ?: proof->slots.items[slot].number;
}

static uint32_t value_in(const struct proof *proof, const struct path *path, uint32_t number)
{
    uintptr_t slot = (uintptr_t)map_get(&proof->slot_numbers, number);
    return slot ? slot_value(proof, path, slot - 1) : number;
}

static bool assign(struct proof *proof, struct path *path, uint32_t number, uint32_t value)
{
    uintptr_t slot = (uintptr_t)map_get(&proof->slot_numbers, number);
    if (!slot && proof->slots.count < MAX_WRITTEN) {
        ARRAY_PUSH(&proof->slots, (struct slot){number, .ends_as_no_read = proof->first_end.block});
        slot = proof->slots.count;
        map_put(&proof->slot_numbers, number, (void *)slot);
    }
    if (slot)
        path->values[slot - 1] = value;
    return slot;
}

static uint32_t constant(struct proof *proof, uint64_t value)
{
    return registers_constant(proof->formulas.registers, value);
}

static bool is_read(const struct proof *proof, uint32_t value)
{
    return formula_of(&proof->formulas, value)->is_read;
}

static uint32_t step(struct proof *proof, uint32_t value)
{
    ARRAY_PUSH(&proof->steps, value);
    return value;
}

static uint32_t compute(struct proof *proof, const struct path *path, struct operation operation)
{
    struct formula formula = {.operation = operation};
    for (int i = 0; i < TEXEL_COORDINATES && operation.code == OP_TEXEL_ADDRESS; i++)
        formula.coordinates[i] = value_in(proof, path, STAGED_COORDINATE + i);
    return step(proof, formulas_find(&proof->formulas, formula));
}

static uint32_t new_read(struct proof *proof, struct operation operation)
{
    return formulas_add(&proof->formulas, (struct formula){operation, .is_read = true});
}

/* Whether it is an atomic that changes nothing, such as atomic_or(p, 0). */
static bool only_reads(struct proof *proof, const struct operation *atomic)
{
    unsigned kind = atomic->variant;
    if (kind == OP_ADD || kind == OP_SUBTRACT || kind == OP_OR || kind == OP_XOR)
        return atomic->operands[1] == constant(proof, 0);
    uint64_t known;
    return kind == ATOMIC_LOAD ||
           (kind == ATOMIC_COMPARE_EXCHANGE && atomic->operands[1] == atomic->operands[2] &&
            registers_known(proof->formulas.registers, atomic->operands[1], &known));
}

/* A cast to an integer may change the sign of a zero, which no sum or maximum minds. */
static bool is_cast(const struct operation *operation)
{
    return operation->code == OP_MARK_FREE && operation->variant;
}

static bool exchanges(const struct operation *operation)
{
    return operation->code == OP_ATOMIC &&
           (operation->variant == ATOMIC_COMPARE_EXCHANGE || operation->variant == ATOMIC_EXCHANGE);
}

static bool is_pure(const struct operation *operation)
{
    return !operation_has_effect(operation) && operation->code != OP_COLLECTIVE &&
           operation->code != OP_LOAD;
}

/* With values for its operands. */
static struct operation next_operation(const struct proof *proof, struct path *path)
{
    struct operation operation = proof->bytecode->operations.items[path->next++];
    OPERAND_FOREACH (operand, &operation)
        *operand = value_in(proof, path, *operand);
    return operation;
}

static bool is_at_location(struct proof *proof, const struct path *path,
                           const struct operation *access)
{
    uint32_t address = access->operands[0];
    struct operation locate = {OP_TEXEL_ADDRESS, sizeof(uint64_t), .operands = {address},
                               .line = access->line};
    if (access->code == OP_LOAD) {
        locate.code = OP_ADD;
        locate.operands[1] = constant(proof, access->number);
    }
    if (access->code != OP_ATOMIC)
        address = compute(proof, path, locate);
    return address == proof->exchange.operands[0] && access->size == proof->exchange.size;
}

static struct update compared_update(struct proof *proof, const struct path *path, uint32_t stored,
                                     uint32_t expected)
{
    /* Registers are numbered in the order of their making. */
    if (path->failures && (path->is_swap || !is_read(proof, expected) || expected < path->found))
        return (struct update){0};
    struct update update = update_of(&proof->formulas, stored, expected, proof->exchange.size);
    if (!update.term)
        update = ranked_update(path->ranking, stored, expected);
    /* A first attempt may guess that the location is still zero, and store the bare term. */
    if (!update.term && expected == constant(proof, 0))
        update = (struct update){OP_NOTHING, .term = stored};
    return update;
}

/* Without a comparison, code can swap the sum for zero, add to it and swap it back. What the second
 * swap finds is another invocation's share, and so the next round's term, unless it is zero. */
static struct update swap_update(struct proof *proof, const struct path *path, uint32_t stored)
{
    struct update update = update_of(&proof->formulas, stored, path->taken, proof->exchange.size);
    if (update.code != OP_FLOAT_ADD ||
        (path->failures && (!path->is_swap || update.term != path->found)))
        return (struct update){0};
    return path->failures ? proof->update : update;
}

static bool agrees(struct proof *proof, struct update update)
{
    if (!proof->update.term)
        proof->update = update;
    bool starts_from_zero = update.code == OP_FLOAT_ADD || update.code == OP_ADD ||
                            update.code == OP_OR || update.code == OP_MAX;
    if (!proof->update.code && starts_from_zero)
        proof->update.code = update.code;
    proof->update.flags |= update.flags;
    return update.term && !formula_of(&proof->formulas, update.term)->depends_on_read &&
           update.term == proof->update.term && update.code == proof->update.code;
}

static bool cover_failure(struct proof *proof, const struct path *path)
{
    struct path *retry = &proof->retry;
    bool is_first = !retry->failures;
    if (is_first)
        *retry = *path;
    proof->retry_has_changed |= is_first;
    for (size_t i = 0; i < proof->slots.count; i++) {
        uint32_t value = path->values[i];
        value = value == path->expected && !path->is_swap ? THE_EXPECTED : value;
        if (!is_first && value != retry->values[i])
            value = ANY_VALUE;
        proof->retry_has_changed |= value != retry->values[i];
        retry->values[i] = value;
    }
    return retry->next == path->next;
}

static bool end_path(struct proof *proof, const struct path *path)
{
    struct ranking ranking = path->ranking;
    uint32_t read = is_read(proof, ranking.lesser) ? ranking.lesser : ranking.greater;
    if (!proof->first_end.block)
        proof->first_end = *path;
    if (path->has_succeeded && path->failures == 1)
        proof->end_after_retry = *path;
    for (size_t i = 0; i < proof->slots.count; i++) {
        struct slot *slot = &proof->slots.items[i];
        slot->differs |= slot_value(proof, path, i) != slot_value(proof, &proof->first_end, i);
        slot->ends_as_no_read |= !is_read(proof, path->values[i]);
    }
    return path->block == proof->first_end.block && !path->taken &&
           (path->has_succeeded || agrees(proof, ranked_update(ranking, read, read)));
}

/* Past the loop, paths are followed through the blocks that only lead to where they meet. */
static bool is_lead_out(const struct proof *proof, uint32_t index)
{
    const struct block *block = &proof->bytecode->blocks.items[index];
    bool leads_out = block->exit == EXIT_JUMP && block->targets[0] > index &&
                     block->end - block->first <= MAX_LEAD_OUT;
    for (uint32_t i = block->first; i < block->end && leads_out; i++)
        leads_out =
            proof->predecessors[index] == 1 && is_pure(&proof->bytecode->operations.items[i]);
    return leads_out;
}

/* Returns the constant that it gives if it tests the last exchange, and otherwise zero. */
static uint32_t outcome_test(struct proof *proof, const struct path *path,
                             const struct operation *test)
{
    const uint32_t *operands = test->operands;
    unsigned unequal = test->variant & (RELATION_LESS | RELATION_GREATER);
    if (!path->found || test->size != proof->exchange.size ||
        !((operands[0] == path->found && operands[1] == path->expected) ||
          (operands[1] == path->found && operands[0] == path->expected)))
        return 0;
    if (test->code == OP_EQUAL || test->code == OP_NOT_EQUAL)
        return constant(proof, path->has_succeeded == (test->code == OP_EQUAL));
    /* A compare-and-exchange tells apart the two zeros, and floats do not. */
    if (test->code != OP_FLOAT_COMPARE || !path->is_swap || unequal == RELATION_LESS ||
        unequal == RELATION_GREATER)
        return 0;
    return constant(proof, (path->has_succeeded ? test->variant & RELATION_EQUAL : unequal) != 0);
}

static bool ranks_a_read(const struct proof *proof, const struct operation *test)
{
    return (test->code == OP_FLOAT_COMPARE || test->code == OP_LESS ||
            test->code == OP_LESS_SIGNED) &&
           test->size == proof->exchange.size &&
           is_read(proof, test->operands[0]) != is_read(proof, test->operands[1]);
}

static bool follow_read(struct proof *proof, struct path *path, struct operation read)
{
    /* Other memory stays the same from round to round, unless there is a race. */
    if (!is_at_location(proof, path, &read))
        return read.code == OP_LOAD && !(read.flags & OP_VOLATILE) &&
               assign(proof, path, read.result, compute(proof, path, read));
    /* A plain read that only seeds the loop is left unused, and so it races with nothing. */
    bool is_atomic = read.code == OP_ATOMIC;
    struct operation load = {is_atomic ? OP_ATOMIC : OP_LOAD,           read.size,
                             is_atomic ? ATOMIC_LOAD : read.size,       read.flags & OP_VOLATILE,
                             .operands = {proof->exchange.operands[0]}, .line = read.line};
    uint32_t value = step(proof, new_read(proof, load));
    for (uint32_t i = STAGED_TEXEL + 1; i < STAGED_END && read.code == OP_IMAGE_READ; i++)
        assign(proof, path, i, constant(proof, i + 1 == STAGED_END));
    return assign(proof, path, read.result ?: STAGED_TEXEL, value);
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_FORKS deep
static bool follow(struct proof *proof, struct path *path);

static bool follow_fork(struct proof *proof, struct path fork)
{
    size_t step_count = proof->steps.count;
    bool holds = ++proof->forks <= MAX_FORKS && follow(proof, &fork);
    proof->steps.count = step_count;
    return holds;
}

/* Follows its failure to the end, and leaves the path after its success. */
static bool follow_exchange(struct proof *proof, struct path *path, struct operation exchange)
{
    bool is_swap = exchange.variant == ATOMIC_EXCHANGE;
    const struct operation *last = &formula_of(&proof->formulas, exchange.operands[1])->operation;
    uint32_t stored = is_cast(last) ? last->operands[0] : exchange.operands[1];
    if (is_swap && !path->taken) {
        if (stored != constant(proof, 0) || !follow_read(proof, path, exchange))
            return false;
        path->taken = value_in(proof, path, exchange.result);
        return true;
    }
    if (!is_at_location(proof, path, &exchange) || (path->taken && !is_swap) ||
        !agrees(proof, is_swap ? swap_update(proof, path, stored)
                               : compared_update(proof, path, stored, exchange.operands[2])))
        return false;
    if (!path->failures) {
        proof->first_steps.count = 0;
        step(proof, proof->update.term);
        ARRAY_APPEND(&proof->first_steps, proof->steps.items, proof->steps.count);
        proof->exchange.line = exchange.line;
    }
    path->is_swap = is_swap;
    path->taken = 0;
    path->ranking = (struct ranking){0};
    path->expected = is_swap ? constant(proof, 0) : exchange.operands[2];
    path->found = new_read(proof, (struct operation){0});
    if (!assign(proof, path, exchange.result, path->found))
        return false;
    path->failures++;
    bool holds = path->failures > 1 ? cover_failure(proof, path) : follow_fork(proof, *path);
    path->failures--;
    path->has_succeeded = true;
    return holds;
}

static bool follow_ranking(struct proof *proof, struct path *path, const struct operation *test)
{
    proof->has_ranked = true;
    path->ranking = ranking_of(test, true);
    if (!assign(proof, path, test->result, constant(proof, true)) || !follow_fork(proof, *path))
        return false;
    path->ranking = ranking_of(test, false);
    return assign(proof, path, test->result, constant(proof, false));
}

static bool follow_operation(struct proof *proof, struct path *path, struct operation operation)
{
    uint32_t outcome = outcome_test(proof, path, &operation);
    if (outcome)
        return assign(proof, path, operation.result, outcome);
    if (is_cast(&operation) && is_read(proof, operation.operands[0]))
        return assign(proof, path, operation.result, operation.operands[0]);
    if (!path->has_succeeded && ranks_a_read(proof, &operation))
        return follow_ranking(proof, path, &operation);
    if (is_pure(&operation) || (operation.code == OP_CHECK_INDEX && !path->has_succeeded))
        return assign(proof, path, operation.result, compute(proof, path, operation));
    if (path->has_succeeded)
        return false;
    if (operation.code == OP_FENCE)
        return step(proof,
                    formulas_add(&proof->formulas, (struct formula){.operation = operation}));
    if (operation.code == OP_LOAD || operation.code == OP_IMAGE_READ ||
        (operation.code == OP_ATOMIC && only_reads(proof, &operation)))
        return follow_read(proof, path, operation);
    return exchanges(&operation) && follow_exchange(proof, path, operation);
}

static bool follow(struct proof *proof, struct path *path)
{
    while (--proof->work_left > 0) {
        const struct block *block = &proof->bytecode->blocks.items[path->block];
        if (path->next < block->end) {
            if (follow_operation(proof, path, next_operation(proof, path)))
                continue;
            proof->restart = path->block == proof->lead_in ? path->next : proof->restart;
            return false;
        }
        uint64_t holds = true;
        if (block->exit == EXIT_BARRIER ||
            (block->exit == EXIT_BRANCH &&
             !registers_known(proof->formulas.registers, value_in(proof, path, block->condition),
                              &holds)))
            return false;
        path->block = block->targets[!holds];
        path->next = proof->bytecode->blocks.items[path->block].first;
        if (path->block > proof->latch && !is_lead_out(proof, path->block))
            return end_path(proof, path);
    }
    return false;
}
// NOLINTEND(misc-no-recursion)

/* What differs from one round to the next gets values that equal nothing before them. */
static bool follow_retry(struct proof *proof)
{
    struct path path = proof->retry;
    proof->retry_has_changed = false;
    if (!path.is_swap)
        path.expected = new_read(proof, (struct operation){0});
    for (uint32_t *value = path.values; value < path.values + proof->slots.count; value++) {
        if (*value == ANY_VALUE)
            *value = registers_add(proof->formulas.registers);
        else if (*value == THE_EXPECTED)
            *value = path.expected;
    }
    path.found = new_read(proof, (struct operation){0});
    assign(proof, &path, proof->bytecode->operations.items[path.next - 1].result, path.found);
    return follow_fork(proof, path);
}

/* A guess, which the proof then checks: it takes no notice of branches. */
static void find_location(struct proof *proof)
{
    struct path path = {.next = proof->start};
    while (path.next < proof->bytecode->blocks.items[proof->latch].end) {
        struct operation operation = next_operation(proof, &path);
        if (exchanges(&operation) && !only_reads(proof, &operation)) {
            proof->exchange = operation;
            break;
        }
        if (operation.result)
            assign(proof, &path, operation.result, compute(proof, &path, operation));
    }
    proof->steps.count = 0;
}

static bool prove(struct proof *proof, const struct read_span *reads)
{
    find_location(proof);
    bool holds = follow_fork(proof, (struct path){proof->lead_in, .next = proof->start});
    while (holds && proof->retry_has_changed)
        holds = follow_retry(proof);
    /* One atomic does not tell whether it raised a maximum, so no later code may ask. */
    uint32_t end = proof->bytecode->blocks.items[proof->latch].end;
    ARRAY_FOREACH (slot, &proof->slots) {
        struct read_span span = reads[slot->number];
        bool is_read_elsewhere = span.end && (span.first < proof->start || span.end > end);
        holds &= !(proof->has_ranked && slot->differs && slot->ends_as_no_read &&
                   slot->number >= STAGED_END && is_read_elsewhere);
    }
    return holds && proof->end_after_retry.block && proof->update.code;
}

static uint32_t emit_new(struct proof *proof, struct operation operation)
{
    uint32_t value = formulas_add(&proof->formulas, (struct formula){.operation = operation});
    formula_emit(&proof->formulas, value);
    return value;
}

/* The block before the loop gets new operations, and then goes to where the paths ended. */
static void replace_loop(struct proof *proof)
{
    struct formulas *formulas = &proof->formulas;
    struct bytecode *bytecode = formulas->bytecode;
    struct block *block = &bytecode->blocks.items[proof->lead_in];
    uint32_t first = bytecode->operations.count;
    for (uint32_t i = block->first; i < proof->start; i++) {
        struct operation kept = bytecode->operations.items[i];
        ARRAY_PUSH(&bytecode->operations, kept);
    }
    ARRAY_FOREACH (value, &proof->first_steps)
        formula_emit(formulas, *value);
    struct operation atomic = proof->exchange;
    atomic.variant = proof->update.code;
    atomic.flags = proof->update.flags;
    atomic.operands[1] = proof->update.term;
    atomic.operands[2] = NO_REGISTER;
    uint32_t found = emit_new(proof, atomic);

    /* All are computed before any is assigned, since a formula may read one of these registers. */
    uint32_t results[MAX_WRITTEN];
    for (size_t i = 0; i < proof->slots.count; i++) {
        bool differs = proof->slots.items[i].differs;
        uint32_t value = slot_value(proof, &proof->end_after_retry, i);
        if (differs || !formula_of(formulas, value)->is_emitted)
            value = formula_recompute(formulas, value, found);
        results[i] =
            emit_new(proof, (struct operation){differs ? OP_MARK_FREE : OP_MOVE, sizeof(uint64_t),
                                               .operands = {value}, .line = atomic.line});
    }
    for (size_t i = 0; i < proof->slots.count; i++) {
        const struct slot *slot = &proof->slots.items[i];
        if (slot->number >= STAGED_END && (slot->differs || proof->end_after_retry.values[i]))
            ARRAY_PUSH(&bytecode->operations,
                       (struct operation){OP_MOVE, sizeof(uint64_t), .operands = {results[i]},
                                          .result = slot->number});
    }
    block->first = first;
    block->end = bytecode->operations.count;
    block->targets[0] = proof->first_end.block;
}

static void proof_free(struct proof *proof)
{
    formulas_free(&proof->formulas);
    map_free(&proof->slot_numbers, NULL);
    ARRAY_FREE(&proof->slots);
    ARRAY_FREE(&proof->steps);
    ARRAY_FREE(&proof->first_steps);
}

/* Whether the block ends a loop that has an exchange, no inner loop and one block before it. */
static bool ends_candidate(const struct bytecode *bytecode, const uint32_t *predecessors,
                           uint32_t latch)
{
    const struct block *blocks = bytecode->blocks.items;
    uint32_t header = blocks[latch].targets[0];
    if (blocks[latch].exit != EXIT_JUMP || !header || header > latch || predecessors[header] != 2 ||
        blocks[header - 1].exit != EXIT_JUMP || blocks[header - 1].targets[0] != header)
        return false;
    for (uint32_t i = latch; i-- > header;) {
        if (blocks[i].exit == EXIT_JUMP && blocks[i].targets[0] <= i)
            return false;
    }
    for (uint32_t i = blocks[header].first; i < blocks[latch].end; i++) {
        if (exchanges(&bytecode->operations.items[i]))
            return true;
    }
    return false;
}

static void note_read(struct read_span *span, uint32_t operation)
{
    *span = (struct read_span){span->end ? span->first : operation, operation + 1};
}

/* A branch counts as the last operation of its block, or else as the next. */
static struct read_span *find_reads(const struct bytecode *bytecode, size_t register_count)
{
    struct read_span *reads = memory_zeroed(register_count * sizeof *reads);
    ARRAY_FOREACH (block, &bytecode->blocks) {
        for (uint32_t i = block->first; i < block->end; i++) {
            OPERAND_FOREACH (operand, &bytecode->operations.items[i])
                note_read(&reads[*operand], i);
        }
        note_read(&reads[block->condition], block->end - (block->end > block->first));
    }
    return reads;
}

/* `blank` has the loop's blocks. The proof starts as early as it can, to take in the first read. */
static bool try_loop(const struct proof *blank, const struct read_span *reads)
{
    const struct block *lead_in = &blank->bytecode->blocks.items[blank->lead_in];
    uint32_t start = lead_in->end - MIN(lead_in->end - lead_in->first, MAX_LEAD_IN);
    int64_t length = blank->bytecode->blocks.items[blank->latch].end - start;
    int64_t work_left = WORK_FOR_OPERATION * (length + blank->latch - blank->lead_in);
    for (;;) {
        struct proof proof = *blank;
        proof.start = start;
        proof.work_left = work_left - length;
        bool holds = prove(&proof, reads);
        if (holds)
            replace_loop(&proof);
        proof_free(&proof);
        if (holds || !proof.restart)
            return holds;
        start = proof.restart;
        work_left = proof.work_left;
    }
}

bool replace_retry_loops(struct bytecode *bytecode, struct registers *registers)
{
    uint32_t *predecessors = memory_zeroed(bytecode->blocks.count * sizeof *predecessors);
    ARRAY_FOREACH (block, &bytecode->blocks) {
        for (unsigned i = 0; i < block_target_count(block); i++)
            predecessors[block->targets[i]]++;
    }
    struct read_span *reads = NULL;
    bool has_replaced = false;
    size_t limit = registers->all.count + MAX_NEW_REGISTERS;
    /* From the last, so that the blocks of each loop still have their operations in one run. */
    for (uint32_t latch = bytecode->blocks.count; bytecode->is_reducible && latch-- > 0;) {
        if (registers->all.count > limit || !ends_candidate(bytecode, predecessors, latch))
            continue;
        reads = reads ?: find_reads(bytecode, registers->all.count);
        struct proof blank = {{bytecode, .registers = registers},
                              bytecode,
                              predecessors,
                              .lead_in = bytecode->blocks.items[latch].targets[0] - 1,
                              latch};
        has_replaced |= try_loop(&blank, reads);
    }
    free(reads);
    free(predecessors);
    return has_replaced;
}
