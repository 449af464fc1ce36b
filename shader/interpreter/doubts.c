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
    free(is_listed);
    free(marks);
    return region;
}

static unsigned taint_of(value_state state)
{
    return state & STATE_UNKNOWN ? BYTE_UNKNOWN : BYTE_FREE;
}

static void taint_memory(struct touched_memory *touched, value_state state)
{
    if (!(atomic_load_explicit(&touched->taint, memory_order_relaxed) & taint_of(state)))
        touched->taint |= taint_of(state);
}

void taint_reach(struct worker *worker, reach_set reach, uint32_t lane, value_state state)
{
    uint64_t private_size = worker->bytecode->private_size;
    if (reach & REACH_PRIVATE)
        device_memory_taint(&worker->private_memory, range_at(lane * private_size, private_size),
                            taint_of(state));
    if (reach & REACH_SHARED)
        taint_memory(&worker->shared, state);
    ARRAY_FOREACH (touched, &worker->run->touched) {
        if ((*touched)->reach & reach && ((*touched)->use.writes || (*touched)->use.atomics))
            taint_memory(*touched, state);
    }
}

void taint_place(struct worker *worker, const struct place *place, uint32_t lane, value_state state)
{
    if (place->touched)
        taint_memory(place->touched, state);
    else if (place->space == SPACE_PRIVATE)
        device_memory_taint(&worker->private_memory,
                            range_at(place->start + lane * place->lane_stride, place->size),
                            taint_of(state));
}

void taint_targets(struct worker *worker, const struct place *place, uint32_t lane,
                   value_state state)
{
    const struct bytecode *bytecode = worker->bytecode;
    reach_set reach = place->variable ? bytecode->variables.items[place->variable].written_with
                                      : ~(REACH_PRIVATE | REACH_SHARED);
    taint_place(worker, place, lane, state);
    /* GLSL cannot choose between two private variables. */
    taint_reach(worker, bytecode->module->is_kernel ? reach : reach & ~REACH_PRIVATE, lane, state);
}

void taint_outputs(struct worker *worker)
{
    if (!atomic_load_explicit(&worker->run->has_free_outputs, memory_order_relaxed))
        worker->run->has_free_outputs = true;
}

static void note_gap(struct worker *worker, enum gap gap, uint32_t line)
{
    worker->has_gap = true;
    if (gap > worker->result.gap) {
        worker->result.gap = gap;
        worker->result.gap_line = line;
    }
}

static enum gap gap_of(value_state state)
{
    return state & STATE_AFTER_FAULT ? GAP_AFTER_FAULT : GAP_UNKNOWN_DATA;
}

void worker_note_if_unbound(struct worker *worker, const struct place *place)
{
    if (place && worker->bytecode->variables.items[place->variable].is_resource &&
        worker->run->launch->bindings[place->variable].is_unbound)
        worker->result.unbound_variable = place->variable;
}

void worker_note_gap(struct worker *worker, value_state state, uint32_t line)
{
    note_gap(worker, gap_of(state), line);
}

void worker_abandon(struct worker *worker, enum gap gap, uint32_t line)
{
    note_gap(worker, gap, line);
    worker->is_abandoned = true;
    taint_reach(worker, ~REACH_PRIVATE, 0, STATE_UNKNOWN);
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
        } else if (!own->doubted) {
            own->doubted = region;
            worker->doubted_lanes++;
            worker->result.free_choices += (region->writes & ~REACH_PRIVATE) != 0;
            taint_reach(worker, region->writes & ~REACH_PRIVATE, lane, state);
        }
    }
}

void doubts_arrive(struct worker *worker, uint32_t block)
{
    ACTIVE_FOREACH (lane, worker) {
        const struct branch_region *region = worker->lanes[lane].doubted;
        if (!region || region->join != block)
            continue;
        ARRAY_FOREACH (number, &region->registers) {
            row_open_states(worker, &worker->rows[*number]);
            worker->rows[*number].states[lane] |= STATE_FREE;
        }
        taint_reach(worker, region->writes & REACH_PRIVATE, lane, STATE_FREE);
        worker->lanes[lane].doubted = NULL;
        worker->doubted_lanes--;
    }
}
