/* Allocation that does not return on failure, so that callers need no error path. Use plain malloc
 * instead where a size comes from the program's data and failure can be handled. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

/* The recovery point that a thread jumps to when memory runs out. A thread without one calls
 * the last resort, and if there is none or it returns, prints a line and exits with status 2. All
 * code in the shim has one or the other. Data that was being changed may be inconsistent. */
extern _Thread_local struct memory_recovery *memory_recovery;
extern _Thread_local void (*memory_last_resort)(void);

/* Calls `function` with a recovery point of its own. False if memory ran out. */
bool memory_recovery_call(void (*function)(void *), void *argument);

/* For an allocation of a library's that has failed. */
_Noreturn void memory_exhausted(void);

/* All of these are released with free(). */
void *memory_zeroed(size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* With a NUL after the copy. */
void *memory_copy(const void *data, size_t size) __attribute__((malloc, returns_nonnull));
char *memory_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *memory_vprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* Allocations that end together. Zero is an empty arena. */
struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and aligned as malloc's. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((malloc, returns_nonnull));
/* The same, but NULL if there is no memory. */
void *arena_try_alloc(struct arena *arena, size_t size) __attribute__((malloc));
/* With a NUL after the copy. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
void arena_release(struct arena *arena);

static inline void arena_clear(struct arena *arena)
{
    if (arena->blocks)
        arena_release(arena);
}
