/* Passes over large mappings, on spare cores too: one core reads only a few GB a second. Protected
 * by the recorder's lock. */
#pragma once

#include "base/range/set.h"

void bulk_copy(void *to, const void *from, uint64_t size);

/* Calls `visit`, in order, with parts of the range of offsets that together hold every difference
 * between the two. */
void bulk_narrow(const unsigned char *left, const unsigned char *right, struct range range,
                 void (*visit)(struct range part, void *context), void *context);
