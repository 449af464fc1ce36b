/* A directory for one driver's compiled shaders and kernels, which no other driver, version or
 * program uses: two releases of Mesa that share a cache resize one mapped file, and crash each
 * other. It outlives the command, since PoCL takes ten times as long over a small trace without it.
 */
#pragma once

#include "replay/runner/drivers.h"

struct shader_cache {
    char *directory; /* NULL if there is no cache */
    int lock;        /* keeps it from being removed; -1 if it ends with the worker */
};

/* For a worker with these drivers, either of which may be NULL. Adds to `variables` the changes
 * that make them use the cache. The drivers' own settings go after these, and so win. Any number of
 * processes may have one cache open. */
struct shader_cache shader_cache_open(const struct driver *const drivers[FAMILY_COUNT],
                                      string_list *variables);

/* Once the worker has ended. Accepts a zeroed cache. */
void shader_cache_close(struct shader_cache *cache);
