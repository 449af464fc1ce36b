/* Turns the host's writes into payloads. */
#include "shim/memory/bulk.h"
#include "shim/memory/stale.h"
#include "shim/memory/watch/state.h"

enum {
    /* Changes are whole words: half of a new float, on top of another driver's result, is
       meaningless. */
    WORD = 4,
    LINE = 32 * WORD,
    LONG_WRITE = 4 * WORD,
    /* Nearby changes share a payload: by the first gap as a rule, by the second once there are too
     * many. Only the second may span the device's results, and is ambiguous if it does. */
    NARROW_GAP = 12,
    WIDE_GAP = 4096,
    MANY_PAYLOADS = 1 << 15,
    MANY_PAYLOADS_AMONG_RESULTS = 1 << 22,
};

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
    struct watch *watch = collection->watch;
    struct range run = collection->run;
    if (range_is_empty(run))
        return;
    bool ambiguous = collection->pending || (collection->results && collection->run_has_gaps);
    frame_attach(collection->frame,
                 (struct payload){
                     .role = ambiguous ? PAYLOAD_AMBIGUOUS_WRITE : PAYLOAD_HOST_WRITE,
                     .origin = watch->options.origin,
                     .offset = run.start,
                     .size = run.end - run.start,
                     .data = bytes + run.start,
                 });
    watch->referenced_by = collection->frame->call.number;
    if (watch->notes_recorded)
        stale_note_recorded(watch_addresses(watch, run), bytes + run.start);
    if (stale_in_storage(watch->options.storage))
        range_set_remove(stale_in_storage(watch->options.storage), watch_to_stored(watch, run));
}

/* One word that a long write has not changed, where no command need have written: it is likelier
 * to be garbage that had the host's value than a result. */
static bool matches_by_chance(const struct collection *collection, uint64_t gap)
{
    const struct watch *watch = collection->watch;
    struct range run = collection->run;
    if (gap != WORD || run.end - run.start < LONG_WRITE || collection->pending)
        return false;
    const struct range_set *left = stale_in_storage(watch->options.storage);
    return left && range_set_first(left, watch_to_stored(watch, range_at(run.end, gap)));
}

static void add_change(struct collection *collection, struct range change)
{
    uint64_t gap = change.start - collection->run.end;
    if (collection->results && matches_by_chance(collection, gap))
        gap = 0;
    uint64_t allowed = collection->results ? 0 : NARROW_GAP;
    if (collection->frame->call.payload_count >=
        (collection->results ? MANY_PAYLOADS_AMONG_RESULTS : MANY_PAYLOADS))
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
        watch_read(collection->watch, block, now);
        if (memcmp(copy + block.start, now, block.end - block.start) == 0)
            continue;
        add_changes(collection, block, now);
        memcpy(copy + block.start, now, block.end - block.start);
    }
}

static void attach_differences(struct collection *collection, struct range range)
{
    const struct watch *watch = collection->watch;
    if (watch_is_packed(watch))
        bulk_narrow(watch_memory(watch), watch->copy, range, compare_blocks, collection);
    else
        compare_blocks(range, collection);
    attach_run(collection, watch->copy);
}

static void attach_whole(struct collection *collection, struct range range)
{
    struct watch *watch = collection->watch;
    bool copies = copy_if_worthwhile(watch, range);
    range_set_remove(&watch->undefined, range);
    collection->run = range;
    collection->run_has_gaps = true;
    attach_run(collection, copies ? watch->copy : watch_memory(watch));
}

void changes_attach(struct watch *watch, struct frame *frame, struct range range)
{
    PIECE_FOREACH (piece, range) {
        if (pages_clean_cut(watch, &piece) || range_set_cut(&watch->stale, &piece))
            continue;
        struct collection collection = {.watch = watch, .frame = frame};
        collection.pending = range_set_cut(&watch->pending, &piece);
        collection.results = range_set_cut(&watch->results, &piece);
        bool is_copied = range_set_cut(&watch->copied, &piece);
        if (!watch_can_read(watch, piece))
            continue;
        if (is_copied)
            attach_differences(&collection, piece);
        else
            attach_whole(&collection, piece);
    }
}
