#pragma once

#include <stdbool.h>

/* Starts a detached thread that takes none of the program's signals. */
bool thread_start(void *(*body)(void *), void *argument, const char *name);
