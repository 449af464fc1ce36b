/* Finds the driver's functions, and gives the program our wrappers when it looks for them. All of
 * it is thread-safe. Do not call it under the recorder's lock: it may take the loader's. */
#pragma once

#include <stdatomic.h>

#include "proto/function.h"

extern void *_Atomic lookup_cache[FUNCTION_COUNT];

/* `caller` is an address in the code that wants the function, or NULL. */
void *lookup_resolve(enum function_id id, const void *caller);

/* The function that the wrapper of this name stands in front of, or NULL. */
static inline void *lookup_real_for(enum function_id id, const void *caller)
{
    void *address = atomic_load_explicit(&lookup_cache[id], memory_order_acquire);
    return address ? address : lookup_resolve(id, caller);
}

static inline void *lookup_real(enum function_id id)
{
    return lookup_real_for(id, NULL);
}

/* The driver's own function, typed by the API's header: REAL(glGetError)(). */
#define REAL(name) ((__typeof__(&name))lookup_real(FN_##name))

/* Whether this is a library that programs call, such as libGL, and not a driver behind it. */
bool lookup_is_front_library(const char *path);

/* Whether the function's name alone leads to a wrapper. Accepts NULL. */
bool lookup_is_exported(const struct function *function);

/* What the program gets in place of `address`, which its lookup of `name` produced. */
void *lookup_substitute(const char *name, void *address);
/* The same, where the caller knows that `address` is this function, which has a wrapper. */
void *lookup_wrap(const struct function *function, void *address);

/* The same for dlsym, which must not hand a wrapper to a loader or a driver, nor show a program
 * our export of a function that it otherwise lacks. Sets dlerror() if it returns NULL. */
void *lookup_filter_dlsym(void *handle, const char *name, void *address, const void *caller);
