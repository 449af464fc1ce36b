/* Finds the blocks that a trace already has, and those that differ little from an earlier block, as
 * when a program reads a large buffer again after changing a part. For one thread at a time. Its
 * memory is bounded, so it forgets old blocks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

enum { MAX_BASE_DISTANCE = UINT16_MAX };

struct repeats;

struct repeats *repeats_create(void);
/* Accepts NULL. */
void repeats_destroy(struct repeats *repeats);

/* The number of an earlier block with these bytes, or 0. Spares a copy while repeats go on, and
 * gives up at once otherwise. Another thread may be changing the bytes. */
uint64_t repeats_guess(struct repeats *repeats, const void *block, size_t size);

/* The number of an earlier block with this chunk_hash(). If there is none, it is known as block
 * `number` from now on, and that is returned. */
uint64_t repeats_find_or_add(struct repeats *repeats, struct hash hash, uint64_t number);

/* For new block `number`, which is a copy of the bytes at `address`. If those have changed little
 * since an earlier block, turns `block` into the difference and returns how far back that base is.
 * Otherwise returns 0. */
uint16_t repeats_subtract_base(struct repeats *repeats, void *block, size_t size, uint64_t number,
                               uint64_t address);
