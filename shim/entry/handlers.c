/* Stands between the kernel and the program's signal handlers, to hold back a signal that arrives
 * on our stack. Each handler gets a stub of its own for good, so nothing is kept by signal, and the
 * action's flags and mask stay the program's. The program is only ever shown its own handlers. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "shim/entry/stack.h"
#include "shim/hook/libc.h"
#include "shim/hook/trampoline.h"
#include "shim/intercept.h"

enum { REMINDER_NANOSECONDS = 100000000 };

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

/* A signal that waits without being blocked. The recorder may come to need a lock, such as one of
 * malloc()'s, whose owner a collector has stopped until this thread has handled the signal too. So
 * a timer sends the same signal from time to time, as a reminder. */
static _Thread_local struct {
    _Atomic int number; /* zero for none */
    int timer;
    bool has_info;
    siginfo_t info;
} deferred;

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

static bool send_again(int number, bool has_info, const siginfo_t *info)
{
    return syscall(has_info ? SYS_rt_tgsigqueueinfo : SYS_tgkill, getpid(), syscall(SYS_gettid),
                   number, info) == 0;
}

static void set_reminder(void)
{
    syscall(SYS_timer_settime, deferred.timer, 0,
            &(struct itimerspec){.it_value.tv_nsec = REMINDER_NANOSECONDS}, NULL);
}

static bool is_reminder(int number, const siginfo_t *info)
{
    struct itimerspec left = {0};
    if (number != deferred.number)
        return false;
    if (deferred.has_info)
        return info->si_code == SI_TIMER && info->si_value.sival_ptr == &deferred;
    syscall(SYS_timer_gettime, deferred.timer, &left);
    return !left.it_value.tv_nsec;
}

static bool defer(int number, bool has_info, const siginfo_t *info)
{
    struct sigevent reminder = {.sigev_value.sival_ptr = &deferred,
                                .sigev_signo = number,
                                .sigev_notify = SIGEV_THREAD_ID,
                                ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    if (deferred.number || syscall(SYS_timer_create, CLOCK_MONOTONIC, &reminder, &deferred.timer))
        return false;
    deferred.has_info = has_info;
    deferred.info = *info;
    deferred.number = number;
    set_reminder();
    return true;
}

/* A reminder that is already on its way is handled before this looks at the number again. */
static void end_deferring(void)
{
    syscall(SYS_timer_delete, deferred.timer);
    int number = atomic_exchange(&deferred.number, 0);
    if (number)
        send_again(number, deferred.has_info, &deferred.info);
}

static bool hold_blocked(int number, bool has_info, const siginfo_t *info, ucontext_t *context)
{
    /* A second of the same kind joins the first, as it would if both were blocked. */
    if (number == deferred.number && number < SIGRTMIN)
        return true;
    if (number == deferred.number)
        end_deferring();
    if (!send_again(number, has_info, info))
        return false;
    sigaddset(&context->uc_sigmask, number);
    return true;
}

/* False if another handler has passed the signal on to the stub, as that handler would then run
 * twice. */
static bool hold(const void *stub, int number, siginfo_t *info, ucontext_t *context)
{
    struct kernel_action action;
    if (syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) != 0)
        return false;
    bool was_reset = !action.handler && action.flags & SA_RESETHAND;
    bool has_info = action.flags & SA_SIGINFO;
    if (action.handler != stub && !was_reset)
        return false;
    uint64_t all = UINT64_MAX;
    uint64_t before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    if (is_reminder(number, info)) {
        set_reminder();
    } else if (!defer(number, has_info, info) && !hold_blocked(number, has_info, info, context)) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
        return false;
    }
    action.handler = stub;
    if (was_reset)
        syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
    thread_stack.held_signals |= bit_of(number);
    return true;
}

/* For switch.S. */
void handlers_release_signals(void)
{
    int program_errno = errno;
    uint64_t held = atomic_exchange(&thread_stack.held_signals, 0);
    if (deferred.number)
        end_deferring();
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &held, NULL, sizeof held);
    errno = program_errno;
}

/* Puts the deferred signal in the place of its reminder. */
static void take_deferred(siginfo_t *info)
{
    syscall(SYS_timer_delete, deferred.timer);
    *info = deferred.info;
    deferred.number = 0;
}

/* By the registers of a system call that is to start again, or that has ended early. */
static bool was_blocked(const ucontext_t *context)
{
    greg_t result = context->uc_mcontext.gregs[REG_RAX];
    return result == SYS_futex || result == -EINTR;
}

static uint64_t call_handler(uint64_t handler, const void *info, const void *context, void *unused,
                             bool flag)
{
    (void)unused, (void)flag;
    ((full_handler)word_to_pointer(handler))(((const siginfo_t *)info)->si_signo, (void *)info,
                                             (void *)context);
    return 0;
}

/* A collector scans the program's stack from its handler's frame on. */
static void run_over_recorder(int number, siginfo_t *info, void *context, full_handler handler)
{
    struct stack_entry *entry = thread_stack.entry;
    void *own_sp = entry->own_sp;
    /* Other signals stay held when the handler returns to our stack. */
    uint64_t held = atomic_exchange(&thread_stack.held_signals, 0);
    info->si_signo = number;
    entry->own_sp = NULL;
    stack_enter(word_from_pointer((void *)handler), info, context,
                stack_holds(__builtin_frame_address(0)) ? entry->program_sp : NULL, false,
                call_handler);
    entry->own_sp = own_sp;
    thread_stack.held_signals |= held;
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
    int number = (int)word_from_pointer(args[0]);
    int program_errno = errno;
    bool is_in_recorder = stack_holds(word_to_pointer(context->uc_mcontext.gregs[REG_RSP]));
    bool is_due = is_reminder(number, args[1]) &&
                  (!is_in_recorder || (was_blocked(context) && stack_is_inside_call()));
    if (is_due)
        take_deferred(args[1]);
    bool is_held = is_in_recorder && !is_due && hold(signal_stubs[index], number, args[1], context);
    errno = program_errno;
    args[3] = handler;
    if (is_in_recorder)
        return is_held ? (void *)do_nothing : is_due ? (void *)run_over_recorder : handler;
    if (!stack_is_inside_call())
        return handler;
    return (void *)run_inside_call;
}
