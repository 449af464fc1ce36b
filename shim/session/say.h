/* The shim's messages to the user. They bypass the program's stdio and leave errno alone. */
#pragma once

#include <stddef.h>

/* One line on stderr, after "gpusync: ". */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

void say_verbatim(const char *text, size_t size);
