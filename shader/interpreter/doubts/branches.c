/* Branches whose way is not certain. A lane with a free condition goes our way, and all that either
 * path may write becomes free where they meet. One with an unknown condition goes straight there,
 * and the same becomes unknown. */
#include "shader/interpreter/worker.h"

#include <sys/param.h>

enum mark { UNSEEN, PENDING, VISITED };

static void add_block(struct branch_region *region, const struct bytecode *bytecode,
                      const struct block *block, bool *is_listed)
{
    region->writes |= block->writes;
    region->synchronises |= block->exit == EXIT_BARRIER;
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct operation *operation = &bytecode->operations.items[i];
        region->synchronises |=
            operation->code == OP_FENCE || operation->code == OP_COLLECTIVE ||
            (operation->code >= OP_SUBGROUP_BARRIER && operation->code <= OP_ASYNC_WAIT);
        if (operation->flags & OP_MASKED && !is_listed[operation->result]) {
            is_listed[operation->result] = true;
            ARRAY_PUSH(&region->registers, operation->result);
        }
    }
}

static uint64_t words_written_by(const struct bytecode *bytecode, const struct block *block)
{
    uint64_t words = 0;
    for (uint32_t i = block->first; i < block->end && block->writes & REACH_BOUND; i++) {
        const struct operation *operation = &bytecode->operations.items[i];
        if (operation->code == OP_STORE || operation->code == OP_ATOMIC)
            words += howmany(operation->size, sizeof(uint32_t));
        else if (operation->code == OP_COPY)
            return UNCOUNTED_WORDS;
    }
    return words;
}

static struct branch_path find_path(const struct bytecode *bytecode, uint32_t start, uint32_t join)
{
    struct branch_path path = {0};
    bool has_loop = false;
    bool *is_seen = memory_zeroed(bytecode->blocks.count * sizeof *is_seen);
    ARRAY(uint32_t) pending = {0};
    ARRAY_PUSH(&pending, start);
    while (pending.count) {
        uint32_t at = pending.items[--pending.count];
        const struct block *block = &bytecode->blocks.items[at];
        if (at == join || is_seen[at])
            continue;
        is_seen[at] = true;
        path.writes |= block->writes & REACH_BOUND;
        path.words = MIN(path.words + words_written_by(bytecode, block), UNCOUNTED_WORDS);
        for (unsigned i = 0; i < block_target_count(block); i++) {
            has_loop |= block->targets[i] <= at;
            ARRAY_PUSH(&pending, block->targets[i]);
        }
    }
    path.words = has_loop ? UNCOUNTED_WORDS : path.words;
    ARRAY_FREE(&pending);
    free(is_seen);
    return path;
}

/* Visits the earliest pending block until only one is left, past all that were visited. */
static struct branch_region *find_region(const struct bytecode *bytecode, uint32_t branch)
{
    struct branch_region *region = memory_zeroed(sizeof *region);
    uint8_t *marks = memory_zeroed(bytecode->blocks.count);
    bool *is_listed = memory_zeroed(bytecode->register_count * sizeof *is_listed);
    uint32_t pending = 0;
    uint32_t latest = branch;
    for (uint32_t at = branch;;) {
        const struct block *block = &bytecode->blocks.items[at];
        for (unsigned i = 0; i < block_target_count(block); i++) {
            uint32_t target = block->targets[i];
            pending += marks[target] == UNSEEN;
            at = marks[target] == UNSEEN ? MIN(at, target) : at;
            marks[target] = marks[target] == UNSEEN ? PENDING : marks[target];
        }
        while (at + 1 < bytecode->blocks.count && marks[at] != PENDING)
            at++;
        if (at + 1 == bytecode->blocks.count || (pending == 1 && at > latest)) {
            region->join = at;
            break;
        }
        marks[at] = VISITED;
        pending--;
        latest = MAX(latest, at);
        add_block(region, bytecode, &bytecode->blocks.items[at], is_listed);
    }
    region->repeats = marks[branch] == VISITED;
    for (size_t i = 0; i < LENGTH_OF(region->paths); i++)
        region->paths[i] =
            find_path(bytecode, bytecode->blocks.items[branch].targets[i], region->join);
    free(is_listed);
    free(marks);
    return region;
}

static void take_free_branch(struct worker *worker, const struct branch_region *region,
                             uint32_t lane, bool condition)
{
    struct lane *own = &worker->lanes[lane];
    const struct branch_path *other = &region->paths[condition];
    worker->result.has_free_accesses = true;
    /* A lane's part in a group function can change what the others write. */
    if (region->synchronises)
        uncertain_words_add(worker, region->writes, UNCOUNTED_WORDS);
    else
        uncertain_words_add(worker, other->writes, other->words);
    const struct branch_region **nested = worker->doubted_regions[lane];
    if (own->doubt_depth && nested[own->doubt_depth - 1]->join == region->join)
        return;
    /* What it chooses would pass for exact until the enclosing region ends. */
    if (own->doubt_depth == LENGTH_OF(*worker->doubted_regions)) {
        uncertain_words_add(worker, nested[own->doubt_depth - 1]->writes, UNCOUNTED_WORDS);
        return;
    }
    worker->doubted_lanes += !own->doubt_depth;
    nested[own->doubt_depth++] = region;
    taint_reach(worker, region->writes & REACH_SHARED, lane, STATE_FREE);
    uncertain_words_add(worker, region->writes, 0);
}

void doubt_branch(struct worker *worker, uint32_t block)
{
    const struct block *branch = &worker->bytecode->blocks.items[block];
    const struct branch_region *region = map_get(&worker->regions, block);
    ACTIVE_FOREACH (lane, worker) {
        struct lane *own = &worker->lanes[lane];
        value_state state = worker->rows[branch->condition].states[lane];
        own->block = UINT32_MAX;
        if (!state)
            continue;
        if (!region)
            map_put(&worker->regions, block,
                    (void *)(region = find_region(worker->bytecode, block)));
        if (state & STATE_UNDEFINED) {
            fault_undefined(worker, state, lane, ACTION_BRANCH, branch->line);
            /* Either path is one that a driver may take, and later launches need the results. */
            bool is_safe = !region->repeats && !region->synchronises && !(state & STATE_UNKNOWN);
            state = is_safe ? STATE_FREE : STATE_SPOILED;
        }
        if (state & STATE_UNKNOWN && region->synchronises) {
            worker_abandon(worker, gap_of(state), branch->line);
            return;
        }
        if (state & STATE_UNKNOWN) {
            own->block = region->join;
            worker_note_gap(worker, state, branch->line);
            ARRAY_FOREACH (number, &region->registers) {
                row_open_states(worker, &worker->rows[*number]);
                worker->rows[*number].states[lane] = state & STATE_SPOILED;
            }
            taint_reach(worker, region->writes, lane, state);
        } else {
            take_free_branch(worker, region, lane, worker->rows[branch->condition].values[lane]);
        }
    }
}

void doubts_arrive(struct worker *worker, uint32_t block)
{
    ACTIVE_FOREACH (lane, worker) {
        uint32_t *depth = &worker->lanes[lane].doubt_depth;
        const struct branch_region *region =
            *depth ? worker->doubted_regions[lane][*depth - 1] : NULL;
        if (!region || region->join != block)
            continue;
        ARRAY_FOREACH (number, &region->registers) {
            row_open_states(worker, &worker->rows[*number]);
            worker->rows[*number].states[lane] |= STATE_FREE;
        }
        taint_reach(worker, region->writes & REACH_PRIVATE, lane, STATE_FREE);
        worker->doubted_lanes -= --*depth == 0;
    }
}
