#include "shim/stack/unwind.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/memory/readable.h"

/* A longer step than this is taken for a step off the stack. */
enum { MAX_GROWTH = 8 << 20, MAX_FOREIGN_FRAME_SIZE = 1 << 20 };

_Thread_local struct own_stack own_stack;

static uint64_t page_end(uint64_t end)
{
    return (end + PROBED_PAGE - 1) & -(uint64_t)PROBED_PAGE;
}

/* The kernel puts its random bytes above the main thread's frames, and glibc a thread's descriptor
 * above that thread's. pthread_getattr_np() would allocate, lock and open a file. */
static uint64_t own_stack_end(void)
{
    return syscall(SYS_gettid) == getpid() ? getauxval(AT_RANDOM) : (uint64_t)pthread_self();
}

uint64_t unwind_find_end(uint64_t stack_pointer)
{
    if (!own_stack.end)
        own_stack.start = own_stack.end = own_stack_end();
    uint64_t start = stack_pointer & -(uint64_t)PROBED_PAGE;
    if (start > own_stack.unreachable && own_stack.start - start < MAX_GROWTH) {
        if (memory_is_surely_readable(word_to_pointer(start), own_stack.start - start)) {
            own_stack.start = start;
            return own_stack.end;
        }
        own_stack.unreachable = start;
    }
    /* The stack of a coroutine or a signal handler, which may be gone by the next call. */
    return page_end(stack_pointer);
}

uint64_t unwind_extend(uint64_t readable_end, uint64_t wanted_end)
{
    uint64_t size = wanted_end - readable_end;
    bool is_readable = size <= MAX_FOREIGN_FRAME_SIZE &&
                       memory_is_surely_readable(word_to_pointer(readable_end), size);
    return is_readable ? page_end(wanted_end) : readable_end;
}
