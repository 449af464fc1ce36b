#include "shim/memory/deep/table.h"

#include <sched.h>
#include <stdatomic.h>

#include "proto/word.h"
#include "shim/memory/address_space.h"
#include "shim/memory/deep/keys.h"

enum {
    MAX_TRAPS = 1024,
    MAX_ACCESSES = 64,
    /* Each access to other data on a trapped page costs two signals. After this many, a trap
     * gives up the page. */
    MAX_UNRELATED_ACCESSES = 20000,
    /* How far beyond its string a vector loop may read. */
    OVERSHOOT = 256,
    STACK_REACH = 8 << 20,
};

struct trap {
    enum api api;
    uint64_t origin;
    uint64_t base;
    struct range bytes;
    enum protection protection;
    bool on_stack;
    unsigned unrelated_accesses;
};

static atomic_flag busy = ATOMIC_FLAG_INIT;
static struct trap traps[MAX_TRAPS];
static atomic_size_t trap_count;
static struct trapped_access accesses[MAX_ACCESSES];
static atomic_size_t access_count;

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

/* Gives each page the strongest protection that its traps want. */
static void retag(struct range pages)
{
    PIECE_FOREACH (piece, pages) {
        enum protection protection = PROTECT_NOTHING;
        for (const struct trap *trap = traps; trap < traps + trap_count; trap++) {
            if (range_cut(pages_around(trap->bytes), &piece) && trap->protection > protection)
                protection = trap->protection;
        }
        keys_tag(piece, protection);
    }
}

/* Leaves the trap without the bytes of `cut`. With no room for a second part, that goes too. */
static void split(struct trap *trap, struct range cut)
{
    struct trap whole = *trap;
    *trap = traps[--trap_count];
    const struct range parts[] = {{whole.bytes.start, cut.start}, {cut.end, whole.bytes.end}};
    for (size_t i = 0; i < LENGTH_OF(parts) && trap_count < MAX_TRAPS; i++) {
        struct trap part = whole;
        part.bytes = range_common(parts[i], whole.bytes);
        if (!range_is_empty(part.bytes))
            traps[trap_count++] = part;
    }
    retag(pages_around(whole.bytes));
}

static struct range trap_bytes(uint64_t base, uint64_t offset, uint64_t size)
{
    return range_at(range_at(base, offset).end, size);
}

static void remove_bytes(uint64_t origin, uint64_t offset, uint64_t size)
{
    for (size_t i = trap_count; i-- > 0;) {
        struct range cut = trap_bytes(traps[i].base, offset, size);
        if (traps[i].origin == origin && !range_is_empty(range_common(cut, traps[i].bytes)))
            split(&traps[i], cut);
    }
}

static bool is_in_force(const struct trap *wanted)
{
    for (const struct trap *trap = traps; trap < traps + trap_count; trap++) {
        if (trap->origin == wanted->origin && trap->protection == wanted->protection &&
            range_covers(trap->bytes, wanted->bytes))
            return true;
    }
    return false;
}

bool table_add(const struct trap_options *options)
{
    struct trap trap = {
        .api = options->api,
        .origin = options->origin,
        .base = word_from_pointer(options->base),
        .protection = options->may_read ? PROTECT_WRITES : PROTECT_ALL,
    };
    trap.bytes = trap_bytes(trap.base, options->offset, options->size);
    trap.on_stack = trap.bytes.start - word_from_pointer(__builtin_frame_address(0)) < STACK_REACH;
    if (range_is_empty(trap.bytes))
        return true;
    lock();
    bool fits = true;
    if (!is_in_force(&trap)) {
        remove_bytes(options->origin, options->offset, options->size);
        fits = trap_count < MAX_TRAPS;
        if (fits) {
            traps[trap_count++] = trap;
            retag(pages_around(trap.bytes));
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
    return trap_count == 0;
}

static bool is_forbidden(const struct trap *trap, const struct fault *fault)
{
    if (fault->wrote)
        return holds(trap->bytes, fault->address);
    struct range certain = trap->bytes;
    if (fault->may_overshoot && certain.start % page_size())
        certain.start += OVERSHOOT;
    if (fault->may_overshoot)
        certain.end -= certain.end % OVERSHOOT;
    return trap->protection == PROTECT_ALL && holds(certain, fault->address);
}

/* The function that had the bytes among its variables has returned. */
static bool is_abandoned(const struct trap *trap, const struct fault *fault)
{
    enum { RED_ZONE = 128 };
    return trap->on_stack && fault->stack_pointer - RED_ZONE - trap->bytes.start < STACK_REACH;
}

void table_check_fault(const struct fault *fault)
{
    lock();
    for (size_t i = trap_count; i-- > 0;) {
        struct trap *trap = &traps[i];
        if (!holds(pages_around(trap->bytes), fault->address))
            continue;
        if (is_abandoned(trap, fault)) {
            split(trap, trap->bytes);
        } else if (is_forbidden(trap, fault)) {
            if (access_count < MAX_ACCESSES) {
                accesses[access_count++] =
                    (struct trapped_access){trap->api, trap->origin, fault->address - trap->base,
                                            fault->wrote, fault->find_site(fault)};
            }
            split(trap, trap->bytes);
        } else if (++trap->unrelated_accesses == MAX_UNRELATED_ACCESSES) {
            trap->unrelated_accesses = 0;
            split(trap, pages_around(range_at(fault->address, 1)));
        }
    }
    unlock();
}

bool table_take_access(struct trapped_access *access)
{
    if (access_count == 0)
        return false;
    lock();
    bool found = access_count > 0;
    if (found) {
        *access = accesses[0];
        memmove(accesses, accesses + 1, --access_count * sizeof *accesses);
    }
    unlock();
    return found;
}

void table_exempt(struct range pages)
{
    lock();
    for (size_t i = trap_count; i-- > 0;) {
        if (!range_is_empty(range_common(traps[i].bytes, pages)))
            split(&traps[i], pages);
    }
    unlock();
}

void table_forget(void)
{
    access_count = 0;
    unlock();
    table_exempt((struct range){0, UINT64_MAX});
}
