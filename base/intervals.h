/* A set of ranges that may overlap, with searches in logarithmic time. Each range is a member of
 * the thing that it describes, so the set allocates and owns nothing. Zero is an empty set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct interval {
    uint64_t begin;
    uint64_t end; /* neither may change while it is in a set */
    struct interval *children[2];
    uint64_t subtree_end;
    uint64_t serial; /* orders those that begin together */
};

struct intervals {
    struct interval *root;
    size_t count;
    uint64_t added;
};

#define INTERVAL_OWNER(interval, type, member) \
    ((type *)(void *)((char *)(interval)-offsetof(type, member)))

/* The end of `size` bytes from `begin`, or UINT64_MAX on overflow. */
static inline uint64_t interval_end(uint64_t begin, uint64_t size)
{
    return size > UINT64_MAX - begin ? UINT64_MAX : begin + size;
}

/* The range must not be empty. */
void intervals_add(struct intervals *set, struct interval *interval);
/* It must be in the set. */
void intervals_remove(struct intervals *set, struct interval *interval);

/* The first range that overlaps [begin, end) and comes after `previous`, or NULL. `previous` may
 * be NULL, or a copy of one that has been removed. */
struct interval *intervals_next(const struct intervals *set, uint64_t begin, uint64_t end,
                                const struct interval *previous);

/* Any one of them, or NULL. */
static inline struct interval *intervals_any(const struct intervals *set)
{
    return set->root;
}

#define INTERVALS_FOREACH(item, set, begin, end)                              \
    for (struct interval *item = intervals_next(set, begin, end, NULL); item; \
         item = intervals_next(set, begin, end, item))
