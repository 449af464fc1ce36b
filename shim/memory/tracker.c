#include "shim/memory/tracker.h"

#include "shim/memory/dirty_pages.h"

static ARRAY(struct tracker *) running;

/* Pages that stopped trackers left protected. They overlap no running tracker. Protecting 64 MiB
 * and undoing it take a millisecond each. */
static struct range lingering[4];
static size_t oldest_lingering;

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

static void release(struct range pages)
{
    if (!range_is_empty(pages))
        dirty_pages_untrack(pages);
}

/* Moves what lingers of the pages into the set, and releases the rest of those ranges. */
static void claim_lingering(struct range pages, struct range_set *protected)
{
    for (size_t i = 0; i < LENGTH_OF(lingering); i++) {
        struct range common = range_common(pages, lingering[i]);
        if (range_is_empty(common))
            continue;
        release((struct range){lingering[i].start, common.start});
        release((struct range){common.end, lingering[i].end});
        lingering[i] = (struct range){0, 0};
        range_set_add(protected, common);
    }
}

void tracker_start(struct tracker *tracker, struct range pages,
                   void (*written)(struct range pages, void *owner), void *owner)
{
    *tracker = (struct tracker){.written = written, .owner = owner};
    if (range_is_empty(pages))
        return;
    struct range_set protected = {0};
    claim_lingering(pages, &protected);
    ARRAY_FOREACH (other, &running) {
        struct range common = range_common(pages, (*other)->pages);
        if (!range_is_empty(common))
            (*other)->overlapped = tracker->overlapped = true;
        range_set_add(&protected, common);
    }
    /* Earlier writes go to the others only: this tracker has no pages yet. */
    bool accepted = true;
    uint64_t reported_before = reported_bytes;
    PIECE_FOREACH (piece, pages) {
        if (range_set_cut(&protected, &piece)) {
            if (dirty_pages_take(piece, report, tracker))
                continue;
            report(piece, tracker);
        }
        accepted = accepted && dirty_pages_track(piece);
    }
    range_set_free(&protected);
    if (reported_bytes - reported_before > (pages.end - pages.start) / 8)
        much_written[oldest_much_written++ % LENGTH_OF(much_written)] = pages.start;
    ARRAY_PUSH(&running, tracker);
    tracker->pages = pages;
    if (!accepted)
        tracker_stop(tracker, false);
}

void tracker_poll(struct tracker *tracker, struct range pages)
{
    pages = range_common(pages, tracker->pages);
    if (range_is_empty(pages))
        return;
    if (!dirty_pages_take(pages, report, tracker)) {
        report(pages, tracker);
        tracker_stop(tracker, false);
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

void tracker_stop(struct tracker *tracker, bool linger)
{
    struct range pages = tracker->pages;
    if (range_is_empty(pages))
        return;
    tracker->pages = (struct range){0, 0};
    struct range_set needed = {0};
    for (size_t i = running.count; i-- > 0;) {
        range_set_add(&needed, range_common(pages, running.items[i]->pages));
        if (running.items[i] == tracker)
            ARRAY_REMOVE(&running, i);
    }
    for (size_t i = 0; i < LENGTH_OF(much_written); i++)
        linger = linger && much_written[i] != pages.start;
    if (linger && !tracker->overlapped) {
        release(lingering[oldest_lingering]);
        lingering[oldest_lingering] = pages;
        oldest_lingering = (oldest_lingering + 1) % LENGTH_OF(lingering);
    } else {
        PIECE_FOREACH (piece, pages) {
            if (!range_set_cut(&needed, &piece))
                release(piece);
        }
    }
    range_set_free(&needed);
}

void tracker_forget_all(void)
{
    dirty_pages_forget();
    running.count = 0;
    memset(lingering, 0, sizeof lingering);
}
