/* Writes that a driver may make elsewhere, or not at all, since a free value decides their address
 * or a branch before them. Each makes all of its buffer free, as nothing tells which words it
 * changes. But it can change only a few, and only by its own value or back to the old one. */
#include <math.h>
#include <sys/param.h>

#include "shader/bytecode/floats.h"
#include "shader/interpreter/worker.h"

enum { WORD = sizeof(uint32_t), MAX_RANGES_OF_VALUES = 1 << 20 };
#define FLOAT_SIGN (UINT64_C(1) << 31)

static struct uncertain_writes *writes_to(struct worker *worker, struct touched_memory *touched)
{
    if (!(atomic_load_explicit(&touched->taint, memory_order_relaxed) & BYTE_FREE))
        touched->taint |= BYTE_FREE;
    if (!worker->uncertain)
        worker->uncertain = memory_zeroed(worker->run->touched.count * sizeof *worker->uncertain);
    return &worker->uncertain[touched->index];
}

static void add_words(struct uncertain_writes *writes, uint64_t words)
{
    writes->any_words = MIN(writes->any_words + words, UNCOUNTED_WORDS);
}

void uncertain_words_add(struct worker *worker, reach_set reach, uint64_t words)
{
    if (!(reach & REACH_BOUND))
        return;
    ARRAY_FOREACH (touched, &worker->run->touched) {
        if ((*touched)->reach & reach && memory_may_be_written(*touched))
            add_words(writes_to(worker, *touched), words);
    }
}

/* Adds the floats of one sign whose magnitudes lie between these two. */
static void add_magnitudes(struct range_set *values, uint64_t sign, double least, double most)
{
    if (most >= 0)
        range_set_add(values, (struct range){sign + MAX(float_encode(fmax(least, 0), WORD), 1) - 1,
                                             sign + float_encode(most, WORD) + 2});
}

/* False if a driver may have any value in its place. */
static bool add_value(struct range_set *values, struct scalar_value value)
{
    double number = float_decode(value.bits, WORD);
    double bound = value.bound * (1 + BLAME_MARGIN);
    if (value.state || values->list.count >= MAX_RANGES_OF_VALUES ||
        (bound != 0 && !(fabs(number) + bound < float_format_of(WORD).max)))
        return false;
    if (bound != 0 || number == 0) {
        add_magnitudes(values, 0, number - bound, number + bound);
        add_magnitudes(values, FLOAT_SIGN, -number - bound, -number + bound);
    } else {
        range_set_add(values, range_at(value.bits & UINT32_MAX, 1));
    }
    return true;
}

static void list_value(struct uncertain_writes *writes, struct scalar_value value)
{
    if (add_value(&writes->values, value))
        writes->listed_words++;
    else
        add_words(writes, 1);
}

static struct scalar_value value_replaced(const struct lane_access *access)
{
    struct scalar_value old = read_untainted(access);
    bool is_only_unwritten = !(old.state & (STATE_DOUBTS | STATE_DERIVED));
    if (access->place->touched->knows_unwritten_bytes && is_only_unwritten)
        old.state = 0;
    return old;
}

/* Two words may differ for each that it writes: the interpreter's target, and the driver's. */
static void add_write(struct worker *worker, const struct lane_access *access)
{
    struct touched_memory *touched = access->place->touched;
    struct uncertain_writes *writes = writes_to(worker, touched);
    const struct operation *operation = access->operation;
    bool is_copy = operation->code != OP_STORE && operation->code != OP_ATOMIC;
    /* A narrower store could mix its bytes with those of a listed value. */
    if (is_copy || access->size != WORD || access->at % WORD || touched->use.granule < WORD) {
        add_words(writes, 2 * (howmany(access->size, WORD) + is_copy));
        return;
    }
    struct scalar_value value = row_get(operand_row(worker, operation, 1), access->lane);
    if (!touched->use.atomics) {
        list_value(writes, value_replaced(access));
        list_value(writes, value);
    } else if (operation->code == OP_ATOMIC && touched->use.atomics == ATOMIC_ADD &&
               (operation->variant == OP_ADD || operation->variant == OP_SUBTRACT) &&
               !value.state && value.bound == 0) {
        writes->added_words += 2;
        writes->added_total =
            MIN(writes->added_total + 2 * llabs(sign_extend(value.bits, WORD)), UNCOUNTED_WORDS);
    } else {
        add_words(writes, 2);
    }
}

void uncertain_write_add(struct worker *worker, const struct lane_access *access, uint32_t lane,
                         bool has_free_address)
{
    const struct place *place = access->place;
    bool is_bound = place->touched && place->space != SPACE_SHARED;
    if (is_bound)
        add_write(worker, access);
    if (!has_free_address)
        return;
    reach_set reach = reach_of_write(worker->bytecode, place);
    if (!is_bound)
        taint_place(worker, place, lane, STATE_FREE);
    taint_reach(worker, reach & ~REACH_BOUND, lane, STATE_FREE);
    ARRAY_FOREACH (other, &worker->run->touched) {
        if (*other != place->touched && (*other)->reach & reach && memory_may_be_written(*other))
            add_words(writes_to(worker, *other), howmany(access->size, WORD) + 1);
    }
}

void uncertain_writes_merge(struct worker *worker)
{
    for (size_t i = 0; worker->uncertain && i < worker->run->touched.count; i++) {
        struct uncertain_writes *all = &worker->run->touched.items[i]->uncertain;
        struct uncertain_writes *part = &worker->uncertain[i];
        add_words(all, part->any_words);
        all->listed_words += part->listed_words;
        all->added_words += part->added_words;
        all->added_total = MIN(all->added_total + part->added_total, UNCOUNTED_WORDS);
        if (all->values.list.count >= MAX_RANGES_OF_VALUES) {
            add_words(all, part->listed_words);
        } else {
            RANGE_SET_FOREACH (range, &part->values)
                range_set_add(&all->values, *range);
        }
        range_set_free(&part->values);
    }
    free(worker->uncertain);
    worker->uncertain = NULL;
}
