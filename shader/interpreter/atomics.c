/* Atomics, and what they leave in memory in whatever order a driver runs them. */
#include <pthread.h>
#include <sys/param.h>

#include "shader/interpreter/bounds.h"

enum { LOCK_COUNT = 64, BYTES_FOR_LOCK = 64, WORD = sizeof(uint32_t) };

/* What atomics have done to one word. The terms of a sum include the value that it started from. */
struct tally {
    double sum;
    double magnitude; /* the sum of the terms' absolute values */
    double carried;   /* the sum of their bounds */
    uint32_t terms;   /* but for zeros */
    int16_t grain;    /* each term is a multiple of two to this power */
    uint8_t kind;     /* of its atomics, or ATOMIC_EXCHANGE if they have several */
    uint8_t size;
};

/* An update changes a value, its state and its bound together. */
static pthread_mutex_t locks[LOCK_COUNT] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

/* Whether the memory ends the same in whatever order the launch's atomics run. */
static bool commute(const struct touched_memory *touched)
{
    uint32_t atomics = touched ? touched->use.atomics : ATOMIC_ADD;
    return !(atomics & (atomics - 1)) && atomics != ATOMIC_OTHER;
}

void tallies_reset(struct touched_memory *touched)
{
    if (!touched->use.has_float_atomics)
        return;
    free(touched->tallies);
    touched->tallies = calloc(touched->memory->size / WORD + 1, sizeof *touched->tallies);
}

/* NULL if the memory has none. */
static struct tally *tally_at(const struct lane_access *access)
{
    const struct touched_memory *touched = access->place->touched;
    return touched && touched->tallies ? &touched->tallies[access->at / WORD] : NULL;
}

/* Notes an atomic that writes. Returns whether it commutes with the earlier ones at its address, so
 * that one buffer can hold a sum, a maximum and a count. */
static bool tally_kind(struct tally *tally, const struct operation *operation)
{
    unsigned kind = operation->variant == OP_SUBTRACT ? OP_ADD : operation->variant;
    bool commutes = true;
    for (struct tally *word = tally; word < tally + operation->size / WORD; word++) {
        bool agrees = !word->kind || (word->kind == kind && word->size == operation->size);
        word->kind = agrees ? kind : ATOMIC_EXCHANGE;
        word->size = operation->size;
        commutes &= word->kind < OP_COUNT;
    }
    return commutes;
}

static void tally_add(struct tally *tally, struct scalar_value term,
                      const struct float_rules *rules)
{
    double value = float_decode(term.bits, tally->size);
    tally->sum += value;
    tally->magnitude += fabs(value);
    tally->carried += with_flush(value, term.bound, rules);
    tally->terms += (value != 0 || term.bound != 0) && tally->terms < UINT32_MAX;
    if (value != 0 && isfinite(value)) {
        int exponent;
        uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
        tally->grain =
            (int16_t)MIN(tally->grain, exponent - DBL_MANT_DIG + __builtin_ctzll(digits));
    }
}

/* No partial sum, in any order or grouping, exceeds the terms' magnitude. Each addition may be off
 * by one unit in the last place of that, or flush a denormal. If all partial sums fit the format,
 * as when whole numbers are counted, none is rounded. */
static struct scalar_value tally_total(const struct tally *tally, const struct float_rules *rules)
{
    const struct float_format *format = &rules->format;
    struct scalar_value total = {.bits = float_encode(tally->sum, tally->size)};
    /* Our own additions round too, and so does the total. */
    double growth = tally->terms * (format->epsilon + DBL_EPSILON / 2);
    double reach = tally->magnitude + tally->carried;
    if (tally->carried != 0 || tally->grain < format->min_exponent ||
        !(reach < ldexp(2, tally->grain + format->fraction_bits)))
        total.bound = tally->carried + (growth * reach + 2.0 * tally->terms * format->min_normal) /
                                           fmax(1 - growth, 0);
    if (!(reach + total.bound <= format->max))
        total.bound = INFINITY;
    return total;
}

static struct scalar_value summed(const struct worker *worker, struct tally *tally,
                                  struct scalar_value before, struct scalar_value term)
{
    struct float_rules rules = float_rules_of(worker, tally->size);
    struct scalar_value last = tally_total(tally, &rules);
    /* A plain store since the last term starts a new sum. */
    if (!tally->terms || last.bits != before.bits ||
        bound_pack(last.bound) != bound_pack(before.bound)) {
        *tally = (struct tally){.grain = DBL_MAX_EXP, tally->kind, tally->size};
        tally_add(tally, before, &rules);
    }
    tally_add(tally, term, &rules);
    struct scalar_value total = tally_total(tally, &rules);
    total.state = state_merged(before.state, term.state);
    return total;
}

static struct scalar_value combined_floats(struct worker *worker, const struct lane_access *access,
                                           struct scalar_value before, struct scalar_value operand)
{
    const struct operation *operation = access->operation;
    unsigned size = operation->size;
    struct tally *tally = tally_at(access);
    struct scalar_value after =
        tally && operation->variant == OP_FLOAT_ADD
            ? summed(worker, tally, before, operand)
            : combine_scalars(worker, operation->variant, size, before, operand);
    double x = float_decode(before.bits, size);
    double y = float_decode(operand.bits, size);
    bool has_special = !isfinite(x) || !isfinite(y);
    if (operation->flags & OP_MUST_BE_FINITE && !isfinite(float_decode(after.bits, size)) &&
        !(after.state & (STATE_UNDEFINED | STATE_UNKNOWN))) {
        struct origin origin = {UNDEFINED_NOT_FINITE, .operation = operation,
                                .is_possible = after.state || !has_special, .lane = access->lane,
                                .operands = {after.bits}};
        after.state = state_poisoned(worker, origin, size);
    }
    /* Of two zeros, either may stay. */
    if (operation->variant != OP_FLOAT_ADD && x == y && before.bits != operand.bits)
        after.bound += BOUND_NEGLIGIBLE;
    /* A loop's comparison may keep a NaN that fmin() or fmax() would drop. */
    if (isnan(x) || isnan(y) || (has_special && worker->bytecode->has_finite_math))
        after.state |= STATE_FREE;
    return after;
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
        return operation->variant > OP_LESS_SIGNED
                   ? combined_floats(worker, access, before, operand)
                   : combine_scalars(worker, operation->variant, operation->size, before, operand);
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

/* NULL if no other thread can reach the memory. */
static pthread_mutex_t *take_lock(const struct worker *worker, const struct lane_access *access)
{
    if (!worker->run->has_threads || access->place->space == SPACE_SHARED)
        return NULL;
    pthread_mutex_t *lock = &locks[access->at / BYTES_FOR_LOCK % LOCK_COUNT];
    pthread_mutex_lock(lock);
    return lock;
}

struct scalar_value atomic_peek(const struct worker *worker, const struct lane_access *access)
{
    pthread_mutex_t *lock = take_lock(worker, access);
    struct scalar_value value = read_scalar(access);
    if (lock)
        pthread_mutex_unlock(lock);
    return value;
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
    pthread_mutex_t *lock = take_lock(worker, &access);
    struct scalar_value before = read_untainted(&access);
    access.action = changes_memory(worker, &access, before) ? ACTION_ATOMIC : ACTION_ATOMIC_READ;
    /* What an atomic acquires orders the accesses after it, and not itself. */
    if (place_has_history(place))
        races_check(worker, &access, NULL);
    races_synchronise(worker, place->space, operation->variant != ATOMIC_STORE, writes);
    bool is_alone = worker->run->group_count == 1 && worker->lane_count == 1;
    if (writes) {
        struct tally *tally = tally_at(&access);
        bool commutes = tally ? tally_kind(tally, operation) : commute(place->touched);
        struct scalar_value after = updated(worker, &access, before);
        after.state |= is_alone || commutes ? 0 : STATE_FREE;
        write_scalar(worker, &access, after, byte_inexact_of_size(operation->size));
    }
    if (lock)
        pthread_mutex_unlock(lock);
    before.state |=
        state | (is_alone && !(place->touched && place->touched->taint) ? 0 : STATE_FREE);
    return before;
}

void run_atomic(struct worker *worker, const struct operation *operation, struct row *out)
{
    for (uint32_t i = 0, count = worker->active_count; i < count; i++) {
        uint32_t lane = worker->active[worker->run->is_varied ? count - 1 - i : i];
        row_put(out, lane, run_one(worker, operation, lane));
    }
}
