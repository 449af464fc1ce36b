/* A child made with no exit signal is hidden from wait(), but exec would give it SIGCHLD back. So
 * such a child starts the real child and exits, which leaves that child to init. Both share our
 * memory, as after vfork: copying the address space of a GPU program is slow, and upsets pinned
 * pages. They make system calls directly, since the program and the shim wrap libc's. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/process.h"

enum { STACK_SIZE = 32 << 10, LAST_DESCRIPTOR_TRIED = 1 << 16 };

#define ON_BORROWED_STACK __attribute__((no_sanitize("address", "thread", "undefined")))

/* In a program built with ThreadSanitizer, clone() is taken for a fork, after which the sanitizer
 * reports races everywhere and ends the process at its next new thread. */
int plain_clone(int (*run)(void *), void *stack, int flags, void *argument) __asm__("__clone");

struct detached_process {
    char *const *argv;
    char *const *environment;
    int socket;
    /* Orphans would come back to us, as to the first process of a container, so the intermediate
     * child stays as the parent. */
    bool adopts_orphans;
    pid_t intermediate; /* 0 once that child has been waited for */
    alignas(16) char intermediate_stack[STACK_SIZE];
    alignas(16) char program_stack[STACK_SIZE];
};

ON_BORROWED_STACK static void close_from(unsigned first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (unsigned descriptor = first; descriptor < LAST_DESCRIPTOR_TRIED; descriptor++)
        syscall(SYS_close, descriptor);
}

ON_BORROWED_STACK static int run_program(void *argument)
{
    const struct detached_process *detached = argument;
    syscall(SYS_dup3, detached->socket, STDIN_FILENO, 0);
    syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    close_from(STDOUT_FILENO);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    syscall(SYS_dup, STDOUT_FILENO);
    syscall(SYS_execve, detached->argv[0], detached->argv, detached->environment);
    return 1;
}

ON_BORROWED_STACK static int run_intermediate(void *argument)
{
    struct detached_process *detached = argument;
    syscall(SYS_setsid);
    pid_t program = plain_clone(run_program, detached->program_stack + STACK_SIZE,
                                CLONE_VM | CLONE_VFORK | SIGCHLD, detached);
    if (detached->adopts_orphans) {
        close_from(0);
        syscall(SYS_wait4, program, NULL, 0, NULL);
    }
    return 0;
}

static void wait_for_intermediate(struct detached_process *detached)
{
    if (detached->intermediate > 0)
        TEMP_FAILURE_RETRY(waitpid(detached->intermediate, NULL, __WCLONE));
    detached->intermediate = 0;
}

struct detached_process *process_start_detached(char *const *argv, char *const *environment,
                                                int socket)
{
    struct detached_process *detached = memory_zeroed(sizeof *detached);
    int subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    detached->argv = argv;
    detached->environment = environment;
    detached->socket = socket;
    detached->adopts_orphans = subreaper || getpid() == 1;

    /* No handler of the program's may run in the children. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    detached->intermediate = plain_clone(
        run_intermediate, detached->intermediate_stack + STACK_SIZE,
        CLONE_VM | CLONE_UNTRACED | (detached->adopts_orphans ? 0 : CLONE_VFORK), detached);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (detached->intermediate < 0) {
        free(detached);
        return NULL;
    }
    if (!detached->adopts_orphans)
        wait_for_intermediate(detached);
    return detached;
}

void process_release_detached(struct detached_process *detached)
{
    if (!detached)
        return;
    wait_for_intermediate(detached);
    free(detached);
}
