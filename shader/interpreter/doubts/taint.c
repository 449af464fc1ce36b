/* Memory whose contents are in doubt as a whole, and what a work-group leaves unexamined. */
#include "shader/interpreter/worker.h"

static unsigned taint_of(value_state state)
{
    return state & STATE_UNKNOWN ? BYTE_UNKNOWN : BYTE_FREE;
}

static void taint_memory(struct touched_memory *touched, value_state state)
{
    if (!(atomic_load_explicit(&touched->taint, memory_order_relaxed) & taint_of(state)))
        touched->taint |= taint_of(state);
    if (!atomic_load_explicit(&touched->may_differ_anywhere, memory_order_relaxed))
        touched->may_differ_anywhere = true;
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

reach_set reach_of_write(const struct bytecode *bytecode, const struct place *place)
{
    reach_set reach =
        place->variable ? bytecode->variables.items[place->variable].written_with : REACH_BOUND;
    /* GLSL cannot choose between two private variables. */
    return bytecode->module->is_kernel ? reach : reach & ~REACH_PRIVATE;
}

void taint_targets(struct worker *worker, const struct place *place, uint32_t lane,
                   value_state state)
{
    taint_place(worker, place, lane, state);
    taint_reach(worker, reach_of_write(worker->bytecode, place), lane, state);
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
