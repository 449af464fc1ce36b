#include "shim/hook/escape.h"

#include <pthread.h>
#include <unwind.h>

/* glibc runs these older cleanup handlers in longjmp too. No header declares them any more. */
void push_cleanup(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void pop_cleanup(struct _pthread_cleanup_buffer *buffer,
                 int execute) __asm__("_pthread_cleanup_pop");

/* In trampoline.S. Its frame has escape_personality(), which needs no unwinder library as a
 * cleanup in C would. */
void escape_call(void *argument, void (*body)(void *));
_Unwind_Reason_Code escape_personality(int version, _Unwind_Action actions);

struct watched {
    struct _pthread_cleanup_buffer buffer;
    struct watched *outer;
    void (*escaped)(void *);
    void *argument;
};

static _Thread_local struct watched *innermost;

static void notice(void *argument)
{
    const struct watched *watched = argument;
    innermost = watched->outer;
    watched->escaped(watched->argument);
}

_Unwind_Reason_Code escape_personality(int version, _Unwind_Action actions)
{
    (void)version;
    /* When a thread is cancelled, glibc runs the handler itself. */
    if ((actions & _UA_CLEANUP_PHASE) && !(actions & _UA_FORCE_UNWIND) && innermost)
        pop_cleanup(&innermost->buffer, 1);
    return _URC_CONTINUE_UNWIND;
}

void escape_watch(void (*body)(void *), void (*escaped)(void *), void *argument)
{
    struct watched watched = {.outer = innermost, .escaped = escaped, .argument = argument};
    innermost = &watched;
    push_cleanup(&watched.buffer, notice, &watched);
    escape_call(argument, body);
    pop_cleanup(&watched.buffer, 0);
    innermost = watched.outer;
}
