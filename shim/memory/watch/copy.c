/* A watch's copy of what a replay holds. */
#include "shim/memory/bulk.h"
#include "shim/memory/watch/state.h"

enum {
    /* Optional copies of followed pages, in all watches together, stop at these sizes. The larger
     * is for results among which only a faulty program writes. */
    HOST_COPY_BUDGET = 8 << 20,
    RESULT_COPY_BUDGET = 32 << 20,
    /* A longer run of dirty pages is a bulk write, which a copy would not make smaller. */
    LONGEST_COPIED_WRITE = 64 << 10,
};

static uint64_t charged_bytes;

static unsigned char *copy_of(struct watch *watch)
{
    if (!watch->copy)
        watch->copy = memory_resize(NULL, watch->size, 1);
    return watch->copy;
}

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

void copy_fill(struct watch *watch, struct range range)
{
    /* Only tracked memory is sure to be the host's, which is quick to read twice. */
    if (!watch->copy && pages_are_tracked(watch) && range_covers(range, watch_whole(watch))) {
        watch->copy = bulk_duplicate(watch_memory(watch), watch->size);
        return;
    }
    unsigned char *copy = copy_of(watch) + range.start;
    if (watch_is_packed(watch))
        bulk_copy(copy, watch_memory(watch) + range.start, range.end - range.start);
    else
        watch_read(watch, range, copy);
}

static void copy_range(struct watch *watch, struct range range)
{
    copy_fill(watch, range);
    range_set_add(&watch->copied, range);
}

static bool may_copy_results(struct watch *watch, struct range range)
{
    bool is_between_mappings =
        watch->options.kind == WATCHED_HOST_POINTER || watch->options.kind == WATCHED_COARSE_SVM;
    return !is_between_mappings || charge(watch, range, RESULT_COPY_BUDGET);
}

void copy_accept(struct watch *watch, struct range range, bool are_results)
{
    range_set_remove(&watch->dirty, range);
    range_set_remove(&watch->undefined, range);
    range_set_remove(&watch->copied, range);
    if (are_results && watch->options.kind == WATCHED_MAPPING) {
        copy_range(watch, range);
        return;
    }
    PIECE_FOREACH (piece, range) {
        if ((!pages_followed_cut(watch, &piece) ||
             (are_results && may_copy_results(watch, piece))) &&
            watch_can_read(watch, piece))
            copy_range(watch, piece);
    }
}

void copy_clean(struct watch *watch, struct range range)
{
    if (!watch_can_read(watch, range))
        return;
    PIECE_FOREACH (piece, range) {
        if (!range_set_cut(&watch->copied, &piece) && !range_set_cut(&watch->undefined, &piece))
            copy_fill(watch, piece);
    }
    /* In this order, a write that races with the copy makes the page dirty. */
    pages_find_dirty(watch, range);
    PIECE_FOREACH (piece, range) {
        if (pages_clean_cut(watch, &piece) && !range_set_cut(&watch->undefined, &piece))
            range_set_add(&watch->copied, piece);
    }
}

/* Copies the page that `offset` divides. A command uses one side of it, and a write to either side
 * must not seem to have touched the other. */
static void copy_divided_page(struct watch *watch, uint64_t offset)
{
    struct range page = watch_page_at(watch, offset);
    if (offset > 0 && offset < watch->size && pages_followed_cut(watch, &page) &&
        range_set_missing(&watch->copied, page) &&
        (watch_is_programs_memory(watch) || charge(watch, page, HOST_COPY_BUDGET)))
        copy_clean(watch, page);
}

void copy_divided_pages(struct watch *watch, struct range range)
{
    copy_divided_page(watch, range.start);
    copy_divided_page(watch, range.end);
}

/* A copy costs a page fault, which only small, repeated writes repay. */
static bool is_often_written(const struct watch *watch, struct range range)
{
    static struct {
        uint64_t origin;
        uint64_t page;
    } recent[1021];
    uint64_t page = watch_addresses(watch, range).start / page_size();
    __typeof__(*recent) *entry = &recent[page % LENGTH_OF(recent)];
    bool seen = entry->origin == watch->options.origin && entry->page == page;
    entry->origin = watch->options.origin;
    entry->page = page;
    return seen && range.end - range.start <= LONGEST_COPIED_WRITE;
}

bool copy_if_worthwhile(struct watch *watch, struct range range)
{
    bool copies = !pages_followed_cut(watch, &range) ||
                  (is_often_written(watch, range) && charge(watch, range, HOST_COPY_BUDGET));
    if (copies)
        copy_range(watch, range);
    return copies;
}

void copy_refund(struct watch *watch)
{
    RANGE_SET_FOREACH (pages, &watch->charged)
        charged_bytes -= pages->end - pages->start;
    watch->reusable = watch->charged.list.count == 0;
    range_set_free(&watch->charged);
}

void copy_forget_all(void)
{
    charged_bytes = 0;
}
