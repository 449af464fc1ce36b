/* A range of positions: bytes, addresses, layers or call numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From `start` up to, but not including, `end`. */
struct range {
    uint64_t start;
    uint64_t end;
};

#define RANGE_ALL ((struct range){0, UINT64_MAX})

/* Ends at UINT64_MAX on overflow. */
static inline struct range range_at(uint64_t start, uint64_t size)
{
    return (struct range){start, size > UINT64_MAX - start ? UINT64_MAX : start + size};
}

static inline bool range_is_empty(struct range range)
{
    return range.start >= range.end;
}

static inline struct range range_common(struct range a, struct range b)
{
    return (struct range){a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
}

/* The smallest range that covers both. */
static inline struct range range_hull(struct range a, struct range b)
{
    return (struct range){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

static inline bool range_overlaps(struct range a, struct range b)
{
    return !range_is_empty(range_common(a, b));
}

static inline bool range_covers(struct range outer, struct range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static inline bool range_contains(struct range range, uint64_t position)
{
    return range.start <= position && position < range.end;
}

/* The part of `range` that lies in `whole`, counted from the start of `whole`. */
static inline struct range range_within(struct range whole, struct range range)
{
    range = range_common(range, whole);
    return range_is_empty(range)
               ? (struct range){0, 0}
               : (struct range){range.start - whole.start, range.end - whole.start};
}
