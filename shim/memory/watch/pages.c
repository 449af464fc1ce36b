/* Which pages of a watch are dirty, and by which method that is known. */
#include <sys/param.h>

#include "shim/memory/direct_io.h"
#include "shim/memory/watch/state.h"
#include "shim/recorder.h"
#include "shim/session/say.h"
#include "shim/session/settings.h"

enum {
    /* Below this, comparing is cheaper than the system calls. */
    SMALLEST_FOLLOWED = 256 << 10,
    /* If asked, the kernel tracks a host pointer once hashing has read this much of it, and this
     * many times its size. */
    HASHED_BEFORE_TRACKING = 256 << 20,
    PASSES_BEFORE_TRACKING = 8,
};

void watch_note_unreadable(void)
{
    recorder_gap("a host pointer", "was freed, unmapped or protected while its object was in use, "
                                   "so the host's writes to it may be missing");
}

bool watch_can_read(const struct watch *watch, struct range range)
{
    const struct region *region = &watch->options.region;
    uint64_t extent = region_extent(region) - region->skip;
    if (!watch_is_packed(watch))
        range = (struct range){0, extent};
    if (!watch_is_programs_memory(watch) || extent <= PROBED_PAGE ||
        memory_is_surely_readable(watch_memory(watch) + range.start, range.end - range.start))
        return true;
    watch_note_unreadable();
    return false;
}

static void mark_dirty(struct range pages, void *owner)
{
    struct watch *watch = owner;
    range_set_add(&watch->dirty, watch_offsets(watch, pages));
    watch->has_new_dirty_pages = true;
}

/* A shadow's program has promised to write it only with the processor. */
static bool tracking_may_miss_writes(const struct watch *watch)
{
    return watch->options.kind != WATCHED_SHADOW &&
           (direct_io_may_be_running(watch->size) || process_has_pinned_pages());
}

/* This leaves out a page that other data shares, since writes to that data would dirty it. */
static void start_tracking(struct watch *watch)
{
    watch->tracker = (struct tracker){mark_dirty, watch, watch_is_programs_memory(watch),
                                      .resumes = watch->suspension};
    if (dirty_pages_are_supported() && !tracking_may_miss_writes(watch))
        tracker_start(&watch->tracker, pages_within(watch_addresses(watch, watch_whole(watch))));
}

static void start_hashing(struct watch *watch)
{
    if (watch_can_read(watch, watch_whole(watch)))
        digests_start(&watch->digests, watch_addresses(watch, watch_whole(watch)));
}

void pages_follow(struct watch *watch)
{
    watch->tracked_from = MAX(HASHED_BEFORE_TRACKING, PASSES_BEFORE_TRACKING * watch->size);
    if (!watch_is_packed(watch) || settings.watch == WATCH_COMPARE)
        return;
    if (!watch_is_programs_memory(watch) &&
        (watch->size >= SMALLEST_FOLLOWED || watch->stale.list.count))
        start_tracking(watch);
    if (watch_is_programs_memory(watch) && watch->size >= SMALLEST_FOLLOWED) {
        start_hashing(watch);
        /* No hash shows a write of the value that was there. */
        RANGE_SET_FOREACH (range, &watch->undefined)
            range_set_add(&watch->dirty, *range);
    }
}

/* The kernel merges no new VMA with one that is registered. */
static void tell_if_remapped(const struct watch *watch)
{
    static bool told;
    struct range pages = pages_within(watch_addresses(watch, watch_whole(watch)));
    if (told || range_covers(vma_find(pages.start).pages, pages))
        return;
    told = true;
    say("part of a host pointer was mapped anew while the kernel tracked it, so mremap() may "
        "refuse that memory; run without GPUSYNC_WATCH=track");
}

void pages_find_dirty(struct watch *watch, struct range range)
{
    struct range pages = pages_around(watch_addresses(watch, range));
    if (pages_are_tracked(watch)) {
        tracker_poll(&watch->tracker, pages);
        if (!pages_are_tracked(watch) && watch_is_programs_memory(watch)) {
            tell_if_remapped(watch);
            range_set_add(&watch->dirty, watch_whole(watch));
            start_hashing(watch);
        }
    } else if (watch->digests.hashes && watch_can_read(watch, watch_offsets(watch, pages))) {
        digests_take(&watch->digests, pages, mark_dirty, watch);
        watch->hashed_bytes += pages.end - pages.start;
    }
}

void pages_track_if_hashing_is_slow(struct watch *watch)
{
    if (settings.watch != WATCH_TRACK || watch->options.kind != WATCHED_HOST_POINTER ||
        watch->hashed_bytes < watch->tracked_from)
        return;
    struct range vma = vma_find((uintptr_t)watch_memory(watch)).pages;
    watch->tracked_from = vma.end - vma.start;
    if (watch->hashed_bytes < watch->tracked_from)
        return;
    watch->tracked_from = UINT64_MAX;
    copy_clean(watch, watch_page_at(watch, 0));
    copy_clean(watch, watch_page_at(watch, watch->size));
    start_tracking(watch);
    if (pages_are_tracked(watch) && watch_can_read(watch, watch_whole(watch)))
        digests_take(&watch->digests, RANGE_ALL, mark_dirty, watch);
    if (pages_are_tracked(watch))
        digests_stop(&watch->digests);
}

void pages_stop_tracking_if_pinned(struct watch *watch)
{
    bool may_have_been_pinned = pages_are_tracked(watch) && watch->has_new_dirty_pages;
    watch->has_new_dirty_pages = false;
    if (!may_have_been_pinned || !tracking_may_miss_writes(watch))
        return;
    if (watch_is_programs_memory(watch)) {
        start_hashing(watch);
        tracker_poll(&watch->tracker, watch->tracker.pages);
    } else {
        copy_clean(watch, watch_whole(watch));
    }
    tracker_stop(&watch->tracker);
}
