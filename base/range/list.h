/* Disjoint ranges in order. Each item starts with its `struct range`, and the rest of it is the
 * user's. All calls on one list must give the same `item_size`. Zero is an empty list. */
#pragma once

#include "base/array.h"
#include "base/range.h"

enum { MAX_RANGES_IN_PAGE = 256 };

struct range_page {
    void *items;
    size_t count;
    size_t capacity;
};

/* The items are kept in pages, so that a change among many moves few of them. Only a lone page may
 * be empty. */
struct range_list {
    size_t count;
    struct range_page first;
    ARRAY(struct range_page) further;
};

/* Clears the range, and copies `item` there unless it is NULL. An item must have that range. An
 * item that the range covers only in part keeps the rest. */
void range_list_replace(struct range_list *list, size_t item_size, struct range range,
                        const void *item);
/* Removes the items for which `keep` returns false. */
void range_list_filter(struct range_list *list, size_t item_size,
                       bool (*keep)(const void *item, const void *context), const void *context);
void range_list_free(struct range_list *list);

/* The first item that overlaps the range, and the next after `item`. NULL at the end. Both last
 * until the list changes. */
const void *range_list_first(const struct range_list *list, size_t item_size, struct range range);
const void *range_list_next(const struct range_list *list, size_t item_size, struct range range,
                            const void *item);
