#include "check/gl/spans.h"

/* The index of the first span that ends after `position`. */
static size_t search(const struct spans *spans, uint64_t position)
{
    size_t low = 0;
    size_t high = spans->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->list.items[middle].range.end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Clears the range, and puts `middle` there unless it is NULL. */
static void replace(struct spans *spans, struct range range, const struct span *middle)
{
    if (range_is_empty(range))
        return;
    size_t count = spans->list.count;
    size_t first = search(spans, range.start);
    size_t end = first;
    while (end < count && spans->list.items[end].range.start < range.end)
        end++;

    struct span pieces[3];
    size_t piece_count = 0;
    if (first < end && spans->list.items[first].range.start < range.start) {
        pieces[piece_count] = spans->list.items[first];
        pieces[piece_count++].range.end = range.start;
    }
    if (middle)
        pieces[piece_count++] = *middle;
    if (first < end && spans->list.items[end - 1].range.end > range.end) {
        pieces[piece_count] = spans->list.items[end - 1];
        pieces[piece_count++].range.start = range.end;
    }

    if (piece_count != end - first) {
        ARRAY_RESERVE(&spans->list, 2);
        memmove(spans->list.items + first + piece_count, spans->list.items + end,
                (count - end) * sizeof(struct span));
        spans->list.count = count - (end - first) + piece_count;
    }
    for (size_t i = 0; i < piece_count; i++)
        spans->list.items[first + i] = pieces[i];
}

void spans_put(struct spans *spans, struct span span)
{
    if (spans->list.count == 1 && range_covers(span.range, spans->list.items[0].range))
        spans->list.items[0] = span;
    else
        replace(spans, span.range, &span);
}

void spans_erase(struct spans *spans, struct range range)
{
    if (spans->list.count)
        replace(spans, range, NULL);
}

void spans_forget(struct spans *spans, uint64_t last)
{
    size_t kept = 0;
    ARRAY_FOREACH (span, &spans->list) {
        if (span->call.number > last)
            spans->list.items[kept++] = *span;
    }
    spans->list.count = kept;
}

void spans_free(struct spans *spans)
{
    ARRAY_FREE(&spans->list);
}

static const struct span *overlapping(const struct spans *spans, size_t index, struct range range)
{
    if (index >= spans->list.count || spans->list.items[index].range.start >= range.end)
        return NULL;
    return &spans->list.items[index];
}

const struct span *spans_first(const struct spans *spans, struct range range)
{
    return range_is_empty(range) ? NULL : overlapping(spans, search(spans, range.start), range);
}

const struct span *spans_next(const struct spans *spans, struct range range,
                              const struct span *span)
{
    return overlapping(spans, (size_t)(span - spans->list.items) + 1, range);
}
