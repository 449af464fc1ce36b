/* Drops each byte that repeats the one before it. Byte planes of numbers and pixels are full of
 * short runs, on which LZ4 is at its slowest. The result is a bit for each byte, set if the byte
 * was kept, and then the kept bytes. The first byte is always kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The room that `dropped` needs below, for `size` original bytes. Vectors use the end of it. */
static inline size_t runs_room(size_t size)
{
    return size + size / 8 + 48;
}

/* Returns the size of the result. */
size_t runs_drop(const unsigned char *original, size_t size, unsigned char *dropped);

/* False if the bits and the kept bytes disagree. */
bool runs_restore(const unsigned char *dropped, size_t dropped_size, unsigned char *original,
                  size_t size);
