/* Passes over large mappings, on spare cores too: one core reads only a few GB a second. Their time
 * counts as the cost of comparing. Protected by the recorder's lock. */
#pragma once

#include "base/range/set.h"

typedef void (*bulk_visitor)(struct range part, void *context);

/* Calls `read` with the parts of the range, on any thread and in any order. Each starts a multiple
 * of 1 MiB from the range's start. */
void bulk_read(struct range range, bulk_visitor read, void *context);

void bulk_copy(void *to, const void *from, uint64_t size);
/* A large copy's pages of zeros take no memory. The caller frees it. */
void *bulk_duplicate(const void *from, uint64_t size);

/* Calls `visit`, in order, with parts of the range of offsets that together hold every difference
 * between the two. */
void bulk_narrow(const unsigned char *left, const unsigned char *right, struct range range,
                 bulk_visitor visit, void *context);
