#include "shim/memory/deep/signals.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "shim/memory/deep/keys.h"

/* The program's handlers may run on the stack too. Only the part that they use takes memory. */
enum { STACK_SIZE = 8 << 20, MAX_DISPLACED = 16 };

static struct claim {
    int number;
    _Atomic signal_filter filter;
    /* A later handler may have saved our handler, and pass signals on to it. */
    struct sigaction displaced[MAX_DISPLACED];
    atomic_int displaced_count;
} claims[] = {{.number = SIGSEGV}, {.number = SIGTRAP}, {.number = SIGSYS}};

static atomic_flag claiming = ATOMIC_FLAG_INIT;
static const void *_Atomic restorer;
static _Thread_local void *own_stack;

/* Does what the kernel would have done without us. The signal's unused si_errno counts how often it
 * has come back to us. */
static void pass_on(struct claim *claim, siginfo_t *info, ucontext_t *context)
{
    int index = claim->displaced_count - 1 - info->si_errno++;
    struct sigaction action = {.sa_handler = SIG_DFL};
    if (index >= 0 && index < MAX_DISPLACED) {
        action = claim->displaced[index];
        if (action.sa_flags & SA_RESETHAND)
            claim->displaced[index].sa_handler = SIG_DFL;
    }
    bool is_forced = info->si_code > 0;
    if (action.sa_handler == SIG_IGN && !is_forced)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        signal(claim->number, SIG_DFL);
        /* A fault comes again by itself, and so the core dump shows it as it was. */
        if (!is_forced || claim->number != SIGSEGV)
            raise(claim->number);
        return;
    }
    sigset_t mask = action.sa_mask;
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&context->uc_sigmask, number) == 1)
            sigaddset(&mask, number);
    }
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&mask, claim->number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(claim->number, info, context);
    else
        action.sa_handler(claim->number);
}

static void handle(int number, siginfo_t *info, void *context)
{
    /* The kernel starts a handler with no right to any key. */
    keys_enforce(false);
    struct claim *claim = claims;
    while (claim->number != number)
        claim++;
    int program_errno = errno;
    bool was_ours = claim->filter(info, context);
    errno = program_errno;
    if (!was_ours)
        pass_on(claim, info, context);
}

static bool claim_signal(struct claim *claim, signal_filter filter)
{
    struct sigaction current;
    if (sigaction(claim->number, NULL, &current) != 0)
        return false;
    if (current.sa_sigaction == handle && current.sa_flags & SA_ONSTACK)
        return true;
    int count = claim->displaced_count;
    /* The program may have put an earlier handler back, or set the same one again. */
    for (int i = 0; i < count; i++) {
        if (claim->displaced[i].sa_handler == current.sa_handler)
            count = i;
    }
    if (count == MAX_DISPLACED)
        return false;
    if (current.sa_sigaction != handle) {
        claim->displaced[count] = current;
        claim->displaced_count = count + 1;
    }
    claim->filter = filter;
    struct sigaction ours = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    /* A system call that our handler makes for the program stays open to the program's signals. */
    if (claim->number == SIGSYS)
        ours.sa_flags |= SA_NODEFER;
    else
        sigfillset(&ours.sa_mask);
    if (sigaction(claim->number, &ours, NULL) != 0 || sigaction(claim->number, NULL, &ours) != 0)
        return false;
    restorer = (const void *)ours.sa_restorer;
    return true;
}

/* Returns whether the set held any of our signals. */
static bool remove_claimed(sigset_t *set)
{
    bool held = false;
    for (size_t i = 0; i < LENGTH_OF(claims); i++) {
        held |= sigismember(set, claims[i].number) == 1;
        sigdelset(set, claims[i].number);
    }
    return held;
}

/* One of our signals, raised while a handler of the program's blocks it, would kill the program. */
static void unmask_in_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN && action.sa_sigaction != handle &&
            remove_claimed(&action.sa_mask))
            sigaction(number, &action, NULL);
    }
}

/* The thread's ordinary stack, or one that the program got from malloc, may share a trapped page.
 */
static bool claim_stack(void)
{
    if (!own_stack) {
        void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
        if (stack == MAP_FAILED)
            return false;
        own_stack = stack;
    }
    return sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = STACK_SIZE}, NULL) == 0;
}

bool signals_claim(const struct signal_filters *filters)
{
    sigset_t blocked;
    if (pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || remove_claimed(&blocked) ||
        !claim_stack() || atomic_flag_test_and_set(&claiming))
        return false;
    bool claimed = claim_signal(&claims[0], filters->fault) &&
                   claim_signal(&claims[1], filters->step) &&
                   claim_signal(&claims[2], filters->system_call);
    unmask_in_handlers();
    atomic_flag_clear(&claiming);
    return claimed;
}

const void *signals_restorer(void)
{
    return restorer;
}

void signals_release_thread(void)
{
    if (own_stack && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        munmap(own_stack, STACK_SIZE);
    own_stack = NULL;
}
