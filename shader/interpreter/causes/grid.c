/* Finds a guard such as `if (id < count)` that the grid stops short of. It looks only at the last
 * work-group, where a grid that is large enough reaches the bound. */
#include <sys/param.h>

#include "shader/interpreter/causes/inspector.h"

enum { MAX_GUARDS = 16, MAX_BOUNDS = 1024 };

/* What a register was computed from, beside constants and the sizes of the grid and of buffers. */
enum register_inputs {
    FROM_GRID_X = 1 << 0, /* and the next two: the position of the invocation or of its group */
    FROM_GRID = 7,
    FROM_LOCAL_ID = 1 << 3,
    FROM_DATA = 1 << 4,
};

static unsigned inputs_of_builtin(const struct operation *operation)
{
    switch (operation->number) {
    case SpvBuiltInGlobalInvocationId:
    case SpvBuiltInWorkgroupId:
        return FROM_GRID_X << operation->variant % 3;
    case SpvBuiltInGlobalLinearId:
        return FROM_GRID;
    case SpvBuiltInNumWorkgroups:
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInEnqueuedWorkgroupSize:
    case SpvBuiltInGlobalSize:
    case SpvBuiltInGlobalOffset:
        return 0;
    default:
        return FROM_LOCAL_ID;
    }
}

static unsigned inputs_of_result(const uint8_t *inputs, const struct operation *operation)
{
    const uint32_t *operands = operation->operands;
    unsigned all = inputs[operands[0]] | inputs[operands[1]] | inputs[operands[2]];
    switch (operation->code) {
    case OP_BUILTIN:
        return inputs_of_builtin(operation);
    case OP_BYTES_LEFT:
        return 0;
    case OP_LOAD:
    case OP_IMAGE_QUERY:
        return all | FROM_DATA;
    case OP_ATOMIC:
        return FROM_LOCAL_ID | FROM_DATA;
    default:
        return all;
    }
}

static uint64_t global_id(const struct worker *worker, unsigned dimension, uint32_t lane)
{
    return worker->group_id[dimension] * worker->run->group_size[dimension] +
           worker->local_ids[dimension][lane];
}

/* Zero unless each active lane's index is the same multiple of its global id. */
static uint64_t step_of(const struct worker *worker, const struct row *indices, unsigned dimension)
{
    uint32_t last = worker->active[worker->active_count - 1];
    uint64_t id = global_id(worker, dimension, last);
    uint64_t step = id ? indices->values[last] / id : 1;
    ACTIVE_FOREACH (lane, worker) {
        if (indices->values[lane] != step * global_id(worker, dimension, lane))
            return 0;
    }
    return step;
}

/* A bound may as well be a threshold, or the size of something else. */
static bool some_memory_holds(const struct run *run, uint64_t elements)
{
    ARRAY_FOREACH (touched, &run->touched) {
        if ((*touched)->memory->size / MAX((*touched)->use.granule, 1) >= elements)
            return true;
    }
    return false;
}

static void note_guard(struct worker *worker, struct grid_guard guard, unsigned bound_inputs)
{
    struct grid_guards *grid = &worker->inspector->grid;
    const struct run *run = worker->run;
    uint64_t needed = howmany(guard.bound, guard.step);
    uint64_t launched = run->launch->global_size[guard.dimension];
    /* A constant or a buffer's length is often a capacity, which a grid need not fill. */
    bool is_capacity = !(bound_inputs & FROM_DATA);
    if (needed <= launched || run->launch->global_offset[guard.dimension] ||
        (is_capacity && needed - launched >= run->group_size[guard.dimension]) ||
        grid->guards.count == MAX_GUARDS)
        return;
    ARRAY_FOREACH (known, &grid->guards) {
        if (known->bound == guard.bound && known->dimension == guard.dimension)
            return;
    }
    ARRAY_PUSH(&grid->guards, guard);
}

static void follow_comparison(struct worker *worker, const struct operation *operation, int side)
{
    struct grid_guards *grid = &worker->inspector->grid;
    const struct row *indices = operand_row(worker, operation, side);
    const struct row *bounds = operand_row(worker, operation, !side);
    unsigned index_inputs = grid->inputs[operation->operands[side]];
    unsigned bound_inputs = grid->inputs[operation->operands[!side]];
    uint32_t last = worker->active[worker->active_count - 1];
    uint64_t bound = bounds->values[last];
    if (!(index_inputs & (FROM_GRID | FROM_LOCAL_ID)) ||
        bound_inputs & (FROM_GRID | FROM_LOCAL_ID) || integer_state(bounds, last) ||
        bound > MIN(size_mask(operation->size) / 2, MAX_INVOCATIONS))
        return;
    unsigned dimension = __builtin_ctz(index_inputs);
    bool is_own_index = dimension < 3 && (index_inputs & ~FROM_LOCAL_ID) == 1U << dimension;
    uint64_t step = is_own_index ? step_of(worker, indices, dimension) : 0;
    if (step) {
        struct fault_event event = lane_event(worker, last, ACTION_BRANCH, operation->line);
        note_guard(worker, (struct grid_guard){bound, step, dimension, event}, bound_inputs);
        return;
    }
    /* A loop over the grid, or a second element for each invocation, may make up for it. */
    uint64_t reached = (uintptr_t)map_get(&grid->reached, bound);
    ACTIVE_FOREACH (lane, worker) {
        if (indices->values[lane] <= size_mask(operation->size) / 2)
            reached = MAX(reached, indices->values[lane] + 1);
    }
    if (reached && (grid->reached.count < MAX_BOUNDS || map_get(&grid->reached, bound)))
        map_put(&grid->reached, bound, (void *)(uintptr_t)reached);
}

/* Indices usually rise with the lanes, so the outer two tell the span. */
static void follow_access(struct worker *worker, const struct operation *operation)
{
    struct grid_guards *grid = &worker->inspector->grid;
    struct lane_access first = {.size = operation->size, worker->active[0], .operation = operation};
    struct lane_access last = first;
    last.lane = worker->active[worker->active_count - 1];
    if (!(grid->inputs[operation->operands[0]] & (FROM_GRID | FROM_LOCAL_ID)) ||
        !locate_access(worker, &first, 0, operation->number) ||
        !locate_access(worker, &last, 0, operation->number) || first.place != last.place ||
        last.place->space != SPACE_BUFFER || last.at < first.at)
        return;
    struct range elements = {(first.at - first.place->start) / first.size,
                             (last.at - last.place->start) / last.size + 1};
    struct range *span = map_get(&grid->spans, (uintptr_t)last.place);
    if (span)
        *span = range_hull(*span, elements);
    else
        map_put(&grid->spans, (uintptr_t)last.place, memory_copy(&elements, sizeof elements));
}

/* A reduction gives each invocation several elements, and tests the id for the short inputs. */
static bool accesses_end_at(const struct grid_guards *grid, uint64_t bound)
{
    MAP_FOREACH (entry, &grid->spans) {
        const struct range *span = entry->value;
        if (span->end == bound || span->end - span->start == bound)
            return true;
    }
    return false;
}

void grid_follow(struct worker *worker, const struct operation *operation)
{
    uint8_t *inputs = worker->inspector->grid.inputs;
    if (operation->code == OP_LESS || operation->code == OP_LESS_SIGNED) {
        follow_comparison(worker, operation, 0);
        follow_comparison(worker, operation, 1);
    } else if (operation->code == OP_LOAD || operation->code == OP_STORE) {
        follow_access(worker, operation);
    }
    if (operation->result)
        inputs[operation->result] = inputs_of_result(inputs, operation);
}

void grid_check(struct worker *worker)
{
    struct grid_guards *grid = &worker->inspector->grid;
    ARRAY_FOREACH (guard, &grid->guards) {
        uint64_t reached = (uintptr_t)map_get(&grid->reached, guard->bound);
        if (worker->has_gap || reached + guard->step > guard->bound ||
            accesses_end_at(grid, guard->bound) || !some_memory_holds(worker->run, guard->bound))
            continue;
        struct likely_cause *cause = cause_add(worker, CAUSE_SHORT_GRID, NULL, guard->event);
        if (cause) {
            cause->dimension = guard->dimension;
            cause->site.size = guard->step * worker->run->launch->global_size[guard->dimension];
            cause->site.limit = guard->bound;
        }
    }
    free(grid->inputs);
    ARRAY_FREE(&grid->guards);
    map_free(&grid->reached, NULL);
    map_free(&grid->spans, free);
    *grid = (struct grid_guards){0};
}
