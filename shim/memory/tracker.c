#include "shim/memory/tracker.h"

/* A VMA does not merge with neighbours that the program maps while it is registered, even later. */
enum { MAX_WHOLE_REGISTRATIONS = 1024 };

static ARRAY(struct tracker *) running;
static unsigned whole_registrations;

/* Pages that suspended trackers left protected. They overlap no running tracker. Protecting 64 MiB
 * and undoing it take a millisecond each. */
static struct {
    struct range pages;
    uint64_t storage;
    uint64_t suspension;
} lingering[4];
static uint64_t suspensions;

/* Starts of ranges that were much written while they lingered, as by a device that is the CPU. Its
 * faults cost more than protecting them anew. */
static uint64_t much_written[16];
static size_t oldest_much_written;

static uint64_t polls;
static uint64_t reported_bytes;

static void report_to(struct tracker *tracker, struct range pages)
{
    pages = range_common(pages, tracker->pages);
    if (!range_is_empty(pages))
        tracker->written(pages, tracker->owner);
}

static void report(struct range pages, void *context)
{
    struct tracker *tracker = context;
    reported_bytes += pages.end - pages.start;
    if (!tracker->overlapped) {
        report_to(tracker, pages);
        return;
    }
    ARRAY_FOREACH (other, &running)
        report_to(*other, pages);
}

static bool take(struct tracker *tracker, struct range pages)
{
    return dirty_pages_take(pages, report, tracker) &&
           (!tracker->is_programs_memory || dirty_pages_take_discarded(pages, report, tracker));
}

/* The VMAs that the pages lie in, or an empty range unless all are private and anonymous. */
static struct range find_private_vmas(struct range pages)
{
    struct range found = pages;
    for (uint64_t at = pages.start; at < pages.end;) {
        struct vma vma = vma_find(at);
        if (!vma.is_private_anonymous || !range_contains(vma.pages, at))
            return (struct range){0, 0};
        found = range_hull(found, vma.pages);
        at = vma.pages.end;
    }
    return found;
}

/* mremap() refuses a range that spans two VMAs, so the program's are registered and unregistered
 * whole, at whatever size they have grown to. */
static struct range present_registration(const struct tracker *tracker)
{
    struct range range = tracker->registered;
    if (!tracker->is_programs_memory)
        return range;
    const uint64_t ends[] = {range.start, range.end - 1};
    for (size_t i = 0; i < LENGTH_OF(ends); i++) {
        struct vma vma = vma_find(ends[i]);
        if (vma.is_private_anonymous && range_contains(vma.pages, ends[i]))
            range = range_hull(range, vma.pages);
    }
    return range;
}

/* Unregisters what no other tracker needs. */
static void release(struct range range)
{
    if (range_is_empty(range))
        return;
    struct range_set needed = {0};
    ARRAY_FOREACH (other, &running) {
        if (range_overlaps(range, (*other)->registered))
            range_set_add(&needed, present_registration(*other));
    }
    for (size_t i = 0; i < LENGTH_OF(lingering); i++)
        range_set_add(&needed, range_common(range, lingering[i].pages));
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&needed, &piece))
            dirty_pages_untrack(piece);
    }
    range_set_free(&needed);
}

static struct range take_lingering(size_t index)
{
    struct range pages = lingering[index].pages;
    lingering[index].pages = (struct range){0, 0};
    return pages;
}

/* Moves what lingers of the pages into the set, and releases the rest of those ranges. */
static void claim_lingering(struct range pages, struct range_set *protected)
{
    for (size_t i = 0; i < LENGTH_OF(lingering); i++) {
        struct range common = range_common(pages, lingering[i].pages);
        if (range_is_empty(common))
            continue;
        struct range all = take_lingering(i);
        release((struct range){all.start, common.start});
        release((struct range){common.end, all.end});
        range_set_add(protected, common);
    }
}

static bool protect(struct tracker *tracker, struct range pages)
{
    struct range vmas = find_private_vmas(pages);
    if (range_is_empty(vmas))
        return false;
    if (!tracker->is_programs_memory)
        return dirty_pages_track(pages, pages);
    if (whole_registrations == MAX_WHOLE_REGISTRATIONS)
        return false;
    whole_registrations++;
    tracker->registered = range_hull(tracker->registered, vmas);
    return dirty_pages_track(pages, vmas);
}

/* Empty once any of them have been claimed or released. */
static struct range suspended_pages(uint64_t suspension)
{
    size_t index = suspension % LENGTH_OF(lingering);
    return lingering[index].suspension == suspension ? lingering[index].pages
                                                     : (struct range){0, 0};
}

bool tracker_can_resume(uint64_t suspension)
{
    return !range_is_empty(suspended_pages(suspension));
}

void tracker_start(struct tracker *tracker, struct range pages)
{
    if (range_is_empty(pages) || running.count == MAX_TRACKERS || !dirty_pages_are_supported())
        return;
    tracker->registered = pages;
    if (range_covers(suspended_pages(tracker->resumes), pages))
        tracker->pages = pages;
    else
        tracker->resumes = 0;
    struct range_set protected = {0};
    claim_lingering(pages, &protected);
    ARRAY_FOREACH (other, &running) {
        struct range common = range_common(pages, (*other)->pages);
        if (!range_is_empty(common))
            (*other)->overlapped = tracker->overlapped = true;
        range_set_add(&protected, common);
    }
    /* Earlier writes go to the others only, unless this tracker has its pages already. */
    bool accepted = true;
    uint64_t reported_before = reported_bytes;
    PIECE_FOREACH (piece, pages) {
        if (range_set_cut(&protected, &piece)) {
            if (take(tracker, piece) &&
                (!tracker->resumes || dirty_pages_take_discarded(piece, report, tracker)))
                continue;
            report(piece, tracker);
        }
        accepted = accepted && protect(tracker, piece);
    }
    range_set_free(&protected);
    if (reported_bytes - reported_before > (pages.end - pages.start) / 8)
        much_written[oldest_much_written++ % LENGTH_OF(much_written)] = pages.start;
    tracker->registered = present_registration(tracker);
    ARRAY_PUSH(&running, tracker);
    tracker->pages = pages;
    if (!accepted)
        tracker_stop(tracker);
}

void tracker_poll(struct tracker *tracker, struct range pages)
{
    pages = range_common(pages, tracker->pages);
    if (range_is_empty(pages))
        return;
    if (!take(tracker, pages)) {
        report(tracker->pages, tracker);
        tracker_stop(tracker);
        return;
    }
    polls++;
    for (size_t i = 0; tracker->overlapped && i < running.count; i++) {
        if (range_covers(pages, running.items[i]->pages))
            running.items[i]->polled_whole_at = polls;
    }
}

uint64_t tracker_clock(void)
{
    return polls;
}

static void remove_from_running(struct tracker *tracker)
{
    tracker->pages = (struct range){0, 0};
    for (size_t i = running.count; i-- > 0;) {
        if (running.items[i] == tracker)
            ARRAY_REMOVE(&running, i);
    }
}

void tracker_stop(struct tracker *tracker)
{
    if (range_is_empty(tracker->pages))
        return;
    remove_from_running(tracker);
    release(present_registration(tracker));
}

uint64_t tracker_suspend(struct tracker *tracker, uint64_t storage)
{
    struct range pages = tracker->pages;
    bool lingers = !range_is_empty(pages) && !tracker->overlapped && !tracker->is_programs_memory;
    for (size_t i = 0; i < LENGTH_OF(much_written); i++)
        lingers &= much_written[i] != pages.start;
    if (!lingers) {
        tracker_stop(tracker);
        return 0;
    }
    size_t index = ++suspensions % LENGTH_OF(lingering);
    release(take_lingering(index));
    remove_from_running(tracker);
    lingering[index].pages = pages;
    lingering[index].storage = storage;
    lingering[index].suspension = suspensions;
    return suspensions;
}

void tracker_release(uint64_t storage)
{
    for (size_t i = 0; i < LENGTH_OF(lingering); i++) {
        if (lingering[i].storage == storage)
            release(take_lingering(i));
    }
}

void tracker_forget_all(void)
{
    dirty_pages_forget();
    running.count = 0;
    memset(lingering, 0, sizeof lingering);
}
