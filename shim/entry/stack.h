/* The recorder runs on a stack of its own in each thread, since a coroutine's may be tiny. The
 * driver, callbacks and signal handlers run on the program's stack, as they do natively. A signal
 * that arrives on our stack waits until the thread is off it, so that no handler can interrupt the
 * recorder or jump out of it, unless the thread is blocked there. switch.S includes this file too.
 */
#pragma once

#define THREAD_STACK_ENTRY 0
#define THREAD_STACK_HELD_SIGNALS 8
#define ENTRY_PROGRAM_SP 0
#define ENTRY_OWN_SP 8

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arch/cpu.h"

/* As much as a thread usually has, since our queries can run a driver's compiler. Only the pages
 * that are used take memory. */
enum { OWN_STACK_SIZE = 8 << 20 };

/* One entry into the recorder that has not returned. It lies on our stack, so it outlasts a jump
 * that discards the program's frames. */
struct stack_entry {
    void *program_sp; /* the driver runs below this */
    void *own_sp;     /* our stack is free below this while the driver runs */
    void *return_sp;  /* for stack_leave() */
    struct stack_entry *outer;
    const void *callback_sp; /* if set, the program's own code is running below this */
    bool in_handler;         /* that code is a signal handler */
    bool has_no_call;        /* otherwise the entry is part of a struct frame */
};

struct thread_stack {
    struct stack_entry *entry;     /* the innermost, or NULL */
    _Atomic uint64_t held_signals; /* blocked until the thread is off our stack */
    char *top;                     /* NULL until the thread needs the stack */
};

extern _Thread_local struct thread_stack thread_stack;

typedef uint64_t (*stack_body)(uint64_t word, const void *first, const void *second,
                               void *return_sp, bool flag);

/* Calls `body` at `top`, or in place if that is NULL. The body must link an entry. */
uint64_t stack_enter(uint64_t word, const void *first, const void *second, void *top, bool flag,
                     stack_body body);

/* Returns from stack_enter(), skipping the rest of its body. */
_Noreturn void stack_leave(void *return_sp, uint64_t result);

/* Calls the driver on the program's stack. If the entry has been taken for escaped meanwhile, the
 * result goes straight to the program. */
uint64_t stack_call_driver(void *address, const uint64_t *args,
                           uint64_t (*caller)(void *, const uint64_t *), struct stack_entry *entry);

static inline bool stack_holds(const void *address)
{
    return thread_stack.top && (uintptr_t)thread_stack.top - (uintptr_t)address <= OWN_STACK_SIZE;
}

/* The entry must be zeroed. */
INLINE void stack_link(struct stack_entry *entry, void *return_sp)
{
    struct stack_entry *outer = thread_stack.entry;
    entry->program_sp = entry->return_sp = return_sp;
    if (UNLIKELY(outer)) {
        entry->outer = outer;
        if (stack_holds(return_sp))
            entry->program_sp = outer->program_sp;
    }
    thread_stack.entry = entry;
}

INLINE void stack_unlink(const struct stack_entry *entry)
{
    thread_stack.entry = entry->outer;
}

/* True in the recorder and in the driver, whose own calls are not recorded. */
static inline bool stack_is_inside_call(void)
{
    return thread_stack.entry && !thread_stack.entry->callback_sp;
}

/* The `top` for any entry. Without memory for a stack this stops the recording, and the entry must
 * not use stack_call_driver(). */
void *stack_free_top(void);

/* Calls `function` on our stack. If memory runs out, the recording stops and this returns. */
void stack_run(void (*function)(void *), void *argument);

/* Surround a call to the program's code, so that the calls it makes are recorded even when the
 * driver runs it inside another call. The first gives the token for the second. */
INLINE const void *stack_callback_begin(bool is_handler)
{
    if (!stack_is_inside_call())
        return NULL;
    thread_stack.entry->in_handler = is_handler;
    return thread_stack.entry->callback_sp = __builtin_frame_address(0);
}

static inline void stack_callback_end(const void *token)
{
    if (token && thread_stack.entry && thread_stack.entry->callback_sp == token)
        thread_stack.entry->callback_sp = NULL;
}

/* After frames on our stack have been skipped. Only AddressSanitizer needs to know. */
void stack_forget_frames(void);

/* As the thread ends. */
void stack_release(void);

#endif
