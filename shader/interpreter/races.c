/* Finds accesses that nothing orders. Each granule remembers its last plain write and two other
 * accesses, each as one stamp: from the top, the group plus one, the lane, the group's clock, the
 * line and the action. Until it is written, the place of the write holds its first read. So the
 * pages of the other stamps stay untouched where each invocation works on its own elements.
 *
 * Order that passes through atomics is followed by groups, not by invocations or addresses: an
 * access is ordered if its group went on to a fence and an atomic write, and the later group has
 * made an atomic read. That can miss a race, but never makes one up. A driver may take a lock in
 * another order, so what such accesses give is as free as the result of a race. */
#include <sys/param.h>

#include "shader/interpreter/causes/inspector.h"

enum {
    STAMP_ACTION = 3,
    STAMP_IS_SHARED_VALUE = 4, /* several invocations wrote the same */
    STAMP_LINE_SHIFT = 3,
    TELLING_STORES = 8, /* with more bits than this, a lane's `stores` say little */
};

uint64_t clock_advance(struct worker *worker, uint32_t line)
{
    const struct run *run = worker->run;
    if ((worker->clocks.now + 1) >> (run->lane_shift - run->clock_shift))
        worker_abandon(worker, GAP_STEP_LIMIT, line);
    else
        worker->clocks.now++;
    return worker->clocks.now;
}

void races_synchronise(struct worker *worker, enum space space, bool reads, bool writes)
{
    struct group_clocks *clocks = &worker->clocks;
    if (space == SPACE_PRIVATE)
        return;
    clocks->has_acquired |= reads;
    clocks->has_acquired_from_others |= reads && space != SPACE_SHARED;
    if (!writes)
        return;
    memcpy(clocks->released, clocks->fences, sizeof clocks->released);
    if (space != SPACE_SHARED && worker->run->released)
        worker->run->released[worker->group] =
            MAX(clocks->fences[SPACE_BUFFER], clocks->fences[SPACE_IMAGE]);
}

static uint64_t stamp_group(const struct run *run, uint64_t stamp)
{
    return (stamp >> run->group_shift) - 1;
}

static uint32_t stamp_lane(const struct run *run, uint64_t stamp)
{
    return stamp >> run->lane_shift & async_lane(run);
}

static uint64_t stamp_clock(const struct run *run, uint64_t stamp)
{
    return (stamp & ((UINT64_C(1) << run->lane_shift) - 1)) >> run->clock_shift;
}

static uint32_t stamp_line(const struct run *run, uint64_t stamp)
{
    return (stamp & ((UINT64_C(1) << run->clock_shift) - 1)) >> STAMP_LINE_SHIFT;
}

static bool copy_is_pending(const struct worker *worker, uint64_t clock)
{
    ARRAY_FOREACH (copy, &worker->copies) {
        if (copy->clock == clock)
            return true;
    }
    return false;
}

static enum space fence_space(const struct lane_access *access)
{
    return access->place->space == SPACE_CONSTANT ? SPACE_BUFFER : access->place->space;
}

static bool is_ordered_in_group(const struct worker *worker, uint64_t earlier,
                                const struct lane_access *access)
{
    const struct run *run = worker->run;
    const struct group_clocks *clocks = &worker->clocks;
    uint64_t clock = stamp_clock(run, earlier);
    uint32_t lane = stamp_lane(run, earlier);
    if (lane == async_lane(run))
        return clock == clocks->now || !copy_is_pending(worker, clock);
    /* A read is over once its invocation reaches a barrier, but a write needs a fence too. */
    if (clock < clocks->barrier &&
        ((earlier & STAMP_ACTION) != ACTION_WRITE || clock < clocks->fences[fence_space(access)]))
        return true;
    return clock < clocks->subgroup_barrier &&
           lane / run->subgroup_size == access->lane / run->subgroup_size;
}

/* In the same way on every driver. */
INLINE bool is_ordered(const struct worker *worker, uint64_t earlier, uint64_t later,
                       const struct lane_access *access)
{
    const struct run *run = worker->run;
    if (!earlier || (!((earlier ^ later) >> run->lane_shift) && access->lane != async_lane(run)))
        return true;
    if (!((earlier ^ later) >> run->group_shift))
        return is_ordered_in_group(worker, earlier, access);
    /* Shared memory starts afresh for each group. */
    return access->place->space == SPACE_SHARED;
}

INLINE bool is_ordered_by_atomics(const struct worker *worker, uint64_t earlier,
                                  const struct lane_access *access)
{
    const struct run *run = worker->run;
    const struct group_clocks *clocks = &worker->clocks;
    if (!clocks->has_acquired)
        return false;
    if (stamp_group(run, earlier) == worker->group)
        return stamp_lane(run, earlier) != async_lane(run) &&
               stamp_clock(run, earlier) < clocks->released[fence_space(access)];
    return clocks->has_acquired_from_others && run->released &&
           stamp_clock(run, earlier) < run->released[stamp_group(run, earlier)];
}

static uint64_t store_bit(const struct lane_access *access, uint64_t granule)
{
    return UINT64_C(1) << (granule + 17 * (uint64_t)access->place->variable) % 64;
}

static enum fault_certainty certainty_of(const struct lane_access *access, uint64_t earlier)
{
    enum action action = earlier & STAMP_ACTION;
    /* Before OpenCL 2.0 these were the only ways to read what atomics write, and to wait. */
    bool peeks = (action == ACTION_READ && access->action == ACTION_ATOMIC) ||
                 (action == ACTION_ATOMIC && access->action == ACTION_READ);
    return peeks || access->operation->flags & OP_VOLATILE ? FAULT_POSSIBLE : FAULT_CERTAIN;
}

static void texel_at(const struct image_binding *image, uint64_t offset, int64_t coordinates[3])
{
    uint64_t pitches[] = {image->format.size, image->levels[0].row_pitch,
                          image->levels[0].slice_pitch};
    for (int i = 3; i-- > 0;) {
        coordinates[i] = pitches[i] ? (int64_t)(offset / pitches[i]) : 0;
        offset -= coordinates[i] * pitches[i];
    }
}

static void report(struct worker *worker, const struct lane_access *access, uint64_t earlier,
                   enum fault_certainty certainty)
{
    const struct run *run = worker->run;
    const struct place *place = access->place;
    uint32_t line = stamp_line(run, earlier);
    bool is_early_use =
        stamp_lane(run, earlier) == async_lane(run) && stamp_group(run, earlier) == worker->group;
    struct fault *fault = fault_add(worker, is_early_use ? FAULT_UNDEFINED : FAULT_RACE, certainty,
                                    place->variable, access->operation->line, line);
    if (fault) {
        fault->event = worker_event(worker, worker->group, access->lane, access->action,
                                    access->operation->line);
        fault->other = worker_event(worker, stamp_group(run, earlier), stamp_lane(run, earlier),
                                    earlier & STAMP_ACTION, line);
        fault->object = place->object;
        fault->offset = (int64_t)(access->at - place->start);
        fault->size = access->size;
        fault->cause = UNDEFINED_EARLY_USE;
        if (place->space == SPACE_IMAGE)
            texel_at(run->launch->bindings[place->variable].image, fault->offset,
                     fault->coordinates);
    }
}

/* A driver may make the two accesses in the other order. The stamp of a write may have replaced
 * that of its invocation's read, whose value has gone on as if it were exact. */
static void allow_either_order(struct worker *worker, const struct lane_access *access)
{
    if (access->action == ACTION_READ)
        return;
    taint_place(worker, access->place, access->lane, STATE_FREE);
    if (access->place->touched->use.reads)
        taint_outputs(worker);
}

/* The address above, and the value below. */
INLINE uint64_t store_digest(const struct lane_access *access, uint64_t bits)
{
    return (uint64_t)(uintptr_t)(access->place->memory.data + access->at) << 32 |
           (uint32_t)(bits + (bits >> 32) * 0x9e3779b9);
}

/* A store gets its stamp before it changes the memory. So its thread announces the value first, and
 * has finished the store once it announces another. */
static bool stores_the_same(const struct worker *worker, const struct lane_access *access,
                            uint64_t earlier, struct scalar_value stored)
{
    const struct run *run = worker->run;
    uint64_t own = store_digest(access, stored.bits);
    bool may_be_under_way = run->has_threads && (earlier & STAMP_ACTION) == ACTION_WRITE &&
                            stamp_group(run, earlier) != worker->group &&
                            !(stored.state & (STATE_UNDEFINED | STATE_UNKNOWN));
    for (unsigned thread = 0; may_be_under_way && thread < run->thread_count; thread++) {
        uint64_t other = run->stores[thread].digest;
        if (thread != worker->thread && other >> 32 == own >> 32)
            return other == own || read_scalar(access).state & STATE_UNKNOWN;
    }
    return store_is_silent(access, stored);
}

/* Returns whether it is a race between stores of one value. */
COLD static bool write_conflicts(struct worker *worker, const struct lane_access *access,
                                 uint64_t earlier, struct scalar_value stored)
{
    bool is_race = !is_ordered_by_atomics(worker, earlier, access);
    bool is_silent = stores_the_same(worker, access, earlier, stored);
    struct scalar_value before = read_scalar(access);
    if (is_race)
        report(worker, access, earlier, is_silent ? FAULT_HARMLESS : certainty_of(access, earlier));
    bool follows_write = (earlier & STAMP_ACTION) == ACTION_WRITE;
    bool may_differ = (before.state | stored.state) & STATE_DOUBTS ||
                      bound_pack(before.bound) != bound_pack(stored.bound);
    if (!is_silent || (may_differ && !follows_write))
        allow_either_order(worker, access);
    else if (may_differ)
        taint_place(worker, access->place, access->lane, STATE_FREE);
    return is_race && is_silent && follows_write;
}

/* Returns whether a driver may read another value. */
COLD static bool other_conflicts(struct worker *worker, const struct lane_access *access,
                                 uint64_t granule, uint64_t earlier)
{
    const struct run *run = worker->run;
    bool is_harmless = false;
    /* After stores of one value, only an invocation that made one is sure to read that value. A
     * store of another group may hide one of this group that a barrier has ordered. */
    if (access->action == ACTION_READ && earlier & STAMP_IS_SHARED_VALUE) {
        uint64_t stores = access->lane == async_lane(run) ? 0 : worker->lanes[access->lane].stores;
        bool has_stored = stores & store_bit(access, granule);
        is_harmless = has_stored || stamp_group(run, earlier) != worker->group;
        if (has_stored && __builtin_popcountll(stores) <= TELLING_STORES) {
            report(worker, access, earlier, FAULT_HARMLESS);
            return false;
        }
    }
    if (!is_ordered_by_atomics(worker, earlier, access))
        report(worker, access, earlier,
               is_harmless ? FAULT_HARMLESS : certainty_of(access, earlier));
    allow_either_order(worker, access);
    return true;
}

/* Threads see each other's stamps in one order, so of two that race, one sees the other. */
INLINE uint64_t put_stamp(access_stamp *cell, uint64_t stamp, bool is_own)
{
    if (!is_own)
        return atomic_exchange(cell, stamp);
    uint64_t before = atomic_load_explicit(cell, memory_order_relaxed);
    atomic_store_explicit(cell, stamp, memory_order_relaxed);
    return before;
}

/* Another thread may read the stamp at once, so it has STAMP_IS_SHARED_VALUE until that is ruled
 * out. Returns the earlier stamp. */
INLINE uint64_t put_contended_write(const struct run *run, access_stamp *cell, uint64_t *stamp)
{
    uint64_t plain = *stamp;
    uint64_t before = atomic_load_explicit(cell, memory_order_relaxed);
    do {
        bool may_share =
            (before & STAMP_ACTION) == ACTION_WRITE && (before ^ plain) >> run->group_shift;
        *stamp = plain | (may_share ? STAMP_IS_SHARED_VALUE : before & STAMP_IS_SHARED_VALUE);
    } while (!atomic_compare_exchange_weak(cell, &before, *stamp));
    return before;
}

INLINE void check_write(struct worker *worker, const struct lane_access *access, uint64_t granule,
                        uint64_t stamp, const struct scalar_value *stored, bool is_own)
{
    const struct access_history *history = &access->place->touched->history;
    access_stamp *cell = history_cell(history, PLANE_WRITER, granule);
    uint64_t put = stamp;
    if (!is_own)
        atomic_store_explicit(&worker->run->stores[worker->thread].digest,
                              store_digest(access, stored->bits), memory_order_release);
    uint64_t writer =
        is_own ? put_stamp(cell, stamp, true) : put_contended_write(worker->run, cell, &put);
    if (access->lane != async_lane(worker->run))
        worker->lanes[access->lane].stores |= store_bit(access, granule);
    bool is_shared_value =
        UNLIKELY(!is_ordered(worker, writer, stamp, access))
            ? write_conflicts(worker, access, writer, *stored)
            : UNLIKELY(writer & STAMP_IS_SHARED_VALUE) && store_is_silent(access, *stored);
    uint64_t settled = stamp | (is_shared_value ? STAMP_IS_SHARED_VALUE : 0);
    if (UNLIKELY(settled != put))
        atomic_compare_exchange_strong(cell, &put, settled);
    for (enum history_plane plane = PLANE_FIRST; plane < PLANE_COUNT; plane++) {
        uint64_t other = history_stamp(history, plane, granule);
        if (UNLIKELY(!is_ordered(worker, other, stamp, access)))
            write_conflicts(worker, access, other, *stored);
    }
}

/* Reads do not race with reads, nor atomics with atomics. */
INLINE bool conflict(enum action earlier, enum action later)
{
    return earlier == ACTION_WRITE || (earlier == ACTION_READ && later == ACTION_ATOMIC) ||
           (earlier == ACTION_ATOMIC && later == ACTION_READ);
}

INLINE uint64_t stamp_of(const struct worker *worker, const struct lane_access *access)
{
    const struct run *run = worker->run;
    return (worker->group + 1) << run->group_shift | (uint64_t)access->lane << run->lane_shift |
           worker->clocks.now << run->clock_shift |
           (uint64_t)access->operation->line << STAMP_LINE_SHIFT | access->action;
}

/* Zero unless a read follows another invocation's write, in order. */
static uint64_t foreign_write(struct worker *worker, const struct lane_access *access)
{
    const struct access_history *history = &access->place->touched->history;
    uint64_t granule = access->at >> history->shift;
    uint64_t stamp = stamp_of(worker, access);
    for (enum history_plane plane = PLANE_WRITER; plane < PLANE_COUNT; plane++) {
        uint64_t earlier = plane == PLANE_WRITER ? *history_cell(history, plane, granule)
                                                 : history_stamp(history, plane, granule);
        if (conflict(earlier & STAMP_ACTION, ACTION_READ) &&
            (earlier ^ stamp) >> worker->run->lane_shift &&
            (is_ordered(worker, earlier, stamp, access) ||
             is_ordered_by_atomics(worker, earlier, access)))
            return earlier;
    }
    return 0;
}

/* Returns whether a driver may read an older value. */
__attribute__((noinline)) static bool check_coherence(struct worker *worker,
                                                      const struct lane_access *access)
{
    const struct run *run = worker->run;
    uint64_t earlier = access->action == ACTION_READ ? foreign_write(worker, access) : 0;
    if (!earlier || access_is_coherent(worker, access))
        return false;
    struct likely_cause *cause =
        run->finds_causes && !run->is_repeat
            ? cause_add(worker, CAUSE_NO_COHERENT, access->place,
                        lane_event(worker, access->lane, ACTION_READ, access->operation->line))
            : NULL;
    if (!cause)
        return true;
    cause->site.other = worker_event(worker, stamp_group(run, earlier), stamp_lane(run, earlier),
                                     earlier & STAMP_ACTION, stamp_line(run, earlier));
    cause->site.offset = (int64_t)(access->at - access->place->start);
    if (access->place->space == SPACE_IMAGE)
        texel_at(run->launch->bindings[access->place->variable].image, cause->site.offset,
                 cause->site.coordinates);
    return true;
}

/* False if the granule has been written, or if another invocation read it first. */
INLINE bool keep_as_first_read(const struct run *run, const struct access_history *history,
                               uint64_t granule, uint64_t stamp, bool is_own)
{
    access_stamp *cell = history_cell(history, PLANE_WRITER, granule);
    uint64_t before = *cell;
    if (before && ((before ^ stamp) >> run->lane_shift || (before & STAMP_ACTION) != ACTION_READ))
        return false;
    if (!is_own)
        return atomic_compare_exchange_strong(cell, &before, stamp);
    atomic_store_explicit(cell, stamp, memory_order_relaxed);
    return true;
}

/* An invocation's atomic does not stand for its plain read, nor the reverse: each conflicts with
 * accesses that the other does not. */
INLINE bool hides_own_access(const struct run *run, uint64_t earlier, uint64_t later)
{
    return !((earlier ^ later) >> run->lane_shift) && (earlier ^ later) & STAMP_ACTION &&
           (earlier & STAMP_ACTION) != ACTION_ATOMIC_READ;
}

/* For all but plain writes. Of those that nothing orders, the first stays, and so does one from
 * another group. */
INLINE bool check_other(struct worker *worker, const struct lane_access *access, uint64_t granule,
                        uint64_t stamp, bool is_own)
{
    const struct access_history *history = &access->place->touched->history;
    unsigned group_shift = worker->run->group_shift;
    access_stamp *writer = history_cell(history, PLANE_WRITER, granule);
    uint64_t first = history_stamp(history, PLANE_FIRST, granule);
    uint64_t second = history_stamp(history, PLANE_SECOND, granule);
    if (is_ordered(worker, first, stamp, access) || is_ordered_by_atomics(worker, first, access)) {
        if (UNLIKELY(hides_own_access(worker->run, first, stamp)) &&
            is_ordered(worker, second, stamp, access))
            second = put_stamp(history_cell(history, PLANE_SECOND, granule), first, is_own);
        first = put_stamp(history_cell(history, PLANE_FIRST, granule), stamp, is_own);
    } else if (!second || !((first ^ second) >> group_shift) ||
               access->place->space == SPACE_SHARED) {
        second = put_stamp(history_cell(history, PLANE_SECOND, granule), stamp, is_own);
    }
    uint64_t earlier[] = {*writer, first, second};
    bool may_differ = access->place->may_be_stale && (earlier[0] & STAMP_ACTION) == ACTION_WRITE;
    for (size_t i = 0; i < LENGTH_OF(earlier); i++) {
        if (UNLIKELY(conflict(earlier[i] & STAMP_ACTION, access->action) &&
                     !is_ordered(worker, earlier[i], stamp, access)))
            may_differ |= other_conflicts(worker, access, granule, earlier[i]);
    }
    return may_differ;
}

bool races_check(struct worker *worker, const struct lane_access *access,
                 const struct scalar_value *stored)
{
    bool may_differ = UNLIKELY(access->place->lacks_coherent) && check_coherence(worker, access);
    const struct run *run = worker->run;
    const struct access_history *history = &access->place->touched->history;
    uint64_t stamp = stamp_of(worker, access);
    bool is_own = access->place->space == SPACE_SHARED || !run->has_threads;
    /* An atomic leaves the place of the write empty, and an asynchronous copy is no one's own. */
    bool may_be_first = access->action == ACTION_READ && !access->place->touched->use.atomics &&
                        access->lane != async_lane(run);
    for (uint64_t granule = access->at >> history->shift;
         granule << history->shift < access->at + access->size; granule++) {
        if (access->action == ACTION_WRITE)
            check_write(worker, access, granule, stamp, stored, is_own);
        else if (history->planes[PLANE_FIRST] &&
                 !(may_be_first && keep_as_first_read(run, history, granule, stamp, is_own)))
            may_differ |= check_other(worker, access, granule, stamp, is_own);
    }
    return may_differ;
}
