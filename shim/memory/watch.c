/* Two things tell what the host wrote. The kernel's dirty pages say where to look, at no cost for
 * clean memory. A copy says which words differ. Where the kernel cannot track pages, all memory is
 * looked at and all is copied. Where it can, copies are made as a budget allows, and a dirty page
 * without a copy is recorded whole. */
#include "shim/memory/watch.h"

#include "shim/memory/bulk.h"
#include "shim/memory/dirty_pages.h"
#include "shim/memory/tracker.h"
#include "shim/session/settings.h"

enum {
    /* Below this, comparing is cheaper than the system calls. */
    SMALLEST_TRACKED = 256 << 10,
    /* Copies of tracked pages, in all watches together, stop at these sizes. The device's results
     * have the larger, since without a copy their pages are ambiguous. */
    HOST_COPY_BUDGET = 8 << 20,
    RESULT_COPY_BUDGET = 32 << 20,
    /* A longer run of dirty pages is a bulk write, which a copy would not make smaller. */
    LONGEST_COPIED_WRITE = 64 << 10,
    /* Changes are whole words: half of a new float, on top of another driver's result, is
       meaningless. */
    WORD = 4,
    LINE = 32 * WORD,
    /* Nearby changes share a payload: by the first gap as a rule, by the second once there are too
     * many. Only the second may span the device's results, and is ambiguous if it does. */
    NARROW_GAP = 12,
    WIDE_GAP = 4096,
    MANY_PAYLOADS = 1 << 15,
};

/* Ranges are packed offsets, unless they are called pages. */
struct watch {
    struct watch_options options;
    uint64_t size;
    unsigned char *copy;    /* what a replay holds; only its `copied` parts are valid or resident */
    uint64_t referenced_by; /* the last call whose payloads point into the copy */
    struct tracker tracker;
    struct range_set dirty; /* tracked, and written since it was collected */
    struct range_set copied;
    struct range_set charged; /* pages of the copy that count against the budgets */
    struct range_set pending; /* the device may be writing it */
    struct range_set results; /* the device may have written it */
    struct watch *next_ended;
    bool reusable; /* its copy holds no pages that would escape the budgets */
};

static uint64_t charged_bytes;
static struct watch *ended; /* payloads may still point into their copies */

static struct range watch_range(const struct watch *watch, uint64_t offset, uint64_t size)
{
    return range_common(range_at(offset, size), (struct range){0, watch->size});
}

/* Tracking. Only packed regions have it, so that an offset and its address differ by a constant. */

static const unsigned char *watch_memory(const struct watch *watch)
{
    return (const unsigned char *)watch->options.base + watch->options.region.skip;
}

static struct range to_addresses(const struct watch *watch, struct range range)
{
    uintptr_t start = (uintptr_t)watch_memory(watch);
    return (struct range){start + range.start, start + range.end};
}

static struct range to_offsets(const struct watch *watch, struct range addresses)
{
    return range_within(range_at((uintptr_t)watch_memory(watch), watch->size), addresses);
}

/* As range_set_cut(), for the tracked part. */
static bool tracked_cut(const struct watch *watch, struct range *piece)
{
    return range_cut(to_offsets(watch, watch->tracker.pages), piece);
}

static void mark_dirty(struct range pages, void *owner)
{
    struct watch *watch = owner;
    range_set_add(&watch->dirty, to_offsets(watch, pages));
}

/* Brings `dirty` up to date for the range. */
static void find_dirty(struct watch *watch, struct range range)
{
    tracker_poll(&watch->tracker, pages_around(to_addresses(watch, range)));
}

/* The copy */

static bool charge(struct watch *watch, struct range range, uint64_t budget)
{
    struct range pages = pages_around(range);
    uint64_t cost = range_set_missing(&watch->charged, pages);
    if (cost && charged_bytes + cost > budget)
        return false;
    range_set_add(&watch->charged, pages);
    charged_bytes += cost;
    return true;
}

static void read_memory(const struct watch *watch, struct range range, unsigned char *bytes)
{
    region_gather(&watch->options.region, watch->options.base, range.start, range.end - range.start,
                  bytes);
}

static void copy_range(struct watch *watch, struct range range)
{
    if (region_is_packed(&watch->options.region))
        bulk_copy(watch->copy + range.start, watch_memory(watch) + range.start,
                  range.end - range.start);
    else
        read_memory(watch, range, watch->copy + range.start);
    range_set_add(&watch->copied, range);
}

/* Takes the present contents as the replay's. */
static void accept_contents(struct watch *watch, struct range range, uint64_t budget)
{
    range_set_remove(&watch->dirty, range);
    PIECE_FOREACH (piece, range) {
        if (!tracked_cut(watch, &piece) || charge(watch, piece, budget))
            copy_range(watch, piece);
        else
            range_set_remove(&watch->copied, piece);
    }
}

/* Copies the clean bytes of the page that `offset` divides. A command uses one side of it, and a
 * write to either side must not seem to have touched the other. */
static void copy_divided_page(struct watch *watch, uint64_t offset)
{
    struct range address = to_addresses(watch, (struct range){offset, offset});
    struct range page =
        to_offsets(watch, range_common(pages_around(address), watch->tracker.pages));
    if (watch->options.undefined || !range_set_missing(&watch->copied, page) ||
        !charge(watch, page, HOST_COPY_BUDGET))
        return;
    PIECE_FOREACH (piece, page) {
        if (!range_set_cut(&watch->copied, &piece))
            read_memory(watch, piece, watch->copy + piece.start);
    }
    /* In this order, a write that races with the copy makes the page dirty. */
    find_dirty(watch, page);
    PIECE_FOREACH (piece, page) {
        if (tracked_cut(watch, &piece) && !range_set_cut(&watch->dirty, &piece))
            range_set_add(&watch->copied, piece);
    }
}

static void copy_divided_pages(struct watch *watch, struct range range)
{
    if (range_is_empty(watch->tracker.pages))
        return;
    copy_divided_page(watch, range.start);
    copy_divided_page(watch, range.end);
}

/* Frees the ended watches whose copies only payloads of calls before `call` point into.
 * Returns a copy of `wanted_size` bytes if there was one, which spares its page faults. */
static unsigned char *reclaim(uint64_t call, uint64_t wanted_size)
{
    unsigned char *spare = NULL;
    for (struct watch **link = &ended; *link;) {
        struct watch *watch = *link;
        if (watch->referenced_by >= call) {
            link = &watch->next_ended;
            continue;
        }
        *link = watch->next_ended;
        if (!spare && watch->reusable && watch->size == wanted_size)
            spare = watch->copy;
        else
            free(watch->copy);
        free(watch);
    }
    return spare;
}

/* Collecting */

/* A piece of a watch that is alike throughout, and the changes in it that are not yet attached. */
struct collection {
    struct watch *watch;
    struct frame *frame;
    bool pending;
    bool results;
    struct range run;
    bool run_has_gaps;
};

static void attach_run(struct collection *collection, const unsigned char *bytes)
{
    struct range run = collection->run;
    if (range_is_empty(run))
        return;
    bool ambiguous = collection->pending || (collection->results && collection->run_has_gaps);
    frame_attach(collection->frame,
                 (struct payload){
                     .role = ambiguous ? PAYLOAD_AMBIGUOUS_WRITE : PAYLOAD_HOST_WRITE,
                     .origin = collection->watch->options.origin,
                     .offset = run.start,
                     .size = run.end - run.start,
                     .data = bytes + run.start,
                 });
    collection->watch->referenced_by = collection->frame->call.number;
}

static void add_change(struct collection *collection, struct range change)
{
    uint64_t gap = change.start - collection->run.end;
    uint64_t allowed = collection->results ? 0 : NARROW_GAP;
    if (collection->frame->call.payload_count >= MANY_PAYLOADS)
        allowed = WIDE_GAP;
    if (!range_is_empty(collection->run) && gap <= allowed) {
        collection->run.end = change.end;
        collection->run_has_gaps |= gap != 0;
        return;
    }
    attach_run(collection, collection->watch->copy);
    collection->run = change;
    collection->run_has_gaps = false;
}

/* How many of the words in a line differ. The fixed count lets the compiler use vectors. */
static unsigned line_differences(const unsigned char *left, const unsigned char *right)
{
    unsigned count = 0;
    for (size_t at = 0; at < LINE; at += WORD) {
        uint32_t words[2];
        memcpy(&words[0], left + at, WORD);
        memcpy(&words[1], right + at, WORD);
        count += words[0] != words[1];
    }
    return count;
}

/* `now` holds the bytes of the block. */
static void add_changes(struct collection *collection, struct range block, const unsigned char *now)
{
    PIECE_FOREACH (piece, block) {
        const unsigned char *before = collection->watch->copy + piece.start;
        const unsigned char *after = now + (piece.start - block.start);
        if (piece.start % LINE == 0 && piece.end - piece.start >= LINE) {
            unsigned differences = line_differences(before, after);
            if (differences == 0 || differences == LINE / WORD) {
                piece.end = piece.start + LINE;
                if (differences)
                    add_change(collection, piece);
                continue;
            }
        }
        piece = range_common(piece, range_at(piece.start / WORD * WORD, WORD));
        if (memcmp(before, after, piece.end - piece.start) != 0)
            add_change(collection, piece);
    }
}

/* Reads the memory once, since another thread may be writing to it. */
static void compare_blocks(struct range range, void *context)
{
    static unsigned char now[4096];
    struct collection *collection = context;
    unsigned char *copy = collection->watch->copy;
    PIECE_FOREACH (block, range) {
        block = range_common(block, range_at(block.start / LINE * LINE, sizeof now));
        read_memory(collection->watch, block, now);
        if (memcmp(copy + block.start, now, block.end - block.start) == 0)
            continue;
        add_changes(collection, block, now);
        memcpy(copy + block.start, now, block.end - block.start);
    }
}

static void collect_by_comparing(struct collection *collection, struct range range)
{
    const struct watch *watch = collection->watch;
    if (region_is_packed(&watch->options.region))
        bulk_narrow(watch_memory(watch), watch->copy, range, compare_blocks, collection);
    else
        compare_blocks(range, collection);
    attach_run(collection, watch->copy);
}

/* A copy costs a page fault, which only small, repeated writes repay. */
static bool is_often_written(const struct watch *watch, struct range range)
{
    static struct {
        uint64_t origin;
        uint64_t page;
    } recent[1021];
    uint64_t page = to_addresses(watch, range).start / page_size();
    __typeof__(*recent) *entry = &recent[page % LENGTH_OF(recent)];
    bool seen = entry->origin == watch->options.origin && entry->page == page;
    entry->origin = watch->options.origin;
    entry->page = page;
    return seen && range.end - range.start <= LONGEST_COPIED_WRITE;
}

static void collect_whole(struct collection *collection, struct range range, bool is_tracked)
{
    struct watch *watch = collection->watch;
    bool copies =
        !is_tracked || (is_often_written(watch, range) && charge(watch, range, HOST_COPY_BUDGET));
    if (copies)
        copy_range(watch, range);
    collection->run = range;
    collection->run_has_gaps = true;
    attach_run(collection, copies ? watch->copy : watch_memory(watch));
}

struct watch *watch_begin(const struct watch_options *options)
{
    struct watch *watch = memory_zeroed(sizeof *watch);
    watch->options = *options;
    watch->size = region_size(&options->region);
    struct range all = {0, watch->size};
    watch->copy = reclaim(options->origin, watch->size);
    if (!watch->copy)
        watch->copy = memory_resize(NULL, watch->size, 1);
    if (watch->size >= SMALLEST_TRACKED && region_is_packed(&options->region) &&
        settings.watch != WATCH_COMPARE) {
        /* This leaves out a page that other data shares, since writes to that data would dirty it.
         */
        tracker_start(&watch->tracker, pages_within(to_addresses(watch, all)), mark_dirty, watch);
    }
    if (options->undefined)
        return watch;
    if (options->has_results)
        range_set_add(&watch->results, all);
    accept_contents(watch, all, options->has_results ? RESULT_COPY_BUDGET : 0);
    return watch;
}

void watch_range_undefined(struct watch *watch, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    watch->options.undefined = true;
    range_set_remove(&watch->copied, range);
    range_set_remove(&watch->results, range);
}

void watch_end(struct watch *watch)
{
    if (!watch)
        return;
    /* A buffer is likely to be mapped again, at the same address. */
    tracker_stop(&watch->tracker, true);
    RANGE_SET_FOREACH (pages, &watch->charged)
        charged_bytes -= pages->end - pages->start;
    watch->reusable = watch->charged.list.count == 0;
    range_set_free(&watch->dirty);
    range_set_free(&watch->copied);
    range_set_free(&watch->charged);
    range_set_free(&watch->pending);
    range_set_free(&watch->results);
    watch->next_ended = ended;
    ended = watch;
}

void watch_collect(struct watch *watch, struct frame *frame, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    if (range_is_empty(range))
        return;
    free(reclaim(frame->call.number, 0));
    copy_divided_pages(watch, range);
    find_dirty(watch, range);
    PIECE_FOREACH (piece, range) {
        bool is_tracked = tracked_cut(watch, &piece);
        if (is_tracked && !range_set_cut(&watch->dirty, &piece))
            continue;
        struct collection collection = {.watch = watch, .frame = frame};
        collection.pending = range_set_cut(&watch->pending, &piece);
        collection.results = range_set_cut(&watch->results, &piece);
        if (range_set_cut(&watch->copied, &piece))
            collect_by_comparing(&collection, piece);
        else
            collect_whole(&collection, piece, is_tracked);
    }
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

void watch_range_done(struct watch *watch, uint64_t offset, uint64_t size)
{
    struct range range = watch_range(watch, offset, size);
    /* A real GPU dirties no page, so all that it may have written is read again. */
    PIECE_FOREACH (piece, range) {
        if (range_set_cut(&watch->pending, &piece)) {
            find_dirty(watch, piece);
            accept_contents(watch, piece, RESULT_COPY_BUDGET);
        }
    }
    range_set_remove(&watch->pending, range);
}

void watch_device_done(struct watch *watch)
{
    watch_range_done(watch, 0, watch->size);
}

void watch_forget_all(void)
{
    tracker_forget_all();
    charged_bytes = 0;
}
