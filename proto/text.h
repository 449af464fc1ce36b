/* Text from a trace or a driver, made safe for a terminal and for JSON. */
#pragma once

#include <stddef.h>

/* A copy, which the caller frees, that is valid UTF-8 on one line. Control characters, those that
 * reorder text and stray bytes become \n, \t or \xNN. Escaping it again changes nothing. */
char *text_escape(const char *text, size_t size) __attribute__((returns_nonnull));

/* As memory_printf(), then escaped. */
char *text_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
