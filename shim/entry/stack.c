#include "shim/entry/stack.h"

#include <errno.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "shim/session/session.h"

enum { GUARD_SIZE = 64 << 10, MAPPED_SIZE = GUARD_SIZE + OWN_STACK_SIZE };

_Static_assert(offsetof(struct thread_stack, entry) == THREAD_STACK_ENTRY &&
                   offsetof(struct thread_stack, held_signals) == THREAD_STACK_HELD_SIGNALS &&
                   offsetof(struct stack_entry, program_sp) == ENTRY_PROGRAM_SP &&
                   offsetof(struct stack_entry, own_sp) == ENTRY_OWN_SP,
               "switch.S has these offsets");

_Thread_local struct thread_stack thread_stack;

void stack_forget_frames(void)
{
#ifdef __SANITIZE_ADDRESS__
    if (thread_stack.top)
        ASAN_UNPOISON_MEMORY_REGION(thread_stack.top - OWN_STACK_SIZE, OWN_STACK_SIZE);
#endif
}

/* The recovery point of every entry, which so costs a call nothing. */
static void leave_without_memory(void)
{
    struct stack_entry *entry = thread_stack.entry;
    if (!stack_is_inside_call())
        return;
    session_abandon();
    uint64_t result = entry->has_no_call ? 0 : recorder_finish_unrecorded(frame_of(entry));
    stack_unlink(entry);
    stack_forget_frames();
    stack_leave(entry->return_sp, result);
}

static char *map_stack(void)
{
    char *base = mmap(NULL, MAPPED_SIZE, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    madvise(base, MAPPED_SIZE, MADV_NOHUGEPAGE);
    if (mprotect(base + GUARD_SIZE, OWN_STACK_SIZE, PROT_READ | PROT_WRITE) == 0)
        return base + MAPPED_SIZE;
    munmap(base, MAPPED_SIZE);
    return NULL;
}

static char *create_stack(void)
{
    int program_errno = errno;
    memory_last_resort = leave_without_memory;
    this_thread.errno_place = &errno;
    threads_watch_exit();
    thread_stack.top = map_stack();
    if (!thread_stack.top)
        session_abandon();
    errno = program_errno;
    return thread_stack.top;
}

void *stack_free_top(void)
{
    const struct stack_entry *entry = thread_stack.entry;
    if (!entry)
        return thread_stack.top ? thread_stack.top : create_stack();
    if (!thread_stack.top || stack_holds(__builtin_frame_address(0)))
        return NULL;
    /* Without a place, a fault's handler has interrupted the recorder itself. */
    return entry->own_sp ? entry->own_sp : thread_stack.top - OWN_STACK_SIZE / 2;
}

static uint64_t run_function(uint64_t function, const void *argument, const void *unused,
                             void *return_sp, bool flag)
{
    (void)unused, (void)flag;
    struct stack_entry entry = {.has_no_call = true};
    stack_link(&entry, return_sp);
    ((void (*)(void *))word_to_pointer(function))((void *)argument);
    stack_unlink(&entry);
    return 0;
}

void stack_run(void (*function)(void *), void *argument)
{
    stack_enter(word_from_pointer((void *)function), argument, NULL, stack_free_top(), false,
                run_function);
}

void stack_release(void)
{
    char *top = thread_stack.top;
    thread_stack.top = NULL;
    if (top)
        munmap(top - MAPPED_SIZE, MAPPED_SIZE);
}
