/* The inside of a watch. Two things tell what the host wrote. Dirty pages say where to look: the
 * kernel's, at no cost for clean memory, or those whose hashes have changed. A copy says which
 * words differ. Where nothing follows the pages, all memory is looked at and all is copied.
 * Elsewhere the device's results are copied, the rest as a budget allows, and a dirty page without
 * a copy is recorded whole. */
#pragma once

#include "shim/memory/digests.h"
#include "shim/memory/stale.h"
#include "shim/memory/tracker.h"
#include "shim/memory/watch.h"

/* Ranges are packed offsets, unless they are called pages. */
struct watch {
    struct watch_options options;
    uint64_t size;
    unsigned char *copy;    /* what a replay holds; only its `copied` parts are valid or resident */
    uint64_t referenced_by; /* the last call whose payloads point into the copy */
    struct tracker tracker; /* at most one of these two runs */
    struct digests digests;
    uint64_t hashed_bytes;
    uint64_t tracked_from; /* that many of them */
    bool has_new_dirty_pages;
    bool notes_recorded;    /* see stale_note_recorded() */
    struct range_set dirty; /* followed, and written since it was collected */
    struct range_set copied;
    struct range_set charged;   /* pages of the copy that count against the budgets */
    struct range_set pending;   /* the device may be writing it */
    struct range_set results;   /* the device may have written it */
    struct range_set undefined; /* a replay may hold anything there */
    struct range_set stale;     /* undefined, and perhaps freed memory; the copy has it as found */
    /* Of an ended watch's tracker, if `copied` still holds for the pages that have stayed clean. */
    uint64_t suspension;
    struct watch *next_ended;
    bool reusable; /* its copy holds no pages that would escape the budgets */
};

static inline struct range watch_whole(const struct watch *watch)
{
    return (struct range){0, watch->size};
}

static inline bool watch_is_packed(const struct watch *watch)
{
    return region_is_packed(&watch->options.region);
}

static inline bool watch_is_programs_memory(const struct watch *watch)
{
    return watch->options.kind == WATCHED_HOST_MAPPING ||
           watch->options.kind == WATCHED_HOST_POINTER;
}

/* This and the next three hold only for a packed region. */
static inline const unsigned char *watch_memory(const struct watch *watch)
{
    return (const unsigned char *)watch->options.base + watch->options.region.skip;
}

static inline struct range watch_addresses(const struct watch *watch, struct range range)
{
    uintptr_t start = (uintptr_t)watch_memory(watch);
    return (struct range){start + range.start, start + range.end};
}

static inline struct range watch_offsets(const struct watch *watch, struct range addresses)
{
    return range_within(watch_addresses(watch, watch_whole(watch)), addresses);
}

static inline struct range watch_page_at(const struct watch *watch, uint64_t offset)
{
    return watch_offsets(watch,
                         pages_around(watch_addresses(watch, (struct range){offset, offset})));
}

/* Empty unless the watch's bytes are one run of the storage. */
static inline struct range watch_to_stored(const struct watch *watch, struct range range)
{
    const struct region *stored = &watch->options.stored;
    return range_at(stored->skip + range.start,
                    region_is_packed(stored) ? range.end - range.start : 0);
}

static inline struct range watch_from_stored(const struct watch *watch, struct range stored)
{
    return range_within(watch_to_stored(watch, watch_whole(watch)), stored);
}

static inline void watch_read(const struct watch *watch, struct range range, unsigned char *bytes)
{
    region_gather(&watch->options.region, watch->options.base, range.start, range.end - range.start,
                  bytes);
}

static inline bool pages_are_tracked(const struct watch *watch)
{
    return !range_is_empty(watch->tracker.pages);
}

/* As range_set_cut(), for the part whose dirty pages are known. */
static inline bool pages_followed_cut(const struct watch *watch, struct range *piece)
{
    return watch->digests.hashes || range_cut(watch_offsets(watch, watch->tracker.pages), piece);
}

static inline bool pages_clean_cut(const struct watch *watch, struct range *piece)
{
    return pages_followed_cut(watch, piece) && !range_set_cut(&watch->dirty, piece);
}

/* pages.c */

/* A program may unmap or protect any part of its own memory. The API's hooks probe both ends. */
bool watch_can_read(const struct watch *watch, struct range range);
/* Starts tracking or hashing, where either suits. */
void pages_follow(struct watch *watch);
/* Brings `dirty` up to date for the range. */
void pages_find_dirty(struct watch *watch, struct range range);
/* Ending the tracking takes a walk over the whole VMA, which the hashing must have outweighed too.
 */
void pages_track_if_hashing_is_slow(struct watch *watch);
/* Pinning a page for writing makes it dirty once, which is the last that the kernel tells of it. */
void pages_stop_tracking_if_pinned(struct watch *watch);

/* copy.c */

/* Without adding the range to `copied`. */
void copy_fill(struct watch *watch, struct range range);
/* Takes the present contents as the replay's. */
void copy_accept(struct watch *watch, struct range range, bool are_results);
/* Gives a copy to the clean bytes of the range that have none. */
void copy_clean(struct watch *watch, struct range range);
void copy_divided_pages(struct watch *watch, struct range range);
/* For a range that is followed throughout, or nowhere. Returns whether it has a copy now. */
bool copy_if_worthwhile(struct watch *watch, struct range range);
/* Gives its pages back to the budgets. */
void copy_refund(struct watch *watch);
void copy_forget_all(void);

/* withheld.c */

/* Sets `stale`, as the watch begins. */
void withheld_find(struct watch *watch, const struct range_set *unwritten);
/* Leaves in `stale` only the bytes of the range that are still to be withheld. Returns whether any
 * are. */
bool withheld_review(struct watch *watch, struct range range, enum page_evidence pages);
/* The same after commands have written the range. */
void withheld_review_results(struct watch *watch, struct range range);
/* The same, except on clean pages, and marks in the trace that the host may have written them. */
void withheld_review_written(struct watch *watch, struct range range);

/* changes.c */

/* Attaches what may have been written in the range, less the stale bytes. */
void changes_attach(struct watch *watch, struct frame *frame, struct range range);
