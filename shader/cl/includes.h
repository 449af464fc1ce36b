/* The little that must be understood of build options and paths to carry included files from one
 * machine to another. All results live in the arena. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

struct cl_option {
    const char *flag;  /* "-D", "-U", "-I" or "-include", or all of any other option */
    const char *value; /* of those four, with its quotes; else NULL */
};

/* Takes the next option from the NUL-terminated text at *cursor. False at the end. */
bool cl_option_next(struct arena *arena, const char **cursor, struct cl_option *option);

/* The text without its double quotes. */
char *cl_unquoted(struct arena *arena, const char *text);

/* `path` as seen from the absolute `directory`, without ".", ".." or doubled slashes. */
char *cl_path_resolve(struct arena *arena, const char *directory, const char *path);
