/* Disjoint ranges in order, each with the last call that touched it. Zero is an empty set. */
#pragma once

#include "base/range/list.h"
#include "model/call_mark.h"

struct span {
    struct range range;
    struct call_mark call;
};

struct spans {
    struct range_list list;
};

static inline size_t spans_count(const struct spans *spans)
{
    return spans->list.count;
}

/* The span replaces whatever it overlaps. */
static inline void spans_put(struct spans *spans, struct span span)
{
    /* Most commands use the same range as the one before. */
    struct span *first = spans->list.first.items;
    if (spans->list.count == 1 && range_covers(span.range, first->range))
        *first = span;
    else
        range_list_replace(&spans->list, sizeof span, span.range, &span);
}

static inline void spans_erase(struct spans *spans, struct range range)
{
    if (spans->list.count)
        range_list_replace(&spans->list, sizeof(struct span), range, NULL);
}

static inline bool span_is_after(const void *span, const void *number)
{
    return ((const struct span *)span)->call.number > *(const uint64_t *)number;
}

/* Removes the spans of calls up to number `last`. */
static inline void spans_forget(struct spans *spans, uint64_t last)
{
    range_list_filter(&spans->list, sizeof(struct span), span_is_after, &last);
}

static inline void spans_free(struct spans *spans)
{
    range_list_free(&spans->list);
}

/* The first span that overlaps the range, or NULL. */
static inline const struct span *spans_first(const struct spans *spans, struct range range)
{
    return range_list_first(&spans->list, sizeof(struct span), range);
}

/* The spans are not clipped to the range. The set must not change during the loop. */
#define SPANS_FOREACH(item, spans, range)                           \
    for (const struct span *item = spans_first(spans, range); item; \
         item = range_list_next(&(spans)->list, sizeof(struct span), range, item))
