#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

struct memory_recovery {
    void *registers[5];
};

_Thread_local struct memory_recovery *memory_recovery;
_Thread_local void (*memory_last_resort)(void);

bool memory_recovery_call(void (*function)(void *), void *argument)
{
    struct memory_recovery recovery;
    struct memory_recovery *outer = memory_recovery;
    memory_recovery = &recovery;
    if (__builtin_setjmp(recovery.registers)) {
        memory_recovery = outer;
        return false;
    }
    function(argument);
    memory_recovery = outer;
    return true;
}

/* __builtin_longjmp() must not end up in the function that set the recovery point. */
__attribute__((noinline)) void memory_exhausted(void)
{
    if (memory_recovery)
        __builtin_longjmp(memory_recovery->registers, 1);
    if (memory_last_resort)
        memory_last_resort();
    fputs("gpusync: out of memory\n", stderr);
    exit(2);
}

static void *required(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_zeroed(size_t size)
{
    return required(calloc(1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return required(reallocarray(memory, count ? count : 1, size));
}

void *memory_copy(const void *data, size_t size)
{
    char *copy = required(size < SIZE_MAX ? malloc(size + 1) : NULL);
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *memory_vprintf(const char *format, va_list args)
{
    char *text;
    return required(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *memory_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = memory_vprintf(format, args);
    va_end(args);
    return text;
}

void *arena_try_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = size < PTRDIFF_MAX ? calloc(1, sizeof *block + size) : NULL;
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return required(arena_try_alloc(arena, size));
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size < SIZE_MAX ? size + 1 : size);
    return size ? memcpy(copy, data, size) : copy;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
