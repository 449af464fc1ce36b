/* Byte planes: the first byte of every element, then every second byte, and so on. Arrays of
 * numbers often compress far better, and faster, in this order. */
#pragma once

#include <stddef.h>

/* `planes` is 2, 4 or 8. Bytes after the last whole element stay at the end. */
void planes_split(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                  size_t size);
void planes_join(unsigned planes, const unsigned char *restrict from, unsigned char *restrict to,
                 size_t size);
