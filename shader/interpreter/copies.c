/* Copies of structures, and asynchronous copies. */
#include <sys/param.h>

#include "shader/interpreter/worker.h"

enum { MAX_PENDING_COPIES = 1 << 16, BYTES_WORTH_A_CLOCK = 1024 };

/* One piece at a time, as loads and stores would. A piece is as wide as the number in it. */
static void copy_pieces(struct worker *worker, struct lane_access to, struct lane_access from,
                        value_state doubt)
{
    for (uint64_t left = from.size; left; left -= from.size) {
        unsigned inexact = from.place->memory.states[from.at] & BYTE_INEXACT & ~BYTE_INEXACT_TEXEL;
        unsigned size = inexact ? inexact / byte_inexact_of_size(1) : from.operation->size;
        from.size = to.size =
            size <= MIN(left, sizeof(uint64_t)) && !(size & (size - 1)) ? size : 1;
        struct scalar_value value = read_scalar(&from);
        value.state |= doubt;
        if (place_has_history(from.place) && races_check(worker, &from, NULL))
            value.state |= STATE_FREE;
        if (place_has_history(to.place))
            races_check(worker, &to, &value);
        write_scalar(worker, &to, value, byte_inexact_of_size(to.size));
        from.at += from.size;
        to.at += to.size;
    }
}

/* Returns false if either end could not be reached. */
static bool copy_bytes(struct worker *worker, const struct operation *operation, uint32_t lane,
                       uint64_t size, uint64_t target_offset, uint64_t source_offset)
{
    struct lane_access to = {.size = size, lane, ACTION_WRITE, operation};
    struct lane_access from = {.size = size, lane, ACTION_READ, operation};
    value_state source = resolve_access(worker, &from, 1, source_offset, 1);
    if (resolve_access(worker, &to, 0, target_offset, 1) & STATE_UNKNOWN)
        return false;
    if (source & STATE_UNKNOWN) {
        struct device_memory memory = to.place->memory;
        device_memory_taint(&memory, range_at(to.at, size), BYTE_UNKNOWN);
    } else {
        copy_pieces(worker, to, from, source);
    }
    worker->result.steps += size / MAX_GROUP_SIZE;
    if (size >= BYTES_WORTH_A_CLOCK && run_is_late(worker->run))
        worker_abandon(worker, GAP_DEADLINE, operation->line);
    return true;
}

/* False, after giving up, for a count that is not certain. */
static bool take_count(struct worker *worker, const struct operation *operation,
                       const struct row *row, uint32_t lane, uint64_t *count)
{
    value_state state = integer_state(row, lane);
    *count = row->values[lane];
    if (state & STATE_UNDEFINED)
        fault_undefined(worker, state, lane, ACTION_ADDRESS, operation->line);
    if (state & (STATE_UNDEFINED | STATE_UNKNOWN))
        worker_abandon(worker, state & STATE_UNDEFINED ? GAP_AFTER_FAULT : GAP_UNKNOWN_DATA,
                       operation->line);
    else if (state)
        taint_reach(worker, UINT64_MAX, lane, state);
    return !worker->is_abandoned;
}

void run_copy(struct worker *worker, const struct operation *operation)
{
    ACTIVE_FOREACH (lane, worker) {
        uint64_t size;
        if (take_count(worker, operation, operand_row(worker, operation, 2), lane, &size) && size)
            copy_bytes(worker, operation, lane, size, 0, 0);
    }
}

/* One more than the first lane that is not active or differs in one of these registers, or 0. */
static uint32_t find_dissenter(const struct worker *worker, const uint32_t *numbers, size_t count)
{
    uint32_t first = worker->active[0];
    for (uint32_t lane = 0; lane < worker->lane_count; lane++) {
        bool agrees = worker->mask[lane];
        for (size_t i = 0; i < count; i++) {
            const struct row *row = &worker->rows[numbers[i]];
            agrees &= row->values[lane] == row->values[first] ||
                      row_states(worker, row)[lane] & STATE_UNKNOWN;
        }
        if (!agrees)
            return lane + 1;
    }
    return 0;
}

static void require_uniform(struct worker *worker, const struct operation *operation,
                            const uint32_t *numbers, size_t count)
{
    uint32_t first = worker->active[0];
    uint32_t dissenter = find_dissenter(worker, numbers, count);
    struct fault *fault = dissenter ? fault_at(worker, FAULT_DIVERGENT_BARRIER, NULL, first,
                                               ACTION_BARRIER, operation->line)
                                    : NULL;
    if (fault)
        fault->other = worker_event(worker, worker->group, dissenter - 1,
                                    worker->mask[dissenter - 1] ? ACTION_BARRIER : ACTION_NONE, 0);
    if (dissenter)
        worker_abandon(worker, GAP_AFTER_FAULT, operation->line);
}

void run_async_copy(struct worker *worker, const struct operation *operation, struct row *out)
{
    uint32_t first = worker->active[0];
    uint32_t numbers[] = {operation->operands[0], operation->operands[1], STAGED_ELEMENTS,
                          STAGED_TARGET_STRIDE,   STAGED_SOURCE_STRIDE,   STAGED_EVENT};
    bool is_event_in_doubt = integer_state(&worker->rows[STAGED_EVENT], first);
    require_uniform(worker, operation, numbers, LENGTH_OF(numbers) - is_event_in_doubt);
    uint64_t arguments[STAGED_EVENT - STAGED_ELEMENTS] = {0};
    for (int i = 0; i < STAGED_EVENT - STAGED_ELEMENTS; i++)
        take_count(worker, operation, &worker->rows[STAGED_ELEMENTS + i], first, &arguments[i]);
    uint64_t clock = clock_advance(worker, operation->line);
    uint64_t given = worker->rows[STAGED_EVENT].values[first];
    struct pending_copy copy = {clock, given ? given : clock, operation->line, !arguments[0]};
    ARRAY_PUSH(&worker->copies, copy);
    if (worker->copies.count > MAX_PENDING_COPIES)
        worker_abandon(worker, GAP_TOO_LARGE, operation->line);
    uint64_t size = operation->number;
    for (uint64_t i = 0; i < MIN(arguments[0], MAX_SHARED_SIZE) && !worker->is_abandoned; i++) {
        if (!copy_bytes(worker, operation, async_lane(worker->run), size, i * arguments[1] * size,
                        i * arguments[2] * size))
            break;
        worker->result.steps++;
    }
    clock_advance(worker, operation->line);
    ACTIVE_FOREACH (lane, worker)
        row_put(out, lane, (struct scalar_value){.bits = copy.event});
}

void run_async_wait(struct worker *worker, const struct operation *operation)
{
    const struct row *events = operand_row(worker, operation, 0);
    uint32_t first = worker->active[0];
    bool awaits_all = !operation->operands[0] || integer_state(events, first);
    require_uniform(worker, operation, operation->operands, !awaits_all);
    for (size_t i = worker->copies.count; i-- > 0;) {
        if (awaits_all || worker->copies.items[i].event == events->values[first])
            ARRAY_REMOVE(&worker->copies, i);
    }
}

void report_pending_copies(struct worker *worker)
{
    ARRAY_FOREACH (copy, &worker->copies) {
        if (copy->is_empty)
            continue;
        struct fault *fault = fault_add(worker, FAULT_UNDEFINED, FAULT_CERTAIN, 0, copy->line,
                                        UINT32_MAX - UNDEFINED_NO_WAIT);
        if (!fault)
            continue;
        fault->event =
            worker_event(worker, worker->group, async_lane(worker->run), ACTION_WRITE, copy->line);
        fault->cause = UNDEFINED_NO_WAIT;
    }
}
