/* Translates pointers in data between the recorded program's allocations and the replay's. Any
 * aligned word that points into an allocation, or at its end, is taken for a pointer. */
#pragma once

#include "base/range/tree.h"

enum relocation_direction { TO_REPLAY, TO_RECORDING };

/* Zero is empty. */
struct relocations {
    struct range_tree by_direction[2];
};

/* An allocation stays until another takes its addresses, since data may still point at it. */
void relocations_add(struct relocations *relocations, uint64_t recorded, uint64_t actual,
                     uint64_t size);
void relocations_free(struct relocations *relocations);

/* Words count from `data`, which need not be aligned. It stores only those that change. */
void relocate(const struct relocations *relocations, enum relocation_direction direction,
              void *data, uint64_t size);
