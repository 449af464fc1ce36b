/* Stands between the kernel and the program's signal handlers, to hold back a signal that arrives
 * on our stack. Each handler gets a stub of its own for good, so nothing is kept by signal, and the
 * action's flags and mask stay the program's. The program is only ever shown its own handlers. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "shim/entry/stack.h"
#include "shim/hook/libc.h"
#include "shim/hook/trampoline.h"
#include "shim/intercept.h"

typedef void (*full_handler)(int number, siginfo_t *info, void *context);

/* As rt_sigaction takes it. */
struct kernel_action {
    const void *handler;
    uint64_t flags;
    const void *restorer;
    uint64_t mask;
};

static _Atomic sighandler_t handlers[SIGNAL_STUB_COUNT];

/* A fault would only come again. */
static bool can_wait(int number)
{
    return number != SIGSEGV && number != SIGBUS && number != SIGILL && number != SIGFPE &&
           number != SIGTRAP && number != SIGSYS && number != SIGABRT;
}

static sighandler_t handler_behind(sighandler_t given)
{
    uintptr_t index = ((uintptr_t)given - (uintptr_t)signal_stubs) / STUB_SIZE;
    return index < SIGNAL_STUB_COUNT ? handlers[index] : given;
}

static sighandler_t stub_for(int number, sighandler_t given)
{
    sighandler_t handler = handler_behind(given);
    if (!can_wait(number) || handler == SIG_DFL || handler == SIG_IGN || handler == SIG_HOLD ||
        handler == SIG_ERR)
        return given;
    for (size_t i = 0; i < SIGNAL_STUB_COUNT; i++) {
        sighandler_t earlier = NULL;
        if (atomic_compare_exchange_strong(&handlers[i], &earlier, handler) || earlier == handler)
            return (sighandler_t)(const void *)signal_stubs[i];
    }
    return given;
}

/* Installing */

#define SETTERS(X) X(signal) X(bsd_signal) X(ssignal) X(sysv_signal) X(__sysv_signal) X(sigset)
#define INDEX(name) NEXT_##name,

enum { SETTERS(INDEX) NEXT_sigaction };
static struct libc_function next[] = {SETTERS(LIBC_FUNCTION) LIBC_FUNCTION(sigaction)};

__attribute__((constructor)) static void find_setters(void)
{
    libc_find_all(next, LENGTH_OF(next));
}

static sighandler_t set_handler(size_t index, int number, sighandler_t handler)
{
    sighandler_t (*set)(int, sighandler_t) = libc_next(&next[index]);
    return handler_behind(set(number, stub_for(number, handler)));
}

#define DEFINE(name)                                                                 \
    EXPORT sighandler_t our_##name(int number, sighandler_t handler) __asm__(#name); \
    sighandler_t our_##name(int number, sighandler_t handler)                        \
    {                                                                                \
        return set_handler(NEXT_##name, number, handler);                            \
    }
SETTERS(DEFINE)

EXPORT int our_sigaction(int number, const struct sigaction *action,
                         struct sigaction *earlier) __asm__("sigaction");

int our_sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    __typeof__(&sigaction) set = libc_next(&next[NEXT_sigaction]);
    struct sigaction ours;
    if (action) {
        ours = *action;
        ours.sa_handler = stub_for(number, action->sa_handler);
    }
    int result = set(number, action ? &ours : NULL, earlier);
    if (result == 0 && earlier)
        earlier->sa_handler = handler_behind(earlier->sa_handler);
    return result;
}

/* Delivering */

/* Sends the signal again, blocked. False if another handler has passed it on to the stub, as that
 * handler would then run twice. */
static bool hold(const void *stub, int number, siginfo_t *info, ucontext_t *context)
{
    struct kernel_action action;
    uint64_t bit = UINT64_C(1) << (number - 1);
    if (syscall(SYS_rt_sigaction, number, NULL, &action, sizeof bit) != 0)
        return false;
    bool was_reset = !action.handler && action.flags & SA_RESETHAND;
    if (action.handler != stub && !was_reset)
        return false;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
    if (syscall(action.flags & SA_SIGINFO ? SYS_rt_tgsigqueueinfo : SYS_tgkill, getpid(),
                syscall(SYS_gettid), number, info) != 0)
        return false;
    action.handler = stub;
    if (was_reset)
        syscall(SYS_rt_sigaction, number, &action, NULL, sizeof bit);
    sigaddset(&context->uc_sigmask, number);
    thread_stack.held_signals |= bit;
    return true;
}

/* For switch.S. */
void handlers_release_signals(void)
{
    uint64_t held = atomic_exchange(&thread_stack.held_signals, 0);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &held, NULL, sizeof held);
}

static void do_nothing(void)
{
}

static void run_inside_call(int number, siginfo_t *info, void *context, full_handler handler)
{
    const void *token = stack_callback_begin(true);
    handler(number, info, context);
    stack_callback_end(token);
}

void *signal_stub_handler(unsigned index, void **args, const void *caller)
{
    (void)caller;
    void *handler = (void *)handlers[index];
    ucontext_t *context = args[2];
    /* The kernel puts the context right above the return address. */
    if ((char *)context != (char *)args + FORWARD_FRAME_SIZE + sizeof(void *))
        return handler;
    if (stack_holds(word_to_pointer(context->uc_mcontext.gregs[REG_RSP]))) {
        int program_errno = errno;
        bool is_held = hold(signal_stubs[index], (int)word_from_pointer(args[0]), args[1], context);
        errno = program_errno;
        return is_held ? (void *)do_nothing : handler;
    }
    if (!stack_is_inside_call())
        return handler;
    args[3] = handler;
    return (void *)run_inside_call;
}
