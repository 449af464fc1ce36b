#include "model/spans.h"

static span_page *page_at(const struct spans *spans, size_t index)
{
    return index ? &spans->further.items[index - 1] : (span_page *)&spans->first;
}

/* The index of the first page with a span that ends after `position`, or else of the last. */
static inline size_t find_page(const struct spans *spans, uint64_t position)
{
    size_t low = 0;
    for (size_t high = spans->further.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const span_page *page = page_at(spans, middle);
        if (page->items[page->count - 1].range.end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The index of the first span that ends after `position`. */
static inline size_t find_span(const span_page *page, uint64_t position)
{
    size_t low = 0;
    for (size_t high = page->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (page->items[middle].range.end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void split_page(struct spans *spans, size_t index)
{
    span_page *page = page_at(spans, index);
    span_page upper = {0};
    size_t kept = page->count / 2;
    ARRAY_APPEND(&upper, page->items + kept, page->count - kept);
    page->count = kept;
    span_page *place = ARRAY_RESERVE(&spans->further, 1);
    place += index;
    memmove(place + 1, place, (spans->further.count++ - index) * sizeof *place);
    *place = upper;
}

static void remove_page(struct spans *spans, size_t index)
{
    free(page_at(spans, index)->items);
    if (index == 0)
        spans->first = spans->further.items[index++];
    span_page *place = page_at(spans, index);
    memmove(place, place + 1, (spans->further.count-- - index) * sizeof *place);
}

/* Clears the range within one page, and puts `middle` there unless it is NULL. */
static void replace_in_page(struct spans *spans, size_t index, struct range range,
                            const struct span *middle)
{
    span_page *page = page_at(spans, index);
    size_t count = page->count;
    size_t first = find_span(page, range.start);
    size_t end = first;
    while (end < count && page->items[end].range.start < range.end)
        end++;

    struct span pieces[3];
    size_t piece_count = 0;
    if (first < end && page->items[first].range.start < range.start) {
        pieces[piece_count] = page->items[first];
        pieces[piece_count++].range.end = range.start;
    }
    if (middle)
        pieces[piece_count++] = *middle;
    if (first < end && page->items[end - 1].range.end > range.end) {
        pieces[piece_count] = page->items[end - 1];
        pieces[piece_count++].range.start = range.end;
    }

    if (piece_count != end - first) {
        ARRAY_RESERVE(page, 2);
        memmove(page->items + first + piece_count, page->items + end,
                (count - end) * sizeof(struct span));
        page->count = count - (end - first) + piece_count;
        spans->count += page->count - count;
    }
    for (size_t i = 0; i < piece_count; i++)
        page->items[first + i] = pieces[i];
    if (page->count > MAX_SPANS_IN_PAGE)
        split_page(spans, index);
    else if (!page->count && spans->further.count)
        remove_page(spans, index);
}

static void replace(struct spans *spans, struct range range, const struct span *middle)
{
    if (range_is_empty(range))
        return;
    /* Programs tend to work through a buffer from its start. */
    span_page *last = page_at(spans, spans->further.count);
    if (last->count && last->count < MAX_SPANS_IN_PAGE &&
        last->items[last->count - 1].range.end <= range.start) {
        if (middle)
            ARRAY_PUSH(last, *middle);
        spans->count += middle != NULL;
        return;
    }
    size_t index = find_page(spans, range.start);
    while (index < spans->further.count &&
           page_at(spans, index + 1)->items[0].range.start < range.end)
        replace_in_page(spans, index + 1, range, NULL);
    replace_in_page(spans, index, range, middle);
}

void spans_put(struct spans *spans, struct span span)
{
    if (spans->count == 1 && range_covers(span.range, spans->first.items[0].range))
        spans->first.items[0] = span;
    else
        replace(spans, span.range, &span);
}

void spans_erase(struct spans *spans, struct range range)
{
    if (spans->count)
        replace(spans, range, NULL);
}

void spans_forget(struct spans *spans, uint64_t last)
{
    for (size_t index = spans->further.count + 1; index-- > 0;) {
        span_page *page = page_at(spans, index);
        size_t kept = 0;
        ARRAY_FOREACH (span, page) {
            if (span->call.number > last)
                page->items[kept++] = *span;
        }
        spans->count -= page->count - kept;
        page->count = kept;
        if (!kept && spans->further.count)
            remove_page(spans, index);
    }
}

void spans_free(struct spans *spans)
{
    ARRAY_FOREACH (page, &spans->further)
        free(page->items);
    free(spans->further.items);
    free(spans->first.items);
    *spans = (struct spans){0};
}

static const struct span *overlapping(const span_page *page, size_t index, struct range range)
{
    if (index >= page->count || page->items[index].range.start >= range.end)
        return NULL;
    return &page->items[index];
}

const struct span *spans_first(const struct spans *spans, struct range range)
{
    const span_page *page = page_at(spans, find_page(spans, range.start));
    return range_is_empty(range) ? NULL : overlapping(page, find_span(page, range.start), range);
}

const struct span *spans_next(const struct spans *spans, struct range range,
                              const struct span *span)
{
    size_t index = find_page(spans, span->range.start);
    const span_page *page = page_at(spans, index);
    size_t next = (size_t)(span - page->items) + 1;
    if (next == page->count && index < spans->further.count)
        return overlapping(page_at(spans, index + 1), 0, range);
    return overlapping(page, next, range);
}
