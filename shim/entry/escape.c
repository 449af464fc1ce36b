#include "shim/entry/escape.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <unwind.h>

#include "shim/hook/libc.h"
#include "shim/hook/trampoline.h"
#include "shim/session/session.h"

/* Anything further below a call than this is another stack. */
enum { MAX_DEPTH = 8 << 20 };

/* glibc's jmp_buf: these registers are exclusive-ored with a secret, and then rotated. */
enum { SAVED_FRAME_POINTER = 1, SAVED_STACK_POINTER = 6, ROTATION = 17 };

static void end_entry(void *argument)
{
    struct stack_entry *entry = argument;
    if (this_thread.locked)
        session_desert();
    else if (!entry->has_no_call)
        recorder_end_escaped(frame_of(entry));
}

static void end_innermost(void)
{
    /* This may be the alternate signal stack, which the kernel reuses once the thread is off it. */
    sigset_t blocked;
    sigset_t earlier;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier);
    int program_errno = errno;
    struct stack_entry *entry = thread_stack.entry;
    memory_recovery = NULL;
    stack_forget_frames();
    stack_run(end_entry, entry);
    stack_unlink(entry);
    errno = program_errno;
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&earlier, number) == 1)
            sigdelset(&blocked, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
}

static bool is_on_signal_stack(uintptr_t position)
{
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE) &&
           position - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* Whether a thread that goes from one stack pointer to another is then still inside the entry. */
static bool stays_inside(const struct stack_entry *entry, uintptr_t from, uintptr_t to)
{
    if (stack_holds(word_to_pointer(to)))
        return true;
    if (entry->callback_sp)
        return from <= to && (uintptr_t)entry->callback_sp - to < MAX_DEPTH;
    return (uintptr_t)entry->program_sp - to < MAX_DEPTH || is_on_signal_stack(to);
}

static void follow(uintptr_t to)
{
    uintptr_t from = (uintptr_t)__builtin_frame_address(0);
    while (thread_stack.entry && !stays_inside(thread_stack.entry, from, to))
        end_innermost();
}

void escape_notice(bool forsakes_handler)
{
    const struct stack_entry *entry = thread_stack.entry;
    if (entry && entry->callback_sp && entry->in_handler && forsakes_handler)
        end_innermost();
    follow((uintptr_t)__builtin_frame_address(0));
}

void escape_all(void)
{
    while (thread_stack.entry)
        end_innermost();
}

static uint64_t unrotated(const struct __jmp_buf_tag *buffer, int index)
{
    uint64_t word = (uint64_t)buffer->__jmpbuf[index];
    return word >> ROTATION | word << (64 - ROTATION);
}

/* A frame pointer whose value is known gives away the secret. */
__attribute__((noinline)) static uintptr_t target_of(const struct __jmp_buf_tag *buffer)
{
    jmp_buf known;
    _setjmp(known);
    uint64_t secret = unrotated(known, SAVED_FRAME_POINTER) ^ (uintptr_t)__builtin_frame_address(0);
    return unrotated(buffer, SAVED_STACK_POINTER) ^ secret;
}

static struct libc_function jumps[] = {JUMPS(LIBC_FUNCTION)};

__attribute__((constructor)) static void find_jumps(void)
{
    libc_find_all(jumps, LENGTH_OF(jumps));
}

void *jump_handler(unsigned index, void **args, const void *caller)
{
    (void)caller;
    if (thread_stack.entry)
        follow(target_of(args[0]));
    return libc_next(&jumps[index]);
}

/* The personalities of the frames in switch.S. They need no unwinder library, as a cleanup in C
 * would. */

_Unwind_Reason_Code escape_from_driver(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && thread_stack.entry) {
        const void *program_sp = thread_stack.entry->program_sp;
        while (thread_stack.entry && thread_stack.entry->program_sp == program_sp)
            end_innermost();
    }
    return _URC_CONTINUE_UNWIND;
}

_Unwind_Reason_Code escape_from_recorder(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && thread_stack.entry &&
        stack_holds(__builtin_frame_address(0)))
        end_innermost();
    return _URC_CONTINUE_UNWIND;
}
