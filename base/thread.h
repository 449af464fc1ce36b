#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts a detached thread that takes none of the program's signals. */
bool thread_start(void *(*body)(void *), void *argument, const char *name);

/* Calls `part` for each index below `count`, on spare cores too, and returns when all are done. */
void thread_spread(void (*part)(void *context, size_t index), void *context, size_t count);
