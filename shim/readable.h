/* Asks the kernel before following a pointer of the program's. Thread-safe; may change errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool memory_is_readable(const void *data, uint64_t size);

/* For memory that was readable at an earlier call, and that the program may have freed since.
 * Asks afresh, but only about the two ends, since that is where a block loses its pages. */
bool memory_is_still_readable(const void *data, uint64_t size);

/* As strlen, but SIZE_MAX if the string runs into memory that cannot be read. */
size_t readable_string_length(const char *text);
