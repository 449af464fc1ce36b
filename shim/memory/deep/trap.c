/* A thread is armed from the end of one GL or CL call to the start of its next, while there are
 * traps. Trapped pages then fault. An access that is allowed goes through in a single step. Its
 * system calls come to us too, since the kernel would refuse them the pages. */
#include "shim/memory/deep/trap.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/hook/module.h"
#include "shim/memory/address_space.h"
#include "shim/memory/deep/keys.h"
#include "shim/memory/deep/signals.h"
#include "shim/memory/deep/table.h"
#include "shim/recorder.h"
#include "shim/session/say.h"
#include "shim/session/settings.h"

enum {
    TRAP_FLAG = 1 << 8,      /* of the processor's flags */
    FAULT_WROTE = 1 << 1,    /* of a page fault's error code */
    CODE_USER_DISPATCH = 2,  /* SIGSYS's si_code */
    SYSTEM_CALL_LENGTH = 2,  /* of the instruction */
    RESTORER_LENGTH = 16,    /* enough to hold its system call */
    THREAD_BLOCK_SIZE = 4096 /* at least glibc's struct pthread */
};

bool traps_are_wanted;

static struct range c_library;
static pthread_key_t thread_end;

static _Thread_local struct {
    volatile char armed; /* the kernel reads it at each system call */
    unsigned steps;      /* under way: more than one if a signal came between */
} self;

static void set_armed(bool armed)
{
    self.armed = armed ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
}

/* Returns whether the thread was armed. Our handlers start with this. */
static bool disarm(void)
{
    bool was_armed = self.armed == SYSCALL_DISPATCH_FILTER_BLOCK;
    set_armed(false);
    return was_armed;
}

static bool is_in_c_library(const void *code)
{
    return range_covers(c_library, range_at(word_from_pointer(code), 1));
}

/* Sites are return addresses. For a fault in memcpy() or the like, the program's line is wanted. */
static const void *find_site(const struct fault *fault)
{
    void *frames[32];
    int count = is_in_c_library(fault->instruction) ? backtrace(frames, LENGTH_OF(frames)) : 0;
    bool past_fault = false;
    for (int i = 0; i < count; i++) {
        past_fault |= frames[i] == fault->instruction;
        if (past_fault && !is_in_c_library(frames[i]))
            return frames[i];
    }
    return (const char *)fault->instruction + 1;
}

/* A signal that is not ours leaves the thread disarmed: the program's handler may not return. */
static bool decline(ucontext_t *context)
{
    keys_enforce_after(context, false);
    return false;
}

static bool filter_fault(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    bool was_armed = disarm();
    if (info->si_code != SEGV_PKUERR || !keys_include((int)info->si_pkey))
        return decline(context);
    keys_enforce_after(context, false);
    if (!was_armed)
        return true;
    const void *instruction = word_to_pointer(registers[REG_RIP]);
    table_check_fault(&(struct fault){
        .address = word_from_pointer(info->si_addr),
        .stack_pointer = registers[REG_RSP],
        .wrote = registers[REG_ERR] & FAULT_WROTE,
        .may_overshoot = is_in_c_library(instruction),
        .find_site = find_site,
        .instruction = instruction,
    });
    registers[REG_EFL] |= TRAP_FLAG;
    self.steps++;
    return true;
}

static bool filter_step(const siginfo_t *info, ucontext_t *context)
{
    disarm();
    if (info->si_code != TRAP_TRACE || self.steps == 0)
        return decline(context);
    self.steps--;
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    keys_enforce_after(context, true);
    set_armed(true);
    return true;
}

/* These act on the caller's own stack, signals or registers. */
static bool must_run_in_place(long number)
{
    switch (number) {
    case SYS_arch_prctl:
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_fork:
    case SYS_pkey_alloc:
    case SYS_prctl:
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_rt_sigreturn:
    case SYS_sigaltstack:
    case SYS_vfork:
        return true;
    default:
        return false;
    }
}

static bool filter_system_call(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    disarm();
    if (info->si_code != CODE_USER_DISPATCH)
        return decline(context);
    long number = info->si_syscall;
    if (must_run_in_place(number)) {
        registers[REG_RIP] -= SYSTEM_CALL_LENGTH;
        keys_enforce_after(context, false);
        return true;
    }
    if (number == SYS_munmap || number == SYS_mremap)
        table_exempt(pages_around(range_at(registers[REG_RDI], registers[REG_RSI])));
    long result = syscall(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                          registers[REG_R10], registers[REG_R8], registers[REG_R9]);
    registers[REG_RAX] = result == -1 ? -errno : result;
    set_armed(true);
    return true;
}

static bool dispatch_system_calls(const void *exempt)
{
    return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, exempt,
                 exempt ? RESTORER_LENGTH : 0, &self.armed) == 0;
}

static void end_thread(void *unused)
{
    (void)unused;
    keys_enforce(false);
    disarm();
    signals_release_thread();
}

/* Threads inherit their rights to the keys, so the keys must be there before any thread is. */
__attribute__((constructor)) static void prepare(void)
{
    const char *mode = getenv("GPUSYNC_CHECK");
    if (!mode || strcmp(mode, "deep") != 0)
        return;
    int program_errno = errno;
    traps_are_wanted = keys_allocate() && dispatch_system_calls(NULL) &&
                       pthread_key_create(&thread_end, end_thread) == 0 &&
                       pthread_atfork(NULL, NULL, table_forget) == 0;
    errno = program_errno;
}

/* Without the recorder's lock, since this takes the loader's. */
static void start(void)
{
    struct module found;
    if (module_find((void *)signals_restorer(), &found))
        c_library = found.addresses;
    /* The first backtrace loads a library, which a handler must not. */
    backtrace((void *[1]){NULL}, 1);
    /* This runs before the driver's own exit handlers, which were registered earlier. */
    atexit(traps_pause);
}

void trap_add(const struct trap_options *options)
{
    static bool told;
    if (settings.check != CHECK_DEEP || (traps_are_wanted && table_add(options)) || told)
        return;
    told = true;
    if (traps_are_wanted) {
        say("GPUSYNC_CHECK=deep has too many ranges to protect, and leaves some out");
    } else {
        say("GPUSYNC_CHECK=deep cannot see the host's own accesses here: it needs a processor with "
            "memory protection keys, Linux 5.11, and to be set before the program starts");
    }
}

void trap_remove(uint64_t origin, uint64_t offset, uint64_t size)
{
    if (traps_are_wanted)
        table_remove(origin, offset, size);
}

void traps_pause(void)
{
    keys_enforce(false);
    disarm();
    for (struct trapped_access seen; table_take_access(&seen);) {
        recorder_observe_at(seen.api == API_CL ? FN_clHostAccessed : FN_glHostAccessed,
                            (uint64_t[]){seen.origin, seen.offset, seen.wrote}, seen.site);
    }
}

void traps_resume(void)
{
    static const struct signal_filters filters = {filter_fault, filter_step, filter_system_call};
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    if (table_is_empty())
        return;
    int program_errno = errno;
    bool ready = signals_claim(&filters) && dispatch_system_calls(signals_restorer()) &&
                 pthread_setspecific(thread_end, &self) == 0 && pthread_once(&started, start) == 0;
    /* The kernel itself reads and writes these, and a thread's stack ends next to them. */
    uint64_t thread_block = pthread_self();
    table_exempt(
        pages_around((struct range){word_from_pointer(&self), thread_block + THREAD_BLOCK_SIZE}));
    errno = program_errno;
    if (ready) {
        set_armed(true);
        keys_enforce(true);
    }
}
