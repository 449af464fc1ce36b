/* Loads and stores. */
#include <math.h>

#include <sys/param.h>

#include "shader/interpreter/worker.h"

enum { WORD = sizeof(uint32_t), PACKED_INFINITY = 0x7ff00000 };

static inline uint64_t in_each_byte(unsigned state, unsigned size)
{
    return UINT64_C(0x0101010101010101) * state & size_mask(size);
}

static const struct place *host_place(const struct worker *worker, uint64_t address,
                                      uint64_t *offset)
{
    const struct launch *launch = worker->run->launch;
    size_t low = 0;
    for (size_t high = launch->allocation_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (launch->allocations[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *offset = address - (low ? launch->allocations[low - 1].address : 0);
    return low ? &worker->places[worker->bytecode->variables.count + low - 1] : NULL;
}

const struct place *place_of(const struct worker *worker, uint64_t pointer, uint64_t *offset)
{
    uint32_t variable = pointer_variable(pointer);
    if (variable >= worker->bytecode->variables.count)
        return host_place(worker, pointer, offset);
    *offset = pointer_offset(pointer);
    return &worker->places[variable];
}

static unsigned taint_of(const struct place *place)
{
    return place->touched ? atomic_load_explicit(&place->touched->taint, memory_order_relaxed) : 0;
}

static value_state report_outside(struct worker *worker, const struct lane_access *access,
                                  uint64_t offset)
{
    const struct place *place = access->place;
    if (place && worker->run->launch->has_robust_access && place->touched &&
        place->space != SPACE_SHARED)
        return STATE_UNKNOWN;
    struct fault *fault = fault_at(worker, FAULT_OUT_OF_BOUNDS, place, access->lane, access->action,
                                   access->operation->line);
    if (fault) {
        fault->offset = (int64_t)offset;
        fault->size = access->size;
    }
    return STATE_SPOILED;
}

void watch_access(const struct worker *worker, const struct place *bound, enum action action,
                  const struct lane_access *access)
{
    const struct run *run = worker->run;
    if (!run->watcher.note || !bound || bound->space == SPACE_SHARED ||
        !(bound->object || run->bytecode->variables.items[bound->variable].is_resource))
        return;
    run->watcher.note(run->watcher.user,
                      &(struct watched_access){
                          &run->launch->bindings[bound->variable], bound->object, action,
                          access ? access->place->memory.data : NULL,
                          access ? range_at(access->at, access->size) : (struct range){0, 0}});
}

value_state resolve_access(struct worker *worker, struct lane_access *access, int index,
                           uint64_t displacement, unsigned alignment)
{
    const struct row *pointers = operand_row(worker, access->operation, index);
    uint32_t line = access->operation->line;
    uint32_t lane = access->lane == async_lane(worker->run) ? worker->active[0] : access->lane;
    value_state state = integer_state(pointers, lane);
    uint64_t offset;
    const struct place *place = access->place = place_of(worker, pointers->values[lane], &offset);
    bool writes = access->action != ACTION_READ;
    if (state & STATE_UNDEFINED) {
        fault_undefined(worker, state, lane, ACTION_ADDRESS, line);
        state = STATE_SPOILED;
    }
    if (pointers->values[lane] == DISCARDED_POINTER && !(state & STATE_UNKNOWN))
        return STATE_UNKNOWN;
    if (state & STATE_UNKNOWN || (place && !place->memory.data)) {
        state |= STATE_UNKNOWN;
        worker_note_gap(worker, state, line);
        worker_note_if_unbound(worker, place);
        watch_access(worker, place, access->action, NULL);
        if (writes && place && place->variable)
            taint_targets(worker, place, lane, state);
        else if (writes)
            taint_reach(worker, UINT64_MAX, lane, state);
        return state;
    }
    if (place && offset % alignment) {
        struct fault *fault =
            fault_at(worker, FAULT_MISALIGNED, place, access->lane, access->action, line);
        if (fault) {
            fault->offset = (int64_t)offset;
            fault->size = alignment;
        }
        taint_outputs(worker);
    }
    offset += displacement;
    if (!place || offset > place->size || access->size > place->size - offset ||
        (writes && place->space == SPACE_CONSTANT)) {
        state = report_outside(worker, access, offset);
        watch_access(worker, place, access->action, NULL);
        worker->result.has_free_accesses |= writes || state & STATE_FREE;
        /* Robust access may put it anywhere in the buffer. */
        if (writes && place && !(state & STATE_AFTER_FAULT))
            taint_place(worker, place, lane, STATE_FREE);
        else if (writes)
            taint_outputs(worker);
        return state;
    }
    access->at = place->start + lane * place->lane_stride + offset;
    if (writes && (state || worker->lanes[lane].doubt_depth))
        uncertain_write_add(worker, access, lane, state);
    watch_access(worker, place, access->action, access);
    worker->result.has_free_accesses |= state != 0;
    return state;
}

/* Another thread may be raising it for the other half of the word: see set_bound(). */
static inline uint32_t packed_bound_at(const struct device_memory *memory, uint64_t at)
{
    return __atomic_load_n(&memory->bounds[at / WORD], __ATOMIC_RELAXED);
}

struct scalar_value read_untainted(const struct lane_access *access)
{
    const struct place *place = access->place;
    const struct device_memory *memory = &place->memory;
    unsigned size = access->size;
    struct scalar_value value = {.bits = word_load(memory->data + access->at, size)};
    unsigned all = 0;
    unsigned common = BYTE_INEXACT;
    for (unsigned i = 0; i < size; i++) {
        unsigned state = memory->states[access->at + i];
        all |= state;
        common &= state;
        value.state |= (value_state) !(state & BYTE_DEFINED) << i;
        if (state & BYTE_DERIVED)
            value.state = (value.state & STATE_UNDEFINED) | STATE_DERIVED |
                          (packed_bound_at(memory, access->at + i) & MAX_ORIGIN)
                              << STATE_ORIGIN_SHIFT;
    }
    if (taint_of(place) & BYTE_UNKNOWN)
        return (struct scalar_value){.state = STATE_UNKNOWN};
    if (value.state && !(value.state & STATE_DERIVED))
        value.state |= place->variable << STATE_ORIGIN_SHIFT;
    value.state |= (all & BYTE_FREE ? STATE_FREE : 0) | (all & BYTE_UNKNOWN ? STATE_UNKNOWN : 0);
    bool is_whole_number = common == byte_inexact_of_size(size)
                               ? access->at % size == 0
                               : place->space == SPACE_IMAGE && all & BYTE_INEXACT_TEXEL;
    if (is_whole_number)
        value.bound = bound_unpack(packed_bound_at(memory, access->at));
    else if (all & BYTE_INEXACT)
        value.state |= STATE_FREE;
    return value;
}

struct scalar_value read_scalar(const struct lane_access *access)
{
    struct scalar_value value = read_untainted(access);
    value.state |= taint_of(access->place) == BYTE_FREE ? STATE_FREE : 0;
    return value;
}

/* The bytes of a word may belong to different groups, and so to different threads. */
static void set_bound(const struct lane_access *access, uint32_t packed)
{
    uint32_t *bounds = access->place->memory.bounds;
    for (uint64_t i = access->at / WORD; i <= (access->at + access->size - 1) / WORD; i++) {
        uint32_t before = __atomic_load_n(&bounds[i], __ATOMIC_RELAXED);
        bool is_shared = access->size < WORD || access->at % WORD;
        if (!is_shared || before >= PACKED_INFINITY)
            __atomic_store_n(&bounds[i], is_shared && packed < before ? before : packed,
                             __ATOMIC_RELAXED);
        while (is_shared && before < packed &&
               !__atomic_compare_exchange_n(&bounds[i], &before, packed, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
            continue;
    }
}

void write_scalar(struct worker *worker, const struct lane_access *access,
                  struct scalar_value value, unsigned inexact)
{
    const struct place *place = access->place;
    unsigned size = access->size;
    value_state undefined = value.state & state_undefined(size, 0);
    bool is_derived = undefined && value.state & STATE_DERIVED;
    if (is_derived && place->space != SPACE_PRIVATE && place->space != SPACE_SHARED) {
        fault_undefined(worker, value.state, access->lane, ACTION_WRITE, access->operation->line);
        value.state = STATE_UNKNOWN;
        undefined = is_derived = false;
    }
    if (undefined && place->touched && place->touched->knows_unwritten_bytes)
        place->touched->knows_unwritten_bytes = false;
    unsigned state = BYTE_DEFINED | (value.state & STATE_FREE ? BYTE_FREE : 0) |
                     (value.state & STATE_UNKNOWN ? BYTE_UNKNOWN : 0);
    bool has_bound = value.bound != 0 && !undefined && value.bound < INFINITY &&
                     access->at % size == 0 && inexact & BYTE_INEXACT;
    state |= has_bound ? inexact : value.bound != 0 ? BYTE_FREE : 0;
    if (state & BYTE_FREE && place->space != SPACE_PRIVATE && place->space != SPACE_SHARED)
        worker->result.lost_bounds += !(value.bound < INFINITY) && !(value.state & STATE_FREE);
    /* An origin reads as a bound that is not a number, should a neighbour in its word want one. */
    if (is_derived || has_bound)
        set_bound(access, is_derived ? PACKED_INFINITY | value.state >> STATE_ORIGIN_SHIFT
                                     : bound_pack(value.bound));
    memcpy(place->memory.data + access->at, &value.bits, size);
    for (unsigned i = 0; i < size; i++)
        place->memory.states[access->at + i] = !(undefined >> i & 1) ? state
                                               : is_derived          ? BYTE_DERIVED
                                                                     : 0;
}

/* Most lanes of an operation reach one variable, in bounds, by an address that is certain. */
struct usual_place {
    uint64_t first_pointer;
    uint64_t count; /* of the offsets from there at which the access fits; zero if none is usual */
    uint64_t misalignment;
    uint64_t start;
    uint64_t lane_stride;
    struct device_memory memory;
    const struct place *place;
    bool has_history;
};

INLINE struct usual_place usual_place_of(const struct worker *worker,
                                         const struct operation *operation, unsigned size)
{
    const struct row *pointers = operand_row(worker, operation, 0);
    uint64_t pointer = pointers->values[worker->active[0]];
    uint64_t offset;
    const struct place *place = place_of(worker, pointer, &offset);
    uint64_t needed = (uint64_t)operation->number + size;
    bool is_store = operation->code == OP_STORE;
    if (!place || !place->memory.data || place->size < needed || pointers->has_states ||
        pointers->has_bounds || operation->flags & OP_VOLATILE ||
        (is_store && place->space == SPACE_CONSTANT) ||
        (is_store && place->space == SPACE_BUFFER && worker->doubted_lanes) ||
        (place->start + operation->number) % size || (worker->run->watcher.note && place->object))
        return (struct usual_place){0};
    unsigned alignment = operation->variant > size ? operation->variant : size;
    return (struct usual_place){pointer - offset,
                                place->size - needed + 1,
                                alignment - 1,
                                place->start + operation->number,
                                place->lane_stride,
                                place->memory,
                                place,
                                place_has_history(place)};
}

static struct scalar_value load_unusual(struct worker *worker, const struct operation *operation,
                                        uint32_t lane)
{
    struct lane_access access = {.size = operation->size, lane, ACTION_READ, operation};
    value_state state = resolve_access(worker, &access, 0, operation->number, operation->variant);
    if (state & STATE_UNKNOWN)
        return (struct scalar_value){.state = state & STATE_DOUBTS};
    if (place_has_history(access.place) && races_check(worker, &access, NULL))
        state |= STATE_FREE;
    struct scalar_value value = read_scalar(&access);
    if (operation->flags & OP_VOLATILE)
        races_synchronise(worker, access.place->space, true, false);
    value.state |= state;
    return value;
}

INLINE void load_in_size(struct worker *worker, const struct operation *operation, struct row *out,
                         unsigned size)
{
    struct usual_place usual = usual_place_of(worker, operation, size);
    const uint64_t *pointers = operand_row(worker, operation, 0)->values;
    uint64_t exact =
        usual.count && !taint_of(usual.place) ? in_each_byte(BYTE_DEFINED, size) : UINT64_MAX;
    uint64_t inexact = exact | in_each_byte(byte_inexact_of_size(size), size);
    struct row to = *out;
    ACTIVE_FOREACH (lane, worker) {
        uint64_t offset = pointers[lane] - usual.first_pointer;
        if (UNLIKELY(offset >= usual.count || offset & usual.misalignment)) {
            row_put(&to, lane, load_unusual(worker, operation, lane));
            continue;
        }
        uint64_t at = usual.start + lane * usual.lane_stride + offset;
        uint64_t states = word_load(usual.memory.states + at, size);
        struct scalar_value value = {.bits = word_load(usual.memory.data + at, size)};
        if (size > 1 && states == inexact)
            value.bound = bound_unpack(packed_bound_at(&usual.memory, at));
        else if (UNLIKELY(states != exact))
            value = read_scalar(&(struct lane_access){usual.place, at, .size = size});
        if (usual.has_history &&
            races_check(worker,
                        &(struct lane_access){usual.place, at, size, lane, ACTION_READ, operation},
                        NULL))
            value = (struct scalar_value){value.bits, .state = value.state & STATE_UNDEFINED
                                                                   ? STATE_SPOILED
                                                                   : value.state | STATE_FREE};
        row_put(&to, lane, value);
    }
    *out = to;
}

void run_load(struct worker *worker, const struct operation *operation, struct row *out)
{
    if (operation->size == sizeof(uint32_t))
        load_in_size(worker, operation, out, sizeof(uint32_t));
    else if (operation->size == sizeof(uint64_t))
        load_in_size(worker, operation, out, sizeof(uint64_t));
    else
        load_in_size(worker, operation, out, operation->size);
}

/* What is undefined or unknown may be equal too. */
bool store_is_silent(const struct lane_access *access, struct scalar_value value)
{
    struct scalar_value before = read_scalar(access);
    if (before.state & STATE_UNDEFINED)
        return value.state & STATE_UNDEFINED;
    return before.bits == value.bits || (before.state | value.state) & STATE_UNKNOWN;
}

static void store_unusual(struct worker *worker, const struct operation *operation, uint32_t lane,
                          struct scalar_value value)
{
    struct lane_access access = {.size = operation->size, lane, ACTION_WRITE, operation};
    if (resolve_access(worker, &access, 0, operation->number, operation->variant) & STATE_UNKNOWN)
        return;
    if (place_has_history(access.place))
        races_check(worker, &access, &value);
    if (operation->flags & OP_VOLATILE)
        races_synchronise(worker, access.place->space, false, true);
    write_scalar(worker, &access, value, byte_inexact_of_size(operation->size));
}

INLINE void store_in_size(struct worker *worker, const struct operation *operation, unsigned size)
{
    struct usual_place usual = usual_place_of(worker, operation, size);
    const uint64_t *pointers = operand_row(worker, operation, 0)->values;
    struct row from = *operand_row(worker, operation, 1);
    ACTIVE_FOREACH (lane, worker) {
        struct scalar_value value = row_get(&from, lane);
        uint64_t offset = pointers[lane] - usual.first_pointer;
        if (UNLIKELY(offset >= usual.count || offset & usual.misalignment)) {
            store_unusual(worker, operation, lane, value);
            continue;
        }
        struct lane_access access = {usual.place,  usual.start + lane * usual.lane_stride + offset,
                                     size,         lane,
                                     ACTION_WRITE, operation};
        if (usual.has_history)
            races_check(worker, &access, &value);
        if (UNLIKELY(value.state ||
                     (value.bound != 0 && (size < WORD || !(value.bound < INFINITY))))) {
            write_scalar(worker, &access, value, byte_inexact_of_size(size));
            continue;
        }
        uint64_t states =
            in_each_byte(BYTE_DEFINED | (value.bound != 0 ? byte_inexact_of_size(size) : 0), size);
        memcpy(usual.memory.data + access.at, &value.bits, size);
        memcpy(usual.memory.states + access.at, &states, size);
        for (unsigned i = 0; i < size / WORD && value.bound != 0; i++)
            usual.memory.bounds[access.at / WORD + i] = bound_pack(value.bound);
    }
}

void run_store(struct worker *worker, const struct operation *operation)
{
    if (operation->size == sizeof(uint32_t))
        store_in_size(worker, operation, sizeof(uint32_t));
    else if (operation->size == sizeof(uint64_t))
        store_in_size(worker, operation, sizeof(uint64_t));
    else
        store_in_size(worker, operation, MIN(operation->size, sizeof(uint16_t)));
}

void run_pointer_query(struct worker *worker, const struct operation *operation, struct row *out)
{
    const struct row *pointers = operand_row(worker, operation, 0);
    ACTIVE_FOREACH (lane, worker) {
        uint64_t offset;
        const struct place *place = place_of(worker, pointers->values[lane], &offset);
        struct scalar_value value = {
            SPACE_BUFFER, .state = state_derived(worker, operation, integer_state(pointers, lane),
                                                 operation->size)};
        if (operation->code == OP_SPACE_OF && place)
            value.bits = place->space;
        else if (operation->code == OP_BYTES_LEFT && place && place->memory.data)
            value.bits = offset < place->size ? place->size - offset : 0;
        else if (operation->code == OP_BYTES_LEFT)
            value.state |= STATE_UNKNOWN;
        row_put(out, lane, value);
    }
}

VECTOR_CLONES static bool are_all_below(const struct worker *worker, const uint64_t *values,
                                        uint64_t limit)
{
    const uint64_t *mask = worker->mask;
    uint64_t outside = 0;
    for (size_t i = worker->first; i < worker->end; i++)
        outside |= values[i] >= limit ? mask[i] : 0;
    return !outside;
}

void run_check_index(struct worker *worker, const struct operation *operation, struct row *out)
{
    uint64_t limit = operand_row(worker, operation, 2)->values[worker->first];
    if (are_all_below(worker, out->values, limit))
        return;
    row_open_states(worker, out);
    ACTIVE_FOREACH (lane, worker) {
        if (out->values[lane] < limit)
            continue;
        uint64_t offset;
        const struct place *place =
            place_of(worker, operand_row(worker, operation, 0)->values[lane], &offset);
        bool is_robust = worker->run->launch->has_robust_access && place && place->touched &&
                         place->space != SPACE_SHARED;
        bool is_proven = !(out->states[lane] & (STATE_UNDEFINED | STATE_UNKNOWN)) && !is_robust;
        struct fault *fault = is_proven ? fault_at(worker, FAULT_BAD_INDEX, place, lane,
                                                   ACTION_ADDRESS, operation->line)
                                        : NULL;
        if (fault) {
            fault->offset = (int64_t)offset;
            fault->coordinates[0] = (int64_t)out->values[lane];
            fault->size = limit;
        }
        out->states[lane] |= is_proven ? STATE_SPOILED : is_robust ? STATE_UNKNOWN : 0;
        out->values[lane] = 0;
    }
}
