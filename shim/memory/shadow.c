#include "shim/memory/shadow.h"

#include <sys/mman.h>

#include "base/arch/cpu.h"
#include "proto/word.h"
#include "shim/memory/bulk.h"
#include "shim/memory/dirty_pages.h"
#include "shim/memory/readable.h"
#include "shim/memory/tracker.h"

enum { LINE = 256 };

struct shadow {
    unsigned char *mapping;
    unsigned char *memory; /* the program's */
    unsigned char
        *baseline; /* what both held when they were last alike; valid where it is shared */
    uint64_t size;
    uint64_t group;
    struct range reserved;
    struct range_set shared; /* offsets */
    bool is_all_shared;
    bool flushed_after_session;
    struct tracker tracker;
    struct shadow *next;
};

atomic_bool shadows_exist;

static struct shadow *live;
static struct shadow *ended;
static bool shares_future;

static struct range addresses_of(const struct shadow *shadow)
{
    return range_at(word_from_pointer(shadow->memory), shadow->size);
}

static struct range to_offsets(const struct shadow *shadow, struct range addresses)
{
    return range_within(addresses_of(shadow), addresses);
}

/* Shortens the piece to where the answer stays the same. */
static bool is_shared(const struct shadow *shadow, struct range *piece)
{
    return shadow->is_all_shared || range_set_cut(&shadow->shared, piece);
}

/* Byte by byte, since the other side may be writing the neighbours. */
static void copy_changes(const unsigned char *from, unsigned char *baseline, unsigned char *to,
                         struct range range)
{
    PIECE_FOREACH (line, range) {
        line = range_common(line, range_at(line.start, LINE));
        if (memcmp(from + line.start, baseline + line.start, line.end - line.start) == 0)
            continue;
        for (uint64_t at = line.start; at < line.end; at++) {
            unsigned char byte = ((const volatile unsigned char *)from)[at];
            if (byte != baseline[at])
                to[at] = baseline[at] = byte;
        }
    }
}

static void copy_across(struct range pages, void *owner)
{
    struct shadow *shadow = owner;
    struct range offsets = to_offsets(shadow, pages);
    PIECE_FOREACH (piece, offsets) {
        if (is_shared(shadow, &piece))
            copy_changes(shadow->memory, shadow->baseline, shadow->mapping, piece);
        else
            memcpy(shadow->mapping + piece.start, shadow->memory + piece.start,
                   piece.end - piece.start);
    }
    /* A mapping may be write-combining, and the driver fences only its own stores. */
    cpu_fence_stores();
}

/* A mapping ends unseen with its X display, or once the session is over. So each page is probed
 * before it is read. Shortens the piece to one page. */
static bool is_mapped(const struct shadow *shadow, struct range *piece)
{
    uint64_t address = word_from_pointer(shadow->mapping) + piece->start;
    *piece = range_common(*piece, range_at(piece->start, PROBED_PAGE - address % PROBED_PAGE));
    return memory_is_still_readable(word_to_pointer(address), 1);
}

static void share(struct shadow *shadow, struct range offsets)
{
    PIECE_FOREACH (piece, offsets) {
        if (is_shared(shadow, &piece))
            continue;
        const unsigned char *from = is_mapped(shadow, &piece) ? shadow->mapping : shadow->memory;
        memcpy(shadow->baseline + piece.start, from + piece.start, piece.end - piece.start);
    }
}

/* The addresses stay valid for a while, as a driver's do: a late write is no reason to crash. */
static void destroy(struct shadow *shadow)
{
    static struct range retired[8];
    static size_t count;
    struct range *oldest = &retired[count++ % LENGTH_OF(retired)];
    if (!range_is_empty(*oldest))
        munmap(word_to_pointer(oldest->start), oldest->end - oldest->start);
    *oldest = shadow->reserved;
    madvise(word_to_pointer(oldest->start), oldest->end - oldest->start, MADV_DONTNEED);
    range_set_free(&shadow->shared);
    free(shadow);
}

void *shadow_begin(void *mapping, uint64_t size, uint64_t group, bool may_be_written)
{
    struct range pages = pages_around(range_at(word_from_pointer(mapping), size));
    uint64_t span = pages.end - pages.start;
    struct shadow *shadow = memory_zeroed(sizeof *shadow);
    unsigned char *reserved =
        mmap(NULL, 2 * span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED) {
        free(shadow);
        return mapping;
    }
    *shadow = (struct shadow){
        .mapping = mapping,
        .memory = reserved + (word_from_pointer(mapping) - pages.start),
        .baseline = reserved + span,
        .size = size,
        .group = group,
        .is_all_shared = may_be_written || shares_future,
        .reserved = range_at(word_from_pointer(reserved), 2 * span),
        .tracker = {.written = copy_across, .owner = shadow},
        .next = live,
    };
    bulk_copy(shadow->memory, mapping, size);
    tracker_start(&shadow->tracker, pages_around(addresses_of(shadow)));
    if (range_is_empty(shadow->tracker.pages)) {
        destroy(shadow);
        return mapping;
    }
    /* Not from the mapping, which may have changed meanwhile. */
    if (shadow->is_all_shared)
        bulk_copy(shadow->baseline, shadow->memory, size);
    live = shadow;
    shadows_exist = true;
    return shadow->memory;
}

void *shadow_address(void *mapping)
{
    for (const struct shadow *shadow = live; shadow; shadow = shadow->next) {
        if (shadow->mapping == mapping)
            return shadow->memory;
    }
    return mapping;
}

bool shadow_starts_at(uint64_t address)
{
    const struct shadow *shadow = live;
    while (shadow && word_from_pointer(shadow->memory) != address)
        shadow = shadow->next;
    return shadow != NULL;
}

static void flush(struct shadow *shadow)
{
    tracker_poll(&shadow->tracker, shadow->tracker.pages);
    if (range_is_empty(shadow->tracker.pages))
        copy_across(addresses_of(shadow), shadow);
}

void shadow_end(uint64_t address)
{
    for (struct shadow **link = &live; *link; link = &(*link)->next) {
        struct shadow *shadow = *link;
        if (word_from_pointer(shadow->memory) != address)
            continue;
        flush(shadow);
        tracker_stop(&shadow->tracker);
        *link = shadow->next;
        shadow->next = ended;
        ended = shadow;
        return;
    }
}

void shadow_share(struct range addresses)
{
    for (struct shadow *shadow = live; shadow; shadow = shadow->next) {
        struct range offsets = to_offsets(shadow, addresses);
        share(shadow, offsets);
        range_set_add(&shadow->shared, offsets);
    }
}

void shadows_share_group(uint64_t group)
{
    for (struct shadow *shadow = live; shadow; shadow = shadow->next) {
        if (group == EVERY_GROUP || group == shadow->group) {
            share(shadow, (struct range){0, shadow->size});
            shadow->is_all_shared = true;
        }
    }
}

void shadows_share_future(void)
{
    shares_future = true;
}

/* Its memory stays, since the model may still have a watch on it. */
void shadows_drop_stale(const void *mapping)
{
    for (struct shadow **link = &live; *link;) {
        if (word_from_pointer(mapping) - word_from_pointer((*link)->mapping) < (*link)->size)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

void shadows_flush(uint64_t since)
{
    for (struct shadow *shadow = live; shadow; shadow = shadow->next) {
        if (shadow->tracker.polled_whole_at <= since)
            flush(shadow);
    }
}

/* Nothing tells of a mapping's end any more, but a program does not write to an ended mapping. */
void shadows_flush_after_session(void)
{
    shadows_share_group(EVERY_GROUP);
    for (struct shadow *shadow = live; shadow; shadow = shadow->next) {
        struct range addresses = addresses_of(shadow);
        bool is_tracked = dirty_pages_take(pages_around(addresses), copy_across, shadow);
        /* Memory may have run out in a poll, with pages clean again that nobody was told of. */
        if (!is_tracked || !shadow->flushed_after_session)
            copy_across(addresses, shadow);
        shadow->flushed_after_session = true;
    }
}

void shadows_refresh(void)
{
    for (struct shadow *shadow = live; shadow; shadow = shadow->next) {
        struct range all = {0, shadow->size};
        PIECE_FOREACH (piece, all) {
            if (!is_shared(shadow, &piece))
                continue;
            if (!is_mapped(shadow, &piece))
                break;
            copy_changes(shadow->mapping, shadow->baseline, shadow->memory, piece);
        }
    }
}

void shadows_free_ended(void)
{
    while (ended) {
        struct shadow *shadow = ended;
        ended = shadow->next;
        destroy(shadow);
    }
    shadows_exist = live != NULL;
}

void shadows_forget(void)
{
    live = ended = NULL;
    shadows_exist = false;
}
