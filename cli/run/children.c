#include "cli/run/children.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "cli/command.h"
#include "model/analysis/analysis.h"

enum { POLL_NANOSECONDS = 100000000, POLLS_FOR_FIRST_CALL = 100, POLLS_AFTER_SIGNAL = 10 };

typedef ARRAY(pid_t) process_list;

static const int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* Returns true, and sets `wait_status`, if `awaited` is among those that have ended. */
static bool reap(ended_children *ended, pid_t awaited, int *wait_status)
{
    bool has_ended = false;
    for (struct ended_child child; (child.id = waitpid(-1, &child.wait_status, WNOHANG)) > 0;) {
        if (WIFSIGNALED(child.wait_status))
            ARRAY_PUSH(ended, child);
        if (child.id == awaited) {
            *wait_status = child.wait_status;
            has_ended = true;
        }
    }
    return has_ended;
}

static void await_program(pid_t program, const sigset_t *signals, int *wait_status,
                          ended_children *ended)
{
    while (!reap(ended, program, wait_status)) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        /* The terminal signals the program by itself, and a second Ctrl-C often means more. */
        bool from_terminal = number > 0 && info.si_code == SI_KERNEL && number != SIGHUP;
        if (number > 0 && number != SIGCHLD && !from_terminal && info.si_pid != program)
            kill(program, number);
    }
}

/* NULL if it cannot be read. The caller frees it. */
static char *read_proc(pid_t process, const char *name)
{
    char *path = memory_printf("/proc/%d/task/%d/%s", process, process, name);
    FILE *file = fopen(path, "re");
    char *line = NULL;
    if (file && getline(&line, &(size_t){0}, file) < 0) {
        free(line);
        line = NULL;
    }
    if (file)
        fclose(file);
    free(path);
    return line;
}

/* The shim's own helper is ours too, for the moment that it outlives the program. */
static process_list find_orphans(void)
{
    process_list orphans = {0};
    char *children = read_proc(getpid(), "children");
    char *rest = children;
    for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
        char *name = read_proc(child, "comm");
        if (name && strcmp(name, ANALYSIS_PROGRAM "\n") != 0)
            ARRAY_PUSH(&orphans, child);
        free(name);
    }
    free(children);
    return orphans;
}

static void await_orphans(const struct children_options *options, const sigset_t *signals,
                          bool has_succeeded, ended_children *ended)
{
    const char *program = options->command[0];
    int number = 0;
    unsigned polls_left = UINT_MAX;
    for (unsigned polls = 0, waits = true; waits; polls++) {
        bool is_first = !polls;
        reap(ended, 0, NULL);
        process_list orphans = find_orphans();
        enum awaited_calls calls = options->awaited_calls(options->user);
        bool may_yet_call = calls == NO_CALLS_YET && has_succeeded && polls < POLLS_FOR_FIRST_CALL;
        waits = orphans.count && polls_left-- && (calls == CALLS_UNDER_WAY || may_yet_call);
        if (is_first && waits)
            tell("%s has left process %d running; waiting for its calls, or for Ctrl-C", program,
                 orphans.items[0]);
        else if (is_first && orphans.count)
            tell("%s has left process %d running; any calls of its own will get another trace",
                 program, orphans.items[0]);
        ARRAY_FOREACH (orphan, &orphans) {
            if (number > 0 && number != SIGCHLD)
                kill(*orphan, number);
        }
        /* A shell's background job ignores SIGINT. */
        if (number > 0 && number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
            polls_left = MIN(polls_left, POLLS_AFTER_SIGNAL);
        ARRAY_FREE(&orphans);
        if (waits)
            number = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = POLL_NANOSECONDS});
    }
}

/* Returns whether any had come, other than SIGCHLD. */
static bool discard_signals(const sigset_t *signals)
{
    bool any = false;
    for (int number; (number = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
        any |= number != SIGCHLD;
    return any;
}

int children_run(const struct children_options *options, int *wait_status, ended_children *ended)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(forwarded_signals); i++)
        sigaddset(&signals, forwarded_signals[i]);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct process_options process = {.signal_mask = &before};
    if (options->output_to_stderr)
        process.files[STDOUT_FILENO] = PROCESS_COPY(STDERR_FILENO);
    pid_t program;
    int error = process_start((const char *const *)options->command, &process, &program);
    if (!error)
        await_program(program, &signals, wait_status, ended);
    /* Whoever ended the program wants the summary now. */
    if (!error && !discard_signals(&signals) && !WIFSIGNALED(*wait_status))
        await_orphans(options, &signals, *wait_status == 0, ended);
    /* What ended the program must not end its summary. */
    discard_signals(&signals);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}
