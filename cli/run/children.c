#include "cli/run/children.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "cli/command.h"
#include "cli/run/signals.h"
#include "model/analysis/analysis.h"

enum { POLL_NANOSECONDS = 100000000, POLLS_FOR_FIRST_CALL = 100, POLLS_AFTER_SIGNAL = 10 };

typedef ARRAY(pid_t) process_list;

/* Returns true, and sets `wait_status`, if `awaited` is among those that have ended. */
static bool reap(struct signal_relay *relay, ended_children *ended, pid_t awaited, int *wait_status)
{
    bool has_ended = false;
    for (struct ended_child child; (child.id = waitpid(-1, &child.wait_status, WNOHANG)) > 0;) {
        if (child.id == relay->probe)
            relay->probe = 0;
        else if (WIFSIGNALED(child.wait_status))
            ARRAY_PUSH(ended, child);
        if (child.id == awaited) {
            *wait_status = child.wait_status;
            has_ended = true;
        }
    }
    return has_ended;
}

/* Returns whether a signal came as the program ended. */
static bool await_program(pid_t program, struct signal_relay *relay, int *wait_status,
                          ended_children *ended)
{
    struct received_signal received = {0};
    while (!reap(relay, ended, program, wait_status)) {
        /* The timeout clears the probe of a signal that was sent to it and not to us. */
        received = signal_relay_wait(relay, program, (struct timespec){.tv_sec = 1});
        /* The terminal signals the program by itself, and a second Ctrl-C often means more. */
        if (!received.is_from_terminal)
            signal_forward(received, program);
    }
    return signal_relay_discard(relay) || received.number;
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
static process_list find_orphans(const struct signal_relay *relay)
{
    process_list orphans = {0};
    char *children = read_proc(getpid(), "children");
    char *rest = children;
    for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
        char *name = read_proc(child, "comm");
        if (child != relay->probe && name && strcmp(name, ANALYSIS_PROGRAM "\n") != 0)
            ARRAY_PUSH(&orphans, child);
        free(name);
    }
    free(children);
    return orphans;
}

static void await_orphans(const struct children_options *options, struct signal_relay *relay,
                          bool has_succeeded, ended_children *ended)
{
    const char *program = options->command[0];
    struct received_signal received = {0};
    unsigned polls_left = UINT_MAX;
    for (unsigned polls = 0, waits = true; waits; polls++) {
        bool is_first = !polls;
        reap(relay, ended, 0, NULL);
        process_list orphans = find_orphans(relay);
        enum awaited_calls calls = options->awaited_calls(options->user);
        bool may_yet_call = calls == NO_CALLS_YET && has_succeeded && polls < POLLS_FOR_FIRST_CALL;
        waits = orphans.count && polls_left-- && (calls == CALLS_UNDER_WAY || may_yet_call);
        if (is_first && waits)
            tell("%s has left process %d running; waiting for its calls, or for Ctrl-C", program,
                 orphans.items[0]);
        else if (is_first && orphans.count)
            tell("%s has left process %d running; any calls of its own will get another trace",
                 program, orphans.items[0]);
        ARRAY_FOREACH (orphan, &orphans)
            signal_forward(received, *orphan);
        /* A shell's background job ignores SIGINT. */
        if (received.number && received.number != SIGUSR1 && received.number != SIGUSR2)
            polls_left = MIN(polls_left, POLLS_AFTER_SIGNAL);
        ARRAY_FREE(&orphans);
        if (waits)
            received = signal_relay_wait(relay, 0, (struct timespec){.tv_nsec = POLL_NANOSECONDS});
    }
}

int children_run(const struct children_options *options, int *wait_status, ended_children *ended)
{
    struct signal_relay relay;
    signal_relay_begin(&relay);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct process_options process = {.signal_mask = &relay.mask_before};
    if (options->output_to_stderr)
        process.files[STDOUT_FILENO] = PROCESS_COPY(STDERR_FILENO);
    pid_t program;
    int error = process_start((const char *const *)options->command, &process, &program);
    if (!error) {
        signal_relay_start_probe(&relay);
        /* Whoever ended the program wants the summary now. */
        if (!await_program(program, &relay, wait_status, ended) && !WIFSIGNALED(*wait_status))
            await_orphans(options, &relay, *wait_status == 0, ended);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    /* What ended the program must not end its summary. */
    signal_relay_end(&relay);
    return error;
}
