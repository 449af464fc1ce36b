/* The bytes of a watch that stay out of the trace: see stale.h. */
#include "model/gaps.h"
#include "shim/memory/stale.h"
#include "shim/memory/watch/state.h"
#include "shim/recorder.h"

/* They last until the next such call. */
static struct stale_bytes stale_bytes_of(const struct watch *watch, struct range range)
{
    static byte_array gathered;
    struct stale_bytes bytes = {watch_addresses(watch, range), watch_memory(watch) + range.start,
                                .before = watch->copy ? watch->copy + range.start : NULL};
    if (!watch_is_packed(watch)) {
        ARRAY_RESERVE(&gathered, range.end - range.start);
        watch_read(watch, range, gathered.items);
        bytes.now = gathered.items;
    }
    return bytes;
}

static void add_stale(struct watch *watch, struct range range)
{
    if (range_is_empty(range))
        return;
    struct stale_bytes bytes = stale_bytes_of(watch, range);
    range = watch_offsets(watch, stale_trim(&bytes));
    if (!range_is_empty(range))
        copy_fill(watch, range);
    range_set_add(&watch->stale, range);
}

/* The rest may be a command's results, which must not be taken for the host's. */
static void add_recorded_before(struct watch *watch, struct range range)
{
    struct range_set found = {0};
    struct stale_bytes bytes = stale_bytes_of(watch, range);
    stale_find_recorded(&bytes, &found);
    RANGE_SET_FOREACH (addresses, &found)
        range_set_add(&watch->undefined, watch_offsets(watch, *addresses));
    range_set_free(&found);
}

void withheld_find(struct watch *watch, const struct range_set *unwritten)
{
    const struct watch_options *options = &watch->options;
    struct range stored = watch_to_stored(watch, watch_whole(watch));
    struct range unsure = range_common(options->unsure, stored);
    bool is_new = options->is_newly_allocated && (unwritten->list.count || !range_is_empty(unsure));
    bool may_have_left =
        (options->is_invalidated || options->has_results) && stale_in_storage(options->storage);
    if (!watch->size || !(is_new || may_have_left))
        return;
    (void)*(const volatile unsigned char *)watch_memory(watch);
    watch->notes_recorded = page_may_be_heap((uintptr_t)watch_memory(watch));
    if (!watch->notes_recorded)
        return;
    if (is_new) {
        stale_add_to_storage(options->storage, unsure);
        RANGE_SET_FOREACH (range, unwritten)
            add_stale(watch, range_common(*range, watch_whole(watch)));
    }
    struct range_set *left = stale_in_storage(options->storage);
    if (!left || !(options->is_invalidated || options->has_results))
        return;
    RANGE_SET_FOREACH_IN (range, left, stored)
        (options->is_invalidated ? add_stale
                                 : add_recorded_before)(watch, watch_from_stored(watch, *range));
    if (options->is_invalidated)
        range_set_remove(left, stored);
}

bool withheld_review(struct watch *watch, struct range range, enum page_evidence pages)
{
    struct range_set withheld = {0};
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&watch->stale, &piece))
            continue;
        struct stale_bytes bytes = stale_bytes_of(watch, piece);
        bytes.pages = pages;
        stale_find_withheld(&bytes, &withheld);
    }
    range_set_remove(&watch->stale, range);
    RANGE_SET_FOREACH (addresses, &withheld)
        range_set_add(&watch->stale, watch_offsets(watch, *addresses));
    bool has_any = withheld.list.count > 0;
    range_set_free(&withheld);
    return has_any;
}

void withheld_review_results(struct watch *watch, struct range range)
{
    PIECE_FOREACH (piece, range) {
        bool is_clean = pages_are_tracked(watch) && pages_clean_cut(watch, &piece);
        withheld_review(watch, piece, is_clean ? PAGES_CLEAN : PAGES_UNKNOWN);
    }
}

void withheld_review_written(struct watch *watch, struct range range)
{
    struct range_set written = {0};
    PIECE_FOREACH (piece, range) {
        if (!pages_clean_cut(watch, &piece))
            range_set_add(&written, piece);
    }
    RANGE_SET_FOREACH (piece, &written) {
        if (withheld_review(watch, *piece, pages_are_tracked(watch) ? PAGES_DIRTY : PAGES_UNKNOWN))
            recorder_gap(GAP_OF_STALE_BYTES,
                         "kept some bytes as it found them. They may be freed memory, so they are "
                         "left out; if the program did write them, a replay may differ");
    }
    range_set_free(&written);
}

/* As range_set_cut(), for what earlier mappings withheld and no command can have replaced. */
static bool left_stale_cut(const struct watch *watch, struct range *piece)
{
    const struct range_set *left = stale_in_storage(watch->options.storage);
    struct range stored = watch_to_stored(watch, *piece);
    if (!left || watch->results.list.count || range_is_empty(stored))
        return false;
    bool is_left = range_set_cut(left, &stored);
    *piece = watch_from_stored(watch, stored);
    return is_left;
}

void watch_omit_stale(const struct watch *watch, struct frame *frame, size_t index)
{
    struct call *call = &frame->call;
    struct payload readback = call->payloads[index];
    if (!watch->stale.list.count && !stale_in_storage(watch->options.storage))
        return;
    PIECE_FOREACH (piece, range_at(readback.offset, readback.size)) {
        if (range_set_cut(&watch->stale, &piece) || left_stale_cut(watch, &piece))
            continue;
        struct payload part = readback;
        part.offset = piece.start;
        part.size = piece.end - piece.start;
        part.data = (const char *)readback.data + (piece.start - readback.offset);
        frame_attach(frame, part);
    }
    call->payloads[index] = call->payloads[--call->payload_count];
}
