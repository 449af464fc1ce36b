/* Hands each operation to its part of the interpreter, and moves registers. */
#include "shader/interpreter/doubts/variation.h"

void row_open_states(const struct worker *worker, struct row *row)
{
    if (!row->has_states)
        memset(row->states, 0, worker->run->width * sizeof *row->states);
    row->has_states = true;
}

static void row_open_bounds(const struct worker *worker, struct row *row)
{
    if (!row->has_bounds)
        memset(row->bounds, 0, worker->run->width * sizeof *row->bounds);
    row->has_bounds = true;
}

/* Either source may be the target. */
VECTOR_CLONES static void choose(const struct worker *worker, const uint64_t *conditions,
                                 const struct row *yes, const struct row *no, struct row *out)
{
    const value_state *states[] = {row_states(worker, no), row_states(worker, yes)};
    const double *bounds[] = {row_bounds(worker, no), row_bounds(worker, yes)};
    size_t first = worker->first;
    size_t end = worker->end;
#define CHOOSE(target, chosen, other)                \
    VECTOR_LOOP for (size_t i = first; i < end; i++) \
    {                                                \
        __typeof__(*(target)) one = (chosen)[i];     \
        __typeof__(*(target)) another = (other)[i];  \
        (target)[i] = conditions[i] ? one : another; \
    }
    struct row to = *out;
    const uint64_t *values[] = {no->values, yes->values};
    out->has_states = yes->has_states || no->has_states;
    out->has_bounds = yes->has_bounds || no->has_bounds;
    CHOOSE(to.values, values[1], values[0])
    if (out->has_states)
        CHOOSE(to.states, states[1], states[0])
    if (out->has_bounds)
        CHOOSE(to.bounds, bounds[1], bounds[0])
}

static void move_active(const struct worker *worker, const struct row *from, struct row *to)
{
    if (from->has_states)
        row_open_states(worker, to);
    if (from->has_bounds)
        row_open_bounds(worker, to);
    choose(worker, worker->mask, from, to, to);
}

static void move_all(const struct worker *worker, const struct row *from, struct row *to)
{
    size_t first = worker->first;
    size_t count = worker->end - first;
    if (from == to)
        return;
    memcpy(to->values + first, from->values + first, count * sizeof *to->values);
    to->has_states = from->has_states;
    to->has_bounds = from->has_bounds;
    if (from->has_states)
        memcpy(to->states + first, from->states + first, count * sizeof *to->states);
    if (from->has_bounds)
        memcpy(to->bounds + first, from->bounds + first, count * sizeof *to->bounds);
}

static void fill(const struct worker *worker, struct row *out, uint64_t value, value_state state)
{
    struct row to = *out;
    for (size_t i = worker->first, end = worker->end; i < end; i++)
        to.values[i] = value;
    for (size_t i = worker->first, end = worker->end; i < end && state; i++)
        to.states[i] = state;
    out->has_states = state;
}

static void run_select(struct worker *worker, const struct operation *operation, struct row *out)
{
    const struct row *condition = operand_row(worker, operation, 0);
    choose(worker, condition->values, operand_row(worker, operation, 1),
           operand_row(worker, operation, 2), out);
    if (!condition->has_states)
        return;
    row_open_states(worker, out);
    ACTIVE_FOREACH (lane, worker) {
        if (condition->states[lane])
            out->states[lane] = state_merged(
                state_derived(worker, operation, condition->states[lane], operation->size),
                out->states[lane]);
    }
}

VECTOR_CLONES static bool holds_for_all(const struct worker *worker, const uint64_t *conditions)
{
    const uint64_t *mask = worker->mask;
    uint64_t fails = 0;
    for (size_t i = worker->first; i < worker->end; i++)
        fails |= conditions[i] ? 0 : mask[i];
    return !fails;
}

static void run_require(struct worker *worker, const struct operation *operation, struct row *out)
{
    const struct row *condition = operand_row(worker, operation, 1);
    move_all(worker, operand_row(worker, operation, 0), out);
    if (!condition->has_states && holds_for_all(worker, condition->values))
        return;
    row_open_states(worker, out);
    ACTIVE_FOREACH (lane, worker) {
        value_state doubt = row_states(worker, condition)[lane];
        if (condition->values[lane] || doubt & (STATE_UNDEFINED | STATE_UNKNOWN) ||
            out->states[lane] & STATE_UNDEFINED) {
            out->states[lane] |= doubt & STATE_DOUBTS;
            continue;
        }
        struct origin origin = {operation->variant, .operation = operation, .is_possible = doubt,
                                .lane = lane,
                                .operands = {operand_row(worker, operation, 2)->values[lane]}};
        out->states[lane] = state_poisoned(worker, origin, operation->size);
    }
}

static void mark_free(const struct worker *worker, const struct operation *operation,
                      struct row *out)
{
    uint64_t negative_zero = size_mask(operation->size) / 2 + 1;
    ACTIVE_FOREACH (lane, worker) {
        if (operation->variant && out->values[lane] != negative_zero)
            continue;
        row_open_states(worker, out);
        out->states[lane] |= STATE_FREE;
    }
}

static void forget(struct worker *worker, const struct place *place)
{
    ACTIVE_FOREACH (lane, worker)
        memset(place->memory.states + place->start + lane * place->lane_stride, 0, place->size);
}

static void run_fence(struct worker *worker, const struct operation *operation)
{
    uint64_t now = clock_advance(worker, operation->line);
    for (int space = 0; space < SPACE_COUNT; space++) {
        if (operation->variant >> space & 1)
            worker->clocks.fences[space] = now;
    }
}

static void compute(struct worker *worker, const struct operation *operation, struct row *out)
{
    switch (operation->code) {
    case OP_ADD ... OP_LESS_SIGNED:
        run_integer(worker, operation, out);
        inherit_states(worker, operation, out);
        break;
    case OP_FLOAT_ADD ... OP_FLOAT_RELAX:
        run_float(worker, operation, out);
        inherit_states(worker, operation, out);
        break;
    case OP_MATH:
        run_math(worker, operation, out);
        inherit_states(worker, operation, out);
        break;
    case OP_FLOAT_RESIZE ... OP_FLOAT_TO_SIGNED:
        run_conversion(worker, operation, out);
        inherit_states(worker, operation, out);
        break;
    case OP_UNDEFINE:
        fill(worker, out, 0, state_undefined(operation->size, operation->number));
        break;
    case OP_MARK_FREE:
        move_all(worker, operand_row(worker, operation, 0), out);
        mark_free(worker, operation, out);
        break;
    case OP_SELECT:
        run_select(worker, operation, out);
        break;
    case OP_REQUIRE:
        run_require(worker, operation, out);
        break;
    case OP_BUILTIN:
        run_builtin(worker, operation, out);
        break;
    case OP_ARGUMENT:
        fill(worker, out, worker->run->arguments[operation->number], 0);
        break;
    case OP_LOAD:
        run_load(worker, operation, out);
        break;
    case OP_BYTES_LEFT:
    case OP_SPACE_OF:
        run_pointer_query(worker, operation, out);
        break;
    case OP_IMAGE_QUERY:
        run_image_query(worker, operation, out);
        break;
    case OP_TEXEL_ADDRESS:
        run_texel_address(worker, operation, out);
        break;
    case OP_COLLECTIVE:
        run_collective(worker, operation, out);
        break;
    case OP_CHECK_INDEX:
        move_all(worker, operand_row(worker, operation, 1), out);
        run_check_index(worker, operation, out);
        break;
    case OP_ATOMIC:
        run_atomic(worker, operation, out);
        return; /* its flags are about what it stores */
    default:
        run_async_copy(worker, operation, out);
    }
    if (operation->flags & OP_MUST_BE_FINITE)
        require_finite(worker, operation, out);
}

static void act(struct worker *worker, const struct operation *operation)
{
    switch (operation->code) {
    case OP_STORE:
        run_store(worker, operation);
        break;
    case OP_COPY:
        run_copy(worker, operation);
        break;
    case OP_FORGET:
        forget(worker, &worker->places[operation->number]);
        break;
    case OP_FENCE:
        run_fence(worker, operation);
        break;
    case OP_SUBGROUP_BARRIER:
        worker->clocks.subgroup_barrier = clock_advance(worker, operation->line);
        break;
    case OP_ASYNC_WAIT:
        run_async_wait(worker, operation);
        break;
    case OP_IMAGE_READ:
        run_image_read(worker, operation);
        break;
    case OP_IMAGE_WRITE:
        run_image_write(worker, operation);
        break;
    case OP_IMAGE_SAMPLE:
        run_image_sample(worker, operation);
        break;
    default:
        break;
    }
}

void execute(struct worker *worker, const struct operation *operation)
{
    struct row *result = &worker->rows[operation->result];
    bool is_masked = operation->flags & OP_MASKED && !worker->is_converged;
    if (!operation->result) {
        act(worker, operation);
    } else if (operation->code == OP_MOVE) {
        (is_masked ? move_active : move_all)(worker, operand_row(worker, operation, 0), result);
    } else {
        struct row *out = is_masked ? &worker->scratch : result;
        out->has_states = out->has_bounds = false;
        compute(worker, operation, out);
        if (UNLIKELY(worker->run->is_varied) && out->has_bounds)
            vary_result(worker, operation, out);
        if (is_masked)
            move_active(worker, out, result);
    }
}
