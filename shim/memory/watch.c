#include "shim/memory/watch.h"

#include "shim/memory/direct_io.h"
#include "shim/memory/stale.h"
#include "shim/memory/watch/state.h"

/* Of the copies that wait for their storage to be mapped again. */
enum { KEPT_COPY_BUDGET = 256 << 20 };

static struct watch *ended; /* newest first; payloads may still point into their copies */

static struct range watch_range(const struct watch *watch, uint64_t offset, uint64_t size)
{
    return range_common(range_at(offset, size), watch_whole(watch));
}

/* Frees the ended watches whose copies only payloads of calls before `call` point into.
 * Returns a copy of `wanted_size` bytes if there was one, which spares its page faults. */
static unsigned char *reclaim(uint64_t call, uint64_t wanted_size)
{
    unsigned char *spare = NULL;
    uint64_t kept = 0;
    for (struct watch **link = &ended; *link;) {
        struct watch *watch = *link;
        bool keeps =
            tracker_can_resume(watch->suspension) && kept + watch->size <= KEPT_COPY_BUDGET;
        kept += keeps ? watch->size : 0;
        if (keeps || watch->referenced_by >= call) {
            link = &watch->next_ended;
            continue;
        }
        *link = watch->next_ended;
        if (!spare && watch->reusable && watch->size == wanted_size)
            spare = watch->copy;
        else
            free(watch->copy);
        range_set_free(&watch->copied);
        free(watch);
    }
    return spare;
}

/* Takes over the copy that the last mapping of the same bytes left. Returns its valid parts. */
static struct range_set inherit_copy(struct watch *watch)
{
    struct range_set valid = {0};
    for (struct watch *last = ended; last; last = last->next_ended) {
        if (tracker_can_resume(last->suspension) && last->referenced_by < watch->options.origin &&
            last->options.storage == watch->options.storage && last->size == watch->size &&
            watch_memory(last) == watch_memory(watch)) {
            watch->copy = last->copy;
            watch->suspension = last->suspension;
            valid = last->copied;
            last->copy = NULL;
            last->suspension = 0;
            last->copied = (struct range_set){0};
            break;
        }
    }
    return valid;
}

static void remove_all(struct range_set *set, const struct range_set *removed)
{
    RANGE_SET_FOREACH (range, removed)
        range_set_remove(set, *range);
}

/* Once the tracker has started, and has reported what was written between the two mappings. */
static void drop_outdated(struct watch *watch, struct range_set *inherited)
{
    struct range tracked = watch_offsets(watch, watch->tracker.pages);
    if (!watch->tracker.resumes || range_is_empty(tracked))
        range_set_free(inherited);
    range_set_remove(inherited, (struct range){0, tracked.start});
    range_set_remove(inherited, (struct range){tracked.end, watch->size});
    remove_all(inherited, &watch->dirty);
    range_set_free(&watch->dirty);
}

static bool keeps_copy(const struct watch *watch)
{
    return watch->options.device_is_cpu && watch->options.has_results &&
           watch->options.kind == WATCHED_MAPPING && watch_is_packed(watch);
}

struct watch *watch_begin(const struct watch_options *options)
{
    struct watch *watch = memory_zeroed(sizeof *watch);
    watch->options = *options;
    watch->options.unwritten = (struct range_set){0};
    watch->size = region_size(&options->region);
    struct range_set inherited = keeps_copy(watch) ? inherit_copy(watch) : (struct range_set){0};
    if (watch->copy)
        free(reclaim(options->origin, 0));
    else
        watch->copy = reclaim(options->origin, watch->size);
    if (options->is_invalidated)
        range_set_add(&watch->undefined, watch_whole(watch));
    RANGE_SET_FOREACH (range, &options->unwritten)
        range_set_add(&watch->undefined, range_common(*range, watch_whole(watch)));
    withheld_find(watch, &options->unwritten);
    pages_follow(watch);
    if (watch->suspension)
        drop_outdated(watch, &inherited);
    PIECE_FOREACH (piece, watch_whole(watch)) {
        if (range_set_cut(&watch->undefined, &piece))
            continue;
        if (options->has_results)
            range_set_add(&watch->results, piece);
        if (range_set_cut(&inherited, &piece))
            range_set_add(&watch->copied, piece);
        else
            copy_accept(watch, piece, options->has_results);
    }
    range_set_free(&inherited);
    /* A dirty page that was recorded whole would bring what earlier mappings withheld. */
    const struct range_set *left = stale_in_storage(options->storage);
    if (left && !options->has_results) {
        RANGE_SET_FOREACH_IN (range, left, watch_to_stored(watch, watch_whole(watch)))
            copy_clean(watch, watch_from_stored(watch, *range));
    }
    return watch;
}

void watch_end(struct watch *watch)
{
    if (!watch)
        return;
    /* A buffer is likely to be mapped again, at the same address. */
    uint64_t suspension = tracker_suspend(&watch->tracker, watch->options.storage);
    watch->suspension = keeps_copy(watch) && watch->copied.list.count ? suspension : 0;
    if (watch->suspension) {
        remove_all(&watch->copied, &watch->dirty);
        remove_all(&watch->copied, &watch->stale);
    } else {
        range_set_free(&watch->copied);
    }
    digests_stop(&watch->digests);
    RANGE_SET_FOREACH (range, &watch->stale)
        stale_add_to_storage(watch->options.storage, watch_to_stored(watch, *range));
    copy_refund(watch);
    range_set_free(&watch->dirty);
    range_set_free(&watch->pending);
    range_set_free(&watch->results);
    range_set_free(&watch->undefined);
    range_set_free(&watch->stale);
    watch->next_ended = ended;
    ended = watch;
}

void watch_end_storage(uint64_t storage)
{
    tracker_release(storage);
    stale_end_storage(storage);
}

void watch_collect(struct watch *watch, struct frame *frame, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    if (range_is_empty(range))
        return;
    free(reclaim(frame->call.number, 0));
    pages_track_if_hashing_is_slow(watch);
    copy_divided_pages(watch, range);
    pages_find_dirty(watch, range);
    if (watch->stale.list.count)
        withheld_review_written(watch, range);
    pages_stop_tracking_if_pinned(watch);
    changes_attach(watch, frame, range);
    range_set_remove(&watch->dirty, range);
}

void watch_device_writes(struct watch *watch, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    if (range_is_empty(range))
        return;
    copy_divided_pages(watch, range);
    range_set_add(&watch->pending, range);
    range_set_add(&watch->results, range);
}

static void accept_results(struct watch *watch, struct range range)
{
    pages_find_dirty(watch, range);
    if (watch->stale.list.count)
        withheld_review_results(watch, range);
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&watch->stale, &piece))
            copy_accept(watch, piece, true);
    }
}

void watch_range_done(struct watch *watch, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    /* A real GPU dirties no page, so all that it may have written is read again. */
    PIECE_FOREACH (piece, range) {
        if (range_set_cut(&watch->pending, &piece))
            accept_results(watch, piece);
    }
    range_set_remove(&watch->pending, range);
    pages_stop_tracking_if_pinned(watch);
}

void watch_device_done(struct watch *watch)
{
    watch_range_done(watch, 0, watch->size);
}

static void rewind_range(const struct watch *watch, struct range range, unsigned char *snapshot)
{
    unsigned char now[4096];
    PIECE_FOREACH (piece, range) {
        piece = range_common(piece, range_at(piece.start, sizeof now));
        watch_read(watch, piece, now);
        for (uint64_t at = piece.start; at < piece.end; at++) {
            if (now[at - piece.start] != watch->copy[at])
                snapshot[at - range.start] = watch->copy[at];
        }
    }
}

void watch_rewind(const struct watch *watch, const struct region *stored, byte_array *snapshot,
                  struct range_set *withheld)
{
    if (region_size(stored) != watch->size || region_extent(stored) > snapshot->count)
        return;
    REGION_RUN_FOREACH (run, stored, watch_whole(watch)) {
        PIECE_FOREACH (piece, range_at(run.packed, run.length)) {
            uint64_t at = run.at + (piece.start - run.packed);
            if (range_set_cut(&watch->stale, &piece))
                range_set_add(withheld, range_at(at, piece.end - piece.start));
            else if (range_set_cut(&watch->copied, &piece) &&
                     !range_set_cut(&watch->pending, &piece) && watch_can_read(watch, piece))
                rewind_range(watch, piece, snapshot->items + at);
        }
    }
}

void watch_forget_all(void)
{
    tracker_forget_all();
    address_space_forget();
    direct_io_forget();
    stale_forget_all();
    copy_forget_all();
}
