/* Asks the kernel before following a pointer of the program's. Thread-safe; may change errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool memory_is_readable(const void *data, uint64_t size);

/* As strlen, but SIZE_MAX if the string runs into memory that cannot be read. */
size_t readable_string_length(const char *text);
