#include "shim/memory/stale.h"

#include <sys/param.h>

#include "base/map.h"
#include "proto/word.h"
#include "shim/memory/address_space.h"

enum {
    WORD = sizeof(uint32_t),
    /* Unchanged words with this few values are a chance match or a constant, and tell nothing. */
    HARMLESS_VALUES = 2,
    /* Short runs that have more values than this among them, and make up more than one word in as
     * many, are no chance either: they are padding. */
    CHANCE_LIMIT = 16,
    /* malloc() takes larger blocks from the kernel, which clears them. */
    LARGEST_REUSED = 32 << 20,
};

/* By address modulo its size. It holds only what the trace does, so a collision leaks nothing. */
static unsigned char *recorded;

static struct map storages;

/* Unchanged words that are neither zero nor recorded. */
struct run {
    struct range unexplained; /* from the first to the last */
    uint64_t words;
    uint32_t values[CHANCE_LIMIT + 1];
    size_t value_count;
};

struct range stale_trim(const struct stale_bytes *bytes)
{
    static const unsigned char zeros[256];
    const unsigned char *first = bytes->now;
    const unsigned char *end = first + (bytes->addresses.end - bytes->addresses.start);
    while ((size_t)(end - first) >= sizeof zeros && memcmp(first, zeros, sizeof zeros) == 0)
        first += sizeof zeros;
    while ((size_t)(end - first) >= sizeof zeros &&
           memcmp(end - sizeof zeros, zeros, sizeof zeros) == 0)
        end -= sizeof zeros;
    while (first < end && !*first)
        first++;
    while (first < end && !end[-1])
        end--;
    return range_at(bytes->addresses.start + (first - bytes->now), end - first);
}

static uint32_t load(const unsigned char *bytes, struct range word)
{
    uint32_t value = 0;
    if (word.end - word.start == WORD)
        memcpy(&value, bytes, WORD);
    else
        memcpy(&value, bytes, word.end - word.start);
    return value;
}

static void extend_run(struct run *run, struct range word, uint32_t value)
{
    run->unexplained = run->words++ ? range_hull(run->unexplained, word) : word;
    for (size_t i = 0; i < run->value_count; i++) {
        if (run->value_count == LENGTH_OF(run->values) || run->values[i] == value)
            return;
    }
    run->values[run->value_count++] = value;
}

/* Adds a run to `all_short` unless it is withheld or surely the host's. */
static void end_run(struct run *run, const struct stale_bytes *bytes, size_t harmless_values,
                    struct range_set *withheld, struct run *all_short)
{
    /* A page that was written and has not changed shows that the host had this very data. */
    bool is_hosts = bytes->pages == PAGES_DIRTY && !range_is_empty(pages_within(run->unexplained));
    if (run->value_count > harmless_values && !is_hosts)
        range_set_add(withheld, run->unexplained);
    for (size_t i = 0; run->value_count <= harmless_values && i < run->value_count; i++)
        extend_run(all_short, run->unexplained, run->values[i]);
    run->words = run->value_count = 0;
}

static struct run withhold_runs(const struct stale_bytes *bytes, size_t harmless_values,
                                struct range_set *withheld)
{
    struct run run = {0};
    struct run all_short = {0};
    PIECE_FOREACH (word, bytes->addresses) {
        word = range_common(word, range_at(word.start / WORD * WORD, WORD));
        uint64_t at = word.start - bytes->addresses.start;
        uint32_t value = load(bytes->now + at, word);
        if (value != load(bytes->before + at, word)) {
            if (run.words)
                end_run(&run, bytes, harmless_values, withheld, &all_short);
        } else if (value &&
                   !(recorded && value == load(recorded + word.start % LARGEST_REUSED, word))) {
            extend_run(&run, word, value);
        }
    }
    end_run(&run, bytes, harmless_values, withheld, &all_short);
    return all_short;
}

void stale_find_withheld(const struct stale_bytes *bytes, struct range_set *withheld)
{
    size_t harmless_values = bytes->pages == PAGES_CLEAN ? 0 : HARMLESS_VALUES;
    struct run all_short = withhold_runs(bytes, harmless_values, withheld);
    uint64_t words = (bytes->addresses.end - bytes->addresses.start) / WORD;
    if (all_short.value_count > CHANCE_LIMIT && all_short.words > words / CHANCE_LIMIT)
        withhold_runs(bytes, 0, withheld);
}

void stale_find_recorded(const struct stale_bytes *bytes, struct range_set *found)
{
    struct range run = {0};
    for (uint64_t at = roundup(bytes->addresses.start, WORD);
         recorded && at + WORD <= bytes->addresses.end; at += WORD) {
        uint32_t value = word_load(bytes->now + (at - bytes->addresses.start), WORD);
        if (!value || value != word_load(recorded + at % LARGEST_REUSED, WORD))
            continue;
        if (at != run.end) {
            range_set_add(found, run);
            run.start = at;
        }
        run.end = at + WORD;
    }
    range_set_add(found, run);
}

void stale_note_recorded(struct range addresses, const unsigned char *bytes)
{
    if (addresses.end - addresses.start > LARGEST_REUSED)
        return;
    if (!recorded)
        recorded = memory_zeroed(LARGEST_REUSED);
    PIECE_FOREACH (piece, addresses) {
        uint64_t at = piece.start % LARGEST_REUSED;
        piece = range_common(piece, range_at(piece.start, LARGEST_REUSED - at));
        memcpy(recorded + at, bytes + (piece.start - addresses.start), piece.end - piece.start);
    }
}

struct range_set *stale_in_storage(uint64_t storage)
{
    return map_get(&storages, storage);
}

void stale_add_to_storage(uint64_t storage, struct range offsets)
{
    struct range_set *set = stale_in_storage(storage);
    if (range_is_empty(offsets))
        return;
    if (!set)
        map_put(&storages, storage, set = memory_zeroed(sizeof *set));
    range_set_add(set, offsets);
}

void stale_end_storage(uint64_t storage)
{
    struct range_set *set = map_remove(&storages, storage);
    if (set)
        range_set_destroy(set);
}

void stale_forget_all(void)
{
    storages = (struct map){0};
    recorded = NULL;
}
