#include "base/range/list.h"

static struct range_page *page_at(const struct range_list *list, size_t index)
{
    return index ? &list->further.items[index - 1] : (struct range_page *)&list->first;
}

static struct range *item_at(const struct range_page *page, size_t item_size, size_t index)
{
    return (void *)((char *)page->items + index * item_size);
}

static void reserve(struct range_page *page, size_t item_size, size_t count)
{
    page->items = array_grown(page->items, &page->capacity, count, item_size);
}

/* The index of the first page with an item that ends after `position`, or else of the last. */
static inline size_t find_page(const struct range_list *list, size_t item_size, uint64_t position)
{
    size_t low = 0;
    for (size_t high = list->further.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct range_page *page = page_at(list, middle);
        if (item_at(page, item_size, page->count - 1)->end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The index of the first item that ends after `position`. */
static inline size_t find_item(const struct range_page *page, size_t item_size, uint64_t position)
{
    size_t low = 0;
    for (size_t high = page->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (item_at(page, item_size, middle)->end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void split_page(struct range_list *list, size_t item_size, size_t index)
{
    struct range_page *page = page_at(list, index);
    size_t kept = page->count / 2;
    struct range_page upper = {.count = page->count - kept};
    reserve(&upper, item_size, upper.count);
    memcpy(upper.items, item_at(page, item_size, kept), upper.count * item_size);
    page->count = kept;
    struct range_page *place = ARRAY_RESERVE(&list->further, 1);
    place += index;
    memmove(place + 1, place, (list->further.count++ - index) * sizeof *place);
    *place = upper;
}

static void remove_page(struct range_list *list, size_t index)
{
    free(page_at(list, index)->items);
    if (index == 0)
        list->first = list->further.items[index++];
    struct range_page *place = page_at(list, index);
    memmove(place, place + 1, (list->further.count-- - index) * sizeof *place);
}

/* range_list_replace() within one page. */
static void replace_in_page(struct range_list *list, size_t item_size, size_t index,
                            struct range range, const void *item)
{
    struct range_page *page = page_at(list, index);
    size_t count = page->count;
    size_t first = find_item(page, item_size, range.start);
    size_t end = first;
    while (end < count && item_at(page, item_size, end)->start < range.end)
        end++;

    /* One item may stick out on both sides, and so be both the head and the tail. */
    bool has_head = first < end && item_at(page, item_size, first)->start < range.start;
    bool has_tail = first < end && item_at(page, item_size, end - 1)->end > range.end;
    size_t from = end - has_tail;
    size_t to = first + has_head + (item != NULL);
    if (from != to) {
        page->count = count - from + to;
        list->count += page->count - count;
        reserve(page, item_size, page->count);
        memmove(item_at(page, item_size, to), item_at(page, item_size, from),
                (count - from) * item_size);
    }
    if (has_head)
        item_at(page, item_size, first)->end = range.start;
    if (has_tail)
        item_at(page, item_size, to)->start = range.end;
    if (item)
        memcpy(item_at(page, item_size, to - 1), item, item_size);

    if (page->count > MAX_RANGES_IN_PAGE)
        split_page(list, item_size, index);
    else if (!page->count && list->further.count)
        remove_page(list, index);
}

void range_list_replace(struct range_list *list, size_t item_size, struct range range,
                        const void *item)
{
    if (range_is_empty(range))
        return;
    /* Programs tend to work through a buffer from its start. */
    struct range_page *last = page_at(list, list->further.count);
    if (last->count && last->count < MAX_RANGES_IN_PAGE &&
        item_at(last, item_size, last->count - 1)->end <= range.start) {
        if (item) {
            reserve(last, item_size, last->count + 1);
            memcpy(item_at(last, item_size, last->count++), item, item_size);
            list->count++;
        }
        return;
    }
    size_t index = find_page(list, item_size, range.start);
    while (index < list->further.count &&
           item_at(page_at(list, index + 1), item_size, 0)->start < range.end)
        replace_in_page(list, item_size, index + 1, range, NULL);
    replace_in_page(list, item_size, index, range, item);
}

void range_list_filter(struct range_list *list, size_t item_size,
                       bool (*keep)(const void *item, const void *context), const void *context)
{
    for (size_t index = list->further.count + 1; index-- > 0;) {
        struct range_page *page = page_at(list, index);
        size_t kept = 0;
        for (size_t i = 0; i < page->count; i++) {
            const void *item = item_at(page, item_size, i);
            if (keep(item, context))
                memmove(item_at(page, item_size, kept++), item, item_size);
        }
        list->count -= page->count - kept;
        page->count = kept;
        if (!kept && list->further.count)
            remove_page(list, index);
    }
}

void range_list_free(struct range_list *list)
{
    ARRAY_FOREACH (page, &list->further)
        free(page->items);
    free(list->further.items);
    free(list->first.items);
    *list = (struct range_list){0};
}

const void *range_list_first(const struct range_list *list, size_t item_size, struct range range)
{
    if (range_is_empty(range))
        return NULL;
    const struct range_page *page = page_at(list, find_page(list, item_size, range.start));
    size_t index = find_item(page, item_size, range.start);
    if (index == page->count || item_at(page, item_size, index)->start >= range.end)
        return NULL;
    return item_at(page, item_size, index);
}

const void *range_list_next(const struct range_list *list, size_t item_size, struct range range,
                            const void *item)
{
    const struct range *previous = item;
    if (previous->end >= range.end)
        return NULL;
    size_t index = find_page(list, item_size, previous->start);
    const struct range_page *page = page_at(list, index);
    const struct range *next = (const void *)((const char *)item + item_size);
    if (next == item_at(page, item_size, page->count)) {
        if (index == list->further.count)
            return NULL;
        next = item_at(page_at(list, index + 1), item_size, 0);
    }
    return next->start < range.end ? next : NULL;
}
