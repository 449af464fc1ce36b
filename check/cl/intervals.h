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
};

struct intervals {
    struct interval *root;
};

#define INTERVAL_OWNER(interval, type, member) \
    ((type *)(void *)((char *)(interval)-offsetof(type, member)))

void intervals_add(struct intervals *set, struct interval *interval);
/* Does nothing if it is not in the set. */
void intervals_remove(struct intervals *set, struct interval *interval);

/* The first range that overlaps [begin, end) and comes after `previous`, or NULL. `previous` may
 * be NULL, and may have been removed. */
struct interval *intervals_next(const struct intervals *set, uint64_t begin, uint64_t end,
                                const struct interval *previous);

#define INTERVALS_FOREACH(interval, set, begin, end)                                  \
    for (struct interval *interval = intervals_next(set, begin, end, NULL); interval; \
         interval = intervals_next(set, begin, end, interval))
