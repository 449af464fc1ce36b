/* Packs files into a zip that tells nothing of their owner or directory. */
#pragma once

#include <stddef.h>

struct zip_member {
    const char *name;
    const char *path; /* left out if there is no such file */
};

/* Returns 0 or an errno. */
int zip_write(const char *path, const struct zip_member *members, size_t count);
