/* Compares the bytes that a program got with those that a replay got. */
#pragma once

#include "replay/backend.h"

/* `size` bytes at `offset` of the window's packed rows. Fills in all of the comparison from its
 * `object` on. */
void compare_bytes(struct comparison *comparison, const struct window *window, uint64_t offset,
                   uint64_t size, const void *expected, const void *actual, uint8_t fill);
