#include <pthread.h>

#include "shader/interpreter/worker.h"

enum { LOCK_COUNT = 64, BYTES_FOR_LOCK = 64 };

/* An update changes a value, its state and its bound together. */
static pthread_mutex_t locks[LOCK_COUNT] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

/* Whether the memory ends the same in whatever order the launch's atomics run. */
static bool commute(const struct touched_memory *touched)
{
    uint32_t atomics = touched ? touched->use.atomics : ATOMIC_ADD;
    return !(atomics & (atomics - 1)) && atomics != ATOMIC_OTHER;
}

static struct scalar_value updated(struct worker *worker, const struct lane_access *access,
                                   struct scalar_value before)
{
    const struct operation *operation = access->operation;
    struct scalar_value operand = row_get(operand_row(worker, operation, 1), access->lane);
    if (operation->variant == ATOMIC_STORE || operation->variant == ATOMIC_EXCHANGE)
        return operand;
    before.state = state_derived(worker, operation, before.state, operation->size);
    if (operation->variant != ATOMIC_COMPARE_EXCHANGE) {
        operand.state = state_derived(worker, operation, operand.state, operation->size);
        return combine_scalars(worker, operation->variant, operation->size, before, operand);
    }
    struct scalar_value expected = row_get(operand_row(worker, operation, 2), access->lane);
    struct scalar_value after = before.bits == expected.bits ? operand : before;
    after.state =
        state_merged(state_merged(before.state, state_derived(worker, operation, expected.state,
                                                              operation->size)),
                     after.state);
    return after;
}

/* A comparison that fails only reads. */
static bool changes_memory(const struct worker *worker, const struct lane_access *access,
                           struct scalar_value before)
{
    const struct operation *operation = access->operation;
    if (operation->variant == ATOMIC_COMPARE_EXCHANGE)
        return before.bits == operand_row(worker, operation, 2)->values[access->lane];
    return operation->variant != ATOMIC_LOAD;
}

static struct scalar_value run_one(struct worker *worker, const struct operation *operation,
                                   uint32_t lane)
{
    bool writes = operation->variant != ATOMIC_LOAD;
    struct lane_access access = {
        .size = operation->size, lane, writes ? ACTION_ATOMIC : ACTION_READ, operation};
    value_state state = resolve_access(worker, &access, 0, 0, operation->size);
    if (state & STATE_UNKNOWN)
        return (struct scalar_value){.state = state & STATE_DOUBTS};
    const struct place *place = access.place;
    pthread_mutex_t *lock = worker->run->has_threads && place->space != SPACE_SHARED
                                ? &locks[access.at / BYTES_FOR_LOCK % LOCK_COUNT]
                                : NULL;
    if (lock)
        pthread_mutex_lock(lock);
    struct scalar_value before = read_scalar(&access);
    access.action = changes_memory(worker, &access, before) ? ACTION_ATOMIC : ACTION_ATOMIC_READ;
    /* What an atomic acquires orders the accesses after it, and not itself. */
    if (place_has_history(place))
        races_check(worker, &access, NULL);
    races_synchronise(worker, place->space, operation->variant != ATOMIC_STORE, writes);
    bool is_alone = worker->run->group_count == 1 && worker->lane_count == 1;
    if (writes) {
        struct scalar_value after = updated(worker, &access, before);
        after.state |= is_alone || commute(place->touched) ? 0 : STATE_FREE;
        write_scalar(worker, &access, after, byte_inexact_of_size(operation->size));
    }
    if (lock)
        pthread_mutex_unlock(lock);
    before.state |= state | (is_alone ? 0 : STATE_FREE);
    return before;
}

void run_atomic(struct worker *worker, const struct operation *operation, struct row *out)
{
    ACTIVE_FOREACH (lane, worker)
        row_put(out, lane, run_one(worker, operation, lane));
}
