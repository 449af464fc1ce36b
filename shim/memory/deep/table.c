#include "shim/memory/deep/table.h"

#include <sched.h>
#include <stdatomic.h>

#include "proto/word.h"
#include "shim/memory/deep/keys.h"
#include "shim/memory/dirty_pages.h"

enum {
    MAX_GUARDS = 1024,
    MAX_SIGHTINGS = 64,
    /* Each access to other data on a guarded page costs two signals. After this many, a guard
     * gives up the page. */
    MAX_STRANGERS = 20000,
    /* How far beyond its string a vector loop may read. */
    OVERSHOOT = 256,
    STACK_REACH = 8 << 20,
};

struct guard {
    enum api api;
    uint64_t origin;
    uint64_t base;
    struct range bytes;
    enum protection protection;
    bool on_stack;
    unsigned strangers;
};

static atomic_flag busy = ATOMIC_FLAG_INIT;
static struct guard guards[MAX_GUARDS];
static atomic_size_t guard_count;
static struct sighting sightings[MAX_SIGHTINGS];
static atomic_size_t sighting_count;

static void lock(void)
{
    while (atomic_flag_test_and_set(&busy))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear(&busy);
}

static bool holds(struct range range, uint64_t address)
{
    return range.start <= address && address < range.end;
}

/* Gives each page the strongest protection that its guards want. */
static void retag(struct range pages)
{
    PIECE_FOREACH (piece, pages) {
        enum protection protection = PROTECT_NOTHING;
        for (const struct guard *guard = guards; guard < guards + guard_count; guard++) {
            if (range_cut(pages_around(guard->bytes), &piece) && guard->protection > protection)
                protection = guard->protection;
        }
        keys_tag(piece, protection);
    }
}

/* Leaves the guard without the bytes of `cut`. With no room for a second part, that goes too. */
static void split(struct guard *guard, struct range cut)
{
    struct guard whole = *guard;
    *guard = guards[--guard_count];
    const struct range parts[] = {{whole.bytes.start, cut.start}, {cut.end, whole.bytes.end}};
    for (size_t i = 0; i < LENGTH_OF(parts) && guard_count < MAX_GUARDS; i++) {
        struct guard part = whole;
        part.bytes = range_common(parts[i], whole.bytes);
        if (!range_is_empty(part.bytes))
            guards[guard_count++] = part;
    }
    retag(pages_around(whole.bytes));
}

static struct range guard_bytes(uint64_t base, uint64_t offset, uint64_t size)
{
    return range_at(range_at(base, offset).end, size);
}

static void remove_bytes(uint64_t origin, uint64_t offset, uint64_t size)
{
    for (size_t i = guard_count; i-- > 0;) {
        struct range cut = guard_bytes(guards[i].base, offset, size);
        if (guards[i].origin == origin && !range_is_empty(range_common(cut, guards[i].bytes)))
            split(&guards[i], cut);
    }
}

static bool is_in_force(const struct guard *wanted)
{
    for (const struct guard *guard = guards; guard < guards + guard_count; guard++) {
        if (guard->origin == wanted->origin && guard->protection == wanted->protection &&
            range_covers(guard->bytes, wanted->bytes))
            return true;
    }
    return false;
}

bool table_add(const struct guard_options *options)
{
    struct guard guard = {
        .api = options->api,
        .origin = options->origin,
        .base = word_from_pointer(options->base),
        .protection = options->may_read ? PROTECT_WRITES : PROTECT_ALL,
    };
    guard.bytes = guard_bytes(guard.base, options->offset, options->size);
    guard.on_stack =
        guard.bytes.start - word_from_pointer(__builtin_frame_address(0)) < STACK_REACH;
    if (range_is_empty(guard.bytes))
        return true;
    lock();
    bool fits = true;
    if (!is_in_force(&guard)) {
        remove_bytes(options->origin, options->offset, options->size);
        fits = guard_count < MAX_GUARDS;
        if (fits) {
            guards[guard_count++] = guard;
            retag(pages_around(guard.bytes));
        }
    }
    unlock();
    return fits;
}

void table_remove(uint64_t origin, uint64_t offset, uint64_t size)
{
    lock();
    remove_bytes(origin, offset, size);
    unlock();
}

bool table_is_empty(void)
{
    return guard_count == 0;
}

static bool is_forbidden(const struct guard *guard, const struct fault *fault)
{
    if (fault->wrote)
        return holds(guard->bytes, fault->address);
    struct range certain = guard->bytes;
    if (fault->may_overshoot && certain.start % page_size())
        certain.start += OVERSHOOT;
    if (fault->may_overshoot)
        certain.end -= certain.end % OVERSHOOT;
    return guard->protection == PROTECT_ALL && holds(certain, fault->address);
}

/* The function that had the bytes among its variables has returned. */
static bool is_abandoned(const struct guard *guard, const struct fault *fault)
{
    enum { RED_ZONE = 128 };
    return guard->on_stack && fault->stack_pointer - RED_ZONE - guard->bytes.start < STACK_REACH;
}

void table_judge(const struct fault *fault)
{
    lock();
    for (size_t i = guard_count; i-- > 0;) {
        struct guard *guard = &guards[i];
        if (!holds(pages_around(guard->bytes), fault->address))
            continue;
        if (is_abandoned(guard, fault)) {
            split(guard, guard->bytes);
        } else if (is_forbidden(guard, fault)) {
            if (sighting_count < MAX_SIGHTINGS) {
                sightings[sighting_count++] =
                    (struct sighting){guard->api, guard->origin, fault->address - guard->base,
                                      fault->wrote, fault->find_site(fault)};
            }
            split(guard, guard->bytes);
        } else if (++guard->strangers == MAX_STRANGERS) {
            guard->strangers = 0;
            split(guard, pages_around(range_at(fault->address, 1)));
        }
    }
    unlock();
}

bool table_take_sighting(struct sighting *sighting)
{
    if (sighting_count == 0)
        return false;
    lock();
    bool found = sighting_count > 0;
    if (found) {
        *sighting = sightings[0];
        memmove(sightings, sightings + 1, --sighting_count * sizeof *sightings);
    }
    unlock();
    return found;
}

void table_spare(struct range pages)
{
    lock();
    for (size_t i = guard_count; i-- > 0;) {
        if (!range_is_empty(range_common(guards[i].bytes, pages)))
            split(&guards[i], pages);
    }
    unlock();
}

void table_forget(void)
{
    sighting_count = 0;
    unlock();
    table_spare((struct range){0, UINT64_MAX});
}
