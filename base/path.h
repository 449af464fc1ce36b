/* Finds the canonical name of a file. */
#pragma once

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* As realpath(path, NULL), which fails in a program that has AddressSanitizer.
 * The caller frees the result. */
static inline char *path_resolve(const char *path)
{
    char *resolved = malloc(PATH_MAX);
    char *copy = resolved && realpath(path, resolved) ? strdup(resolved) : NULL;
    free(resolved);
    return copy;
}
